"""From an HTTP response to a call's reply."""
