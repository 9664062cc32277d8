"""Either process may be killed."""

import os
import re
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.servers import wait_until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def runs(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def ready(app):
    return app.http.get("/_gqlmcp/ready").status_code == 200


def test_a_death_fails_what_is_in_flight_and_the_child_comes_back_with_growing_pauses(serve_fragile):
    with serve_fragile() as app, ThreadPoolExecutor(8) as pool:
        first, helper = app.ask("pid"), app.ask("helper")
        writes = [pool.submit(app.ask, field, "mutation") for field in ("write", "commit")]
        reads = [pool.submit(app.ask, field) for field in ("read", "half")]
        own = pool.submit(app.http.get, "/wait")
        app.wait_for("waiting", 5)
        (fault := app.file.with_name("no-database")).touch()
        os.kill(first, signal.SIGKILL)
        assert [write.result() for write in writes] == ["OUTCOME_UNKNOWN"] * 2
        assert [read.result() for read in reads] == ["UPSTREAM_UNAVAILABLE"] * 2
        assert own.result().status_code == 502

        wait_until(lambda: "again in 1 s" in app.served.log, "two failed starts")
        assert (ready(app), app.http.get("/_gqlmcp/live").status_code) == (False, 200)
        assert (app.ask("write", "mutation"), app.http.get("/pid").status_code) == (
            "UPSTREAM_UNAVAILABLE",
            503,
        )
        assert re.findall(r"again in (\S+) s", app.served.log)[:3] == ["0.25", "0.5", "1"]
        assert "signal 9" in app.served.log and "ConnectionError: no database" in app.served.log
        assert not runs(helper)

        fault.unlink()
        wait_until(lambda: ready(app), "the restart")
        assert app.ask("pid") not in (first, "UPSTREAM_UNAVAILABLE")
        assert "other routes" not in app.served.log
    assert app.journal() == ["started", *["waiting"] * 5, "started", "stopped"]


@pytest.mark.parametrize("flags", [(), pytest.param(("--workers", "2"), marks=pytest.mark.heavy)])
def test_nothing_outlives_a_sigkill(serve_fragile, flags):
    with serve_fragile(*flags, "--grace-period", "0.2") as app, ThreadPoolExecutor() as pool:
        pids = [app.ask("pid"), app.ask("helper")]
        pool.submit(app.ask, "block(in_c: true)", "mutation")
        app.wait_for("waiting")
        app.served.process.kill()
        wait_until(lambda: not any(map(runs, pids)), "the end of the child", 20)


@pytest.mark.heavy
def test_a_signal_for_both_processes_lets_a_mutation_finish(serve_fragile):
    with serve_fragile() as app, ThreadPoolExecutor() as pool:
        child = app.ask("pid")
        reply = pool.submit(app.ask, "write(seconds: 1.5) again: write(seconds: 0)", "mutation")
        app.wait_for("waiting")
        os.kill(child, signal.SIGTERM)
        app.served.process.terminate()
        assert (reply.result(), app.served.process.wait(30), runs(child)) == (True, 0, False)
        assert app.journal() == ["started", "waiting", "waiting", "stopped"]


@pytest.mark.heavy
def test_a_signal_for_the_child_alone_replaces_it_gently(serve_fragile):
    with serve_fragile() as app, ThreadPoolExecutor() as pool:
        child = app.ask("pid")
        reply = pool.submit(app.ask, "write(seconds: 1.5)", "mutation")
        app.wait_for("waiting")
        os.kill(child, signal.SIGTERM)
        assert reply.result() is True
        app.wait_for("started", 2)
        assert (app.journal(), runs(child)) == (["started", "waiting", "stopped", "started"], False)


@pytest.mark.heavy
def test_a_blocked_child_is_not_ready_and_does_not_hold_up_the_shutdown(serve_fragile):
    with serve_fragile("--grace-period", "0.2") as app, ThreadPoolExecutor() as pool:
        child = app.ask("pid")
        reply = pool.submit(app.ask, "block", "mutation")
        app.wait_for("waiting")
        assert not ready(app)
        app.served.process.terminate()
        assert (reply.result(), app.served.process.wait(30), runs(child)) == ("OUTCOME_UNKNOWN", 0, False)
