"""Which links exist: those that names prove, those the document declares, and those configured."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from gqlmcp.catalog.links.across import links_across
from gqlmcp.catalog.links.batches import BatchFinder
from gqlmcp.catalog.links.configured import Links, Rules, as_rule
from gqlmcp.catalog.links.declared import Declared
from gqlmcp.catalog.links.entities import Entities
from gqlmcp.catalog.links.fetchers import find_fetchers
from gqlmcp.catalog.links.filters import Filters
from gqlmcp.catalog.links.foreign import Foreign
from gqlmcp.catalog.links.forms import Forms
from gqlmcp.catalog.links.forward import Forward
from gqlmcp.catalog.links.nouns import is_plural, words
from gqlmcp.catalog.links.places import find_listings
from gqlmcp.catalog.links.resources import Resources
from gqlmcp.catalog.links.reverse import Reverse
from gqlmcp.catalog.links.scopes import Scopes
from gqlmcp.catalog.links.values import id_types, named
from gqlmcp.catalog.model import Catalog, Link
from gqlmcp.catalog.names import pascal
from gqlmcp.catalog.openapi.document import Document
from gqlmcp.settings import Settings

__all__ = ["FoundLinks", "find_links", "joined_links"]

Found = Iterable[tuple[Link, bool]]
"""Links, each with whether it is certain."""


class FoundLinks:
    """The links inside one service, before any rule is applied."""

    def __init__(
        self, catalog: Catalog, document: Mapping[str, Any], settings: Settings, service: str = ""
    ) -> None:
        source, resources = Document(document), Resources(catalog)
        forms = Forms(source, service)
        foreign = Foreign(resources, forms, catalog.title)
        entities = Entities(resources, foreign)
        scopes = Scopes(resources, entities)
        fetchers, listings = find_fetchers(resources), find_listings(resources)
        kinds: list[Found] = []
        if settings.infer_links:
            forward = Forward(resources, scopes, foreign, forms, fetchers)
            reverse, matches = Reverse(resources, entities, scopes, foreign), list(forward.matches())
            parents = [(match.reference, match.fetcher.collection) for match in matches if match.certain]
            filters = Filters(resources, entities, scopes, [*parents, *forward.listed_only()])
            kinds += [reverse.full_records(), filters.links(listings), reverse.beneath()]
            kinds.append((match.link, match.certain) for match in matches)
        kinds.append(Declared(catalog, source, resources, scopes).links())
        self.links, self.suggested = _merged(kinds, catalog)
        self.catalog, self.settings, self.resources, self.fetchers = catalog, settings, resources, fetchers
        self.batches = BatchFinder(resources, fetchers if settings.infer_links else (), listings)
        self.models = [pascal(service) + name for name in source.components("schemas")]


def find_links(catalog: Catalog, document: Mapping[str, Any], settings: Settings) -> Catalog:
    """The catalog with its links and suggestions. Raises SettingsError for a rule that cannot work."""
    return joined_links(catalog, {"": FoundLinks(catalog, document, settings)}, settings)


def joined_links(catalog: Catalog, services: Mapping[str, FoundLinks], settings: Settings) -> Catalog:
    """The same for several services, whose links the rules may lead from one to another."""
    found = services.values()
    links = {place: link for one in found for place, link in one.links.items()}
    suggested = {place: link for one in found for place, link in one.suggested.items()}
    levels, models = [settings, *(one.settings for one in found)], [n for one in found for n in one.models]
    across = _across(services) if len(services) > 1 else []
    # A rule may remove a suggestion, and so needs to know its place.
    places = suggested | {(link.owner, link.field): link for link in across}
    rules = Rules(catalog, levels, [one.resources for one in found], models)
    rules.apply(links, places)
    calls = {_call(link) for link in links.values()}
    used = {(link.owner, filled.source) for link in links.values() for filled in link.inputs}
    plausible = [link for _, link in sorted(suggested.items())]
    plausible += (link for link in across if (link.owner, link.inputs[0].source) not in used)
    vacant = places.keys() - links.keys()
    return replace(
        catalog,
        links=tuple(
            services[link.operation.service].batches.added_to(link) for _, link in sorted(links.items())
        ),
        waiting_links=tuple(rules.waiting),
        link_suggestions=tuple(
            as_rule(link, catalog)
            for link in plausible
            if (link.owner, link.field) in vacant and _call(link) not in calls and _is_plain(link)
        ),
    )


def _across(services: Mapping[str, FoundLinks]) -> list[Link]:
    resources = {name: one.resources for name, one in services.items()}
    found = links_across(resources, {name: one.fetchers for name, one in services.items()})
    return list({_call(link): link for link in found}.values())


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
    return any(filled.inherited and not filled.source for filled in link.inputs)


def _call(link: Link) -> tuple[str, str, frozenset[str]]:
    # By repr, since a constant may be a list or an object.
    return link.owner, link.operation.label, frozenset(map(repr, link.inputs))


def _is_plain(link: Link) -> bool:
    """Only parameters are filled, all from the object, which is what `as_rule` writes."""
    return not link.check and all(filled.source and filled.slot[0] != "body" for filled in link.inputs)
