import json
from statistics import median

import pytest

from tests.benchmarks.search_sets import restbench
from tests.discovery.apis import discover, operations_in
from tests.discovery.examples import report
from tests.outside import installed, public_data
from tests.real import measuring


def test_one_search_names_what_the_tasks_of_restbench_need():
    document, tasks = restbench(public_data("restbench"))
    api, discovery = discover(document)
    labels = {operation.field: operation.label for operation in api.routes}
    answers = [discovery.search(task.text) for task in tasks]
    found = [
        [label in map(labels.get, operations_in(answer)) for label in task.solution]
        for task, answer in zip(tasks, answers, strict=True)
    ]
    assert sum(map(sum, found)) >= 0.85 * sum(map(len, found))
    assert sum(map(all, found)) >= 0.65 * len(tasks)
    assert median(len(answer.encode()) for answer in answers) <= 4_000


@pytest.mark.heavy
@pytest.mark.parametrize("name", measuring.TARGETS)
def test_the_example_of_every_operation_of_a_published_app_is_valid(name, tmp_path):
    python = installed(f"env-{name}") / "bin/python"
    measuring.run([python, "-m", "tests.discovery.examples", *measuring.TARGETS[name]], tmp_path)
    checked = json.loads((tmp_path / "report.json").read_text())
    assert checked["faults"] == {}
    assert checked["operations"] > 90


@pytest.mark.heavy
def test_the_example_of_every_operation_of_github_is_valid():
    file = installed("npm/node_modules/@octokit/openapi/generated/api.github.com.json")
    checked = report(*discover(json.loads(file.read_bytes())), searched_every=10)
    assert checked["faults"] == {}
    assert checked["operations"] > 1_200
