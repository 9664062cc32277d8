"""`gqlmcp query`."""

import asyncio
import os
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import msgspec

from gqlmcp import jsonio
from gqlmcp.cli.output import emit
from gqlmcp.cli.start import Invocation, load_bridge
from gqlmcp.errors import UsageError
from gqlmcp.server.logs import configure_logging
from gqlmcp.server.signals import stopping_with
from gqlmcp.settings.files import decode
from gqlmcp.settings.remote import parse_header
from gqlmcp.stdout import claim_stdout
from gqlmcp.telemetry import exporting

if TYPE_CHECKING:
    from gqlmcp.bridge import Bridge
    from gqlmcp.engine import Request


def run(
    invocation: Invocation,
    document: str | None,
    variables: str | None,
    headers: Sequence[str],
    operation_name: str | None,
    dry_run: bool,
) -> int:
    from gqlmcp.engine import Request

    settings = invocation.settings()
    given = _headers(headers)
    request = Request(_document(document), _variables(variables), operation_name, dry_run=dry_run)
    return asyncio.run(_answer(load_bridge(settings, calling=True), request, given))


async def _answer(bridge: "Bridge", request: "Request", headers: dict[str, str]) -> int:
    from gqlmcp.cli.asking import execute_asking

    signals: list[int] = []

    def interrupt(number: int) -> None:
        signals.append(number)
        configure_logging(bridge.settings)  # The request's log line tells which routes ran.
        running.cancel()

    with ExitStack() as after_drain:
        async with bridge:
            # After the lifespan has started, since the app may set its own provider there.
            after_drain.enter_context(exporting())
            request.caller = await bridge.caller(headers)
            running = asyncio.create_task(execute_asking(bridge.engine, request))
            after_drain.enter_context(stopping_with(interrupt))
            await asyncio.wait([running])
            if running.cancelled():
                return 128 + signals[0]
            outcome = running.result()
            # Printed before the lifespan ends, so that the answer waits for no background task.
            emit((msgspec.json.format(outcome.body) if claim_stdout().isatty() else outcome.body).decode())
    return 1 if outcome.has_errors or outcome.refused else 0


def _document(given: str | None) -> str:
    if given in (None, "-"):
        piped = sys.stdin is not None and (given == "-" or not sys.stdin.isatty())
        given = decode(sys.stdin.buffer.read(), "Standard input") if piped else ""
    if not given or given.isspace():
        raise UsageError("No document to run. Give one with -q '{ ... }', or on standard input.")
    if os.path.isfile(given.removeprefix("@")):
        raise UsageError(f"-q takes the document itself. For a file, use: < {given.removeprefix('@')}")
    return given


def _variables(text: str | None) -> dict[str, Any] | None:
    try:
        variables = jsonio.loads(text) if text else None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"""--variables is not JSON ({error}). Write it as '{{"id": 1}}'.""") from None
    if not isinstance(variables, dict | None):
        raise UsageError("""--variables must be a JSON object, as in '{"id": 1}'.""")
    return variables


def _headers(lines: Sequence[str]) -> dict[str, str]:
    try:
        headers = dict(map(parse_header, lines))
    except ValueError as error:
        raise UsageError(f"Bad value for -H: {str(error).rstrip('.')}.") from None
    if len(headers) < len(lines):
        raise UsageError("-H names one header twice. Join its values in one.")
    return headers
