import pytest
from graphql import build_schema, lexicographic_sort_schema, print_schema

from gqlmcp import Bridge
from gqlmcp.cli.sdl import find_drift
from gqlmcp.errors import UsageError
from tests.cli.running import DEMO

SAVED = '''
type Query {
  """
  One
  order.
  """
  order(id: Int!): Order
}
type Order { id: Int!, state: State }
enum State { open }
'''


def test_sdl_is_that_of_the_python_api(cli):
    assert cli("sdl", DEMO).stdout == Bridge(DEMO).sdl.removesuffix("\n") + "\n"


def test_server_picks_one_slice(cli, tmp_path):
    (tmp_path / "gqlmcp.toml").write_text(f"target = '{DEMO}'\n[servers.sales]\ninclude-tag = 'orders'")
    assert list(build_schema(cli("sdl", "--server", "sales").stdout).query_type.fields) == ["orders"]
    assert "--server NAME picks one of: sales" in cli("sdl").stderr


def test_check_passes_on_a_file_that_powershell_saved_and_fails_on_drift(cli, tmp_path):
    saved = cli("sdl", DEMO).stdout
    (tmp_path / "schema.graphql").write_bytes(saved.replace("\n", "\r\n").encode("utf-16"))
    assert cli("sdl", DEMO, "--check", "schema.graphql").returncode == 0

    done = cli("sdl", DEMO, "--check", "schema.graphql", "--exclude", "get_order", "--allow-mutation")
    breaking, _, safe = done.stdout.partition("Safe (")
    assert done.returncode == 1
    assert breaking.startswith("Breaking (")
    assert "get_order was removed" in breaking
    assert "Mutation was added" in safe


def test_a_missing_file_is_bad_usage(cli):
    done = cli("sdl", DEMO, "--check", "schema.graphql")
    assert (done.returncode, done.stderr) == (
        2,
        "Error: Cannot read schema.graphql: No such file or directory.\n",
    )


@pytest.mark.parametrize(
    ("old", "new", "kind", "words"),
    [
        ("id: Int!, state", "state", "breaking", "Order.id was removed"),
        ("open", "open shut", "dangerous", "State.shut was added"),
        ("state: State", "state: State, note: String", "safe", "Order.note was added"),
        ("One", "An", "safe", "Description of field Query.order"),
        (
            "state: State",
            'state: State @deprecated(reason: "Old.")',
            "safe",
            "Order.state is deprecated: Old.",
        ),
        ("type Query", '"Shop" schema { query: Query } type Query', "dangerous", '"""Shop"""'),
    ],
)
def test_each_change_has_its_kind(old, new, kind, words):
    found, text = find_drift(SAVED, SAVED.replace(old, new), "saved")[0]
    assert found == kind
    assert words in text


def test_a_formatter_makes_no_drift():
    formatted = print_schema(lexicographic_sort_schema(build_schema(SAVED))).replace("One\n ", "One")
    assert find_drift("# Generated.\n" + formatted, SAVED, "saved") == []


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        ("\n", "is empty"),
        ("type Query {\n<<<<<<<", "(line 2)"),
        ("type Query { a: B }", "'B'"),
        ("{ a }", "no Query"),
    ],
)
def test_a_file_that_is_no_schema_is_named(saved, message):
    with pytest.raises(UsageError) as raised:
        find_drift(saved, SAVED, "saved")
    assert message in str(raised.value)
