"""A field has one type, so a route that answers with JSON or with a file or text gets a field for each."""

from collections.abc import Sequence
from dataclasses import replace

from gqlmcp.catalog.model import Operation
from gqlmcp.catalog.names import free_name
from gqlmcp.catalog.openapi.endpoints import subgroups_of

_NOUNS = {"binary": "file", "text": "text"}


def twins_of(operations: Sequence[Operation]) -> dict[Operation, list[Operation]]:
    """For each such operation, the same call under another name and with another result."""
    taken = subgroups_of([(*operation.group, operation.name) for operation in operations])
    twins: dict[Operation, list[Operation]] = {}
    for operation in operations:
        for result in operation.result.others:
            name = free_name(f"{operation.name}_as_{_NOUNS[result.kind]}", taken[operation.group])
            taken[operation.group].add(name)
            twin = replace(operation, name=name, result=result, status="typed", resource=False)
            twins.setdefault(operation, []).append(twin)
    return twins


def pointer_to(twin: Operation) -> str:
    """For the description of the field that gives the JSON."""
    answer = twin.result.media_type or f"a {_NOUNS[twin.result.kind]}"
    return f"Where it answers with {answer}, use {twin.name}."
