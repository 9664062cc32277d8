"""Several services in one graph: the `[services.NAME]` tables."""

import re
from collections.abc import Mapping
from typing import Any

from gqlmcp.errors import SettingsError
from gqlmcp.settings.exposure import ExposureSettings
from gqlmcp.settings.limits import CallLimits
from gqlmcp.settings.model import Settings
from gqlmcp.settings.paging import PagingSettings
from gqlmcp.settings.remote import RemoteSettings
from gqlmcp.settings.target import TargetSettings
from gqlmcp.settings.values import is_list

_SECTIONS = (TargetSettings, ExposureSettings, PagingSettings, RemoteSettings, CallLimits)
SERVICE_KEYS = frozenset(
    {"infer_links", "forward_gate_token"}.union(*(section.model_fields for section in _SECTIONS))
)
NEVER_SHARED = frozenset(
    {"target", "extra_document", "overlay", "passthrough_header", *RemoteSettings.model_fields}
)
"""Where calls go and what they carry. Set for all services, one's credential would reach the others."""
NARROWING = frozenset({"include", "include_tag", "allow_mutation", "mutation_include"})
"""Filters that apply at both levels: an operation must pass the top level's and its service's."""
ADDED = frozenset(
    name
    for section in (ExposureSettings, PagingSettings)
    for name, field in section.model_fields.items()
    if is_list(field) and name not in NARROWING | NEVER_SHARED
)
"""Lists in which a service's items follow those of the top level."""


def service_values(settings: Settings, name: str, own: Mapping[str, Any]) -> dict[str, Any]:
    """One service's own keys, over what it takes from the top level."""
    _check(settings, name, own)
    given = settings.model_fields_set - NARROWING - NEVER_SHARED - {"servers", "services", "links"}
    values = {key: getattr(settings, key) for key in given}
    added = {
        key: (*values[key], *own[key]) for key in ADDED & given if isinstance(own.get(key), list | tuple)
    }
    values |= {**own, **added}
    if settings.no_passthrough:
        values["no_passthrough"] = True
    if values.get("passthrough_header") is None:
        values["passthrough_header"] = ()
    if not isinstance(own["target"], str):
        del values["target"]  # A program has given the app itself.
    return values


def _check(settings: Settings, name: str, own: Mapping[str, Any]) -> None:
    if not re.fullmatch(r"[A-Za-z][\w-]*", name, re.ASCII):
        raise SettingsError(
            f"The service name {name!r} becomes a field. Use a letter, then letters, digits, - and _."
        )
    if twins := [other for other in settings.services if other != name and _plain(other) == _plain(name)]:
        raise SettingsError(f"The services {name!r} and {twins[0]!r} would share their types. Rename one.")
    if settings.target:
        raise SettingsError(
            "There are both a target and [services] tables. Leave the target out, give it a table, "
            "or pick other settings with --config."
        )
    if shared := sorted(key for key in NEVER_SHARED if getattr(settings, key)):
        raise SettingsError(
            f"{shared[0]!r} belongs to one service, and is set for all. "
            "Move it into the [services.NAME] table of the service that it is for."
        )
    if foreign := sorted(own.keys() - SERVICE_KEYS):
        raise SettingsError(
            f"{foreign[0]!r} is for the whole graph, so service {name!r} cannot set it. "
            "Move it to the top level, above the first [services] table."
        )
    target = own.get("target")
    if not (callable(target) or (isinstance(target, str) and target.strip())):
        raise SettingsError(f"Service {name!r} needs a target: module:attr, an OpenAPI URL or a file.")


def _plain(name: str) -> str:
    return re.sub("[-_]", "", name.lower())
