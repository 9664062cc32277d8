"""What an endpoint asks of the engine, and what it gets back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from msgspec import Struct, field

from gqlmcp import jsonio
from gqlmcp.catalog.model import Arguments, Operation
from gqlmcp.catalog.paging.rows import plain
from gqlmcp.upstream.messages import Caller

Refusal = Literal["syntax", "document", "variables", "channel", "limit", "rights"]


class Request(Struct):
    query: str
    variables: Mapping[str, Any] | None = None
    operation_name: str | None = None
    caller: Caller = field(default_factory=Caller)
    no_mutation: str | None = None
    """Set on a channel that only reads: the message with which a mutation is refused."""
    route: Operation | None = None
    """Set by a tool that calls one operation with wire `arguments`. `query` is then its `fields`."""
    arguments: Arguments | None = None
    name_arguments: Callable[[Arguments], dict[str, Any]] | None = None
    """How that tool names wire arguments."""
    dry_run: bool = False
    """Run the reads, and only list the writes."""


def means_dry_run(name: str) -> bool:
    return len(name) < 10 and plain(name) == "dryrun"


@dataclass(frozen=True, slots=True)
class ApprovalQuestion:
    text: str
    digest: str
    """The request is sent again with this once the person has approved."""


class Outcome(Struct):
    """A GraphQL response, and what an endpoint needs to know about it."""

    body: bytes
    """The response as compact JSON."""
    refused: Refusal | None = None
    """Why nothing ran. The response then has no `data`."""
    has_errors: bool = False
    failed: bool = False
    """The document was refused, or it made route calls and none succeeded. In a mutation, no write."""
    wrote: bool = False
    """At least one write succeeded."""
    images: list[tuple[str, dict[str, Any]]] = []
    """Each image that a route answered with: its field path and `{content_type, size, base64}`."""
    question: ApprovalQuestion | None = None
    """Nothing was written, and a person must be asked."""

    def decoded(self) -> dict[str, Any]:
        response: dict[str, Any] = jsonio.loads_own(self.body)
        return response
