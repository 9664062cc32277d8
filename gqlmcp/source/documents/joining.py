"""Several documents of one service as one, as Kubernetes publishes one for each API group."""

from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Any

from gqlmcp.catalog.names import free_name, pascal
from gqlmcp.catalog.openapi.document import (
    FORMER_NAME,
    Node,
    as_dict,
    as_list,
    nodes_in,
    operations_in,
    operations_of,
    pointer_steps,
    pointer_to,
    put_operation,
    reference_of,
)
from gqlmcp.errors import TargetError

Name = tuple[str, str]
"""A component's kind and key."""


def joined(documents: Sequence[tuple[str, Node]]) -> Node:
    """Each comes with its label, and is used up. The first gives the title and the usual server."""
    whole = documents[0][1]
    whole["components"], whole["paths"] = as_dict(whole.get("components")), as_dict(whole.get("paths"))
    for label, part in documents[1:]:
        _rename(part, _new_names(whole, part, pascal(PurePosixPath(label).stem)))
        for (kind, key), node in _components(part).items():
            whole["components"][kind] = as_dict(whole["components"].get(kind))
            whole["components"][kind].setdefault(key, node)
        _keep_its_own_defaults(whole, part)
        for path, item in as_dict(part.get("paths")).items():
            if path.startswith("x-") or whole["paths"].setdefault(path, item) == item:
                continue
            _add_operations(whole["paths"], path, as_dict(item), label)
        whole["tags"] = [*as_list(part.get("tags")), *as_list(whole.get("tags"))]
    return whole


def _components(document: Node) -> dict[Name, Any]:
    kinds = as_dict(document.get("components")).items()
    return {(kind, key): node for kind, nodes in kinds for key, node in as_dict(nodes).items()}


def _new_names(whole: Node, part: Node, suffix: str) -> dict[Name, str]:
    """Two components of one name are one only if they, and all that they refer to, are the same."""
    ours, theirs = _components(whole), _components(part)
    shared = ours.keys() & theirs.keys()
    users: dict[Name, list[Name]] = {}
    for name in shared:
        for node in nodes_in(theirs[name]):
            if used := _component_of(reference_of(node)):
                users.setdefault(used, []).append(name)
    pending = [name for name in shared if _meaning(ours[name]) != _meaning(theirs[name])]
    renamed: dict[Name, str] = {}
    keys = {key for _, key in (*ours, *theirs)}
    while pending:
        if (name := pending.pop()) not in renamed:
            renamed[name] = free_name(f"{name[1]}_{suffix}", keys)
            pending += users.get(name, ())
    return renamed


def _meaning(component: Any) -> Any:
    if not isinstance(component, dict):
        return component
    return {key: value for key, value in component.items() if key != "description" and key[:2] != "x-"}


def _component_of(reference: str | None) -> Name | None:
    steps = pointer_steps(reference) if reference and reference.startswith("#/components/") else []
    return (steps[1], steps[2]) if len(steps) > 2 else None


def _rename(part: Node, names: dict[Name, str]) -> None:
    def moved(reference: Any) -> Any:
        name = _component_of(reference) if isinstance(reference, str) else None
        if name is None or name not in names:
            return reference
        return pointer_to(("components", name[0], names[name], *pointer_steps(reference)[3:]))

    if not names:
        return
    nodes = list(nodes_in(part))
    for node in nodes:
        if isinstance(discriminator := node.get("discriminator"), dict) and "propertyName" in discriminator:
            discriminator["mapping"] = {tag: moved(target) for tag, target in _mapping(node).items()}
    for node in nodes:
        if reference_of(node):
            node["$ref"] = moved(node["$ref"])
    for holder in (part, *(operation for *_, operation in operations_of(part))):
        if isinstance(holder.get("security"), list):
            holder["security"] = [
                {names.get(("securitySchemes", key), key): scopes for key, scopes in as_dict(one).items()}
                for one in holder["security"]
            ]
    for (kind, key), new in names.items():
        component = part["components"][kind][new] = part["components"][kind].pop(key)
        if kind == "schemas" and isinstance(component, dict):
            component[FORMER_NAME] = key


def _mapping(union: Node) -> dict[str, Any]:
    """Written out, since a member that is not mapped goes by the name that it is about to lose."""
    mapping = {
        tag: f"#/components/schemas/{target}" if isinstance(target, str) and "/" not in target else target
        for tag, target in as_dict(union["discriminator"].get("mapping")).items()
    }
    members = map(reference_of, (*as_list(union.get("oneOf")), *as_list(union.get("anyOf"))))
    unmapped = (one for one in members if one and one not in mapping.values())
    return {pointer_steps(one)[-1]: one for one in unmapped if pointer_steps(one)} | mapping


def _keep_its_own_defaults(whole: Node, part: Node) -> None:
    for _, _, item, operation in operations_of(part):
        if part.get("security") != whole.get("security"):
            operation.setdefault("security", as_list(part.get("security")))
        if part.get("servers") != whole.get("servers") and not item.get("servers"):
            operation["servers"] = operation.get("servers") or part.get("servers") or [{"url": "/"}]


def _add_operations(paths: Node, path: str, item: Node, label: str) -> None:
    """To a path that an earlier document has too. What each path item says for its own is kept to them."""
    earlier = paths[path] = as_dict(paths[path])
    for each in (earlier, item):
        parameters, servers = as_list(each.pop("parameters", None)), each.pop("servers", None)
        for _, operation in operations_in(each):
            if parameters and isinstance(operation, dict):
                operation["parameters"] = [*parameters, *as_list(operation.get("parameters"))]
            if servers and isinstance(operation, dict):
                operation.setdefault("servers", servers)
    known = dict(operations_in(earlier))
    for method, operation in operations_in(item):
        if known.get(method, operation) != operation:
            raise TargetError(
                f"{label} and an earlier document each have their own {method} {path}. "
                "Give each document a [services.NAME] table of its own."
            )
        put_operation(paths, method, path, operation)
