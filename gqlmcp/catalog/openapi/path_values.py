"""What each variable of each path takes, withheld operations included."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import Any

from gqlmcp.catalog.facts import OperationKey
from gqlmcp.catalog.openapi.document import (
    BrokenReference,
    Document,
    Node,
    as_list,
    as_text,
    is_true,
    reference_of,
)
from gqlmcp.catalog.openapi.endpoints import Endpoint
from gqlmcp.catalog.path_values import (
    ANY_PATH,
    PLAIN,
    PathValue,
    patterned_value,
    variable_name,
    written_value,
)
from gqlmcp.catalog.paths import PATH_VARIABLE, bare_path, unnamed

Pattern = tuple[str, str | None]
"""The name of a path parameter, and its pattern."""
_NAMES_A_PATH = re.compile(r"(^|[_.-]|file|sub|full)path$|^(wildcard|splat|proxy)$", re.IGNORECASE).search
_SHOWS_A_SLASH = re.compile(r"\w/[{<*]|\b(contain|include|with|by)s? (forward )?slashes").search


def read_path_values(
    endpoints: Sequence[Endpoint], document: Document, slashes: Collection[str]
) -> dict[OperationKey, dict[str, PathValue]]:
    """A pattern counts where it has slashes, or tells two paths apart. The service checks any other."""
    alike = Counter(
        (method, unnamed(path)) for method, path in {(e.method, bare_path(e.path)) for e in endpoints}
    )
    values: dict[OperationKey, dict[str, PathValue]] = {}
    shared: dict[str, Pattern] = {}
    for endpoint in endpoints:
        path = bare_path(endpoint.path)
        # FastAPI routes by the path alone.
        has_twin = alike[endpoint.method, unnamed(path)] > 1 and not endpoint.from_fastapi
        patterns = dict(_patterns(endpoint, document, shared)) if "{" in path else {}
        values[endpoint.key] = {
            written: written_value(written) or _value(patterns.get(written), has_twin, written in slashes)
            for written in PATH_VARIABLE.findall(path)
        }
    return values


def _value(pattern: str | None, has_twin: bool, slashes: bool) -> PathValue:
    value = patterned_value(pattern) if pattern and (has_twin or "/" in pattern) else None
    if value and (value.slashes or (has_twin and not slashes)):
        return value
    return ANY_PATH if slashes else PLAIN


def _patterns(endpoint: Endpoint, document: Document, shared: dict[str, Pattern]) -> Iterator[Pattern]:
    """`shared` keeps those of the parameters that operations refer to."""
    for entry in (*as_list(endpoint.path_item.get("parameters")), *as_list(endpoint.node.get("parameters"))):
        if (reference := reference_of(entry)) and len(entry) == 1:
            yield shared.get(reference) or shared.setdefault(reference, _pattern(entry, document))
        else:
            yield _pattern(entry, document)


def _pattern(entry: Any, document: Document) -> Pattern:
    with suppress(BrokenReference):
        node = document.resolve(entry)
        if node.get("in") == "path" and isinstance(name := node.get("name"), str):
            return variable_name(name), as_text(document.resolve(node.get("schema", node)).get("pattern"))
    return "", None


def may_hold_slashes(node: Node, notes: Node) -> bool:
    """A guess from a parameter and the annotations of its schema, which is only ever suggested."""
    examples = (node.get("example"), notes.get("example"), *as_list(notes.get("examples")))
    pattern = re.sub(r"\[\^[^]]*\]", "", as_text(notes.get("pattern")) or "")
    return notes.get("type", "string") == "string" and bool(
        _NAMES_A_PATH(re.sub("(?<=[a-z])(?=[A-Z])", "_", node["name"]))
        or is_true(node.get("allowReserved"))
        or notes.get("format") == "path"
        or "/" in pattern
        or any(isinstance(example, str) and "/" in example for example in examples)
        or _SHOWS_A_SLASH(re.sub(r"https?://\S+| /\S+", "", as_text(node.get("description")) or ""))
    )
