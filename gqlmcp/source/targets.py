"""What a target names: a URL, a document's file or something to import."""

import re
import tomllib
from pathlib import Path

from gqlmcp.errors import TargetError, did_you_mean

# Where `fastapi run` looks, in its order.
USUAL_FILES = ("main.py", "app.py", "api.py", "app/main.py", "app/app.py", "app/api.py")
_FORMS = "Give module:attr (such as myapp.main:app), an OpenAPI URL or an OpenAPI file."


def is_url(target: str) -> bool:
    return target.lower().startswith(("http://", "https://"))


def is_document(target: str) -> bool:
    if is_url(target):
        return True
    if re.match(r"[\w.+-]+:(//|\d+(/|$))", target):
        raise TargetError("The target looks like a URL, which must start with http:// or https://.")
    path = Path(target)
    if path.suffix.lower() in (".json", ".yaml", ".yml"):
        if not path.exists():
            raise TargetError(f"There is no file {target}.{did_you_mean_file(path)}")
        return True
    return path.suffix != ".py" and path.exists() and not path.is_dir()


def find_target(folder: Path) -> str:
    """The project's app, for a command that names none."""
    if entrypoint := _entrypoint(folder / "pyproject.toml"):
        return entrypoint
    for name in USUAL_FILES:
        if (folder / name).is_file():
            return str(folder / name)
    raise TargetError(
        f"No target was given, and {folder.resolve()} has no [tool.fastapi] entrypoint and none of "
        f"{', '.join(USUAL_FILES)}. {_FORMS}"
    )


def split_target(target: str, folder: Path) -> tuple[str, str, Path]:
    """The module, the attribute (which may be empty) and the folder to import from."""
    if file := re.fullmatch(r"(.+\.py)(?::(.*))?", target):
        for path in (Path(file[1]), folder / file[1]):
            if path.is_file():
                module, root = _module_of(path)
                return module, file[2] or "", root
        raise TargetError(f"There is no file {file[1]}. {_FORMS}")
    module, _, attribute = target.partition(":")
    if not re.fullmatch(r"[\w.-]+", module):
        raise TargetError(f"{target!r} is neither a file nor an import path. {_FORMS}")
    return module, attribute, folder


def _module_of(file: Path) -> tuple[str, Path]:
    file = file.resolve()
    root = file.parent
    while (root / "__init__.py").is_file() and root != root.parent:
        root = root.parent
    parts = file.with_suffix("").relative_to(root).parts
    return ".".join(parts).removesuffix(".__init__"), root


def _entrypoint(pyproject: Path) -> str | None:
    if not pyproject.is_file():
        return None
    try:
        project = tomllib.loads(pyproject.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise TargetError(f"Cannot read {pyproject}: {error}. Mend it, or name the target.") from None
    match project:
        case {"tool": {"fastapi": {"entrypoint": str(entrypoint)}}}:
            return entrypoint
    return None


def did_you_mean_file(path: Path) -> str:
    """Like `did_you_mean`, among the files beside a missing one."""
    return did_you_mean(path.name, (sibling.name for sibling in path.parent.glob("*")))
