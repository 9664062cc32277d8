"""A definition as a fastmcp tool."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import mcp_types
from fastmcp.server.dependencies import get_context, get_http_request
from fastmcp.tools import Tool, ToolResult
from pydantic import Field, InstanceOf
from pydantic_core import from_json

from gqlmcp.server.asgi import BODY_KEY, caller_from_scope
from gqlmcp.server.mcp.asking import Asking
from gqlmcp.server.mcp.exact_numbers import SOURCE_KEY, exact_arguments
from gqlmcp.server.mcp.tools.definitions import Definition
from gqlmcp.settings import Settings
from gqlmcp.upstream.messages import Caller


@dataclass(frozen=True)
class Callers:
    settings: Settings
    local: Callable[[Mapping[str, str]], Awaitable[Caller]]
    """Makes a caller of headers."""
    asking: Asking | None
    """Set where some write needs approval."""

    async def current(self) -> Caller:
        """Whoever sent the HTTP request being served; without one, the caller that the settings describe."""
        try:
            return caller_from_scope(get_http_request().scope, self.settings)
        except RuntimeError:
            return await self.local(self.settings.caller_headers)


class DefinedTool(Tool):
    definition: InstanceOf[Definition] = Field(exclude=True)
    callers: InstanceOf[Callers] = Field(exclude=True, repr=False)

    @classmethod
    def of(cls, definition: Definition, callers: Callers) -> Self:
        return cls(
            name=definition.name,
            title=definition.title,
            description=definition.description,
            parameters=definition.input_schema,
            output_schema=definition.output_schema,
            annotations=mcp_types.ToolAnnotations.model_validate(definition.annotations),
            meta=definition.meta,
            definition=definition,
            callers=callers,
        )

    def to_mcp_tool(self, **overrides: Any) -> mcp_types.Tool:
        if not (self.tags or self.version):
            # fastmcp would add an empty list of tags to every tool.
            overrides.setdefault("_meta", self.meta)
        return super().to_mcp_tool(**overrides)

    async def run(self, arguments: dict[str, Any]) -> ToolResult:
        arguments = exact_arguments(arguments, _current_message())
        caller, asking = await self.callers.current(), self.callers.asking
        if asking:
            caller.approval = asking.approval()
        answer = await self.definition.call(arguments, caller)
        if asking and answer.question:
            return asking.ask(answer.question)
        result = mcp_types.CallToolResult.model_validate({"content": answer.content})
        structured = from_json(answer.structured) if answer.structured else None
        return ToolResult(result.content, structured, is_error=answer.failed)


def _current_message() -> bytes | str | None:
    """The tool call as it was written, where its transport kept that."""
    context = get_context().request_context
    if context is None:
        return None
    source = context.request.scope.get(BODY_KEY) if context.request else (context.meta or {}).get(SOURCE_KEY)
    return source if isinstance(source, bytes | str) else None
