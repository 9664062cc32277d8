"""How a read pages its rows, as far as the document and the settings tell."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from gqlmcp.catalog.model import Slot
from gqlmcp.catalog.names import mend
from gqlmcp.catalog.paging.rows import Keys

PositionKind = Literal["page", "offset", "cursor", "last_id"]
Role = Literal["next", "token", "total", "count", "more", "last", "pages", "page"]
"""What a value beside the rows says.

`next` is the next page's token or URL, and `token` may be that or an echo of this page's. `total` counts all
rows, and `count` may do that or count this page's. `more` and `last` are flags. `pages` counts the pages, and
`page` is this one's number.
"""
HEADER = "header:"
"""The first key of a place that is a response header. The second is its lower-case name."""


@dataclass(frozen=True, slots=True)
class Control:
    """A place in the request that takes a position or a size."""

    slot: Slot
    inside: Keys = ()
    """For the body or an object parameter: wire keys down to the value."""
    sure: bool = True
    """False where the name may mean something else, so that an answer must confirm it."""
    declared: bool = True
    """False where the operation has no such argument, so that only gqlmcp can send it."""
    required: bool = False
    text: bool = False
    default: int | None = None
    minimum: int | None = None
    maximum: int | None = None
    only_listed: bool = False
    """It takes only the values of an enum, of which `maximum` is the largest."""

    def __hash__(self) -> int:
        return hash(self.slot)  # It is a key in each page's call, and all its fields take long to hash.

    @property
    def key(self) -> str:
        return self.inside[-1] if self.inside else self.slot[1]

    @property
    def name(self) -> str:
        """As settings write it."""
        if not self.declared:
            return f"{self.slot[0]}:{self.slot[1]}"
        return ".".join((self.slot[1] or "body", *self.inside))

    @property
    def argument(self) -> str:
        """As a query writes it."""
        return ".".join(map(mend, (self.slot[1] or "body", *self.inside)))


@dataclass(frozen=True, slots=True)
class PageStyle:
    """One way to ask for a page. A route may have several."""

    kind: PositionKind
    position: Control
    size: Control | None = None
    first: int | None = None
    """The first page number or offset."""
    order: Literal["rising", "falling"] | None = None
    """For a last id that is compared by value: the order that the ids must come in."""
    takes_id: bool = False
    """For a cursor: calls have shown that it takes the last row's id."""


@dataclass(frozen=True, slots=True)
class Paging:
    """How a route gives its rows in pages.

    Every read whose answer may hold rows has one, since any such answer may show that there are more.
    `convention` is None unless the document or the settings show paging.
    """

    rows: Keys | None = None
    """None where only an answer can tell."""
    styles: tuple[PageStyle, ...] = ()
    """The best first."""
    size: Control | None = None
    signals: Mapping[Keys, Role] = field(default_factory=dict)
    """The declared places in an answer that tell of other pages. More may be found in an answer."""
    backward: tuple[Control, ...] = ()
    """Positions that page towards the start. They are never sent, but a caller may write one."""
    unknown: tuple[Control, ...] = ()
    """Parameters that look like paging and fit no convention."""
    possible: tuple[Control, ...] = ()
    """Parameters that may take a token or an id, such as `after` and `start_key`. Only calls can tell."""
    filters: tuple[str, ...] = ()
    """The route's other arguments, as a query writes them."""
    source: Literal["inferred", "declared", "configured"] = "inferred"

    @property
    def convention(self) -> str | None:
        """The kind of the best style, else `link` for a next URL or token, else `limit` for a size alone."""
        if self.styles:
            # A bare `next` on a route with no known list is as likely to be where a login returns to.
            style = self.styles[0]
            is_borne_out = style.position.sure or style.size or self.signals or self.rows is not None
            return style.kind if is_borne_out else None
        if self.place_of("next") is not None:
            return "link"
        return "limit" if self.size and self.size.sure else None

    @property
    def controls(self) -> list[Control]:
        of_styles = (control for style in self.styles for control in (style.position, style.size))
        return [control for control in (self.size, *of_styles, *self.backward) if control]

    @property
    def total_place(self) -> Keys | None:
        """Where an answer says how many rows there are."""
        return self.place_of("total") or self.place_of("count")

    def place_of(self, *roles: Role) -> Keys | None:
        return next((place for place, role in self.signals.items() if role in roles), None)


def place_name(place: Keys) -> str:
    """As settings write it."""
    return "".join(place) if place[:1] == (HEADER,) else ".".join(place)
