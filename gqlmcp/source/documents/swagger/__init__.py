"""A Swagger 2.0 document as OpenAPI 3.0. A malformed part passes through, for the catalog to report."""

import logging
import re
from typing import Any

from gqlmcp.catalog.openapi.document import Document, Node, as_dict, as_text
from gqlmcp.source.documents.swagger.operations import Operations
from gqlmcp.source.documents.swagger.schemas import Schemas

logger = logging.getLogger("gqlmcp")

_CONVERTED = frozenset(
    {"swagger", "host", "basePath", "schemes", "consumes", "produces"}
    | {"definitions", "parameters", "responses", "securityDefinitions"}
)
_FLOWS = {"accessCode": "authorizationCode", "application": "clientCredentials"}
_OF_A_FLOW = ("authorizationUrl", "tokenUrl", "scopes")


def from_swagger(swagger: Node, label: str) -> Node:
    """Its other files must have been folded in. It is not changed, and shares parts with the result."""
    source = Document(swagger)
    schemas = Schemas(source)
    operations = Operations(source, schemas)
    paths = {
        path: item if path.startswith("x-") else operations.path_item(item)
        for path, item in as_dict(swagger.get("paths")).items()
    }
    schemes = as_dict(swagger.get("securityDefinitions"))
    converted = {
        **operations.components(),
        "schemas": schemas.finish(),
        "securitySchemes": {name: _security_scheme(scheme) for name, scheme in schemes.items()},
    }
    if schemas.unknown_types:
        logger.warning(
            "%s has types that Swagger does not know, so any JSON passes for them: %s. "
            "An --overlay can correct them.",
            label,
            ", ".join(repr(name[:40]) for name in sorted(schemas.unknown_types)[:10]),
        )
    # Some generators write a part of OpenAPI 3 into Swagger, and refer to it.
    components = {kind: source.components(kind) | parts for kind, parts in converted.items()}
    return {
        "openapi": "3.0.3",
        "servers": [{"url": url} for url in _server_urls(swagger)],
        **{key: value for key, value in swagger.items() if key not in _CONVERTED},
        "paths": paths,
        "components": as_dict(swagger.get("components")) | components,
    }


def _server_urls(swagger: Node) -> list[str]:
    """HTTPS first, since calls carry credentials."""
    path = "/" + (as_text(swagger.get("basePath")) or "").strip("/")
    # `host` is meant to have no scheme, and often has one.
    scheme, _, host = (as_text(swagger.get("host")) or "").rpartition("://")
    if not host.strip("/"):
        return [path]
    named = re.findall(r"\bhttps?\b", f"{swagger.get('schemes')} {scheme}".lower())
    return [
        f"{each}://{host.strip('/')}{path.rstrip('/')}"
        for each in sorted(set(named), reverse=True) or ["https"]
    ]


def _security_scheme(scheme: Any) -> Any:
    match scheme:
        case {"type": "basic"}:
            return {"type": "http", "scheme": "basic", "description": scheme.get("description")}
        case {"type": "oauth2", "flow": str(flow)}:
            flows = {_FLOWS.get(flow, flow): {key: scheme[key] for key in _OF_A_FLOW if key in scheme}}
            return {"type": "oauth2", "flows": flows, "description": scheme.get("description")}
    return scheme
