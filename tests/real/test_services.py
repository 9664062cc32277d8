"""Real services in one graph, each from its own document's URL."""

import json
import os

import pytest

from tests.cli.running import gqlmcp
from tests.real.gitea import live_gitea, seed
from tests.real.kubernetes import BEARER, live_kubernetes
from tests.real.whole_lists import asking, served
from tests.servers import ROOT

pytestmark = pytest.mark.heavy

DESK_AND_GITEA = """
allow_mutation = true
[services.desk]
target = "tests.real.tickets:app"
app_dir = '{root}'
[services.git]
target = "{url}"
[[links]]
type = "DeskTicket"
field = "issue"
operation = "git: GET /repos/{{owner}}/{{repo}}/issues/{{index}}"
arguments = {{ owner = "owner", repo = "repo", index = "issue_number" }}
"""
JOINED = "{ desk { tickets { list_tickets { issue { title user { login } } } } } }"
IN_ORDER = """mutation {
  git { issue { issueCreateIssue(owner: "ada", repo: "tracker", body: {title: "New"}) {
    number @export(as: "n") } } }
  desk { tickets { add_ticket(
    body: {owner: "ada", repo: "tracker", issue_number: $n, reporter_username: "bo"}) {
    issue { title } } } } }"""
CLUSTER = """
[services.k8s]
target = ["{url}/openapi/v3/api/v1", "{url}/openapi/v3/apis/apps/v1"]
upstream_ca = "apiserver.crt"
upstream_token_file = "token"
"""
WORKLOADS = """{ k8s { core_v1 { pods: listCoreV1PodForAllNamespaces { items { metadata { ...name } } } }
  apps_v1 { deployments: listAppsV1DeploymentForAllNamespaces { items { metadata { ...name } } } } } }
fragment name on K8sIoK8sApimachineryPkgApisMetaV1ObjectMeta { name }"""


def test_a_link_joins_gitea_to_an_imported_app(tmp_path):
    with live_gitea() as gitea:
        seed(gitea, issues=9)
        (tmp_path / "gqlmcp.toml").write_text(DESK_AND_GITEA.format(root=ROOT, url=gitea.document))
        secret = {"GQLMCP_SERVICES__GIT__UPSTREAM_HEADER": gitea.settings["upstream_header"][0]}
        with served(cwd=tmp_path, env=os.environ | secret) as http:
            joined, written = map(asking(http), (JOINED, IN_ORDER))
        report = json.loads(gqlmcp("readiness", "--format", "json", cwd=tmp_path, env=secret).stdout)
        issues = [gitea.http.get(f"/repos/ada/tracker/issues/{number}").json() for number in (3, 6, 9, 10)]
    rows = [{"issue": {"title": one["title"], "user": {"login": one["user"]["login"]}}} for one in issues]
    assert joined == {"data": {"desk": {"tickets": {"list_tickets": rows[:3]}}}}
    assert written["data"]["desk"]["tickets"]["add_ticket"]["issue"]["title"] == issues[3]["title"] == "New"
    assert [one for one in report["link_suggestions"] if one["type"].startswith("Desk")] == [
        {
            "type": "DeskTicket",
            "field": "reporter",
            "operation": "git: GET /users/{username}",
            "arguments": {"username": "reporter_username"},
        }
    ]


def test_the_pods_and_deployments_of_kubernetes_are_one_service(tmp_path):
    labels = {"app": "web"}
    pod = {
        "metadata": {"name": "pod", "labels": labels},
        "spec": {"containers": [{"name": "c", "image": "i"}]},
    }
    deployment = {"metadata": {"name": "web"}, "spec": {"selector": {"matchLabels": labels}, "template": pod}}
    with live_kubernetes(tmp_path) as kubernetes:
        kubernetes.post("/api/v1/namespaces", json={"metadata": {"name": "shop"}}).raise_for_status()
        kubernetes.post("/api/v1/namespaces/shop/pods", json=pod).raise_for_status()
        kubernetes.post("/apis/apps/v1/namespaces/shop/deployments", json=deployment).raise_for_status()
        (tmp_path / "token").write_text(BEARER.split()[1])
        (tmp_path / "gqlmcp.toml").write_text(CLUSTER.format(url=kubernetes.base_url))
        done = gqlmcp("query", "-q", WORKLOADS, cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    assert json.loads(done.stdout)["data"]["k8s"] == {
        "core_v1": {"pods": {"items": [{"metadata": {"name": "pod"}}]}},
        "apps_v1": {"deployments": {"items": [{"metadata": {"name": "web"}}]}},
    }
