from random import Random

import pytest

from tests.outside import installed
from tests.real import measuring
from tests.real.live import live
from tests.real.whole_lists import assert_whole, sql

pytestmark = pytest.mark.heavy
ALL, ONE = "/api/v2/connections", "/api/v2/connections/{connection_id}"


def test_airflow_answers_as_over_http(tmp_path):
    measuring.run([installed("env-airflow") / "bin/python", "-m", "airflow", "db", "migrate"], tmp_path)
    (passwords := tmp_path / "passwords.json").write_text('{"admin": "secret"}')
    variables = {"AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE": str(passwords)}
    with live("airflow", tmp_path, "/openapi.json", **variables) as airflow:
        assert airflow.both("GET", ALL).status_code == 401
        log_in_through_the_mounted_app(airflow)
        create_filter_and_page(airflow)
        a_partial_update_changes_only_what_it_names(airflow)
        lists_are_whole(airflow, tmp_path)


def log_in_through_the_mounted_app(airflow):
    field = 'create_token(body: {username: "admin", password: "secret"}) { access_token }'
    answer = airflow.graphql(f"mutation {{ simple_auth_manager_login {{ {field} }} }}")
    token = answer["data"]["simple_auth_manager_login"]["create_token"]["access_token"]
    airflow.http.headers["authorization"] = f"Bearer {token}"


def create_filter_and_page(airflow):
    body = {"conn_type": "sqlite", "description": "Kept.", "schema": "main", "port": 1}
    made = [airflow.write("POST", ALL, {**body, "connection_id": f"db{number}"}) for number in range(4)]
    twin = airflow.http.post(ALL, json={**body, "connection_id": "twin"}).json()
    assert made[0] == {**twin, "connection_id": "db0"}
    assert airflow.both("POST", ALL, {**body, "connection_id": "not an id"}).status_code == 422
    chosen = {"connection_id_pattern": "db", "order_by": ["-connection_id"]}
    assert airflow.both("GET", ALL, **chosen).json() == {"connections": made[::-1], "total_entries": 4}
    assert airflow.both("GET", ALL, **chosen, limit=2, offset=2).json()["connections"] == made[1::-1]


def a_partial_update_changes_only_what_it_names(airflow):
    changes = {"conn_type": "sqlite", "login": "ada", "port": None}
    airflow.write("PATCH", ONE, {**changes, "connection_id": "db0"}, connection_id="db0")
    airflow.http.patch(f"{ALL}/twin", json={**changes, "connection_id": "twin"}).raise_for_status()
    ours, theirs = (airflow.both("GET", ONE, connection_id=key).json() for key in ("db0", "twin"))
    assert ours == {**theirs, "connection_id": "db0"}
    assert (ours["login"], ours["description"]) == ("ada", "Kept.")


def lists_are_whole(airflow, home):
    """Airflow cuts a page to 100 rows without saying so."""
    random = Random(0)
    entities = [
        {"connection_id": f"c{number}", "conn_type": random.choice(("http", "ftp"))}
        for number in random.sample(range(10**6), 330)
    ]
    airflow.http.patch(ALL, json={"actions": [{"action": "create", "entities": entities}]}).raise_for_status()
    truth = sql(home / "airflow/airflow.db", "select conn_id, conn_type from connection")
    query = "{ connection { get_connections { connections ROWS } } }"
    assert len(truth) > 330
    assert_whole(airflow.graphql, query, truth, "connection_id", "conn_type")
