"""The paging arguments of a call: those that the caller wrote, and those that gqlmcp lays over them."""

import re
from typing import Any
from urllib.parse import parse_qsl

from gqlmcp.catalog.model import Arguments, Operation
from gqlmcp.catalog.paging.fields import role_of
from gqlmcp.catalog.paging.model import Control, PageStyle, Paging
from gqlmcp.catalog.paging.rows import placed, plain
from gqlmcp.catalog.paging.signals import is_private
from gqlmcp.engine.paging.reading import whole

Overlay = dict[Control, Any]
"""The paging values of one call."""

_MOMENT = re.compile(r"\d{4}-\d\d(-\d\d.*)?|1\d{9}(\d{3})?(\.\d+)?")
_URL = re.compile(r"https?://|[^?\s]*\?[^=]+=")
_BOUND = re.compile(r"after|before|since|until|from|start|last|next|max|min|[gl]te?$|cursor|page|marker")


class PagedRequest:
    def __init__(
        self, operation: Operation, paging: Paging, arguments: Arguments, is_guessed: bool = False
    ) -> None:
        self.is_guessed = is_guessed
        """Only names suggest its cursor."""
        self.operation = operation
        self.paging = paging
        self.arguments = arguments
        styles = [style for style in paging.styles if not self._is_filter(style)]
        positioned = [style for style in styles if self.written(style.position) is not None]
        sized = [style for style in styles if self.written(style.size) is not None]
        self.styles = positioned or sized or styles
        """Those that go with what the caller wrote, the best first."""
        self.size = self.styles[0].size if self.styles else paging.size
        self.written_size = whole(self.written(self.size))
        backward = any(self.written(control) is not None for control in paging.backward)
        self.has_position = backward or any(one.position.sure or one.kind != "last_id" for one in positioned)
        self.has_size = self.written(self.size) is not None

    @property
    def names_a_page(self) -> bool:
        """The caller wrote a position, or a size that can mean nothing else."""
        return self.has_position or (self.has_size and self.size is not None and self.size.sure)

    @property
    def skips_pages(self) -> bool:
        """The caller wrote a position that cannot be meant as a filter, as a last id or a `start` can."""
        sure = (one.position for one in self.styles if one.position.sure and one.kind != "last_id")
        return any(self.written(position) is not None for position in sure)

    @property
    def free_size(self) -> Control | None:
        """The size, if gqlmcp may choose it. A written page number counts pages of the route's own size."""
        fixed = self.has_size or (self.has_position and bool(self.styles) and self.styles[0].kind == "page")
        return None if fixed else self.size

    def written(self, control: Control | None) -> Any:
        if control is None:
            return None
        value = self.arguments.get(control.slot)
        for key in control.inside:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def _is_filter(self, style: PageStyle) -> bool:
        """An ambiguous `start` or `after` that holds a time is no position."""
        value = None if style.position.sure or style.kind == "last_id" else self.written(style.position)
        return value is not None and bool(_MOMENT.fullmatch(str(value)))

    def changes(self, overlay: Overlay) -> Arguments:
        """The slots that the overlay changes, each with its whole value."""
        changed: Arguments = {}
        for control, value in overlay.items():
            beneath = changed.get(control.slot, self.arguments.get(control.slot))
            changed[control.slot] = placed(beneath, control.inside, str(value) if control.text else value)
        return changed

    def laid(self, overlay: Overlay) -> Arguments:
        return self.arguments | self.changes(overlay) if overlay else self.arguments

    def from_url(self, url: str) -> Overlay:
        """The paging values of a next URL. Its host, its path and its other values are never used."""
        query = dict(parse_qsl(url.partition("#")[0].partition("?")[2]))
        controls = {_query_name(control): control for control in self.paging.controls}
        listed = {item.name for item in self.operation.parameters}
        overlay: Overlay = {}
        others: Overlay = {}
        for name, value in query.items():
            if control := controls.get(plain(name)):
                number = None if control.text else whole(value)
                overlay[control] = value if number is None else number
            elif not is_private(name) and ("query", name) not in self.arguments:
                control = Control(("query", name), declared=name in listed)
                if role_of(name)[0] and name not in listed:
                    overlay[control] = value
                elif _BOUND.search(plain(name)) or name not in listed:
                    others[control] = value
        if all(map(self.is_size, overlay)):
            bounds = {
                control: value for control, value in others.items() if _BOUND.search(plain(control.key))
            }
            overlay |= bounds or (others if len(others) == 1 else {})
        return {one: value for one, value in overlay.items() if not (self.has_size and self.is_size(one))}

    def is_size(self, control: Control) -> bool:
        return control == self.size or role_of(control.key)[0] == "size"


def is_url(value: Any) -> bool:
    return isinstance(value, str) and _URL.match(value) is not None


def _query_name(control: Control) -> str:
    nested = control.slot[0] == "query" and plain(control.slot[1]) == "page"
    return plain("".join((control.slot[1], *control.inside)) if nested else control.key)
