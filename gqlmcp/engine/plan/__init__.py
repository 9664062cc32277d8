"""Plan: from a valid operation to steps, with no I/O."""
