"""Real servers on loopback, for tests."""

import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import uvicorn

ROOT = Path(__file__).parent.parent


def free_port():
    """It is left in TIME_WAIT. A server can bind it, but for a minute the system gives it to no other."""
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        socket.create_connection(listener.getsockname()),
    ):
        listener.accept()[0].close()
        return listener.getsockname()[1]


def wait_until(condition, what, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.02)


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def serving(app, port=0, **config):
    """Serve an ASGI app under uvicorn in a thread. Yields its URL."""
    server = uvicorn.Server(uvicorn.Config(app, host="127.0.0.1", port=port, log_config=None, **config))
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    wait_until(lambda: server.started or not thread.is_alive(), "uvicorn")
    assert server.started, "uvicorn did not start"
    try:
        yield f"http://127.0.0.1:{server.servers[0].sockets[0].getsockname()[1]}"
    finally:
        server.should_exit = True
        thread.join(30)


@dataclass
class Served:
    url: str
    process: subprocess.Popen
    log_path: Path

    @property
    def log(self):
        return self.log_path.read_text()


@contextmanager
def process_on(port, command, cwd=ROOT, env=None, seconds=90, user=None):
    """Run a command until it listens on the port, and end it afterwards."""
    with tempfile.NamedTemporaryFile(suffix=".log") as log:
        process = subprocess.Popen(command, cwd=cwd, env=env, user=user, stdout=log, stderr=log)
        served = Served(f"http://127.0.0.1:{port}", process, Path(log.name))
        try:
            wait_until(lambda: process.poll() is not None or listens(port), command, seconds)
            assert process.poll() is None, served.log
            yield served
        finally:
            process.terminate()
            try:
                process.wait(45)
            finally:
                process.kill()


def gqlmcp_serve(*arguments, python=sys.executable, **options):
    """`gqlmcp serve` in a process of its own, on a free port."""
    port, env = free_port(), options.pop("env", os.environ)
    command = [str(python), "-m", "gqlmcp", "serve", *arguments, "--port", str(port)]
    # The checkout's own .venv would otherwise run the app.
    return process_on(port, command, env={"GQLMCP_PYTHON": str(python), **env}, **options)
