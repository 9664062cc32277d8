"""`gqlmcp readiness`."""

import io
import json
import os
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gqlmcp.cli.findings import Finding, by_cause, counts_of, findings_of, show_cause
from gqlmcp.cli.output import emit, printable, write
from gqlmcp.cli.printout import STYLES, Printout
from gqlmcp.cli.start import Invocation, load_bridge
from gqlmcp.cli.summary import client_label
from gqlmcp.server.mcp.tools.names import MAX_LENGTH
from gqlmcp.server.mcp.tools.toolbox import Toolbox, context_costs
from gqlmcp.stdout import claim_stdout

if TYPE_CHECKING:
    from gqlmcp.bridge import Bridge
    from gqlmcp.schema import Readiness

NOTHING_CALLABLE = "No operation is callable. If the app adds its routes as it starts, give --lifespan."
_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_PROPERTY = _MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def run(invocation: Invocation, output: str, on_skip: bool, on_degraded: bool) -> int:
    bridge = load_bridge(invocation.settings())
    readiness = bridge.readiness()
    costs = context_costs(bridge.engine, bridge.discovery)
    prefix = f"mcp__{client_label(bridge, invocation.server or '')}__"
    if output == "json":
        saved = {"tools": list(bridge.engine.saved), "withheld": list(bridge.engine.withheld_saved)}
        report = {**readiness.as_dict(), "saved_operations": saved, "context_bytes": costs}
        report["long_tool_names"] = {"prefix": prefix, "names": _long_names(bridge, "tools", prefix)}
        emit(json.dumps(report, indent=2, ensure_ascii=False))
    elif output == "github":
        emit("\n".join(_annotations(readiness, on_skip, on_degraded)))
    else:
        write(_table(bridge, readiness, costs, prefix))
    return int(readiness.fails(on_skip=on_skip, on_degraded=on_degraded))


def _annotations(readiness: "Readiness", on_skip: bool, on_degraded: bool) -> list[str]:
    fails = {"skipped": on_skip, "degraded": on_degraded}
    lines = [_annotate(finding, fails[finding.status]) for finding in findings_of(readiness)]
    level = "error" if on_skip or on_degraded else "warning"
    down = readiness.down
    lines += (annotation(level, f"{name} is down", f"{name}: {reason}") for name, reason in down.items())
    if not down and not readiness.any_callable:
        lines.append(annotation(level, "gqlmcp", NOTHING_CALLABLE))
    counts = "".join(part if isinstance(part, str) else part[0] for part in counts_of(readiness))
    return [*lines, f"{_verdict(readiness)[0]} {counts}"]


def annotation(level: str, title: str, message: str, **place: object) -> str:
    """One of GitHub's workflow commands, which puts a finding on its line of a pull request."""
    properties = ",".join(
        f"{key}={str(value).translate(_PROPERTY)}"
        for key, value in {**place, "title": title}.items()
        if value
    )
    return printable(f"::{level} {properties}::{message.translate(_MESSAGE)}")


def _annotate(finding: Finding, fails: bool) -> str:
    level = "notice" if finding.accepted else "error" if fails else "warning"
    file = _in_repository(finding.file) if finding.file else None
    return annotation(
        level,
        f"{finding.subject} is {finding.status}",
        f"{finding.subject}: {finding.reason}\nFix: {finding.fix}",
        file=file,
        line=file and finding.line,
    )


def _in_repository(file: str) -> str:
    """GitHub reads the path from the root of the checkout, wherever the step runs."""
    root, path = Path(os.environ.get("GITHUB_WORKSPACE") or ".").resolve(), Path(file).resolve()
    return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()


def _verdict(readiness: "Readiness") -> tuple[str, str]:
    if readiness.ready:
        return "Ready.", "bold green"
    if down := readiness.down:
        return f"Not ready. Down: {', '.join(down)}.", "bold red"
    return "Not ready." if readiness.any_callable else f"Not ready. {NOTHING_CALLABLE}", "bold red"


def _table(bridge: "Bridge", readiness: "Readiness", costs: Mapping[str, Any], prefix: str) -> str:
    destination = io.TextIOWrapper(claim_stdout(), encoding="utf-8")
    page = Printout(destination)
    page.line((f"{bridge.api.catalog.title} {bridge.api.catalog.version}".strip(), "bold"))
    _services(page, readiness)
    _operations(page, readiness)
    _links(page, readiness)
    _lists(page, readiness)
    _saved(page, bridge)
    _costs(page, bridge, costs)
    _tool_names(page, bridge, prefix)
    _suggestions(page, readiness)
    if causes := by_cause(findings_of(readiness)):
        page.heading("To fix")
    for group in causes:
        show_cause(page, group)
    page.line()
    page.prose(_verdict(readiness), " ", *counts_of(readiness))
    try:
        return page.render()
    finally:
        destination.detach()


def _services(page: Printout, readiness: "Readiness") -> None:
    if readiness.services:
        page.heading("Services")
    page.rows(
        [
            (
                ("down", "red") if info.down else ("up", "green"),
                name,
                info.down or f"{info.title} {info.version}",
            )
            for name, info in readiness.services.items()
        ]
    )


def _operations(page: Printout, readiness: "Readiness") -> None:
    exposed = [one for one in readiness.operations if one.callable]
    if exposed:
        page.heading("Operations")
        page.rows([((one.status, STYLES[one.status]), one.label, one.field) for one in exposed])
    withheld: dict[str, list[str]] = {}
    for one in readiness.operations:
        if one.status == "withheld":
            withheld.setdefault(f"{one.reason} {one.fix or ''}".strip(), []).append(one.label)
    for why, labels in withheld.items():
        page.heading("Withheld.", why)
        page.rows([(("withheld", STYLES["withheld"]), label, "") for label in labels])


def _links(page: Printout, readiness: "Readiness") -> None:
    if links := readiness.links:
        page.heading("Links")
        page.rows([(link.source, f"{link.owner}.{link.field}", link.operation.label) for link in links])


def _lists(page: Printout, readiness: "Readiness") -> None:
    if lists := readiness.lists:
        page.heading("Paging")
        keys = [" ".join(f"{key}={value}" for key, value in one.keys.items()) for one in lists]
        kinds = [one.paging.convention or "none" for one in lists]
        page.rows(list(zip(kinds, (one.operation.label for one in lists), keys, strict=True)))
    if stuck := [one for one in lists if one.rule]:
        page.heading("These look paged and cannot be followed. Check each, and add it to gqlmcp.toml:")
        _tables(page, "paging", [(one.problem, one.rule or {}) for one in stuck])


def _saved(page: Printout, bridge: "Bridge") -> None:
    if bridge.settings.saved_operations is None:
        return
    engine = bridge.engine
    page.heading("Saved operations")
    page.rows(
        [(("valid", "green"), name, "") for name in engine.saved]
        + [(("withheld", STYLES["withheld"]), name, "") for name in engine.withheld_saved]
    )


def _costs(page: Printout, bridge: "Bridge", costs: Mapping[str, Any]) -> None:
    page.heading("Context that each mode costs an agent")
    for mode, parts in costs.items():
        sizes = " + ".join(f"{size:,} bytes of {part.replace('_', ' ')}" for part, size in parts.items())
        page.line(f"  {mode:13}{sizes}", ("  (in use)" if mode == bridge.discovery.mode else "", "green"))


def _long_names(bridge: "Bridge", mode: str, prefix: str) -> list[str]:
    names = Toolbox(mode, bridge.engine, bridge.discovery).names
    return [name for name in names if len(prefix + name) > MAX_LENGTH]


def _tool_names(page: Printout, bridge: "Bridge", prefix: str) -> None:
    if names := _long_names(bridge, bridge.discovery.mode, prefix):
        page.heading(f"These tool names pass {MAX_LENGTH} characters once a client adds {prefix}")
        for name in names:
            page.line(f"  {name}")
        fix = f"--max-tool-name-length {MAX_LENGTH - len(prefix)}"
        page.prose(
            ("Fix: ", "bold"), f"Pass {fix}, or use a shorter name in the client and in --name.", indent=2
        )


def _flags(page: Printout, heading: str, flag: str, selectors: Sequence[str]) -> None:
    if selectors:
        page.heading(heading)
    for index, selector in enumerate(selectors, 1):
        page.line(f"  {flag} {shlex.quote(selector)}", " \\" if index < len(selectors) else "")


def _suggestions(page: Printout, readiness: "Readiness") -> None:
    if inferred := readiness.inferred_writes:
        page.heading("Some GETs count as writes. If one only reads, add its flag:")
        page.rows([("--read", shlex.quote(selector), reason) for selector, reason in inferred.items()])
    advice = "Check each, and add the flags that are right:"
    _flags(page, f"Some writes look like reads. {advice}", "--read", readiness.read_suggestions)
    _flags(page, f"Some GETs may change something. {advice}", "--write", readiness.write_suggestions)
    _flags(
        page, f"Some path values may hold slashes. {advice}", "--slash-parameter", readiness.slash_suggestions
    )
    _flags(page, f"Some fields of answers look secret. {advice}", "--hide", readiness.hide_suggestions)
    if readiness.nested_keys:
        page.heading("These send an object inside a query or a form as JSON, which many services ignore:")
        for label in readiness.nested_keys:
            page.line(f"  {label}")
        fix = "Pass --nested-keys dots (Spring, ASP.NET), brackets or deep (Rails, PHP, Express), or json."
        page.prose(("Fix: ", "bold"), fix, indent=2)
    if readiness.link_suggestions:
        page.heading("Plausible links. Check each, and add the right ones to gqlmcp.toml:")
        _tables(page, "links", [(None, link) for link in readiness.link_suggestions])


def _tables(page: Printout, name: str, tables: Sequence[tuple[str | None, Mapping[str, Any]]]) -> None:
    """TOML to paste: `[[name]]` tables, each beneath its comment if it has one."""
    for index, (comment, keys) in enumerate(tables):
        if index:
            page.line()
        if comment:
            page.line(f"  # {comment}")
        page.line(f"  [[{name}]]")
        for key, value in keys.items():
            page.line(f"  {key} = {_toml(value)}")


def _toml(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{ " + ", ".join(f"{_toml(key)} = {_toml(item)}" for key, item in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False)
