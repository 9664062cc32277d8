"""Print the row of docs/links.md for one app: `python -m tests.catalog.links.counting TARGET [--factory]`."""

import argparse

from gqlmcp import Bridge
from gqlmcp.catalog.links.nouns import noun, words
from gqlmcp.catalog.links.resources import Resources


def row(catalog):
    ids = {
        (key, noun(parts[:-1]))
        for key in Resources(catalog).homes
        for parts in (words(prop.key) for prop in catalog.objects[key].properties)
        if len(parts) > 1 and parts[-1] in ("id", "ids")
    }
    forward = sum((link.owner, noun(words(link.field))) in ids for link in catalog.links)
    counts = (forward, len(catalog.links) - forward, len(catalog.link_suggestions))
    cells = (catalog.title, *counts, f"{forward / max(len(ids), 1):.1%} of {len(ids)}")
    return f"| {' | '.join(map(str, cells))} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target")
    parser.add_argument("--factory", action="store_true")
    options = parser.parse_args()
    print(row(Bridge(options.target, factory=options.factory, allow_mutation=True).api.catalog))
