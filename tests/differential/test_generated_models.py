"""For generated Pydantic models and values, the bridge and plain HTTP agree."""

import asyncio
import enum
import itertools
from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import Any, Literal
from uuid import UUID

import pytest
from fastapi import FastAPI, Request
from graphql import get_named_type, is_object_type
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pydantic import Field, create_model

from gqlmcp import jsonio
from tests.differential.harness import Site, literal, site_of

Colour = enum.StrEnum("Colour", {"RED": "red", "DARK": "dark_blue"})
Zone = enum.StrEnum("Zone", {"PARIS": "Europe/Paris", "BUSY": "in-progress"})
Level = enum.IntEnum("Level", {"LOW": 1, "HIGH": 2})

text = st.text(max_size=6)
integers = st.integers() | st.sampled_from([2**31, 2**53 + 1, -(2**70)])
floats = st.floats(allow_nan=False, allow_infinity=False)
keys = st.sampled_from(["a", "b_c", "Zed"])
json_values = st.recursive(
    st.none() | st.booleans() | integers | floats | text,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(keys, inner, max_size=2),
    max_leaves=3,
)

# A kind is an annotation, with a strategy for the JSON values that it accepts.
LEAVES = [
    (str, text),
    (int, integers),
    (float, floats),
    (bool, st.booleans()),
    (Decimal, st.decimals(allow_nan=False, allow_infinity=False).map(str)),
    (UUID, st.uuids().map(str)),
    (datetime, st.datetimes(timezones=st.sampled_from([None, UTC])).map(datetime.isoformat)),
    (date, st.dates().map(date.isoformat)),
    (time, st.times().map(time.isoformat)),
    *((kind, st.sampled_from([member.value for member in kind])) for kind in (Colour, Zone, Level)),
    (Literal["a", 1, False], st.sampled_from(["a", 1, False])),
    (int | str, integers | text),
    (Any, json_values),
]
numbers = itertools.count()


@st.composite
def models(draw, kinds):
    fields, required, optional = {}, {}, {}
    for name in draw(
        st.lists(st.sampled_from(["id", "name", "type", "on", "query"]), min_size=1, unique=True)
    ):
        annotation, values = draw(kinds)
        key = draw(st.sampled_from([name, f"{name}Alias"]))
        if draw(st.booleans()):
            fields[name], required[key] = (annotation, Field(alias=key)), values
        else:
            default = Field(draw(values), alias=key, validate_default=True)
            fields[name], optional[key] = (annotation, default), values
    return create_model(f"Model{next(numbers)}", **fields), st.fixed_dictionaries(required, optional=optional)


def wrapped(kinds):
    return st.one_of(
        kinds.map(lambda kind: (list[kind[0]], st.lists(kind[1], max_size=2))),
        kinds.map(lambda kind: (kind[0] | None, st.none() | kind[1])),
        kinds.map(lambda kind: (dict[str, kind[0]], st.dictionaries(keys, kind[1], max_size=2))),
        kinds.map(lambda kind: (tuple[int, kind[0]], st.tuples(integers, kind[1]).map(list))),
        models(kinds),
    )


class Switch:
    """One server for all the generated apps."""

    app = None

    async def __call__(self, scope, receive, send):
        await self.app(scope, receive, send)


@pytest.fixture(scope="module")
def switched():
    with site_of(Switch(), lifespan="off") as site:
        yield site


def echo_app(model):
    app = FastAPI()

    @app.post("/echo", tags=["t"])
    async def echo(body: model, request: Request) -> model:
        app.state.received = await request.body()
        return body

    return app


def everything(type_):
    named = get_named_type(type_)
    if not is_object_type(named):
        return ""
    return "{ " + " ".join(f"{name} {everything(field.type)}" for name, field in named.fields.items()) + " }"


async def through(via, value):
    field = get_named_type(via.bridge.schema.mutation_type.fields["t"].type).fields["echo"]
    declare = f"$body: {field.args['body'].type}"
    selection = everything(field.type)
    answers = [await via.write(f"echo(body: $body) {selection}", declare=declare, variables={"body": value})]
    # A literal writes a GraphQL enum without quotes, which `literal` cannot know.
    if "enum " not in via.bridge.sdl:
        answers.append(await via.write(f"echo(body: {literal(value)}) {selection}"))
    return answers


@settings(
    max_examples=60, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
@given(data=st.data())
def test_the_bridge_and_http_agree(switched, data):
    model, values = data.draw(models(st.recursive(st.sampled_from(LEAVES), wrapped, max_leaves=6)))
    app = switched.app.app = echo_app(model)
    site = Site(app, switched.url, switched.http, switched.module)
    vias = [site.via("in-process"), site.via("by-url")]
    for value in data.draw(st.lists(values, min_size=2, max_size=2)):
        expected = site.http.post("/echo", json=value)
        assert expected.status_code == 200
        for via in vias:
            for answer in asyncio.run(through(via, value)):
                assert answer == jsonio.loads(expected.content)
            assert jsonio.loads(app.state.received) == value
