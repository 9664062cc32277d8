import base64
import re

from fastapi import FastAPI, Response
from pydantic import BaseModel

from gqlmcp import Bridge
from tests.catalog.documents import TEXT, api_of, document, fields, ref, route, thing

BODIES = {"image/png": b"\x89PNG\0\xff", "text/csv": b"id\r\n1\r\n"}
app = FastAPI()


class Item(BaseModel):
    id: int


@app.get("/items", responses={200: {"content": {media: {} for media in BODIES}}})
def read(media: str | None = None) -> Item:
    return Response(BODIES[media], media_type=media) if media else Item(id=1)


def answering(name, **others):
    content = {"application/json": {"schema": ref("A")}, **others}
    return {"get": route(name, responses={"200": {"content": content}})}


async def test_each_documented_kind_of_answer_has_a_field():
    query = """{ items {
        read { id } read_as_file(media: "image/png") { base64 } read_as_text(media: "text/csv") } }"""
    async with Bridge(app) as bridge:
        response = await bridge.execute(query)
    assert response.data["items"] == {
        "read": {"id": 1},
        "read_as_file": {"base64": base64.b64encode(BODIES["image/png"]).decode()},
        "read_as_text": BODIES["text/csv"].decode(),
    }


def test_the_route_is_counted_once_and_points_to_its_variants():
    api = api_of(app)
    assert [item["field"] for item in api.readiness().as_dict()["operations"]] == ["items.read"]
    assert "with image/png, use read_as_file." in api.schema.type_map["ItemsQuery"].fields["read"].description


def test_the_same_data_in_another_encoding_gets_no_variant():
    paths = {"/x": answering("x", **{"application/xml": {"schema": ref("A")}})}
    assert fields(api_of(document(paths, {"A": thing(a=TEXT)})), "TQuery") == {"x": "A"}


def test_a_variant_never_takes_the_name_of_a_route():
    paths = {"/x": answering("x", **{"image/png": {}}), "/y": answering("x_as_file")}
    found = fields(api_of(document(paths, {"A": thing(a=TEXT)})), "TQuery")
    assert (found["x_as_file"], list(found.values())) == ("A", ["A", "File", "A"])


async def test_an_answer_of_another_kind_names_a_field_that_exists():
    taken = FastAPI()

    @taken.get("/x", tags=["t"], responses={200: {"content": {"image/png": {}}}})
    def x(media: str) -> Item:
        return Response(b"abc", media_type=media)

    taken.get("/y", tags=["t"], name="x_as_file")(lambda: 1)
    async with Bridge(taken) as bridge:
        for media in ("image/png", "text/csv"):
            [error] = (await bridge.execute(f'{{ t {{ x(media: "{media}") {{ id }} }} }}')).errors
            name = re.search(r"Ask (\w+) for it", error["message"])[1]
            response = await bridge.execute(f'{{ t {{ {name}(media: "{media}") {{ size }} }} }}')
            assert response == {"data": {"t": {name: {"size": 3}}}}
