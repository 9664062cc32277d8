"""Which interpreter runs the app, and what is said when it cannot."""

import json
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from gqlmcp import Bridge
from tests.child.environments import environment, twin
from tests.cli.running import DEMO, gqlmcp
from tests.servers import ROOT

APP = """
import os, sys
from fastapi import FastAPI
print("printed")
os.write(1, b"written")
app = FastAPI()
app.get("/prefix", tags=["t"], name="prefix")(lambda: sys.prefix)
def create():
    return app
"""


@pytest.fixture
def project(tmp_path):
    (tmp_path / "pyproject.toml").touch()
    (tmp_path / "src").mkdir()
    (tmp_path / "src/main.py").write_text(APP)
    return tmp_path


def prefix(cwd, *arguments, **env):
    done = gqlmcp("query", *arguments, "-q", "{ t { prefix } }", cwd=cwd, env=env)
    assert done.returncode == 0 and "printed" in done.stderr and "written" in done.stderr, done.stderr
    return json.loads(done.stdout)["data"]["t"]["prefix"]


def error(cwd, *arguments):
    done = gqlmcp("query", "main:app", "-q", "{ __typename }", *arguments, cwd=cwd / "src")
    assert (done.returncode, done.stdout, done.stderr.count("Error: ") >= 1) == (2, "", True), done.stderr
    return done.stderr


def test_the_flag_wins_then_the_active_environment_then_the_projects(project):
    local, active = str(environment(project / ".venv")), str(twin())
    assert prefix(project / "src") == local
    assert prefix(project.parent, "main:create", "--factory", "--app-dir", project / "src") == local
    assert prefix(project, "src/main.py", VIRTUAL_ENV=active) == active
    assert prefix(project, "src/main.py", "--python", ".venv/bin/python", VIRTUAL_ENV=active) == local
    assert prefix(project, "src/main.py", "--python", sys.executable) == sys.prefix


def test_an_environment_without_fastapi_is_passed_over_unless_it_is_named(project):
    empty = environment(project / ".venv", packages=False)
    assert prefix(project / "src", VIRTUAL_ENV="/nowhere") == sys.prefix
    assert "has no FastAPI" in error(project, "--python", empty)


def test_a_file_names_the_environment_relative_to_itself(project):
    (project / "gqlmcp.toml").write_text('python = "env"\napp_dir = "src"')
    assert str(environment(project / "env")) == prefix(project / "src")


def test_the_demo_runs_in_any_project(project):
    environment(project / ".venv", packages=False)
    for flags in ((), ("--python", ".venv")):
        assert "type Order " in gqlmcp("sdl", DEMO, *flags, cwd=project).stdout


@pytest.mark.parametrize(
    ("python", "message"),
    [
        ("missing/python", "There is no interpreter missing/python."),
        (".", "has no bin/python"),
        ("/bin/false", "is not a Python that works."),
    ],
)
def test_a_bad_interpreter_gives_one_line(project, python, message):
    [line] = error(project, "--python", python).splitlines()
    assert message in line and "--python" in line


def test_too_old_a_fastapi_is_named(project):
    packages = next(environment(project / ".venv", packages=False).glob("lib/*/site-packages"))
    (packages / "fastapi.py").write_text('__version__ = "0.68.2"')
    assert "has FastAPI 0.68.2, and gqlmcp needs 0.95" in error(project)


FAILING_LIFESPAN = """
from contextlib import asynccontextmanager
from fastapi import FastAPI
@asynccontextmanager
async def lifespan(app):
    raise OSError("no database")
    yield
app = FastAPI(lifespan=lifespan)
app.get("/a")(lambda: 1)
"""


@pytest.mark.parametrize("code", ["x = 1\nraise KeyError('SECRET')", "app = 1", FAILING_LIFESPAN])
def test_a_failure_of_the_app_reads_as_it_does_in_process(project, code):
    (project / "src/main.py").write_text(code)
    in_child, in_process = error(project, "--python", twin()), error(project)
    assert in_child == in_process
    assert ('main.py", line' in in_child) == ("raise" in code)


def test_a_child_that_dies_on_import_is_reported(project):
    (project / "src/main.py").write_text("import os\nos._exit(7)")
    assert "ended while it imported the app (exit code 7)" in error(project, "--python", twin())


@pytest.mark.parametrize("module", ["test_layout", "test_requests", "test_responses"])
def test_the_child_describes_an_app_exactly_as_this_process_does(module):
    target = f"tests.differential.{module}:app"
    here, there = Bridge(target).source, Bridge(target, python=twin()).source
    # FastAPI names an operation of two methods by whichever a set gives first.
    described = [re.sub(r"both_both_\w+", "", json.dumps(each.document)) for each in (here, there)]
    assert (json.loads(described[0]), here.facts) == (json.loads(described[1]), there.facts)
    assert there.interpreter and not here.interpreter


def test_all_that_the_child_imports_is_linted_as_python_3_9():
    code = """
import os, runpy, sys
files = set()
sys.addaudithook(lambda event, given: event == "exec" and files.add(given[0].co_filename))
runpy.run_path(os.path.abspath("gqlmcp/child/inside/__main__.py"))["import_unseen"]("gqlmcp.child.inside.host")
print(*files, sep="\\n")
"""
    listed = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True)
    imported = {path for path in map(Path, listed.splitlines()) if path.is_relative_to(ROOT / "gqlmcp")}
    linted = set()
    for pattern in tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["ruff"][
        "per-file-target-version"
    ]:
        head, choices, tail = re.fullmatch(r"([^{]*)\{?([^}]*)\}?(.*)", pattern).groups()
        linted |= {path for choice in choices.split(",") for path in ROOT.glob(head + choice + tail)}
    assert ROOT / "gqlmcp/errors.py" in imported
    assert imported - linted == set(), "Keep these to Python 3.9, and list them in pyproject.toml."
