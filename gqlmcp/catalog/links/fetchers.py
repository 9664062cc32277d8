"""The routes that take the id of one entity."""

from collections import defaultdict
from dataclasses import dataclass

from gqlmcp.catalog.links.nouns import is_kind_of, is_plural, model_nouns, noun, words
from gqlmcp.catalog.links.resources import Segments, Step, Survey, can_link_to, segments, steps
from gqlmcp.catalog.links.values import ID_TYPES, fits, id_types, objects_in, own_ids, page_items, unwrapped
from gqlmcp.catalog.model import Operation, Parameter
from gqlmcp.catalog.shapes import Anything, ListOf, Ref, Scalar

_LEADING_VERBS = frozenset({"get", "fetch"})
_VERBS = _LEADING_VERBS | {"info", "read", "detail", "details"}


@dataclass(frozen=True, slots=True)
class Fetcher:
    operation: Operation
    parameter: Parameter
    outer: list[Step]
    """The parameters that enclose it."""
    prefix: Segments
    """The path before the entity's own segment."""
    entity: tuple[str, ...]
    models: tuple[str, ...]
    """The keys of the objects that it answers with."""
    usable: bool
    """It is an exposed read, and answers with the entity rather than with something about it."""


def find_fetchers(survey: Survey) -> dict[tuple[str, str], list[Fetcher]]:
    """By entity and type of id."""
    found = defaultdict(list)
    for operation in survey.gets:
        path, outer = segments(operation.path), steps(operation)
        if outer is None or not path:
            continue
        fetcher = (
            _by_path(operation, outer, survey) if path[-1] == "{}" else _by_query(operation, outer, survey)
        )
        if fetcher:
            for kind in _id_types(fetcher, survey):
                found[noun(fetcher.entity), kind].append(fetcher)
    return dict(found)


def _id_types(fetcher: Fetcher, survey: Survey) -> set[str]:
    """The model's id says what a loosely typed parameter takes. A withheld route may take any."""
    if not fetcher.operation.callable and isinstance(fetcher.parameter.shape, Anything):
        return set(ID_TYPES)
    place = fetcher.parameter.shape
    ids = (prop for key in fetcher.models for prop in own_ids(survey.objects[key], noun(fetcher.entity)))
    fitting = (prop.shape for prop in ids if isinstance(place, Anything) or fits(prop.shape, place))
    return id_types(place).union(*map(id_types, fitting))


def _by_path(operation: Operation, found: list[Step], survey: Survey) -> Fetcher | None:
    """`/customers/{id}`, `/customers/{customer_id}`, or `/shop/{customer_id}` with a customer's model."""
    *outer, last = found
    last = Step(last.parameter, _without_verb(last.collection))
    if last.entity and last.attribute == "id":
        return _in_collection(operation, last, outer, survey)
    parts, models = words(last.parameter.name), _models(operation, survey)
    if len(parts) < 2 or parts[-1] != "id":
        return None
    is_named = any(noun(parts[:-1]) in model_nouns(survey.objects[key].name) for key in models)
    usable = is_named and _gives_one_value(operation)
    if operation.callable and not usable:
        return None
    return Fetcher(operation, last.parameter, outer, last.collection, parts[:-1], models, usable)


def _by_query(operation: Operation, outer: list[Step], survey: Survey) -> Fetcher | None:
    """`/customer?id=` or `/customers/info?customer_id=`. An optional `?id=` is a filter."""
    path = segments(operation.path)
    collection = _without_verb(path)
    entity = words(collection[-1]) if collection else ()
    if not entity or (collection == path and is_plural(entity[-1])):
        return None
    unknown = [] if operation.callable or collection == path else [Parameter("id", "query", Anything())]
    for parameter in (*operation.parameters, *unknown):
        step = Step(parameter, collection)
        is_key = parameter.required or collection != path
        if parameter.location == "query" and step.attribute == "id" and is_key:
            return _in_collection(operation, step, outer, survey)
    return None


def _without_verb(path: Segments) -> Segments:
    """`/customers/get` and `/get_customer` are about the customers."""
    verb, *rest = (words(path[-1]) if path else ()) or ("",)
    if verb not in _VERBS or (rest and verb not in _LEADING_VERBS):
        return path
    return (*path[:-1], "_".join(rest)) if rest else path[:-1]


def _in_collection(operation: Operation, step: Step, outer: list[Step], survey: Survey) -> Fetcher:
    models = _models(operation, survey)
    usable = _gives_one_value(operation) and all(_is_one(key, step.entity, survey) for key in models)
    entity = words(step.collection[-1])
    return Fetcher(operation, step.parameter, outer, step.collection[:-1], entity, models, usable)


def _is_one(key: str, entity: str, survey: Survey) -> bool:
    """A `CustomersResponse` that has no id and lists customers is a page, whatever its name."""
    listed = objects_in(page_items(Ref(key=key), survey.objects))
    is_page = any(is_kind_of(survey.objects[item].name, entity) for item in listed)
    return survey.is_entity(key, entity) and (not is_page or bool(own_ids(survey.objects[key], entity)))


def _models(operation: Operation, survey: Survey) -> tuple[str, ...]:
    return tuple(objects_in(unwrapped(operation.result.shape, survey.objects)))


def _gives_one_value(operation: Operation) -> bool:
    result = operation.result
    return (
        can_link_to(operation)
        and result.kind in ("json", "any")
        and not isinstance(result.shape, ListOf | Scalar)
    )
