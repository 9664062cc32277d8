"""A published app under `gqlmcp serve`, which answers plain HTTP and GraphQL on one port."""

import sys
from contextlib import contextmanager

import httpx2

from gqlmcp import Bridge
from tests.outside import installed
from tests.real import measuring
from tests.real.comparing import as_graphql, as_wire, difference, value_of
from tests.real.samples import Call, send
from tests.servers import gqlmcp_serve

PREFECT_READS = ["POST */filter", "POST */paginate"]
# Prefect's background services would compete with the test for SQLite's one write lock.
PREFECT_ALONE = {"PREFECT__SERVER_WEBSERVER_ONLY": "1", "PREFECT_API_BLOCKS_REGISTER_ON_START": "false"}


class Live:
    """Queries are written from the schema by URL and run on the one by import, so names must agree."""

    def __init__(self, http, document_path, read):
        self.http = http
        by_url = Bridge(f"{http.base_url}{document_path}", allow_mutation=True, read=read)
        self._schema = by_url.schema
        prefix = document_path.rpartition("/")[0]
        self._routes = {
            (item.method, prefix + item.path): (item, field) for item, field in by_url.api.routes.items()
        }

    def graphql(self, query, variables=None):
        return self.http.post("/graphql", json={"query": query, "variables": variables}).json()

    def write(self, *request, **values):
        """Through GraphQL alone. Returns the answer under its wire keys."""
        operation, field, call = self._call(*request, **values)
        answer = self.graphql(*as_graphql(operation, field, call))
        assert "errors" not in answer, answer["errors"]
        return as_wire(value_of(answer, operation), field.type, self._schema)

    def both(self, *request, **values):
        """Both ways, which must agree. Returns the HTTP response."""
        operation, field, call = self._call(*request, **values)
        answer, response = self.graphql(*as_graphql(operation, field, call)), send(self.http, call)
        assert difference(answer, response, operation, field, self._schema) is None
        return response

    def _call(self, method, path, body=None, **parameters):
        values = {
            ("path" if f"{{{name}}}" in path else "query", name): item for name, item in parameters.items()
        }
        if body is not None:
            values["body", ""] = body
        return *self._routes[method, path], Call(method, path, values)


@contextmanager
def live(name, home, document_path, read=(), **variables):
    """Runs gqlmcp in the app's environment; or, for an app that cannot share one, in ours."""
    python, target = sys.executable, measuring.UNTOUCHED.get(name)
    if target:
        target = [*target, "--python", installed(f"app-{name}")]
    else:
        python, target = installed(f"env-{name}") / "bin/python", measuring.TARGETS[name]
    arguments = [*target, "--allow-mutation", *(f"--read={selector}" for selector in read)]
    options = {"cwd": home, "env": measuring.environment(home) | variables, "seconds": 300}
    with (
        gqlmcp_serve(*arguments, python=python, **options) as served,
        httpx2.Client(base_url=served.url, timeout=120, trust_env=False) as http,
    ):
        try:
            yield Live(http, document_path, read)
        finally:
            print(served.log[-20_000:])
