"""The places where settings are written: keywords, flags, variables and files."""

import os
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from gqlmcp.errors import SettingsError, did_you_mean
from gqlmcp.settings.model import Settings
from gqlmcp.settings.values import (
    LINES,
    PHRASES,
    is_list,
    overlaid,
    read_value,
    rule_model,
    with_known_keys,
)

PREFIX = "GQLMCP_"
COMMAND_VARIABLES = ("GQLMCP_CONFIG", "GQLMCP_SERVER")
"""These choose among settings, so the command line reads them itself."""

# Kubernetes describes each Service in variables, and a Service may well be named gqlmcp or gqlmcp-x.
_SERVICE_LINK = re.compile(
    r"\w+_(SERVICE_HOST|SERVICE_PORT(_\w+)?|PORT_\d+_(TCP|UDP|SCTP)(_\w+)?)=|\w+_PORT=(tcp|udp|sctp)://"
)


@dataclass
class Layer:
    """What one place sets, and how a message names the spot where each value was written."""

    values: dict[str, Any] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)
    servers: dict[str, "Layer"] = field(default_factory=dict)

    def put(self, name: str, value: Any, label: str) -> None:
        value = read_value(name, Settings.model_fields[name], value, label)
        if name != "servers":
            self.values[name], self.labels[name] = value, label
            return
        if not isinstance(value, Mapping) or not all(isinstance(one, Mapping) for one in value.values()):
            raise SettingsError(f"{label} must hold one table for each server, as in [servers.billing].")
        for server, table in value.items():
            where = label.removeprefix("'servers'") if label.startswith("'") else f" in {label}"
            self.servers[server] = table_layer(table, f" for server {server!r}{where}")

    def update(self, above: "Layer") -> None:
        self.values = overlaid(self.values, above.values)
        self.labels |= above.labels
        for name, layer in above.servers.items():
            self.servers.setdefault(name, Layer()).update(layer)


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def table_layer(table: Mapping[str, Any], where: str = "") -> Layer:
    """Keywords, or a table of a file."""
    layer = Layer()
    for name, value in with_known_keys(table, Settings.model_fields, where).items():
        layer.put(name, value, f"{name!r}{where}")
    return layer


def flag_layer(flags: Mapping[str, Any]) -> Layer:
    layer = Layer()
    for name, value in flags.items():
        info, label = Settings.model_fields[name], flag_of(name)
        if is_list(info) and not rule_model(info) and name not in PHRASES | LINES:
            value = [item for text in value for item in read_value(name, info, text, label)]
        layer.put(name, value, label)
    return layer


def variable_layer(servers: Collection[str]) -> Layer:
    """The `GQLMCP_*` variables. `GQLMCP_SERVERS__NAME__KEY` sets one key of one named server."""
    layer = Layer()
    for variable, text in sorted(os.environ.items()):
        if not variable.startswith(PREFIX) or variable in COMMAND_VARIABLES:
            continue
        if _SERVICE_LINK.match(f"{variable}={text}"):
            continue
        name, owner = variable.removeprefix(PREFIX).lower(), layer
        if nested := re.fullmatch(r"servers__(.+)__(.+)", name):
            server = _server_named(nested[1], [*servers, *layer.servers], variable)
            name, owner = nested[2], layer.servers.setdefault(server, Layer())
        _put_variable(owner, name, text.strip(), variable)
    return layer


def _server_named(word: str, servers: Collection[str], variable: str) -> str:
    """A variable cannot add a server: a slip in its name would serve the whole app unfiltered."""
    for server in servers:
        if server.lower().replace("-", "_") == word:
            return server
    raise SettingsError(f"{variable} names no server of the settings.{did_you_mean(word, servers)}")


def _put_variable(layer: Layer, name: str, text: str, variable: str) -> None:
    if name not in Settings.model_fields:
        prefix = variable[: -len(name)] if name else variable
        # The prefix is left out of the comparison, where it would make all names look alike.
        hint = did_you_mean(name.upper(), map(str.upper, Settings.model_fields))
        hint = hint.replace("'", f"'{prefix}", 1)
        raise SettingsError(f"Unknown variable {variable}.{hint}")
    if text or name == "graphiql_path":
        layer.put(name, text, variable)
    elif name.startswith(("auth_", "jwt_")):
        # Elsewhere empty means unset, but a secret that failed to arrive must not open the gate.
        raise SettingsError(f"{variable} is empty. Give it a value, or unset it to do without.")
