"""Small OpenAPI documents, written in a line a route."""

import re
from functools import partial

from gqlmcp.catalog import build_catalog
from gqlmcp.catalog.facts import Facts
from gqlmcp.settings import Settings

PLAIN = {
    "int": {"type": "integer"},
    "str": {"type": "string"},
    "uuid": {"type": "string", "format": "uuid"},
    "any": {},
}


def schema(text):
    """`int`, `Model` or `[Model]`, with a description after a `#`."""
    text, _, description = text.partition("#")
    if text.startswith("["):
        return {"type": "array", "items": schema(text[1:-1])}
    found = PLAIN.get(text, {"$ref": f"#/components/schemas/{text}"})
    return found | ({"description": description.replace("+", " ")} if description else {})


def _pairs(text):
    return [(name, kind or "int") for name, _, kind in (part.partition(":") for part in text.split())]


def document(*routes, **models):
    """A route is `[METHOD] /path/{name:type}[?name:type] [Body ->] Result`; a model is `name:type ...`."""
    paths = {}
    for route in routes:
        parts = route.replace("->", "").split()
        method, target, *body, result = parts if parts[0].isupper() else ["GET", *parts]
        path, _, query = target.partition("?")
        places = {"path": " ".join(re.findall(r"\{(.*?)\}", path)), "query": query.replace("&", " ")}
        operation = {
            "parameters": [
                {"name": name, "in": place, "required": place == "path", "schema": schema(kind)}
                for place, text in places.items()
                for name, kind in _pairs(text)
            ],
            "responses": {
                "200": {"description": "", "content": {"application/json": {"schema": schema(result)}}}
            },
        }
        if body:
            operation["requestBody"] = {"content": {"application/json": {"schema": schema(*body)}}}
        paths.setdefault(re.sub(r":\w+\}", "}", path), {})[method.lower()] = operation
    schemas = {
        name: {"type": "object", "properties": {key: schema(kind) for key, kind in _pairs(text)}}
        for name, text in models.items()
    }
    info = {"title": "Shop", "version": "1"}
    return {"openapi": "3.1.0", "info": info, "paths": paths, "components": {"schemas": schemas}}


shop = partial(document, "/orders [Order]", Order="id customer_id", Customer="id name:str")
"""Orders that name a customer, with no route to one yet."""


def catalog_of(api, **settings):
    return build_catalog(api, Facts(), Settings(**settings))


def links(api, **settings):
    return {f"{link.owner}.{link.field}": call_of(link) for link in catalog_of(api, **settings).links}


def call_of(link):
    """Its route, with the source of each value in place of its parameter, or `^` if inherited."""
    text = link.operation.path
    for filled in link.inputs:
        value = (
            ".".join(filled.source) if filled.source else "^" if filled.inherited else repr(filled.constant)
        )
        value = f"each {value}" if filled == link.each else f"[{value}]" if filled.as_list else value
        location, name = filled.slot
        if location == "path":
            text = text.replace(f"{{{name}}}", f"<{value}>")
        else:
            text += f" {'.'.join((name or location, *filled.inside))}=<{value}>"
    return text


def link_of(api, name, **settings):
    return next(link for link in catalog_of(api, **settings).links if f"{link.owner}.{link.field}" == name)


def parameter(api, path, name):
    """The declaration of a GET's parameter, for a test to change."""
    return next(item for item in api["paths"][path]["get"]["parameters"] if item["name"] == name)


def suggested(api, **settings):
    rules = catalog_of(api, **settings).link_suggestions
    return {f"{rule['type']}.{rule['field']}": rule["operation"] for rule in rules}
