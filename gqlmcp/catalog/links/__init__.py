"""Which links exist: those that names prove, those the document declares, and those configured."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from gqlmcp.catalog.links.batches import Batches
from gqlmcp.catalog.links.configured import Links, Rules, as_rule
from gqlmcp.catalog.links.declared import Declared
from gqlmcp.catalog.links.entities import Entities
from gqlmcp.catalog.links.fetchers import find_fetchers
from gqlmcp.catalog.links.filters import Filters
from gqlmcp.catalog.links.foreign import Foreign
from gqlmcp.catalog.links.forward import Forward
from gqlmcp.catalog.links.nouns import is_plural, words
from gqlmcp.catalog.links.places import find_listings
from gqlmcp.catalog.links.resources import Resources
from gqlmcp.catalog.links.reverse import Reverse
from gqlmcp.catalog.links.scopes import Scopes
from gqlmcp.catalog.links.values import id_types, named
from gqlmcp.catalog.model import Catalog, Link
from gqlmcp.catalog.openapi.document import Document
from gqlmcp.settings import Settings

__all__ = ["find_links"]

Found = Iterable[tuple[Link, bool]]
"""Links, each with whether it is certain."""


def find_links(catalog: Catalog, document: Mapping[str, Any], settings: Settings) -> Catalog:
    """The catalog with its links and suggestions. Raises SettingsError for a rule that cannot work."""
    source, resources = Document(document), Resources(catalog)
    foreign = Foreign(resources, catalog.title)
    entities = Entities(resources, foreign)
    scopes = Scopes(resources, entities)
    fetchers, listings = find_fetchers(resources), find_listings(resources)
    kinds: list[Found] = []
    if settings.infer_links:
        forward, reverse = Forward(resources, scopes, foreign, fetchers), Reverse(resources, entities, scopes)
        matches = list(forward.matches())
        parents = [(match.reference, match.fetcher.collection) for match in matches if match.certain]
        filtered = Filters(resources, entities, scopes, [*parents, *forward.listed_only()]).links(listings)
        kinds += [reverse.full_records(), filtered, reverse.beneath(), ((m.link, m.certain) for m in matches)]
    links, suggested = _merged([*kinds, Declared(catalog, source, resources, scopes).links()], catalog)
    Rules(catalog, settings, resources, source.components("schemas")).apply(links, suggested)
    batches = Batches(resources, fetchers if settings.infer_links else (), listings)
    calls = {_call(link) for link in links.values()}
    return replace(
        catalog,
        links=tuple(batches.added_to(links[place]) for place in sorted(links)),
        link_suggestions=tuple(
            as_rule(link, catalog)
            for place, link in sorted(suggested.items())
            if place not in links and _call(link) not in calls and _is_plain(link)
        ),
    )


def _merged(kinds: list[Found], catalog: Catalog) -> tuple[Links, Links]:
    """The certain links and the plausible ones. Of two kinds with one name, the later kind has it."""
    links: Links = {}
    suggested: Links = {}
    for kind in kinds:
        found = [(free, certain) for link, certain in kind if (free := _with_free_name(link, catalog))]
        for inherits in (True, False):
            certain, plausible = _sort_out(item for item in found if _inherits(item[0]) == inherits)
            links |= certain
            suggested |= plausible
    return links, suggested


def _with_free_name(link: Link, catalog: Catalog) -> Link | None:
    """A type that has the data under this name needs no link. One that has only a count of it does."""
    prop = named(catalog.objects[link.owner], "".join(words(link.field)))
    if prop is None or link.source == "declared":
        return link
    is_count = id_types(prop.shape) == {"integer"} and is_plural(words(link.field)[-1])
    return replace(link, field=f"{link.field}_link") if is_count else None


def _sort_out(found: Found) -> tuple[Links, Links]:
    """A name that two different calls want is not certain."""
    first: Links = {}
    doubted = set()
    for link, certain in found:
        place = (link.owner, link.field)
        earlier = first.setdefault(place, link)
        if not certain or (earlier is not link and _call(earlier) != _call(link)):
            doubted.add(place)
    return {p: link for p, link in first.items() if p not in doubted}, {p: first[p] for p in doubted}


def _inherits(link: Link) -> bool:
    return any(filled.inherited for filled in link.inputs)


def _call(link: Link) -> tuple[str, str, frozenset[str]]:
    # By repr, since a constant may be a list or an object.
    return link.owner, link.operation.label, frozenset(map(repr, link.inputs))


def _is_plain(link: Link) -> bool:
    """Only parameters are filled, all from the object, which is what `as_rule` writes."""
    return not link.check and all(filled.source and filled.slot[0] != "body" for filled in link.inputs)
