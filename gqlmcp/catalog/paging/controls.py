"""Which of an operation's fields take its position and its size, and how sure that is."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace

from gqlmcp.catalog.paging.fields import RequestField, role_of
from gqlmcp.catalog.paging.model import Control, PageStyle, PositionKind
from gqlmcp.catalog.paging.rows import plain
from gqlmcp.catalog.paging.signals import is_private, says_next

_PAGE_WORD = re.compile(
    r"(?<![a-z])(pag(e|ing|ination)|cursor|offset|skip|limit|continuation|chunk)(?![a-z])"
)
_OTHER_WORD = re.compile(r"time|zone|utc|tz|day|date|byte|id$|type|name|title|url|credit|rate|cpu|mem|speed")
_PAGING = re.compile(
    r"pagina|paging|per page|page size|\b(next|previous|each|the) page\b|cursor|\bskip|\boffset|"
    r"(number|amount|how many|maximum|max)\b.{0,60}\b(return|retriev|fetch|page|results|items|records|rows)|"
    r"(index|position) of the first|start(ing)? (index|position|record|row)"
)
_TIME = re.compile(r"\b(date|time|timestamp|epoch|unix|utc|timezone|year|iso.?8601|(milli)?seconds)\b")
_NOT_ROWS = re.compile(
    r"pixel|\bpx\b|width|height|\bbytes?\b|characters|generat|random|thumbnail|time ?zone|utc"
)
_MAY_TAKE_A_TOKEN = re.compile(
    r"(?!.*(access|auth|api|session|csrf|secret))(.*(token|cursor|marker|pointer|resume(at|from)?|position)|"
    r"(exclusive)?(after|before|since|start(ing)?|from|next|last)(at|from|after|seen|evaluated)?(key|id)?)"
)
_RANGE_ENDS = frozenset({"end", "stop", "to", "until", "endat"})


class Controls:
    """`row_keys` and `answer_keys` are the plain names of a row's keys, and of those beside the rows."""

    def __init__(
        self, fields: list[RequestField], row_keys: Collection[str], answer_keys: Collection[str]
    ) -> None:
        self._row_keys = row_keys
        self._answer_keys = answer_keys
        self._fields = [field for field in fields if field.slot[0] != "cookie"]
        self._names = {field.name for field in fields}
        self._by_role = _by_role(self._fields)
        self._sized = "size" in self._by_role
        styles = [*self._numbered("offset"), *self._numbered("page"), *self._cursors()]
        styles += self._last_ids(alone=not styles)
        self.sizes = self._sizes(positioned=any(style.position.sure for style in styles))
        self.styles = paired(styles, self.sizes)

    def _with_role(self, role: str) -> list[tuple[RequestField, bool]]:
        """Each with whether its name is clear. Those come first."""
        return sorted(self._by_role.get(role, ()), key=lambda entry: not entry[1])

    def _numbered(self, kind: PositionKind) -> Iterator[PageStyle]:
        found = False
        for field, clear in self._with_role(kind):
            said = bool(_PAGING.search(field.about))
            if not said and (_TIME.search(field.about) or _NOT_ROWS.search(field.about)):
                continue
            # With no size parameter, `page` may be a field of the data, such as a page of a book.
            is_filter = field.name in self._row_keys and not said and field.control().default not in (0, 1)
            if not self._sized and (field.slot[0] == "path" or is_filter):
                continue
            may_count_rows = self._sized and field.is_number and self._names.isdisjoint(_RANGE_ENDS)
            # A second clear name, such as `skip` beside `offset`, is the position if the caller writes it.
            if clear or (not found and (said or may_count_rows)):
                found = True
                yield field.as_style(kind, sure=said or (clear and (self._sized or kind == "page")))

    def _cursors(self) -> Iterator[PageStyle]:
        if clear := [field.as_style("cursor") for field, is_clear in self._with_role("cursor") if is_clear]:
            yield from clear
            return
        for field, _ in self._with_role("cursor"):
            said = bool(_PAGING.search(field.about))
            if said or not _TIME.search(field.about):
                yield field.as_style("cursor", sure=said)
                return
        for field, _ in self._with_role(""):
            if field.is_text and (says_next(field.name, field.about) or self._answer_names(field)):
                yield field.as_style("cursor", sure=False)
                return

    def _answer_names(self, field: RequestField) -> bool:
        """Whether the answer has the field's next value, as `next_token` is for `token`."""
        spellings = (f"{start}{field.name}" for start in ("next", "nextpage", "continuation"))
        is_token = field.name.endswith(("token", "marker", "pointer")) and not field.value.required
        return is_token and any(name in self._answer_keys for name in spellings)

    def _last_ids(self, alone: bool) -> Iterator[PageStyle]:
        for field, _ in self._with_role("last_id"):
            yield field.as_style("last_id")
        # Beside another style, `since_id` and `max_id` are filters.
        for order in ("rising", "falling") if alone else ():
            for field, _ in self._with_role(order):
                if field.name != "since" or re.search(r"\bid\b", field.about):
                    yield replace(field.as_style("last_id", sure=self._sized), order=order)

    def _sizes(self, positioned: bool) -> list[Control]:
        sizes, named = [], [(field, clear, field.as_size()) for field, clear in self._with_role("size")]
        any_default = any(size.default for _, _, size in named)
        for field, clear, size in named:
            said = bool(_PAGING.search(field.about))
            if any_default and not (clear or said or size.default):
                continue  # Of two names that may be the size, it is the one with a default.
            if (_NOT_ROWS.search(field.about) and not (clear and said)) or (
                field.name == "max" and "min" in self._names
            ):
                continue
            is_filter = field.name in self._row_keys and size.default is None
            fits = field.name in ("take", "rows", "per") or (
                field.name == "size" and "size" in self._answer_keys
            )
            sure = said or (not is_filter and (clear or (positioned and fits)))
            if sure or positioned or size.default or not (is_filter or field.name == "size"):
                sizes.append(replace(size, sure=sure))
        return [size for size in sizes if size.sure] or sizes[:1]

    @property
    def backward(self) -> tuple[Control, ...]:
        fields = [field for field, _ in self._with_role("backward")]
        if any(style.position.sure and plain(style.position.key) == "after" for style in self.styles):
            fields += [field for field in self._fields if field.name == "before" and field.may_page]
        return tuple(field.control() for field in fields)

    @property
    def possible(self) -> tuple[Control, ...]:
        if any(style.position.sure for style in self.styles):
            return ()
        fields = (field for field in self._fields if field.may_page and field.slot[0] != "path")
        named = (field for field in fields if _MAY_TAKE_A_TOKEN.fullmatch(field.name))
        taken = {style.position.name for style in self.styles}
        if not self._names.isdisjoint(_RANGE_ENDS):
            taken |= {field.control().name for field, _ in self._with_role("offset")}
        controls = (field.control(sure=False) for field in named if not _TIME.search(field.about))
        return tuple(control for control in controls if control.name not in taken)

    @property
    def unknown(self) -> tuple[Control, ...]:
        """Parameters that look like paging but cannot be used for it, such as a `page` that is a list."""
        if any(style.position.sure for style in self.styles):
            return ()
        known = [field for role, entries in self._by_role.items() if role for field, _ in entries]
        others = (field for field in self._fields if field.slot[0] != "path" and field not in known)
        return tuple(
            field.control(sure=False)
            for field in others
            if _looks_like_paging(field) or self._ends_rows(field)
        )

    def _ends_rows(self, field: RequestField) -> bool:
        """Whether it may be the `end` of `start=0, end=10`."""
        starts = (one.control().default == 0 for one, _ in self._with_role("offset"))
        is_small = field.is_number and (field.control().default or 0) > 1 and not _TIME.search(field.about)
        return field.name in _RANGE_ENDS and is_small and any(starts)


def paired(styles: list[PageStyle], sizes: list[Control]) -> tuple[PageStyle, ...]:
    """Each style with its size. Of `limit` and `per_page`, the second goes with page numbers."""
    sized = []
    for style in styles:
        fitting = (size for size in sizes if ("page" in plain(size.key)) == (style.kind == "page"))
        sized.append(replace(style, size=next(fitting, sizes[0] if sizes else None)))
    # Where page numbers have a size of their own, they are the route's main style, and bring the total.
    two_ways = len({style.size for style in sized}) > 1
    return tuple(sorted(sized, key=lambda one: (not one.position.sure, two_ways and one.kind != "page")))


def header_styles(names: Collection[str], sizes: list[Control]) -> tuple[PageStyle, ...]:
    """Paging by request headers, among those that the header settings keep from callers."""
    clear = {role_of(name)[0]: name for name in names if role_of(name)[1] and not is_private(name)}
    controls = {role: Control(("header", name), declared=False, text=True) for role, name in clear.items()}
    kinds: tuple[PositionKind, ...] = ("cursor", "offset", "page")
    styles = [
        PageStyle(kind, controls[kind], first=0 if kind == "offset" else None)
        for kind in kinds
        if kind in controls
    ]
    return paired(styles, sizes or ([controls["size"]] if "size" in controls else []))


def _by_role(fields: list[RequestField]) -> dict[str, list[tuple[RequestField, bool]]]:
    found: dict[str, list[tuple[RequestField, bool]]] = {}
    for field in fields:
        if field.may_page:
            role, clear = field.role
            found.setdefault(role, []).append((field, clear))
    # Beside another size, `first` is where to start.
    sizes = found.get("size", [])
    if len(sizes) > 1 and (starts := [entry for entry in sizes if entry[0].name == "first"]):
        sizes.remove(starts[0])
        found.setdefault("offset", []).append(starts[0])
    return found


def _looks_like_paging(field: RequestField) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", field.value.key).lower()
    named = _PAGE_WORD.search(words) and not _OTHER_WORD.search(words)
    return not field.is_flag and bool(named or "paginat" in field.about)
