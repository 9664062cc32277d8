"""From a task in plain words to the operations that it needs."""
