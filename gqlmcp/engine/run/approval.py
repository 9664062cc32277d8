"""`--confirm`: what a person is asked about a document's writes, and whether their answer covers these."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from gqlmcp import jsonio
from gqlmcp.engine.messages import ApprovalQuestion
from gqlmcp.engine.plan.steps import Fetch
from gqlmcp.engine.run.preparation import Ready
from gqlmcp.errors import CallError, Code
from gqlmcp.upstream.messages import Approval

_LONGEST_TEXT = 2_000
_LONGEST_QUESTION = 200_000
_CANNOT_ASK = (
    "Nothing was written: a person must approve these writes, and this client cannot ask one. Use an MCP "
    "client with elicitation on revision 2026-07-28, or `gqlmcp query` at a terminal."
)


class UnapprovedError(CallError):
    """With a `question`, the caller can put it to a person."""

    question: ApprovalQuestion | None = None


def require_approval(writes: Mapping[Fetch, Ready], unread: set[str], approval: Approval) -> None:
    """Raises UnapprovedError. `unread` are the variables that reads have yet to export."""
    guarded = {fetch: ready for fetch, ready in writes.items() if fetch.route.operation.needs_approval}
    for fetch, ready in guarded.items():
        if not unread.isdisjoint(use.name for use in fetch.uses) or (
            ready.items and not ready.items.is_counted
        ):
            raise UnapprovedError(
                Code.CONFIRMATION_REQUIRED,
                f"Nothing was written: a person must approve the writes of '{fetch.answer.name}', and they "
                "are not known before the first write. Put the reads first, or send two documents.",
            )
    if not any(ready.calls for ready in guarded.values()):
        return
    if approval.declined:
        raise UnapprovedError(
            Code.DECLINED, "The person declined, and nothing was written. Do not try again."
        )
    listed = [(fetch.route.operation.field, ready.previews) for fetch, ready in writes.items()]
    digest = hashlib.sha256(jsonio.dumps(listed)).hexdigest()
    if digest == approval.digest:
        return
    error = UnapprovedError(Code.CONFIRMATION_REQUIRED, _CANNOT_ASK)
    if approval.can_ask:
        error.question = ApprovalQuestion(_question(writes, has_changed=approval.digest is not None), digest)
    raise error


def _question(writes: Mapping[Fetch, Ready], has_changed: bool) -> str:
    """Plain text, in which nothing that a caller or the data wrote can start a line."""
    counts = Counter[str]()
    for fetch, ready in writes.items():
        counts[fetch.route.operation.label] += len(ready.previews)
    total = counts.total()
    lines = ["The rows have changed since you approved, and nothing was written."] * has_changed
    lines.append(f"Approve {total:,} write{'s' * (total != 1)}? They are not rolled back.")
    lines += (f"{count:,} x {label}" for label, count in counts.items() if count and total > 1)
    lines.append("")
    last: list[str] = []
    for write in (write for ready in writes.values() for write in ready.previews):
        parts = (name for name in ("headers", "body") if write.get(name) is not None)
        details = [f"  {name}: {jsonio.dumps_printable(_abridged(write[name]))}" for name in parts]
        is_same = bool(details) and details == last
        service = f"{write['service']}: " if "service" in write else ""
        lines.append(f"{service}{write['method']} {write['path']}{' (with the same body)' * is_same}")
        lines, last = lines if is_same else lines + details, details
    lines += _placeholders(writes)
    if len(text := "\n".join(lines)) > _LONGEST_QUESTION:
        message = "Nothing was written: these writes are too long to show to a person. Send fewer at a time."
        raise UnapprovedError(Code.CONFIRMATION_REQUIRED, message)
    return text


def _placeholders(writes: Mapping[Fetch, Ready]) -> Iterator[str]:
    """Where each comes from, since it may be the new thing's id or anything that a link leads to."""
    used = {use.name for fetch in writes for use in fetch.uses}
    for fetch in writes:
        for export in (one for one in fetch.exports if one.name in used):
            way = ".".join(step.node.name.value for step in export.levels[1:]) or "all"
            what = "calculated from" if export.step.calc else f"{'every ' * bool(export.is_list)}`{way}` in"
            yield f"<${export.name}> is {what} the answer of {fetch.route.operation.label}."


def _abridged(value: Any) -> Any:
    """Only a long text is cut, such as a file. Every key and every item is shown."""
    if isinstance(value, dict):
        return {key: _abridged(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_abridged, value))
    is_long = isinstance(value, str) and len(value) > _LONGEST_TEXT
    return f"{value[:_LONGEST_TEXT]}... ({len(value):,} characters in all)" if is_long else value
