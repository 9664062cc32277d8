"""Each link that Gitea's document gives answers as the URL does that a person would write for it."""

import base64

import pytest

from gqlmcp import Bridge
from gqlmcp.schema.bindings import Route, binding_of
from tests.real.comparing import as_wire, selection
from tests.real.gitea import live_gitea, seed
from tests.servers import wait_until

pytestmark = pytest.mark.heavy
REPO, AT = "/repos/shop/app", 'owner: "shop", repo: "app"'
WORKFLOW = "on: push\njobs:\n  check:\n    runs-on: none\n    steps:\n      - run: 'true'\n"
# For each type: the way to one object of it, and that object's URL. No id equals its object's number.
OBJECTS = {
    "Repository": (f"repository.repoGet({AT})", REPO),
    "RepositoryMeta": (f"issue.issueGetIssue({AT}, index: 1).repository", REPO),
    "Issue": (f"issue.issueGetIssue({AT}, index: 1)", f"{REPO}/issues/1"),
    "PullRequest": (f"repository.repoListPullRequests({AT}, milestone: 3)", f"{REPO}/pulls/4"),
    "PullReview": (f"repository.repoGetPullRequest({AT}, index: 4).reviews", f"{REPO}/pulls/4/reviews/1"),
    "Comment": (f"issue.issueGetIssue({AT}, index: 1).comments_link", f"{REPO}/issues/comments/2"),
    "Milestone": (f"issue.issueGetMilestonesList({AT})", None),
    "Organization": ("organization.orgGetAll", "/orgs/shop"),
    "Team": ("organization.orgGetTeam(id: 2)", "/teams/2"),
    "User": (f"issue.issueGetIssue({AT}, index: 1).user", "/users/bo"),
    "Package": ('package.listPackages(owner: "shop")', "/packages/shop/generic/tool/1.0"),
    "ActionVariable": (f"repository.getRepoVariablesList({AT})", None),
    "ActionWorkflowRun": (f'repository.GetWorkflowRun({AT}, run: "1")', f"{REPO}/actions/runs/1"),
    "ActionWorkflowJob": (f'repository.getWorkflowJob({AT}, job_id: "1")', f"{REPO}/actions/jobs/1"),
}
ELSEWHERE = {
    "Milestone.pulls": f"{REPO}/pulls?milestone=3",
    "RepositoryMeta.full": REPO,
    "ActionVariable.repo": REPO,
    "User.badges": "/admin/users/bo/badges",
}
ARGUMENTS = {
    "file_contents": ('(body: "{\\"files\\":[\\"README.md\\"]}")', {"body": '{"files":["README.md"]}'})
}
NEED_A_RUNNER = {"ActionTask.workflow", "ActionWorkflowJob.logs"}
NEED_A_PASSWORD = {"User.tokens"}
# A team's units come in any order, and `selection` leaves out a field of its own type.
UNCOMPARED = {"units", "parent"}


async def test_every_link_gives_what_its_url_gives():
    with live_gitea() as gitea:
        seed(gitea, issues=5)
        fill(gitea)
        async with Bridge(gitea.document, max_depth=15, **gitea.settings) as bridge:
            links = {
                f"{kind}.{name}": field
                for kind in bridge.schema.type_map.values()
                for name, field in getattr(kind, "fields", {}).items()
                if isinstance(binding := binding_of(field), Route) and binding.link
            }
            assert len(links) >= 50
            empty = [
                name
                for name in sorted(links.keys() - NEED_A_RUNNER - NEED_A_PASSWORD)
                if not await checked(bridge, gitea, name, links[name])
            ]
    print(f"{len(links)} links; empty: {empty}")
    assert len(empty) < len(links) / 3


async def checked(bridge, gitea, name, field):
    """Whether the link had anything to show."""
    kind, link = name.split(".")
    (way, url), (arguments, query) = OBJECTS[kind], ARGUMENTS.get(link, ("", None))
    steps = [*way.split("."), link + arguments]
    answer = await bridge.execute(f"{{ {' { '.join(steps)} {selection(field.type)} {'}' * len(steps)}")
    assert "errors" not in answer, (name, answer["errors"])
    value = answer["data"]
    for step in steps:
        value = (value[0] if isinstance(value, list) else value)[step.partition("(")[0]]
    segment = binding_of(field).operation.path.rpartition("}/")[2]
    response = gitea.http.get(ELSEWHERE.get(name, f"{url}/{segment}"), params=query).raise_for_status()
    ours = as_wire(value, field.type, bridge.schema)
    assert ours == declared_part(response.json(), ours), name
    return bool(ours)


def declared_part(sent, ours):
    """Gitea sends some keys that its document lacks."""
    if isinstance(sent, list) and isinstance(ours, list) and len(sent) == len(ours):
        return list(map(declared_part, sent, ours))
    if isinstance(sent, dict) and isinstance(ours, dict) and ours:
        return {
            key: one if key in UNCOMPARED else declared_part(sent.get(key), one) for key, one in ours.items()
        }
    return sent


def fill(gitea):
    """The organization `shop` and its repository `app`, with something beneath most routes."""

    def put(path, user="ada"):
        gitea.http.put(path, json={}, headers={"sudo": user}).raise_for_status()

    def commit(path, text, **body):
        gitea.post(f"{REPO}/contents/{path}", content=base64.b64encode(text.encode()).decode(), **body)

    gitea.post("/orgs", username="shop", full_name="The Shop")
    gitea.post("/orgs/shop/repos", name="app", auto_init=True, readme="Default", license="MIT")
    gitea.post("/orgs/shop/teams", name="devs", permission="write", units=["repo.code", "repo.issues"])
    gitea.post("/orgs/shop/labels", name="urgent", color="#336699")
    for path in ("/teams/2/members/bo", "/teams/2/repos/shop/app", f"{REPO}/collaborators/cy"):
        put(path)
    for path in ("/orgs/shop/public_members/bo", "/user/following/cy", "/user/starred/shop/app"):
        put(path, "bo")
    put("/user/following/bo"), put(f"{REPO}/topics/demo"), put(f"{REPO}/subscription", "bo")
    gitea.post(f"{REPO}/forks", "bo")
    gitea.post(f"{REPO}/labels", name="bug", color="#336699")
    gitea.post(f"{REPO}/milestones", title="1.0")
    for title in ("First", "Second", "Third"):
        gitea.post(f"{REPO}/issues", "bo", title=title)
    comment = gitea.post(f"{REPO}/issues/1/comments", body="Seen.")["id"]
    gitea.post(f"{REPO}/issues/comments/{comment}/reactions", content="eyes")
    gitea.post(f"{REPO}/issues/1/reactions", content="heart")
    gitea.post(f"{REPO}/issues/1/times", time=60)
    gitea.post(f"{REPO}/issues/1/dependencies", owner="shop", repo="app", index=2)
    gitea.post(f"{REPO}/issues/1/blocks", owner="shop", repo="app", index=3)
    for branch, milestone in (("one", 3), ("two", 0)):
        commit(f"{branch}.py", "pass\n", new_branch=branch)
        gitea.post(f"{REPO}/pulls", title=branch, head=branch, base="main", milestone=milestone)
    remark = {"path": "one.py", "body": "Why?", "new_position": 1}
    gitea.post(f"{REPO}/pulls/4/reviews", "cy", event="COMMENT", body="Read.", comments=[remark])
    gitea.post(f"{REPO}/wiki/new", title="Home", content_base64="SGku")
    gitea.post(f"{REPO}/releases", tag_name="v1")
    gitea.post(f"{REPO}/branch_protections", rule_name="stable")
    gitea.post(f"{REPO}/tag_protections", name_pattern="v2*", whitelist_usernames=["ada"])
    gitea.http.post(f"{REPO}/actions/variables/COLOUR", json={"value": "red"}).raise_for_status()
    package = f"{gitea.upstream.removesuffix('/v1')}/packages/shop/generic/tool/1.0/tool.txt"
    gitea.http.put(package, content=b"A tool.").raise_for_status()
    commit(".gitea/workflows/check.yml", WORKFLOW)
    wait_until(lambda: gitea.http.get(f"{REPO}/actions/jobs/1").is_success, "the workflow's run")
