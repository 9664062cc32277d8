"""The places in a request that may take a position or a size, and what each says of itself."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from gqlmcp.catalog.model import BODY, Operation, Slot
from gqlmcp.catalog.paging.model import Control, PageStyle, PositionKind
from gqlmcp.catalog.paging.rows import Keys, plain
from gqlmcp.catalog.shapes import Anything, Choice, Object, OneOf, Property, Ref, Scalar, Shape, is_string

_GROUP = "page|paging|pagination|paginate|pageable|(query)?options|searchcriteria|params|query|list|filter"
_ROWS = "(results?|items?|records?|rows?|entries|hits|keys|count|elements|objects)"
_CLEAR = {
    "page": "page(number|num|no|nr|index|idx)?|currentpage|startpage|skippages|pagina",
    "offset": f"{_ROWS}?offset|skip{_ROWS}?|(start|first)(index|row|record|result|position|offset)|"
    "(page|limit)start",
    "size": f"{_ROWS}?(limit|perpage)|(max)?page(size|len|length)|max(imum)?({_ROWS}|return)|"
    f"(num|numberof){_ROWS}|limit{_ROWS}|(count|num|max|limit)perpage|rpp",
    "cursor": "(next|start|after)?(page|paging|pagination)?cursor(mark)?|(next)?marker|continue|bookmark|"
    "(next|nextpage|page|paging|pagination|skip|start|starting)(token|key|pointer)|pageafter|"
    "continuation(token|key)?|continuefrom|scrollid|nextpage",
    "last_id": "start(ing)?after(id)?",
    "backward": "endingbefore|pagebefore|(before|prev|previous)(cursor|token)",
}
_AMBIGUOUS = {
    "page": "p|pg|current",
    "offset": "start|startat|from",
    "size": "size|count|top|max|take|first|rows|results|num|n|length|per|batchsize|top[kn]",
    "cursor": "after|next",
    "rising": "(after|since|last|lastseen)id|id(gt|after)|since",
    "falling": "(max|before|until)id|id(lt|before)",
}
_ROLES = [
    (role, clear, re.compile(f"(?:x|xms|{_GROUP})?(?:{names})" if clear else f"(?:{_GROUP})?(?:{names})"))
    for clear, table in ((True, _CLEAR), (False, _AMBIGUOUS))
    for role, names in table.items()
]
_IS_GROUP = re.compile(f"{_GROUP}|cursor").fullmatch
_MAXIMUM = re.compile(
    r"\b(?:max(?:imum)?\.?(?: (?:allowed|value|limit|page|size|is|of))*[ :=]*|up to |at most |"
    r"between [01] and |from [01] to |(?:cannot|not) exceed )`?(\d{1,3}(?:,?\d{3})?)\b"
)
_FIRST = re.compile(
    r"\b(0|1|zero|one)[- ](?:based|indexed)|"
    r"(?:start(?:s|ing)?|begin(?:s|ning)?) (?:at|from|with) (0|1|zero|one)\b"
)
_DESCRIBED = [
    (role, re.compile(rf"(\w+ ){{0,3}}({words})\b"))
    for role, words in {
        "offset": r"(pagination|paging) offset|number of \w+ to skip",
        "size": r"page size|(results|items|records|rows) per page",
        "page": r"page (number|index)(?! of the)",
    }.items()
]
"""How a description starts when it gives a role to a name that has none."""
_NO_REAL_MAXIMUM = 100_000


@dataclass(frozen=True, slots=True)
class RequestField:
    """A parameter, or a key of the body or of an object parameter."""

    slot: Slot
    inside: Keys
    value: Property

    @property
    def about(self) -> str:
        return (self.value.description or "")[:400].lower()

    @property
    def name(self) -> str:
        return plain(self.value.key)

    @property
    def is_number(self) -> bool:
        return isinstance(shape := _scalar(self.value.shape), Scalar) and shape.kind in ("integer", "number")

    @property
    def is_text(self) -> bool:
        return _takes_text(_scalar(self.value.shape))

    @property
    def is_flag(self) -> bool:
        shape = self.value.shape
        return isinstance(shape, Choice) or (isinstance(shape, Scalar) and shape.kind == "boolean")

    @property
    def may_page(self) -> bool:
        """Whether its type can hold a position or a size."""
        shape = _scalar(self.value.shape)
        if isinstance(shape, Scalar):
            return shape.kind != "boolean" and shape.format not in ("date", "date-time", "time", "duration")
        return isinstance(shape, Anything) or bool(_listed(shape))

    @property
    def role(self) -> tuple[str, bool]:
        """As `role_of` gives it, with the help of the object that holds the field and of its description."""
        key, outer = self.value.key, (self.slot[1], *self.inside)[-2] if self.inside else ""
        role, clear = role_of(outer + key) if role_of(outer + key)[0] else role_of(key)
        if not role and (last := role_of(key.rpartition(".")[2]))[1]:
            return last
        if not clear and role in ("", "size") and self.is_number:
            role = next((name for name, says in _DESCRIBED if says.match(self.about)), role)
        return role, clear

    def control(self, sure: bool = True) -> Control:
        shape = _scalar(self.value.shape)
        bounds = {key: _whole(bound) for key, bound in shape.constraints.items()}
        low, high = bounds.get("minimum"), bounds.get("maximum")
        if (bound := bounds.get("exclusiveMinimum")) is not None:
            low = bound + 1
        if (bound := bounds.get("exclusiveMaximum")) is not None:
            high = bound - 1
        listed = _listed(shape)
        return Control(
            self.slot,
            self.inside,
            sure=sure,
            required=self.value.required,
            text=_takes_text(shape),
            default=_whole(self.value.default),
            minimum=min(listed, default=low),
            maximum=max(listed, default=high),
            only_listed=bool(listed),
        )

    def as_size(self) -> Control:
        control = self.control(sure=True)
        said = _MAXIMUM.search(self.about)
        maximum = control.maximum or (int(said[1].replace(",", "")) if said else None)
        # Zero and -1 stand for "all", and the largest integer for "no bound".
        default = control.default if (control.default or 0) > 0 else None
        real = maximum and (default or 1) <= maximum <= _NO_REAL_MAXIMUM
        return replace(control, default=default, maximum=maximum if real else None)

    def as_style(self, kind: PositionKind, sure: bool = True) -> PageStyle:
        control = self.control(sure)
        said, name = _FIRST.search(self.about), self.name
        first: int | None = None
        if control.minimum == 1:
            first = 1
        elif control.default in (0, 1):
            first = control.default
        elif said:
            first = int((said[1] or said[2]) in ("1", "one"))
        elif "skip" in name or (kind == "offset" and (control.minimum == 0 or "offset" in name)):
            first = 0
        return PageStyle(kind, control, first=first if kind in ("page", "offset") else None)


@lru_cache(maxsize=8192)
def role_of(name: str) -> tuple[str, bool]:
    """A parameter's role, and whether the name can mean nothing else. The role is empty for most names."""
    spelled = plain(name)
    found = ((role, clear) for role, clear, pattern in _ROLES if pattern.fullmatch(spelled))
    return ("size", True) if name == "$top" else next(found, ("", False))


def request_fields(operation: Operation, objects: Mapping[str, Object]) -> list[RequestField]:
    fields: list[RequestField] = []
    for item in (item for item in operation.parameters if item.location != "body"):
        value = Property(item.name, item.shape, item.required, item.description, default=item.default)
        fields += _with_parts(RequestField(item.slot, (), value), objects, 1)
    if operation.body and operation.body.kind != "raw":
        fields += _with_parts(RequestField(BODY, (), Property("", operation.body.shape)), objects, 2)
    return fields


def _with_parts(field: RequestField, objects: Mapping[str, Object], depth: int) -> Iterator[RequestField]:
    shape = field.value.shape
    is_group = not field.value.key or field.slot != BODY or _IS_GROUP(plain(field.value.key))
    if isinstance(shape, Ref) and depth and is_group:
        for item in objects[shape.key].writable:
            yield from _with_parts(
                RequestField(field.slot, (*field.inside, item.key), item), objects, depth - 1
            )
    elif field.value.key:
        yield field


def _scalar(shape: Shape) -> Shape:
    """Of `int | Literal["all"]`, the number."""
    members = shape.members if isinstance(shape, OneOf) and shape.members else (shape,)
    return min(members, key=lambda member: not isinstance(member, Scalar) or member.kind == "string")


def _takes_text(shape: Shape) -> bool:
    if isinstance(shape, Choice):
        return isinstance(shape.values[0], str)
    return is_string(shape)


def _listed(shape: Shape) -> list[int]:
    numbers = map(_whole, shape.values) if isinstance(shape, Choice) else ()
    return [number for number in numbers if number is not None]


def _whole(value: Any) -> int | None:
    found = re.fullmatch(r"(-?[0-9]{1,18})(\.0*)?", str(value))
    return int(found[1]) if found else None
