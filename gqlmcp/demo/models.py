"""What the shop's routes take and return."""

from datetime import date, datetime
from decimal import Decimal
from enum import StrEnum

from pydantic import BaseModel, Field


class Address(BaseModel):
    """Where parcels go."""

    city: str
    country: str = Field(description="ISO 3166 code, such as FR.")


class NewCustomer(BaseModel):
    """A customer who has no id yet."""

    name: str = Field(min_length=1)
    email: str
    address: Address | None = None
    newsletter: bool = Field(default=False, description="Whether they asked for the newsletter.")


class CustomerChanges(BaseModel):
    """What is left out stays as it is."""

    name: str = Field(default="", min_length=1)
    email: str = ""
    address: Address | None = Field(default=None, description="Null removes the address.")
    newsletter: bool = False


class Customer(BaseModel):
    """Someone who can place orders."""

    id: int
    name: str
    email: str
    address: Address | None
    newsletter: bool = Field(description="Whether they asked for the newsletter.")
    joined: date


class Category(BaseModel):
    """A branch of the catalog."""

    slug: str
    name: str
    children: list["Category"] = Field(description="The categories directly beneath this one.")


class Product(BaseModel):
    """Something for sale."""

    id: int
    name: str
    category: str = Field(description="The slug of its category.")
    price: Decimal = Field(description="In euros.")
    stock: int = Field(description="Units in the warehouse.")


class OrderStatus(StrEnum):
    """How far an order has got. It is late once its promised date has passed."""

    placed = "placed"
    shipped = "shipped"
    late = "late"
    delivered = "delivered"
    cancelled = "cancelled"


class NewOrder(BaseModel):
    """One unit of each of the products, for one customer."""

    customer_id: int
    product_ids: list[int] = Field(min_length=1)


class Order(BaseModel):
    """A purchase."""

    id: int
    customer_id: int
    product_ids: list[int]
    status: OrderStatus
    total: Decimal = Field(description="In euros.")
    placed_at: datetime


class InvoiceStatus(StrEnum):
    open = "open"
    paid = "paid"
    overdue = "overdue"
    void = "void"


class InvoiceLine(BaseModel):
    product_id: int
    quantity: int
    amount: Decimal


class Invoice(BaseModel):
    """A bill, in euros."""

    id: int
    customer_id: int
    status: InvoiceStatus
    amount: Decimal
    issued_at: datetime
    paid_at: datetime | None
    lines: list[InvoiceLine]


class InvoicePage(BaseModel):
    items: list[Invoice]
    total: int
    page: int
    size: int


class InvoiceChanges(BaseModel):
    status: InvoiceStatus


class Sales(BaseModel):
    """Totals over the orders that were not cancelled."""

    orders: int
    revenue: Decimal = Field(description="In euros.")
    late_orders: int


class BestSeller(BaseModel):
    """How often a product was sold."""

    product_id: int
    units: int
