"""Each change is made in one repository by one document, and in its twin over plain HTTP."""

import pytest

from gqlmcp import Bridge
from tests.real.gitea import ADMIN, live_gitea

pytestmark = pytest.mark.heavy
AT, TWIN = f'owner: "{ADMIN}", repo: "ours"', f"/repos/{ADMIN}/twin"
CREATE_AND_USE = f"""mutation {{ issue {{
  issueCreateIssue({AT}, body: {{title: "Release"}}) {{ number @export(as: "n") }}
  issueCreateComment({AT}, index: $n, body: {{body: "Ready"}}) {{ id }}
  issueEditIssue({AT}, index: $n, body: {{body: "Notes"}}) {{ id }} }} }}"""
FIND_AND_UPDATE = f"""mutation {{
  _query {{ issue {{ issueListIssues({AT}) @where(field: "title", eq: "Task 2") {{
    number @export(as: "n") }} }} }}
  issue {{ issueEditIssue({AT}, index: $n, body: {{title: "Found"}}) {{ id }} }} }}"""
CLOSE_ALL = f"""mutation {{
  _query {{ issue {{ issueListIssues({AT}) @where(field: "title", contains: "Stale") {{
    number @export(as: "n") }} }} }}
  issue {{ issueEditIssue({AT}, index: $n, body: {{state: "closed"}}) @each(in: $n, max: 60) {{ id }} }} }}"""


def state_of(gitea, name):
    return gitea.sql(
        "select issue.`index`, issue.name, issue.content, is_closed, num_comments from issue "
        f"join repository on repository.id = repo_id where repository.name = '{name}' order by 1"
    )


def over_plain_http(gitea):
    def edit(number, **changes):
        gitea.http.patch(f"{TWIN}/issues/{number}", json=changes).raise_for_status()

    number = gitea.post(f"{TWIN}/issues", title="Release")["number"]
    gitea.post(f"{TWIN}/issues/{number}/comments", body="Ready")
    edit(number, body="Notes")
    pages = (gitea.http.get(f"{TWIN}/issues", params={"page": page}).json() for page in range(1, 6))
    for issue in [issue for page in pages for issue in page]:
        if issue["title"] == "Task 2":
            edit(issue["number"], title="Found")
        elif "Stale" in issue["title"]:
            edit(issue["number"], state="closed")


async def test_steps_leave_gitea_as_plain_http_does():
    with live_gitea() as gitea:
        for name in ("ours", "twin"):
            gitea.post("/user/repos", name=name)
            for number in range(1, 61):
                gitea.post(
                    f"/repos/{ADMIN}/{name}/issues", title=f"{'Task' if number % 3 else 'Stale'} {number}"
                )
        async with Bridge(gitea.document, allow_mutation=True, **gitea.settings) as bridge:
            before = state_of(gitea, "ours")
            previews = [await bridge.execute(one, dry_run=True) for one in (CREATE_AND_USE, CLOSE_ALL)]
            assert [len(one.extensions["writes"]) for one in previews] == [3, 20]
            assert state_of(gitea, "ours") == before
            for document in (CREATE_AND_USE, FIND_AND_UPDATE, CLOSE_ALL):
                assert (await bridge.execute(document)).errors is None
        over_plain_http(gitea)
        assert state_of(gitea, "ours") == state_of(gitea, "twin") != before
