"""Gives each read its paging, which is worked out at first use so that a large API starts no slower."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from gqlmcp.catalog.facts import OperationKey
from gqlmcp.catalog.model import Operation
from gqlmcp.catalog.openapi.document import Document, Node
from gqlmcp.catalog.policy.selectors import select
from gqlmcp.catalog.shapes import Object
from gqlmcp.errors import SettingsError
from gqlmcp.settings.paging import PagingRule

if TYPE_CHECKING:
    from gqlmcp.catalog.paging.model import Paging


class LazyPaging:
    def __init__(
        self, operation: Operation, node: Node, document: Document, objects: Mapping[str, Object]
    ) -> None:
        self._operation = operation
        self._node = node
        self._document = document
        self._objects = objects

    @cached_property
    def value(self) -> "Paging | None":
        from gqlmcp.catalog.paging.detect import detect

        return detect(self._operation, self._node, self._document, self._objects)

    def configure(self, rule: PagingRule) -> str | None:
        """Applies the rule, or says why it does not fit."""
        from gqlmcp.catalog.paging.declared import Declaring, RuleMismatch

        try:
            self.value = Declaring(self._operation, self._objects).configured(rule, self.value)
        except RuleMismatch as mismatch:
            return str(mismatch)
        return None


def with_paging(
    operations: Sequence[Operation],
    objects: Mapping[str, Object],
    document: Document,
    nodes: Mapping[OperationKey, Node],
    rules: Sequence[PagingRule],
) -> list[Operation]:
    """Raises SettingsError for a rule that fits none of the operations that it selects."""
    found = {
        operation: LazyPaging(operation, nodes[operation.method, operation.path], document, objects)
        for operation in operations
        if operation.callable and not operation.writes and operation.result.kind in ("json", "any", "lines")
    }
    for rule in rules:
        _apply(rule, select(rule.select, operations, "[[paging]] select"), found)
    return [replace(item, lazy_paging=found[item]) if item in found else item for item in operations]


def _apply(rule: PagingRule, selected: list[Operation], found: Mapping[Operation, LazyPaging]) -> None:
    """A glob may select more than the rule is meant for, so it is enough that one operation fits."""
    faults: list[str] = []
    fits = rule.off
    for operation in selected:
        if operation in found and rule.off:
            found[operation].value = None
        elif operation in found:
            fault = found[operation].configure(rule)
            faults = [f"{operation.label} {fault}", *faults] if fault else faults
            fits = fits or not fault
        elif operation.writes:
            faults.append(f"{operation.label} is a write, which is never paged. Add --read if it only reads.")
        elif operation.callable:
            faults.append(f"{operation.label} does not answer with JSON, so it has no rows.")
        else:
            fits = True  # It is withheld here, and another slice may serve it.
    if not fits:
        raise SettingsError(f"[[paging]] {rule.select!r}: {faults[0]}")
