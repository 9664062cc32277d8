"""graphql-core's own executor, taught the schema's bindings: one row at a time, and nothing clever."""

import json

import graphql
from graphql.execution import get_directive_values

from gqlmcp.schema.bindings import Key, Route, binding_of, members_of
from gqlmcp.upstream import caller_with

EXACT = {"String": (str,), "Int": (int,), "Float": (int, float), "Boolean": (bool,)}


class Executor(graphql.Executor):
    def complete_leaf_value(self, leaf, value):
        kinds = (str,) if graphql.is_enum_type(leaf) else EXACT.get(leaf.name)
        if leaf.name == "Int" and type(value) is float and value.is_integer():
            return int(value)
        if leaf.name == "BigInt" and not str(value).removeprefix("-").removesuffix(".0").isdigit():
            raise TypeError(value)
        return checked(value, *kinds) if kinds else value

    def complete_list_value(self, type_, details, info, path, value, *rest):
        return super().complete_list_value(type_, details, info, path, checked(value, list), *rest)

    def complete_object_value(self, type_, details, info, path, value, *rest):
        declared, required = keys_of(type_, info)
        if checked(value, dict).keys() - declared and len(required & value.keys()) < min(4, len(required)):
            raise TypeError(value)
        return super().complete_object_value(type_, details, info, path, value, *rest)

    def handle_field_error(self, error, type_, details, path):
        """A null stays where it is, whatever the type promises."""
        code = getattr(getattr(error, "original_error", None) or error, "code", "BAD_RESPONSE")
        self.context_value["errors"].append((path.as_list(), str(code)))


def checked(value, *kinds):
    if type(value) not in kinds:
        raise TypeError(value)
    return value


def keys_of(type_, info):
    """The declared and the required keys, as the app's own document has them."""
    schema = info.context["models"].get(type_.name, {})
    properties = schema.get("properties", {})
    return properties.keys(), {key for key in schema.get("required", ()) if "default" not in properties[key]}


def read(source, key, info):
    """A key that is missing is an error where an undeclared one may hold its value."""
    declared, required = keys_of(info.parent_type, info)
    if key not in source and (others := source.keys() - declared):
        is_firm = (
            key in required
            and "anyOf" not in info.context["models"][info.parent_type.name]["properties"][key]
        )
        if is_firm or key.title().replace("_", "") in others:
            raise KeyError(key)
    return source.get(key)


async def execute(bridge, query):
    """The data, each error's path and code, and the counts."""
    context = {"errors": [], "counts": {}, "session": bridge.upstream.session(caller_with({}))}
    context["models"] = bridge.source.document["components"]["schemas"]
    result = graphql.execute(
        bridge.schema,
        graphql.parse(query),
        context_value=context,
        field_resolver=resolve,
        type_resolver=lambda value, _, union: members_of(union).pick(checked(value, dict)),
        executor_class=Executor,
    )
    return (await result).data, context["errors"], context["counts"]


async def resolve(source, info, **_):
    binding = binding_of(info.parent_type.fields[info.field_name])
    if isinstance(binding, Key):
        return shaped(read(source, binding.key, info), info)
    if not isinstance(binding, Route):
        return {}
    inputs = binding.link.inputs if binding.link else ()
    arguments = {place.slot: read(source, place.source[0], info) for place in inputs}
    if None in arguments.values():
        return None
    reply = await info.context["session"].call(binding.operation, arguments)
    return shaped(json.loads(reply.json), info)


def shaped(value, info):
    """`@where(eq:)` on scalars, `@slice(limit:)` and `@pick` of plain keys."""
    where, cut, pick = (
        get_directive_values(info.schema.get_directive(name), info.field_nodes[0])
        for name in ("where", "slice", "pick")
    )
    if where and type(value) is list:
        value = [item for item in value if item == where["eq"]]
    if cut and type(value) is list:
        info.context["counts"][".".join(map(str, info.path.as_list()))] = len(value)
        value = value[: cut["limit"]]
    return picked(value, pick["paths"]) if pick else value


def picked(value, keys):
    if type(value) is list:
        return [picked(item, keys) for item in value]
    return {key: value[key] for key in keys if key in value} if type(value) is dict else None
