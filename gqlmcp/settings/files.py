"""Settings in gqlmcp.toml and in the [tool.gqlmcp] table of pyproject.toml."""

import json
import os
import re
import tomllib
import unicodedata
from pathlib import Path
from typing import Any

from gqlmcp.errors import SettingsError, UsageError
from gqlmcp.settings.layers import Layer, table_layer

FILES = ("pyproject.toml", "gqlmcp.toml")
"""In rising order of precedence."""


def decode(data: bytes, label: str) -> str:
    """Text that an editor or a shell saved, with or without a byte order mark."""
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{label} is not UTF-8 text (line {line}). Save it as UTF-8.") from None


def read_text(path: Path) -> str:
    try:
        return decode(path.read_bytes(), str(path))
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None


def find_files() -> list[Path]:
    """The files of the nearest folder that has any, from here up to the root of the project."""
    for folder in project_folders(Path.cwd()):
        if found := [Path(os.path.relpath(folder / name)) for name in FILES if (folder / name).is_file()]:
            return found
    return []


def project_folders(here: Path) -> list[Path]:
    """This folder, and those above it up to the root of its project."""
    folders = [here, *here.parents]
    # Outside a project a parent folder, such as /tmp, may hold anyone's file.
    roots = [
        index
        for index, folder in enumerate(folders)
        if any(os.path.exists(folder / mark) for mark in (".git", "pyproject.toml"))
    ]
    return folders[: min(roots, default=0) + 1]


def file_layer(path: Path) -> Layer:
    """What the file sets. Its paths are relative to its folder."""
    table, where = _table(path)
    layer = table_layer(table, where)
    for part in (layer, *layer.servers.values(), *layer.services.values()):
        part.values = {name: _within(path.parent, value) for name, value in part.values.items()}
        if "target" in part.values:
            part.values["target"] = _placed(part.values["target"], path.parent)
        if isinstance(part.values.get("extra_document"), list):
            part.values["extra_document"] = [
                _placed(one, path.parent) for one in part.values["extra_document"]
            ]
    return layer


def _within(folder: Path, value: Any) -> Any:
    if isinstance(value, list):
        return [folder / item if isinstance(item, Path) else item for item in value]
    return folder / value if isinstance(value, Path) and str(value) != "-" else value


def _placed(target: Any, folder: Path) -> Any:
    is_file = isinstance(target, str) and ":" not in target and _is_document(folder / target)
    return str(folder / os.path.expanduser(target)) if is_file else target


def _is_document(path: Path) -> bool:
    return path.suffix.lower() in (".json", ".yaml", ".yml") or path.is_file()


def _table(path: Path) -> tuple[dict[str, Any], str]:
    text = read_text(path)
    try:
        document = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise SettingsError(f"{path} is not valid TOML: {error}.{_hint(text, str(error))}") from None
    match document:
        case {"tool": {"gqlmcp": dict(table)}, **rest} if not rest or path.name == "pyproject.toml":
            return table, f" in [tool.gqlmcp] of {path}"
        case {"tool": {"gqlmcp": _}}:
            raise SettingsError(f"Put all settings of {path} in one [tool.gqlmcp] table.")
    return {} if path.name == "pyproject.toml" else document, f" in {path}"


def _hint(text: str, error: str) -> str:
    """The usual causes, some of which cannot be seen. The line is not quoted: it may hold a secret."""
    place = re.search(r"line (\d+), column (\d+)", error)
    character = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1] if place else ""
    if not character.isascii():
        return f" There is a {unicodedata.name(character, 'special character').lower()} at that place."
    if "\\" in error or "hex value" in error:
        return " Put a Windows path in single quotes."
    return " Text needs quotes." if error.startswith("Invalid value") else ""
