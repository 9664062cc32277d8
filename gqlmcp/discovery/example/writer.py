"""Whole examples: a plain call, a question put to a list, and a write on rows that a read finds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

from graphql import GraphQLNamedType, get_named_type, get_nullable_type, is_composite_type

from gqlmcp.catalog.shapes import Object
from gqlmcp.discovery.example.columns import Column, columns_of
from gqlmcp.discovery.example.filters import ExampleFilters
from gqlmcp.discovery.example.selection import FieldPicker, braced, written
from gqlmcp.discovery.example.summary import ExampleSummary, Selected, Summariser
from gqlmcp.discovery.example.targets import Picked, pick_rows
from gqlmcp.discovery.example.values import ExampleValues
from gqlmcp.discovery.lists import (
    ListPlace,
    Path,
    is_grid,
    is_untyped_list,
    paging_of,
    place_of,
    rows_keys,
    total_of,
)
from gqlmcp.discovery.render.member_scores import Interest
from gqlmcp.discovery.render.outline import is_required
from gqlmcp.discovery.search.profile import subject_of
from gqlmcp.discovery.search.question import Question, grammar
from gqlmcp.discovery.search.vocabulary import COUNT, VERBS
from gqlmcp.discovery.search.words import name_terms, terms
from gqlmcp.discovery.tree import TreeEntry
from gqlmcp.schema.members import fields_of
from gqlmcp.schema.scalars import JSON

_DEEPEST_SELECTION = 3
_FIELDS_BESIDE = 2
"""How many fields say what a row is, beside those that a question needs."""
_MOST_WRITES = 20
_ROWS_TO_LOOK_AT = 2
_IMPLIED_FIELDS = {"mark": ("status", "state"), "rename": ("name", "titl")}
"""What a verb changes. One that is not known, such as "close", is taken for "mark"."""
_LONGEST_VALUE = 2
_COUNTING = "many much number we our all"
_DATES = {"lt": "2025-01-01", "gte": "2025-01-01"}


@dataclass(frozen=True, slots=True)
class Example:
    entry: TreeEntry
    text: str
    fit: float = 0
    """How much more of the task it understood than it missed."""
    uses: Sequence[Path] = ()
    """The paths to the list, and to the fields that its directives or the task name."""
    lister: TreeEntry | None = None
    """For steps, the read that finds the rows."""
    only_looks: bool = False
    """The answer has no type, so a question can be put to it only once its keys have been seen."""


class Examples:
    def __init__(self, objects: Mapping[str, Object], max_depth: int) -> None:
        self._objects = objects
        self._max_depth = max_depth
        self._columns: dict[GraphQLNamedType, list[Column]] = {}

    def rows_of(self, entry: TreeEntry) -> ListPlace | None:
        """None too where the schema says `JSON`, which may be a list in one answer and not in the next."""
        whole_json = get_nullable_type(entry.field.type) is JSON
        rows = None if whole_json else place_of(entry.field, rows_keys(entry.operation, self._objects))
        return None if rows and is_grid(rows.field) else rows

    def of(self, entry: TreeEntry, interest: Interest, question: Question) -> Example:
        rows = self.rows_of(entry)
        values = ExampleValues(entry, interest)
        if rows and not values.writes:
            example = self._of_list(entry, rows, interest, question)
            if self._fits(example.text):
                return example
        elif question.summarises and is_untyped_list(entry.operation, entry.field):
            return Example(entry, _document(entry, values.call(_few_rows(entry))), only_looks=True)
        parts = FieldPicker(interest).parts(get_named_type(entry.field.type), self._depth(entry))
        return Example(entry, _document(entry, values.call({}) + braced(parts)), _fit_alone(entry, question))

    def steps(self, write: TreeEntry, lister: TreeEntry, interest: Interest, task: str) -> Example | None:
        """None unless the task picks its rows by something other than their id, and the list has that id."""
        rows = self.rows_of(lister)
        picked = pick_rows(write, lister, rows.type, self._columns_of(rows.type), task) if rows else None
        if rows is None or picked is None:
            return None
        filters, (change, as_asked) = picked.filters, _change(write, picked, interest, task)
        if not (picked.understood and as_asked):
            # Run unchanged, an example does what the task says or nothing.
            filters.match_nothing(picked.key)
        export = [f'{picked.key.dotted} @export(as: "{picked.argument}")']
        read = self._list_field(lister, rows, interest, filters, filters.directives, export)
        text = f"mutation {{ _query {{ {_in_groups(lister, read)} }} {_in_groups(write, change)} }}"
        return Example(write, text, 0, _paths(rows, filters.columns), lister) if self._fits(text) else None

    def _of_list(self, entry: TreeEntry, rows: ListPlace, interest: Interest, question: Question) -> Example:
        columns, subject = self._columns_of(rows.type), subject_of(entry.operation)
        filters = ExampleFilters(question, entry.field, columns, subject, _DATES)
        summary = ExampleSummary()
        if is_composite_type(rows.type) or (rows.type is JSON and question.aggregate == "count"):
            # A list whose length is compared cannot also be flattened.
            counted = [one.column.path[0] for one in filters.conditions if one.function == "len"]
            columns = [column for column in columns if column.path[0] not in counted]
            summary = Summariser(question, columns, subject, filters.used).summary()
        elif question.by:
            summary.fit -= 2  # Plain values have nothing to group by.
        parts = self._row_parts(entry, rows, interest, summary, filters)
        directives = [*filters.directives, *summary.directives]
        total = total_of(entry.operation, entry.field) if not directives and not summary.grouped else None
        long = not rows.path or paging_of(entry.operation) or directives
        if long and not summary.grouped and not summary.directives:
            directives.append(f"@slice(limit: {20 if filters else 5})")
        beside = written([Selected(total.path)]) if total and total.path[0] != rows.path[0] else []
        text = _document(entry, self._list_field(entry, rows, interest, filters, directives, parts, beside))
        fit = summary.fit + len(filters) / 2 - 2 * _is_grouped_by_its_scope(entry, summary)
        mentioned = _mentioned(columns, [term for term in terms(question.text) if term not in subject])
        return Example(entry, text, fit, _paths(rows, [*summary.selected, *filters.columns, *mentioned]))

    def _row_parts(
        self,
        entry: TreeEntry,
        rows: ListPlace,
        interest: Interest,
        summary: ExampleSummary,
        filters: ExampleFilters,
    ) -> list[str]:
        if summary.grouped:
            return written(summary.selected)
        needed = written([*summary.selected, *(Selected(one.path) for one in filters.columns if one.plain)])
        depth = self._depth(entry) - len(rows.path)
        chosen = FieldPicker(interest).parts(rows.type, *((1, _FIELDS_BESIDE) if needed else (depth,)))
        return list(dict.fromkeys((*chosen, *needed)))

    def _list_field(
        self,
        entry: TreeEntry,
        rows: ListPlace,
        interest: Interest,
        filters: ExampleFilters,
        directives: Sequence[str],
        parts: Sequence[str],
        beside: Sequence[str] = (),
    ) -> str:
        """The route's field down to its rows. A union's member is not named, since each may hold them."""
        values = ExampleValues(entry, interest)
        call = values.call(filters.arguments)
        text = "".join(f" {one}" for one in (*(["@all"] if values.names_a_page else []), *directives))
        text += braced(parts)
        for place in reversed(range(len(rows.path))):
            text = braced([*(beside if not place else ()), rows.path[place] + text])
        return call + text

    def _depth(self, entry: TreeEntry) -> int:
        return min(_DEEPEST_SELECTION, self._max_depth - len(entry.operation.group) - 1)

    def _fits(self, text: str) -> bool:
        """Braces in arguments count too, so this errs on the safe side."""
        return max(accumulate((sign == "{") - (sign == "}") for sign in text)) <= self._max_depth

    def _columns_of(self, row: GraphQLNamedType) -> list[Column]:
        if row not in self._columns:
            self._columns[row] = columns_of(row)
        return self._columns[row]


def _few_rows(entry: TreeEntry) -> dict[str, str]:
    paging = paging_of(entry.operation)
    size = paging.size if paging else None
    if size is None or size.argument not in entry.field.args or size.text or size.only_listed:
        return {}
    return {size.argument: str(max(_ROWS_TO_LOOK_AT, size.minimum or 0))}


def _fit_alone(entry: TreeEntry, question: Question) -> float:
    """A route such as `/runs/count` answers a question only if its names say all that the question does."""
    names = (entry.operation.name, entry.operation.path, *fields_of(get_named_type(entry.field.type)))
    said = {term for name in names for term in name_terms(name)}
    unsaid = set(terms(question.text)) - said - grammar() - VERBS - set(terms(_COUNTING))
    if question.summarises and (unsaid or question.name or question.time or question.bounds):
        return -2
    return 1.5 if question.aggregate == "count" and COUNT in name_terms(entry.operation.name) else 0


def _change(write: TreeEntry, picked: Picked, interest: Interest, task: str) -> tuple[str, bool]:
    """The write's field, and whether its values are all those of the task and no others."""
    verb = task.partition(" ")[0].lower()
    implied = _IMPLIED_FIELDS.get(verb, () if VERBS.intersection(terms(verb)) else _IMPLIED_FIELDS["mark"])
    wanted = (interest.wanted - picked.filters.used).union(implied)
    # More than a word or two is likely a further condition, which no field should be set to.
    short = len(picked.new_value.split()) <= _LONGEST_VALUE
    values = ExampleValues(write, replace(interest, wanted=wanted), picked.new_value if short else "")
    variable = f"${picked.argument}"
    each = f" @each(in: {variable}, max: {_MOST_WRITES})" if picked.many else ""
    parts = FieldPicker(interest).parts(get_named_type(write.field.type), 1, _FIELDS_BESIDE)
    text = values.call({picked.argument: variable}) + each + braced(parts)
    return text, not values.invents and values.used.issuperset(terms(picked.new_value))


def _document(entry: TreeEntry, field: str) -> str:
    return f"{'mutation' if entry.operation.writes else 'query'} {{ {_in_groups(entry, field)} }}"


def _in_groups(entry: TreeEntry, field: str) -> str:
    for group in reversed(entry.operation.group):
        field = f"{group} {{ {field} }}"
    return field


def _is_grouped_by_its_scope(entry: TreeEntry, summary: ExampleSummary) -> bool:
    """One customer's orders make one group by customer."""
    scope = {name_terms(name)[:1] for name, value in entry.field.args.items() if is_required(value)}
    return summary.grouped and any(name_terms(one.path[0])[:1] in scope for one in summary.selected)


def _mentioned(columns: Sequence[Column], said: Sequence[str]) -> list[Column]:
    """For each term, the nearest field of the row itself whose name starts with it."""
    nearest = {one.terms[0]: one for one in reversed(columns) if one.terms and not one.linked}
    return [nearest[term] for term in dict.fromkeys(said) if term in nearest and term not in grammar()]


def _paths(rows: ListPlace, columns: Sequence[Selected | Column]) -> list[Path]:
    return [rows.path, *((*rows.path, *one.path) for one in columns)]
