"""The `links` setting: rules that add, rename and remove links."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from functools import cached_property
from typing import Any

from gqlmcp.catalog.links.batches import named_batch
from gqlmcp.catalog.links.nouns import noun, words
from gqlmcp.catalog.links.resources import Resources
from gqlmcp.catalog.links.segments import entity_of, segments
from gqlmcp.catalog.links.values import field_names
from gqlmcp.catalog.links.wiring import WiringError, body_place, parameter_place, wire
from gqlmcp.catalog.model import Catalog, Link, LinkInput, Operation, Parameter, stand_in
from gqlmcp.catalog.names import argument_slots, is_legal, mend, pascal
from gqlmcp.catalog.policy.selectors import may_select_in
from gqlmcp.catalog.shapes import Anything, Object
from gqlmcp.errors import SettingsError, did_you_mean
from gqlmcp.settings import Settings
from gqlmcp.settings.links import BatchRule, LinkRule

Links = dict[tuple[str, str], Link]
"""By the owner's key and the field."""


def as_rule(link: Link, catalog: Catalog) -> Mapping[str, Any]:
    """The setting that adds this link."""
    names = {slot: name for name, slot in argument_slots(link.operation).items()}
    return {
        "type": catalog.objects[link.owner].name,
        "field": link.field,
        "operation": link.operation.label,
        "arguments": {names[filled.slot]: ".".join(filled.source or ()) for filled in link.inputs},
    }


class Rules:
    """Applies the rules in order. A rule about something that a filter withholds has nothing to do."""

    def __init__(
        self,
        catalog: Catalog,
        levels: Sequence[Settings],
        resources: Sequence[Resources],
        models: Collection[str],
    ) -> None:
        """`levels` are the top-level settings and then each service's.

        `models` are the names in the documents, which have the types of withheld routes too.
        """
        self._catalog, self._settings, self._resources, self._models = catalog, levels[0], resources, models
        self.waiting: list[Link] = []
        self._filtered = any(
            one.exclude_deprecated or one.include or one.exclude or one.include_tag or one.exclude_tag
            for one in levels
        )

    def apply(self, links: Links, suggested: Links) -> None:
        for rule in self._settings.links:
            try:
                if self._waits_for_a_service(rule):
                    self._keep_its_place(rule, links)
                    continue
                owner = self._owner(rule.type)
                operation = None if rule.operation is None else self._operation(rule.operation)
                if owner and operation:
                    self._add(rule, owner, operation, links)
                elif owner:
                    self._change(rule, owner, links, suggested)
            except WiringError as error:
                raise SettingsError(f"The link {rule.type}.{rule.field}: {error}") from None

    def _waits_for_a_service(self, rule: LinkRule) -> bool:
        """It names something unknown, which a service that is down may have."""
        down, services = self._catalog.down, self._catalog.services
        if not down:
            return False
        named = filter(None, (rule.operation, rule.batch.operation if rule.batch else None))
        unknown = (name for name in named if _spaced(name) not in self._operations)
        return any(may_select_in(name, down, services) for name in unknown) or (
            rule.type not in self._objects and rule.type.startswith(tuple(map(pascal, down)))
        )

    def _keep_its_place(self, rule: LinkRule, links: Links) -> None:
        if rule.operation is None or (owner := self._objects.get(rule.type)) is None:
            return
        _check_name(rule.field, owner)
        links.pop((owner.key, rule.field), None)
        named, down = rule.operation.partition(":")[0].strip(), self._catalog.down
        parameters = tuple(Parameter(name, "query", Anything()) for name in rule.arguments)
        operation = stand_in(named if named in down else next(iter(down)), rule.field, parameters)
        inputs = [LinkInput(one.slot, _source(owner, rule.arguments[one.name])) for one in parameters]
        self.waiting.append(wire(owner, rule.field, operation, inputs, "configured", self._catalog.objects))

    def _add(self, rule: LinkRule, owner: Object, operation: Operation, links: Links) -> None:
        _check_name(rule.field, owner)
        earlier = links.pop((owner.key, rule.field), None)
        if earlier and earlier.source == "configured":
            raise WiringError("Two rules add it. Remove one.")
        if not self._can_call(operation):
            return
        inputs = _inputs(rule, owner, operation)
        objects = self._catalog.objects
        link = wire(owner, rule.field, operation, inputs, "configured", objects)
        links[owner.key, rule.field] = self._batched(link, rule.batch) if rule.batch else link

    def _batched(self, link: Link, rule: BatchRule) -> Link:
        operation = self._operation(rule.operation)
        if not self._can_call(operation):
            return link
        place = _place(operation, rule.argument)
        batch = named_batch(link, operation, place, tuple(rule.key.split(".")), self._catalog.objects)
        return replace(link, batch=replace(batch, size=min(batch.size, rule.size or batch.size)))

    def _can_call(self, operation: Operation) -> bool:
        """False if a filter withholds it. Any other obstacle is a mistake in the rule."""
        if operation.writes:
            raise WiringError(
                f"{operation.label} is a write, and links only read. "
                f"If it changes nothing, add --read '{operation.label}'."
            )
        if operation.status == "withheld" and self._filtered:
            return False
        if not operation.callable:
            raise WiringError(
                f"{operation.label} is {operation.status}: {operation.reason} {operation.fix or ''}"
            )
        return True

    def _change(self, rule: LinkRule, owner: Object, links: Links, suggested: Links) -> None:
        place = (owner.key, rule.field)
        if place not in links:
            fields = [field for key, field in links if key == owner.key]
            if rule.remove and (place in suggested or self._is_ruled_out(rule.field, owner)):
                suggested.pop(place, None)
                return
            if self._may_be_withheld(rule.field, fields):
                return
            raise WiringError(
                f"There is no such link.{did_you_mean(rule.field, fields)} `gqlmcp readiness` lists them all."
            )
        link = links.pop(place)
        if rule.rename is not None:
            _check_name(rule.rename, owner)
            holder = links.get((owner.key, rule.rename))
            if holder and holder.source != "inferred":
                raise WiringError(f"{owner.name} already has a link {rule.rename!r}. Choose another name.")
            links[owner.key, rule.rename] = replace(link, field=rule.rename)

    def _is_ruled_out(self, field: str, owner: Object) -> bool:
        """An id or a route has this name, so the rule removes a link that inference has rejected too."""
        name = noun(words(field))
        return any(noun(words(prop.key)) == f"{name}id" for prop in owner.readable) or any(
            entity_of(segments(operation.path)) == name for one in self._resources for operation in one.gets
        )

    def _owner(self, name: str) -> Object | None:
        if name in self._objects:
            return self._objects[name]
        in_document = any(words(model) == words(name) for model in self._models)
        if self._may_be_withheld(name, () if in_document else self._objects):
            return None
        raise WiringError(
            f"No exposed route answers with a type {name!r}.{did_you_mean(name, self._objects)}"
        )

    def _may_be_withheld(self, name: str, exposed: Collection[str]) -> bool:
        """Nothing is known of what a filter withholds, so there only a near miss counts as a mistake."""
        return self._filtered and not get_close_matches(name, exposed, n=1, cutoff=0.8)

    def _operation(self, name: str) -> Operation:
        found = self._operations.get(_spaced(name), {})
        if len(found) > 1:
            raise WiringError(f"{name!r} names {' and '.join(op.label for op in found)}. Write one of these.")
        if not found:
            nearest = did_you_mean(name, self._operations)
            raise WiringError(f"There is no operation {name!r}.{nearest} Write 'METHOD /path' or its name.")
        return next(iter(found))

    @cached_property
    def _objects(self) -> dict[str, Object]:
        objects = self._catalog.objects
        return {objects[key].name: objects[key] for one in self._resources for key in one.homes}

    @cached_property
    def _operations(self) -> dict[str, dict[Operation, None]]:
        found: dict[str, dict[Operation, None]] = defaultdict(dict)
        for operation in self._catalog.operations:
            names = [operation.label, operation.field, operation.name, *operation.aliases]
            if operation.service:
                names += [f"{operation.method} {operation.path}", operation.field.partition(".")[2]]
                names += [f"{operation.service}: {name}" for name in names[1:]]
            for name in names:
                found[_spaced(name)][operation] = None
        return dict(found)


def _spaced(name: str) -> str:
    """`crm:GET /a` is `crm: GET /a`."""
    return re.sub(r"^\s*([\w-]+)\s*:\s*", r"\1: ", name)


def _check_name(field: str, owner: Object) -> None:
    if not is_legal(field):
        raise WiringError(f"{field!r} is not a GraphQL name. Use letters, digits and _, as in {mend(field)}.")
    if field in field_names(owner):
        raise WiringError(f"{owner.name} already has a field {field!r}. Choose another name.")


def _inputs(rule: LinkRule, owner: Object, operation: Operation) -> list[LinkInput]:
    if not rule.arguments:
        raise WiringError(
            "Nothing of the object reaches the route. Add arguments = { PARAMETER = 'key of the object' }."
        )
    inputs = [
        replace(_place(operation, name), source=_source(owner, path)) for name, path in rule.arguments.items()
    ]
    return inputs + [replace(_place(operation, name), constant=v) for name, v in rule.constants.items()]


def _source(owner: Object, path: str) -> tuple[str, ...]:
    return (path,) if any(prop.key == path for prop in owner.properties) else tuple(path.split("."))


def _place(operation: Operation, name: str) -> LinkInput:
    first, *inside = name.split(".")
    if first == "body" and (operation.body or inside):
        return body_place(operation, tuple(inside))
    return parameter_place(operation, name)
