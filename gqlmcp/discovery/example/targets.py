"""Which rows of a list a task wants changed, and the field that the write knows them by."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from graphql import GraphQLNamedType, get_named_type

from gqlmcp.catalog.paths import PATH_VARIABLE
from gqlmcp.discovery.example.columns import Column
from gqlmcp.discovery.example.filters import ExampleFilters
from gqlmcp.discovery.search.profile import Thing, subject_of
from gqlmcp.discovery.search.question import Question, read_question
from gqlmcp.discovery.search.vocabulary import VERBS
from gqlmcp.discovery.search.words import MINE, name_terms, terms, words
from gqlmcp.discovery.tree import TreeEntry
from gqlmcp.schema.bindings import Route, binding_of
from gqlmcp.schema.members import fields_of

_DATES = {"lt": "2000-01-01", "gte": "2100-01-01"}
"""A made-up date must select no row for a write."""
_NEW_VALUE = re.compile(r"\b(?:as|to|into)\b", re.IGNORECASE)
_FILLERS = frozenset({*VERBS, "all", "everi", "onc", "bulk", "status", "state", "now", "still", "current"})
_ALIKE = {name: kinds for kinds in (("String", "ID", "UUID"), ("Int", "BigInt")) for name in kinds}
_NARROWS = re.compile(
    r"\b(?:or|but|if|unless|before|after|between|until|no|nor|without|these|those|their|his|her|some|such)\b"
)
"""Words of grammar that change which rows are meant, in ways that the filters do not follow."""


@dataclass(frozen=True, slots=True)
class Picked:
    argument: str
    """Of the write."""
    key: Column
    filters: ExampleFilters
    many: bool
    new_value: str
    """What follows "as" or "to"."""
    understood: bool
    """The filters hold every condition of the task."""


def pick_rows(
    write: TreeEntry, lister: TreeEntry, row: GraphQLNamedType, columns: Sequence[Column], task: str
) -> Picked | None:
    subject, found = subject_of(lister.operation), _key_of(write, row, subject_of(lister.operation), columns)
    # In "mark the late orders as cancelled", the verb and the end are the change. The rest picks the rows.
    picking, new_value, *_ = (*_NEW_VALUE.split(task, maxsplit=1), "")
    question = read_question(picking)
    question = replace(question, text=question.text.partition(" ")[2], by=())
    many = question.plural in subject[-1:] or (question.every and question.plural is None)
    if found is None or set(subject[-1:]).isdisjoint(terms(question.text)) or (question.plural and not many):
        return None
    filters = ExampleFilters(
        question if many else Question(name=question.name), lister.field, columns, subject, _DATES
    )
    known = {*name_terms(write.operation.name), *subject, *_FILLERS, *filters.used}
    unread = set(terms(question.text)) - known
    if not many and not (filters.label and _is_named(found[1], question, unread - {MINE})):
        return None
    vague = unread or _NARROWS.search(question.text) or not (filters or question.every)
    understood = filters.complete and question.whole and bool(not vague if many else question.name)
    return Picked(*found, filters, many, new_value.strip(" .\"'"), understood)


def _is_named(key: Column, question: Question, unread: set[str]) -> bool:
    """The task knows its one thing by a name, while the write wants an id."""
    gives_id = any(word.isdigit() for word in words(question.text))
    return key.kind == "id" and bool(unread or question.name) and not gives_id


def _key_of(
    write: TreeEntry, row: GraphQLNamedType, subject: Thing, columns: Sequence[Column]
) -> tuple[str, Column] | None:
    """The argument for the last value in the write's path, and the field of a row that holds that value."""
    route, variables = binding_of(write.field), PATH_VARIABLE.findall(write.operation.path)
    assert isinstance(route, Route)
    slots = [("path", name) for name in variables[-1:]]
    argument = next((name for name, slot in route.slots.items() if slot in slots), None)
    if argument is None or not (wanted := name_terms(argument)):
        return None
    kinds = _ALIKE.get(get_named_type(write.field.args[argument].type).name, ())
    leaves = {
        one.terms: one for one in columns if one.plain and len(one.path) == 1 and one.type.name in kinds
    }
    # `/invoices/{invoice}` takes an id, unless the rows have a name, which it may take as well.
    by_noun = [("id",)] if wanted == subject[-len(wanted) :] and ("name",) not in leaves else []
    names = (*_linked_keys(write, row), wanted, wanted[-1:], *by_noun)
    column = next((leaves[name] for name in names if name in leaves), None)
    return (argument, column) if column else None


def _linked_keys(write: TreeEntry, row: GraphQLNamedType) -> Iterator[tuple[str, ...]]:
    """A link from the row to a route under the write's thing knows that `{index}` is its `number`."""
    path = write.operation.path
    thing, slot = path[: path.rfind("}") + 1], ("path", PATH_VARIABLE.findall(path)[-1])
    for binding in map(binding_of, fields_of(row).values()):
        if isinstance(binding, Route) and binding.link and binding.operation.path.startswith(f"{thing}/"):
            sources = (one.source for one in binding.link.inputs if one.slot == slot)
            yield from (name_terms(source[0]) for source in sources if source and len(source) == 1)
