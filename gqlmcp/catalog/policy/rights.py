"""`[[access]]`: the catalog as it is for a caller with certain scopes."""

from dataclasses import replace

from gqlmcp.catalog.model import Catalog


def for_scopes(catalog: Catalog, scopes: frozenset[str]) -> Catalog:
    """Without the operations that need others, and without the links and batches that call them."""
    links = (
        replace(link, batch=None) if link.batch and not link.batch.operation.scopes <= scopes else link
        for link in catalog.links
        if link.operation.scopes <= scopes
    )
    return replace(
        catalog,
        operations=tuple(one for one in catalog.operations if one.scopes <= scopes),
        variants={one: others for one, others in catalog.variants.items() if one.scopes <= scopes},
        links=tuple(links),
        link_suggestions=(),
    )
