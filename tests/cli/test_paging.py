import json
from textwrap import dedent

import pytest

APP = """
class Task(BaseModel):
    id: int

class Tasks(BaseModel):
    tasks: list[Task]
    next_token: str | None

@app.get("/paged")
def paged(skip: int = 0, limit: int = 10) -> list[Task]: ...

@app.get("/whole")
def whole() -> list[Task]: ...

@app.get("/limited")
def limited(limit: int = 10) -> list[Task]: ...

@app.get("/chunks/[old]")
def chunks(chunk_no: int = 0) -> list[Task]: ...

@app.get("/tokens")
def tokens() -> Tasks: ...
"""


@pytest.fixture
def paging(cli, write_app):
    write_app(APP)

    def run(*flags):
        done = cli("readiness", "--format", "json", *flags)
        assert done.returncode == 0, done.stderr
        return {entry["operation"]: entry for entry in json.loads(done.stdout)["paging"]}

    return run


def test_readiness_shows_each_lists_convention(paging, cli):
    conventions = [entry["convention"] for entry in paging().values()]
    assert conventions == ["offset", None, "limit", None, "link"]
    assert "offset GET /paged offset=skip size=limit" in " ".join(cli("readiness").stdout.split())


def test_the_suggested_lines_load_as_they_stand(paging, cli, tmp_path):
    assert [label for label, entry in paging().items() if "problem" in entry] == [
        *("GET /limited", "GET /chunks/[old]", "GET /tokens")
    ]
    lines = cli("readiness").stdout.partition("add it to gqlmcp.toml:\n")[2].partition("Context")[0]
    (tmp_path / "gqlmcp.toml").write_text(dedent(lines))
    after = paging()
    assert [entry["convention"] for entry in after.values()] == ["offset", None, "limit", "page", "cursor"]
    assert not any("problem" in entry for entry in after.values())


def test_a_slice_inherits_the_rules_or_has_its_own(paging, tmp_path):
    settings = """
        [[paging]]
        select = "chunks"
        page = "chunk_no"
        [servers.few]
        include = ["/paged"]
        [servers.plain]
        paging = [{ select = "*", off = true }]
        [servers.same]
    """
    (tmp_path / "gqlmcp.toml").write_text(dedent(settings))
    assert list(paging("--server", "few")) == ["GET /paged"]
    assert paging("--server", "plain") == {}
    assert paging("--server", "same")["GET /chunks/[old]"]["page"] == "chunk_no"


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ('{select = "paged"}', "needs a key such as page"),
        ('{select = "paged", page = "skip", offset = "skip"}', "page and offset: keep one"),
        ('{select = "paged", off = true, size = "limit"}', "goes with no other key"),
        ('{select = "paged", size = " "}', "has an empty size"),
        ('{select = "paged", page = "skip", size = "skip"}', "both page and size"),
        ('{select = "paged", rows = "$.items"}', "as keys with dots between"),
        ('{select = "paged", total = "header:X Total"}', "or as header:NAME"),
        ('{select = "paged", ofset = "skip"}', "Did you mean 'offset'"),
    ],
)
def test_a_rule_that_contradicts_itself_is_a_usage_error(cli, write_app, rule, message):
    write_app(APP)
    done = cli("readiness", "--paging", rule)
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr
