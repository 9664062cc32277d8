"""Bodies that FastAPI does not know of, since the app reads them from the request itself."""

from __future__ import annotations

import dis
import inspect
from collections.abc import Iterator
from types import CodeType
from typing import Any

from gqlmcp.catalog.openapi.document import Node
from gqlmcp.source.apps.corrections import dependants
from gqlmcp.source.apps.entries import Entry
from gqlmcp.source.apps.generation import ANYTHING

_FORM: Node = {"application/x-www-form-urlencoded": {"schema": {"type": "object"}}}
_BYTES: Node = {"*/*": {}}
_PASSED_ON = ""
_READS = frozenset(("json", "body", "stream"))


def with_undeclared_body(operation: Node, entry: Entry, method: str) -> Node:
    """The body is optional, so a wrong guess costs the caller nothing."""
    if method in ("GET", "HEAD") or "requestBody" in operation:
        return operation
    uses = {use for code, name in _takers(entry) for use in _uses(code, name)}
    if "form" in uses and "json" not in uses:
        return {**operation, "requestBody": {"content": {**_FORM, **_BYTES}}}
    # A helper may read it, but a DELETE that passes its request on seldom has a body.
    if uses & _READS or (_PASSED_ON in uses and method != "DELETE"):
        only_json = not uses & {"body", "stream", "form", _PASSED_ON}
        return {**operation, "requestBody": {"content": ANYTHING if only_json else {**ANYTHING, **_BYTES}}}
    return operation


def _takers(entry: Entry) -> Iterator[tuple[CodeType, str]]:
    """The code of the endpoint and of each dependency that takes the request, and its name there."""
    if entry.is_api:
        for dependant in dependants(entry.route.dependant):
            if dependant.request_param_name and (code := _code_of(dependant.call)):
                yield code, dependant.request_param_name
    elif (code := _code_of(entry.route.endpoint)) and code.co_argcount:
        yield code, code.co_varnames[code.co_argcount - 1]


def _code_of(call: Any) -> CodeType | None:
    call = inspect.unwrap(call)
    function = call if inspect.isroutine(call) else call.__init__ if inspect.isclass(call) else call.__call__
    return getattr(function, "__code__", None)


def _uses(code: CodeType, name: str) -> Iterator[str]:
    """The attributes that the code takes from the variable; `_PASSED_ON` for any other use."""
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for step, following in zip(steps, steps[1:]):
        # From Python 3.13, one instruction may load two variables.
        names = step.argval if isinstance(step.argval, tuple) else (step.argval,)
        if ("LOAD_FAST" in step.opname or step.opname == "LOAD_DEREF") and name in names:
            takes = names[-1] == name and following.opname in ("LOAD_ATTR", "LOAD_METHOD")
            yield following.argval if takes else _PASSED_ON
    for inner in code.co_consts:
        if isinstance(inner, CodeType) and name in inner.co_freevars:
            yield from _uses(inner, name)
