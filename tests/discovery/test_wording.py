"""A search reads a task's words as a person would, and tells what only a description says."""

import pytest

from tests.discovery.apis import STRING, discover, document, many, operations_in, record, ref, route

NUMBER = {"type": "integer"}
TIME = {**NUMBER, "description": "How long it took, in milliseconds."}
PLANS = document(
    route("GET /jobs", "jobs", "x", many(record(id=STRING, state=ref("State"), parse_duration=NUMBER))),
    route(
        "GET /jobs/{job_id}/job_runs",
        "job_runs",
        "x",
        many(record(meta=record(name=STRING, namespace=STRING), labels=many(STRING), duration=TIME)),
        description="Get all runs.\n\nGive `~` as the job_id for those of every job. It is paged.",
    ),
    *(route(f"GET /jobs/{{job_id}}/part{number}", f"part{number}", "x", ref("Wide")) for number in range(12)),
    State={"type": "string", "enum": ["running", "none"]},
    Wide=record(**{f"field_number_{number}": STRING for number in range(200)}),
)


@pytest.mark.parametrize(
    ("task", "ending"),
    [
        ("the longest job runs", 'job_runs(job_id: "<job_id>") @sort(by: "duration", desc: true)'),
        ("count job runs per namespace", "{ meta { namespace } n: __typename @count }"),
        ("count the job runs that have the label urgent", '@where(field: "labels", eq: "urgent")'),
        ("count the job runs not finished with label urgent", '@where(field: "labels", eq: "urgent")'),
        ("count the job runs that are not yet labelled urgent", '@where(field: "labels", ne: "urgent")'),
        ("count job runs, but skip runs labelled urgent", '@where(field: "labels", ne: "urgent")'),
        ("how many jobs have run", "jobs { n: __typename @count }"),
    ],
)
def test_a_word_is_not_taken_for_a_name_that_only_looks_like_it(task, ending):
    assert ending in discover(PLANS)[1].search(task).splitlines()[-1]


def test_a_british_spelling_finds_the_american_one():
    api = document(route("GET /organizations", "organizations", "x", many(STRING)))
    assert operations_in(discover(api)[1].search("list the organisations")) == ["x.organizations"]


def test_a_special_value_of_a_path_is_told():
    assert "#   Give `~` as the job_id for those of every job\n" in discover(PLANS)[1].search("job runs")


def test_the_unit_of_a_field_that_the_task_uses_is_told():
    assert ".duration: in milliseconds\n" in discover(PLANS)[1].search("the longest job runs")


def test_a_count_gets_a_smaller_answer_than_a_task_that_may_need_several_operations():
    _, discovery = discover(PLANS)
    assert len(discovery.search("how many parts")) <= 2_600 < len(discovery.search("show a part"))
