from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import cache
from random import Random
from typing import Annotated

from fastapi import APIRouter, Query

from gqlmcp.demo import store
from gqlmcp.demo.models import Invoice, InvoiceChanges, InvoiceLine, InvoicePage, InvoiceStatus

router = APIRouter(prefix="/invoices", tags=["invoices"])

_COUNT = 3_250
_FIRST_DAY = datetime(2023, 6, 1, 8, tzinfo=UTC)
_STILL_DUE = 130
"""So many of the latest are not yet past their date."""
_CUSTOMER_WEIGHTS = (9, 4, 6, 12, 3, 7, 15, 5, 2, 4)


@router.get("")
async def list_invoices(
    status: InvoiceStatus | None = None,
    page: Annotated[int, Query(ge=1, le=1_000_000)] = 1,
    size: Annotated[int, Query(ge=1, le=100)] = 20,
) -> InvoicePage:
    """Invoices, oldest first."""
    found = [invoice for invoice in _invoices().values() if status in (None, invoice.status)]
    return InvoicePage(items=found[(page - 1) * size : page * size], total=len(found), page=page, size=size)


@router.get("/{invoice_id}")
async def get_invoice(invoice_id: int) -> Invoice:
    """One invoice."""
    return store.find(_invoices(), invoice_id, "Invoice")


@router.patch("/{invoice_id}")
async def update_invoice(invoice_id: int, changes: InvoiceChanges) -> Invoice:
    """Set an invoice's status."""
    invoice = store.find(_invoices(), invoice_id, "Invoice")
    invoice.status = changes.status
    invoice.paid_at = (invoice.paid_at or datetime.now(UTC)) if changes.status is InvoiceStatus.paid else None
    return invoice


@cache
def _invoices() -> dict[int, Invoice]:
    """The same at every start. They are made at first use, so that importing the demo stays quick."""
    random = Random(11)
    return {number: _invoice(number, random) for number in range(1, _COUNT + 1)}


def _invoice(number: int, random: Random) -> Invoice:
    lines = []
    for key in sorted(random.sample(list(store.products), random.randint(1, 4))):
        quantity = random.choice((1, 1, 1, 2, 2, 3, 5, 8, 12))
        lines.append(
            InvoiceLine(product_id=key, quantity=quantity, amount=quantity * store.products[key].price)
        )
    unpaid, share = (InvoiceStatus.open, 60) if number > _COUNT - _STILL_DUE else (InvoiceStatus.overdue, 4)
    (status,) = random.choices((unpaid, InvoiceStatus.void, InvoiceStatus.paid), (share, 2, 98 - share))
    issued_at = _FIRST_DAY + timedelta(hours=5 * number, minutes=random.randrange(240))
    paid_at = issued_at + timedelta(hours=random.randint(2, 1_000))
    return Invoice(
        id=number,
        customer_id=random.choices(range(1, len(_CUSTOMER_WEIGHTS) + 1), _CUSTOMER_WEIGHTS)[0],
        status=status,
        amount=sum((line.amount for line in lines), Decimal()),
        issued_at=issued_at,
        paid_at=paid_at if status is InvoiceStatus.paid else None,
        lines=lines,
    )
