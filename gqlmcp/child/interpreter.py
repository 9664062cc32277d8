"""Which Python runs the app."""

import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from gqlmcp.errors import TargetError
from gqlmcp.settings import Settings
from gqlmcp.settings.files import project_folders

OLDEST_PYTHON, OLDEST_FASTAPI = (3, 9), (0, 95)
_PROBE_SECONDS = 60
# Any Python can run it, so that one that is too old is told so. Importing FastAPI would take too long.
_PROBE = """
import json, sys
sys.path[:] = filter(None, sys.path)
found = {}
if sys.version_info >= (3, 4):
    from importlib.util import find_spec
    found = {name: getattr(find_spec(name), "origin", None) for name in ("fastapi", "gqlmcp")}
print("\\n" + json.dumps([sys.executable, sys.prefix, sys.version_info[:3], found]))
"""
_ANOTHER = "Give --python the interpreter or the virtual environment that runs the app."


@dataclass(frozen=True)
class Interpreter:
    executable: str
    prefix: Path
    version: tuple[int, ...]
    fastapi: str | None
    """Its version, which is empty if that cannot be read; None if there is no FastAPI."""
    has_gqlmcp: bool

    def __str__(self) -> str:
        return f"{self.executable} ({'.'.join(map(str, self.version))})"

    def environment(self) -> dict[str, str]:
        """As if it were activated, so that the app finds the commands that are installed with it."""
        path = os.pathsep.join([os.path.dirname(self.executable), *os.get_exec_path()])
        virtual = (self.prefix / "pyvenv.cfg").is_file()
        return {**os.environ, **({"VIRTUAL_ENV": str(self.prefix), "PATH": path} if virtual else {})}


def choose_interpreter(settings: Settings, module: str, folder: Path) -> Interpreter | None:
    """The one for this module in this folder, or None for gqlmcp's own."""
    is_demo = module.partition(".")[0] == "gqlmcp"
    if settings.python is None and (is_demo or os.name != "posix"):
        return None
    found = _of_project(folder) if settings.python is None else _named(settings.python)
    if found is None or _is_own(found.prefix) or (is_demo and not found.has_gqlmcp):
        return None
    _check(found)
    return found


def own_interpreter() -> Interpreter:
    """For an app that cannot share this process with another."""
    if os.name != "posix":
        raise TargetError("Apps from several folders need Linux or macOS. Here, give one by its URL.")
    return _probe(sys.executable)


def _named(given: Path) -> Interpreter:
    """An environment, a file or a command."""
    if executable := _python_in(given) or shutil.which(os.path.abspath(given)) or shutil.which(str(given)):
        return _probe(executable)
    if os.path.isdir(given):
        raise TargetError(f"The folder {given} has no bin/python that works. {_ANOTHER}")
    raise TargetError(f"There is no interpreter {given}. {_ANOTHER}")


def _of_project(folder: Path) -> Interpreter | None:
    active = [Path(name) for name in [os.environ.get("VIRTUAL_ENV")] if name]
    projects = [*project_folders(Path(os.path.abspath(folder))), *project_folders(Path.cwd())]
    for prefix in dict.fromkeys([*active, *(project / ".venv" for project in projects)]):
        if _is_own(prefix):
            return None
        if (executable := _python_in(prefix)) and (found := _probe(executable)).fastapi is not None:
            return found
    return None


def _python_in(prefix: Path) -> str | None:
    # A link is not followed: the interpreter finds its environment by the path that it was started with.
    places = (os.path.abspath(prefix / place) for place in ("bin/python", "bin/python3", "Scripts/python"))
    return next(filter(None, map(shutil.which, places)), None)


def _is_own(prefix: Path) -> bool:
    return os.path.realpath(prefix) == os.path.realpath(sys.prefix)


def _probe(executable: str) -> Interpreter:
    try:
        done = subprocess.run(
            [executable, "-c", _PROBE], stdin=subprocess.DEVNULL, capture_output=True, timeout=_PROBE_SECONDS
        )
    except OSError as error:
        raise TargetError(f"Cannot run {executable}: {error.strerror}. {_ANOTHER}") from None
    except subprocess.TimeoutExpired:
        raise TargetError(f"{executable} did not start within {_PROBE_SECONDS} s. {_ANOTHER}") from None
    try:
        real, prefix, version, found = json.loads(re.findall(rb'^\[".*', done.stdout, re.MULTILINE)[-1])
    except (IndexError, ValueError):
        said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2][:200].rstrip(".")
        raise TargetError(
            f"{executable} is not a Python that works{f' ({said})' if said else ''}. {_ANOTHER}"
        ) from None
    fastapi = _version_in(Path(found["fastapi"])) if found.get("fastapi") else None
    return Interpreter(real, Path(prefix), tuple(version), fastapi, bool(found.get("gqlmcp")))


def _version_in(module: Path) -> str:
    text = module.read_bytes() if module.is_file() else b""
    stated = re.search(rb"""__version__ = ["'](\d+\.\d+[\w.]*)""", text)
    return stated[1].decode() if stated else ""


def _check(found: Interpreter) -> None:
    by_url = "Upgrade it, or run the app by itself and give the URL of its OpenAPI document."
    if os.name != "posix":
        raise TargetError("--python needs Linux or macOS. Here, install gqlmcp in the app's environment.")
    if found.version < OLDEST_PYTHON:
        raise TargetError(f"{found} is too old: the app needs Python 3.9 or later. {by_url}")
    if found.fastapi is None:
        raise TargetError(f"{found} has no FastAPI. {_ANOTHER}")
    if found.fastapi and tuple(map(int, re.findall(r"\d+", found.fastapi))) < OLDEST_FASTAPI:
        raise TargetError(f"{found} has FastAPI {found.fastapi}, and gqlmcp needs 0.95 or later. {by_url}")
