"""What the API costs an agent in context."""

from typing import TYPE_CHECKING

from gqlmcp import jsonio
from gqlmcp.server.mcp.tools.toolbox import Toolbox
from gqlmcp.settings import Settings

if TYPE_CHECKING:
    from gqlmcp.discovery import Discovery
    from gqlmcp.engine import Engine


def context_costs(engine: "Engine", discovery: "Discovery", settings: Settings) -> dict[str, dict[str, int]]:
    """For each mode, the bytes that an agent reads before its first call, by part."""
    costs = {}
    for mode in ("simple", "progressive", "tools"):
        toolbox = Toolbox(mode, engine, discovery)
        costs[mode] = {"tool_list": len(jsonio.dumps([toolbox[name].listing() for name in toolbox.names]))}
    if not settings.only_saved:
        costs["simple"]["schema"] = len(engine.api.sdl.encode())
    return costs
