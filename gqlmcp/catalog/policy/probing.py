"""Finds the arguments by which a service would test, order by or copy a hidden field for the caller."""

import re
from collections.abc import Mapping
from typing import Any

from gqlmcp.catalog.openapi.document import split_pointer
from gqlmcp.catalog.policy.cleaning import Cleaner, words_in
from gqlmcp.jsonio import container_in

_IN_A_READ = re.compile(
    "sort|order|filter|where|select|group|field|column|include|expand|attribute|propert|metric|measure|"
    "dimension|facet|aggregat|distinct|pivot|projection|^(by|cols?|keys)$",
    re.IGNORECASE,
).search
_IN_A_WRITE = re.compile(
    r"(?:\w*filters?|where|query|sort|(?:sort|order|group)_?by)", re.IGNORECASE
).fullmatch
"""Narrower, since a write's `order` or `fields` is likely what it stores."""
_qualifiers = re.compile(r"(?<![\w.])([\w.]+) ?(?:[:=<>~]|!=)").findall
"""As in the search `email:ada*`."""


def asked_about(cleaner: Cleaner, arguments: Mapping[str, Any], writes: bool) -> str | None:
    """The argument that does so, if there is one. A write may still set the field."""
    is_about_fields = _IN_A_WRITE if writes else _IN_A_READ
    if not (cleaner.filter_keys or cleaner.may_lose_keys):
        return None
    pending = [(name, value, False) for name, value in arguments.items()]
    for name, value, names_fields in pending:
        names_fields = names_fields or bool(is_about_fields(name))
        if isinstance(value, str) and (names_fields or not writes):
            value = container_in(value) or value
        if isinstance(value, dict):
            if (names_fields or not writes) and (found := list(filter(cleaner.is_about, value))):
                return str(found[0])
            if _reads_as_a_patch(cleaner, value):
                return f"op: {value['op']}"
            pending += ((key, item, names_fields) for key, item in value.items())
        elif isinstance(value, list):
            pending += ((name, item, names_fields) for item in value)
        elif names_fields and isinstance(value, str):
            if any(map(cleaner.is_about, words_in(value))):
                return name
        elif not writes and isinstance(value, str) and any(map(cleaner.is_about, _qualifiers(value))):
            return name
    return None


def _reads_as_a_patch(cleaner: Cleaner, step: dict[str, Any]) -> bool:
    """A step of a JSON Patch (RFC 6902). What it copies or moves may have the field at any depth."""
    if step.get("op") in ("copy", "move"):
        return "from" in step and "path" in step
    if step.get("op") != "test" or not isinstance(path := step.get("path"), str):
        return False
    keys = split_pointer(path)
    return any(map(cleaner.is_about, keys)) or bool(asked_about(cleaner, {"": step.get("value")}, False))
