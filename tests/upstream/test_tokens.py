"""Tokens from an OAuth endpoint or a file, and a key in the query, against a service that checks them."""

import asyncio
import base64
import json
import logging
import secrets
import time
from dataclasses import dataclass, field
from types import SimpleNamespace
from urllib.parse import parse_qsl, unquote_plus

import pytest
from fastapi import APIRouter, FastAPI, Request
from fastapi.responses import JSONResponse, RedirectResponse

from gqlmcp import Bridge, SettingsError, TargetError
from gqlmcp.credentials import oauth
from tests.cli.running import gqlmcp
from tests.servers import free_port, serving

CLIENT, SECRET = "my client:1", "Zq7Lw2Xp9/+&=é"


@dataclass
class State:
    valid: set = field(default_factory=set)
    issued: list = field(default_factory=list)
    asked: list = field(default_factory=list)
    """The forms that the token endpoint got."""
    calls: list = field(default_factory=list)
    writes: int = 0
    login: str = "basic"
    answer: object = None
    life: object = 3600
    delay: float = 0


app, router = FastAPI(), APIRouter(tags=["t"])


@app.middleware("http")
async def check(request, onward):
    state = app.state.now
    if request.url.path == "/token":
        return await issue(request, state)
    given = request.headers.get("authorization", "").removeprefix("Bearer ") or request.query_params.get("zz")
    state.calls.append((request.url.path, given))
    if given not in state.valid or request.url.path == "/never":
        return JSONResponse({"detail": f"{given} is not valid"}, 401, {"link": f"</?t={given}>"})
    return await onward(request)


async def issue(request, state):
    state.asked.append(form := dict(parse_qsl((await request.body()).decode())))
    await asyncio.sleep(state.delay)
    basic = base64.b64decode(request.headers.get("authorization", "")[6:]).decode().split(":")
    given = (
        [*map(unquote_plus, basic)]
        if state.login == "basic"
        else [form.get("client_id"), form.get("client_secret")]
    )
    if given != [CLIENT, SECRET]:
        return JSONResponse({"error": "invalid_client", "error_description": f"Not {given}"}, 401)
    state.issued.append(token := secrets.token_urlsafe())
    state.valid.add(token)
    return state.answer or JSONResponse(
        {"access_token": token, "token_type": "bearer", "expires_in": state.life}
    )


@router.get("/read")
def read(n: int = 0) -> int:
    return n


@router.get("/never")
def never() -> int: ...


@router.get("/echo")
def echo(request: Request, zz: str = "") -> list[str]:
    return [request.url.query, request.headers.get("authorization", ""), *app.state.now.issued]


@router.get("/go")
def go(request: Request) -> int:
    return RedirectResponse(f"/read?{request.url.query}&n=7")


@router.post("/write")
def write(body: list[int]) -> int:
    app.state.now.writes += 1
    return sum(body)


app.include_router(router)


@pytest.fixture(scope="module")
def url():
    with serving(app) as url:
        yield url


@pytest.fixture(autouse=True)
def state(caplog):
    caplog.set_level(logging.DEBUG)
    app.state.now = state = State()
    yield state
    logged = "\n".join(
        record.getMessage() for record in caplog.get_records("call") if record.name != "uvicorn.access"
    )
    assert [secret for secret in (SECRET[:9], *state.issued) if secret in logged] == []


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(ahead=0, monotonic=lambda: time.monotonic() + clock.ahead)
    monkeypatch.setattr(oauth, "time", clock)
    return clock


def login(url, **settings):
    client = {"upstream_client_id": CLIENT, "upstream_client_secret": SECRET}
    return {"upstream_token_url": f"{url}/token", "allow_mutation": True, **client, **settings}


async def burst(bridge, size=30):
    answers = await asyncio.gather(*(bridge.execute(f"{{ t {{ read(n: {n}) }} }}") for n in range(size)))
    assert answers == [{"data": {"t": {"read": n}}} for n in range(size)]


async def error_of(bridge, document="{ t { read } }"):
    [error] = (await bridge.execute(document)).errors
    return error["extensions"]["code"], json.dumps(error, ensure_ascii=False)


async def test_the_document_and_the_calls_share_one_token(url, state):
    extra = {"upstream_scope": "read write", "upstream_token_field": ["audience=https://a.test/?x=1"]}
    async with Bridge(f"{url}/openapi.json", **login(url, **extra)) as bridge:
        await burst(bridge)
    assert state.asked == [
        {"grant_type": "client_credentials", "scope": "read write", "audience": "https://a.test/?x=1"}
    ]


async def test_a_client_that_must_log_in_by_the_form_is_refused_only_once(url, state):
    state.login = "form"
    async with Bridge(app, upstream=url, **login(url)) as bridge:
        await burst(bridge)
        state.valid.clear()
        await burst(bridge)
    assert ["client_secret" in form for form in state.asked] == [False, True, True]


@pytest.mark.parametrize("remote", [True, False], ids=["remote", "in process"])
async def test_a_401_renews_once_for_all_and_a_write_is_applied_once(url, state, remote):
    state.delay = 0.05
    async with Bridge(app, upstream=url if remote else None, **login(url)) as bridge:
        for rounds in (1, 2, 3):
            await burst(bridge)
            assert len(state.issued) == rounds
            state.valid.clear()
        assert (await bridge.execute("mutation { t { write(body: [1, 2]) } }")).data == {"t": {"write": 3}}
    assert (state.writes, len(state.issued)) == (1, 4)


@pytest.mark.parametrize("life", [3600, "3600"])
async def test_a_token_is_renewed_before_it_ends_and_calls_do_not_wait_for_that(url, state, clock, life):
    state.life = life
    async with Bridge(app, upstream=url, **login(url)) as bridge:
        await burst(bridge)
        clock.ahead, state.delay = 3550, 0.3
        await burst(bridge, 1)
        assert state.calls[-1][1] == state.issued[0]
        clock.ahead = 3599
        state.valid.discard(state.issued[0])
        state.calls.clear()
        await burst(bridge)
    assert (len(state.asked), state.calls) == (2, [("/read", state.issued[1])] * 30)


async def test_a_token_serves_to_its_end_while_the_endpoint_is_down(url, state, clock):
    async with Bridge(app, upstream=url, **login(url)) as bridge:
        await burst(bridge)
        clock.ahead, state.answer = 3595.5, JSONResponse({}, 503)
        await burst(bridge)
        clock.ahead = 3700
        code, error = await error_of(bridge, "mutation { t { write(body: []) } }")
        assert (code, "was not called" in error, "--upstream-token-url answered 503" in error) == (
            "UPSTREAM_UNAVAILABLE", True, True,
        )  # fmt: skip
        clock.ahead, state.answer = 3702, None
        await burst(bridge)


async def test_a_route_that_always_answers_401_does_not_flood_the_endpoint(url, state, clock):
    clock.monotonic = lambda: 0
    async with Bridge(app, upstream=url, **login(url)) as bridge:
        errors = [await error_of(bridge, "{ t { never } }") for _ in range(5)]
    assert (len(state.issued), len(state.calls)) == (2, 6)
    for code, error in errors:
        assert (code, "[redacted] is not valid" in error, "--upstream-scope" in error) == (
            "HTTP_401",
            True,
            True,
        )
        assert not any(token in error for token in state.issued)


async def test_a_write_that_gave_up_waiting_for_a_token_is_never_sent(url, state):
    state.delay = 0.25
    state.login = "form"
    async with Bridge(app, upstream=url, **login(url, request_timeout=0.4)) as bridge:
        code, error = await error_of(bridge, "mutation { t { write(body: []) } }")
        await asyncio.sleep(0.3)
    assert (code, "was not called" in error, state.calls) == ("UPSTREAM_UNAVAILABLE", True, [])


async def test_no_token_is_passed_on_even_after_its_renewal(url, state):
    async with Bridge(app, upstream=url, **login(url)) as bridge:
        await burst(bridge, 1)
        state.valid.clear()
        found = await bridge.execute("{ t { echo } }", headers={"authorization": "Bearer mine"})
    assert found.data["t"]["echo"] == ["", "Bearer [redacted]", "[redacted]", "[redacted]"]
    assert SECRET not in repr(bridge.settings)


@pytest.mark.parametrize(
    ("answer", "settings", "message"),
    [
        (None, {"upstream_client_secret": SECRET[:9]}, r"401 \(invalid_client\). Check --upstream-client-id"),
        (JSONResponse({"error": "invalid_scope", "error_description": SECRET}, 400), {}, "--upstream-scope"),
        (RedirectResponse("/read"), {}, "answered 307"),
        (JSONResponse({"access_token": "a\r\nb: c"}), {}, "without an access_token"),
        (JSONResponse([]), {}, "without an access_token"),
    ],
)
def test_a_failed_login_names_the_setting(url, state, answer, settings, message):
    state.answer = answer
    with pytest.raises(TargetError, match=message) as raised:
        Bridge(f"{url}/openapi.json", **login(url, **settings))
    assert (SECRET[:9] in str(raised.value), state.calls) == (False, [])


def test_a_document_on_another_origin_gets_no_credential(url, state):
    with pytest.raises(TargetError, match="answered 401"):
        Bridge(
            f"{url}/openapi.json",
            upstream=f"http://127.0.0.1:{free_port()}",
            upstream_query="zz=k",
            **login(url),
        )
    assert (state.asked, state.calls) == ([], [("/openapi.json", None)])


async def test_a_token_file_is_read_again_when_it_changes(url, state, tmp_path, caplog):
    first, second = state.issued = [secrets.token_urlsafe() for _ in range(2)]
    file = tmp_path / "token"
    file.write_text(f"{first}\r\n", "utf-16")
    state.valid = {first}
    async with Bridge(f"{url}/openapi.json", upstream_token_file=file) as bridge:
        file.write_text("")
        await burst(bridge, 3)
        state.valid = {second}
        state.calls.clear()
        code, error = await error_of(bridge)
        assert (code, "--upstream-token-file" in error, len(state.calls)) == ("HTTP_401", True, 1)
        file.write_text(f"Bearer {second}\n")
        found = await bridge.execute("{ t { echo } }")
    assert found.data["t"]["echo"] == ["", "Bearer [redacted]", "[redacted]", "[redacted]"]
    assert (state.calls[1:], caplog.text.count("is empty")) == ([("/echo", second)], 1)


@pytest.mark.parametrize(
    ("content", "message"),
    [(None, "Cannot read --upstream-token-file, which takes the path"), (f"{SECRET}\nb", "the token alone")],
)
def test_serve_does_not_start_without_its_token_file(tmp_path, content, message):
    name = "token" if content else SECRET[:9]
    if content:
        (tmp_path / name).write_text(content)
    done = gqlmcp("serve", "gqlmcp.demo:app", "--port", "0", "--upstream-token-file", name, cwd=tmp_path)
    assert (done.returncode, message in done.stderr, SECRET[:9] in done.stderr) == (2, True, False), (
        done.stderr
    )


@pytest.mark.parametrize("remote", [True, False], ids=["remote", "in process"])
async def test_a_query_key_goes_with_the_document_and_once_with_each_call(url, state, remote):
    state.valid = {SECRET}
    async with Bridge(f"{url}/openapi.json" if remote else app, upstream_query=[f"zz={SECRET}"]) as bridge:
        found = await bridge.execute("{ t { echo go never } }")
    assert found.data["t"] == {"echo": ["zz=[redacted]", ""], "go": 7, "never": None}
    assert (SECRET[:9] in str(found), "--upstream-query" in str(found), "zz:" in bridge.sdl) == (
        False,
        True,
        False,
    )


@pytest.mark.parametrize(
    "settings",
    [
        {"upstream_query": ["a=1"]},
        {"upstream_token_file": "t"},
        {"upstream_cert": "c"},
        login("http://127.0.0.1:9"),
    ],
)
def test_each_credential_needs_a_gate_on_a_public_address(url, settings):
    with pytest.raises(SettingsError, match="--allow-open-credential"):
        Bridge(app, upstream=url, host="0.0.0.0", **settings).asgi()
    assert Bridge(app, upstream=url, host="0.0.0.0", auth_token="t" * 32, **settings).asgi()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"upstream_query": [SECRET[:9]]}, "name=value"),
        ({"upstream_query": [SECRET[:9] + "=="]}, "name=value"),
        ({"upstream_key": "k"}, "--upstream-key needs --upstream-cert"),
        ({"upstream_client_secret": SECRET}, "needs --upstream-token-url"),
        (login("http://a.test", upstream_client_secret=" "), "needs --upstream-client-secret"),
        (login(f"http://me:{SECRET[:9]}@a.test"), "no user or password"),
        (login("http://a.test", upstream_token_file="t"), "both set the Authorization header"),
        ({"upstream_token_file": "t", "upstream_header": ["Authorization: x"]}, "both set"),
        ({"upstream_token_file": "t", "upstream": "http://me:pw@a.test"}, "both set"),
    ],
)
def test_settings_that_do_not_fit_together_are_refused(settings, message):
    with pytest.raises(SettingsError, match=message) as raised:
        Bridge(app, **settings)
    assert SECRET[:9] not in str(raised.value)
