"""The catalogs of several services as one. Each is read as if it stood alone, under its name."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from gqlmcp.catalog.build import read_catalog
from gqlmcp.catalog.facts import Facts
from gqlmcp.catalog.links import FoundLinks, joined_links
from gqlmcp.catalog.model import Catalog, ServiceInfo
from gqlmcp.catalog.names import mend, pascal
from gqlmcp.catalog.policy.fixing import links_with_fixed_paths
from gqlmcp.catalog.policy.overrides import Customize
from gqlmcp.catalog.policy.shared import Among, check_hiding, check_shared
from gqlmcp.catalog.shapes import Object
from gqlmcp.errors import about_service
from gqlmcp.settings import Settings


@dataclass(frozen=True)
class ServiceDocument:
    """What one service's catalog is read from."""

    document: Mapping[str, Any]
    facts: Facts
    settings: Settings
    document_url: str | None = None
    down: str | None = None


def join_catalogs(
    services: Mapping[str, ServiceDocument], settings: Settings, customize: Customize | None = None
) -> Catalog:
    found: dict[str, FoundLinks] = {}
    objects: dict[str, Object] = {}
    hiding: set[str] = set()
    # `shop` with `AdminUser` and `shop_admin` with `User` want one name, and the order of tables is no rule.
    for name, one in sorted(services.items()):
        if not one.down:
            among = Among(name, settings, objects, hiding)
            with about_service(name):
                part = read_catalog(one.document, one.facts, one.settings, customize, one.document_url, among)
                found[name] = FoundLinks(part, one.document, one.settings, name)
            objects |= {
                key: replace(item, name=pascal(name) + item.name) for key, item in part.objects.items()
            }
    parts = {name: found[name].catalog for name in services if name in found}
    catalog = Catalog(
        title=", ".join(services),
        version="",
        description=None,
        operations=tuple(operation for part in parts.values() for operation in part.operations),
        objects=objects,
        router=(),
        passthrough=frozenset().union(*(part.passthrough for part in parts.values())),
        groups={group: text for name, part in parts.items() for group, text in _groups(name, part).items()},
        variants={main: others for part in parts.values() for main, others in part.variants.items()},
        services={name: _info(name, parts.get(name), one.down) for name, one in services.items()},
    )
    check_shared(settings, catalog.operations, catalog.down)
    check_hiding(settings, hiding, catalog.down)
    return links_with_fixed_paths(joined_links(catalog, found, settings))


def _groups(name: str, part: Catalog) -> dict[tuple[str, ...], str]:
    return {(mend(name),): part.title, **part.groups}


def _info(name: str, part: Catalog | None, down: str | None) -> ServiceInfo:
    if part is None:
        return ServiceInfo(name, "", down=down)
    return ServiceInfo(part.title, part.version, part.router, part.passthrough)
