"""Writes docs/reference.md from the code: `python -m tests.reference`."""

from pathlib import Path

from pydantic import BaseModel

from gqlmcp.cli.commands import command_line
from gqlmcp.cli.flags import HEADINGS, default_of, metavar_of, usage_of
from gqlmcp.settings import Settings
from gqlmcp.settings.layers import flag_of
from gqlmcp.settings.values import HEADER_LINES, PHRASES, is_list, is_table, rule_model, type_of

PAGE = Path(__file__).parent.parent / "docs" / "reference.md"

ERROR_CODES = {
    "HTTP_<status>": "The route answered with this status. See `http_status` and the app's `detail`.",
    "TIMEOUT": "A read ran past `request_timeout`, or a call never left the queue. It is safe to retry.",
    "OUTCOME_UNKNOWN": "A write started and no answer came. Check whether it took effect before a retry.",
    "NOT_RUN": "An earlier write of the same document failed, so this one was not started.",
    "INVALID_PATH_VALUE": "The value would send the call to another route, or to none. Nothing was called.",
    "INVALID_ARGUMENT": "An argument cannot be sent or applied as written. The message names it.",
    "INVALID_DOCUMENT": "The document or its variables were refused. Nothing ran.",
    "BAD_RESPONSE": "The route's answer does not fit the type that it documents. `@raw` gives it as sent.",
    "UPSTREAM_UNAVAILABLE": "The remote service cannot be reached.",
    "LIMIT_EXCEEDED": "The request or an answer is past one of the [limits](#limits). The message names it.",
    "RESULT_TRUNCATED": "The result was cut to fit. The error says where, and how to get the rest.",
    "INCOMPLETE": "Rows of a [paged list](paging.md) were or may be unread. The error says how to get them.",
    "FORBIDDEN": "The caller lacks a scope, or an answer is withheld because it may hold a hidden field.",
    "CONFIRMATION_REQUIRED": "A person must approve these writes, and none could be asked. None ran.",
    "DECLINED": "The person declined these writes. Nothing was written.",
    "INTERNAL_ERROR": "Something unexpected was raised. The details are in the server's log only.",
}

TEMPLATE = """\
# Reference

Commands, settings and error codes, as `python -m tests.reference` writes them from the code.
[Rules](rules.md) has the exact behaviour of queries.

## Commands

Each takes a [`TARGET`](compatibility.md#targets). Standard output carries only the result. The exit code is
1 if a check failed or a query's answer has errors, 2 for bad usage, settings or target, and 130 if
interrupted. A server that shuts down in order exits with 0.

{commands}

## Settings

The first of these that gives a setting wins, and a list replaces the whole list beneath it:

1. A flag or a keyword of `Bridge`: `--max-calls 50`, `max_calls=50`.
2. A variable: `GQLMCP_MAX_CALLS=50`.
3. `gqlmcp.toml`: `max-calls = 50` or `max_calls = 50`.
4. `[tool.gqlmcp]` in `pyproject.toml`.

`allow_mutation` set to false also drops a `mutation_include` from beneath it.

The files are the nearest ones from the working folder up to the project's root, and their paths are
relative to them. `Bridge` reads no file.

An unknown key or `GQLMCP_*` variable is an error, except for those that Kubernetes sets for a Service. An
empty variable is unset, but an empty `GQLMCP_AUTH_*` or `GQLMCP_JWT_*` is an error, and an empty
`GQLMCP_GRAPHIQL_PATH` switches the page off.

| Value | As a flag | As a variable |
|---|---|---|
| None: a switch | `--factory`, `--no-factory` | `true`, `false`, `1`, `0`, `yes`, `no`, `on`, `off` |
| `LIST` | Repeated, or `a,b` | `a,b`, `a b`, one a line, or `["a", "b"]` |
| `PHRASES` | Repeated | `GET /a, /b/*`, one a line, or a JSON list |
| `HEADERS` | Repeated | One a line, or a JSON list |
| `TABLE`, `TABLES` | JSON, or a TOML inline table | The same |

Defaults are in parentheses.

{settings}

[Deployment](deployment.md#named-slices) has an example. A server's keys replace the top level's, and only
flags given with `--server` win over them. But its `exclude`, `exclude_tag` and [controls](operators.md) add
to the top level's. A server that sets its own gate inherits no other. All servers share `services`,
`upstream`, `max_bytes_in_flight`, and the settings under Target and Serving, apart from the endpoints' paths
and assets.

## Error codes

Each GraphQL error has one in `extensions.code`.

{codes}
"""


def entry(usage, meaning, default=""):
    return f"- `{usage}`" + (f" ({default})" if default else "") + ": " + meaning.replace("*", "\\*")


def options(parameters):
    return "\n".join(entry(usage_of(one), one.help) for one in parameters)


def commands():
    root = command_line()
    shared = [one for one in root.commands["serve"].shared if one.name not in HEADINGS]
    parts = [options(root.params), "Each command takes the settings' flags, and these:"]
    parts.append(options(shared))
    for name, command in root.commands.items():
        parts += [f"### gqlmcp {name}", command.help]
        parts += [options(command.params)] if command.params else []
    return "\n\n".join(parts)


def value_of(name, field):
    if rule_model(field):
        return "TABLES"
    if is_list(field):
        return "PHRASES" if name in PHRASES else "HEADERS" if name in HEADER_LINES else "LIST"
    if is_table(field) or is_model(field):
        return "TABLE"
    return "" if type_of(field.annotation) is bool else metavar_of(field)


def is_model(field):
    kind = type_of(field.annotation)
    return isinstance(kind, type) and issubclass(kind, BaseModel)


def setting(label, name, field):
    default = "required" if field.is_required() else default_of(field) and f"`{default_of(field)}`"
    return entry(f"{label} {value_of(name, field)}".strip(), field.description, default)


def section(heading):
    fields = {name: Settings.model_fields[name] for name in HEADINGS if HEADINGS[name] == heading}
    parts = [f"### {heading}"]
    parts += ["Only `serve` takes these as flags."] if heading == HEADINGS["port"] else []
    labels = {name: "target" if name == "target" else flag_of(name) for name in fields}
    parts.append("\n".join(setting(labels[name], name, one) for name, one in fields.items()))
    for name, field in fields.items():
        if model := rule_model(field):
            keys = [setting(key, key, one) for key, one in model.model_fields.items()]
            parts += [f"The keys of each `[[{name}]]` table:", "\n".join(keys)]
    return "\n\n".join(parts)


def render():
    return TEMPLATE.format(
        commands=commands(),
        settings="\n\n".join(map(section, dict.fromkeys(HEADINGS.values()))),
        codes="\n".join(entry(code, text) for code, text in ERROR_CODES.items()),
    )


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
