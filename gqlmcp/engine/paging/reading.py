"""A light reading of one answer: where its rows are, and what it says of other pages."""

import re
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property
from typing import Any

from msgspec import DecodeError, Raw

from gqlmcp import jsonio
from gqlmcp.catalog.paging.model import HEADER, Paging, Role
from gqlmcp.catalog.paging.rows import DEPTH, Keys, is_envelope, main_lists, plain
from gqlmcp.catalog.paging.signals import may_hold_signals, plainly_pages, roles_of
from gqlmcp.engine.paging.seen import Marks, marks_of
from gqlmcp.jsonio import raw_items, raw_members
from gqlmcp.upstream import Reply

_OPENING = re.compile(rb"\s*(\[\s*[\[{\]]?|\{)")
_LINK = re.compile(r"<([^<>]*)>([^<]*)")
_RELATIONS = re.compile(r"""\brel\s*=\s*(?:"([^"]*)"|'?([\w-]+))""")
_NO_RESULTS = re.compile(r"""\bresults\s*=\s*"?false""")
_PAGE_RELATIONS = frozenset({"next", "prev", "previous", "first", "last"})
_NO_TOKEN = (None, "", 0, "0", -1, "-1", "null", "None")
_FLAGS = {"true": True, "false": False}
_MONEY = re.compile("currency(code)?|subtotal|tax(es)?|discount|shipping|vat")
_STATUS = re.compile("(status|result|ret|err(or)?)(code|no)?|code|ok|success")
_VAGUE_TOTALS = ("total", "count", "totalsize")
_MOST_KEYS = 100
"""An object with more is data, and no envelope."""
_LONGEST_SIGNAL = 16_384


class Reading:
    """`rows_at` is where earlier pages had their rows. `places` breaks a tie between lists."""

    def __init__(
        self, paging: Paging, reply: Reply, rows_at: Keys | None = None, places: Collection[Keys] = ()
    ) -> None:
        self.reply = reply
        self.lists: dict[Keys, Raw] = {}
        self.values: dict[Keys, Any] = {}
        """The scalars beside the rows, and the headers."""
        self._paging = paging
        self._is_paged = paging.convention is not None
        self._expected = paging.rows if rows_at is None else rows_at
        self.readable = self._reads_body() or (reply.mend() and self._reads_body())
        self._read_headers()
        self.candidates = self._main_lists() if rows_at is None else [rows_at]
        self.rows_at = self._chosen(places)
        self.tokens: dict[Keys, Any] = {}
        """Each place that may name the next page, the likeliest first. None where it names none."""
        self.clear: set[Keys] = set()
        """Those of `tokens` that can mean nothing else."""
        self.total: int | None = None
        self.total_is_clear = False
        self.more: bool | None = None
        self.pages: int | None = None
        self.number: int | None = None
        self._read_signals()

    @cached_property
    def raw(self) -> Raw:
        """The JSON of the rows. A route may leave an empty list out."""
        return Raw(b"[]") if self.rows_at is None else self.lists.get(self.rows_at, Raw(b"[]"))

    @cached_property
    def rows(self) -> list[Raw]:
        return raw_items(self.raw)

    @cached_property
    def count(self) -> int:
        return self.reply.length if self.rows_at == () and self.reply.length else len(self.rows)

    @cached_property
    def text_marks(self) -> Marks:
        """A hash of each row's value, whatever its spacing, its escapes and the order of its keys."""
        with suppress(ValueError, RecursionError):
            return marks_of(jsonio.loads(bytes(self.raw)))
        return list(map(_mark_of_text, self.rows))

    @property
    def other_headers(self) -> dict[str, str]:
        """Those that are not known to tell of other pages."""
        decoded = (
            (name.decode("latin-1"), value.decode("latin-1")) for name, value in self.reply.other_headers
        )
        return {name.lower(): value for name, value in decoded}

    @property
    def names_next(self) -> bool:
        return any(self.tokens[place] is not None for place in self.clear)

    @property
    def status(self) -> dict[Keys, Any]:
        """What the envelope says of its own success, as in `code: 0`."""
        top = (place for place in self.values if len(place) == 1 and _STATUS.fullmatch(plain(place[0])))
        return {place: self.values[place] for place in top if self.values[place] is not None}

    @property
    def is_broken(self) -> bool:
        """It holds something else where earlier pages held rows, as an error sent with a 200 does."""
        if self.readable and self.rows_at in self.lists:
            return False
        if not self.readable or isinstance(self.reply.value, str | dict):
            return True
        if not self.rows_at:
            return (self.reply.json or b"").strip() not in (b"", b"null", b"{}")
        return () in self.lists or self.tells_of_error

    @property
    def tells_of_error(self) -> bool:
        top = self._top
        failed = any(plain(key) in ("error", "errors", "detail") and len(top[key]) > 4 for key in top)
        return failed or any(top.get(key) == Raw(b"false") for key in ("ok", "success"))

    def _reads_body(self) -> bool:
        try:
            self._read_body()
        except (DecodeError, ValueError, RecursionError):
            return False
        return True

    def _read_body(self) -> None:
        self._top: dict[str, Raw] = {}
        reply = self.reply
        body = jsonio.dumps(reply.value) if isinstance(reply.value, list) else reply.json
        opening = _OPENING.match(body or b"")
        if body and opening and opening[1] == b"{":
            self._top = raw_members(body)
            self._read_object(self._top, ())
        elif body and opening:
            self.lists[()] = Raw(body)
            if reply.length is None:
                self.rows = raw_items(body)

    def _read_object(self, members: dict[str, Raw], at: Keys) -> None:
        if len(members) > _MOST_KEYS:
            return
        expected = self._expected
        may_wrap = not at and (self._is_paged or any(map(plainly_pages, members)))
        may_wrap = may_wrap or is_envelope(members)
        for key, raw in members.items():
            place, first = (*at, key), memoryview(raw)[0]
            leads_to_rows = may_wrap or (expected is not None and place == expected[: len(place)])
            if first == 91:  # [
                if leads_to_rows:
                    self.lists[place] = raw
                if plain(key) in ("links", "link") and len(raw) < _LONGEST_SIGNAL:
                    self._read_link_list(jsonio.loads(bytes(raw)), place)
            elif first == 123:  # {
                if len(place) < max(DEPTH, len(expected or ())) and (leads_to_rows or may_hold_signals(key)):
                    self._read_object(raw_members(raw), place)
            elif len(raw) < _LONGEST_SIGNAL:
                self.values[place] = jsonio.loads(bytes(raw))

    def _read_link_list(self, links: list[Any], at: Keys) -> None:
        for link in links:
            if isinstance(link, dict) and link.get("rel", link.get("relation")) == "next":
                self.values[*at, "next"] = link.get("href", link.get("url"))

    def _read_headers(self) -> None:
        for place in self._paging.signals:
            if place[0] == HEADER and place[1] in (others := self.other_headers):
                self.values[place] = others[place[1]]
        for name, value in self.reply.headers.items():
            if name == "link":
                links = _links_in(value)
                if not _PAGE_RELATIONS.isdisjoint(links):
                    self.values[HEADER, name] = links.get("next")
            elif name == "x-pagination":
                with suppress(ValueError, AttributeError, RecursionError):
                    self.values |= {("pagination", key): item for key, item in jsonio.loads(value).items()}
            else:
                self.values[HEADER, name] = value.rpartition("/")[2] if name == "content-range" else value

    def _main_lists(self) -> list[Keys]:
        expected = self._expected
        if expected is not None and expected in self.lists:
            return [expected]
        found = main_lists({at: _holds_objects(raw) for at, raw in self.lists.items()})
        # An answer that leaves its documented list out is empty, unless it has its rows in another place.
        return found if expected is None or (found and expected[:1] not in self.values) else [expected]

    def _chosen(self, places: Collection[Keys]) -> Keys | None:
        if len(self.candidates) < 2:
            return self.candidates[0] if self.candidates else None
        asked_for = [at for at in self.candidates if at in places]
        return max(asked_for or self.candidates, key=lambda at: len(raw_items(self.lists[at])))

    def _read_signals(self) -> None:
        declared = self._paging.signals
        rows = self.rows_at or ()
        for place in sorted(self.values, key=lambda place: place not in declared):
            roles = (declared[place],) if place in declared else roles_of(place, rows)
            for role in roles:
                if self._take(role, place, self.values[place]):
                    break
        named = None if self._paging.source == "inferred" else self._paging.place_of("next")
        if named is not None and named in self.tokens:
            self.tokens, self.clear = {named: self.tokens[named]}, {named}
        self.tokens = dict(sorted(self.tokens.items(), key=lambda entry: entry[0] not in self.clear))

    def _take(self, role: Role, place: Keys, value: Any) -> bool:
        """Whether the value fits the role. The first value of each role stands."""
        flag = _FLAGS.get(str(value).lower())
        if role in ("more", "last") or (role == "next" and flag is not None):
            if flag is None and role == "more":
                flag = {"0": False, "1": True}.get(str(value))
            if flag is not None and self.more is None:
                self.more = flag != (role == "last")
            return flag is not None
        if role in ("next", "token"):
            # A numeric `offset` is this page's own.
            if flag is None and not (plain(place[-1]) == "offset" and whole(value) is not None):
                self.tokens[place] = None if value in _NO_TOKEN else value
                self.clear.update([place] if role == "next" else ())
            return True
        if (number := whole(value)) is not None:
            self._take_number(role, place, number)
        return number is not None

    def _take_number(self, role: Role, place: Keys, number: int) -> None:
        if role == "pages" and self.pages is None:
            self.pages = number
        elif role == "page" and self.number is None:
            self.number = number
        elif role in ("total", "count"):
            is_better = self.total is None or (role == "total" and not self.total_is_clear)
            if is_better and not self._is_amount(place, number):
                self.total, self.total_is_clear = number, role == "total"

    def _is_amount(self, place: Keys, number: int) -> bool:
        """On a route that shows no paging, a bare `total` may be a sum of money or of a column."""
        if self._is_paged or place[0] == HEADER or plain(place[-1]) not in _VAGUE_TOTALS:
            return False
        if any(_MONEY.fullmatch(plain(other[-1])) for other in self.values):
            return True
        if number <= len(self.rows):
            return False
        rows = [row for row in jsonio.loads_deep(bytes(self.raw)) if isinstance(row, dict)]
        keys = [key for key, value in (rows[0] if rows else {}).items() if not plain(key).endswith("id")]
        columns = [[whole(row.get(key)) or 0 for row in rows] for key in keys[:20]]
        products = (
            sum(map(int.__mul__, one, other)) for one in columns for other in columns if one is not other
        )
        return number in map(sum, columns) or number in products


def whole(value: Any) -> int | None:
    """A count, however it is written."""
    if type(value) is int:
        return value if value >= 0 else None
    found = re.fullmatch(r"([0-9]{1,18})(\.0)?", str(value).strip())
    return int(found[1]) if found else None


def _mark_of_text(row: Raw) -> int:
    with suppress(ValueError, RecursionError):
        return marks_of([jsonio.loads(bytes(row))])[0]
    return hash(bytes(row))


def _holds_objects(raw: Raw) -> bool:
    opening = _OPENING.match(raw)
    return opening is not None and opening[1][1:].strip() != b""


def _links_in(header: str) -> dict[str, str | None]:
    """The targets of a `Link` header, by relation. None for one that is marked as empty, as Sentry does."""
    links: dict[str, str | None] = {}
    for target, parameters in _LINK.findall(header):
        if relations := _RELATIONS.search(parameters):
            names = (relations[1] or relations[2] or "").lower().split()
            links |= dict.fromkeys(names, None if _NO_RESULTS.search(parameters) else target)
    return links
