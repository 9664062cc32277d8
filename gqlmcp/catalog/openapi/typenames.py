"""The names of types. A component's name is settled from the whole document, so no filter changes it.

A schema without a name is named for its place, after an underscore: `Order_Address`. A component's
name has none, so the two kinds stay apart.
"""

from collections.abc import Collection
from functools import cache

from gqlmcp.catalog.names import RESERVED_TYPES, assign, fingerprint, free_name, mend, pascal
from gqlmcp.catalog.openapi.document import Document, as_dict, as_text, pointer_steps

_LONGEST = 80
_STRUCTURE = frozenset({"properties", "items", "schema", "content", "paths", "$defs", "definitions"})


class TypeNames:
    def __init__(self, document: Document, prefix: str = "", taken: Collection[str] = ()) -> None:
        """With several services, `prefix` begins each name, and the others have `taken` theirs."""
        self.prefix = prefix
        self._schemas = document.components("schemas")
        exact = {
            key: name
            for key in self._schemas
            if self._stem(key) == (name := prefix + key) and name not in RESERVED_TYPES
        }
        rest = [key for key in self._schemas if key not in exact]
        self._components = exact | assign(rest, self._choices, RESERVED_TYPES | set(exact.values()))
        self._named = RESERVED_TYPES | set(self._components.values())
        self._claimed = set(taken)
        self.of_reference = cache(self._of_reference)

    def of_component(self, key: str) -> str:
        return self._components[key]

    def _of_reference(self, reference: str) -> str:
        """The name for whatever a `$ref` points to."""
        steps = pointer_steps(reference) or [reference]  # An anchor has no steps.
        if len(steps) >= 3 and steps[:2] == ["components", "schemas"] and steps[2] in self._components:
            words = [self._components[steps[2]], *(pascal(s) for s in steps[3:] if s not in _STRUCTURE)]
            return "_".join(words) if len(words) > 1 or len(steps) == 3 else inside(words[0], steps[-1])
        if len(steps) == 3 and steps[0] == "components":
            kind = steps[1].replace("requestBodies", "body").removesuffix("s")
            return inside(mend(self.prefix + pascal(steps[2])), kind)
        name = mend(self.prefix + pascal(" ".join(step for step in steps if step not in _STRUCTURE)))
        return inside(name, "Type") if name in self._named else name

    def claim(self, name: str, keys: object) -> str:
        """The name for one more object, which `keys` tells from others that want it."""
        if name in self._claimed:
            name = free_name(f"{name}_{fingerprint(keys)}", self._claimed)
        self._claimed.add(name)
        return name

    def of_input(self, name: str) -> str:
        if name.endswith("Input"):
            return name
        return inside(name, "Input") if f"{name}Input" in self._named else f"{name}Input"

    def _stem(self, key: str) -> str:
        # FastAPI splits `Item` into `Item-Input` and `Item-Output` as soon as a route takes it as a body.
        plain = key.removesuffix("-Output")
        if not pascal(plain) or plain.startswith("__"):
            # Pydantic blanks the letters of other scripts in a key, and keeps them in the title.
            plain = as_text(as_dict(self._schemas[key]).get("title")) or plain
        stem = mend(self.prefix + (pascal(plain) or "Object"))
        # Pydantic names a generic model after all its parameters, which an agent would read again and again.
        return stem if len(stem) <= _LONGEST else stem[: _LONGEST // 2] + fingerprint(stem)

    def _choices(self, key: str) -> tuple[str, ...]:
        stem = self._stem(key)
        if stem in RESERVED_TYPES:
            return (f"{stem}Type", f"{stem}Model")
        return (stem, mend(self.prefix + pascal(key)) if pascal(key) else stem)


def is_inline(name: str) -> bool:
    return "_" in name[1:]


def inside(owner: str, part: str) -> str:
    return mend(f"{owner}_{pascal(part) or 'Value'}")
