"""Count the links of one OpenAPI document, and print a random sample of them to label.

A link is right if, for every object of its type, the call names that object or the one that its id means.
"""

import argparse
from random import Random

from gqlmcp import Bridge
from tests.catalog.links.documents import call_of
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


def evidence(link):
    """What to judge a link by."""
    ways = {call.label for item in link.inputs for call, _ in item.inherited or ()}
    lines = [f"{link.owner}.{link.field}: {call_of(link)} ({link.operation.summary})"]
    return "\n".join([*lines, *(f"    ^ from {way}" for way in sorted(ways))])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("document")
    parser.add_argument("--read", action="append", default=[])
    parser.add_argument("--sample", type=int, default=0)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    catalog = Bridge(options.document, read=options.read, **SETTINGS).api.catalog
    print(row(catalog))
    for link in Random(options.seed).sample(catalog.links, min(options.sample, len(catalog.links))):
        print(evidence(link))
