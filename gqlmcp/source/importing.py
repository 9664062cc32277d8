"""From `module:attr` to an object, with errors that tell a wrong name from broken code."""

import os
import pkgutil
import re
import sys
import traceback
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from gqlmcp.errors import AppTraceback, TargetError, did_you_mean

Value = TypeVar("Value")

_PACKAGE = Path(__file__).parent.parent
_ELSEWHERE = "If the app has an environment of its own, name it with --python."


def import_attribute(path: str, folder: Path = Path()) -> Any:
    """The object at `module:attr`. The module is looked for in the folder first."""
    module_name, _, attributes = path.partition(":")
    if not attributes:
        raise TargetError(f"{path!r} is not an import path. Write module:attr, such as myapp.main:app.")
    found: Any = import_from(module_name, folder)
    for name in attributes.split("."):
        found = _attribute(found, name, path)
    return found


def import_from(name: str, folder: Path) -> ModuleType:
    if not all(name.split(".")):
        raise TargetError(f"{name!r} is not a module's name. Write module:attr, such as myapp.main:app.")
    if not folder.is_dir():
        raise TargetError(f"The folder {folder} does not exist. Check --app-dir.")
    if (entry := os.path.abspath(folder)) not in sys.path[:1]:
        sys.path.insert(0, entry)
    try:
        return run_user_code(lambda: import_module(name), f"Importing {name!r}")
    except TargetError as error:
        cause = error.__cause__
        if isinstance(cause, ModuleNotFoundError) and f"{name}.".startswith(f"{cause.name}."):
            raise TargetError(_missing_module(str(cause.name), folder)) from None
        if isinstance(cause, ImportError):
            raise TargetError(f"{error}. It ran in {sys.executable}. {_ELSEWHERE}") from cause
        raise


def run_user_code(action: Callable[[], Value], what: str) -> Value:
    """Whatever the action raises becomes the cause of a TargetError, so that its traceback is shown."""
    try:
        return action()
    except (Exception, SystemExit) as error:
        raise TargetError(f"{what} raised {type(error).__name__}: {error}") from error


def users_traceback(error: BaseException) -> str:
    """Without the frames that only led to the user's code."""
    if isinstance(error, AppTraceback):
        return str(error)
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [frame for frame in report.stack if not _is_machinery(Path(frame.filename))]
    return "".join(report.format())


def _is_machinery(file: Path) -> bool:
    return file.is_relative_to(_PACKAGE) or "importlib" in (file.parent.name, *re.split(r"\W", file.name))


def _attribute(owner: Any, name: str, path: str) -> Any:
    missing = object()
    found = run_user_code(lambda: getattr(owner, name, missing), f"Reading {path!r}")
    if found is not missing:
        return found
    public = [known for known in dir(owner) if not known.startswith("_")]
    hint = did_you_mean(name, public) or " Name the variable that holds it, after the colon."
    raise TargetError(f"Cannot load {path!r}: there is no attribute {name!r}.{hint}")


def _missing_module(name: str, folder: Path) -> str:
    parent, _, last = name.rpartition(".")
    if parent:
        siblings = pkgutil.iter_modules(getattr(sys.modules.get(parent), "__path__", []))
        hint = did_you_mean(last, (module.name for module in siblings))
        return f"There is no module {name!r}: {parent!r} has no submodule {last!r}.{hint}"
    if any((folder / "src" / entry).exists() for entry in (name, f"{name}.py")):
        return f"There is no module {name!r} in {folder.resolve()}. Add --app-dir {folder / 'src'}."
    hint = did_you_mean(name, (module.name for module in pkgutil.iter_modules([str(folder)])))
    return (
        f"There is no module {name!r} in {folder.resolve()} or in this Python ({sys.prefix}).{hint} "
        f"Run gqlmcp from the app's folder, or give --app-dir. {_ELSEWHERE}"
    )
