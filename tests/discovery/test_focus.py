"""The example of a search is about the thing that the task asks about, whatever else it mentions."""

import pytest

from tests.discovery.apis import STRING, discover, document, many, record, ref, route

NUMBER = {"type": "integer"}
NAMED = record(name=STRING)
REPO = "/repos/{owner}/{repo}"
_, FORGE = discover(
    document(
        route("GET /repos", "list_repos", "repos", many(ref("Repo"))),
        route("GET /orgs/{org}/repos", "list_org_repos", "repos", many(ref("Repo"))),
        route(f"GET {REPO}/comments", "list_comments", "issues", many(ref("Comment"))),
        route(f"GET {REPO}/issues", "list_issues", "issues", many(ref("Issue"))),
        route(f"GET {REPO}/times", "list_repo_times", "times", many(ref("Time"))),
        route("GET /me/times", "list_my_times", "times", many(ref("Time"))),
        route(f"POST {REPO}/labels", "create_label", "issues", NAMED, NAMED),
        route(f"POST {REPO}/open_milestones", "create_open_issue_milestone", "issues", NAMED, NAMED),
        route("GET /jobs", "list_jobs", "jobs", many(ref("Job"))),
        route("POST /jobs", "create_job", "jobs", ref("Job"), record(tag=STRING)),
        route("PATCH /jobs", "patch_every_job", "jobs", body=record(tag=STRING)),
        route("PUT /jobs/{job_id}", "update_job", "jobs", ref("Job"), record(tag=STRING)),
        route("PATCH /jobs/{job_id}", "patch_job", "jobs", ref("Job"), record(tag=STRING)),
        route("GET /jobs/{job_id}/steps", "list_steps", "jobs", many(ref("Step"))),
        route("POST /mirrors/{mirror_id}/pause", "pause_mirror", "mirrors"),
        Repo=record(name=STRING, language=STRING, has_issues={"type": "boolean"}, open_issues=NUMBER),
        Comment=record(id=NUMBER, body=STRING),
        Issue=record(id=NUMBER, title=STRING, labels=many(STRING), milestone=STRING),
        Time=record(user=STRING, time=NUMBER),
        Job=record(name=STRING, owner=STRING, duration=NUMBER),
        Step=record(name=STRING, duration=NUMBER, runner=STRING),
    )
)


def example_for(task):
    return FORGE.search(task).splitlines()[-1]


@pytest.mark.parametrize(
    ("task", "operation"),
    [
        ("Over all jobs, what is the total duration of the steps?", "list_steps"),
        ("Total time per user in acme/web", "list_repo_times"),
        ("Total of my times per user", "list_my_times"),
        ("In the organisation acme, how many repositories use each language?", "list_org_repos"),
        ("Take the jobs of last week. Which owner has the most of them?", "list_jobs"),
        ("Of the jobs that failed, what fraction has an owner?", "list_jobs"),
        ("Create a label, and put it on every open issue that has no milestone", "create_label"),
        ("Pause every job", "patch_job"),
        ("Add the tag slow to every job", "patch_job"),
    ],
)
def test_the_example_calls_the_route_for_the_task_s_own_thing(task, operation):
    assert f" {operation}" in example_for(task)


def test_what_a_remark_leaves_out_is_not_what_the_example_keeps():
    assert "len(" not in example_for("Count the issues by milestone. Leave out issues with no labels.")


def test_a_statement_before_a_question_groups_nothing():
    assert "owner" not in example_for("Each owner has some jobs. How many jobs are there?")


def test_a_flag_for_having_something_needs_that_verb():
    assert "has_issues" not in example_for("Which repos have the most open issues?").partition("@sort")[0]
    assert '@where(field: "has_issues", eq: true)' in example_for("How many repos have issues?")


def test_a_write_on_a_whole_collection_is_no_example_for_some_of_its_rows():
    jobs = many(record(state=STRING))
    routes = route("GET /jobs", "list_jobs", "jobs", jobs), route("DELETE /jobs", "delete_jobs", "jobs")
    _, discovery = discover(document(*routes))
    some, every = map(discovery.search, ("delete the failed jobs", "delete all jobs"))
    assert "delete_jobs" in some and "mutation {" not in some and "No read" not in some
    assert every.endswith("mutation { jobs { delete_jobs } }")


@pytest.mark.parametrize(
    ("query", "call"), [({"offset": NUMBER, "limit": NUMBER}, "list_jobs(limit: 2)"), ({}, "list_jobs")]
)
@pytest.mark.parametrize("task", ["how many jobs are open", "count jobs by state"])
@pytest.mark.parametrize(
    "result", [{"description": "Anything"}, {"anyOf": [many(NAMED), record(jobs=many(NAMED))]}]
)
def test_a_list_with_no_type_is_looked_at_and_not_passed_over_for_a_typed_one(result, task, query, call):
    _, discovery = discover(
        document(
            route("GET /jobs", "list_jobs", "jobs", result, query=query),
            route("GET /jobs/tags", "list_job_tags", "jobs", many(NAMED)),
        )
    )
    *_, lead, example = discovery.search(task).splitlines()
    assert "look at it first" in lead and example == f"query {{ jobs {{ {call} }} }}"


def test_a_route_with_and_without_its_last_slash_is_shown_once():
    _, discovery = discover(
        document(
            route("GET /jobs/", "list_jobs_slash", "jobs", many(NAMED)),
            route("GET /jobs", "list_jobs", "jobs", many(NAMED)),
        )
    )
    answer = discovery.search("list the jobs")
    assert "list_jobs" in answer and "list_jobs_slash" not in answer
    assert "list_jobs_slash" in discovery.search("list_jobs_slash")
