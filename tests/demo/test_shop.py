from decimal import Decimal

import httpx2
import pytest

from gqlmcp.demo import app
from tests.servers import serving


@pytest.fixture(scope="module")
def http():
    with serving(app) as url, httpx2.Client(base_url=url) as client:
        yield client


def test_late_orders_refer_to_customers_and_products_that_exist(http):
    late = http.get("/orders", params={"status": "late"}).json()
    assert len(late) > 3
    for order in late:
        assert order in http.get(f"/customers/{order['customer_id']}/orders").json()
        assert all(http.get(f"/products/{key}").is_success for key in order["product_ids"])


def test_a_category_includes_those_beneath_it(http):
    found = http.get("/products", params={"category": "shelter"}).json()
    assert {product["category"] for product in found} == {"tents", "sleeping-bags"}


@pytest.mark.parametrize(("token", "status"), [(None, 401), ("wrong", 403), ("demo-token", 200)])
def test_the_admin_area_needs_its_token(http, token, status):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    assert http.get("/admin/low-stock", headers=headers).status_code == status


def test_invoices_come_in_pages_and_add_up(http):
    pages = [http.get("/invoices", params={"page": page, "size": 100}).json() for page in range(1, 35)]
    invoices = [invoice for page in pages for invoice in page["items"]]
    assert [invoice["id"] for invoice in invoices] == list(range(1, pages[0]["total"] + 1))
    assert {invoice["customer_id"] for invoice in invoices} >= set(range(1, 11))
    for invoice in invoices:
        assert Decimal(invoice["amount"]) == sum(Decimal(line["amount"]) for line in invoice["lines"])
        assert (invoice["paid_at"] is not None) == (invoice["status"] == "paid")


def test_a_changed_invoice_leaves_its_list(http):
    def overdue():
        return http.get("/invoices", params={"status": "overdue"}).json()

    before = overdue()
    path = f"/invoices/{before['items'][0]['id']}"
    assert http.patch(path, json={"status": "paid"}).json()["paid_at"]
    assert overdue()["total"] == before["total"] - 1
    http.patch(path, json={"status": "overdue"})
    assert overdue() == before
