"""The timed apps. Their routes answer from memory, so that what is measured is the bridge."""

from functools import cache
from typing import Annotated, Literal

from fastapi import FastAPI, Response, UploadFile
from pydantic import BaseModel, Field, TypeAdapter, create_model


class Maker(BaseModel):
    name: str
    country: str


class Item(BaseModel):
    id: int
    name: str
    sku: str
    price: float
    stock: int
    active: bool
    category: str
    note: str | None
    rating: float
    maker: Maker


def make_item(number):
    return Item(
        id=number,
        name=f"Item {number}",
        sku=f"SKU-{number:06}",
        price=number * 37 % 1000 + 0.25,
        stock=number % 50,
        active=number % 3 > 0,
        category=("tools", "toys", "books")[number % 3],
        note=None if number % 2 else "Ships in two parcels",
        rating=number % 10 / 2,
        maker=Maker(name=f"Maker {number % 20}", country="FR"),
    )


@cache
def items(count):
    return [make_item(number) for number in range(count)]


def add_item_routes(app):
    @app.get("/items/{item_id}", tags=["shop"], operation_id="get_item")
    async def get_item(item_id: int) -> Item:
        return items(1000)[item_id % 1000]

    @app.get("/items", tags=["shop"], operation_id="list_items")
    async def list_items(count: int = 1000) -> list[Item]:
        return items(count)


def shop():
    """The app that the peers serve too. It has no routers, whose routes fastapi-mcp-neo would lose."""
    app = FastAPI()
    add_item_routes(app)

    def add_shelf(number):
        async def shelf() -> Item:
            return items(1000)[number]

        shelf.__name__ = f"shelf_{number}"
        app.get(f"/shelves/{number}", tags=["shop"], operation_id=shelf.__name__)(shelf)

    for number in range(20):
        add_shelf(number)

    @app.get("/emojis", include_in_schema=False)
    async def emojis() -> dict[str, str]:
        """Stands in for GitHub's route of this name."""
        return {"smile": "smile.png"}

    return app


def traced_shop():
    """With an OpenTelemetry SDK that records every span, and drops it where it would be exported."""
    from opentelemetry import trace
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExporter, SpanExportResult

    class Dropping(SpanExporter):
        def export(self, spans):
            return SpanExportResult.SUCCESS

    provider = TracerProvider()
    provider.add_span_processor(BatchSpanProcessor(Dropping()))
    trace.set_tracer_provider(provider)
    return shop()


class Customer(BaseModel):
    id: int
    name: str


class Order(BaseModel):
    id: int
    customer_id: int


class Cat(BaseModel):
    kind: Literal["cat"] = "cat"
    lives: int


class Dog(BaseModel):
    kind: Literal["dog"] = "dog"
    tricks: int


class Node(BaseModel):
    id: int
    children: list["Node"]


@cache
def orders(count, customers):
    return [Order(id=number, customer_id=number % customers) for number in range(count)]


@cache
def export(size):
    rows = TypeAdapter(list[Item]).dump_json(items(1000))[1:-1]
    return b"[" + b",".join([rows] * round(size / len(rows))) + b"]"


def tree(number=0):
    return Node(
        id=number, children=[tree(child) for child in range(3 * number + 1, min(3 * number + 4, 1000))]
    )


def features():
    """One route for each thing that the peers have no match for."""
    app = FastAPI()
    add_item_routes(app)
    app.state.link_calls = 0
    pets, root = [Cat(lives=n) if n % 2 else Dog(tricks=n) for n in range(1000)], tree()

    @app.get("/orders", tags=["shop"])
    async def list_orders(count: int = 1000, customers: int = 10) -> list[Order]:
        app.state.link_calls += 1
        return orders(count, customers)

    @app.get("/customers/{customer_id}", tags=["shop"])
    async def get_customer(customer_id: int) -> Customer:
        app.state.link_calls += 1
        return Customer(id=customer_id, name=f"Customer {customer_id}")

    @app.get("/link-calls", include_in_schema=False)
    async def link_calls() -> int:
        return app.state.link_calls

    @app.get("/pets", tags=["shop"])
    async def list_pets() -> list[Annotated[Cat | Dog, Field(discriminator="kind")]]:
        return pets

    @app.get("/tree", tags=["shop"])
    async def get_tree() -> Node:
        return root

    @app.get("/untyped", tags=["shop"])
    async def untyped():
        return Response(export(170_000), media_type="application/json")

    @app.get("/export", tags=["shop"], response_model=list[Item])
    async def export_items(size: int):
        return Response(export(size), media_type="application/json")

    @app.post("/files", tags=["shop"])
    async def upload(file: UploadFile) -> int:
        return len(await file.read())

    return app


def wide(routes):
    """Ten routes to an entity, each entity with a model of its own and a link to the one before."""
    app = FastAPI()

    def add_entity(number):
        fields = {"id": (int, 1), "name": (str, "x"), f"thing{max(number - 1, 0)}_id": (int, 1)}
        model = create_model(f"Thing{number}", **fields)
        for part in ("", *(f"/view{view}" for view in range(9))):

            async def read(id: int):
                return model()

            read.__name__ = f"get_thing{number}{part.replace('/', '_')}"
            app.get(f"/thing{number}/{{id}}{part}", response_model=model, tags=[f"area{number // 10}"])(read)

    for number in range(routes // 10):
        add_entity(number)
    return app
