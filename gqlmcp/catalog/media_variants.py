"""A field has one type, so a route that answers with JSON or with a file or text gets a field for each."""

from collections.abc import Sequence
from dataclasses import replace

from gqlmcp.catalog.model import Operation
from gqlmcp.catalog.names import free_name
from gqlmcp.catalog.openapi.endpoints import subgroups_of

NOUNS = {"binary": "file", "text": "text"}


def media_variants(operations: Sequence[Operation]) -> dict[Operation, list[Operation]]:
    """For each such operation, the same call under another name and with another result."""
    operations = [operation for operation in operations if operation.callable]
    taken = subgroups_of([(*operation.group, operation.name) for operation in operations])
    variants: dict[Operation, list[Operation]] = {}
    for operation in operations:
        for result in operation.result.others:
            name = free_name(f"{operation.name}_as_{NOUNS[result.kind]}", taken[operation.group])
            taken[operation.group].add(name)
            variant = replace(operation, name=name, result=result, status="typed", resource=False)
            variants.setdefault(operation, []).append(variant)
    return variants
