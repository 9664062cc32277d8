"""A small shop to try gqlmcp on. It is a plain FastAPI app that keeps its data in memory."""

from fastapi import FastAPI

from gqlmcp.demo import admin, catalog, customers, invoices, orders, stats

app = FastAPI(
    title="Demo Shop",
    version="1.0",
    description="A shop for outdoor gear, with its customers, catalog and orders.",
    openapi_tags=[
        {"name": "customers", "description": "The people who buy here."},
        {"name": "shop:catalog", "description": "Products and their categories."},
        {"name": "orders", "description": "What was bought, and how far it has got."},
        {"name": "invoices", "description": "Two years of bills, a page at a time."},
        {"name": "stats", "description": "Sales figures."},
        {"name": "admin", "description": "For staff. Send `Authorization: Bearer demo-token`."},
    ],
)
for area in (customers, catalog, orders, invoices, stats, admin):
    app.include_router(area.router)
