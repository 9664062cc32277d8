"""Airflow's API with 14 DAGs, 330 runs, their task instances, 240 connections and 130 variables."""

import sqlite3
from contextlib import closing, contextmanager
from datetime import datetime, timedelta
from random import Random

from tests.benchmarks.tasks.worlds import World, saved
from tests.outside import installed
from tests.real import measuring
from tests.real.live import live as live_app
from tests.real.whole_lists import sql

DAGS = """
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, chain

TEAMS = {"sales": "ana", "finance": "ben", "ml": "cho", "ops": "ana"}
NAMES = '''sales_daily sales_leads sales_quota sales_churn finance_close finance_tax finance_payroll
    ml_train ml_score ml_drift ops_backup ops_cleanup ops_certs ops_unused'''
for number, name in enumerate(NAMES.split()):
    team = name.split("_")[0]
    tags = [team, *["critical"] * (number % 3 == 0)]
    with DAG(name, tags=tags, default_args={"owner": TEAMS[team]}, is_paused_upon_creation=False) as dag:
        chain(*(EmptyOperator(task_id=task) for task in ("extract", "load", "check")[: 2 + number % 2]))
    globals()[name] = dag
"""
SETTINGS = {"AIRFLOW__CORE__LOAD_EXAMPLES": "false", "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_ALL_ADMINS": "true"}
TABLES = {
    "dags(dag, owner, paused)": "select dag_id, owners, is_paused from dag",
    "dag_tags(dag, tag)": "select dag_id, name from dag_tag",
    "runs(dag, run, state, started, seconds, customer, note)": """select dag_id, run_id, state,
        datetime(start_date), unixepoch(end_date) - unixepoch(start_date), conf ->> 'customer',
        (select content from dag_run_note where dag_run_id = dag_run.id) from dag_run""",
    "task_instances(dag, run, task, state, seconds, tries)": (
        "select dag_id, run_id, task_id, state, duration, try_number from task_instance"
    ),
    "connections(id, type, host, port, login, description)": (
        "select conn_id, conn_type, host, port, login, description from connection"
    ),
    "pools(name, slots)": "select pool, slots from slot_pool",
}


@contextmanager
def live(home):
    (home / "airflow/dags").mkdir(parents=True)
    (home / "airflow/dags/all.py").write_text(DAGS)
    for command in ("db migrate", "dags reserialize"):
        measuring.run(
            [installed("env-airflow") / "bin/python", "-m", "airflow", *command.split()], home, **SETTINGS
        )
    with live_app("airflow", home, "/openapi.json", **SETTINGS) as airflow:
        http, database = airflow.http, home / "airflow/airflow.db"
        http.headers["authorization"] = f"Bearer {http.get('/auth/token').json()['access_token']}"
        _fill(http, database, Random(3))
        yield World(
            saved(http.get("/openapi.json"), home),
            str(http.base_url),
            lambda: _tables(http, database),
            http.headers["authorization"],
            reads=["POST */list"],
        )


def _tables(http, database):
    # The database has the variables' values encrypted.
    pages = (http.get("/api/v2/variables", params={"offset": 100 * page, "limit": 100}) for page in range(3))
    variables = [(one["key"], one["value"]) for page in pages for one in page.json()["variables"]]
    return {table: sql(database, query) for table, query in TABLES.items()} | {
        "variables(key, value)": variables
    }


def _fill(http, database, random):
    def create(kind, entities):
        actions = [{"action": "create", "entities": entities}]
        http.patch(f"/api/v2/{kind}", json={"actions": actions}).raise_for_status()

    create("connections", [_connection(random, number) for number in range(240)])
    prefixes = ("env", "flag", "tmp")
    create(
        "variables", [{"key": f"{random.choice(prefixes)}_{n:03}", "value": str(n * 7)} for n in range(130)]
    )
    create(
        "pools", [{"name": name, "slots": slots} for name, slots in (("etl", 16), ("gpu", 2), ("mail", 4))]
    )
    dags = [dag for (dag,) in sql(database, "select dag_id from dag where dag_id != 'ops_unused' order by 1")]
    for number in range(330):
        conf = {"customer": random.choice(("north", "south", "east", "west"))}
        body = {"dag_run_id": f"r{number:03}", "logical_date": None, "conf": conf}
        http.post(f"/api/v2/dags/{random.choice(dags)}/dagRuns", json=body).raise_for_status()
    with closing(sqlite3.connect(database)) as opened, opened:
        for number in range(330):
            _finish(opened, random, f"r{number:03}")


def _connection(random, number):
    kind, port = random.choice(
        (("postgres", 5432), ("mysql", 3306), ("http", 443), ("ftp", 21), ("redis", 6379))
    )
    return {
        "connection_id": f"{kind}_{number:03}",
        "conn_type": kind,
        "host": f"{random.choice(('db1', 'db2', 'db3', 'old', 'edge', 'edge'))}.example.test",
        "port": port + (random.random() < 0.15),
        "login": random.choice(("etl", "admin", "reader", None)),
    }


def _finish(database, random, run):
    """As a scheduler would have left it."""
    start = end = datetime(2026, 1, 1) + timedelta(minutes=random.randrange(150 * 24 * 60))
    failed = False
    for (task,) in database.execute(
        "select task_id from task_instance where run_id = ? order by 1", [run]
    ).fetchall():
        seconds, state = (
            1 + int(random.expovariate(1 / 400)),
            "failed" if random.random() < 0.08 else "success",
        )
        began, end, failed = end, end + timedelta(seconds=seconds), failed or state == "failed"
        database.execute(
            """update task_instance set state = ?, duration = ?, try_number = ?, start_date = ?, end_date = ?
               where run_id = ? and task_id = ?""",
            [
                state,
                seconds,
                random.choice((1, 1, 1, 1, 2, 3)),
                f"{began}.000000",
                f"{end}.000000",
                run,
                task,
            ],
        )
    database.execute(
        "update dag_run set state = ?, start_date = ?, end_date = ? where run_id = ?",
        ["failed" if failed else "success", f"{start}.000000", f"{end}.000000", run],
    )
