"""A common kind of app: `async` routes that use a blocking session, behind middleware."""

from typing import Annotated

from fastapi import Depends, FastAPI
from sqlmodel import Field, Session, SQLModel, create_engine, select


class Customer(SQLModel, table=True):
    id: int = Field(primary_key=True)
    country: str


class Order(SQLModel, table=True):
    id: int = Field(primary_key=True)
    customer_id: int


engine = create_engine("sqlite:///shop.db", pool_timeout=1)
SQLModel.metadata.create_all(engine)
with Session(engine) as seeding, seeding.begin():
    seeding.add_all(Customer(id=number, country="DE" if number % 4 else "FR") for number in range(200))
    seeding.add_all(Order(id=number, customer_id=number) for number in range(200))


def open_session():
    with Session(engine) as session:
        yield session


Database = Annotated[Session, Depends(open_session)]
app = FastAPI()


@app.middleware("http")
async def pass_on(request, call_next):
    return await call_next(request)


@app.get("/orders")
async def list_orders(database: Database) -> list[Order]:
    return database.exec(select(Order)).all()


@app.get("/customers/{customer_id}")
async def get_customer(customer_id: int, database: Database) -> Customer:
    return database.get(Customer, customer_id)
