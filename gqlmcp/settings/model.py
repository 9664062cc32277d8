"""All sections as one model."""

from typing import Any

from pydantic import Field

from gqlmcp.settings.exposure import ExposureSettings
from gqlmcp.settings.gate import GateSettings
from gqlmcp.settings.limits import LimitSettings
from gqlmcp.settings.links import LinkSettings
from gqlmcp.settings.mcp import McpSettings
from gqlmcp.settings.paging import PagingSettings
from gqlmcp.settings.remote import RemoteSettings
from gqlmcp.settings.section import Section
from gqlmcp.settings.serving import ServingSettings
from gqlmcp.settings.target import TargetSettings


class Settings(
    TargetSettings,
    ExposureSettings,
    LinkSettings,
    PagingSettings,
    RemoteSettings,
    McpSettings,
    LimitSettings,
    GateSettings,
    ServingSettings,
):
    """The settings of one bridge."""

    servers: dict[str, dict[str, Any]] = Field(
        default_factory=dict,
        repr=False,
        description="Named slices of the app, each with settings of its own.",
    )


SECTIONS = tuple(base for base in Settings.__bases__ if issubclass(base, Section))
