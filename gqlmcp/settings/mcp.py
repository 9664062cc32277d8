from pathlib import Path
from typing import Literal

from pydantic import Field, field_validator

from gqlmcp.settings.remote import checked_headers, parse_header
from gqlmcp.settings.section import Section


class McpSettings(Section):
    """MCP"""

    mode: Literal["auto", "simple", "progressive", "tools"] = Field(
        "auto", description="Which tools an agent gets."
    )
    progressive_threshold: int = Field(25, ge=0, description="Most operations for which auto is simple.")
    name: str | None = Field(None, description="The MCP server's name. Default: the app's title.")
    instructions: str | None = Field(None, description="The server's guide. Default: a generated one.")
    max_result_bytes: int = Field(80_000, ge=1_000, description="Size of one MCP tool result.")
    max_image_bytes: int = Field(
        3_750_000, ge=0, description="Size of the images beside one MCP tool result, or of a file resource."
    )
    max_tool_name_length: int = Field(
        64, ge=20, le=64, description="Cut longer tool names, to leave room for a client's prefix."
    )
    output_schemas: bool = Field(False, description="Give each tool an output schema in tools mode.")
    saved_operations: Path | None = Field(
        None, description="Folder of .graphql files. Each named operation becomes a tool."
    )
    only_saved: bool = Field(False, description="Refuse every document but the saved operations.")
    caller_header: tuple[str, ...] = Field(
        (), repr=False, description="'Name: value' of the caller on --stdio, where no request has headers."
    )

    _check_caller_header = field_validator("caller_header")(checked_headers)

    @property
    def caller_headers(self) -> dict[str, str]:
        return dict(map(parse_header, self.caller_header))
