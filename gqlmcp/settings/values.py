"""Values as people write them, turned into what the models validate."""

import json
import os
import re
import tomllib
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic.fields import FieldInfo

from gqlmcp.errors import SettingsError, did_you_mean
from gqlmcp.settings.section import Section

PHRASES = frozenset(
    {"include", "exclude", "include_tag", "exclude_tag", "mutation_include", "read", "write", "accept"}
    | {"confirm", "any_body", "server_variable", "overlay", "extra_document"}
)
"""Lists whose items may hold spaces and commas."""
HEADER_LINES = frozenset({"upstream_header", "caller_header"})
LINES = HEADER_LINES | {"upstream_query", "upstream_token_field"}
"""Lists whose items only a line break separates."""

_STRUCTURED = re.compile(r"""\s*(\{|\[\s*["'{\]])""")
_BARE_LIST = re.compile(r"\[([^\[\]:]*)\]")
_SECOND_HEADER = re.compile(r",\s*[A-Za-z][\w-]*:\s")


def type_of(annotation: Any) -> Any:
    """The annotation without `| None` and `Annotated`."""
    if get_origin(annotation) in (Union, UnionType, Annotated):
        return type_of(next(member for member in get_args(annotation) if member is not NoneType))
    return annotation


def is_list(field: FieldInfo) -> bool:
    return get_origin(type_of(field.annotation)) is tuple


def is_table(field: FieldInfo) -> bool:
    return get_origin(type_of(field.annotation)) is dict


def rule_model(field: FieldInfo) -> type[Section] | None:
    """The model of the items, for a list of tables such as `links`."""
    item = get_args(type_of(field.annotation))[0] if is_list(field) else None
    return item if isinstance(item, type) and issubclass(item, Section) else None


def with_known_keys(table: Mapping[str, Any], known: Collection[str], where: str) -> dict[str, Any]:
    """The table under the fields' own names. Dashes and underscores are alike."""
    values: dict[str, Any] = {}
    for key, value in table.items():
        name = key.replace("-", "_")
        if name not in known:
            raise SettingsError(f"Unknown setting {key!r}{where}.{did_you_mean(name.lower(), known)}")
        if name in values:
            raise SettingsError(f"{name!r} is set twice{where}, with dashes and with underscores. Keep one.")
        values[name] = value
    return values


def overlaid(beneath: Mapping[str, Any], above: Mapping[str, Any]) -> dict[str, Any]:
    """Whoever switches writes off means all of them, also those that were selected beneath."""
    read_only = str(above.get("allow_mutation")).lower() in ("false", "f", "no", "n", "off", "0")
    # Further documents belong to the target that they were written beside.
    kept = {
        name: value for name, value in beneath.items() if name != "extra_document" or "target" not in above
    }
    return {**kept, **({"mutation_include": ()} if read_only else {}), **above}


def read_value(name: str, field: FieldInfo, value: Any, label: str) -> Any:
    """`label` names the place where the value was written."""
    kind = type_of(field.annotation)
    if kind in (int, float) and isinstance(value, bool):
        raise SettingsError(f"{label} must be a number.")
    if model := rule_model(field):
        return _rules(model, value, label)
    if kind == tuple[Path, ...]:
        return _paths(name, value, label)
    if not isinstance(value, str):
        return value
    if is_table(field):
        return _structured(value, label)
    if is_list(field):
        return _list(name, value, label)
    if kind is Path:
        return Path(os.path.expanduser(value))
    return value if kind is str else value.strip()


def _list(name: str, text: str, label: str) -> Any:
    return _structured(text, label) if _STRUCTURED.match(text) else _items(name, text.strip(), label)


def _paths(name: str, value: Any, label: str) -> Any:
    items = (
        _list(name, value, label) if isinstance(value, str) else [value] if isinstance(value, Path) else value
    )
    if not isinstance(items, list | tuple):
        return items
    return [Path(os.path.expanduser(item)) if isinstance(item, str) else item for item in items]


def _structured(text: str, label: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    with suppress(ValueError, RecursionError):
        return tomllib.loads(f"value = {text}")["value"]
    raise SettingsError(f'{label} is neither JSON nor TOML. Write a list as ["a"], a table as {{"a": 1}}.')


def _items(name: str, text: str, label: str) -> list[str]:
    if name in LINES:
        if name in HEADER_LINES and _SECOND_HEADER.search(text):
            raise SettingsError(
                f"{label} seems to hold several headers on one line. "
                'Put each on its own line, or write a list: ["A: 1", "B: 2"].'
            )
        separator = r"\n"
    else:
        # A comma before a brace belongs to a path, as in /point/{lon},{lat}.
        separator = r"\n|,(?!\{)" if name in PHRASES else r"[\s,]"
        text = bare[1] if (bare := _BARE_LIST.fullmatch(text)) else text
    return [item.strip() for item in re.split(separator, text) if item.strip()]


def _rules(model: type[Section], value: Any, label: str) -> Any:
    rules = []
    for item in value if isinstance(value, list | tuple) else [value]:
        parsed = _structured(item, label) if isinstance(item, str) else item
        rules += parsed if isinstance(parsed, list) else [parsed]
    return [
        with_known_keys(rule, model.model_fields, f" in {label}") if isinstance(rule, Mapping) else rule
        for rule in rules
    ]
