"""What the keys and headers beside the rows say of other pages."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache

from gqlmcp.catalog.paging.model import HEADER, Paging, Role
from gqlmcp.catalog.paging.rows import DEPTH, Keys, plain
from gqlmcp.catalog.shapes import Anything, Object, OneOf, Property, Ref, Scalar, Shape
from gqlmcp.credentials import CREDENTIAL_WORDS

_CONTAINER = re.compile(
    "(hydra|response|result|list|search|request)?(meta(data)?|info|information|view|context|attr|header|"
    "pag(e|es|er|ing|ination|inator|inate)(info|meta|metadata|data|details|context)?|links?|cursors?|"
    "navigation|data|results?|response|body|payload|hits)"
)
_ROWS = "(count|items?|results?|records?|rows?|elements|entries|hits|matches|objects|resources|found)"
_TOKEN = "(cursor|token|marker|pointer|key|id|continuation(token)?|after|offset|start(index|at|key)?|skip)"
_URL = "(url|uri|link|href|path)"
_NAMES: dict[Role, str] = {
    "next": f"next(page|batch|results?|records)?({_TOKEN}|{_URL}|number|num|no)?{_URL}?|continue|"
    "continuation(token|key|marker)?|(end|after)cursor|cursor(next|after)|scrollid|after(url|link)",
    "token": "cursor|marker|after|bookmark|(page|paging|pagination|skip)(token|cursor|key)|lastid|offset",
    "total": f"total(number|num)?(of)?(available|matching|filtered)?{_ROWS}?(count|available)?|"
    f"{_ROWS}total|(num|nb)(found|hits)|(full|overall|filtered)count|recordsfiltered|contentrange",
    "count": f"{_ROWS}?count|(num|number)(of)?{_ROWS}|totalsize",
    "more": f"(has|is)?more({_ROWS}|pages?|data|available)?(available|incollection)?|hasnext(page)?|"
    "(is)?truncated|nextpage(exists|available)",
    "last": "(is)?last(page)?",
    "pages": "(total|num|nb|numberof)?pages|pages?count|totalpages?(count)?|lastpage",
    "page": "(current)?page(number|num|no|index)?|number",
}
_PATTERNS = {role: re.compile(f"(?:odata|hydra)?(?:{names})") for role, names in _NAMES.items()}
_PLAINLY = re.compile("hasmore.*|hasnextpage|next(page.*|cursor|token)|pagination|paging|pageinfo")
_TELLING = re.compile("total|next|cursor|continu|more|marker|bookmark|page")
_PRIVATE = re.compile(
    CREDENTIAL_WORDS + "|auth|passw|credential|csrf|xsrf|api-?key|access|refresh|signat|jwt"
)
"""Without "token" and "key", which name cursors too. It lists the secret kinds of token instead."""
_NOT_ROWS = re.compile("rate|quota|time|duration|cost|bytes|cache")
_SAYS_NEXT = re.compile(
    r"\bnext (page|set|batch)|(pagination|paging|continuation) (token|cursor)|\bcursor\b", re.IGNORECASE
)
_BACKWARD = re.compile("prev|before|back|first|current|self|ending")
_KINDS: dict[Role, tuple[str, ...]] = {
    "next": ("string", "integer", "number"),
    "token": ("string",),
    "more": ("boolean",),
    "last": ("boolean",),
}
_NUMBERS = ("integer", "number", "string")


@lru_cache(maxsize=4096)
def roles_of(place: Keys, rows: Keys = ()) -> tuple[Role, ...]:
    """What a value at this place may be. Its type decides between several, as for `last_page`."""
    if place[0] == HEADER:
        return _header_roles(place[1])
    while len(place) > 1 and place[:1] == rows[:1]:
        place, rows = place[1:], rows[1:]
    *outer, last = map(plain, place)
    last = outer.pop() if outer and last == "value" else last
    name = "".join(key for key in outer if not _CONTAINER.fullmatch(key)) + last
    # An envelope may count its rows under their own name: `total_orders`, `order_count`.
    if rows and len(noun := plain(rows[-1]).removesuffix("s")) > 2:
        name = re.sub(f"{re.escape(noun)}s?", "items", name) if not _roles(name) else name
    return _roles(name)


def _roles(name: str) -> tuple[Role, ...]:
    return tuple(role for role, pattern in _PATTERNS.items() if pattern.fullmatch(name))


def _header_roles(header: str) -> tuple[Role, ...]:
    if header == "link":
        return ("next",)
    if is_private(header) or _NOT_ROWS.search(header):
        return ()
    words = [word for word in header.split("-") if word not in ("x", "pagination", "paging")]
    # A vendor's prefix is dropped only from a name that cannot be mistaken.
    names = [plain("".join(words[start:])) for start in range(3)]
    telling = (name for name in names if name == names[0] or _TELLING.search(name))
    return next(filter(None, map(_roles, telling)), ())


@lru_cache(maxsize=4096)
def plainly_pages(key: str) -> bool:
    """Whether a key shows that its object pages a list, even if the object is a thing with an id."""
    return bool(_PLAINLY.fullmatch(plain(key)))


def is_private(name: str) -> bool:
    """Whether a header or a query parameter may hold a cookie or a credential."""
    name = name.lower().replace("_", "-")
    return bool(_PRIVATE.search(name)) or name.removeprefix("x-") in ("token", "key", "sig", "code")


def paging_header(paging: Paging, header: bytes) -> str | None:
    """The lower-case name of a response header that tells of other pages. None for any other header."""
    place, telling = _header_place(header)
    return place[1] if telling or place in paging.signals else None


@lru_cache(maxsize=1024)
def _header_place(header: bytes) -> tuple[Keys, bool]:
    place = (HEADER, header.decode("latin-1").lower())
    return place, bool(roles_of(place))


def says_next(name: str, description: str | None) -> bool:
    return bool(description and _SAYS_NEXT.search(description[:300])) and not _BACKWARD.search(plain(name))


def body_signals(shape: Shape | None, rows: Keys, objects: Mapping[str, Object]) -> dict[Keys, Role]:
    found: dict[Keys, Role] = {}
    described = []
    for place, leaf in _leaves(shape, objects, (), rows):
        kinds = _kinds(leaf.shape)
        fitting = (role for role in roles_of(place, rows) if not kinds.isdisjoint(_KINDS.get(role, _NUMBERS)))
        if role := next(fitting, None):
            found[place] = role
        elif "string" in kinds and says_next(leaf.key, leaf.description):
            described.append(place)
    if len(described) == 1 and {"next", "token"}.isdisjoint(found.values()):
        found[described[0]] = "next"
    return found


def header_signals(descriptions: Mapping[str, str | None]) -> dict[Keys, Role]:
    """From the documented response headers, by lower-case name."""
    found: dict[Keys, Role] = {}
    for name, description in descriptions.items():
        if roles := roles_of((HEADER, name)):
            found[HEADER, name] = roles[0]
        elif says_next(name, description) and not is_private(name):
            found[HEADER, name] = "next"
    return found


@lru_cache(maxsize=4096)
def may_hold_signals(key: str) -> bool:
    return bool(_CONTAINER.fullmatch(name := plain(key)) or _roles(name))


def _leaves(
    shape: Shape | None, objects: Mapping[str, Object], at: Keys, rows: Keys
) -> Iterator[tuple[Keys, Property]]:
    if isinstance(shape, OneOf):
        for member in shape.members:
            yield from _leaves(member, objects, at, rows)
    elif isinstance(shape, Ref) and len(at) < DEPTH:
        for item in objects[shape.key].readable:
            if (place := (*at, item.key)) != rows:
                yield place, item
                if may_hold_signals(item.key) or place == rows[: len(place)]:
                    yield from _leaves(item.shape, objects, place, rows)


def _kinds(shape: Shape) -> set[str]:
    if isinstance(shape, OneOf):
        return {kind for member in shape.members for kind in _kinds(member)}
    if isinstance(shape, Scalar) and shape.format not in ("date", "date-time", "decimal"):
        return {shape.kind}
    return {"string"} if isinstance(shape, Anything) else set()
