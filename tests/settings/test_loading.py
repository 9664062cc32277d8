from pathlib import Path

import pytest

from gqlmcp.errors import SettingsError, UsageError
from gqlmcp.settings import Settings, load_settings
from gqlmcp.settings.section import Picks

SECRET = "hunter2-secret"


def test_flags_win_over_variables_over_gqlmcp_toml_over_pyproject(load, project):
    (project / "pyproject.toml").write_text("[tool.gqlmcp]\nport=1\nmax-calls=1\nmax-depth=1\nworkers=2")
    settings = load(
        "port=2\nmax_calls=2\nmax_depth=2", {"GQLMCP_PORT": "3", "GQLMCP_MAX_CALLS": "3"}, port="4"
    )
    assert (settings.port, settings.max_calls, settings.max_depth, settings.workers) == (4, 3, 2, 2)


def test_python_reads_keywords_over_variables_and_no_file(load):
    load("max_depth = 2", {"GQLMCP_MAX_CALLS": "3", "GQLMCP_MODE": "tools"})
    settings = load_settings({"mode": "simple", "include": "/a", "exclude": {"/b"}})
    assert (settings.mode, settings.max_calls, settings.max_depth) == ("simple", 3, 10)
    assert (settings.include, settings.exclude) == (("/a",), ("/b",))


@pytest.mark.parametrize(
    "text",
    [
        "GET /a,/b/*",
        " GET /a , /b/* ,",
        "GET /a\r\n/b/*\n",
        '["GET /a", "/b/*"]',
        "['GET /a', '/b/*']",
        "[GET /a, /b/*]",
    ],
)
def test_a_variable_holds_a_list_as_people_type_it(load, text):
    assert load(env={"GQLMCP_INCLUDE": text}).include == ("GET /a", "/b/*")


def test_text_in_a_file_is_a_list_too(load):
    settings = load('exclude = "/a, /point/{lon},{lat}"\nallowed-host = "a.example [::1]"')
    assert settings.exclude == ("/a", "/point/{lon},{lat}")
    assert settings.allowed_host == ("a.example", "[::1]")


def test_a_flag_splits_names_and_keeps_selectors_whole(load):
    settings = load(passthrough_header=["a,b", "c"], include_tag=["Users, Groups"])
    assert (settings.passthrough_header, settings.include_tag) == (("a", "b", "c"), ("Users, Groups",))


@pytest.mark.parametrize(
    "name", [name for name, field in Settings.model_fields.items() if Picks.OPERATIONS in field.metadata]
)
def test_every_selector_may_name_a_method(load, name):
    assert getattr(load(**{name: ["POST /a"]}), name) == ("POST /a",)
    assert getattr(load(env={f"GQLMCP_{name.upper()}": "POST /a, /b"}), name) == ("POST /a", "/b")


def test_a_header_keeps_its_commas(load):
    settings = load(env={"GQLMCP_UPSTREAM_HEADER": "Accept: a/b, c/d\nX-Key: k"})
    assert settings.upstream_header == ("Accept: a/b, c/d", "X-Key: k")


def test_tables_are_json_or_toml_outside_a_file(load):
    settings = load(
        env={"GQLMCP_AUTH_OPTIONS": '{"base-url": "x"}'},
        auth_provider="a:b",
        overrides=['{"select": "a", "name": "b"}', '{select = "c", resource = true}'],
    )
    assert settings.auth_options == {"base-url": "x"}
    assert [(one.select, one.resource) for one in settings.overrides] == [("a", False), ("c", True)]


def test_variables_that_kubernetes_sets_for_a_service_are_ignored(load):
    links = {
        "GQLMCP_PORT": "tcp://10.0.0.1:80",
        "GQLMCP_PORT_80_TCP": "tcp://10.0.0.1:80",
        "GQLMCP_PORT_80_TCP_ADDR": "10.0.0.1",
        "GQLMCP_SERVICE_HOST": "10.0.0.1",
        "GQLMCP_SERVICE_PORT_HTTP": "80",
        "GQLMCP_BILLING_PORT": "tcp://10.0.0.2:80",
        "GQLMCP_BILLING_SERVICE_PORT": "80",
    }
    assert load("port = 9", links).port == 9


def test_an_empty_variable_is_unset(load):
    assert load("port = 9", {"GQLMCP_PORT": ""}).port == 9


def test_a_token_loses_the_newline_of_its_file(load):
    assert load(env={"GQLMCP_AUTH_TOKEN": SECRET + "\n"}).auth_token.get_secret_value() == SECRET


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"toml": "alow-mutation = true"}, "'alow-mutation' in gqlmcp.toml. Did you mean 'allow_mutation'?"),
        ({"toml": "[[overrides]]\nselect = 'a'\nnmae = 'b'"}, "Did you mean 'name'?"),
        (
            {"toml": "[[overrides]]\nname = 'b'"},
            "'select' of item 1 of 'overrides' in gqlmcp.toml is missing",
        ),
        ({"toml": "max-calls = 1\nmax_calls = 2"}, "'max_calls' is set twice"),
        ({"toml": "port = true"}, "'port' in gqlmcp.toml must be a number"),
        ({"toml": "include = 3"}, "should be a list"),
        ({"toml": "port = 1\nmode = tools"}, "not valid TOML: Invalid value (at line 2"),
        ({"toml": "port =\xa09"}, "There is a no-break space"),
        ({"toml": r'app-dir = "C:\Users"'}, "Windows path in single quotes"),
        ({"toml": "[tool.gqlmpc]\nport = 9"}, "Unknown setting 'tool'"),
        ({"toml": "port = 9\n[tool.gqlmcp]"}, "in one [tool.gqlmcp] table"),
        ({"toml": "name = 'é'".encode("cp1252")}, "not UTF-8 text (line 1)"),
        ({"env": {"GQLMCP_MAX_CALL": "1"}}, "GQLMCP_MAX_CALL. Did you mean 'GQLMCP_MAX_CALLS'?"),
        ({"env": {"GQLMCP_FACTORY": "maybe"}}, "GQLMCP_FACTORY should be true or false, not 'maybe'"),
        ({"env": {"GQLMCP_AUTH_TOKEN": " "}}, "GQLMCP_AUTH_TOKEN is empty"),
        ({"port": "http"}, "--port should be a whole number, not 'http'"),
        ({"request_timeout": "inf"}, "--request-timeout should be a finite number"),
        ({"mode": "tool"}, "'progressive' or 'tools', not 'tool'"),
        ({"config": "missing.toml"}, "Cannot read missing.toml"),
    ],
)
def test_a_bad_setting_is_named_where_it_was_written(load, given, message):
    with pytest.raises(UsageError) as raised:
        load(**given)
    assert message in str(raised.value)


@pytest.mark.parametrize(
    "given",
    [
        {"toml": f"auth_token = ['{SECRET}']"},
        {"toml": f"auth_token = {SECRET}"},
        {"toml": f"auth_tokn = '{SECRET}'"},
        {"toml": f"upstream_header = [{{ a = '{SECRET}' }}]"},
        {"toml": f"[servers.a]\nauth_options = ['{SECRET}']"},
        {"env": {"GQLMCP_AUTH_OPTIONS": f"{{{SECRET}"}},
        {"env": {"GQLMCP_UPSTREAM_HEADER": f"A: {SECRET}, B: 2"}},
    ],
)
def test_no_error_shows_a_secret(load, given):
    with pytest.raises(SettingsError) as raised:
        load(**given)
    assert SECRET not in str(raised.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(load, encoding):
    assert load('name = "Café"\r\nport = 9\r\n'.encode(encoding)).name == "Café"


def test_gqlmcp_toml_may_keep_the_heading_of_pyproject(load):
    assert load("[tool.gqlmcp]\nport = 9").port == 9


def test_the_file_is_found_from_a_subfolder_and_its_paths_are_its_own(load, project, monkeypatch):
    (project / "src").mkdir()
    monkeypatch.chdir(project / "src")
    settings = load('target = "api/openapi.yaml"\nsaved-operations = "queries"')
    assert Path(settings.target).resolve() == project / "api/openapi.yaml"
    assert settings.saved_operations.resolve() == project / "queries"
    assert settings.app_dir.resolve() == project
    assert load(target="main:app").app_dir.resolve() == project / "src"


def test_no_file_is_read_from_above_the_project(load, project, monkeypatch):
    (project / "other/.git").mkdir(parents=True)
    monkeypatch.chdir(project / "other")
    assert load("port = 9").port == 8000
