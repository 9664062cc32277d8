"""One child process, and the streams that are open to it."""

import asyncio
import atexit
import json
import logging
import mmap
import os
import signal
import socket
import subprocess
import threading
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path
from typing import Any

from gqlmcp.child.channel import CONTROL, Channel, Note
from gqlmcp.child.interpreter import Interpreter
from gqlmcp.errors import AppTraceback, TargetError

Handler = Callable[[str, tuple[Any, ...]], None]
"""Gets the verb and the arguments of each message of a stream. The last verb is `done` or `died`."""

_MAIN = Path(__file__).parent / "inside" / "__main__.py"
_EXIT_SECONDS = 2
_SHARED_BYTES = 4 * 1024 * 1024


class Process:
    """It leads a session, so a terminal's Ctrl+C reaches only us, and all that it starts can be ended."""

    def __init__(self, interpreter: Interpreter, orders: Mapping[str, Any], terminal: bool) -> None:
        self._exited = threading.Event()
        with ExitStack() as theirs, ExitStack() as on_failure:
            descriptors = self._connect(theirs, on_failure)
            try:
                self._popen = subprocess.Popen(
                    [interpreter.executable, _MAIN, json.dumps({"memory": None, **orders, **descriptors})],
                    stdin=None if terminal else subprocess.DEVNULL,
                    stdout=2,
                    env=interpreter.environment(),
                    pass_fds=[*descriptors.values()],
                    start_new_session=True,
                )
            except OSError as error:
                raise TargetError(f"Cannot run {interpreter}: {error.strerror}. Check --python.") from None
            on_failure.pop_all()
        threading.Thread(target=self._reap, name="gqlmcp-child", daemon=True).start()

    def _connect(self, theirs: ExitStack, ours: ExitStack) -> dict[str, int]:
        """Gives the child's ends. The stacks close those of each side."""
        self.connection, connection = socket.socketpair()
        ours.enter_context(self.connection)
        descriptors = {"connection": theirs.enter_context(connection).fileno()}
        descriptors["lifeline"], self._lifeline = os.pipe()
        theirs.callback(os.close, descriptors["lifeline"])
        ours.callback(os.close, self._lifeline)
        self.memory: mmap.mmap | None = None
        if hasattr(os, "memfd_create"):  # Linux. A file would put the app's answers on a disk.
            memory = descriptors["memory"] = os.memfd_create("gqlmcp")
            theirs.callback(os.close, memory)
            os.ftruncate(memory, _SHARED_BYTES)
            self.memory = mmap.mmap(memory, 0, access=mmap.ACCESS_READ)
        return descriptors

    def _reap(self) -> None:
        """A process that the app forked would hold the socket open, and hide the child's end."""
        self._popen.wait()
        self._kill()
        self._exited.set()
        os.close(self._lifeline)
        with suppress(OSError):
            self.connection.shutdown(socket.SHUT_RD)

    def _kill(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._popen.pid, signal.SIGKILL)

    def end(self, seconds: float) -> str:
        """Ask it to exit, kill it if it takes longer than that, and say how it ended."""
        with suppress(OSError):
            self.connection.shutdown(socket.SHUT_RDWR)
        if not self._exited.wait(seconds):
            self._kill()
            self._exited.wait()
        code = self._popen.returncode
        return f"exit code {code}" if code >= 0 else f"signal {-code}, {signal.strsignal(-code)}"


class Child:
    def __init__(self, process: Process) -> None:
        self.alive = True
        self.on_signal: Callable[[], None] = lambda: None
        self.exit_seconds: float = 0
        """How long its exit handlers and threads may take when we exit."""
        self.streams: dict[int, Handler] = {}
        self._process = process
        self._channel = Channel(process.connection, process.memory)
        self._numbers = count(CONTROL + 1)
        self.send, self.fetch = self._channel.send, self._channel.fetch
        atexit.register(self.close)

    def load(self) -> Any:
        """Block until the app is imported. Gives its description, if one was asked for."""
        self._channel.connection.setblocking(True)
        while (messages := self._channel.read()) is not None:
            for _, verb, arguments in messages:
                if verb == "log":
                    _log(*arguments)
                    continue
                self.exit_seconds = _EXIT_SECONDS
                if verb == "failed":
                    raise failure(*arguments)
                self._channel.connection.setblocking(False)
                return arguments[0]
        raise TargetError(
            f"The app's process ended while it imported the app ({self._process.end(_EXIT_SECONDS)}). "
            "Run the import by itself in that Python to see why."
        )

    def open(self, handler: Handler, verb: str, *arguments: Any) -> int:
        """Start a stream and give its number. The child must be alive."""
        if self._channel.loop is not asyncio.get_running_loop():
            self._move_here()
        self.streams[number := next(self._numbers)] = handler
        self.send(number, verb, *arguments)
        return number

    def _move_here(self) -> None:
        if self._channel.loop is not None and self._channel.loop.is_running():
            raise RuntimeError("An app in a child process can be called from one event loop at a time.")
        self.streams.clear()
        self._channel.listen(self._dispatch, self._on_end)

    def _dispatch(self, messages: list[Note]) -> None:
        for number, verb, arguments in messages:
            if number in self.streams:
                (self.streams.pop(number) if verb == "done" else self.streams[number])(verb, arguments)
            elif number == CONTROL and verb == "log":
                _log(*arguments)
            elif number == CONTROL:
                self.on_signal()

    def _on_end(self) -> None:
        self.alive = False
        while self.streams:
            self.streams.popitem()[1]("died", ())

    async def end(self, seconds: float) -> str:
        """As `Process.end`. Each open stream is told of the death."""
        self._channel.stop_listening()
        self._on_end()
        how = await asyncio.to_thread(self._process.end, seconds)
        self.close()
        return how

    def close(self) -> None:
        """End the process, blocking. Only for when no event loop listens to it."""
        self.alive = False
        atexit.unregister(self.close)
        self._process.end(self.exit_seconds)
        self._channel.connection.close()


def failure(message: str, traceback: str) -> TargetError:
    error = TargetError(message)
    error.__cause__ = AppTraceback(traceback) if traceback else None
    return error


def _log(name: str, level: int, text: str) -> None:
    logging.getLogger(name).log(level, "%s", text)
