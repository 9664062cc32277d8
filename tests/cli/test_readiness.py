import json
import shlex
from textwrap import dedent

import pytest

from gqlmcp.cli.readiness import annotation
from tests.cli.running import DEMO

APP = """
@app.get("/tenant")
def tenant(x_tenant: Annotated[str, Header()]) -> int: ...

@app.get("/untyped")
def untyped(): ...

class User(BaseModel):
    id: int

class Task(BaseModel):
    id: int
    owner_id: int

@app.get("/users/{user_id}")
def get_user(user_id: int) -> User: ...

@app.get("/tasks")
def list_tasks() -> list[Task]: ...

@app.post("/tasks/search")
def search_tasks(text: str) -> list[Task]: ...

app.router.lifespan_context = lambda app: 1 / 0
"""


@pytest.fixture
def readiness(cli, write_app):
    write_app(APP)
    return lambda *flags, **options: cli("readiness", *flags, **options)


@pytest.mark.parametrize(
    ("flags", "code"),
    [
        ("", 0),
        ("--fail-on-skip", 1),
        ("--fail-on-skip --accept /tenant", 0),
        ("--fail-on-degraded --accept /tenant", 1),
        ("--fail-on-degraded --include search_tasks", 1),
    ],
)
def test_the_exit_code_follows_the_checks_that_were_asked_for(readiness, flags, code):
    done = readiness(*flags.split())
    assert (done.returncode, done.stderr) == (code, "")


def test_the_table_accounts_for_every_operation_with_its_fix(readiness):
    report = json.loads(readiness("--format", "json").stdout)
    table = readiness().stdout
    rows = [line.split()[:3] for line in table.splitlines()]
    assert {one["status"] for one in report["operations"]} == {"typed", "degraded", "skipped", "withheld"}
    for one in report["operations"]:
        assert [one["status"], one["method"], one["path"]] in rows
        assert (one["fix"] or "") in table
    assert f"{report['context_bytes']['tools']['tool_list']:,} bytes" in table


def test_gets_that_act_or_may_act_come_with_flags_to_paste(cli, write_app):
    write_app("""
        @app.get("/logout")
        def logout() -> bool: ...

        @app.get("/login")
        def login() -> str: ...
    """)
    table = cli("readiness", "--allow-mutation").stdout
    undo, mark = (line for line in table.splitlines() if line.startswith(("  --read", "  --write")))
    assert undo.endswith("Its path says 'logout', so this GET counts as a write.")
    report = json.loads(
        cli("readiness", "--format", "json", *shlex.split(undo)[:2], *shlex.split(mark)).stdout
    )
    assert {one["path"]: one["status"] for one in report["operations"]} == {
        "/logout": "typed",
        "/login": "withheld",
    }


def test_tool_names_that_a_clients_prefix_makes_too_long_are_named_with_the_limit_to_set(cli, write_app):
    fits, long = "a" * 52, "b" * 53
    write_app("".join(f"app.get('/{name}', name='{name}')(lambda: 1)\n" for name in (fits, long)))

    def named(*flags):
        return json.loads(cli("readiness", "--format", "json", *flags).stdout)["long_tool_names"]

    assert named() == {"prefix": "mcp__small__", "names": [long]}
    table = cli("readiness", "--mode", "tools").stdout
    assert f"mcp__small__\n  {long}\n  Fix: Pass --max-tool-name-length 52," in table
    assert named("--max-tool-name-length", "52")["names"] == []


def test_suggestions_work_when_pasted(readiness, tmp_path):
    lines = readiness().stdout.splitlines()
    flags = shlex.split(next(line for line in lines if line.startswith("  --read")))
    start = lines.index("  [[links]]")
    (tmp_path / "gqlmcp.toml").write_text(dedent("\n".join(lines[start : lines.index("", start)])))

    report = json.loads(readiness("--format", "json", *flags).stdout)
    assert [one["status"] for one in report["operations"] if one["method"] == "POST"] == ["typed"]
    assert [(link["field"], link["source"]) for link in report["links"]] == [("owner", "configured")]


def test_links_show_their_source(cli):
    rows = [line.split() for line in cli("readiness", DEMO).stdout.splitlines()]
    assert ["inferred", "Order.customer", "GET", "/customers/{customer_id}"] in rows


def test_saved_operations_are_validated(readiness, tmp_path):
    saved = tmp_path / "saved/tasks.graphql"
    saved.parent.mkdir()
    saved.write_text("query task_ids { tasks { list_tasks { id } } }")
    assert "valid  task_ids" in readiness("--saved-operations", "saved").stdout
    saved.write_text("query task_ids { tasks { list_tasks { nope } } }")
    done = readiness("--saved-operations", "saved")
    assert done.returncode == 2
    assert "tasks.graphql" in done.stderr


def test_annotations_point_at_the_endpoint_from_the_root_of_the_checkout(readiness, tmp_path):
    done = readiness("--format", "github", "--fail-on-skip", env={"GITHUB_WORKSPACE": str(tmp_path.parent)})
    skip, degradation, _ = done.stdout.splitlines()
    assert done.returncode == 1
    assert skip.startswith(f"::error file={tmp_path.name}/main.py,line=5,title=GET /tenant is skipped::")
    assert degradation.startswith(f"::warning file={tmp_path.name}/main.py,line=8,")


def test_text_cannot_leave_its_annotation():
    assert annotation("error", "a,b::c", "100%\n::stop-commands::x\x1b", file="x,y") == (
        "::error file=x%2Cy,title=a%2Cb%3A%3Ac::100%25%0A::stop-commands::x\\u001b"
    )


def test_the_apps_text_is_neither_markup_nor_a_command(cli, write_app):
    write_app(r'app.title = "::a::[/bold] :smile: \x1b]0;x\x07\n::error::x ##[error]"')
    table = cli("readiness", env={"FORCE_COLOR": "1", "TERM": "xterm"}).stdout
    assert r"\u003a:a::[/bold] :smile: \u001b]0;x\u0007 ::error::x ##\u005berror]" in table
