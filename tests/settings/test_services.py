"""The `[services.NAME]` tables."""

from pathlib import Path

import pytest

from gqlmcp import SettingsError
from gqlmcp.settings import services_of, slices
from gqlmcp.settings.exposure import ExposureSettings
from gqlmcp.settings.remote import RemoteSettings
from gqlmcp.settings.services import NEVER_SHARED, SERVICE_KEYS
from gqlmcp.settings.target import TargetSettings

TWO = '[services.crm]\ntarget = "crm:app"\n[services.order-api]\ntarget = "orders.json"\n'


def test_a_service_takes_every_setting_of_a_target_of_exposure_and_of_a_remote_service():
    assert {
        *TargetSettings.model_fields,
        *ExposureSettings.model_fields,
        *RemoteSettings.model_fields,
    } < SERVICE_KEYS
    assert RemoteSettings.model_fields.keys() < NEVER_SHARED


def test_the_top_level_gives_defaults_and_its_lists_are_added_to(load):
    top = 'request_timeout = 7\nexclude = ["/a"]\n[servers.quick]\nrequest_timeout = 1\n'
    settings = load(top + TWO + 'request-timeout = 2\nexclude = ["/b"]')
    own = services_of(settings).values()
    assert [(one.request_timeout, one.exclude) for one in own] == [(7, ("/a",)), (2, ("/a", "/b"))]
    assert [one.request_timeout for one in services_of(slices(settings)["quick"]).values()] == [1, 2]


def test_paths_are_relative_to_the_file(load, project):
    (project / "etc").mkdir()
    text = TWO + 'overlay = "fixes.yaml"\n[services.k]\ntarget = ["a.json", "b.yaml", "http://k/c"]'
    (project / "etc/settings.toml").write_text(text)
    crm, orders, k = services_of(load(config="etc/settings.toml")).values()
    assert (crm.app_dir, Path(orders.target), orders.overlay) == (
        Path("etc"),
        Path("etc/orders.json"),
        (Path("etc/fixes.yaml"),),
    )
    assert (k.target, k.extra_document) == (str(Path("etc/a.json")), (str(Path("etc/b.yaml")), "http://k/c"))


def test_variables_set_one_key_and_add_a_service_that_has_a_target(load):
    env = {
        "GQLMCP_SERVICES__ORDER_API__UPSTREAM_HEADER": "X-Key: k",
        "GQLMCP_SERVICES__NEW__ALLOW_MUTATION": "true",
        "GQLMCP_SERVICES__NEW__TARGET": "http://new/openapi.json",
    }
    own = services_of(settings := load(TWO, env))
    assert {name: one.fixed_headers for name, one in own.items()} == {
        "crm": {},
        "order-api": {"x-key": "k"},
        "new": {},
    }
    assert own["new"].allow_mutation
    assert "X-Key" not in repr(settings)


def test_a_target_from_a_flag_replaces_the_whole_list(load):
    assert load('target = ["a.json", "b.json"]', target="c.json").extra_document == ()


@pytest.mark.parametrize(
    ("toml", "env", "message"),
    [
        (TWO, {"GQLMCP_UPSTREAM_HEADER": "X-Key: k"}, "'upstream_header' belongs to one service"),
        ('passthrough_header = ["a"]\n' + TWO, {}, "'passthrough_header' belongs to one service"),
        ('target = "a:app"\n' + TWO, {}, "both a target and"),
        (TWO + '[servers.s]\nupstream_header = ["A: 1"]', {}, "belongs to one service"),
        (TWO + "[servers.s.services.crm]\ninclude = []", {}, "All servers share 'services'"),
        (TWO + "port = 1", {}, "'port' is for the whole graph, so service 'order-api' cannot set it"),
        (TWO + "targett = 1", {}, "Unknown setting 'targett' for service 'order-api' in gqlmcp.toml"),
        (
            TWO + 'request_timeout = "x"',
            {},
            "'request_timeout' for service 'order-api' in gqlmcp.toml should be",
        ),
        (TWO + '[services.OrderApi]\ntarget = "a:b"', {}, "would share their types"),
        (
            TWO,
            {"GQLMCP_SERVICES__CRN__UPSTREAM": "http://a"},
            "names no service of the settings. Did you mean 'crm'",
        ),
        ("[services.a]\nfactory = true", {}, "Service 'a' needs a target"),
        ("[services.a]\ntarget = []", {}, "Service 'a' needs a target"),
        ('[services.2fa]\ntarget = "a:b"', {}, "becomes a field"),
        ('[[services]]\ntarget = "a:b"', {}, r"one table for each service, as in \[services.billing\]"),
    ],
)
def test_mistakes_name_their_cause(load, toml, env, message):
    with pytest.raises(SettingsError, match=message):
        load(toml, env)
