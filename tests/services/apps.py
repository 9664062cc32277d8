"""Two small services that share customer ids, and both have `/health` and a `Note`."""

import asyncio

from fastapi import FastAPI, HTTPException, Request, Response
from pydantic import BaseModel, create_model


class Customer(BaseModel):
    id: int
    name: str


class Invoice(BaseModel):
    id: int
    customer_id: int
    total: int


class NewInvoice(BaseModel):
    customer_id: int
    total: int


def _service(title, note, **options):
    """`app.state.seen` has the headers of each request."""
    app = FastAPI(title=title, version="1", **options)
    app.state.seen, app.state.running, app.state.most = [], 0, 0

    @app.middleware("http")
    async def record(request, call_next):
        app.state.seen.append((request.method, request.url.path, dict(request.headers)))
        return await call_next(request)

    @app.get("/health", tags=["ops"])
    async def health() -> create_model("Note", **{note: (str, title)}):
        return {}

    @app.get("/slow/{number}", tags=["ops"])
    async def slow(number: int, seconds: float) -> int:
        app.state.running += 1
        app.state.most = max(app.state.most, app.state.running)
        try:
            await asyncio.sleep(seconds)
        finally:
            app.state.running -= 1
        return number

    @app.get("/busy", tags=["ops"])
    async def busy() -> int:
        return Response(status_code=429, headers={"retry-after": "600"})

    @app.get("/state", tags=["ops"])
    async def state(request: Request) -> str:
        return request.state.pool

    return app


def make_crm(**options):
    app, customers = _service("CRM", "text", **options), {1: "Ada", 2: "Bo"}

    @app.get("/customers/{id}", tags=["customers"])
    async def get_customer(id: int) -> Customer:
        if id not in customers:
            raise HTTPException(404)
        return Customer(id=id, name=customers[id])

    @app.post("/customers", tags=["customers"])
    async def add_customer(name: str) -> Customer:
        if not name:
            raise HTTPException(422)
        customers[number := len(customers) + 1] = name
        return Customer(id=number, name=name)

    return app


def make_billing(**options):
    app = _service("Billing", "body", **options)
    invoices = [Invoice(id=number, customer_id=1 + number % 2, total=10 * number) for number in (1, 2, 3)]

    @app.get("/invoices", tags=["invoices"])
    async def list_invoices() -> list[Invoice]:
        """List the invoices that were sent."""
        return invoices

    @app.post("/invoices", tags=["invoices"])
    async def add_invoice(new: NewInvoice) -> Invoice:
        invoices.append(Invoice(id=len(invoices) + 1, **new.model_dump()))
        return invoices[-1]

    return app


crm = make_crm()

LINK = {
    "type": "BillingInvoice",
    "field": "customer",
    "operation": "crm: GET /customers/{id}",
    "arguments": {"id": "customer_id"},
}
JOINED = "{ billing { invoices { list_invoices { id customer { name } } } } }"
HEALTH = "{ crm { ops { health { text } } } billing { ops { health { body } } } }"


def calls(app):
    return [(method, path) for method, path, _ in app.state.seen if path != "/openapi.json"]
