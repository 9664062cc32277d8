"""Where the calls to a remote service go."""

from __future__ import annotations

import logging
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urljoin, urlsplit

from gqlmcp.catalog.facts import OperationKey, RouteFacts
from gqlmcp.catalog.openapi.document import as_dict, as_list, operations_of
from gqlmcp.catalog.paths import PATH_VARIABLE
from gqlmcp.errors import SettingsError, did_you_mean
from gqlmcp.origins import origin

if TYPE_CHECKING:
    from gqlmcp.settings import Settings

logger = logging.getLogger("gqlmcp")


def base_path(document: Mapping[str, Any]) -> str:
    return next((urlsplit(url).path.rstrip("/") for url in _server_urls(document, {})), "")


def base_url(document: Mapping[str, Any], document_url: str | None, settings: Settings) -> str | None:
    """`--upstream`; else the origin of the document's URL, with its server's path; else its first server."""
    servers = _server_urls(document, _given_variables(document, settings))
    if settings.upstream:
        return _completed(settings.upstream, servers[0] if servers else "")
    if document_url is None:
        first = servers[0] if servers else ""
        return first.rstrip("/") if re.fullmatch(r"https?://[^{}]+", first, re.IGNORECASE) else None
    # A document may name any host, and only the operator says where credentials go.
    home = origin(document_url)
    servers = [urljoin(document_url, server) for server in servers or ["/"]]
    path = urlsplit(next((server for server in servers if origin(server) == home), servers[0])).path
    # A password in the document's URL is for the same service.
    service = urlsplit(document_url)
    return None if PATH_VARIABLE.search(path) else f"{service.scheme}://{service.netloc}{path.rstrip('/')}"


def _completed(upstream: str, server: str) -> str:
    """`--upstream` replaces the server. A bare origin completes one that is only a path."""
    given, usual = urlsplit(upstream), urlsplit(server)
    path = usual.path.rstrip("/")
    if given.path or not path or PATH_VARIABLE.search(path):
        return upstream
    if not usual.netloc and path.startswith("/"):
        return given._replace(path=path).geturl()
    logger.warning(
        "Calls go to %(origin)s/..., without the base path of the document's server. "
        "If the service expects it, give --upstream %(origin)s%(path)s; if not, end it with a slash.",
        {"origin": origin(upstream), "path": path},
    )
    return upstream


def own_servers(
    document: dict[str, Any], url: str | None, settings: Settings
) -> tuple[dict[OperationKey, str], dict[OperationKey, RouteFacts]]:
    """Of operations with a server of their own: the base path if it is on the usual host, else the problem.

    At the usual server, their path could be another operation.
    """
    given = _given_variables(document, settings)
    usual = [server.rstrip("/") for server in _server_urls(document, given)] or [""]
    hosts = {"", *(urlsplit(server).netloc for server in usual), urlsplit(url or "").netloc}
    base_paths, facts = {}, {}
    for method, path, item, operation in operations_of(document):
        own = [server.rstrip("/") for server in _server_urls(operation, given) or _server_urls(item, given)]
        if not own or any(server in usual for server in own):
            continue
        near = [parts.path for parts in map(urlsplit, own) if parts.netloc in hosts]
        if moved := [
            new for new in (_rebased(url or usual[0], usual[0], each) for each in near) if new is not None
        ]:
            base_paths[method, path] = moved[0]
        elif not settings.upstream:
            problem = (f"It has a server of its own, {own[0]}.", "Serve it with that server as --upstream.")
            facts[method, path] = RouteFacts("", problem=problem)
    return base_paths, facts


def _rebased(url: str, usual: str, own_path: str) -> str | None:
    """The URL's path, with an operation's own in place of the usual server's; None if it holds no such."""
    path, usual_path = urlsplit(url).path.rstrip("/"), urlsplit(usual).path
    plain = own_path[:1] in ("", "/") and not PATH_VARIABLE.search(own_path)
    return (
        path.removesuffix(usual_path) + quote(own_path, "/%:@")
        if plain and path.endswith(usual_path)
        else None
    )


def _servers(holder: Mapping[str, Any]) -> list[tuple[str, dict[str, Any]]]:
    """The URL and the variables of each server that is well formed."""
    servers = []
    for server in as_list(holder.get("servers")):
        if isinstance(server, dict) and isinstance(server.get("url"), str):
            declared = as_dict(server.get("variables")).items()
            servers.append(
                (server["url"].strip(), {name: item for name, item in declared if isinstance(item, dict)})
            )
    return servers


def _server_urls(holder: Mapping[str, Any], given: Mapping[str, str]) -> list[str]:
    urls = []
    for url, variables in _servers(holder):
        defaults = {name: str(item["default"]) for name, item in variables.items() if "default" in item}
        for name, value in {**defaults, **given}.items():
            url = url.replace(f"{{{name}}}", value)
        with suppress(ValueError):
            urls.append(urlsplit(url).geturl())
    return urls


def _given_variables(document: Mapping[str, Any], settings: Settings) -> dict[str, str]:
    known: dict[str, Any] = {}
    for url, variables in reversed(_servers(document)):
        known |= {name: variables.get(name, {}).get("enum") for name in PATH_VARIABLE.findall(url)}
    given = {}
    for pair in settings.server_variable:
        name, equals, value = pair.partition("=")
        if not equals:
            raise SettingsError(f"--server-variable takes NAME=VALUE, not {pair!r}.")
        if name not in known:
            raise SettingsError(
                f"The document's servers have no variable {name!r}.{did_you_mean(name, known)}"
            )
        if isinstance(known[name], list) and value not in (allowed := [str(item) for item in known[name]]):
            raise SettingsError(f"The server variable {name!r} must be one of {', '.join(allowed)}.")
        given[name] = value
    return given
