"""Prefect with 12 flows, 18 deployments, 540 runs and 260 variables."""

import sqlite3
from contextlib import closing, contextmanager
from datetime import datetime, timedelta
from random import Random

from tests.benchmarks.tasks.worlds import World, saved
from tests.real.live import PREFECT_ALONE, PREFECT_READS
from tests.real.live import live as live_app
from tests.real.whole_lists import sql

FLOWS = [
    "ingest",
    "clean",
    "enrich",
    "score",
    "report",
    "archive",
    "backup",
    "invoice",
    "notify",
    "reindex",
    "audit",
    "forecast",
]
POOLS = ("cpu", "gpu", "spot")
STATES = {"COMPLETED": 70, "FAILED": 16, "CRASHED": 4, "CANCELLED": 6, "SCHEDULED": 4}
_FLOW = "(select name from flow where id = flow_id)"
TABLES = {
    "flows(name)": "select name from flow",
    "deployments(name, flow, pool, paused, description)": f"""select name, {_FLOW},
        (select p.name from work_queue q join work_pool p on p.id = work_pool_id where q.id = work_queue_id),
        paused, coalesce(description, '') from deployment""",
    "runs(name, flow, deployment, state, started, seconds, region, size)": f"""select name, {_FLOW},
        (select name from deployment where id = deployment_id), state_type, datetime(start_time),
        unixepoch(end_time) - unixepoch(start_time), parameters ->> 'region', parameters ->> 'size'
        from flow_run""",
    "run_tags(run, tag)": "select name, t.value from flow_run, json_each(tags) t",
    "variables(name, value)": "select name, value ->> '$' from variable",
    "variable_tags(variable, tag)": "select name, t.value from variable, json_each(tags) t",
    "pools(name, paused, concurrency_limit)": "select name, is_paused, concurrency_limit from work_pool",
}


@contextmanager
def live(home):
    with live_app("prefect", home, "/api/openapi.json", PREFECT_READS, **PREFECT_ALONE) as prefect:
        database = home / ".prefect/prefect.db"
        _fill(prefect.http, database, Random(2))
        yield World(
            saved(prefect.http.get("/api/openapi.json"), home),
            str(prefect.http.base_url.join("/api")),
            lambda: {table: sql(database, query) for table, query in TABLES.items()},
            reads=[*PREFECT_READS, "POST */count"],
        )


def _fill(http, database, random):
    def post(path, **body):
        return http.post(f"/api/{path}/", json=body).raise_for_status().json()

    for pool in POOLS:
        post("work_pools", name=pool, type="process")
    flows = [post("flows", name=name) for name in FLOWS]
    deployments = [
        post(
            "deployments",
            name=f"{flow['name']}-{when}",
            flow_id=flow["id"],
            work_pool_name=random.choice(POOLS),
        )
        for flow in flows[:9]
        for when in ("hourly", "nightly")
    ]
    runs = []
    for number in random.sample(range(10**4), 540):
        deployment = random.choice([*deployments[1:], None, None])
        flow = deployment["flow_id"] if deployment else random.choice(flows[:10])["id"]
        parameters = {"region": random.choice(("eu", "us", "ap")), "size": random.randrange(5000)}
        tags = random.sample(("prod", "backfill", "urgent"), random.randint(0, 2))
        (state,) = random.choices(list(STATES), STATES.values())
        body = {"flow_id": flow, "parameters": parameters, "tags": tags, "state": {"type": state}}
        post("flow_runs", name=f"run-{number:04}", **body)
        runs.append((deployment and deployment["id"], *_times(random, state), f"run-{number:04}"))
    # The API takes a run's times from its clock.
    with closing(sqlite3.connect(database)) as opened, opened:
        columns = "deployment_id = ?, start_time = ?, end_time = ?, total_run_time = ?"
        opened.executemany(f"update flow_run set {columns} where name = ?", runs)
    for number in range(260):
        tags = random.sample(("team-a", "team-b", "legacy", "secret"), random.choice((0, 1, 1, 2)))
        name = f"{random.choice(('batch', 'retry', 'limit', 'tmp'))}_{number:03}"
        post("variables", name=name, value=random.randrange(1000), tags=tags)


def _times(random, state):
    """The start, the end, and the length as Prefect stores one: that long after 1970."""
    start = datetime(2026, 1, 1) + timedelta(minutes=random.randrange(180 * 24 * 60))
    length = timedelta(seconds=0 if state == "SCHEDULED" else 5 + int(random.expovariate(1 / 900)))
    times = (None, None) if state == "SCHEDULED" else (start, start + length)
    return [time and time.isoformat(" ", "microseconds") for time in (*times, datetime(1970, 1, 1) + length)]
