"""A field is hidden wherever its model's data is returned, whatever the document calls the type."""

import json
from typing import Generic, TypeVar

import pytest
from fastapi import FastAPI
from pydantic import BaseModel, ConfigDict, Field, computed_field, create_model
from pydantic.alias_generators import to_camel

from gqlmcp import Bridge, SettingsError
from tests.servers import serving

T = TypeVar("T")
MORE = {f"extra_{number}": 0 for number in range(9)}
DATA = {"id": 1, "name": "Ada", "email": "a@b.c", "pin_code": "MARKER", "level": 3, "meta": 0, **MORE}


class Person(BaseModel):
    id: int
    name: str
    pin_code: str


class User(Person):
    email: str
    level: int = 0

    @computed_field
    def initial(self) -> str:
        return self.name[0]


class Boss(User):
    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True)
    meta: int


class Guest(User):
    email: str = Field(exclude=True)
    meta: int


class Tagged(User, Generic[T]):
    meta: T


class Page(BaseModel, Generic[T]):
    items: list[T]


class Door(BaseModel):
    id: int
    floor: int = 1
    pin_code: str


def make_staff():
    app = FastAPI()

    def route(name, model, answer=DATA, **options):
        app.get(f"/{name}", name=name, tags=["t"], response_model=model, **options)(lambda: answer)

    route("user", User)
    route("base", Person)
    route("subclass", Boss)
    route("fewer", Guest)
    route("generic", Tagged[int])
    route("page", Page[Boss], {"items": [DATA]})
    route("either", Boss | Page[Boss])
    route("view", User, response_model_include={"id", "pin_code"})
    route("subclass_view", Boss, response_model_include={"id", "pin_code"})
    route("by_name", Boss, response_model_by_alias=False)
    route("namesake", create_model("User", id=int, pin_code=str, name=str, meta=int, __module__="other"))
    route("untyped", None)
    route("door", Door, {"id": 1, "pin_code": "1234"})

    @app.post("/users", tags=["t"])
    def add(user: User) -> User:
        return user

    return app


LIKE_A_USER = [route.name for route in make_staff().routes if route.path[1:] == route.name != "door"]


async def answers(target, **settings):
    async with Bridge(target, **settings) as bridge:
        fields = " ".join(f"{name} @raw" for name in [*LIKE_A_USER, "door"])
        response = await bridge.execute(f"{{ t {{ {fields} }} }}")
    assert response.errors is None
    return {name: json.dumps(value) for name, value in response.data["t"].items()}


def leaking(texts):
    return [name for name, text in texts.items() if "MARKER" in text]


@pytest.mark.parametrize("pattern", ["Person.pin_code", "Tests*User.pin_code", "Boss.pin_code"])
async def test_subclasses_bases_variants_and_generics_hide_it_too(pattern):
    assert leaking(await answers(make_staff())) == LIKE_A_USER != []
    texts = await answers(make_staff(), hide=[pattern])
    assert leaking(texts) == [] and "Ada" in texts["subclass"] and "1234" in texts["door"]


async def test_so_do_those_of_a_remote_document():
    with serving(make_staff()) as url:
        texts = await answers(f"{url}/openapi.json", hide=["Tests*User.pin_code"])
    assert leaking(texts) == [] and "1234" in texts["door"]


def shown(hide, **models):
    """The fields of each model, of which a route returns all but `Withheld`."""
    app = FastAPI()
    for name, fields in models.items():
        fields = dict.fromkeys(fields.split(), str) if isinstance(fields, str) else fields
        app.get(f"/{name}", name=name, tags=["t"], response_model=create_model(name, **fields))(lambda: None)
    types = Bridge(app, hide=hide, exclude=["/Withheld"] * ("Withheld" in models)).schema.type_map
    return {name: " ".join(types[name].fields).removesuffix(" _json") for name in models if name in types}


def test_a_model_that_only_a_withheld_route_returns_counts():
    assert shown(["Withheld.pin"], Withheld="id pin", Admin="id pin level") == {"Admin": "id level"}


@pytest.mark.parametrize(("key", "other"), [("password_hash", "Member"), ("pin", "UserCard")])
def test_fewer_keys_in_common_will_do_for_a_secret_or_a_namesake(key, other):
    left = shown([f"User.{key}"], User=f"id name email born {key}", **{other: f"id name posts {key}"})
    assert left[other] == "id name posts"


def test_types_that_only_share_some_keys_keep_the_field():
    common = "apiVersion kind metadata data immutable"
    left = shown(["Secret.data"], Secret=f"{common} stringData type", ConfigMap=f"{common} binaryData")
    assert "data" in left["ConfigMap"].split() and "data" not in left["Secret"].split()


def test_a_key_that_holds_another_kind_of_object_is_another_field():
    keys = {"Pod": "ab", "Job": "abc", "Service": "xy"}
    models = {name: create_model(f"{name}Spec", **dict.fromkeys(keys[name], str)) for name in keys}
    left = shown(["Pod.spec"], **{name: {"kind": str, "spec": spec} for name, spec in models.items()})
    assert left == {"Pod": "kind", "Job": "kind", "Service": "kind spec"}


def test_the_operator_is_told_and_can_show_a_mere_lookalike(caplog):
    models = {"Tag": "id name", "Product": "id name price", "Shop": "id name city"}
    assert shown(["Tag.name", "!Product.name"], **models) == {
        "Tag": "id",
        "Product": "id name price",
        "Shop": "id city",
    }
    assert "add --hide '!Shop.name'" in caplog.text and "Product" not in caplog.text
    assert shown(["Tag.name", "!*.name"], **models) == models | {"Tag": "id"}
    with pytest.raises(SettingsError, match="matches no field"):
        shown(["Tag.name", "!Produce.name"], **models)


def test_a_pattern_for_an_input_type_leaves_the_answers_alone():
    types = Bridge(make_staff(), hide=["UserInput.level"], allow_mutation=True).schema.type_map
    assert "level" in types["Boss"].fields and "level" not in types["UserInput"].fields


def test_a_type_of_the_same_name_in_another_document_loses_the_field_too(tmp_path):
    for name, keys in (("first", ("id", "name", "desk")), ("second", ("code", "team", "city"))):
        app, model = FastAPI(), create_model("Clerk", salary=int, **dict.fromkeys(keys, str))
        app.get(f"/{name}", name=name, response_model=model)(lambda: None)
        (tmp_path / f"{name}.json").write_text(json.dumps(app.openapi()))
    first, second = (str(tmp_path / f"{name}.json") for name in ("first", "second"))
    assert Bridge(first, extra_document=[second]).sdl.count("salary") == 2
    assert "salary" not in Bridge(first, extra_document=[second], hide=["Clerk.salary"]).sdl
