"""kube-apiserver pages by `limit` and a token in `metadata.continue`, over TLS."""

import asyncio
import ssl
from contextlib import contextmanager
from random import Random

import httpx2
import pytest
import trustme

from gqlmcp import Bridge, TargetError
from tests.outside import installed
from tests.real.whole_lists import asking, assert_whole, served
from tests.servers import free_port, process_on, wait_until

pytestmark = pytest.mark.heavy
BEARER = "Bearer not-a-secret"
MAPS = "/api/v1/namespaces/shop/configmaps"


@contextmanager
def live_kubernetes(home):
    """Yields an administrator's client. `home` gets apiserver.crt, and admin.pem to log in with."""
    clients = trustme.CA()
    clients.cert_pem.write_to_path(home / "clients.crt")
    admin = clients.issue_cert("admin", common_name="admin", organization_name="system:masters")
    admin.private_key_and_cert_chain_pem.write_to_path(home / "admin.pem")
    programs, (store, peer, port) = installed("kubernetes/bin"), (free_port() for _ in range(3))
    (home / "tokens.csv").write_text(f"{BEARER.split()[1]},admin,1,system:masters\n")
    etcd = f"""--data-dir etcd --unsafe-no-fsync --listen-peer-urls http://127.0.0.1:{peer}
        --listen-client-urls http://127.0.0.1:{store} --advertise-client-urls http://127.0.0.1:{store}"""
    server = f"""--etcd-servers http://127.0.0.1:{store} --secure-port {port} --cert-dir {home}
        --bind-address 127.0.0.1 --advertise-address 127.0.0.1 --endpoint-reconciler-type none
        --token-auth-file tokens.csv --client-ca-file clients.crt --disable-admission-plugins ServiceAccount
        --service-cluster-ip-range 10.0.0.0/24 --service-account-issuer https://127.0.0.1
        --service-account-key-file apiserver.key --service-account-signing-key-file apiserver.key"""
    with (
        process_on(store, [programs / "etcd", *etcd.split()], cwd=home),
        process_on(port, [programs / "kube-apiserver", *server.split()], cwd=home) as running,
    ):
        wait_until(lambda: "Serving securely" in running.log, "kube-apiserver")
        options = {"verify": ssl.create_default_context(cafile=home / "apiserver.crt"), "trust_env": False}
        with httpx2.Client(base_url=f"https://127.0.0.1:{port}", timeout=60, **options) as http:
            http.headers["authorization"] = BEARER
            wait_until(lambda: http.get("/readyz").is_success, "kube-apiserver to be ready")
            yield http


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
