"""Turning a request away before any route is called, and the wording that such errors share."""

from collections.abc import Iterable
from typing import Any

from graphql import GraphQLError, Node

from gqlmcp import jsonio
from gqlmcp.catalog.names import snake
from gqlmcp.engine.messages import Refusal
from gqlmcp.errors import CallError, Code
from gqlmcp.settings.layers import flag_of

MAX_ERRORS = 10
"""Reported for one refused request."""
_NAMES_SHOWN = 40


class RefusedError(Exception):
    def __init__(self, kind: Refusal, *errors: GraphQLError) -> None:
        super().__init__(*(error.message for error in errors))
        self.kind = kind
        self.errors = errors

    @property
    def code(self) -> Code:
        codes = {"limit": Code.LIMIT_EXCEEDED, "variables": Code.INVALID_ARGUMENT, "rights": Code.FORBIDDEN}
        return codes.get(self.kind, Code.INVALID_DOCUMENT)


def refuse(kind: Refusal, message: str, node: Node | None = None) -> RefusedError:
    return RefusedError(kind, GraphQLError(message, node))


def lacks_rights(scopes: Iterable[str] = ()) -> str:
    needed = f"the scopes {listed(sorted(scopes))}" if scopes else "scopes"
    return f"Nothing ran: this needs {needed}, which your token lacks. Use a token that has them."


def limit_message(what: str, setting: str, limit: int, advice: str) -> str:
    return f"{what} (the limit is {limit:,}, set by {flag_of(setting)}). {advice}"


def over_limit(what: str, setting: str, limit: int, advice: str, node: Node | None = None) -> RefusedError:
    return refuse("limit", limit_message(what, setting, limit, advice), node)


def invalid(message: str) -> CallError:
    return CallError(Code.INVALID_ARGUMENT, message)


def refused_at(node: Node, error: CallError) -> RefusedError:
    """A fault of one field that is found before any call, and so refuses the whole document."""
    return RefusedError("document", GraphQLError(error.message, node, extensions=error.extensions))


def listed(names: Iterable[str], sought: str = "") -> str:
    """Where not all fit, those that share a word with `sought` come first."""
    every = list(names)
    if sought and len(every) > _NAMES_SHOWN:
        words = [word.removesuffix("s") for word in snake(sought[:80]).split("_") if len(word) > 2]
        every.sort(key=lambda name: not any(word in name.lower() for word in words))
    more = f" and {len(every) - _NAMES_SHOWN} more" if len(every) > _NAMES_SHOWN else ""
    return ", ".join(every[:_NAMES_SHOWN]) + more


def shown(value: Any) -> str:
    """A JSON value, for a message."""
    if isinstance(value, dict | list):
        return "an object" if isinstance(value, dict) else "a list"
    return jsonio.dumps(value[:80] if isinstance(value, str) else value).decode()[:100]
