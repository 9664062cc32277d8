"""Skips and degradations, as the start-up summary, the readiness table and annotations show them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from gqlmcp.cli.output import counted
from gqlmcp.cli.printout import STYLES, Part, Printout

if TYPE_CHECKING:
    from gqlmcp.schema import Readiness


@dataclass(frozen=True)
class Finding:
    status: str
    subject: str
    """A route or a field."""
    reason: str
    fix: str
    accepted: bool
    file: str | None
    line: int | None


def findings_of(readiness: "Readiness") -> list[Finding]:
    """The worst first."""
    routes = [
        Finding(status, one.label, one.reason or "", one.fix or "", one.accepted, one.file, one.line)
        for status in ("skipped", "degraded")
        for one in readiness.operations
        if one.status == status
    ]
    return routes + [
        Finding("degraded", one.field, one.reason, one.fix, one.accepted, one.file, one.line)
        for one in readiness.degraded_fields
    ]


def by_cause(findings: Iterable[Finding]) -> list[list[Finding]]:
    """One cause often holds for hundreds of routes, and is told once."""
    groups: dict[tuple[object, ...], list[Finding]] = {}
    for one in findings:
        groups.setdefault((one.status, one.reason, one.fix, one.accepted), []).append(one)
    return list(groups.values())


def show_cause(page: Printout, group: list[Finding], most: int | None = None) -> None:
    first, shown = group[0], group[:most]
    for one in shown:
        accepted = " (accepted)" if one.accepted else ""
        page.line("  ", (one.status.ljust(8), STYLES[one.status]), "  ", one.subject, (accepted, "dim"))
    if len(group) > len(shown):
        page.prose(f"and {len(group) - len(shown):,} more", indent=12)
    page.prose(first.reason, indent=12)
    page.prose(("Fix: ", "bold"), first.fix, indent=12)


def counts_of(readiness: "Readiness") -> list[Part]:
    parts: list[Part] = [counted(len(readiness.operations), "operation")]
    for status, style in STYLES.items():
        if number := readiness.counts[status]:
            parts += [": " if len(parts) == 1 else ", ", (f"{number:,} {status}", style)]
    if readiness.degraded_fields:
        parts += ["; ", (counted(len(readiness.degraded_fields), "degraded field"), STYLES["degraded"])]
    if readiness.links:
        parts.append(f"; {counted(len(readiness.links), 'link')}")
    return parts
