"""Writes docs/reference.md from the code: `python -m tests.reference`."""

from pathlib import Path

from gqlmcp.cli.commands import command_line
from gqlmcp.cli.flags import HEADINGS, default_of, metavar_of, usage_of
from gqlmcp.settings import Settings
from gqlmcp.settings.layers import flag_of
from gqlmcp.settings.servers import PROCESS_WIDE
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

Commands, settings and error codes. `python -m tests.reference` writes this page from the code.

## Commands

`TARGET` is `module:attr`, the URL of an OpenAPI document, or its file. Without it, gqlmcp takes the `target`
setting, then `entrypoint` in `[tool.fastapi]`, then the places where `fastapi run` looks.

Standard output carries only the result. Whatever the app prints goes to standard error.

| Exit code | Meaning |
|---|---|
| 0 | Fine |
| 1 | A check failed, or a query's answer has errors |
| 2 | Bad usage, settings or target |
| 130 | Interrupted. A running server instead shuts down in order, and exits with 0 |

{commands}

## Settings

Each setting is a flag, a variable and a key. The first of these that sets it wins, and a list replaces the
whole list beneath it:

| Place | Example |
|---|---|
| Flag, or keyword of `Bridge` | `--max-calls 50`, `max_calls=50` |
| Variable | `GQLMCP_MAX_CALLS=50` |
| `gqlmcp.toml` | `max-calls = 50` or `max_calls = 50` |
| `[tool.gqlmcp]` in `pyproject.toml` | The same |

`allow_mutation` set to false also drops a `mutation_include` from beneath it.

The files are those of the nearest folder that has one, from the working folder up to the project's root.
Paths in a file are relative to that file. `Bridge` reads no file.

An unknown key or `GQLMCP_*` variable is an error, except for the variables that Kubernetes sets for a
Service. An empty variable counts as unset, except that an empty `GQLMCP_AUTH_*` or `GQLMCP_JWT_*` is an error
and an empty `GQLMCP_GRAPHIQL_PATH` switches the page off.

| Type | As a flag | As a variable |
|---|---|---|
| switch | `--allow-mutation`, `--no-allow-mutation` | `true`, `false`, `1`, `0`, `yes`, `no`, `on`, `off` |
| list | Repeated, or `a,b` | `a,b`, `a b`, one a line, or `["a", "b"]` |
| list of phrases | Repeated | `GET /a, /b/*`, one a line, or `["GET /a", "/b/*"]` |
| list of headers | Repeated | One a line, or `["A: 1", "B: 2"]` |
| table, list of tables | JSON, or a TOML inline table | The same |

{settings}

Each `[servers.NAME]` table is one slice of the app, with its endpoints under `/NAME`. When there are any,
`serve` serves only these. `--server NAME` picks one, for any command.

```toml
exclude-tag = ["internal"]

[servers.billing]
include-tag = ["billing"]
mode = "tools"

[servers.support]
include = ["GET /customers*"]
```

- A server starts from the top-level settings, and its own keys replace them. Only the flags given with
  `--server` win over its keys.
- Its `exclude` and `exclude_tag` add to those of the top level.
- A server that names one kind of gate (token, JWT or provider) inherits no other kind.
- `GQLMCP_SERVERS__BILLING__AUTH_TOKEN` sets one key of one server.
- All servers share {shared}.

## Error codes

Each GraphQL error has one in `extensions.code`.

{codes}
"""


def table(head, rows):
    lines = ["| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in [head, *rows]]
    return "\n".join([lines[0], "|" + "---|" * len(head), *lines[1:]])


def options(parameters):
    return table(["Option", "Meaning"], [[f"`{usage_of(one)}`", one.help] for one in parameters])


def commands():
    root = command_line()
    shared = [one for one in root.commands["serve"].shared if one.name not in HEADINGS]
    parts = ["### gqlmcp", options(root.params), "Each command takes the settings' flags, and these:"]
    parts.append(options(shared))
    for name, command in root.commands.items():
        parts += [f"### gqlmcp {name} [TARGET]", command.help]
        parts += [options(command.params)] if command.params else []
    return "\n\n".join(parts)


def type_name(name, field):
    if rule_model(field):
        return "list of tables"
    if is_list(field):
        return "list of phrases" if name in PHRASES else "list of headers" if name in HEADER_LINES else "list"
    if is_table(field):
        return "table"
    if type_of(field.annotation) is bool:
        return "switch"
    metavar = metavar_of(field)
    plain = {"N": "number", "PATH": "path", "TEXT": "text"}
    return plain.get(metavar) or ", ".join(f"`{choice}`" for choice in metavar.split("|"))


def row(label, name, field):
    default = "required" if field.is_required() else default_of(field) and f"`{default_of(field)}`"
    return [label, type_name(name, field), default, (field.description or "").replace("*", "\\*")]


def section(heading):
    fields = {name: Settings.model_fields[name] for name in HEADINGS if HEADINGS[name] == heading}
    labels = {name: "`TARGET`, `target`" if name == "target" else f"`{flag_of(name)}`" for name in fields}
    head = ["Type", "Default", "Meaning"]
    parts = [f"### {heading}"]
    parts += ["Only `serve` takes these as flags."] if heading == HEADINGS["port"] else []
    parts.append(table(["Setting", *head], [row(labels[name], name, one) for name, one in fields.items()]))
    for name, field in fields.items():
        if model := rule_model(field):
            rows = [row(f"`{key}`", key, one) for key, one in model.model_fields.items()]
            parts += [f"The keys of each `[[{name}]]` table:", table(["Key", *head], rows)]
    return "\n\n".join(parts)


def render():
    return TEMPLATE.format(
        commands=commands(),
        settings="\n\n".join(map(section, dict.fromkeys(HEADINGS.values()))),
        shared=", ".join(f"`{name}`" for name in HEADINGS if name in PROCESS_WIDE - {"servers"}),
        codes=table(["Code", "Meaning"], [[f"`{code}`", text] for code, text in ERROR_CODES.items()]),
    )


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
