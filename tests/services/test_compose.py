"""The settings and the query in docs/compose.yaml, with a real server for each of its services."""

import re

import yaml

from gqlmcp import Bridge
from gqlmcp.demo import app
from tests.servers import ROOT, serving


async def test_its_query_joins_its_two_services(monkeypatch):
    text = (ROOT / "docs/compose.yaml").read_text("utf-8")
    with serving(app) as url:
        for name, value in yaml.safe_load(text)["services"]["gqlmcp"]["environment"].items():
            monkeypatch.setenv(name, re.sub(r"http://(crm|sales):8000", url, value))
        async with Bridge() as bridge:
            response = await bridge.execute(re.search(r"^# +(\{.*)", text, re.MULTILINE)[1])
    assert response.data["sales"]["orders"]["get_order"]["account"]["name"], response.errors
