"""kube-apiserver pages by `limit` and a token in `metadata.continue`, over TLS."""

import asyncio
from random import Random

import pytest

from gqlmcp import Bridge, TargetError
from tests.real.kubernetes import live_kubernetes
from tests.real.whole_lists import asking, assert_whole, served

pytestmark = pytest.mark.heavy
MAPS = "/api/v1/namespaces/shop/configmaps"


def test_kubernetes_lists_are_whole_with_a_client_certificate(tmp_path):
    with live_kubernetes(tmp_path) as kubernetes:
        random = Random(0)
        kubernetes.post("/api/v1/namespaces", json={"metadata": {"name": "shop"}}).raise_for_status()
        for number in random.sample(range(10**6), 1_150):
            body = {"metadata": {"name": f"map-{number}"}, "immutable": random.random() < 0.1}
            kubernetes.post(MAPS, json=body).raise_for_status()
        # With no limit it gives every row.
        truth = [(row["metadata"]["name"], row["immutable"]) for row in kubernetes.get(MAPS).json()["items"]]
        target = [f"{kubernetes.base_url}/openapi/v3/api/v1", "--upstream-ca", tmp_path / "apiserver.crt"]
        with served(*target, "--upstream-cert", tmp_path / "admin.pem") as http:
            query = '{ core_v1 { listCoreV1NamespacedConfigMap(namespace: "shop") { items ROWS } } }'
            assert_whole(asking(http), query, truth, "metadata.name", "immutable")
            linked = '{ core_v1 { readCoreV1Namespace(name: "shop") { configmaps { items ROWS } } } }'
            assert_whole(asking(http), linked, truth, "metadata.name", "immutable")
        # Its Swagger document has every group, and needs a login too.
        settings = {"upstream_ca": tmp_path / "apiserver.crt", "include": ["GET /api/v1/namespaces/{name}"]}
        with pytest.raises(TargetError, match=r"answered 40[13].*--upstream-cert"):
            Bridge(f"{kubernetes.base_url}/openapi/v2", **settings)
        bridge = Bridge(f"{kubernetes.base_url}/openapi/v2", upstream_cert=tmp_path / "admin.pem", **settings)
        found = asyncio.run(bridge.execute('{ core_v1 { it: readCoreV1Namespace(name: "shop") { kind } } }'))
        assert found == {"data": {"core_v1": {"it": {"kind": "Namespace"}}}}


def with_writes(kubernetes, home):
    tls = ["--upstream-ca", home / "apiserver.crt", "--upstream-cert", home / "admin.pem"]
    return served(f"{kubernetes.base_url}/openapi/v3/api/v1", *tls, "--allow-mutation")


def test_kubernetes_takes_each_kind_of_patch(tmp_path):
    with live_kubernetes(tmp_path) as kubernetes, with_writes(kubernetes, tmp_path) as http:
        kubernetes.post("/api/v1/namespaces", json={"metadata": {"name": "shop"}}).raise_for_status()
        kubernetes.post(MAPS, json={"metadata": {"name": "m"}, "data": {"a": "1"}}).raise_for_status()
        applied = '{apiVersion: "v1", kind: "ConfigMap", metadata: {name: "m"}, data: {d: "4"}}'
        for arguments, keys in [
            ('body: {data: {b: "2"}}', "ab"),
            ('body: [{op: "remove", path: "/data/a"}]', "b"),
            ('body: {data: {c: "3"}}, content_type: "application/merge-patch+json"', "bc"),
            (f'body: {applied}, content_type: "application/apply-patch+yaml", fieldManager: "t"', "bcd"),
        ]:
            field = (
                f'it: patchCoreV1NamespacedConfigMap(namespace: "shop", name: "m", {arguments}) {{ data }}'
            )
            answer = http.post("/graphql", json={"query": f"mutation {{ core_v1 {{ {field} }} }}"}).json()
            assert "errors" not in answer, answer["errors"]
            data = kubernetes.get(f"{MAPS}/m").json()["data"]
            assert answer["data"]["core_v1"]["it"]["data"] == data
            assert "".join(data) == keys
