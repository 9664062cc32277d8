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
    services: dict[str, "Layer"] = field(default_factory=dict)

    def tables(self) -> dict[str, dict[str, "Layer"]]:
        return {"servers": self.servers, "services": self.services}

    def put(self, name: str, value: Any, label: str) -> None:
        value = read_value(name, Settings.model_fields[name], value, label)
        if name == "target" and isinstance(value, list | tuple) and value:
            self.put("extra_document", [_as_text(one) for one in value[1:]], label)
            value = value[0]
        if name not in self.tables():
            self.values[name], self.labels[name] = _as_text(value) if name == "target" else value, label
            return
        kind = name.removesuffix("s")
        if not isinstance(value, Mapping) or not all(isinstance(one, Mapping) for one in value.values()):
            raise SettingsError(f"{label} must hold one table for each {kind}, as in [{name}.billing].")
        for key, table in value.items():
            where = label.removeprefix(repr(name)) if label.startswith("'") else f" in {label}"
            self.tables()[name][key] = table_layer(table, f" for {kind} {key!r}{where}")

    def update(self, above: "Layer") -> None:
        self.values = overlaid(self.values, above.values)
        self.labels |= above.labels
        for kind, tables in above.tables().items():
            for name, layer in tables.items():
                self.tables()[kind].setdefault(name, Layer()).update(layer)


def _as_text(target: Any) -> Any:
    return os.fspath(target) if isinstance(target, os.PathLike) else target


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


def variable_layer(*others: Layer) -> Layer:
    """The `GQLMCP_*` variables. `GQLMCP_SERVERS__NAME__KEY` and `GQLMCP_SERVICES__NAME__KEY` set one key."""
    layer = Layer()
    for variable, text in sorted(os.environ.items()):
        if not variable.startswith(PREFIX) or variable in COMMAND_VARIABLES:
            continue
        if _SERVICE_LINK.match(f"{variable}={text}"):
            continue
        name, owner = variable.removeprefix(PREFIX).lower(), layer
        if nested := re.fullmatch(r"(servers|services)__(.+)__(.+)", name):
            kind, word, name = nested.groups()
            known = [table for other in (*others, layer) for table in other.tables()[kind]]
            owner = layer.tables()[kind].setdefault(_table_named(kind, word, known, variable), Layer())
        _put_variable(owner, name, text.strip(), variable)
    return layer


def _table_named(kind: str, word: str, known: Collection[str], variable: str) -> str:
    """A variable cannot add a server: a slip in its name would serve the whole app unfiltered."""
    for name in known:
        if name.lower().replace("-", "_") == word:
            return name
    if kind == "services" and os.environ.get(f"{PREFIX}SERVICES__{word.upper()}__TARGET"):
        return word
    raise SettingsError(f"{variable} names no {kind[:-1]} of the settings.{did_you_mean(word, known)}")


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
