"""The core API of Kubernetes, with 12 nodes, 620 pods, 140 config maps and 40 services in 6 namespaces."""

from contextlib import contextmanager
from random import Random

from tests.benchmarks.tasks.worlds import World, saved
from tests.real.kubernetes import BEARER, live_kubernetes

TEAMS = {
    "shop": "red",
    "search": "red",
    "billing": "blue",
    "media": "blue",
    "batch": "green",
    "sandbox": "green",
}
APPS = ("web", "api", "worker", "cache", "cron")
IMAGES = ("nginx:1.25", "nginx:1.27", "redis:7", "python:3.12", "busybox:latest", "envoy:latest")
PHASES = {"Running": 80, "Pending": 6, "Failed": 5, "Succeeded": 9}


@contextmanager
def live(home):
    with live_kubernetes(home) as http:
        _fill(http, Random(4))
        document = saved(http.get("/openapi/v3/api/v1"), home)
        yield World(document, str(http.base_url), lambda: _tables(http), BEARER, home / "apiserver.crt")


def _tables(http):
    kinds = ("namespaces", "nodes", "pods", "configmaps", "services")
    namespaces, nodes, pods, maps, services = listed = [_items(http, kind) for kind in kinds]
    return {
        "labels(kind, namespace, name, key, value)": [
            (kind, *_key(one), *label)
            for kind, objects in zip(kinds, listed, strict=True)
            for one in objects
            for label in one["metadata"].get("labels", {}).items()
            if label[0] != "kubernetes.io/metadata.name"
        ],
        "namespaces(name)": [_key(one)[1:] for one in namespaces],
        "nodes(name, cpus, unschedulable)": [
            (_key(one)[1], int(one["status"]["capacity"]["cpu"]), one["spec"].get("unschedulable", False))
            for one in nodes
        ],
        "pods(namespace, name, node, phase)": [
            (*_key(one), one["spec"].get("nodeName"), one["status"]["phase"]) for one in pods
        ],
        "containers(namespace, pod, name, image, restarts, memory_limit)": [
            (*_key(one), spec["name"], spec["image"], status["restartCount"], _memory(spec))
            for one in pods
            for spec, status in zip(
                one["spec"]["containers"], one["status"]["containerStatuses"], strict=True
            )
        ],
        "configmaps(namespace, name)": [_key(one) for one in maps],
        "config(namespace, name, key, value)": [
            (*_key(one), *entry) for one in maps for entry in one.get("data", {}).items()
        ],
        "ports(namespace, service, type, port)": [
            (*_key(one), one["spec"]["type"], port["port"])
            for one in services
            for port in one["spec"]["ports"]
        ],
    }


def _items(http, kind):
    return http.get(f"/api/v1/{kind}").raise_for_status().json()["items"]


def _key(one):
    return one["metadata"].get("namespace"), one["metadata"]["name"]


def _memory(container):
    return container["resources"].get("limits", {}).get("memory")


def _fill(http, random):
    def post(path, name, labels, **body):
        body["metadata"] = {"name": name, "labels": labels}
        http.post(f"/api/v1/{path}", json=body).raise_for_status()

    for name, team in TEAMS.items():
        post("namespaces", name, {"team": team})
    nodes, used = [f"node-{number:02}" for number in range(12)], list(TEAMS)[:5]
    for name in nodes:
        zone = {"topology.kubernetes.io/zone": f"zone-{random.choice('abc')}"}
        post("nodes", name, zone, status={"capacity": {"cpu": str(random.choice((4, 8, 16, 32)))}})
    for number in random.sample(range(10**4), 620):
        at, app = f"namespaces/{random.choice(used)}/pods", random.choice(APPS)
        spec, status = _pod(random, nodes[:11])
        post(at, f"{app}-{number:04}", {"app": app}, spec=spec)
        patch = {"json": {"status": status}, "headers": {"content-type": "application/merge-patch+json"}}
        http.patch(f"/api/v1/{at}/{app}-{number:04}/status", **patch).raise_for_status()
    for number in range(140):
        data = {
            "log.level": random.choice(("info", "info", "debug", "warn")),
            "ttl": str(random.randrange(900)),
        }
        labels = {"temporary": "true"} if random.random() < 0.2 else {}
        post(f"namespaces/{random.choice(list(TEAMS))}/configmaps", f"config-{number:03}", labels, data=data)
    for number in range(40):
        ports = [
            {"name": f"p{port}", "port": port}
            for port in random.sample((80, 443, 8080, 9090), 1 + number % 2)
        ]
        spec = {"type": random.choice(("ClusterIP", "ClusterIP", "NodePort")), "ports": ports}
        post(f"namespaces/{random.choice(used)}/services", f"service-{number:02}", {}, spec=spec)


def _pod(random, nodes):
    (phase,) = random.choices(list(PHASES), PHASES.values())
    containers, statuses = [], []
    for name in ("main", "sidecar")[: random.choice((1, 1, 2))]:
        image, memory = random.choice(IMAGES), random.choice((None, "256Mi", "512Mi", "1Gi", "2Gi"))
        containers.append(
            {"name": name, "image": image, "resources": {"limits": {"memory": memory}} if memory else {}}
        )
        restarts = int(random.expovariate(1 / 25)) * (random.random() < 0.25)
        statuses.append(
            {"name": name, "image": image, "imageID": "", "ready": False, "restartCount": restarts}
        )
    placed = {} if phase == "Pending" else {"nodeName": random.choice(nodes)}
    spec = {"containers": containers, "terminationGracePeriodSeconds": 0, **placed}
    return spec, {"phase": phase, "containerStatuses": statuses}
