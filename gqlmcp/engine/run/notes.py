"""What one route's answer has to say beside its data, kept by place until the paths can be worked out."""

from collections.abc import Callable, Sequence
from typing import Any

from msgspec.structs import replace

from gqlmcp import jsonio
from gqlmcp.engine.meter import Meter
from gqlmcp.engine.plan.steps import Fetch, FieldStep, Path
from gqlmcp.engine.report import ERRORS_PER_FIELD, Report
from gqlmcp.engine.run.places import Located, Place, locate
from gqlmcp.errors import CallError
from gqlmcp.upstream.messages import Reply
from gqlmcp.upstream.response.reader import PER_ANSWER_HEADERS

Fault = CallError | Callable[[], CallError]
"""A bad value's error is made only if it is among those that are shown."""

_QUIET_ON_LINKS = frozenset(("etag", "location"))
"""Headers that are not reported for a link, where every row would repeat them."""
_QUIET_ON_TOTALS = _QUIET_ON_LINKS | {"x-total-count", "x-total"}
"""An aggregate is of all the link's rows, or `INCOMPLETE`."""


class Notes:
    def __init__(self, meter: Meter) -> None:
        self.spent = 0
        """Bytes that this route has taken from the request's room. Never more than it will write."""
        self._meter = meter
        self._errors: list[tuple[FieldStep, Place, Sequence[int], Sequence[Fault]]] = []
        self._extensions: list[tuple[str, Place, list[Any], str]] = []
        self._replies: list[tuple[Fetch, Place, Reply]] = []
        self._said: dict[Fetch, set[str]] = {}

    def spend(self, size: int) -> None:
        self._meter.spend(size)
        self.spent += size

    def refund(self) -> None:
        self._meter.spend(-self.spent)
        self.spent = 0

    def errors(self, step: FieldStep, place: Place, indexes: Sequence[int], faults: Sequence[Fault]) -> None:
        if indexes:
            self._errors.append((step, place, indexes, faults))

    def extend(self, name: str, place: Place, entries: list[Any], below: Sequence[str] = ()) -> None:
        """An entry of this extension for each value of a level, or None. `below` lengthens each path."""
        self._extensions.append((name, place, entries, "".join(f".{key}" for key in below)))

    def reply(self, fetch: Fetch, place: Place, reply: Reply) -> None:
        """What a link's reply says beside its body is reported once, at the first row that asked."""
        quiet = _QUIET_ON_TOTALS if fetch.answer.holds_aggregate else _QUIET_ON_LINKS
        headers = {name: value for name, value in reply.headers.items() if name not in quiet}
        if headers:
            # All but those about this call's rows would say the same at every row.
            said = self._said.setdefault(fetch, set())
            headers = {name: value for name, value in headers.items() if name not in said}
            said.update(headers.keys() - PER_ANSWER_HEADERS)
        if (
            headers
            or reply.warnings
            or reply.notice
            or reply.undocumented is not None
            or isinstance(reply.value, dict)
        ):
            self._replies.append((fetch, place, replace(reply, json=None, headers=headers, claim=None)))

    async def located_extensions(self, above: str) -> dict[str, dict[str, Any]]:
        extensions: dict[str, dict[str, Any]] = {}
        for name, place, entries, below in self._extensions:
            indexes: Sequence[int] = range(len(entries))
            if None in entries:
                indexes = [index for index in indexes if entries[index] is not None]
                entries = [entries[index] for index in indexes]
            for found in locate(place, indexes, Located([], entries)) if entries else ():
                await self._meter.work(len(found.values) * len(found.steps))
                paths = [path + below for path in found.dotted(above)] if below else found.dotted(above)
                self.spend(sum(map(len, paths)) + len(jsonio.dumps(found.values)))
                extensions.setdefault(name, {}).update(zip(paths, found.values, strict=True))
        return extensions

    async def report_to(self, report: Report, above: Path) -> None:
        for fetch, place, reply in self._replies:
            report.answered(next(locate(place, [0], Located([], [None]))).path(above, 0), fetch, reply)
        for step, place, indexes, faults in self._errors:
            made_code = next((fault().code for fault in faults if not isinstance(fault, CallError)), "")
            for found in locate(place, indexes, Located([], list(faults))):
                await self._meter.work(len(found.values) * len(found.steps))
                for number, fault in enumerate(found.values):
                    code = fault.code if isinstance(fault, CallError) else made_code
                    if report.counted(step.node, code) <= ERRORS_PER_FIELD:
                        error = fault if isinstance(fault, CallError) else fault()
                        report.show(error, step.node, found.path(above, number))
