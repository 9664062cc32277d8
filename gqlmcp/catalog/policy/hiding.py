"""`--hide`: which fields the patterns name, and the objects without them."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import lru_cache

from gqlmcp.catalog.model import Operation, Parameter
from gqlmcp.catalog.names import key_names, pascal, snake
from gqlmcp.catalog.openapi.document import BrokenReference, Document, as_dict
from gqlmcp.catalog.openapi.merging import Merger
from gqlmcp.catalog.openapi.typenames import TypeNames
from gqlmcp.catalog.paging.fields import role_of
from gqlmcp.catalog.paging.rows import plain
from gqlmcp.catalog.policy.cleaning import Cleaner, HiddenKeys
from gqlmcp.catalog.policy.exposure import Diagnosis, marked
from gqlmcp.catalog.policy.lookalikes import Lookalikes
from gqlmcp.catalog.policy.shared import Among
from gqlmcp.catalog.shapes import Anything, Object, Property, Ref, Scalar, Shape, reachable
from gqlmcp.errors import SettingsError, did_you_mean

logger = logging.getLogger("gqlmcp")

_SECRET = re.compile(
    r"(\w+_)?(secret|password|passwd|passphrase|credentials?|salt|otp|token|mnemonic|macaroon|seed(_phrase)?"
    r"|(password|passwd|secret|token)_(hash|digest|value|key)"
    r"|(api|access|admin|client|master|priv|private|secret|signing|encryption|license)_?key"
    r"|authorization(_header)?|auth_(value|headers?|header_value))"
    r"(_(unmasked|plain|plaintext|raw|encrypted|decrypted))?"
)
"""The whole name of a field of data. `CREDENTIAL_WORDS` does not fit: a `session` is often a record."""
_CONTENTS = ("data", "string_data", "value", "key", "hash", "sha1", "sha256", "plaintext")
_HOLDS_A_SECRET = re.compile(r"(secret|token|credentials?|api_?key)(_(read|out|response|created))?$")
_PAGING = re.compile("next|page|continu|cursor|sync|resume")
_ALSO_HIDDEN = (
    "%s.%s is hidden, and so is that field in the types that look like it: %s. "
    "To confirm one, add --hide %s. To show it, add --hide '!%s'."
)


class _Pattern:
    def __init__(self, text: str, prefix: str) -> None:
        self.text, self._prefix = text, prefix
        self.shows = text.strip().startswith("!")
        """It names a field that only looks like a hidden one."""
        self.type, _, self.field = text.strip().removeprefix("!").partition(".")
        self.is_path = "." in self.field.replace("[.]", "")
        self.is_used = self.type == "*" and not self.is_path
        if not (self.type and self.field):
            advice = f"To hide that key everywhere, write '*.{text.strip('.')}'."
            raise SettingsError(f"--hide {text!r} must be a glob over Type.field. {advice}")

    def names_type(self, name: str) -> bool:
        """One of several services' types may be written with its prefix, or without."""
        names = (name, self._prefix + name, name.removeprefix(self._prefix)) if self._prefix else (name,)
        return any(fnmatchcase(one, self.type) for one in names)

    def names(self, type_name: str, key: str, name: str) -> bool:
        found = self.names_type(type_name) and (names_key(self.field, key) or name == self.field)
        self.is_used |= found
        return found


@lru_cache(maxsize=8192)
def names_key(glob: str, key: str) -> bool:
    """`api_key` also names `apiKey` and `API-KEY`, since a service may spell one field in several ways."""
    if not any(sign in glob for sign in "*?["):
        return key == glob or plain(key) == plain(glob) != ""
    return fnmatchcase(key, glob) or fnmatchcase(snake(key), glob.lower())


def with_hidden_fields(
    texts: Sequence[str],
    operations: list[Operation],
    objects: dict[str, Object],
    document: Document,
    names: TypeNames,
    among: Among,
) -> list[Operation]:
    """Takes the fields out of `objects`, and gives each operation what takes them out of its answers."""
    patterns = [_Pattern(text, pascal(among.service)) for text in texts]
    hiding, showing = [one for one in patterns if not one.shows], [one for one in patterns if one.shows]
    whole = objects | {holder.key: holder for holder in _unread_types(document, names, objects)}
    unread = {key: _named_in(holder, hiding) for key, holder in whole.items()}
    unwritten = {key: _named_in(holder, hiding, is_input=True) for key, holder in objects.items()}
    if any(pattern.type != "*" for pattern in hiding):
        _hide_in_lookalikes(unread, whole, _answered(operations, objects), showing)
    _require_use(patterns, whole, among)
    for key in unwritten:
        if unread[key] or unwritten[key]:
            left = _left(whole[key], unread[key], unwritten[key])
            objects[key] = replace(whole[key], properties=tuple(left))
    anywhere = [pattern.field for pattern in hiding if pattern.type == "*"]
    hidden = HiddenKeys(whole, {key: keys for key, keys in unread.items() if keys}, anywhere, names_key)
    answers: dict[str, list[Shape]] = {}
    for one in operations:
        if one.result.shape:
            answers.setdefault(one.path.rstrip("/"), []).append(one.result.shape)
    return [
        _guarded(one, _cleaner(one, hidden, answers), whole, unwritten) if one.callable else one
        for one in operations
    ]


def _named_in(holder: Object, patterns: list[_Pattern], is_input: bool = False) -> frozenset[str]:
    """In an answer, a pattern also names the field in each type that inherits it."""
    own = {holder.input_name or holder.name} if is_input else {holder.name}
    types = {item.key: own if is_input else own.union(item.declared_by) for item in holder.properties}
    patterns = [one for one in patterns if any(map(one.names_type, own.union(*types.values())))]
    names = key_names(list(types)) if patterns else {}
    return frozenset(
        key for key in names for one in patterns for name in types[key] if one.names(name, key, names[key])
    )


def _hide_in_lookalikes(
    unread: dict[str, frozenset[str]],
    objects: Mapping[str, Object],
    answered: set[str],
    showing: list[_Pattern],
) -> None:
    """Adds to `unread`. A pattern for an input type says what may be written, so it reaches no answer."""
    lookalikes = Lookalikes(objects, sorted(answered))
    shown = {key: _named_in(objects[key], showing) for key in answered}
    models = [one for key, one in objects.items() if key in answered or not one.name.endswith("Input")]
    for model, field in [
        (one, item) for one in models for item in one.readable if item.key in unread[one.key]
    ]:
        added = []
        for other, item in lookalikes.of(model, field, is_named_like_a_secret(field.key)):
            if item.key not in unread[other.key] | shown[other.key]:
                unread[other.key] |= {item.key}
                added.append(f"{other.name}.{item.key}")
        if added:
            logger.warning(_ALSO_HIDDEN, model.name, field.key, ", ".join(added), added[0], added[0])


def _answered(operations: Iterable[Operation], objects: Mapping[str, Object]) -> set[str]:
    return reachable((one.result.shape for one in operations if one.callable and one.result.shape), objects)


def _left(holder: Object, unread: frozenset[str], unwritten: frozenset[str]) -> Iterator[Property]:
    for item in holder.properties:
        write_only, read_only = item.write_only or item.key in unread, item.read_only or item.key in unwritten
        if not (write_only and read_only):
            yield replace(item, write_only=write_only, read_only=read_only)


def _unread_types(document: Document, names: TypeNames, objects: Mapping[str, Object]) -> Iterator[Object]:
    """Those that only withheld routes have. An untyped route or an error may still send one."""
    merger = Merger(document, names)
    for key, schema in document.components("schemas").items():
        if (name := names.of_component(key)) not in objects:
            with suppress(BrokenReference):
                declared = merger.merge(as_dict(schema), name).properties.items()
                properties = (
                    Property(str(wire), Anything(), declared_by=(*one.earlier_owners, one.owner))
                    for wire, one in declared
                )
                yield Object(name, name.removeprefix(names.prefix), tuple(properties))


def _require_use(patterns: list[_Pattern], objects: Mapping[str, Object], among: Among) -> None:
    known = [(one.name, item.key) for one in objects.values() for item in one.properties]
    for pattern in patterns:
        if pattern.is_used or any(pattern.names(name, key, key) for name, key in known):
            among.hiding.add(pattern.text)
        elif not (among.top and pattern.text in among.top.hide):
            nearest = did_you_mean(pattern.text, (f"{name}.{key}" for name, key in known))
            raise SettingsError(f"--hide {pattern.text!r} matches no field.{nearest} {_advice(pattern)}")


def _advice(pattern: _Pattern) -> str:
    if not pattern.is_path:
        return f"`gqlmcp sdl` shows the names. '*.{pattern.field}' also looks inside JSON."
    last, whole = pattern.field.rpartition(".")[2], pattern.field.replace(".", "[.]")
    return f"A pattern names one key, and no path: write '*.{last}'. For a key with dots, write '*.{whole}'."


def _cleaner(operation: Operation, hidden: HiddenKeys, answers: Mapping[str, list[Shape]]) -> Cleaner:
    path, result = operation.path.rstrip("/"), operation.result
    above = path.rpartition("/")[0]
    # Beneath one thing, as at `/users/{id}/orders`, a route is about other things.
    collection = [*answers.get(path, ()), *(() if above.endswith("}") else answers.get(above, ()))]
    return Cleaner(hidden, None if result.kind == "none" else result.shape or Anything(), collection)


def _pages(parameter: Parameter) -> bool:
    """A page's `size` is no filter on a hidden `size`, and without it a cut list would look whole."""
    role, is_clear = role_of(parameter.name)
    return is_clear or (bool(role) and type(parameter.default) is int)


def _guarded(
    operation: Operation,
    cleaner: Cleaner,
    objects: Mapping[str, Object],
    unwritten: Mapping[str, frozenset[str]],
) -> Operation:
    """It also loses the route's own filters on a hidden field, by which its value could be guessed."""
    hidden, sets = cleaner.hidden, operation.writes and operation.method != "DELETE"
    parameters = tuple(
        item
        for item in operation.parameters
        if item.required
        or item.location != "query"
        or not cleaner.is_about(item.name)
        or _pages(item)
        or (sets and hidden.goes(item.name, cleaner.filter_keys))
    )
    operation = replace(operation, cleaner=cleaner, parameters=parameters)
    # The field itself stays as a required argument: it finds a thing by a value that the caller has.
    for name in (item.name for item in parameters if item.location == "query" and not (sets or _pages(item))):
        if cleaner.is_about(name) and not hidden.goes(name, cleaner.filter_keys):
            reason = f"It requires the filter {name!r}, by which a hidden field could be guessed."
            fix = "Give the filter a value in an override's `arguments`."
            return marked(operation, "withheld", Diagnosis(reason, fix))
    shape = operation.body.shape if operation.body else None
    if isinstance(shape, Ref):
        holder = objects[shape.key]
        for item in holder.writable:
            if item.required and item.key in unwritten[shape.key]:
                reason = f"Its body needs {item.key!r}, which --hide takes out of {holder.input_name}."
                fix = "Name the result's type in the pattern, or give the value in an override's `arguments`."
                return marked(operation, "degraded", Diagnosis(reason, fix))
    return operation


def likely_secrets(operations: Iterable[Operation], objects: Mapping[str, Object]) -> tuple[str, ...]:
    """Patterns for `--hide`: the fields of answers that are named like secrets."""
    holders = (objects[key] for key in _answered(operations, objects))
    return tuple(
        sorted(
            {f"{one.name}.{item.key}" for one in holders for item in one.readable if _is_secret(one, item)}
        )
    )


def _is_secret(holder: Object, item: Property) -> bool:
    name = snake(item.key)
    if isinstance(item.shape, Scalar) and (item.shape.kind != "string" or item.shape.format == "password"):
        return item.shape.kind == "string"
    if name in _CONTENTS:
        return bool(_HOLDS_A_SECRET.search(snake(holder.name)))
    return not isinstance(item.shape, Ref) and is_named_like_a_secret(name)


def is_named_like_a_secret(name: str) -> bool:
    return bool(_SECRET.fullmatch(name := snake(name))) and not _PAGING.search(name)
