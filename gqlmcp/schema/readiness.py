"""The account of every operation, and what to change."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, get_args

from gqlmcp.catalog.model import Catalog, FieldFinding, Link, Operation, ServiceInfo, Status
from gqlmcp.catalog.paging.report import ListReport, list_reports
from gqlmcp.catalog.policy.hiding import likely_secrets
from gqlmcp.catalog.policy.suggestions import (
    likely_reads,
    likely_slashes,
    likely_writes,
    selector_of,
    with_nested_keys,
)
from gqlmcp.catalog.shapes import Objects
from gqlmcp.catalog.status import Judge


@dataclass(frozen=True)
class Readiness:
    operations: tuple[Operation, ...]
    degraded_fields: tuple[FieldFinding, ...]
    links: tuple[Link, ...]
    read_suggestions: tuple[str, ...]
    """Selectors for `--read`: operations that count as writes and look like reads."""
    write_suggestions: tuple[str, ...]
    """Selectors for `--write`: GETs that count as reads and may change something."""
    link_suggestions: tuple[Mapping[str, Any], ...]
    services: Mapping[str, ServiceInfo]
    """Empty for a single target."""
    down: Mapping[str, str]
    """The services that are down, each with the reason."""
    objects: Objects = field(repr=False)

    # What a server's start-up summary does not show is worked out on demand.

    @cached_property
    def hide_suggestions(self) -> tuple[str, ...]:
        """Patterns for `--hide`: fields of answers that are named like secrets."""
        return likely_secrets(self.operations, self.objects)

    @cached_property
    def slash_suggestions(self) -> tuple[str, ...]:
        """Names for `--slash-parameter`."""
        return likely_slashes(self.operations)

    @cached_property
    def nested_keys(self) -> tuple[str, ...]:
        """The operations that `--nested-keys` concerns, while it is not set."""
        return with_nested_keys(self.operations, self.objects)

    @cached_property
    def lists(self) -> tuple[ListReport, ...]:
        return list_reports(self.operations)

    @property
    def inferred_writes(self) -> dict[str, str]:
        """The GETs that count as writes by default: the selector for `--read`, and the reason."""
        return {selector_of(operation): operation.acts for operation in self.operations if operation.acts}

    @property
    def counts(self) -> dict[str, int]:
        found = Counter(operation.status for operation in self.operations)
        return {status: found[status] for status in get_args(Status)}

    @property
    def any_callable(self) -> bool:
        return any(operation.callable for operation in self.operations)

    @property
    def ready(self) -> bool:
        return not self.fails(on_skip=True, on_degraded=True)

    def fails(self, on_skip: bool = False, on_degraded: bool = False) -> bool:
        """Whether the chosen checks fail. What the settings accept fails none."""
        if self.down or not self.any_callable:
            return on_skip or on_degraded
        statuses = {operation.status for operation in self.operations if not operation.accepted}
        degraded = "degraded" in statuses or any(not field.accepted for field in self.degraded_fields)
        return (on_skip and "skipped" in statuses) or (on_degraded and degraded)

    def as_dict(self) -> dict[str, Any]:
        return {
            "ready": self.ready,
            "counts": self.counts,
            **({"services": [_service(*item) for item in self.services.items()]} if self.services else {}),
            "operations": [_operation(operation) for operation in self.operations],
            "degraded_fields": [
                {"field": item.field, "reason": item.reason, "fix": item.fix, **_accepted(item.accepted)}
                for item in self.degraded_fields
            ],
            "links": [
                {
                    "type": link.owner,
                    "field": link.field,
                    "operation": link.operation.label,
                    "source": link.source,
                }
                for link in self.links
            ],
            "paging": [report.as_dict() for report in self.lists],
            "read_suggestions": list(self.read_suggestions),
            "write_suggestions": list(self.write_suggestions),
            "slash_suggestions": list(self.slash_suggestions),
            "hide_suggestions": list(self.hide_suggestions),
            "nested_keys": list(self.nested_keys),
            "inferred_writes": [
                {"selector": selector, "reason": reason} for selector, reason in self.inferred_writes.items()
            ],
            "link_suggestions": [dict(suggestion) for suggestion in self.link_suggestions],
        }


def assess(catalog: Catalog) -> Readiness:
    return Readiness(
        catalog.operations,
        tuple(Judge(catalog.operations, catalog.objects).degraded_fields()),
        catalog.links,
        likely_reads(catalog.operations),
        likely_writes(catalog.operations),
        catalog.link_suggestions,
        catalog.services,
        catalog.down,
        catalog.objects,
    )


def _service(name: str, info: ServiceInfo) -> dict[str, Any]:
    about = {"reason": info.down} if info.down else {"title": info.title, "version": info.version}
    return {"name": name, "status": "down" if info.down else "up", **about}


def _operation(operation: Operation) -> dict[str, Any]:
    return {
        **({"service": operation.service} if operation.service else {}),
        "method": operation.method,
        "path": operation.path,
        "status": operation.status,
        "field": operation.field if operation.callable else None,
        "reason": operation.reason,
        "fix": operation.fix,
        **_accepted(operation.accepted and operation.status in ("skipped", "degraded")),
    }


def _accepted(accepted: bool) -> dict[str, bool]:
    return {"accepted": True} if accepted else {}
