"""Finds every operation of a document and gives it a group and a name.

Names are settled before any setting applies, so that no filter changes them.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from gqlmcp.catalog.facts import Facts, OperationKey, RouteFacts
from gqlmcp.catalog.names import assign, fingerprint, mend, pascal, snake
from gqlmcp.catalog.openapi.document import (
    METHODS,
    BrokenReference,
    Document,
    Node,
    as_dict,
    as_list,
    as_text,
    operations_in,
)
from gqlmcp.catalog.paths import PATH_VARIABLE, VERSION, bare_path

READ_METHODS = frozenset({"GET", "HEAD", "OPTIONS", "QUERY"})
MAX_MENDED_NAME = 56
"""Past this length, only the last segment of the path is spelled out."""
_NO_FACTS = RouteFacts()
_NO_GROUP = re.compile(rf"{VERSION.pattern}|.*\{{.*|[\W_]*", re.IGNORECASE)


@dataclass(slots=True, eq=False)
class Endpoint:
    """An operation as the document writes it."""

    method: str
    path: str
    node: Node
    path_item: Node
    facts: RouteFacts
    tags: tuple[str, ...]
    group: tuple[str, ...]
    function: str
    """Its name before that is mended."""
    from_fastapi: bool
    name: str = ""
    stem: str = ""
    """How the names of its own types begin."""

    @property
    def key(self) -> OperationKey:
        return (self.method, self.path)


def find_endpoints(document: Document, facts: Facts, service: str = "") -> list[Endpoint]:
    endpoints = [
        _endpoint(method, path, node, item, facts.routes.get((method, path), _NO_FACTS))
        for path, item in as_dict(document.root.get("paths")).items()
        if not path.startswith("x-")
        for method, node, item in _operations(document, item)
    ]
    _name_fields(endpoints)
    _name_types(endpoints)
    for endpoint in endpoints if service else ():
        endpoint.group, endpoint.stem = (mend(service), *endpoint.group), pascal(service) + endpoint.stem
    return endpoints


def group_of_tag(tag: str) -> tuple[str, ...]:
    return tuple(snake(part) for part in tag.split(":") if pascal(part))


def path_words(path: str) -> str:
    return snake(PATH_VARIABLE.sub(r" by \1 ", path)).strip("_") or "root"


def _operations(document: Document, item: Any) -> Iterator[tuple[str, Node, Node]]:
    try:
        resolved = document.resolve(item)
    except BrokenReference:
        # Its verbs are unknown. One operation stands for them, and is skipped when the `$ref` fails again.
        yield "GET", item, item
        return
    for method, node in operations_in(resolved):
        yield method, as_dict(node), resolved


def _endpoint(method: str, path: str, node: Node, item: Node, facts: RouteFacts) -> Endpoint:
    listed = [node["tags"]] if isinstance(node.get("tags"), str) else as_list(node.get("tags"))
    tags = tuple(str(tag) for tag in listed if not isinstance(tag, dict | list | None))
    operation_id = as_text(node.get("operationId")) or ""
    generated = _function_in(operation_id, path)
    function = facts.function or generated or operation_id
    if not pascal(function):
        function = f"{method.lower()}_{path_words(path)}"
    group = (group_of_tag(tags[0]) if tags else ()) or _group_of_path(path)
    return Endpoint(method, path, node, item, facts, tags, group, function, bool(facts.function or generated))


def _function_in(operation_id: str, path: str) -> str | None:
    """The function's name, if this is an id as FastAPI makes them: function, path, one of the verbs."""
    stem, _, verb = operation_id.rpartition("_")
    suffix = re.sub(r"\W", "_", path)
    return stem.removesuffix(suffix) if verb in METHODS and stem.endswith(suffix) else None


def _group_of_path(path: str) -> tuple[str, ...]:
    segments = bare_path(path).split("/")
    return (next((snake(segment) for segment in segments if not _NO_GROUP.fullmatch(segment)), "root"),)


def _name_fields(endpoints: list[Endpoint]) -> None:
    """Reads and writes sit in two trees. In each, a hidden route or a HEAD never displaces another."""
    subgroups = subgroups_of([endpoint.group for endpoint in endpoints])
    scopes: dict[tuple[Any, ...], list[Endpoint]] = defaultdict(list)
    for endpoint in endpoints:
        rank = (endpoint.facts.hidden, endpoint.method in ("HEAD", "OPTIONS"))
        scopes[endpoint.group, endpoint.method in READ_METHODS, rank].append(endpoint)
    taken: dict[tuple[Any, ...], set[str]] = {}
    for (group, reads, _), members in sorted(scopes.items()):
        used = taken.setdefault((group, reads), set(subgroups[group]))
        by_key = {endpoint.key: endpoint for endpoint in members}
        choices = {key: name_choices(_plain_name(item), *key) for key, item in by_key.items()}
        for key, name in assign(choices, choices.__getitem__, used).items():
            by_key[key].name = name
            used.add(name)


def subgroups_of(groups: list[tuple[str, ...]]) -> dict[tuple[str, ...], set[str]]:
    subgroups: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for group in groups:
        for depth, name in enumerate(group):
            subgroups[group[:depth]].add(name)
    return subgroups


def name_choices(name: str, method: str, path: str) -> Iterator[str]:
    """A clashing name gains its path, and its verb where neither the tree nor the name gives that away."""
    yield name
    with_verb = name if method == "GET" else f"{name}_{snake(method)}"
    implied = method == "POST" or snake(method) in name.split("_")
    # An app that is mounted at /api may publish its paths without that prefix.
    yield _with_path(name if implied else with_verb, method, re.sub("^/api/", "/", path))
    full = _with_path(with_verb, method, path)
    yield f"{full}_slash" if path.endswith("/") else full


def _with_path(name: str, method: str, path: str) -> str:
    longer = mend(f"{name}_{path_words(path)}")
    if len(longer) <= MAX_MENDED_NAME:
        return longer
    return mend(f"{name}_{path_words(path.rstrip('/').rpartition('/')[2])}_{fingerprint((method, path))}")


def _plain_name(endpoint: Endpoint) -> str:
    # FastAPI makes the same swap in an operationId, so a route has one name by import and by URL.
    return mend(re.sub(r"\W", "_", endpoint.function) if endpoint.from_fastapi else endpoint.function)


def _name_types(endpoints: list[Endpoint]) -> None:
    """A function's name always gains its group, since the next router to be added may use it too."""
    # A route with two verbs shares a stem, so the stem belongs to the path.
    uses = Counter(stem for stem, _ in {(pascal(endpoint.name), endpoint.path) for endpoint in endpoints})
    for endpoint in endpoints:
        alone = not endpoint.from_fastapi and uses[pascal(endpoint.name)] == 1
        endpoint.stem = mend(pascal(endpoint.name if alone else " ".join((*endpoint.group, endpoint.name))))
