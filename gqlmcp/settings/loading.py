"""Settings from their sources, in order of precedence."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from gqlmcp.errors import SettingsError, did_you_mean
from gqlmcp.settings.files import file_layer
from gqlmcp.settings.layers import Layer, table_layer, variable_layer
from gqlmcp.settings.model import Settings
from gqlmcp.settings.servers import EXCLUSIONS, PROCESS_WIDE, slice_values
from gqlmcp.settings.services import service_values
from gqlmcp.settings.values import is_list

# Pydantic's words for these speak of Python, and settings are written in TOML and in shells.
_PROBLEMS = {
    "tuple_type": "should be a list",
    "dict_type": "should be a table",
    "model_type": "should be a table",
    "path_type": "should be a path",
    "string_type": "should be text, in quotes",
    "missing": "is missing",
    **dict.fromkeys(("bool_parsing", "bool_type"), "should be true or false"),
    **dict.fromkeys(("int_parsing", "int_type", "int_from_float"), "should be a whole number"),
    **dict.fromkeys(("float_parsing", "float_type"), "should be a number"),
}
_SHOWN = ("int_", "float_", "bool_", "literal_", "greater_", "less_")
"""The kinds of error that show the value. No setting of these types is a secret."""


def load_settings(given: Mapping[str, Any]) -> Settings:
    """Keywords, over the `GQLMCP_*` variables, over the defaults. A list that is None is not given."""
    lists = {name for name, field in Settings.model_fields.items() if is_list(field)}
    return resolve(table_layer({k: v for k, v in given.items() if v is not None or k not in lists}))


def resolve(given: Layer, files: Sequence[Path] = (), server: str | None = None) -> Settings:
    """The given values, over the variables, over the files. `server` picks one named server."""
    merged = Layer()
    for path in files:
        merged.update(file_layer(path))
    above = variable_layer(merged, given)
    above.update(given)
    if merged.services or ("target" in merged.values and "target" not in above.values):
        merged.values.setdefault("app_dir", files[-1].parent)
    merged.update(above)
    if server is not None:
        _pick(merged, server, given)

    services = {name: _with_nested(own) for name, own in merged.services.items()}
    settings = _validate(merged.values | ({"services": services} if services else {}), merged.labels)
    _check_services(settings, merged)
    for name, own in merged.servers.items():
        values = slice_values(settings, name, _with_nested(own))
        checked = _validate(values, merged.labels | own.labels, f"For server {name!r}: ")
        _check_services(checked, merged)
        if name == server:
            return checked.named(name)
    return settings.model_copy(update={"servers": {name: own.values for name, own in merged.servers.items()}})


def slices(settings: Settings) -> dict[str, Settings]:
    """The whole settings of each named server."""
    return {
        name: _validate(slice_values(settings, name, own), {}).named(name)
        for name, own in settings.servers.items()
    }


def services_of(settings: Settings) -> dict[str, Settings]:
    """The whole settings of each named service."""
    tables = settings.services.items()
    return {name: _validate(service_values(settings, name, own), {}) for name, own in tables}


def _check_services(settings: Settings, merged: Layer) -> None:
    for name, own in merged.services.items():
        values = service_values(settings, name, settings.services[name])
        _validate(values, merged.labels | own.labels, f"For service {name!r}: ")


def _with_nested(table: Layer) -> dict[str, Any]:
    """Its values, with a key for any `servers` or `services` nested in it, so that these are refused."""
    return table.values | {kind: {} for kind, inner in table.tables().items() if inner}


def _pick(merged: Layer, server: str, given: Layer) -> None:
    """What is given for one chosen server wins over that server's own table."""
    if server not in merged.servers:
        known = ", ".join(merged.servers) or "none"
        hint = did_you_mean(server, merged.servers)
        raise SettingsError(f"No server is named {server!r}.{hint} The [servers] tables name: {known}.")
    names = given.values.keys() - PROCESS_WIDE - set(EXCLUSIONS)
    merged.servers[server].update(Layer({name: given.values[name] for name in names}, given.labels))


def _validate(values: Mapping[str, Any], labels: Mapping[str, str], whose: str = "") -> Settings:
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        first = error.errors(include_url=False)[0]
        if first["loc"]:
            raise SettingsError(_describe(first, labels)) from None
        raise SettingsError(f"{whose}{first['msg'].removeprefix('Value error, ').rstrip('.')}.") from None


def _describe(error: ErrorDetails, labels: Mapping[str, str]) -> str:
    problem = _PROBLEMS.get(error["type"]) or error["msg"].removeprefix("Input ")
    name, *inside = error["loc"]
    label = labels.get(str(name), repr(name))
    for part in inside:
        label = f"item {part + 1} of {label}" if isinstance(part, int) else f"{part!r} of {label}"
    if problem.startswith("Value error, ") or problem[0].isupper():
        return f"Bad value for {label}: {problem.removeprefix('Value error, ').rstrip('.')}."
    shown = error["type"].startswith(_SHOWN) and isinstance(error["input"], str | int | float)
    return f"The value of {label} {problem}" + (f", not {error['input']!r}." if shown else ".")
