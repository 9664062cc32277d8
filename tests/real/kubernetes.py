"""A live kube-apiserver on loopback, with an etcd of its own."""

import ssl
from contextlib import contextmanager

import httpx2
import trustme

from tests.outside import installed
from tests.servers import free_port, process_on, wait_until

BEARER = "Bearer not-a-secret"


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
