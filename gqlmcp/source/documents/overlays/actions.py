"""The actions of an overlay's file. A key that is not known is an error, since it would do nothing."""

import logging
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gqlmcp.catalog.openapi.document import BrokenReference, Document, Node, as_dict, as_text, reference_of
from gqlmcp.catalog.openapi.keywords import TYPES
from gqlmcp.errors import TargetError, did_you_mean
from gqlmcp.source.documents.anchors import objects_in
from gqlmcp.source.documents.parsing import parse
from gqlmcp.source.targets import did_you_mean_file

logger = logging.getLogger("gqlmcp")

_OTHER_TYPES = ("file", "apiKey", "basic", "http", "mutualTLS", "oauth2", "openIdConnect")
_OF_A_FILE = ("overlay", "info", "actions", "extends", "components", "$self", "$schema")
_OF_AN_ACTION = ("target", "description", "update", "copy", "remove", "$ref")


@dataclass(frozen=True, slots=True)
class Action:
    label: str
    target: str
    remove: bool
    copy: str | None
    updates: bool
    update: Any
    strict: bool
    """From 1.1 on, a value cannot replace one of another kind."""


def read_actions(path: Path) -> list[Action]:
    try:
        overlay = as_dict(parse(path.read_bytes(), str(path)))
    except OSError as error:
        hint = did_you_mean_file(path)
        raise TargetError(f"Cannot read the overlay {path}: {error.strerror}.{hint}") from None
    if "overlay" not in overlay:
        raise TargetError(f"{path} is not an overlay, which starts with a key such as `overlay: 1.1.0`.")
    major, minor, *_ = f"{str(overlay['overlay']).strip()}.0".split(".")
    if major != "1":
        raise TargetError(
            f"{path} is Overlay {str(overlay['overlay'])!r}, and gqlmcp reads 1.0, 1.1 and 1.2."
        )
    _check_keys(overlay, _OF_A_FILE, str(path))
    if not isinstance(listed := overlay.get("actions"), list) or not listed:
        raise TargetError(f"{path} needs `actions`: a list, whose items each start with `- target:`.")
    return [
        _action(as_dict(entry), overlay, f"{path}, action {number}", strict=minor != "0")
        for number, entry in enumerate(listed, 1)
    ]


def _action(entry: Node, overlay: Node, label: str, strict: bool) -> Action:
    fields = _reused(entry, overlay, label) | entry
    _check_keys(fields, _OF_AN_ACTION, label)
    target, remove = as_text(fields.get("target")), fields.get("remove", False)
    if target is None:
        raise TargetError(f"{label} needs a `target`: a JSONPath, such as $.paths['/pets'].get.")
    if not isinstance(remove, bool):
        raise TargetError(f"{label}: `remove` must be true or false, with no quotes.")
    if "copy" in fields and not as_text(fields["copy"]):
        raise TargetError(f"{label}: `copy` must be a JSONPath. To write a value, use `update`.")
    if not remove and "copy" in fields and "update" in fields:
        raise TargetError(f"{label} has both `update` and `copy`. Give each an action of its own.")
    if fields.keys().isdisjoint(("update", "copy", "remove")):
        raise TargetError(f"{label} does nothing. Give it `update`, `copy` or `remove`.")
    _warn_of_misspelled_types(fields.get("update"), label)
    copy = as_text(fields.get("copy"))
    return Action(label, target, remove, copy, "update" in fields, fields.get("update"), strict)


def _warn_of_misspelled_types(update: Any, label: str) -> None:
    """A type that is not known means any JSON, so the correction would seem to do nothing."""
    for node, _ in objects_in(update):
        if isinstance(kind := node.get("type"), str) and kind not in TYPES and kind not in _OTHER_TYPES:
            hint = did_you_mean(kind.lower(), TYPES)
            logger.warning("%s writes the type %r, which JSON Schema does not know.%s", label, kind, hint)


def _reused(entry: Node, overlay: Node, label: str) -> Node:
    """The fields of the action under `components` that this one refers to."""
    if (reference := reference_of(entry)) is None:
        return {}
    try:
        return as_dict(as_dict(Document(overlay).target(reference)).get("fields"))
    except BrokenReference as error:
        raise TargetError(f"{label}: {error} Name one under #/components/actions.") from None


def _check_keys(node: Node, known: Collection[str], label: str) -> None:
    for key in node:
        if key not in known and not key.startswith("x-"):
            hint = did_you_mean(key, known) or " Check its indentation."
            raise TargetError(f"{label} has the unknown key {key!r}.{hint}")
