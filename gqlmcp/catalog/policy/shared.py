"""Top-level settings that pick from all services. What one names need be in only one of them."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from gqlmcp.catalog.model import Operation
from gqlmcp.catalog.policy.selectors import may_select_in, select, select_tagged, select_variable
from gqlmcp.errors import SettingsError
from gqlmcp.settings import Settings
from gqlmcp.settings.layers import flag_of
from gqlmcp.settings.section import Picks
from gqlmcp.settings.services import ADDED, NARROWING
from gqlmcp.settings.values import rule_model

Finder = Callable[[str, Sequence[Operation], str], object]
_FINDERS: dict[Picks, Finder] = {
    Picks.OPERATIONS: select,
    Picks.TAGS: lambda pattern, operations, setting: select_tagged([pattern], operations, setting),
    Picks.VARIABLES: select_variable,
}


@dataclass(frozen=True)
class Among:
    """Where one service stands among the others. The defaults are those of a single target."""

    service: str = ""
    top: Settings | None = None
    taken: Collection[str] = ()
    """The keys of the others' objects."""
    hiding: set[str] = field(default_factory=set)
    """Gets the `hide` patterns that name a field of it."""


def narrowed(
    own: Settings, top: Settings | None, operations: Sequence[Operation], keys: Iterable[str] = ADDED
) -> Settings:
    """A service's settings, without the top level's items that are about other services."""
    if top is None:
        return own
    kept = {}
    for key, find in _finders(keys):
        elsewhere = [item for item in getattr(top, key) if not _finds(find, item, operations)]
        kept[key] = tuple(item for item in getattr(own, key) if item not in elsewhere)
    return own.model_copy(update=kept)


def check_shared(top: Settings, operations: Sequence[Operation], down: Collection[str]) -> None:
    """Raises SettingsError for an item that picks nothing, unless it may be about a service that is down."""
    for key, find in _finders(sorted(ADDED | NARROWING)):
        for item in getattr(top, key):
            if not may_select_in(_text(item), down, top.services):
                find(_text(item), operations, flag_of(key) if isinstance(item, str) else f"[[{key}]] select")


def check_hiding(top: Settings, used: Collection[str], down: Collection[str]) -> None:
    if not down and (unused := [text for text in top.hide if text not in used]):
        raise SettingsError(
            f"--hide {unused[0]!r} matches no field of any service. `gqlmcp sdl` shows the names."
        )


def _finders(keys: Iterable[str]) -> Iterator[tuple[str, Finder]]:
    for key in keys:
        info = Settings.model_fields[key]
        if (model := rule_model(info)) and "select" in model.model_fields:
            yield key, select
        yield from ((key, _FINDERS[mark]) for mark in info.metadata if isinstance(mark, Picks))


def _finds(find: Finder, item: Any, operations: Sequence[Operation]) -> bool:
    with suppress(SettingsError):
        find(_text(item), operations, "")
        return True
    return False


def _text(item: Any) -> str:
    return item if isinstance(item, str) else str(item.select)
