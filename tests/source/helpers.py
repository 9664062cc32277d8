import json

from gqlmcp.catalog.openapi.document import Document
from gqlmcp.settings import Settings
from gqlmcp.source import load_source


def load(target, wait=False, **settings):
    return load_source(target, Settings(**settings), wait)


def resolve(source, node):
    return Document(source.document).resolve(node)


def content(source, path, method="get"):
    return source.document["paths"][path][method]["responses"]["200"]["content"]


def answer(source, path, method="get"):
    """The schema of a route's JSON."""
    return resolve(source, content(source, path, method)["application/json"]["schema"])


def parameters(source, path, method="get"):
    return {item["name"]: item for item in source.document["paths"][path][method].get("parameters", ())}


def document(**parts):
    return {"openapi": "3.1.0", "info": {"title": "T", "version": "1"}, "paths": {}, **parts}


def returning(schema):
    return {"get": {"responses": {"200": {"content": {"application/json": {"schema": schema}}}}}}


def write(folder, files):
    """Write text, bytes or JSON values under their names. Returns the path of the first."""
    for name, value in files.items():
        text = value if isinstance(value, str | bytes) else json.dumps(value)
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return str(folder / next(iter(files)))
