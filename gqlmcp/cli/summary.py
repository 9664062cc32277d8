"""What `serve` says once it is up."""

import io
import logging
import platform
import re
import shlex
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from gqlmcp.cli.findings import by_cause, counts_of, findings_of, show_cause
from gqlmcp.cli.printout import Printout
from gqlmcp.credentials import basic_auth, without_secrets
from gqlmcp.server.logs import line_formatter
from gqlmcp.settings.remote import parse_pair

if TYPE_CHECKING:
    from gqlmcp.bridge import Bridge
    from gqlmcp.server.urls import Urls
    from gqlmcp.settings import Settings

MOST_CAUSES = 5
MOST_PER_CAUSE = 3


def show_summary(bridge: "Bridge", urls: "Mapping[str, Urls]") -> None:
    """`urls` is empty on stdio."""
    as_json = bridge.settings.log_format == "json"
    page = Printout(io.StringIO() if as_json else sys.stderr)
    catalog = bridge.api.catalog
    page.line()
    for name, member in bridge.members.items():
        info, source = catalog.services.get(name, catalog), member.source
        title = "is down" if member.down else f"{info.title} {info.version}"
        page.prose((f"{name}: {title}" if name else title, "bold"), (f"  from {source.label}", "dim"))
        if member.down:
            page.prose((f"{member.down} It joins once it is up.", "yellow"), indent=2)
        elif source.app is not None:
            own = f"{sys.executable} ({platform.python_version()}), in this process"
            page.line(("Python ", "dim"), (source.interpreter or own, "dim"))
    for name, served in bridge.slices.items():
        if name:
            page.heading(f"Server {name}")
        page.line()
        _addresses(page, served, urls.get(name))
        _findings(page, served)
        if name in urls:
            page.line()
            page.line("  Connect an MCP client, such as Claude Code:")
            page.line("  ", (_connect_line(name, served, urls[name]), "cyan"))
    page.line()
    text = page.render()
    if as_json:
        # A collector that reads one JSON object a line must get nothing else.
        record = logging.LogRecord("gqlmcp", logging.INFO, "", 0, text.strip(), None, None)
        text = line_formatter("json").format(record) + "\n"
    print(text, end="", file=sys.stderr, flush=True)


def _addresses(page: Printout, bridge: "Bridge", urls: "Urls | None") -> None:
    mode = (f"  ({bridge.discovery.mode} mode)", "dim")
    page.line("  MCP       ", (urls.mcp if urls else "standard input and output", "cyan"), mode)
    if urls:
        for label, url in (("GraphQL", urls.graphql), ("GraphiQL", urls.graphiql), ("App", urls.app)):
            if url:
                page.line(f"  {label:10}", (url, "cyan"))
    catalog = bridge.api.catalog
    for name, own in bridge.services.items():
        if (own.upstream or name) and name not in catalog.down:
            where = (
                without_secrets(own.upstream) if own.upstream else bridge.members[name].source.label,
                "cyan",
            )
            page.line("  Calls to  ", f"{name}: " if name else "", where)
            page.prose(_credentials(own, catalog.services.get(name, catalog).passthrough), indent=12)


def _credentials(settings: "Settings", passthrough: frozenset[str]) -> str:
    fixed = sorted({*basic_auth(settings.upstream), *settings.fixed_header_names})
    forwarded = sorted(passthrough.difference(fixed))
    sent = [f"the fixed {', '.join(fixed)}"] if fixed else []
    sent += [f"each caller's {', '.join(forwarded)}"] if forwarded else []
    told = [f"It gets these headers: {'; '.join(sent)}."] if sent else []
    told += ["It gets the fixed query of its URL."] if urlsplit(settings.upstream or "").query else []
    if names := [parse_pair(pair)[0] for pair in settings.upstream_query]:
        told.append(f"It gets the fixed {', '.join(names)} in its query.")
    if settings.upstream_cert:
        secure = (settings.upstream or "").startswith("https:")
        told.append("It gets the client certificate." if secure else "Over http://, it gets no certificate.")
    return " ".join(told) or "It gets no credentials."


def _findings(page: Printout, bridge: "Bridge") -> None:
    readiness = bridge.readiness()
    page.line()
    page.prose(*counts_of(readiness), indent=2)
    writes = [operation for operation in readiness.operations if operation.writes]
    levels = (bridge.settings, *bridge.services.values())
    if writes and not any(level.allow_mutation or level.mutation_include for level in levels):
        page.prose("Writes are off. --allow-mutation or --mutation-include exposes them.", indent=2)
    if readiness.read_suggestions:
        page.prose("Some writes look like reads. `gqlmcp readiness` suggests --read flags.", indent=2)
    if inferred := readiness.inferred_writes:
        page.prose(f"GETs that count as writes: {len(inferred)}. `gqlmcp readiness` says why.", indent=2)
    if readiness.write_suggestions:
        page.prose("Some GETs may change something. `gqlmcp readiness` suggests --write flags.", indent=2)
    causes = by_cause(finding for finding in findings_of(readiness) if not finding.accepted)
    for group in causes[:MOST_CAUSES]:
        show_cause(page, group, MOST_PER_CAUSE)
    if untold := sum(map(len, causes[MOST_CAUSES:])):
        page.prose(f"And {untold:,} more. `gqlmcp readiness` lists all, each with its fix.", indent=2)


def client_label(bridge: "Bridge", name: str = "") -> str:
    """The name that we suggest for this server in a client's settings."""
    title = name or bridge.settings.name or bridge.api.catalog.title
    return "-".join(re.findall(r"[a-z0-9]+", title.lower()))[:32].rstrip("-") or "api"


def _connect_line(name: str, bridge: "Bridge", urls: "Urls") -> str:
    line = f"claude mcp add --transport http {client_label(bridge, name)} {shlex.quote(urls.mcp)}"
    return line + (" --header 'Authorization: Bearer TOKEN'" if bridge.settings.auth_token else "")
