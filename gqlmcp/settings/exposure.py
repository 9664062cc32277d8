from typing import Literal

from pydantic import Field

from gqlmcp.settings.section import Section


class Override(Section):
    """Changes to the operations that one selector matches."""

    select: str = Field(description="A path glob, 'METHOD glob' or an operation's name.")
    name: str | None = Field(None, description="The new name of the field and the tool.")
    description: str | None = Field(None, description="Replaces the summary and the description.")
    resource: bool = Field(False, description="Also expose a GET as an MCP resource or resource template.")


class ExposureSettings(Section):
    """What is exposed"""

    include: tuple[str, ...] = Field(
        (), description="Expose only these: a path glob, 'METHOD glob' or an operation's name."
    )
    exclude: tuple[str, ...] = Field((), description="Withhold these selectors. Exclusion wins.")
    include_tag: tuple[str, ...] = Field((), description="Expose only routes with a tag that matches.")
    exclude_tag: tuple[str, ...] = Field((), description="Withhold routes with a tag that matches.")
    include_hidden: bool = Field(False, description="Expose routes that have include_in_schema=False.")
    exclude_deprecated: bool = Field(False, description="Withhold deprecated routes.")
    allow_mutation: bool = Field(False, description="Expose all writes.")
    mutation_include: tuple[str, ...] = Field((), description="Expose only the writes that these select.")
    read: tuple[str, ...] = Field((), description="Treat these selectors as reads, whatever their verb.")
    write: tuple[str, ...] = Field((), description="Treat these selectors as writes, whatever their verb.")
    accept: tuple[str, ...] = Field(
        (), description="Selectors of known skips and degradations, which then fail no readiness check."
    )
    passthrough_header: tuple[str, ...] | None = Field(
        None,
        description="Caller headers that reach routes. Replaces the default: authorization, and the "
        "API-key headers of the app's security schemes; with a fixed credential, none.",
    )
    no_passthrough: bool = Field(False, description="Forward none of the caller's headers.")
    header_argument: tuple[str, ...] = Field(
        ("if-match", "if-none-match", "idempotency-key", "accept-language"),
        description="Globs of header parameters that become arguments; 'cookie' covers cookies.",
    )
    slash_parameter: tuple[str, ...] = Field(
        (), description="Path parameters of a remote service whose values may hold slashes."
    )
    nested_keys: Literal["json", "dots", "brackets", "deep"] | None = Field(
        None,
        description="How to write an object inside a query parameter or a form: as JSON, a.b, a[b], or "
        "a[b] beneath the parameter's name. Default: JSON, with a warning.",
    )
    any_body: tuple[str, ...] = Field(
        (), description="Selectors of routes that take a body which their document does not declare."
    )
    overrides: tuple[Override, ...] = Field(
        (), description="Rename an operation, rewrite its description or expose it as an MCP resource."
    )
