"""The server's instructions: what an agent reads before its first call."""

from collections.abc import Sequence

from gqlmcp.discovery.render.text import clip, size
from gqlmcp.discovery.tree import Domain

_LIMIT = 450
"""Bytes: about 120 tokens."""
_LONGEST_TITLE = 40


def instructions(title: str, mode: str, domains: Sequence[Domain], writes: bool) -> str:
    title = clip(title, _LONGEST_TITLE)
    if mode == "tools":
        guide = f"{title}: one tool per operation. Pass `fields` to get only the fields you need."
        guide += ' There, a list takes @where(field: "a", eq: 1) @sort(by: "a") @slice(limit: 5), and a leaf'
        guide += " @count or @sum, over all pages."
        guide += " Tools marked destructive write." if writes else " Read-only."
    else:
        start = "get_schema" if mode == "simple" else "search_schema(task in plain words)"
        guide = f"{title} as GraphQL. Call {start}, then graphql_query. One query can combine many routes."
        guide += " Writes go through graphql_mutation." if writes else " Read-only."
    return guide + domain_map(domains, _LIMIT - size(guide))


def domain_map(domains: Sequence[Domain], limit: int) -> str:
    """A sentence, with a leading space, that names the largest top-level domains that fit."""
    # A service's name says little by itself, so its own top level follows.
    shown = (one for one in domains if len(one.path) <= 1 + bool(one.entries[0].operation.service))
    tops = sorted(shown, key=lambda top: (len(top.path), -len(top.entries)))
    room = limit - len(f" Domains: , +{len(tops)} more.")
    names = []
    for domain in tops:
        if len(domain.name) + 2 <= room:
            room -= len(domain.name) + 2
            names.append(domain.name)
    rest = [f"+{len(tops) - len(names)} more"] if len(names) < len(tops) else []
    return f" Domains: {', '.join([*sorted(names), *rest])}." if names else ""
