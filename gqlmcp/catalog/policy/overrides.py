"""Names, descriptions and resources that the operator sets, and the clashes that settings can cause."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from gqlmcp.catalog.model import Operation
from gqlmcp.catalog.names import free_name, is_legal, mend
from gqlmcp.catalog.openapi.endpoints import READ_METHODS, name_choices, subgroups_of
from gqlmcp.catalog.policy.selectors import select
from gqlmcp.errors import SettingsError, did_you_mean
from gqlmcp.settings.exposure import Override

Customize = Callable[[Operation], Mapping[str, Any] | None]
"""Sees each callable operation, and may answer with a new `name`, `description` or `resource`."""

Changes = dict[str, Any]
_CHANGEABLE = {"name": str, "description": str, "resource": bool}


def changes_by_operation(
    overrides: Sequence[Override], operations: Sequence[Operation]
) -> dict[str, Changes]:
    """By the operation's label. Where two overrides set the same thing, the later wins."""
    changes: dict[str, Changes] = defaultdict(dict)
    for override in overrides:
        selected = select(override.select, operations, "The override")
        if override.resource and not any(operation.method == "GET" for operation in selected):
            raise SettingsError(f"The override {override.select!r} selects no GET, so it has no resource.")
        for operation in selected:
            changes[operation.label] |= override.model_dump(
                include={"name", "description"}, exclude_none=True
            )
            if override.resource and operation.method == "GET":
                changes[operation.label]["resource"] = True
    return changes


def aliased(operation: Operation, changes: Changes | None) -> Operation:
    """Lets other selectors use the name that an override will give."""
    if not changes or "name" not in changes:
        return operation
    field = ".".join((*operation.group, changes["name"]))
    return replace(operation, aliases=(*operation.aliases, changes["name"], field))


def changed(operation: Operation, changes: Mapping[str, Any] | None) -> Operation:
    if not changes:
        return operation
    _check(operation, changes)
    fields = dict(changes)
    if "name" in fields:
        fields["aliases"] = (*operation.aliases, operation.name, operation.field)
    if "description" in fields:
        fields["summary"] = None
    return replace(operation, **fields)


def settle_clashes(operations: list[Operation], renamed: set[str]) -> list[Operation]:
    """`--read` and `--write` move an operation to the other tree, where its name may be in use.

    It then takes a longer name. A name that the operator chose is never mended: its clash is an error.
    """

    def precedence(operation: Operation) -> tuple[bool, bool]:
        return operation.label in renamed, operation.writes == (operation.method in READ_METHODS)

    subgroups = subgroups_of([operation.group for operation in operations if operation.callable])
    holders: dict[tuple[Any, ...], dict[str, Operation]] = defaultdict(dict)
    settled = {}
    for operation in sorted(operations, key=precedence):
        siblings, name = holders[operation.group, operation.writes], operation.name
        if operation.label in renamed and not operation.callable:
            continue
        if operation.label in renamed and name in siblings and not siblings[name].callable:
            del siblings[name]
        if name in siblings or name in subgroups[operation.group]:
            if operation.label in renamed:
                rival = siblings[name].label if name in siblings else "a group"
                raise SettingsError(
                    f"{operation.label} cannot be named {name!r}: {rival} has that name. "
                    "Choose another name, or a selector that matches one operation."
                )
            *_, longer = name_choices(name, operation.method, operation.path)
            name = free_name(longer, siblings, subgroups[operation.group])
            settled[operation] = changed(operation, {"name": name})
        siblings[name] = operation
    return [settled.get(operation, operation) for operation in operations]


def _check(operation: Operation, changes: object) -> None:
    subject = f"The change to {operation.label}"
    if not isinstance(changes, Mapping):
        raise SettingsError(f"{subject} must be a dict with any of: {', '.join(_CHANGEABLE)}.")
    for key, value in changes.items():
        if key not in _CHANGEABLE:
            raise SettingsError(
                f"{subject} has the unknown key {key!r}.{did_you_mean(str(key), _CHANGEABLE)}"
            )
        if not isinstance(value, _CHANGEABLE[key]):
            raise SettingsError(f"{subject} needs a {_CHANGEABLE[key].__name__} for {key!r}, not {value!r}.")
    if "name" in changes and not is_legal(name := changes["name"]):
        raise SettingsError(f"{subject} gives it {name!r}, which is no GraphQL name. Try {mend(name)!r}.")
    # A GET that counts as a write by its name is passed over, like the POSTs that a selector also matches.
    if changes.get("resource") and (operation.method != "GET" or (operation.writes and not operation.acts)):
        raise SettingsError(f"{subject} makes it a resource, and only a GET that reads can be one.")
