"""The places in one file, and the names that `$id` and `$anchor` give them."""

import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import unquote, urldefrag, urljoin

from gqlmcp.catalog.openapi.document import Node, pointer_to

Location = tuple[str, ...]

_NAMED_IN_SWAGGER = (("definitions",), ("parameters",), ("responses",))


def objects_in(value: Any, location: Location = ()) -> Iterator[tuple[Node, Location]]:
    """Every object with its place, apart from examples and extensions, which are only data."""
    pending = deque([(value, location)])
    seen = set()
    while pending:
        node, where = pending.popleft()
        if not isinstance(node, dict | list) or id(node) in seen:
            continue
        seen.add(id(node))
        named = (
            where[-1:] in (("properties",), ("headers",))
            or (len(where) == 2 and where[0] == "components")
            or where in _NAMED_IN_SWAGGER
        )
        for key, child in node.items() if isinstance(node, dict) else enumerate(node):
            if named or not re.match(r"examples?$|x-", str(key)):
                pending.append((child, (*where, str(key))))
        if isinstance(node, dict):
            yield node, where


def mapping_keys(node: Node, where: Location) -> list[str]:
    """The keys of a discriminator, or of its mapping, that hold a reference and not a schema's name."""
    if where[-2:] == ("discriminator", "mapping"):
        keys = list(node)
    else:
        keys = ["defaultMapping"] if where[-1:] == ("discriminator",) else []
    return [key for key in keys if re.search(r"[/#]|\.(json|ya?ml)$", str(node.get(key)))]


def resolve_names(root: Any, url: str) -> dict[str, str]:
    """Turn each reference to a name in the file into a pointer. Returns the pointer for each name's URL."""
    names: dict[str, str] = {}
    places: set[str] = set()
    references: list[tuple[Node, str, str]] = []
    bases: dict[Location, str] = {(): url}
    for node, where in objects_in(root):
        base = next(bases[where[:n]] for n in range(len(where), -1, -1) if where[:n] in bases)
        if isinstance(node.get("$id"), str):
            named = _joined(base, node["$id"]).removesuffix("#")
            names.setdefault(named, pointer_to(where))
            base = bases[where] = urldefrag(named).url
        for word in ("$anchor", "$dynamicAnchor"):
            if isinstance(node.get(word), str):
                names.setdefault(f"{base}#{node[word]}", pointer_to(where))
        if isinstance(node.get("$dynamicRef"), str):
            node.setdefault("$ref", node["$dynamicRef"])
        if base != url:
            places.add(unquote(pointer_to(where)))
        keys = ["$ref"] if isinstance(node.get("$ref"), str) else []
        references += ((node, key, base) for key in (*keys, *mapping_keys(node, where)))
    for node, key, base in references if names else ():
        target = _joined(base, str(node[key])).removesuffix("#")
        resource, fragment = urldefrag(target)
        # A pointer is relative to its `$id`, though many documents mean the whole file.
        beneath = names.get(resource, "") + fragment
        node[key] = names.get(target) or (beneath if unquote(beneath) in places else node[key])
    return names


def _joined(base: str, reference: str) -> str:
    if reference.startswith("#"):
        return base + reference  # `urljoin` does not know a URN.
    with suppress(ValueError):
        return urljoin(base, reference)
    return reference
