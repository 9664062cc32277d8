"""Run and write: call the routes, and build the response."""
