"""A live Gitea on loopback, with a SQLite database of its own."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from random import Random

import httpx2

from tests.outside import installed
from tests.real.whole_lists import sql
from tests.servers import free_port, process_on

ADMIN = "ada"
USERS = (ADMIN, "bo", "cy")
_SETTINGS = """\
RUN_MODE = prod
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
PATH = {home}/gitea.db
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[indexer]
ISSUE_INDEXER_TYPE = db
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
"""


@dataclass
class Gitea:
    http: httpx2.Client
    """Logged in as the administrator, with `/api/v1` as its base."""
    home: Path

    @property
    def document(self):
        """The URL of its own Swagger 2.0 document."""
        return str(self.http.base_url.join("/swagger.v1.json"))

    @property
    def upstream(self):
        return str(self.http.base_url).rstrip("/")

    @property
    def settings(self):
        """For `Bridge(gitea.document, **gitea.settings)`."""
        header = f"Authorization: {self.http.headers['authorization']}"
        return {"upstream_header": [header]}

    def post(self, path, user=ADMIN, **body):
        return self.http.post(path, json=body, headers={"sudo": user}).raise_for_status().json()

    def sql(self, query):
        return sql(self.home / "gitea.db", query)


@contextmanager
def live_gitea():
    """Empty, but for the administrator."""
    folder, port = installed("gitea"), free_port()
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        (home / "app.ini").write_text(_SETTINGS.format(port=port, home=home))
        command = [folder / "bin/gitea", "--work-path", home, "--config", home / "app.ini"]
        options = {"cwd": home, "env": {"PATH": f"{folder}/bin:{os.defpath}", "HOME": name}, **_owner(home)}
        token = _install(command, options)
        with (
            process_on(port, [*command, "web"], **options) as served,
            httpx2.Client(base_url=f"{served.url}/api/v1", timeout=60, trust_env=False) as http,
        ):
            http.headers["authorization"] = f"token {token}"
            yield Gitea(http, home)


def seed(gitea, issues=130):
    """Three users, and the repository `ada/tracker` with labels, milestones, issues and comments."""
    random, repository = Random(0), f"/repos/{ADMIN}/tracker"
    for user in USERS[1:]:
        gitea.post("/admin/users", username=user, email=f"{user}@example.com", password="not-a-secret",
                   must_change_password=False)  # fmt: skip
    gitea.post("/user/repos", name="tracker")
    labels = [
        gitea.post(f"{repository}/labels", name=name, color="#336699")["id"] for name in ("bug", "docs")
    ]
    milestones = [gitea.post(f"{repository}/milestones", title=title)["id"] for title in ("1.0", "2.0")]
    for number in range(1, issues + 1):
        body = {"title": f"Issue {random.randrange(10**6):06}", "closed": random.random() < 0.2}
        body |= {
            "labels": random.sample(labels, random.randint(0, 2)),
            "milestone": random.choice(milestones),
        }
        gitea.post(f"{repository}/issues", random.choice(USERS), **body)
        for _ in range(random.randint(1, 3) * (number % 10 == 0)):
            gitea.post(f"{repository}/issues/{number}/comments", random.choice(USERS), body="Seen here too.")


def _owner(home):
    """Gitea refuses to run as root."""
    if os.geteuid():
        return {}
    for path in (home, home / "app.ini"):
        shutil.chown(path, "nobody")
    return {"user": "nobody"}


def _install(command, options):
    """Returns the administrator's token."""
    account = f"--username {ADMIN} --email {ADMIN}@example.com --password not-a-secret --admin"
    steps = ["migrate", f"admin user create {account}", f"admin user generate-access-token -u {ADMIN} --raw"]
    for step in steps:
        done = subprocess.run([*command, *step.split()], capture_output=True, text=True, **options)
        assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.split()[-1]
