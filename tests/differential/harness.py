"""One app, reached through a bridge and through plain HTTP. HTTP is the oracle."""

import json
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

import httpx2
import pytest

from gqlmcp import Bridge
from tests.child.environments import twin
from tests.servers import ROOT, serving

in_process_only = pytest.mark.parametrize("via", ["in-process", "child"], indirect=True)
"""For what an OpenAPI document does not tell, or what never crosses a socket."""


@dataclass
class Site:
    app: object
    url: str
    http: httpx2.Client
    module: str | None

    @cached_property
    def in_child(self):
        """The module's app, imported by another interpreter."""
        return Bridge(f"{self.module}:app", python=twin(), app_dir=ROOT).source

    def via(self, way, **settings):
        target = self.app if way == "in-process" else f"{self.url}/openapi.json"
        target = self.in_child if way == "child" else target
        return Via(Bridge(target, **{"allow_mutation": True, **settings}), self, way)


@contextmanager
def site_of(app, module=None, **config):
    with serving(app, **config) as url, httpx2.Client(base_url=url, trust_env=False) as http:
        yield Site(app, url, http, module)


@dataclass
class Via:
    """Calls the routes that are tagged `t`."""

    bridge: Bridge
    site: Site
    way: str

    @property
    def http(self):
        return self.site.http

    def having(self, **settings):
        return self.site.via(self.way, **settings)

    async def run(self, fields, kind="query", declare="", variables=None, headers=None):
        document = f"{kind} {f'({declare})' if declare else ''} {{ t {{ {fields} }} }}"
        return await self.bridge.execute(document, variables=variables, headers=headers)

    async def read(self, field, **options):
        response = await self.run(f"it: {field}", **options)
        assert "errors" not in response, response["errors"]
        return response["data"]["t"]["it"]

    async def write(self, field, **options):
        return await self.read(field, kind="mutation", **options)

    async def error(self, field, **options):
        """The message and the extensions of the field's only error."""
        response = await self.run(f"it: {field}", **options)
        assert response.get("data") == {"t": {"it": None}}, response
        [error] = response["errors"]
        return {"message": error["message"], **error["extensions"]}


def exact_json(response):
    """The body with its fractions as text, so that a comparison sees every digit."""
    return json.loads(response.content, parse_float=Decimal)


def literal(value):
    """A JSON value as a GraphQL literal."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {literal(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(literal, value)) + "]"
    return json.dumps(value, ensure_ascii=False)
