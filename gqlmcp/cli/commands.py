"""The commands and their own options. The settings' flags are added by `SettingsCommand`."""

from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Context, Exit, Option
from typer.core import TyperCommand

from gqlmcp.errors import UsageError
from gqlmcp.stdout import claim_stdout

EPILOG = (
    "Each setting is also a GQLMCP_* variable, and a key in gqlmcp.toml or [tool.gqlmcp]. Flags win over "
    "variables, and variables over files. Each switch has an opposite, such as --no-allow-mutation."
)


class SettingsCommand(TyperCommand):
    """Makes its flags only when it is chosen, since the settings' models cost more than all of `--help`.

    The command's function finds what was given in `context.obj`, as an `Invocation`.
    """

    # Typer's message for surplus arguments repeats them, and they may be the rest of an unquoted header.
    allow_extra_args = True

    @cached_property
    def shared(self) -> list[Any]:
        from gqlmcp.cli.flags import shared_parameters

        return shared_parameters(serving=self.name == "serve")

    def get_params(self, ctx: Any) -> list[Any]:
        return [*super().get_params(ctx), *self.shared]

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        from gqlmcp.cli.start import Invocation

        surplus = super().parse_args(ctx, args)
        if ctx.resilient_parsing:
            return surplus
        if surplus:
            raise UsageError(
                f"{self.name} takes one TARGET, and got {len(surplus) + 1} arguments. Quote each value that "
                "holds a space or a *, and repeat a flag to give it several values."
            )
        given = {parameter.name: ctx.params.pop(parameter.name) for parameter in self.shared}
        config, server = given.pop("config"), given.pop("server")
        flags = {name: value for name, value in given.items() if value not in (None, (), [])}
        ctx.obj = Invocation(flags, config, server)
        return surplus

    def invoke(self, ctx: Any) -> Any:
        claim_stdout()
        return super().invoke(ctx)

    def format_options(self, ctx: Any, formatter: Any) -> None:
        from gqlmcp.cli.flags import help_sections

        for heading, rows in help_sections(self.get_params(ctx)).items():
            with formatter.section(heading):
                formatter.write_dl(rows)

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        formatter.write_paragraph()
        formatter.write_text(EPILOG)


app = typer.Typer(
    # Plain help starts three times as fast as rich's, and cuts no flag short at 80 columns.
    rich_markup_mode=None,
    no_args_is_help=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    epilog="Try it: gqlmcp serve gqlmcp.demo:app",
)


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"
    GITHUB = "github"


def command_line() -> Any:
    return typer.main.get_command(app)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"gqlmcp {version('gqlmcp')}")
        raise Exit


@app.callback()
def gqlmcp(
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Serve an unchanged FastAPI app, or any OpenAPI service, to AI agents as GraphQL over MCP."""


@app.command(cls=SettingsCommand)
def serve(context: Context) -> None:
    """Serve the app, MCP, GraphQL and GraphiQL on one port."""
    from gqlmcp.cli.serve import run

    raise Exit(run(context.obj))


@app.command(cls=SettingsCommand)
def readiness(
    context: Context,
    fail_on_skip: Annotated[bool, Option("--fail-on-skip", help="Exit 1 if a route is skipped.")] = False,
    fail_on_degraded: Annotated[
        bool, Option("--fail-on-degraded", help="Exit 1 if a route or a field is degraded.")
    ] = False,
    output: Annotated[
        Format,
        Option(
            "--format",
            metavar="table|json|github",
            help="Default: table. github adds annotations at each endpoint's line.",
        ),
    ] = Format.TABLE,
) -> None:
    """Report how each route maps, and what to fix."""
    from gqlmcp.cli.readiness import run

    raise Exit(run(context.obj, output, fail_on_skip, fail_on_degraded))


@app.command(cls=SettingsCommand)
def sdl(
    context: Context,
    check: Annotated[
        Path | None,
        Option(metavar="FILE", help="List the changes since this saved schema, and exit 1 if there are any."),
    ] = None,
) -> None:
    """Print the GraphQL schema, or check a saved one."""
    from gqlmcp.cli.sdl import run

    raise Exit(run(context.obj, check))


@app.command(cls=SettingsCommand)
def query(
    context: Context,
    document: Annotated[
        str | None,
        Option("-q", "--query", metavar="DOCUMENT", help="The GraphQL document. Default: standard input."),
    ] = None,
    variables: Annotated[str | None, Option(metavar="JSON", help="Its variables, as an object.")] = None,
    header: Annotated[
        list[str] | None,
        Option("-H", "--header", metavar="'NAME: VALUE'", help="A header of the caller. Repeatable."),
    ] = None,
    operation_name: Annotated[
        str | None, Option(metavar="NAME", help="Which of the document's operations to run.")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Run the reads only, and list the writes.")] = False,
) -> None:
    """Run one GraphQL document, with no server."""
    from gqlmcp.cli.query import run

    raise Exit(run(context.obj, document, variables, header or [], operation_name, dry_run))


@app.command(cls=SettingsCommand)
def search(
    context: Context,
    words: Annotated[str, Option("-q", "--query", metavar="WORDS", help="A task in plain words.")],
) -> None:
    """Show what an agent's search_schema call finds."""
    from gqlmcp.cli.output import emit
    from gqlmcp.cli.start import load_bridge

    emit(load_bridge(context.obj.settings()).discovery.search(words))
