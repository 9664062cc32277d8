import os
from contextlib import contextmanager
from types import SimpleNamespace

import httpx2
import pytest

from tests.child.environments import twin
from tests.servers import gqlmcp_serve, wait_until


@pytest.fixture(scope="session")
def serve_fragile(tmp_path_factory):
    @contextmanager
    def serve(*flags):
        (file := tmp_path_factory.mktemp("fragile") / "journal").touch()
        arguments = ["tests.child.fragile:app", "--python", twin(), "--allow-mutation", *flags]
        with (
            gqlmcp_serve(*arguments, env=os.environ | {"JOURNAL": str(file)}) as served,
            httpx2.Client(base_url=served.url, timeout=60, trust_env=False) as http,
        ):

            def ask(field, kind="query"):
                answer = http.post("/graphql", json={"query": f"{kind} {{ t {{ it: {field} }} }}"}).json()
                return (
                    answer["errors"][0]["extensions"]["code"]
                    if "errors" in answer
                    else answer["data"]["t"]["it"]
                )

            def journal():
                return file.read_text().splitlines()

            def wait_for(event, count=1):
                wait_until(lambda: journal().count(event) >= count, event, 30)

            yield SimpleNamespace(
                served=served, http=http, ask=ask, file=file, journal=journal, wait_for=wait_for
            )

    return serve
