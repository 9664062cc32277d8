"""Print the row of docs/links.md for one OpenAPI document: `python -m tests.catalog.links.counting FILE`."""

import argparse

from gqlmcp import Bridge
from tests.corpus.survey import SETTINGS


def row(catalog):
    links = catalog.links
    counts = (
        len(links),
        sum(any(item.inherited for item in link.inputs) for link in links),
        sum(link.check is not None for link in links),
        sum(link.batch is not None for link in links),
        len(catalog.link_suggestions),
    )
    return f"| {' | '.join(map(str, (catalog.title, *counts)))} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("document")
    parser.add_argument("--read", action="append", default=[])
    options = parser.parse_args()
    print(row(Bridge(options.document, read=options.read, **SETTINGS).api.catalog))
