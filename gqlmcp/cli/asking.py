"""Asks the person at the terminal to approve a document's writes."""

import asyncio
import os
import sys
from contextlib import suppress

from msgspec.structs import replace

from gqlmcp.cli.output import printable
from gqlmcp.engine import Engine, Request
from gqlmcp.engine.messages import Outcome
from gqlmcp.upstream.messages import Approval


async def execute_asking(engine: Engine, request: Request) -> Outcome:
    """The document is read afresh after each answer, so that an approval covers only what was shown."""
    terminal = _terminal() if any(operation.needs_approval for operation in engine.api.routes) else None
    if terminal is None:
        return await engine.execute(request)
    approval = Approval(can_ask=True)
    try:
        while True:
            outcome = await engine.execute(
                replace(request, caller=replace(request.caller, approval=approval))
            )
            if outcome.question is None:
                return outcome
            approval = Approval()  # if nobody answers in time
            with suppress(TimeoutError):
                async with asyncio.timeout(engine.settings.confirm_seconds):
                    agrees = await _agrees(terminal, outcome.question.text)
                approval = Approval(True, outcome.question.digest) if agrees else Approval(declined=True)
    finally:
        os.close(terminal)


def _terminal() -> int | None:
    """The document may have come on standard input."""
    for stream in (sys.stdin, sys.stderr):
        with suppress(OSError, AttributeError):
            return os.open(os.ttyname(stream.fileno()), os.O_RDWR | os.O_NOCTTY)
    return None


async def _agrees(terminal: int, question: str) -> bool:
    loop, typed = asyncio.get_running_loop(), asyncio.Event()
    with open(terminal, "w", encoding="utf-8", closefd=False) as screen:
        screen.write(f"{printable(question)}\n\nSend them? [y/N] ")
    loop.add_reader(terminal, typed.set)
    try:
        await typed.wait()
    finally:
        loop.remove_reader(terminal)
    return os.read(terminal, 1024).strip().lower() in (b"y", b"yes")
