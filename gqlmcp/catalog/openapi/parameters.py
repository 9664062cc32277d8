"""The parameters of one operation."""

from collections.abc import Collection, Container, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from gqlmcp.catalog.media import media_kind
from gqlmcp.catalog.model import Location, Parameter, Slot
from gqlmcp.catalog.names import mend
from gqlmcp.catalog.openapi.document import (
    LEFT_OUT,
    BrokenReference,
    Document,
    Node,
    as_dict,
    as_flag,
    as_list,
    as_text,
    is_true,
    reference_of,
)
from gqlmcp.catalog.openapi.endpoints import Endpoint
from gqlmcp.catalog.openapi.keywords import default_of
from gqlmcp.catalog.openapi.path_values import may_hold_slashes
from gqlmcp.catalog.openapi.schemas import ShapeReader
from gqlmcp.catalog.openapi.typenames import inside
from gqlmcp.catalog.paging.rows import plain
from gqlmcp.catalog.path_values import PLAIN, PathValue, variable_name
from gqlmcp.catalog.paths import PATH_VARIABLE, bare_path
from gqlmcp.catalog.policy.exposure import MEND_REFERENCE, Diagnosis
from gqlmcp.catalog.policy.headers import HeaderPolicy, header_of
from gqlmcp.catalog.policy.identity import free_keys
from gqlmcp.catalog.shapes import Anything, MapOf, Ref, Scalar, Shape

_DELIMITED = ("spaceDelimited", "pipeDelimited", "tabDelimited")
"""Swagger has these in any place. OpenAPI 3 has the first two, in a query."""
_STYLES: dict[Location, tuple[str, ...]] = {
    "path": ("simple", "label", "matrix", *_DELIMITED),
    "query": ("form", "deepObject", *_DELIMITED),
    "querystring": ("form",),
    "header": ("simple", *_DELIMITED),
    "cookie": ("form", "cookie"),
}
"""The styles that each location allows, with its default first."""
_TEXT = Scalar(kind="string")

Declared = dict[tuple[str, str], tuple[Node, str]]
"""Each parameter's node and the name for its type, by its place and name."""


@dataclass(slots=True)
class Parameters:
    arguments: dict[Slot, Parameter] = field(default_factory=dict)
    credentials: dict[str, None] = field(default_factory=dict)
    obstacle: Diagnosis | None = None
    """Why no call can succeed."""
    flaw: Diagnosis | None = None
    """Why a parameter is left out."""
    fixed: Container[str] = ()
    """Names that an override fills, as `plain` spells them. They are read even where no caller may."""

    def is_fixed(self, name: str) -> bool:
        return bool(self.fixed) and plain(mend(name)) in self.fixed


class ParameterReader:
    def __init__(
        self, document: Document, shapes: ShapeReader, headers: HeaderPolicy, slashes: Collection[str]
    ) -> None:
        self._document = document
        self._shapes = shapes
        self._headers = headers
        self._slashes = slashes
        # Operations share parameters by `$ref`. Holding the node keeps its id from being reused.
        self._read: dict[int, tuple[Node, Parameter]] = {}
        self._guessed: dict[int, Parameter] = {}

    def read(
        self, endpoint: Endpoint, values: Mapping[str, PathValue] | None, fixed: Container[str]
    ) -> Parameters:
        """`values` is None for an imported app, whose own router says what each variable takes."""
        found = Parameters(fixed=fixed)
        declared = self._declared(endpoint, found)
        for written in dict.fromkeys(PATH_VARIABLE.findall(bare_path(endpoint.path))):
            name = variable_name(written)
            known = declared.get(("path", written)) or declared.get(("path", name))
            node, stem = known or ({"name": name, "in": "path"}, "")
            parameter = self._parameter(node, stem)
            if values is not None:
                parameter = self._in_path(parameter, node, name, values[written])
            elif name in self._slashes or name in endpoint.facts.slash_parameters:
                parameter = replace(parameter, slashes=True)
            found.arguments[parameter.slot] = parameter
        _add_templated_query(endpoint.path, declared, found)
        for (location, _), (node, stem) in declared.items():
            if location in ("header", "cookie"):
                self._add_header(found, node, stem)
            elif location != "path":
                self._add(found, self._parameter(node, stem))
        for scheme in self._headers.schemes_of(endpoint.node):
            self._add_scheme(found, scheme)
        return found

    def _in_path(self, parameter: Parameter, node: Node, name: str, value: PathValue) -> Parameter:
        if value is not PLAIN or name != parameter.name:
            note = value.form and f"Of the form {value.form}"
            description = parameter.description or note
            return replace(
                parameter, name=name, slashes=value.slashes, form=value.form, description=description
            )
        if id(node) not in self._guessed:
            likely = may_hold_slashes(node, self._shapes.annotations(node.get("schema", node)))
            self._guessed[id(node)] = replace(parameter, may_hold_slashes=True) if likely else parameter
        return self._guessed[id(node)]

    def _declared(self, endpoint: Endpoint, found: Parameters) -> Declared:
        """The operation's own parameters replace those of its path."""
        declared = {}
        for holder in (endpoint.path_item, endpoint.node):
            for entry in as_list(holder.get("parameters")):
                if (whole := self._resolved(entry, found)) is None:
                    continue
                shared = reference_of(entry)
                for node in self._flattened(whole) if endpoint.from_fastapi else [whole]:
                    name, location = node["name"], node["in"]
                    stem = self._shapes.names.of_reference(shared) if shared else inside(endpoint.stem, name)
                    declared[location, name.lower() if location == "header" else name] = (node, stem)
        return declared

    def _resolved(self, entry: Any, found: Parameters) -> Node | None:
        try:
            node = self._document.resolve(entry)
        except BrokenReference as error:
            found.flaw = Diagnosis(f"A parameter is left out. {error}", MEND_REFERENCE)
            return None
        name, location = node.get("name"), node.get("in")
        if why := as_text(node.get(LEFT_OUT)):
            fix = "Mend it, in the document or with --overlay."
            found.flaw = Diagnosis(f"The parameter {name!r} is left out: {why}.", fix)
            return None
        if isinstance(name, str) and name and isinstance(location, str) and location in _STYLES:
            return node
        found.flaw = Diagnosis(
            f"A parameter is left out: its name is {name!r} and its place is {location!r}.",
            f"Give it a name, and set `in` to one of: {', '.join(_STYLES)}. An --overlay can do that.",
        )
        return None

    def _parameter(self, node: Node, stem: str) -> Parameter:
        if id(node) not in self._read:
            self._read[id(node)] = (node, self._build(node, stem))
        return self._read[id(node)][1]

    def _build(self, node: Node, stem: str) -> Parameter:
        media_type, schema = _schema_of(node)
        notes = self._shapes.annotations(schema)
        styles = _STYLES[node["in"]]
        style = node["style"] if node.get("style") in styles else styles[0]
        explode = as_flag(node.get("explode"))
        explode = style in ("form", "cookie", "deepObject") if explode is None else explode
        shape = _TEXT if schema is None else self._shapes.read(schema, stem)
        spread = node["in"] in ("query", "querystring") and (explode or style == "deepObject")
        may_be_empty = spread and media_kind(media_type or "") != "json" and self._needs_no_key(shape)
        return Parameter(
            node["name"],
            node["in"],
            shape,
            required=node["in"] == "path" or (is_true(node.get("required")) and not may_be_empty),
            description=as_text(node.get("description")) or as_text(notes.get("description")),
            deprecated=is_true(node.get("deprecated")),
            default=default_of(notes),
            style=style,
            explode=explode,
            allow_reserved=is_true(node.get("allowReserved")),
            media_type=media_type,
        )

    def _needs_no_key(self, shape: Shape) -> bool:
        """With none of its keys, such an object leaves no trace in a query, as Spring's `pageable` does."""
        if isinstance(shape, Ref):
            return not any(item.required for item in self._shapes.objects[shape.key].writable)
        return isinstance(shape, MapOf)

    def _flattened(self, node: Node) -> list[Node]:
        """FastAPI lists the fields of a parameter model only when nothing else is read from that place."""
        schema = node.get("schema")
        model = self._document.resolve_or_empty(schema) if reference_of(schema) else {}
        if "style" in node or node["in"] == "path" or not as_dict(model.get("properties")):
            return [node]
        return [
            {
                "name": key.replace("_", "-") if node["in"] == "header" else key,
                "in": node["in"],
                "required": key in as_list(model.get("required")),
                "deprecated": as_dict(schema).get("deprecated"),
                "schema": schema,
            }
            for key, schema in model["properties"].items()
        ]

    def _add(self, found: Parameters, parameter: Parameter) -> None:
        """Make it an argument, as far as a fixed credential allows."""
        identity = self._headers.identity
        if found.is_fixed(parameter.name):
            found.arguments[parameter.slot] = parameter
            return
        if identity.reserves(parameter.location, parameter.name):
            return
        shape: Shape | None = parameter.shape
        if parameter.location == "querystring":
            shape = identity.closed(parameter.shape, self._shapes.objects)
        elif (
            parameter.explode and parameter.style not in ("deepObject", "simple") and not parameter.media_type
        ):
            untyped = _TEXT if isinstance(shape, Anything) else None
            shape = identity.closed(parameter.shape, self._shapes.objects) or untyped
        if shape is None:
            found.flaw = free_keys(f"The parameter {parameter.name!r} is left out: it")
        else:
            same = shape is parameter.shape
            found.arguments[parameter.slot] = parameter if same else replace(parameter, shape=shape)

    def _add_header(self, found: Parameters, node: Node, stem: str) -> None:
        header = header_of(node) or ""
        found.credentials[header] = None
        supplied = self._headers.is_supplied(header)
        reserved = self._headers.identity.reserves(node["in"], node["name"])
        if found.is_fixed(node["name"]) or (self._headers.is_argument(header) and not reserved):
            parameter = self._parameter(node, stem)
            self._add(found, replace(parameter, required=parameter.required and not supplied))
        elif is_true(node.get("required")) and not supplied:
            other_way = (
                "fix it with --upstream-header"
                if reserved
                else f"make it an argument with --header-argument {header}"
            )
            found.obstacle = found.obstacle or Diagnosis(
                f"It requires the {node['in']} {node['name']!r}, which is neither forwarded nor an argument.",
                f"Forward the caller's with --passthrough-header {header}, or {other_way}.",
            )

    def _add_scheme(self, found: Parameters, scheme: Node) -> None:
        name = as_text(scheme.get("name"))
        if header := header_of(scheme):
            found.credentials[header] = None
        elif scheme.get("in") == "query" and name and ("query", name) not in found.arguments:
            # A caller's query string is not forwarded, so only an argument can carry this key.
            self._add(found, Parameter(name, "query", _TEXT, description="API key."))


def _add_templated_query(path: str, declared: Declared, found: Parameters) -> None:
    """Some documents write `?term={term}` in the path, and declare `term` as a path parameter."""
    query = path.partition("?")[2]
    for key, _, value in (pair.partition("=") for pair in query.split("&")) if "{" in query else ():
        variable = PATH_VARIABLE.fullmatch(value)
        if variable and ("path", variable[1]) in declared:
            node, stem = declared["path", variable[1]]
            declared.setdefault(("query", key), (node | {"name": key, "in": "query"}, stem))
        elif ("query", key) not in declared:
            found.obstacle = Diagnosis(
                f"Its path holds the query key {key!r}.",
                "Declare it as a parameter, in the document or with --overlay.",
            )


def _schema_of(parameter: Node) -> tuple[str | None, Any]:
    for media_type, content in as_dict(parameter.get("content")).items():
        return media_type, as_dict(content).get("schema", {})
    # Documents converted from Swagger by hand keep `type` on the parameter itself.
    return None, parameter.get("schema", parameter if "type" in parameter else None)
