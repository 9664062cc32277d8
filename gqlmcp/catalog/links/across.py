"""Links that may join two services. Names cannot prove that two services share ids, so all are suggested."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from gqlmcp.catalog.links.fetchers import Fetcher, gives_one_value
from gqlmcp.catalog.links.nouns import noun, words
from gqlmcp.catalog.links.references import Reference, find_references
from gqlmcp.catalog.links.resources import Resources
from gqlmcp.catalog.links.segments import entity_of, segments
from gqlmcp.catalog.links.values import field_names, id_types
from gqlmcp.catalog.model import Link, LinkInput, Operation, Parameter
from gqlmcp.catalog.names import mend
from gqlmcp.catalog.shapes import Anything, Object, Property, Shape

# These say what they are a key of. Any other word, such as `number`, needs its entity in front.
_TELLING_KEYS = frozenset({"username", "login", "email", "hostname", "sku", "isbn", "iban", "gtin", "vin"})


def links_across(resources: Mapping[str, Resources], fetchers: Mapping[str, list[Fetcher]]) -> Iterator[Link]:
    """Both are by the name of the service."""
    by_id: dict[str, list[Fetcher]] = defaultdict(list)
    by_key: dict[str, list[tuple[Operation, Parameter]]] = defaultdict(list)
    for name, own in resources.items():
        for fetcher in fetchers[name]:
            if fetcher.usable and _needs_only(fetcher.operation, fetcher.parameter):
                by_id[noun(fetcher.entity)].append(fetcher)
                by_id[noun((*words(name), *fetcher.entity))].append(fetcher)
        for operation, parameter in _item_routes(own):
            for key in _keys_of(operation, parameter):
                by_key[key].append((operation, parameter))
    for name, own in resources.items():
        for reference in find_references(own):
            yield from _by_id(reference, by_id[noun(reference.entity)], name)
        for owner in map(own.objects.__getitem__, own.homes):
            for prop in owner.readable:
                yield from _by_key(owner, prop, by_key, name)


def _by_id(reference: Reference, fetchers: list[Fetcher], service: str) -> Iterator[Link]:
    """`customer_id`, and `GET /customers/{id}` in another service."""
    if reference.bare or reference.is_tracing or reference.field in field_names(reference.owner):
        return
    for fetcher in fetchers:
        if fetcher.operation.service != service and _may_fit(reference.shape, fetcher.parameter):
            filled = LinkInput(fetcher.parameter.slot, (reference.prop.key,))
            yield Link(reference.owner.key, reference.field, fetcher.operation, (filled,), "inferred")


def _by_key(
    owner: Object, prop: Property, routes: Mapping[str, list[tuple[Operation, Parameter]]], service: str
) -> Iterator[Link]:
    """`sku` or `owner_username`, and `GET /products/{sku}` or `GET /users/{username}` in another service."""
    parts = words(prop.key)
    for start in range(len(parts)):
        for operation, parameter in routes.get("".join(parts[start:]), ()):
            if operation.service != service and _may_fit(prop.shape, parameter):
                wanted = mend("_".join(parts[:start]) or entity_of(segments(operation.path)))
                field = f"{mend(prop.key)}_link" if wanted in field_names(owner) else wanted
                yield Link(owner.key, field, operation, (LinkInput(parameter.slot, (prop.key,)),), "inferred")


def _item_routes(resources: Resources) -> Iterator[tuple[Operation, Parameter]]:
    for operation in filter(gives_one_value, resources.gets):
        in_path = [parameter for parameter in operation.parameters if parameter.location == "path"]
        if in_path and segments(operation.path)[-1:] == ("{}",) and _needs_only(operation, in_path[0]):
            yield operation, in_path[0]


def _keys_of(operation: Operation, parameter: Parameter) -> set[str]:
    """What another service may call the value. Ids are found by their entity."""
    parts = words(parameter.name)
    if not parts or parts[-1] == "id":
        return set()
    key = "".join(parts)
    entity = entity_of(segments(operation.path))
    is_telling = key in _TELLING_KEYS or noun(parts[:-1]) == entity
    return {entity + key, *[key] * is_telling} if entity else set()


def _needs_only(operation: Operation, parameter: Parameter) -> bool:
    return all(other is parameter or not other.required for other in operation.parameters)


def _may_fit(value: Shape, parameter: Parameter) -> bool:
    """One service often keeps the id of another as text."""
    kinds, taken = id_types(value), id_types(parameter.shape)
    loose = isinstance(parameter.shape, Anything) or "string" in kinds | taken
    return bool(kinds) and (loose or kinds <= taken)
