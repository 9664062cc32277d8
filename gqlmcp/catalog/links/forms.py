"""What the document shows of an id besides its type. Ids of two forms are different ids.

No pattern is run, since a document's regular expression may take any time.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from gqlmcp.catalog.model import Parameter
from gqlmcp.catalog.names import pascal
from gqlmcp.catalog.openapi.document import Document, Node, as_dict, as_list, as_text
from gqlmcp.catalog.openapi.typenames import TypeNames
from gqlmcp.catalog.shapes import Property, Scalar, Shape, alternatives

_OPENING = 200
_PREFIX_OF_A_PATTERN = re.compile(r"\^?([a-z]{2,8}_)(?![?*])")
_PREFIX_OF_A_SAMPLE = re.compile(r"([a-z]{2,8}_)(?:[a-z]*[A-Z\d]|\.\.\.|xxx)")
_PREFIX_IN_TEXT = re.compile(rf"(?<![^ (`'\"]){_PREFIX_OF_A_SAMPLE.pattern}")
_UUID = re.compile(r"(?i)[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}")
_NO_SAMPLES = (None, "string")


@dataclass(frozen=True, slots=True)
class Form:
    mark: str | None
    """A prefix such as `cus_`, or the format `email` or `uri`. Empty where an example has none."""
    is_uuid: bool | None
    """None where neither a format nor an example tells."""
    pattern: str | None
    shortest: float
    longest: float

    def agrees_with(self, others: Sequence["Form"]) -> bool:
        """One of the others has its mark, and none contradicts it."""
        has_mark = not self.mark or any(other.mark == self.mark for other in others)
        return has_mark and not any(map(self._contradicts, others))

    def _contradicts(self, other: "Form") -> bool:
        pairs = ((self.mark, other.mark), (self.is_uuid, other.is_uuid), (self.pattern, other.pattern))
        differ = any(None not in pair and pair[0] != pair[1] for pair in pairs)
        return differ or self.shortest > other.longest or other.shortest > self.longest


class Forms:
    """Reads the titles and examples of a component's keys, which the catalog does not keep."""

    def __init__(self, document: Document, service: str) -> None:
        self._document, self._prefix = document, pascal(service)

    def title(self, prop: Property) -> str:
        return as_text(self._node(prop).get("title")) or ""

    def of(self, holder: Property | Parameter, shape: Shape) -> Form:
        """`shape` is that of one id, where the holder has a list of them."""
        node = self._node(holder) if isinstance(holder, Property) else {}
        given = (node.get("example"), *as_list(node.get("examples"))[:1])
        samples = (item for value in given for item in as_list(value) or [value])
        sample = as_text(next((item for item in samples if item not in _NO_SAMPLES), None))
        texts = [one for one in alternatives(shape) if isinstance(one, Scalar) and one.kind == "string"]
        limits, kind = (texts[0].constraints, texts[0].format or "") if len(texts) == 1 else ({}, "")
        prefix = (
            _PREFIX_OF_A_PATTERN.match(limits.get("pattern", ""))
            or _PREFIX_OF_A_SAMPLE.match(sample or "")
            or _PREFIX_IN_TEXT.search((holder.description or "")[:_OPENING])
        )
        return Form(
            prefix[1] if prefix else kind if kind in ("email", "uri") else sample and "",
            True if kind.startswith("uuid") else bool(_UUID.fullmatch(sample)) if sample else None,
            limits.get("pattern"),
            limits.get("minLength", 0),
            limits.get("maxLength", math.inf),
        )

    def _node(self, prop: Property) -> Node:
        owner = self._components.get(prop.declared_by[-1]) if prop.declared_by else None
        return self._document.resolve_or_empty(as_dict(as_dict(owner).get("properties")).get(prop.key))

    @cached_property
    def _components(self) -> Node:
        names = TypeNames(self._document, self._prefix)
        return {names.of_component(key): node for key, node in self._document.components("schemas").items()}
