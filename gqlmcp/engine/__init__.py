"""Prepares a document, plans it, runs it and writes its response, for every endpoint and every mode."""

from gqlmcp.engine.engine import Engine
from gqlmcp.engine.messages import Outcome, Request
from gqlmcp.engine.saved import SavedOperation, SavedVariable

__all__ = ["Engine", "Outcome", "Request", "SavedOperation", "SavedVariable"]
