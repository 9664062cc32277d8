"""Published apps, each in an environment of its own, and how their operations fare."""

import json
import os
import subprocess
from collections import Counter

from tests.corpus.survey import CHECK_WITH_GRAPHQL_JS
from tests.servers import ROOT

SETTINGS = {"allow_mutation": True, "header_argument": ["*"]}
TARGETS = {
    "prefect": ["prefect.server.api.server:create_app", "--factory"],
    "airflow": ["airflow.api_fastapi.main:app"],
    "litellm": ["litellm.proxy.proxy_server:app"],
    "titiler": ["titiler.application.main:app"],
}
UNTOUCHED = {"langflow": ["langflow.main:create_app", "--factory"]}
_OFFLINE = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_UI_ENABLED": "false",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LANGFLOW_MODELS_DEV_REFRESH": "false",
    "LITELLM_TELEMETRY": "False",
}


def environment(home):
    """Nothing is inherited that could point an app at a real database or service."""
    return {"PATH": os.environ["PATH"], "HOME": str(home), "PYTHONPATH": str(ROOT), **_OFFLINE}


def run(command, home, **variables):
    done = subprocess.run(
        command, cwd=home, env=environment(home) | variables, capture_output=True, text=True, timeout=900
    )
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


def build(tools, name, scratch):
    """The counts by status, and what graphql-js objects to in the SDL."""
    command = [tools / f"env-{name}/bin/python", "-m", "gqlmcp"]
    arguments = [*TARGETS[name], "--allow-mutation"]
    (scratch / "sdl").mkdir()
    (scratch / "sdl" / name).write_text(run([*command, "sdl", *arguments], scratch))
    readiness = json.loads(run([*command, "readiness", *arguments, "--format", "json"], scratch))
    return Counter(operation["status"] for operation in readiness["operations"]), _objections(tools, scratch)


def tutorial(tools, scratch):
    """A report for each app, their counts by status, and what graphql-js objects to."""
    (scratch / "sdl").mkdir()
    command = [
        tools / "env-tutorial/bin/python",
        "-m",
        "tests.real.tutorial",
        tools / "fastapi/docs_src",
        "sdl",
    ]
    reports = [json.loads(line) for line in run(command, scratch).splitlines()]
    return (
        reports,
        sum((Counter(report["counts"]) for report in reports), Counter()),
        _objections(tools, scratch),
    )


def exposed(counts):
    """With writes on, only hidden routes are withheld."""
    return counts.total() - counts["withheld"]


def callable_share(counts):
    return 1 - counts["skipped"] / exposed(counts)


def _objections(tools, scratch):
    command = [tools / "node/bin/node", "-e", CHECK_WITH_GRAPHQL_JS, tools / "npm/node_modules/graphql"]
    return run(command, scratch / "sdl").splitlines()
