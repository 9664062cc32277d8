"""Which tools a server has, and what they cost an agent in context."""

from typing import TYPE_CHECKING

from gqlmcp import jsonio
from gqlmcp.catalog.model import Operation
from gqlmcp.errors import SettingsError
from gqlmcp.server.mcp.tools.definitions import Definition
from gqlmcp.server.mcp.tools.graphql import graphql_tools
from gqlmcp.server.mcp.tools.routes import operations_by_tool, route_tool
from gqlmcp.server.mcp.tools.saved import saved_tool

if TYPE_CHECKING:
    from gqlmcp.discovery import Discovery
    from gqlmcp.engine import Engine


class Toolbox:
    """The tools of one mode. There may be thousands of routes, so theirs are defined only on demand."""

    def __init__(self, mode: str, engine: "Engine", discovery: "Discovery") -> None:
        self._engine = engine
        self.fixed: dict[str, Definition] = {}
        self.routes: dict[str, Operation] = {}
        if mode == "tools" and not engine.settings.only_saved:
            self.routes = operations_by_tool(engine)
        elif not engine.settings.only_saved:
            self.fixed = {tool.name: tool for tool in graphql_tools(mode, engine, discovery)}
        for saved in engine.saved.values():
            tool = saved_tool(saved, engine)
            if tool.name in self.fixed:
                raise SettingsError(
                    f"The saved operation {saved.name!r} has a built-in tool's name. Rename it."
                )
            self.fixed[tool.name] = tool

    @property
    def names(self) -> list[str]:
        return [*self.fixed, *self.routes]

    def __getitem__(self, name: str) -> Definition:
        return self.fixed.get(name) or route_tool(name, self.routes[name], self._engine)


def context_costs(engine: "Engine", discovery: "Discovery") -> dict[str, dict[str, int]]:
    """For each mode, the bytes that an agent reads before its first call, by part."""
    costs = {}
    for mode in ("simple", "progressive", "tools"):
        toolbox = Toolbox(mode, engine, discovery)
        costs[mode] = {"tool_list": len(jsonio.dumps([toolbox[name].listing() for name in toolbox.names]))}
    if not engine.settings.only_saved:
        costs["simple"]["schema"] = len(engine.api.sdl.encode())
    return costs
