"""Finds the types that show a field which is hidden in a type like them.

A document seldom says that one model extends another or is a view of it. Pydantic, like most generators,
writes each subclass, variant and generic as a type of its own, so only their keys and names can tell.
"""

from collections.abc import Iterator, Mapping, Sequence

from gqlmcp.catalog.model import EVENT_NAME
from gqlmcp.catalog.paging.rows import plain
from gqlmcp.catalog.policy.cleaning import has_nearly_all
from gqlmcp.catalog.shapes import Object, Property, Ref, parts


class Lookalikes:
    def __init__(self, objects: Mapping[str, Object], answered: Sequence[str]) -> None:
        self._objects = objects
        self._keys = {
            key: {plain(item.key) for item in one.readable if item.key != EVENT_NAME}
            for key, one in objects.items()
        }
        self._fields: dict[str, list[tuple[Object, Property]]] = {}
        for holder in map(objects.__getitem__, answered):
            for item in holder.readable:
                self._fields.setdefault(plain(item.key), []).append((holder, item))

    def of(self, model: Object, field: Property, is_secret: bool) -> Iterator[tuple[Object, Property]]:
        """The same field in other types of answers. What is like a subclass of the model counts too."""
        left = [pair for pair in self._fields.get(plain(field.key), ()) if self._may_be(field, pair[1])]
        models = [model]
        for model in models:
            unlike = []
            for other, item in left:
                if not self._is_like(model, other, is_secret):
                    unlike.append((other, item))
                    continue
                yield other, item
                if self._keys[model.key] <= self._keys[other.key]:
                    models.append(other)
            left = unlike

    def _is_like(self, model: Object, other: Object, is_secret: bool) -> bool:
        keys, others = self._keys[model.key], self._keys[other.key]
        shared = len(keys & others)
        if has_nearly_all(shared, len(keys)) or others <= keys or (is_secret and shared > 1):
            return True
        is_namesake = model.name in other.name or other.name in model.name
        return is_namesake and 2 * shared > min(len(keys), len(others))

    def _may_be(self, field: Property, other: Property) -> bool:
        """False where both hold objects, of different kinds: a Pod's `spec` is not a Service's."""
        ours, theirs = (
            [self._keys[part.key] for part in parts(item.shape) if isinstance(part, Ref)]
            for item in (field, other)
        )
        return not (ours and theirs) or any(
            has_nearly_all(len(one & another), min(len(one), len(another)))
            for one in ours
            for another in theirs
        )
