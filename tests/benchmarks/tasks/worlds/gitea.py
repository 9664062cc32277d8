"""An organisation with four repositories and 310 issues."""

from contextlib import contextmanager
from random import Random

from tests.benchmarks.tasks.worlds import World, saved
from tests.real.gitea import ADMIN, live_gitea

USERS = {"bo": "Oslo", "cy": "Lima", "dee": "Oslo", "eli": "Kyoto", "fay": "Lima", "gus": "Accra"}
ISSUES = {"api": 170, "web": 90, "docs": 35, "infra": 15}
LABELS = ("bug", "feature", "security", "stale", "question")
VERBS = ("Fix", "Add", "Remove", "Document", "Speed up", "Flaky test in")
THINGS = ("login", "Login page", "search", "export", "billing", "cache", "upload", "OAuth LOGIN", "reports")
_OF_ISSUE = "r.name, i.`index`"
_ISSUE = "issue i join repository r on r.id = i.repo_id"
TABLES = {
    "users(login, location)": "select name, location from user where type = 0",
    "repos(name, description)": "select name, description from repository",
    "labels(repo, name, color)": (
        "select r.name, l.name, color from label l join repository r on r.id = repo_id"
    ),
    "milestones(repo, title, closed)": (
        "select r.name, m.name, is_closed from milestone m join repository r on r.id = repo_id"
    ),
    "issues(repo, number, title, body, closed, author, milestone, due)": f"""
        select {_OF_ISSUE}, i.name, content, is_closed, (select name from user where id = poster_id),
          (select name from milestone where id = milestone_id), date(nullif(deadline_unix, 0), 'unixepoch')
        from {_ISSUE}""",
    "issue_labels(repo, number, label)": f"""select {_OF_ISSUE}, l.name from {_ISSUE}
        join issue_label on issue_id = i.id join label l on l.id = label_id""",
    "assignees(repo, number, login)": f"""select {_OF_ISSUE}, u.name from {_ISSUE}
        join issue_assignees on issue_id = i.id join user u on u.id = assignee_id""",
    "comments(repo, number, author, body)": f"""select {_OF_ISSUE}, u.name, c.content from {_ISSUE}
        join comment c on issue_id = i.id and c.type = 0 join user u on u.id = c.poster_id""",
    "times(repo, number, login, seconds)": f"""select {_OF_ISSUE}, u.name, time from {_ISSUE}
        join tracked_time on issue_id = i.id and not deleted join user u on u.id = user_id""",
}


@contextmanager
def live(home):
    with live_gitea() as gitea:
        _fill(gitea, Random(1))
        yield World(
            saved(gitea.http.get(gitea.document), home),
            gitea.upstream,
            lambda: {table: gitea.sql(query) for table, query in TABLES.items()},
            gitea.http.headers["authorization"],
        )


def _fill(gitea, random):
    gitea.post("/orgs", username="acme")
    (owners,) = gitea.http.get("/orgs/acme/teams").json()
    for user, location in USERS.items():
        account = {"email": f"{user}@example.com", "password": "not-a-secret", "must_change_password": False}
        gitea.post("/admin/users", username=user, **account)
        gitea.http.patch(f"/admin/users/{user}", json={"login_name": user, "location": location})
        gitea.http.put(f"/teams/{owners['id']}/members/{user}").raise_for_status()
    for name, count in ISSUES.items():
        gitea.post("/orgs/acme/repos", name=name)
        at = f"/repos/acme/{name}"
        labels = [gitea.post(f"{at}/labels", name=label, color="#336699")["id"] for label in LABELS]
        milestones = [gitea.post(f"{at}/milestones", title=title)["id"] for title in ("v1", "v2", "v3")]
        for _ in range(count):
            _add_issue(gitea, random, at, labels, milestones)


def _add_issue(gitea, random, at, labels, milestones):
    people = list(USERS)
    body = {
        "title": f"{random.choice(VERBS)} {random.choice(THINGS)} ({random.randrange(10**4):04})",
        "closed": random.random() < 0.3,
        "labels": random.sample(labels, random.choice((0, 1, 1, 2))),
        "milestone": random.choice((0, *milestones)),
        "assignees": random.sample(people, random.choice((0, 1, 1, 2))),
    }
    if random.random() < 0.5:
        body["due_date"] = f"2026-{random.randint(1, 6):02}-{random.randint(1, 28):02}T12:00:00Z"
    author = random.choices(people, range(1, 7))[0]
    issue = f"{at}/issues/{gitea.post(f'{at}/issues', author, **body)['number']}"
    for _ in range(int(random.expovariate(0.4)) * (random.random() < 0.3)):
        gitea.post(f"{issue}/comments", random.choice(people), body=random.choice(("+1", "Seen here too.")))
    if random.random() < 0.4:
        gitea.post(f"{issue}/times", ADMIN, time=300 * random.randint(1, 60), user_name=random.choice(people))
