"""Flags and their help, made from the settings' models."""

from collections.abc import Iterator, Sequence
from inspect import Parameter, Signature
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import typer
from pydantic.fields import FieldInfo

from gqlmcp.settings import SECTIONS, Settings
from gqlmcp.settings.layers import flag_of
from gqlmcp.settings.serving import ServingSettings
from gqlmcp.settings.values import is_list, is_table, rule_model, type_of

HEADINGS = {name: (section.__doc__ or "").strip() for section in SECTIONS for name in section.model_fields}
HEADINGS["services"] = "Several services"
HEADINGS["servers"] = "Named servers"


def shared_parameters(serving: bool) -> list[Any]:
    """TARGET, the choice of file and server, and a flag for each setting."""

    def holder() -> None: ...

    declared = list(_declarations(serving))
    holder.__annotations__ = {name: kind for name, kind, _ in declared}
    holder.__signature__ = Signature(  # type: ignore[attr-defined]
        [
            Parameter(name, Parameter.KEYWORD_ONLY, default=info, annotation=kind)
            for name, kind, info in declared
        ]
    )
    app = typer.Typer(add_completion=False, rich_markup_mode=None)
    app.command()(holder)
    return list(typer.main.get_command(app).params)


def _declarations(serving: bool) -> Iterator[tuple[str, Any, Any]]:
    config = "The settings file. Default: the project's gqlmcp.toml and pyproject.toml."
    yield "config", str, typer.Option(None, "--config", envvar="GQLMCP_CONFIG", metavar="FILE", help=config)
    server = "Use the settings of this one [servers.NAME] table."
    yield "server", str, typer.Option(None, "--server", envvar="GQLMCP_SERVER", metavar="NAME", help=server)
    for name in HEADINGS:
        field = Settings.model_fields[name]
        if name == "target":
            yield name, str, typer.Argument(None, metavar="TARGET", help=field.description)
        elif serving or name not in ServingSettings.model_fields:
            yield name, *_flag(name, field)


def _flag(name: str, field: FieldInfo) -> tuple[Any, Any]:
    """Values stay text here, so that the models check flags, variables and files alike."""
    default = default_of(field)
    about = field.description or ""
    about += " Repeatable." if is_list(field) else ""
    about += f" Default: {default}." if default else ""
    if type_of(field.annotation) is bool:
        opposite = name.removeprefix("no_") if name.startswith("no_") else f"no_{name}"
        return bool | None, typer.Option(None, f"{flag_of(name)}/{flag_of(opposite)}", help=about)
    option = typer.Option(
        None, flag_of(name), metavar=metavar_of(field), help=about, autocompletion=_completer(field)
    )
    return (list[str] if is_list(field) else str), option


def _choices(field: FieldInfo) -> tuple[str, ...]:
    kind = type_of(field.annotation)
    return get_args(kind) if get_origin(kind) is Literal else ()


def _completer(field: FieldInfo) -> Any:
    return (lambda: list(_choices(field))) if _choices(field) else None


def metavar_of(field: FieldInfo) -> str:
    if rule_model(field) or is_table(field):
        return "JSON"
    return "|".join(_choices(field)) or {int: "N", float: "N", Path: "PATH"}.get(
        type_of(field.annotation), "TEXT"
    )


def default_of(field: FieldInfo) -> str:
    """The default in words, or nothing where it is off or empty."""
    default = field.get_default(call_default_factory=True)
    if default is True:
        return "on"
    if isinstance(default, tuple):
        return ", ".join(default)
    return "" if default is False or default in (None, {}, Path()) else str(default)


def usage_of(parameter: Any) -> str:
    if parameter.param_type_name == "argument":
        return "TARGET"
    spelling = ", ".join(sorted(parameter.opts, key=len))
    if parameter.is_flag:
        return spelling
    return f"{spelling} {parameter.metavar}"


def help_sections(parameters: Sequence[Any]) -> dict[str, list[tuple[str, str]]]:
    sections: dict[str, list[tuple[str, str]]] = {}
    for parameter in parameters:
        rows = sections.setdefault(HEADINGS.get(parameter.name, "Options"), [])
        rows.append((usage_of(parameter), parameter.help or ""))
    return sections
