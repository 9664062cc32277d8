"""A private authority and a client certificate, for the document, the calls and the token endpoint."""

import json
import re
import ssl
import threading
from contextlib import contextmanager
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import trustme
from cryptography.hazmat.primitives import serialization

from gqlmcp import Bridge, SettingsError, TargetError
from tests.source.helpers import document, returning, write

AUTHORITY, STRANGER = trustme.CA(), trustme.CA()
ANSWER = {"tags": ["t"], **returning({"type": "string"})["get"]}
API = document(
    paths={"/x": {"get": ANSWER | {"operationId": "who"}, "post": ANSWER | {"operationId": "put"}}}
)
WHO, PUT = "{ t { who } }", "mutation { t { put } }"


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.rfile.read(int(self.headers.get("content-length", 0)))
        name = (self.connection.getpeercert() or {}).get("subjectAltName", [("", "nobody")])[0][1]
        answers = {"/api.json": API, "/token": {"access_token": "issued"}}
        body = json.dumps(answers.get(self.path, name + self.headers.get("authorization", "")[:6])).encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", len(body))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def log_message(self, *arguments):
        pass


@contextmanager
def service(name="127.0.0.1", clients=ssl.CERT_REQUIRED, **options):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    AUTHORITY.issue_cert(name, **options).configure_cert(context)
    AUTHORITY.configure_trust(context)
    context.verify_mode = clients
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"https://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def identity(name, authority=AUTHORITY):
    issued = authority.issue_cert(name)
    return {"cert.pem": issued.cert_chain_pems[0].bytes(), "key.pem": issued.private_key_pem.bytes()}


@pytest.fixture
def files(tmp_path):
    write(tmp_path, {"ca.pem": AUTHORITY.cert_pem.bytes(), "api.json": API, **identity("ada")})
    return {f"upstream_{name}": tmp_path / f"{name}.pem" for name in ("ca", "cert", "key")}


async def test_a_certificate_logs_in_and_is_read_again_once_both_files_are_renewed(tmp_path, files):
    with service() as url:
        async with Bridge(f"{url}/api.json", **files) as bridge:
            seen = [await bridge.execute(WHO, headers={"authorization": "Bearer mine"})]
            for name, content in identity("bo").items():
                write(tmp_path, {name: content})
                seen.append(await bridge.execute(WHO))
    assert [each.data["t"]["who"] for each in seen] == ["ada", "ada", "bo"]


async def test_a_certificate_may_stand_for_the_client_secret(files):
    with service() as url:
        login = {"upstream_token_url": f"{url}/token", "upstream_client_id": "me"}
        async with Bridge(f"{url}/api.json", **files, **login) as bridge:
            assert (await bridge.execute(WHO)).data == {"t": {"who": "adaBearer"}}


def test_a_document_on_another_origin_is_trusted_but_gets_no_certificate(files):
    with service() as url, pytest.raises(TargetError, match="TLS"):
        Bridge(f"{url}/api.json", upstream="https://127.0.0.1:9", **files)
    with service(clients=ssl.CERT_OPTIONAL) as url:
        assert "who" in Bridge(f"{url}/api.json", upstream="https://127.0.0.1:9", **files).sdl


def test_an_authority_alone_is_no_credential(tmp_path, files):
    settings = {"upstream": "https://127.0.0.1:9", "upstream_ca": files["upstream_ca"], "host": "0.0.0.0"}
    assert Bridge(str(tmp_path / "api.json"), **settings).asgi()


@pytest.mark.parametrize(
    ("server", "changed", "unset", "message"),
    [
        ({}, {}, ["ca"], "certificate of the service is not trusted.*--upstream-ca"),
        ({}, {"ca.pem": STRANGER.cert_pem.bytes()}, [], "not trusted.*Check that --upstream-ca"),
        ({"name": "other.test"}, {}, [], "certificate of the service is for another host"),
        ({"not_after": datetime(2001, 1, 1, tzinfo=UTC)}, {}, [], "certificate.*has expired"),
        ({}, {}, ["cert", "key"], "needs a client certificate.*--upstream-cert"),
        ({}, identity("eve", STRANGER), [], "trusts the client certificate in --upstream-cert"),
    ],
)
async def test_a_failed_handshake_names_the_setting(tmp_path, files, caplog, server, changed, unset, message):
    write(tmp_path, {"api.json": API, **changed})
    settings = files | {f"upstream_{name}": None for name in unset}
    with service(**server) as url:
        with pytest.raises(TargetError, match=message):
            Bridge(f"{url}/api.json", **settings)
        async with Bridge(
            str(tmp_path / "api.json"), upstream=url, allow_mutation=True, **settings
        ) as bridge:
            [read], [written] = [(await bridge.execute(each)).errors for each in (WHO, PUT)]
    assert read["extensions"]["code"] == "UPSTREAM_UNAVAILABLE"
    for text in (read["message"], written["message"], caplog.text):
        assert re.search(message, text), text


def encrypted_key():
    key = serialization.load_pem_private_key(identity("ada")["key.pem"], None)
    how = serialization.BestAvailableEncryption(b"password")
    return key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, how)


@pytest.mark.parametrize(
    ("changed", "settings", "message"),
    [
        ({"ca.pem": "text"}, {}, "--upstream-ca .*PEM"),
        ({}, {"upstream_ca": "gone.pem"}, "Cannot read --upstream-ca gone.pem"),
        ({}, {"upstream_key": None}, "unless --upstream-key names that"),
        ({}, {"upstream_key": identity("ada")["key.pem"].decode()}, "^Cannot read --upstream-key, [^-]*$"),
        ({"key.pem": identity("bo")["key.pem"]}, {}, "do not belong together"),
        ({"key.pem": encrypted_key()}, {}, "is encrypted"),
    ],
)
def test_a_bad_file_names_its_setting(tmp_path, files, changed, settings, message):
    write(tmp_path, {"api.json": API, **changed})
    with pytest.raises(SettingsError, match=message):
        Bridge("https://127.0.0.1:9/api.json", **files | settings)
