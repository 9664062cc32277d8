"""The data of Secrets stays hidden on a live kube-apiserver, which is reached with a client certificate."""

import asyncio
import base64
import json

import pytest

from gqlmcp import Bridge
from tests.real.kubernetes import live_kubernetes
from tests.servers import wait_until

pytestmark = pytest.mark.heavy
MARKER = "MARKER"
ENCODED = base64.b64encode(MARKER.encode()).decode()
APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
ALL, ONE = 'namespace: "default"', 'namespace: "default", name: "plain"'
READ, LIST = f"readCoreV1NamespacedSecret({ONE})", f"listCoreV1NamespacedSecret({ALL})"
BRIEFLY = 'timeoutSeconds: 1, resourceVersion: "0"'
WATCH = f"watchCoreV1NamespacedSecret({ONE}, {BRIEFLY})"
PROTOBUF, YAML = '@raw(accept: "application/vnd.kubernetes.protobuf")', '@raw(accept: "application/yaml")'


def query(route):
    return f"{{ core_v1 {{ it: {route} }} }}"


def patch(body, rest="@raw"):
    route = f'patchCoreV1NamespacedSecret({ONE}, dryRun: "All", body: {body}) {rest}'
    return f"mutation {query(route)}"


CLEANED = [
    *map(query, (f"{READ} @raw", f"{READ} {{ metadata {{ name annotations }} }}", f"{LIST} @raw")),
    query("listCoreV1SecretForAllNamespaces { items @all { metadata { name annotations } } }"),
    query(f'{LIST} @raw(accept: "application/json;as=Table;g=meta.k8s.io;v=v1")'),
    *map(query, (f"{WATCH} {{ object }}", f"watchCoreV1NamespacedSecretList({ALL}, {BRIEFLY}) @raw")),
    query(f"listCoreV1NamespacedSecret({ALL}, watch: true, {BRIEFLY}) @raw"),
    patch('{metadata: {labels: {team: "a"}}}'),
    "mutation " + query(f'deleteCoreV1CollectionNamespacedSecret({ALL}, dryRun: "All") @raw'),
]
REFUSED = [
    *map(query, (f"{READ} {{ data }}", f"{READ} {YAML}", f"{LIST} {YAML}")),
    *map(query, (f"{READ} {PROTOBUF}", f"{WATCH} {PROTOBUF}")),
    patch('[{op: "copy", from: "/data/p", path: "/metadata/annotations/p"}]', "{ metadata { annotations } }"),
]


def apply_secret(kubernetes, name, **content):
    """As `kubectl apply` does, with a copy in an annotation."""
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, **content}
    metadata = {"name": name, "annotations": {APPLIED: json.dumps(secret) + "\n"}}
    kubernetes.post(
        "/api/v1/namespaces/default/secrets", json=secret | {"metadata": metadata}
    ).raise_for_status()


def shows_marker(response):
    answer = ((response.data or {}).get("core_v1") or {}).get("it")
    file = base64.b64decode(answer.get("base64") or "") if isinstance(answer, dict) else b""
    return any(one in f"{json.dumps(response)} {file}" for one in (MARKER, ENCODED))


async def answers(bridge):
    async with bridge:
        return await asyncio.gather(*map(bridge.execute, CLEANED + REFUSED))


def test_the_suggested_patterns_hide_secrets_on_every_route(tmp_path):
    with live_kubernetes(tmp_path) as kubernetes:
        wait_until(lambda: kubernetes.get("/api/v1/namespaces/default").is_success, "the default namespace")
        apply_secret(kubernetes, "plain", data={"p": ENCODED})
        apply_secret(kubernetes, "typed", stringData={"p": MARKER})
        document = f"{kubernetes.base_url}/openapi/v3/api/v1"
        settings = {"upstream_ca": tmp_path / "apiserver.crt", "upstream_cert": tmp_path / "admin.pem"}
        whole = Bridge(document, allow_mutation=True, **settings)
        patterns = whole.readiness().hide_suggestions
        assert [pattern.rpartition("V1")[2] for pattern in patterns] == [
            "TokenRequestStatus.token",
            "Secret.data",
            "Secret.stringData",
        ]
        before = asyncio.run(answers(whole))
        after = asyncio.run(answers(Bridge(document, hide=patterns, allow_mutation=True, **settings)))
    for asked, shown, hidden in zip(CLEANED + REFUSED, before, after, strict=True):
        assert shows_marker(shown) and not shows_marker(hidden), asked
        assert hidden.errors if asked in REFUSED else "plain" in json.dumps(hidden.data), asked
