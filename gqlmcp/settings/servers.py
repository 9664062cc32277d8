"""Named slices of one app: the `[servers.NAME]` tables."""

import re
from collections.abc import Mapping
from typing import Any

from gqlmcp.errors import SettingsError
from gqlmcp.settings.model import Settings
from gqlmcp.settings.serving import ServingSettings
from gqlmcp.settings.target import TargetSettings
from gqlmcp.settings.values import overlaid

PATHS = ("mcp_path", "graphql_path", "graphiql_path")
_SECTIONS_OF_THE_PROCESS = frozenset({*TargetSettings.model_fields, *ServingSettings.model_fields})
PROCESS_WIDE = _SECTIONS_OF_THE_PROCESS - {*PATHS, "graphiql_assets"} | {
    "upstream",
    "max_bytes_in_flight",
    "servers",
    "services",
}
EXCLUSIONS = ("exclude", "exclude_tag", "hide", "access", "confirm")
_GATES = (("auth_token",), ("jwt_",), ("auth_provider", "auth_options"))


def slice_values(settings: Settings, name: str, own: Mapping[str, Any]) -> dict[str, Any]:
    """The top-level settings, with one server's own keys over them."""
    if not re.fullmatch(r"[A-Za-z0-9][\w-]*", name, re.ASCII):
        raise SettingsError(f"The server name {name!r} goes into URLs. Use letters, digits, - and _.")
    if shared := sorted(PROCESS_WIDE.intersection(own)):
        raise SettingsError(
            f"All servers share {shared[0]!r}, so server {name!r} cannot set it. Move it to the top level, "
            "above the first [servers] table."
        )
    replaced = _replaced_gates(own)
    values = {
        key: getattr(settings, key)
        for key in settings.model_fields_set - {"servers"}
        if not key.startswith(replaced)
    }
    values |= {key: f"/{name}{path}" for key in PATHS if (path := getattr(settings, key))}
    values = overlaid(values, own)
    # Exclusion wins: a server can withhold more than the top level does, never less.
    for key in EXCLUSIONS:
        if isinstance(own.get(key), list | tuple):
            values[key] = (*getattr(settings, key), *own[key])
    # An argument that the top level fixes or hides stays so, though a server may give it another value.
    if isinstance(own.get("overrides"), list | tuple):
        closing = [one for one in settings.overrides if one.arguments or one.hide_arguments]
        kept = [
            {key: getattr(one, key) for key in ("select", "arguments", "hide_arguments")} for one in closing
        ]
        values["overrides"] = (*kept, *own["overrides"])
    return values


def _replaced_gates(own: Mapping[str, Any]) -> tuple[str, ...]:
    """A server that names one kind of gate does not inherit the other kinds."""
    others = [gate for gate in _GATES if not any(key.startswith(gate) for key in own)]
    return () if len(others) == len(_GATES) else tuple(prefix for gate in others for prefix in gate)
