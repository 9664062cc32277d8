"""Langflow needs an MCP SDK that gqlmcp cannot use, so it runs in its own environment, untouched."""

import pytest

from tests.real.live import live

pytestmark = [pytest.mark.heavy, pytest.mark.timeout(600)]
ALL, ONE = "/api/v1/projects/", "/api/v1/projects/{project_id}"
USER = {
    "LANGFLOW_AUTO_LOGIN": "false",
    "LANGFLOW_SUPERUSER": "ada",
    "LANGFLOW_SUPERUSER_PASSWORD": "test-only-1",
}


def test_langflow_answers_as_over_http(tmp_path):
    storage = {
        "LANGFLOW_CONFIG_DIR": str(tmp_path),
        "LANGFLOW_DATABASE_URL": f"sqlite:///{tmp_path}/db.sqlite",
    }
    with live("langflow", tmp_path, "/openapi.json", **USER, **storage) as langflow:
        assert langflow.both("GET", "/api/v1/version").json()["version"] == "1.13.0"
        assert langflow.both("GET", ALL).status_code in (401, 403)
        login = langflow.http.post("/api/v1/login", data={"username": "ada", "password": "test-only-1"})
        langflow.http.cookies.clear()
        langflow.http.headers["authorization"] = f"Bearer {login.json()['access_token']}"
        assert langflow.both("GET", "/api/v1/users/whoami").json()["username"] == "ada"

        made = langflow.write("POST", ALL, {"name": "Made", "description": "Kept."})
        langflow.write("PATCH", ONE, {"name": "Renamed"}, project_id=made["id"])
        [found] = [each for each in langflow.both("GET", ALL).json() if each["id"] == made["id"]]
        assert (found["name"], found["description"]) == ("Renamed", "Kept.")
