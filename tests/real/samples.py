"""Calls made up from an OpenAPI document, and sent as plain HTTP with nothing of gqlmcp's."""

import json
from dataclasses import dataclass, field
from urllib.parse import quote

from gqlmcp.catalog.openapi.document import Document

FILE = {"filename": "note.txt", "content_type": "text/plain", "text": "a file"}
COMPACT = {"separators": (",", ":"), "ensure_ascii": False}
FORMATS = {
    "uuid": "9f0c4b7a-1d2e-4c3b-8a5f-6e7d8c9b0a1f",
    "date-time": "2024-02-29T12:30:00Z",
    "date": "2024-02-29",
    "time": "12:30:00",
    "duration": "PT90S",
    "email": "ada@example.com",
    "uri": "https://example.com/a?b=c",
}


@dataclass
class Call:
    method: str
    path: str
    values: dict = field(default_factory=dict)
    """By location and wire name. The body is under ("body", "")."""
    media_type: str = "application/json"
    headers: dict = field(default_factory=dict)

    def given(self, location):
        return {name: value for (place, name), value in self.values.items() if place == location}


def make_call(document, method, path, full):
    """With `full`, everything optional is given too, and text is awkward."""
    document = Document(document)
    operation = document.root["paths"][path][method.lower()]
    call = Call(method, path, headers={"authorization": "Bearer johndoe"} if full else {})
    for parameter in operation.get("parameters", ()):
        location = parameter["in"]
        if parameter["name"] != "host" and (full or parameter.get("required")):
            text = "é a&b=c+d%" if full and location == "query" else "foo"
            call.values[location, parameter["name"]] = sample(document, parameter["schema"], full, text)
    for media_type, media in list(operation.get("requestBody", {}).get("content", {}).items())[:1]:
        call.media_type = media_type
        text = 'é "a"&b' if full else "foo"
        structured = "json" in media_type or "form" in media_type
        call.values["body", ""] = (
            sample(document, media.get("schema", {}), full, text) if structured else text
        )
    return call


def sample(document, schema, full, text):
    schema = document.resolve(schema)
    if schema.get("allOf"):
        parts = [sample(document, part, full, text) for part in schema["allOf"]]
        own = sample(document, {"properties": {}, **schema, "allOf": None}, full, text)
        return {key: value for part in (*parts, own) if isinstance(part, dict) for key, value in part.items()}
    if members := schema.get("anyOf") or schema.get("oneOf"):
        chosen = next(member for member in members if "not" not in member)
        return sample(document, chosen, full, text)
    if "const" in schema or "enum" in schema:
        return schema["const"] if "const" in schema else schema["enum"][-full]
    match schema.get("type"):
        case "string" if schema.get("format") == "binary" or "contentMediaType" in schema:
            return "YSBmaWxl" if "contentEncoding" in schema else FILE
        case "string":
            return FORMATS.get(schema.get("format"), text.ljust(schema.get("minLength", 0), "x"))
        case "integer":
            return int(max(1, schema.get("minimum", 0), schema.get("exclusiveMinimum", 0) + 1))
        case "number":
            return 1.25
        case "boolean":
            return full
        case "array":
            return [sample(document, schema.get("items", {}), full, word) for word in (text, "bar")]
        case None if "properties" not in schema:
            return text
    wanted = schema.get("properties", {}) if full else schema.get("required", ())
    if "properties" in schema:
        return {key: sample(document, schema["properties"][key], full, text) for key in wanted}
    values = schema.get("additionalProperties")
    return {"1": sample(document, values, full, text) if isinstance(values, dict) and values else text}


def send(http, call):
    path = call.path.format(**{name: quote(spell(value)) for name, value in call.given("path").items()})
    headers = [(name, spell(item)) for name, value in call.given("header").items() for item in each(value)]
    if cookies := call.given("cookie"):
        headers.append(("cookie", "; ".join(f"{name}={value}" for name, value in cookies.items())))
    options = {"params": call.given("query"), "headers": [*call.headers.items(), *headers]}
    if ("body", "") in call.values:
        body = call.values["body", ""]
        if "form" in call.media_type:
            parts = [(name, item) for name, value in body.items() for item in each(value)]
            file = (FILE["filename"], FILE["text"].encode(), FILE["content_type"])
            options["files"] = [(name, file) for name, item in parts if item == FILE]
            options["data"] = {name: value for name, value in body.items() if FILE not in each(value)}
        else:
            options["content"] = json.dumps(body, **COMPACT) if "json" in call.media_type else body
            options["headers"].append(("content-type", call.media_type))
    return http.request(call.method, path, **options)


def each(value):
    return value if isinstance(value, list) else [value]


def spell(value):
    return value if isinstance(value, str) else json.dumps(value)
