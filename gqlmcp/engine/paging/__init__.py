"""Reads a paged route's rows to the end, or says why it could not. It knows no GraphQL."""

from gqlmcp.engine.paging.one_page import one_page
from gqlmcp.engine.paging.pages import Pages
from gqlmcp.engine.paging.progress import Page, Progress
from gqlmcp.engine.paging.reading import Reading

__all__ = ["Page", "Pages", "Progress", "Reading", "one_page"]
