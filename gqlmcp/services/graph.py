"""All that is built from one reading of the documents. A reload makes another, and changes nothing here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from graphql import ASTValidationRule

from gqlmcp.catalog import Catalog, Customize, build_catalog
from gqlmcp.errors import SettingsError, about_service
from gqlmcp.schema import Api, build_api
from gqlmcp.services.members import Members, ServiceMember
from gqlmcp.settings import Settings, services_of
from gqlmcp.source import import_attribute

if TYPE_CHECKING:
    from gqlmcp.discovery import Discovery
    from gqlmcp.engine import Engine
    from gqlmcp.upstream import AnyUpstream, Upstream

States = Mapping[str, Mapping[str, Any]]


@dataclass(eq=False)
class Graph:
    """Each part is imported and built when it is first needed."""

    members: Members
    settings: Settings
    rules: Sequence[type[ASTValidationRule]]
    customize: Customize | None
    states: States
    """The lifespan state of each service that is an app."""
    _earlier: "Mapping[str, Upstream]" = field(default_factory=dict)

    def __post_init__(self) -> None:
        if "" in self.members:
            self.settings = _as_called(self.settings, self.members[""])

    def renewed(self, members: Members) -> "Graph":
        """With the parts built that this one has, so that whatever is wrong with them shows now."""
        earlier = vars(self).get("_upstreams", self._earlier)
        graph = replace(self, members=members, _earlier=earlier)
        for part in ("api", "upstream", "engine", "discovery"):
            if self.has(part):
                getattr(graph, part)
        return graph

    def has(self, part: str) -> bool:
        return part in vars(self)

    @cached_property
    def services(self) -> dict[str, Settings]:
        """The settings of each member, in this slice."""
        named = services_of(self.settings)
        for name, own in named.items():
            own.share_tokens(self.members[name].settings)
        return {name: _as_called(own, self.members[name]) for name, own in named.items()} or {
            "": self.settings
        }

    @cached_property
    def api(self) -> Api:
        return build_api(self._single() if "" in self.members else self._joined())

    @cached_property
    def upstream(self) -> "AnyUpstream":
        from gqlmcp.upstream import JoinedUpstream

        return self._upstreams.get("") or JoinedUpstream(self._upstreams, self.states)

    @cached_property
    def engine(self) -> "Engine":
        from gqlmcp.engine import Engine
        from gqlmcp.engine.audit import AuditLog

        settings = self.settings
        rules = [*self.rules, *(_rule(path, settings) for path in settings.validation_rule)]
        server = settings.slice_name or settings.name or self.api.catalog.title
        audit = AuditLog(settings.audit_log, server) if settings.audit_log else None
        return Engine(self.api, self.upstream, settings, rules, audit)

    @cached_property
    def discovery(self) -> "Discovery":
        from gqlmcp.discovery import Discovery

        return Discovery(self.api, self.settings)

    def _single(self) -> Catalog:
        source = self.members[""].corrected
        return build_catalog(
            source.document, source.facts, self.settings, self.customize, source.document_url
        )

    def _joined(self) -> Catalog:
        from gqlmcp.catalog.services import ServiceDocument, join_catalogs

        described = {}
        for name, member in self.members.items():
            with about_service(name):
                source = member.source if member.down else member.corrected
            own = self.services[name]
            described[name] = ServiceDocument(
                source.document, source.facts, own, source.document_url, member.down
            )
        return join_catalogs(described, self.settings, self.customize)

    @cached_property
    def _upstreams(self) -> "dict[str, Upstream]":
        from gqlmcp.upstream import Upstream

        catalog = self.api.catalog
        return {
            name: Upstream(
                catalog.of_service(name) if name else catalog,
                self.services[name],
                app=member.source.app,
                base_url=member.source.base_url,
                base_paths=member.source.base_paths,
                document_url=member.source.document_url,
                pooled=member.source.facts.pooled,
                name=name,
                earlier=self._earlier.get(name),
            )
            for name, member in self.members.items()
        }


def _as_called(settings: Settings, member: ServiceMember) -> Settings:
    """The document may have named the service, and the gate must know that calls leave the process."""
    return settings.model_copy(update={"upstream": member.source.base_url or member.settings.upstream})


def _rule(path: str, settings: Settings) -> type[ASTValidationRule]:
    rule = import_attribute(path, settings.app_dir)
    if not (isinstance(rule, type) and issubclass(rule, ASTValidationRule)):
        raise SettingsError(f"--validation-rule {path} must name a subclass of graphql.ValidationRule.")
    return rule
