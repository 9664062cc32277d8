"""Prepare: parse a document, hold it to the limits and validate it."""
