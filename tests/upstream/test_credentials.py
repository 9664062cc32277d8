"""No credential of the operator's is passed on, and harmless fixed values leave data as it is."""

import base64
import gzip
import html
import json
import logging
from urllib.parse import quote, quote_plus

import pytest
from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.responses import RedirectResponse, StreamingResponse
from hypothesis import given, settings
from hypothesis import strategies as st

from gqlmcp import Bridge, SettingsError, TargetError
from gqlmcp.credentials import Credentials
from gqlmcp.settings import Settings
from tests.servers import serving

CORE = "Zq7Lw2Xp9"
SECRET = f"{CORE}/é+&=k"
router = APIRouter(tags=["t"])
queries = []


def seen(request):
    """The request, in the forms in which a service may repeat it."""
    headers = {name: value.encode("latin-1").decode() for name, value in request.headers.items()}
    schemes = [value.split() for name, value in headers.items() if name.endswith("authorization")]
    logins = [base64.b64decode(token).decode() for scheme, token in schemes if scheme == "Basic"]
    return [request.url.query, dict(request.query_params), dict(request.headers), headers, logins]


@router.get("/echo")
def echo(request: Request, status: int = 200, media: str = "application/json", packed: bool = False):
    body = json.dumps(seen(request)).encode("utf-16" if "utf-16" in media else "utf-8")
    headers = {"content-type": media, "link": f"</echo?{request.url.query}>; rel=next"}
    if packed:
        body, headers["content-encoding"] = gzip.compress(body), "gzip"
    return Response(body, status, headers)


@router.get("/trickle")
def trickle(request: Request):
    return StreamingResponse(iter(json.dumps(seen(request)) + "\n"), media_type="application/jsonl")


@router.get("/go")
def go(request: Request, to: str):
    return RedirectResponse(f"{to}?{request.url.query}")


@router.get("/say")
def say(request: Request, text: str):
    queries.append(request.url.query)
    return [text]


@router.get("/crash")
def crash(request: Request):
    raise RuntimeError(seen(request))


app = FastAPI()
app.include_router(router)


@app.get("/described.json", include_in_schema=False)
def described(request: Request):
    queries.append(request.url.query)
    broken = {"get": {"parameters": [{"$ref": f"gone.json?{request.url.query}"}]}}
    paths = {"/say": {"get": {"description": f"Try {request.url}"}}, "/broken": broken}
    return {"openapi": "3.1.0", "info": {"title": "T", "version": "1"}, "paths": paths}


@pytest.fixture(scope="module")
def url():
    with serving(app) as url:
        yield url


def with_login(url, password):
    return url.replace("//", f"//ann:{quote(password, safe='')}@")


SOURCES = {
    "query": lambda url: {"upstream": f"{url}/?token={quote_plus(SECRET)}"},
    "oddly named": lambda url: {
        "upstream": f"{url}/?v=2&zz={CORE}",
        "upstream_header": [f"X-Magic: 1{CORE}"],
    },
    "header": lambda url: {"upstream_header": [f"X-Api-Key: {SECRET}"]},
    "bearer": lambda url: {"upstream_header": [f"Authorization: Bearer {SECRET}"]},
    "cookie": lambda url: {"upstream_header": [f"Cookie: theme=dark; sid={CORE}"]},
    "password": lambda url: {"upstream": with_login(url, SECRET)},
}
FIELDS = """
    json: echo  packed: echo(packed: true)  text: echo(media: "text/plain; charset=utf-16")
    file: echo(media: "application/zip")  refused: echo(status: 403)
    failed: echo(status: 500, media: "text/html")  trickle  elsewhere: go(to: "/nowhere")
    followed: go(to: "/echo")  crash
"""


@pytest.mark.parametrize("source", SOURCES)
async def test_an_echo_of_a_credential_reaches_neither_caller_nor_log(url, source, caplog):
    async with Bridge(f"{url}/openapi.json", **SOURCES[source](url)) as bridge:
        response = await bridge.execute(f"{{ t {{ {FIELDS} }} }}")
    data = response.data["t"]
    assert [name for name in data if data[name] is None] == ["refused", "failed", "elsewhere", "crash"]
    data["file"] = base64.b64decode(data["file"]["base64"]).decode()
    logged = [record.getMessage() for record in caplog.records if record.name.startswith("gqlmcp")]
    for shown in (*filter(None, data.values()), response.errors, logged):
        assert "[redacted]" in str(shown)
    assert CORE not in f"{response} {logged}"
    assert base64.b64encode(f"ann:{SECRET}".encode()).decode() not in f"{response} {logged}"


async def test_an_imported_app_cannot_echo_a_fixed_header_either(caplog):
    response = await Bridge(app, upstream_header=[f"X-Api-Key: {SECRET}"]).execute("{ t { echo crash } }")
    assert response.data["t"]["echo"][3]["x-api-key"] == "[redacted]"
    assert "RuntimeError" in caplog.text
    assert CORE not in f"{response} {caplog.text}"


@pytest.mark.parametrize("token", ["SECRET", "secret", "k"])
async def test_a_short_token_is_taken_out_of_a_link(url, token):
    async with Bridge(f"{url}/openapi.json", upstream=f"{url}/?token={token}") as bridge:
        response = await bridge.execute("{ t { echo } }")
    assert response.extensions["headers"]["t.echo"]["link"] == "</echo?token=[redacted]>; rel=next"
    assert response.data["t"]["echo"][1] == {"token": "[redacted]"}


async def test_the_key_of_a_document_stays_out_of_the_schema_and_the_log(url, caplog):
    with caplog.at_level(logging.INFO):
        bridge = Bridge(f"{with_login(url, CORE + 'pw')}/described.json?key={CORE}")
    assert queries[-1] == f"key={CORE}"
    logged = [record.getMessage() for record in caplog.records if not record.name.startswith("uvicorn")]
    assert "key=[redacted]" in bridge.sdl
    assert "key=[redacted]" in str(logged)
    assert CORE not in f"{bridge.sdl} {bridge.readiness()} {logged} {bridge.settings!r} {bridge.source!r}"


def test_a_redirect_of_the_document_does_not_show_its_key(url):
    with pytest.raises(TargetError, match="redirects to") as failure:
        Bridge(f"{url}/go?to=http://127.0.0.1:1/{CORE}&key={CORE}")
    assert CORE not in str(failure.value)


async def test_the_password_of_a_proxy_is_not_passed_on(url):
    async def proxy(scope, receive, send):
        await Response(json.dumps(seen(Request(scope))), 407)(scope, receive, send)

    with serving(proxy, lifespan="off") as proxy_url:
        bridge = Bridge(app, upstream=url, upstream_proxy=with_login(proxy_url, CORE))
        async with bridge:
            [error] = (await bridge.execute("{ t { echo } }")).errors
    assert error["extensions"]["detail"][3]["proxy-authorization"] == "Basic [redacted]"
    assert CORE not in str(error)


UUID = "550e8400-e29b-41d4-a716-446655440000"


@pytest.mark.parametrize(
    ("query", "header", "text"),
    [
        ("api-version=2", "X-Tenant: acme", "2 of acme's api-version=2"),
        ("api-version=2024-05-01-preview", f"X-Org-Id: {UUID}", f"2024-05-01-preview {UUID}"),
        ("state=open", "X-Shop: acme-industries-eu1", "open acme-industries-eu1"),
        ("token=1", "Authorization: Basic YWRtaW46YWRtaW4=", "1 admin, token=12"),
        ("password=postgres", "X-Key: password", "postgres needs a password"),
        ("key=Ab1x", "Cookie: theme=dark", "dark cAb1x Ab1xy"),
    ],
)
async def test_data_that_only_resembles_a_fixed_value_is_left_alone(url, query, header, text):
    async with Bridge(app, upstream=f"{url}/?{query}", upstream_header=[header]) as bridge:
        assert (await bridge.execute(f'{{ t {{ say(text: "{text}") }} }}')).data == {"t": {"say": [text]}}
    assert queries[-1].startswith(f"{query}&")


def test_harmless_values_leave_nothing_to_look_for():
    harmless = Settings(upstream_header=["X-Tenant: acme", "User-Agent: crawler/1a2b3c4d5e"])
    assert Credentials(harmless, "http://127.0.0.1/?api-version=2").secrets is None


def test_each_kind_of_credential_counts_for_the_open_address_guard(url):
    for target, options in [
        (f"{url}/openapi.json?key=k", {}),
        (f"{with_login(url, 'p')}/openapi.json", {"upstream": url}),
        (app, {"upstream": f"{url}/?token=t"}),
        (app, {"upstream": f"{url}/?sudo=admin"}),
        (app, {"upstream": url, "upstream_proxy": with_login(url, "p")}),
    ]:
        with pytest.raises(SettingsError, match="--allow-open-credential"):
            Bridge(target, host="0.0.0.0", **options).asgi()
    assert Bridge(f"{url}/openapi.json?format=json", upstream=f"{url}/?api-version=2", host="0.0.0.0").asgi()


ESCAPES = [
    str,
    quote_plus,
    lambda text: quote(quote(text, safe=""), safe=""),
    lambda text: json.dumps(text).replace("/", "\\/"),
    lambda text: json.dumps(json.dumps(text, ensure_ascii=False)),
    lambda text: json.dumps(text).replace("&", "\\u0026"),
    lambda text: html.escape(text).encode("ascii", "xmlcharrefreplace").decode(),
    lambda text: repr(text.encode()),
]


@settings(max_examples=100, derandomize=True, database=None, deadline=None)
@given(st.text("aZ9 /+=&%\"'<\\é東😀", max_size=8), st.text("ab:", max_size=3))
def test_a_secret_is_found_in_every_common_encoding(odd, before):
    secret = f"{CORE}{odd}end"
    secrets = Credentials(Settings(), f"http://127.0.0.1/?token={quote_plus(secret)}").secrets
    for escape in ESCAPES:
        assert CORE not in secrets.redact_text(escape(f"{before}={secret}&page=2"), is_data=True)
    for encode in (base64.b64encode, base64.urlsafe_b64encode, lambda raw: raw.hex().encode()):
        encoded = encode(f"{before}{secret}&page=2".encode())
        assert len(secrets.redact(encoded, is_data=True).replace(b"[redacted]", b"")) <= len(encoded) - 14
