"""All sections as one model."""

from typing import Any, Self

from pydantic import Field, PrivateAttr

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
    services: dict[str, dict[str, Any]] = Field(
        default_factory=dict,
        repr=False,
        description="Named services, each with its target and settings, served as one graph.",
    )
    _slice_name: str | None = PrivateAttr(None)

    @property
    def slice_name(self) -> str | None:
        """Set where these are the settings of one of the `servers`."""
        return self._slice_name

    def named(self, slice_name: str) -> Self:
        self._slice_name = slice_name
        return self


SECTIONS = tuple(base for base in Settings.__bases__ if issubclass(base, Section))
