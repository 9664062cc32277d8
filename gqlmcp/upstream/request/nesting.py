"""An object inside a query parameter or a form, for which OpenAPI has no spelling but JSON."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from gqlmcp.catalog.model import NestedKeys

_UNSAID = (
    "An object in {name!r} was sent as JSON text, which many services ignore. If this one reads `a.b` or "
    "`a[b]`, its operator must set --nested-keys."
)


@dataclass(slots=True)
class Nesting:
    """For one request."""

    keys: NestedKeys | None
    warnings: dict[str, str]

    def of_field(self, name: str, value: Any) -> list[tuple[str, Any]] | None:
        """The fields that stand for one. None where it needs no others, or goes as JSON."""
        items = value if isinstance(value, list) else ()
        if not isinstance(value, dict) and not any(isinstance(item, (list, dict)) for item in items):
            return None
        if self.keys is None:
            self.warnings.setdefault("", _UNSAID.format(name=name))
        return None if self.keys is None or self.keys == "json" else list(spread(name, value, self.keys))

    def of_parameter(self, name: str, value: Any) -> list[tuple[str, Any]]:
        """For the style `form`, exploded, in which the keys of an object take the place of its name."""
        fields = value.items() if isinstance(value, dict) and self.keys != "deep" else [(name, value)]
        return [field for key, item in fields for field in self.of_field(key, item) or [(key, item)]]


def spread(name: str, value: Any, keys: NestedKeys) -> Iterator[tuple[str, Any]]:
    """Each innermost value with its whole name. Raises ValueError for what has none."""
    if not isinstance(value, (list, dict)):
        yield name, value
    elif isinstance(value, dict):
        for key, member in filled(value).items():
            yield from spread(f"{name}.{key}" if keys == "dots" else f"{name}[{key}]", member, keys)
    else:
        # Spring and ASP.NET repeat the name of a list of values. Rails, PHP, qs and Stripe add `[]`.
        name = name.removesuffix("[]")
        for index, item in enumerate(filled(value)):
            place = f"[{index}]" if isinstance(item, (list, dict)) else "" if keys == "dots" else "[]"
            yield from spread(name + place, item, keys)


def filled(container: Any) -> Any:
    if not container:
        raise ValueError("it holds an empty list or object, which only JSON can carry. Leave that out")
    return container
