"""What `readiness` says of each list."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from gqlmcp.catalog.model import Operation
from gqlmcp.catalog.paging.model import HEADER, Control, Paging, place_name
from gqlmcp.catalog.paging.rows import plain
from gqlmcp.catalog.policy.suggestions import selector_of

_TOKEN = re.compile("token|cursor|marker|continu")


@dataclass(frozen=True, slots=True)
class ListReport:
    operation: Operation
    paging: Paging
    problem: str | None = None
    """Why it cannot be followed, though it looks paged."""
    rule: dict[str, Any] | None = None
    """With a problem: the keys of a `[[paging]]` table to start from."""

    @property
    def keys(self) -> dict[str, Any]:
        """What is known of its paging, as the keys of a `[[paging]]` table."""
        paging, size = self.paging, self.paging.size
        keys: dict[str, Any] = {style.kind: style.position.name for style in paging.styles[:1]}
        keys |= {"size": size.name, "max_size": size.maximum} if size else {}
        places = {
            "rows": paging.rows,
            "next": paging.place_of("next") or paging.place_of("token"),
            "total": paging.total_place,
            "more": paging.place_of("more"),
        }
        keys |= {key: place_name(place) for key, place in places.items() if place}
        return {key: value for key, value in keys.items() if value is not None}

    def as_dict(self) -> dict[str, Any]:
        known = {"convention": self.paging.convention, "source": self.paging.source, **self.keys}
        trouble = {"problem": self.problem, "suggestion": self.rule} if self.problem else {}
        return {"operation": self.operation.label, **known, **trouble}


def list_reports(operations: Iterable[Operation]) -> tuple[ListReport, ...]:
    """One for each read that is known to give a list, or that looks paged."""
    reports = []
    reads = [(operation, paging) for operation in operations if (paging := operation.paging)]
    sequels = [operation for operation, paging in reads if _only_continues(paging)]
    for operation, paging in reads:
        trouble = _goes_on_elsewhere(operation, paging, sequels) or _trouble(paging)
        if paging.source != "configured" and trouble:
            reports.append(
                ListReport(operation, paging, trouble[0], {"select": selector_of(operation), **trouble[1]})
            )
        elif paging.convention or paging.rows is not None:
            reports.append(ListReport(operation, paging))
    return tuple(reports)


def _only_continues(paging: Paging) -> bool:
    return any(style.kind == "cursor" and style.position.required for style in paging.styles)


def _goes_on_elsewhere(
    operation: Operation, paging: Paging, sequels: list[Operation]
) -> tuple[str, dict[str, Any]] | None:
    """As `POST /events/filter` does in `GET /events/filter/next`, which needs a token and answers alike."""
    beneath = f"{operation.path.rstrip('/')}/"
    for other in sequels if paging.convention == "link" else ():
        if other.path.startswith(beneath) and other.result.shape == operation.result.shape:
            problem = f"Its later pages come from {other.label}, and a list is read from one route only."
            return problem, {"size": paging.size.name} if paging.size else {"page": "query:page"}
    return None


def _trouble(paging: Paging) -> tuple[str, dict[str, Any]] | None:
    convention, size = paging.convention, paging.size
    next_place = paging.place_of("next", "token")
    if convention == "cursor" and next_place is None and paging.rows and paging.place_of("more") is None:
        problem = "Its document names no next cursor. Unless a header holds that, name its place with next."
        return problem, {"cursor": paging.styles[0].position.name}
    if paging.styles:
        return None
    sized = {"size": size.name} if size else {}
    if convention == "link":
        assert next_place is not None
        if not _TOKEN.search(plain(next_place[-1])):
            return None
        name = re.sub(r"^(x-)?next[-_]?", "", next_place[-1], flags=re.IGNORECASE)
        guess = paging.unknown[0].name if paging.unknown else f"query:{name[:1].lower()}{name[1:]}"
        where = "a header" if next_place[0] == HEADER else "its answer"
        problem = f"No parameter is known to take the token in {where}."
        return problem, {"cursor": guess, "next": place_name(next_place), **sized}
    if control := next((one for one in paging.unknown if _likely_role(one) not in sized), None):
        return f"The role of {control.name} is not known.", sized | {_likely_role(control): control.name}
    if convention == "limit":
        return "It takes only a limit. If it has a page, an offset or a cursor, add that.", sized
    if size is not None:
        return f"{size.name} may or may not be a limit.", sized
    if (place := paging.place_of("more", "pages")) and "truncated" not in plain(place[-1]):
        return "Its answer tells of more pages, and no parameter asks for one.", {"page": "query:page"}
    return None


def _likely_role(control: Control) -> str:
    name = plain(control.key)
    if re.search("limit|size|per|count", name):
        return "size"
    if re.search("offset|skip", name):
        return "offset"
    return "cursor" if control.text else "page"
