from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal

from pydantic import Field, JsonValue, field_validator
from pydantic_core import to_jsonable_python

from gqlmcp.settings.section import Picks, Section, Selector, Selectors


class Override(Section):
    """Changes to the operations that one selector matches."""

    select: Selector
    name: str | None = Field(None, description="The new name of the field and the tool.")
    description: str | None = Field(None, description="Replaces the summary and the description.")
    resource: bool = Field(False, description="Also expose a GET as an MCP resource or resource template.")
    arguments: dict[str, JsonValue] = Field(
        default_factory=dict,
        repr=False,
        description="Arguments that always have these values, and that callers do not see. "
        "A key inside the body is `body.key`.",
    )
    hide_arguments: tuple[str, ...] = Field((), description="Arguments that are never sent.")

    @field_validator("arguments", mode="before")
    @classmethod
    def _dotted(cls, table: Any) -> Any:
        """TOML reads `body.key = 1` as a table inside a table, and an unquoted date as a date."""
        if not isinstance(table, Mapping):
            return table
        table = to_jsonable_python(table)
        inner = table.pop("body") if isinstance(table.get("body"), dict) else {}
        return table | dict(_leaves("body", inner))


class Access(Section):
    """The gate's scopes that some operations need."""

    select: Selector
    scopes: tuple[str, ...] = Field(min_length=1, description="A caller's token must have all of these.")

    @field_validator("scopes", mode="before")
    @classmethod
    def _as_in_a_token(cls, scopes: Any) -> Any:
        return scopes.split() if isinstance(scopes, str) else scopes


def _leaves(above: str, table: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, dict) and value:
            yield from _leaves(f"{above}.{key}", value)
        else:
            yield f"{above}.{key}", value


class ExposureSettings(Section):
    """What is exposed"""

    include: Selectors = Field(
        (), description="Expose only these: a path glob, 'METHOD glob' or an operation's name."
    )
    exclude: Selectors = Field((), description="Withhold these selectors. Exclusion wins.")
    include_tag: Annotated[tuple[str, ...], Picks.TAGS] = Field(
        (), description="Expose only routes with a tag that matches."
    )
    exclude_tag: Annotated[tuple[str, ...], Picks.TAGS] = Field(
        (), description="Withhold routes with a tag that matches."
    )
    include_hidden: bool = Field(False, description="Expose routes that have include_in_schema=False.")
    exclude_deprecated: bool = Field(False, description="Withhold deprecated routes.")
    allow_mutation: bool = Field(False, description="Expose all writes.")
    mutation_include: Selectors = Field((), description="Expose only the writes that these select.")
    read: Selectors = Field((), description="Treat these selectors as reads, whatever their verb.")
    write: Selectors = Field((), description="Treat these selectors as writes, whatever their verb.")
    accept: Selectors = Field(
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
    slash_parameter: Annotated[tuple[str, ...], Picks.VARIABLES] = Field(
        (), description="Path parameters of a remote service whose values may hold slashes."
    )
    nested_keys: Literal["json", "dots", "brackets", "deep"] | None = Field(
        None,
        description="How to write an object inside a query parameter or a form: as JSON, a.b, a[b], or "
        "a[b] beneath the parameter's name. Default: JSON, with a warning.",
    )
    any_body: Selectors = Field(
        (), description="Selectors of routes that take a body which their document does not declare."
    )
    overrides: tuple[Override, ...] = Field(
        (), description="Rename an operation, describe it, fix its arguments or expose it as an MCP resource."
    )
    hide: tuple[str, ...] = Field(
        (),
        description="Fields that no caller sees: globs over Type.field. '*.key' also applies inside JSON. "
        "'!Type.field' shows a field that only looks like a hidden one.",
    )
    access: tuple[Access, ...] = Field(
        (), description="Operations that only callers with certain scopes have."
    )
    confirm: Selectors = Field((), description="Selectors of writes that a person must approve.")
