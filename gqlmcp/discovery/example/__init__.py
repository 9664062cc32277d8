"""The example query of an answer, fitted to the task."""
