"""From a call's arguments to its HTTP request."""
