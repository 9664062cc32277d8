"""Every setting, defined once. Flags, variables, TOML keys and the reference are made from these models."""

from gqlmcp.settings.loading import load_settings, services_of, slices
from gqlmcp.settings.model import SECTIONS, Settings

__all__ = ["SECTIONS", "Settings", "load_settings", "services_of", "slices"]
