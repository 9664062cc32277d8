from pathlib import Path

import pytest
from graphql import build_schema, lexicographic_sort_schema, print_schema

from gqlmcp import Bridge
from gqlmcp.cli.sdl import find_drift
from gqlmcp.errors import UsageError
from tests.cli.running import DEMO

SHOP = Path(__file__).parent / "saved"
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


@pytest.fixture
def check_shop(cli, tmp_path):
    """Checks the file that release 0.1 saved, or another, against the app after an edit to its source."""

    def check(edit=("", ""), settings="", saved=SHOP / "shop.graphql"):
        (tmp_path / "shop.py").write_text((SHOP / "shop.py").read_text().replace(*edit))
        (tmp_path / "gqlmcp.toml").write_text(f"target = 'shop:app'\nallow-mutation = true\n{settings}")
        done = cli("sdl", "--check", str(saved))
        return done.returncode, [line[4:] for line in done.stdout.splitlines() if line.startswith("  - ")]

    return check


def test_a_file_saved_by_release_0_1_is_up_to_date(check_shop):
    assert check_shop() == (0, [])


def test_real_drift_from_a_file_of_release_0_1_is_listed_alone(check_shop):
    assert check_shop(("name: str", "nick: str")) == (
        1,
        ["Field Customer.name was removed.", "Field Customer.nick was added."],
    )


def test_a_configured_or_a_lost_link_is_drift_from_an_older_file_too(check_shop):
    removed = "[[links]]\ntype = 'Order'\nfield = 'customer'\nremove = true\n"
    added = "[[links]]\ntype = 'Order'\nfield = 'again'\noperation = 'get_order'\narguments.order_id = 'id'"
    assert check_shop(settings=removed + added) == (
        1,
        ["Field Order.customer was removed.", "Field Order.again was added."],
    )


def test_a_newly_inferred_link_is_drift_only_from_a_file_of_this_release(check_shop, cli, tmp_path):
    def without_link(text):
        saved = tmp_path / "saved.graphql"
        link = '  "Calls GET /customers/{customer_id}."\n  customer: Customer\n'
        assert link in text
        saved.write_text(text.replace(link, ""))
        return check_shop(saved=saved)

    assert without_link((SHOP / "shop.graphql").read_text()) == (0, [])
    assert without_link(cli("sdl").stdout) == (1, ["Field Order.customer was added."])


def test_a_directive_that_is_gone_is_breaking():
    ((kind, text),) = find_drift(f"{SAVED} directive @old on FIELD", SAVED, "saved")
    assert kind == "breaking" and "@old" in text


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
