"""The routes that take the id of one entity."""

from dataclasses import dataclass, replace

from gqlmcp.catalog.links.nouns import is_kind_of, is_plural, model_nouns, noun, words
from gqlmcp.catalog.links.resources import Resources, can_link_to
from gqlmcp.catalog.links.segments import Segment, Segments, other_key, segments
from gqlmcp.catalog.links.values import ID_TYPES, fits, id_types, named, objects_in, own_ids, unwrapped
from gqlmcp.catalog.model import Operation, Parameter
from gqlmcp.catalog.paging.rows import rows_of
from gqlmcp.catalog.shapes import Anything, ListOf, Ref, Scalar

_LEADING_VERBS = frozenset({"get", "fetch"})
_VERBS = _LEADING_VERBS | {"info", "read", "detail", "details"}


@dataclass(frozen=True, slots=True)
class Fetcher:
    operation: Operation
    parameter: Parameter
    outer: list[Segment]
    """The parameters that enclose it."""
    prefix: Segments
    """The path before the entity's own segment."""
    entity: tuple[str, ...]
    models: tuple[str, ...]
    """The keys of the objects that it answers with."""
    usable: bool
    """It is an exposed read, and answers with the entity rather than with something about it."""
    collection: Segments
    id_types: frozenset[str] = frozenset()


def find_fetchers(resources: Resources) -> list[Fetcher]:
    found = []
    for operation in resources.gets:
        path, outer = segments(operation.path), resources.steps[operation]
        if outer is not None and path:
            fetcher = (_by_path if path[-1] == "{}" else _by_query)(operation, outer, resources)
            if fetcher and (kinds := _id_types(fetcher, resources)):
                found.append(replace(fetcher, id_types=frozenset(kinds)))
    return found


def _id_types(fetcher: Fetcher, resources: Resources) -> set[str]:
    """The model's id says what a loosely typed parameter takes. A withheld route may take any."""
    if not fetcher.operation.callable and isinstance(fetcher.parameter.shape, Anything):
        return set(ID_TYPES)
    place = fetcher.parameter.shape
    ids = (prop for key in fetcher.models for prop in own_ids(resources.objects[key], noun(fetcher.entity)))
    is_loose = isinstance(place, Anything) or Segment(fetcher.parameter, fetcher.collection).choice
    fitting = (prop.shape for prop in ids if is_loose or fits(prop.shape, place))
    return id_types(place).union(*map(id_types, fitting))


def _by_path(operation: Operation, found: list[Segment], resources: Resources) -> Fetcher | None:
    """`/customers/{id}`, `/customers/{customer_id}`, or `/shop/{customer_id}` with a customer's model."""
    *outer, last = found
    last = Segment(last.parameter, _without_verb(last.collection))
    if last.entity and last.collection[-1] != "{}" and last.attribute == "id":
        return _in_collection(operation, last, outer, resources)
    parts, models = words(last.parameter.name), _models(operation, resources)
    if len(parts) < 2 or parts[-1] != "id" or other_key(last.parameter.description or ""):
        return None
    is_named = any(noun(parts[:-1]) in model_nouns(resources.objects[key].name) for key in models)
    usable = is_named and gives_one_value(operation)
    if operation.callable and not usable:
        return None
    return Fetcher(
        operation, last.parameter, outer, last.collection, parts[:-1], models, usable, last.collection
    )


def _by_query(operation: Operation, outer: list[Segment], resources: Resources) -> Fetcher | None:
    """`/customer?id=` or `/customers/info?customer_id=`. An optional `?id=` is a filter."""
    path = segments(operation.path)
    collection = _without_verb(path)
    entity = words(collection[-1]) if collection else ()
    if not entity or (collection == path and is_plural(entity[-1])):
        return None
    unknown = [] if operation.callable or collection == path else [Parameter("id", "query", Anything())]
    for parameter in (*operation.parameters, *unknown):
        step = Segment(parameter, collection)
        is_key = parameter.required or collection != path
        if parameter.location == "query" and step.attribute == "id" and is_key:
            return _in_collection(operation, step, outer, resources)
    return None


def _without_verb(path: Segments) -> Segments:
    """`/customers/get` and `/get_customer` are about the customers."""
    verb, *rest = (words(path[-1]) if path else ()) or ("",)
    if verb not in _VERBS or (rest and verb not in _LEADING_VERBS):
        return path
    return (*path[:-1], "_".join(rest)) if rest else path[:-1]


def _in_collection(
    operation: Operation, step: Segment, outer: list[Segment], resources: Resources
) -> Fetcher:
    models = _models(operation, resources)
    usable = gives_one_value(operation) and all(_is_one(key, step.entity, resources) for key in models)
    entity = words(step.collection[-1])
    return Fetcher(
        operation, step.parameter, outer, step.collection[:-1], entity, models, usable, step.collection
    )


def _is_one(key: str, entity: str, resources: Resources) -> bool:
    """A `CustomersResponse` that has no id and only lists customers is a page, whatever its name."""
    model, rows = resources.objects[key], rows_of(Ref(key=key), resources.objects)
    listed = objects_in(rows.shape if rows and len(rows.at) == 1 else None)
    is_page = any(is_kind_of(resources.objects[item].name, entity) for item in listed)
    return resources.is_entity(key, entity) and bool(
        not is_page or own_ids(model, entity) or named(model, entity)
    )


def _models(operation: Operation, resources: Resources) -> tuple[str, ...]:
    return tuple(objects_in(unwrapped(operation.result.shape, resources.objects)[1]))


def gives_one_value(operation: Operation) -> bool:
    result = operation.result
    return (
        can_link_to(operation)
        and result.kind in ("json", "any")
        and not isinstance(result.shape, ListOf | Scalar)
    )
