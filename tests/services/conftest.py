import os

import pytest

from tests.servers import serving
from tests.services.apps import make_billing, make_crm


@pytest.fixture(autouse=True)
def _no_settings_of_the_developers(monkeypatch):
    for name in [name for name in os.environ if name.startswith("GQLMCP_")]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def _remote():
    apps = {"crm": make_crm(), "billing": make_billing()}
    with serving(apps["crm"]) as crm, serving(apps["billing"]) as billing:
        apps["crm"].state.url, apps["billing"].state.url = crm, billing
        yield apps


@pytest.fixture
def remote(_remote):
    """Both apps under real servers. Tests only read from them."""
    for app in _remote.values():
        app.state.seen.clear()
    return _remote
