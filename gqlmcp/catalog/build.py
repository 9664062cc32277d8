"""An OpenAPI document, route facts and settings become a catalog."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from gqlmcp.catalog.facts import Facts
from gqlmcp.catalog.links import find_links
from gqlmcp.catalog.media_variants import media_variants
from gqlmcp.catalog.model import Catalog, Operation, Result
from gqlmcp.catalog.names import mend, pascal
from gqlmcp.catalog.openapi.bodies import body_parameters, read_body
from gqlmcp.catalog.openapi.document import (
    BrokenReference,
    Document,
    as_dict,
    as_list,
    as_text,
    is_true,
    removed_operations,
)
from gqlmcp.catalog.openapi.endpoints import Endpoint, find_endpoints, group_of_tag
from gqlmcp.catalog.openapi.parameters import ParameterReader
from gqlmcp.catalog.openapi.path_values import read_path_values
from gqlmcp.catalog.openapi.results import read_result, response_headers
from gqlmcp.catalog.openapi.schemas import ShapeReader
from gqlmcp.catalog.openapi.typenames import TypeNames
from gqlmcp.catalog.paging.attach import with_paging
from gqlmcp.catalog.path_values import PLAIN
from gqlmcp.catalog.paths import PATH_VARIABLE, bare_path, router_of, shadowed
from gqlmcp.catalog.policy.exposure import MEND_REFERENCE, Diagnosis, Exposure, marked
from gqlmcp.catalog.policy.fixing import Fixing, links_with_fixed_paths
from gqlmcp.catalog.policy.headers import HeaderPolicy
from gqlmcp.catalog.policy.hiding import with_hidden_fields
from gqlmcp.catalog.policy.identity import free_keys
from gqlmcp.catalog.policy.overrides import (
    Changes,
    Customize,
    aliased,
    changed,
    changes_by_operation,
    settle_clashes,
)
from gqlmcp.catalog.policy.selectors import select_any, select_variable
from gqlmcp.catalog.policy.shared import Among, narrowed
from gqlmcp.catalog.status import Judge
from gqlmcp.settings import Settings

_UNREAD = Result("any")


def build_catalog(
    document: Mapping[str, Any],
    facts: Facts,
    settings: Settings,
    customize: Customize | None = None,
    document_url: str | None = None,
) -> Catalog:
    catalog = read_catalog(document, facts, settings, customize, document_url, Among())
    return links_with_fixed_paths(find_links(catalog, document, settings))


def read_catalog(
    document: Mapping[str, Any],
    facts: Facts,
    settings: Settings,
    customize: Customize | None,
    document_url: str | None,
    among: Among,
) -> Catalog:
    """All but the links."""
    source, service, top = Document(document), among.service, among.top
    endpoints = {_outline(item, service): item for item in find_endpoints(source, facts, service)}
    overrides = narrowed(settings, top, list(endpoints), ["overrides"]).overrides
    changes = changes_by_operation(overrides, list(endpoints))
    endpoints = {aliased(outline, changes.get(outline.label)): item for outline, item in endpoints.items()}
    settings = narrowed(settings, top, list(endpoints))
    for name in settings.slash_parameter:
        select_variable(name, list(endpoints), "--slash-parameter")
    hidden = {key for key, item in endpoints.items() if item.facts.hidden}
    exposure = Exposure(list(endpoints), hidden, settings, top)
    headers = HeaderPolicy(source, settings, document_url)
    fixing = Fixing(settings.overrides, list(endpoints))
    names = TypeNames(source, pascal(service), among.taken)
    reader = _OperationReader(source, endpoints, facts, settings, headers, fixing, names)
    read = [reader.read(exposure.classified(outline), endpoint) for outline, endpoint in endpoints.items()]
    read = [fixing.applied(operation, reader.shapes.objects) for operation in read]
    fixing.check_names({outline.label: item.node for outline, item in endpoints.items()}, source)
    if settings.hide:
        read = with_hidden_fields(settings.hide, read, reader.shapes.objects, source, names, among)
    judge = Judge(read, reader.shapes.objects)
    judged = list(map(judge.judged, read, (item.from_fastapi for item in endpoints.values())))
    nodes = {item.key: item.node for item in endpoints.values()}
    judged = with_paging(judged, reader.shapes.objects, source, nodes, settings.paging)
    info = as_dict(document.get("info"))
    operations = tuple(_overridden(judged, changes, customize))
    return Catalog(
        title=as_text(info.get("title")) or "API",
        version=str(info.get("version") or ""),
        description=as_text(info.get("description")),
        operations=operations,
        objects=reader.shapes.objects,
        router=reader.router,
        passthrough=headers.passthrough,
        groups=_group_descriptions(document, judged, service),
        variants=media_variants(operations),
    )


class _OperationReader:
    def __init__(
        self,
        document: Document,
        outlines: Mapping[Operation, Endpoint],
        facts: Facts,
        settings: Settings,
        headers: HeaderPolicy,
        fixing: Fixing,
        names: TypeNames,
    ) -> None:
        self._fixing = fixing
        self._document = document
        self._nested_keys = settings.nested_keys
        self._any_body = {item.label for item in select_any(settings.any_body, list(outlines), "--any-body")}
        endpoints = list(outlines.values())
        self._path_values = (
            {} if facts.router else read_path_values(endpoints, document, settings.slash_parameter)
        )
        removed = {
            key: dict.fromkeys(PATH_VARIABLE.findall(key[1]), PLAIN)
            for key in removed_operations(document.root)
        }
        self.router = facts.router or router_of({**removed, **self._path_values})
        self._shadowed = set() if facts.router else shadowed(self.router)
        from_fastapi = 2 * sum(item.from_fastapi for item in endpoints) > len(endpoints)
        self.shapes = ShapeReader(document, honour_access=not (facts.router or from_fastapi), names=names)
        self._headers = headers
        self._parameters = ParameterReader(document, self.shapes, self._headers, settings.slash_parameter)

    def read(self, operation: Operation, endpoint: Endpoint) -> Operation:
        """The schemas of a withheld operation are never read, so nothing of them can show."""
        if operation.status == "withheld":
            return operation
        if finding := self._obstacle(endpoint):
            return marked(operation, "skipped", finding)
        parameters = self._parameters.read(
            endpoint, self._path_values.get(endpoint.key), self._fixing.names(operation)
        )
        body = read_body(endpoint, self._document, self.shapes, operation.label in self._any_body)
        if body and not (body := self._headers.identity.closed_body(body, self.shapes.objects)):
            parameters.obstacle = free_keys("Its form")
        result = read_result(endpoint, self._document, self.shapes)
        if reported := self._headers.reported(response_headers(endpoint, self._document)):
            others = tuple(replace(other, headers=reported) for other in result.others)
            result = replace(result, headers=reported, others=others)
        operation = replace(
            operation,
            parameters=(*parameters.arguments.values(), *(body_parameters(body) if body else ())),
            # FastAPI reads neither dots nor brackets.
            nested_keys=self._nested_keys or ("json" if endpoint.from_fastapi else None),
            credentials=tuple(parameters.credentials),
            body=body,
            result=result,
        )
        if parameters.obstacle:
            return marked(operation, "skipped", parameters.obstacle)
        flaw = Diagnosis(*endpoint.facts.degraded) if endpoint.facts.degraded else parameters.flaw
        return marked(operation, "degraded", flaw) if flaw else operation

    def _obstacle(self, endpoint: Endpoint) -> Diagnosis | None:
        if endpoint.facts.problem:
            return Diagnosis(*endpoint.facts.problem)
        if not endpoint.path.startswith("/"):
            return Diagnosis(
                "Its path does not start with a slash.", "Mend the path, in the document or with --overlay."
            )
        if (endpoint.method, bare_path(endpoint.path)) in self._shadowed:
            return Diagnosis(
                "An earlier path differs only in the names of its variables, so a call could reach either.",
                "Give the two paths a literal segment that differs, or remove one with --overlay.",
            )
        try:
            endpoint.node = self._document.resolve(endpoint.node)
        except BrokenReference as error:
            return Diagnosis(str(error), MEND_REFERENCE)
        return None


def _outline(endpoint: Endpoint, service: str) -> Operation:
    """As much of an operation as selectors need."""
    node, facts = endpoint.node, endpoint.facts
    operation_id = as_text(node.get("operationId"))
    summary = as_text(node.get("summary"))
    if endpoint.from_fastapi and summary and pascal(summary).lower() == pascal(endpoint.function).lower():
        # FastAPI makes a summary of the function's name, so it says nothing new.
        # Keep it only if it has non-ASCII letters, which the field's name has lost.
        summary = None if summary.isascii() else summary
    return Operation(
        endpoint.method,
        endpoint.path,
        endpoint.group,
        endpoint.name,
        writes=False,
        status="typed",
        result=_UNREAD,
        summary=summary,
        description=as_text(node.get("description")),
        tags=endpoint.tags,
        operation_id=operation_id,
        aliases=tuple(dict.fromkeys(filter(None, (endpoint.function, operation_id)))),
        deprecated=is_true(node.get("deprecated")),
        file=facts.file,
        line=facts.line,
        service=service,
    )


def _overridden(
    operations: list[Operation], changes: Mapping[str, Changes], customize: Customize | None
) -> list[Operation]:
    results = [changed(operation, changes.get(operation.label)) for operation in operations]
    if customize:
        results = [changed(item, customize(item)) if item.callable else item for item in results]
    renamed = {new.label for old, new in zip(operations, results, strict=True) if new.name != old.name}
    return settle_clashes(results, renamed)


def _group_descriptions(
    document: Mapping[str, Any], operations: list[Operation], service: str
) -> dict[tuple[str, ...], str]:
    """A tag in another script describes its group, whose name is only its code points."""
    descriptions = {
        item.group: item.tags[0] for item in operations if item.tags and not item.tags[0].isascii()
    }
    for tag in map(as_dict, as_list(document.get("tags"))):
        if text := as_text(tag.get("description")) or as_text(tag.get("summary")):
            group = group_of_tag(str(tag.get("name")))
            descriptions[(mend(service), *group) if service and group else group] = text
    return descriptions
