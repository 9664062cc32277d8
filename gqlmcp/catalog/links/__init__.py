"""Which links exist: those that names prove, those the document declares, and those configured."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from gqlmcp.catalog.links.configured import Links, Rules, as_rule
from gqlmcp.catalog.links.declared import Declared
from gqlmcp.catalog.links.forward import Forward
from gqlmcp.catalog.links.nouns import words
from gqlmcp.catalog.links.resources import Resources
from gqlmcp.catalog.links.reverse import reverse_links
from gqlmcp.catalog.model import Catalog, Link
from gqlmcp.catalog.openapi.document import Document
from gqlmcp.settings import Settings

__all__ = ["find_links"]


def find_links(catalog: Catalog, document: Mapping[str, Any], settings: Settings) -> Catalog:
    """The catalog with its links and suggestions. Raises SettingsError for a rule that cannot work."""
    source, resources = Document(document), Resources(catalog)
    links, suggested = _automatic(catalog, source, settings, resources)
    Rules(catalog, settings, resources, source.components("schemas")).apply(links, suggested)
    calls = {_call(link) for link in links.values()}
    return replace(
        catalog,
        links=tuple(links[place] for place in sorted(links)),
        link_suggestions=tuple(
            as_rule(link, catalog)
            for place, link in sorted(suggested.items())
            if place not in links and _call(link) not in calls and _is_plain(link)
        ),
    )


def _automatic(
    catalog: Catalog, document: Document, settings: Settings, resources: Resources
) -> tuple[Links, Links]:
    """The certain links and the plausible ones. Of two kinds with one name, the later kind has it."""
    kinds: list[Iterable[tuple[Link, bool]]] = []
    if settings.infer_links:
        kinds += [reverse_links(resources), Forward(resources, catalog.title).links()]
    kinds.append(Declared(catalog, document, resources).links())
    links: Links = {}
    suggested: Links = {}
    for kind in kinds:
        certain, plausible = _sort_out(kind, catalog)
        links |= certain
        suggested |= plausible
    return links, suggested


def _sort_out(found: Iterable[tuple[Link, bool]], catalog: Catalog) -> tuple[Links, Links]:
    """A name that the type already uses gets nothing. One that two different calls want is not certain."""
    first: Links = {}
    doubted = set()
    taken: dict[str, set[str]] = {}
    for link, certain in found:
        if link.owner not in taken:
            taken[link.owner] = {"".join(words(prop.key)) for prop in catalog.objects[link.owner].properties}
        if link.source == "declared" or "".join(words(link.field)) not in taken[link.owner]:
            place = (link.owner, link.field)
            if _call(first.setdefault(place, link)) != _call(link) or not certain:
                doubted.add(place)
    return {p: link for p, link in first.items() if p not in doubted}, {p: first[p] for p in doubted}


def _call(link: Link) -> tuple[str, str, frozenset[str]]:
    # By repr, since a constant may be a list or an object.
    return link.owner, link.operation.label, frozenset(map(repr, link.inputs))


def _is_plain(link: Link) -> bool:
    """Only parameters are filled, all from the object, which is what `as_rule` writes."""
    return all(filled.source and filled.slot[0] != "body" for filled in link.inputs)
