"""With a fixed credential every call is made as the operator, so no caller's input may name an identity."""

import re
from collections.abc import Collection
from dataclasses import replace
from urllib.parse import parse_qsl, urlsplit

from gqlmcp.catalog.media import media_kind
from gqlmcp.catalog.model import Body, Slot
from gqlmcp.catalog.openapi.document import Node, as_text
from gqlmcp.catalog.policy.exposure import Diagnosis
from gqlmcp.catalog.shapes import Anything, MapOf, Object, OneOf, Ref, Shape
from gqlmcp.credentials import basic_auth, is_credential
from gqlmcp.settings import Settings

_NAMES_A_USER = re.compile(r"(^|[-_])(user|username|code)$").search
"""Beyond keys and tokens: a user whom a gateway vouches for, and the `?code=` of Azure Functions."""
TOKEN_SCHEMES = ("http", "oauth2", "openIdConnect")


class FixedIdentity:
    """The names that callers may not use, in lower case: some servers ignore the case of a query's names."""

    def __init__(self, schemes: Collection[Node], settings: Settings, document_url: str | None) -> None:
        keys = {(as_text(scheme.get("name")) or "").lower() for scheme in schemes if "in" in scheme}
        takes_tokens = any(scheme.get("type") in TOKEN_SCHEMES for scheme in schemes)
        headers = {name for name in settings.fixed_header_names if _is_identity(name, keys)}
        urls = (settings.upstream, f"?{settings.fixed_query}")
        in_url = any(_holds_identity(url, keys) for url in urls)
        self.in_calls = bool(headers or in_url or settings.upstream_cert)
        """Each call carries a credential of the operator's."""
        own_headers = {*keys, "authorization", "cookie"}
        self.is_for_gateway = takes_tokens and not in_url and headers.isdisjoint(own_headers)
        """The service logs callers in by `Authorization`, and none of its schemes reads the fixed header."""
        query = [name for url in urls for name in _query_names(url)]
        self._names = {"query": set(query), "header": settings.fixed_header_names, "cookie": set[str]()}
        self._spread = set[str]()
        """The names that the keys of an object must not become."""
        if self.in_calls or _holds_identity(document_url, keys):
            places = [scheme.get("in") for scheme in schemes]
            self._spread = {*query, *keys} if query or "query" in places or "cookie" in places else set()
            # A server may read one key from several places, as Gitea does with `sudo` and `Sudo`.
            for names in self._names.values():
                names |= keys
            self._names["header"] |= {"authorization", "cookie"} if "cookie" in places else {"authorization"}
            self._names["query"] |= {"access_token"} if takes_tokens else set()  # RFC 6750, section 2.3

    def reserves(self, location: str, name: str) -> bool:
        return name.lower() in self._names.get(location, ())

    def closed_body(self, body: Body, objects: dict[str, Object]) -> Body | None:
        """None for a form whose fields the caller would name. Many servers read them along with the query."""
        if not self._spread:
            return body
        shape: Shape | None = body.shape
        if media_kind(body.media_type) in ("form", "multipart"):
            shape = None if body.kind == "raw" else self.closed(body.shape, objects)
        closed = filter(None, (self.closed_body(other, objects) for other in body.others))
        # A further media type is dropped where the argument that it shares could hold a reserved key.
        shared: dict[Slot, Shape | None] = {body.slot: shape}
        others = tuple(other for other in closed if shared.setdefault(other.slot, other.shape) == other.shape)
        return replace(body, shape=shape, others=others, may_be_form=False) if shape else None

    def closed(self, shape: Shape, objects: dict[str, Object]) -> Shape | None:
        """For a value whose keys become names in a query, a cookie or a form: a shape with no reserved key.

        None if the caller would choose the keys.
        """
        if not self._spread:
            return shape
        if isinstance(shape, OneOf):
            return shape if all(self.closed(member, objects) is member for member in shape.members) else None
        if not isinstance(shape, Ref):
            return None if isinstance(shape, Anything | MapOf) else shape
        found = objects[shape.key]
        kept = tuple(item for item in found.properties if item.key.lower() not in self._spread)
        if not any(not item.read_only for item in kept):
            return None
        if kept == found.properties and not found.open:
            return shape
        key = f"{found.key} without credentials"
        objects[key] = replace(found, key=key, properties=kept, open=False)
        return replace(shape, key=key)


def _is_identity(name: str, scheme_keys: Collection[str]) -> bool:
    return name in scheme_keys or is_credential(name) or bool(_NAMES_A_USER(name))


def _query_names(url: str | None) -> list[str]:
    return [name.lower() for name, _ in parse_qsl(urlsplit(url or "").query, keep_blank_values=True)]


def _holds_identity(url: str | None, scheme_keys: Collection[str]) -> bool:
    return bool(basic_auth(url)) or any(_is_identity(name, scheme_keys) for name in _query_names(url))


def free_keys(what: str) -> Diagnosis:
    return Diagnosis(
        f"{what} takes any keys, so a caller could name another identity beside the fixed credential.",
        "Declare its properties, in the document or with --overlay.",
    )
