"""The frozen model of an API."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal

from gqlmcp.catalog.facts import RoutePattern
from gqlmcp.catalog.shapes import ABSENT, Object, Shape

if TYPE_CHECKING:
    from gqlmcp.catalog.paging.attach import LazyPaging
    from gqlmcp.catalog.paging.model import Paging
    from gqlmcp.catalog.policy.cleaning import Cleaner

Location = Literal["path", "query", "querystring", "header", "cookie", "body"]
Status = Literal["typed", "json", "degraded", "skipped", "withheld"]
NestedKeys = Literal["json", "dots", "brackets", "deep"]

Slot = tuple[Location, str]
"""A place in a request: the location and the wire name."""
BODY: Slot = ("body", "")
CONTENT_TYPE: Slot = ("header", "content_type")
"""The argument that chooses among the media types of a body."""
EVENT_NAME = "_event"
"""The key that an object gains for the name of the server-sent event that carried it."""
Arguments = dict[Slot, Any]
"""What the caller wrote for one call, as JSON values under wire names. What was left out is absent."""


@dataclass(frozen=True, slots=True)
class Parameter:
    """A parameter that the caller gives as an argument."""

    name: str
    location: Location
    shape: Shape
    required: bool = False
    description: str | None = None
    deprecated: bool = False
    default: Any = ABSENT
    style: str = "form"
    explode: bool = True
    allow_reserved: bool = False
    media_type: str | None = None
    """Set when the parameter has `content` in place of a style."""
    slashes: bool = False
    form: str | None = None
    """What a path value must look like to reach the route."""
    may_hold_slashes: bool = False
    """It takes none, but looks as if the service would."""

    @property
    def slot(self) -> Slot:
        return (self.location, self.name)


EACH_ITEM = "[]"


@dataclass(frozen=True, slots=True)
class Fixed:
    """A place in a request that only the operator fills."""

    parameter: Parameter | None
    keys: tuple[str, ...]
    """With no parameter: the wire keys down to its place in the body, with `EACH_ITEM` for a list."""
    value: Any = field(repr=False)
    """`ABSENT` where nothing is sent."""
    only_replaces: bool = False
    """The body is not known to take the key, so it gets it only in place of the caller's."""


@dataclass(frozen=True, slots=True)
class Encoding:
    """How one property of a form or multipart body is written."""

    content_type: str | None = None
    style: str | None = None
    explode: bool | None = None
    allow_reserved: bool = False


@dataclass(frozen=True, slots=True)
class Body:
    kind: Literal["json", "form", "multipart", "raw"]
    media_type: str
    shape: Shape
    """For `raw`, a string or an `Upload`."""
    required: bool = False
    description: str | None = None
    encodings: Mapping[str, Encoding] = field(default_factory=dict)
    slot: Slot = BODY
    """The argument that gives its value. Any but `BODY` is among the operation's parameters."""
    others: "tuple[Body, ...]" = ()
    """The route's further media types. A call sends one."""
    same_data: bool = False
    """It has the schema of the main body in an encoding that gqlmcp does not write, such as XML."""
    may_be_form: bool = True
    """Whether a caller may label a file as a form."""

    @property
    def must_be_given(self) -> bool:
        """It is required, and no other argument can stand in for it."""
        return self.required and all(other.slot == BODY for other in self.others)

    @property
    def is_json_patch(self) -> bool:
        return self.media_type.lower().startswith("application/json-patch")


@dataclass(frozen=True, slots=True)
class Result:
    """What a successful call answers with.

    `json`: a value of `shape`. `none`: no content, shown as true. `text`: a string. `binary`: a file.
    `lines` and `events`: a bounded list, whose `shape` is a `ListOf`.
    `any`: nothing is declared, so the response's own media type decides, and the field is `JSON`.
    """

    kind: Literal["json", "none", "text", "binary", "lines", "events", "any"]
    shape: Shape | None = None
    media_type: str | None = None
    statuses: frozenset[int] = frozenset()
    """The 2xx statuses that are documented to have this shape."""
    guaranteed: bool = False
    sparse: bool = False
    """Keys that have a default may be missing."""
    others: "tuple[Result, ...]" = ()
    """The file or the text that the route may answer with in place of JSON."""
    headers: tuple[str, ...] = ()
    """The documented response headers that callers may see, in lower case."""
    raw: bool = False
    """The caller asked for the body as it is sent."""


@dataclass(frozen=True, slots=True, eq=False)
class Operation:
    method: str
    path: str
    group: tuple[str, ...]
    """Legal GraphQL names, like `name`."""
    name: str
    writes: bool
    status: Status
    result: Result
    parameters: tuple[Parameter, ...] = ()
    body: Body | None = None
    nested_keys: NestedKeys | None = "json"
    """How an object is written inside a query parameter or a form. None where nobody has said."""
    lazy_paging: "LazyPaging | None" = None
    reason: str | None = None
    fix: str | None = None
    accepted: bool = False
    """The settings accept its skip or degradation."""
    confirmed_read: bool = False
    """`--read` selects it."""
    acts: str | None = None
    """Why it counts as a write by default, although it is a GET."""
    summary: str | None = None
    description: str | None = None
    tags: tuple[str, ...] = ()
    operation_id: str | None = None
    aliases: tuple[str, ...] = ()
    """What selectors may call it besides `name`: its name before it was mended or overridden."""
    deprecated: bool = False
    resource: bool = False
    credentials: tuple[str, ...] = ()
    """Lower-case headers that its security schemes and header parameters read; `cookie` for cookies."""
    file: str | None = None
    line: int | None = None
    fixed: tuple[Fixed, ...] = ()
    cleaner: "Cleaner | None" = None
    """Set where the settings hide any field."""
    scopes: frozenset[str] = frozenset()
    """The gate's scopes that a caller needs."""
    needs_approval: bool = False
    service: str = ""
    """Its `[services.NAME]` table, which also begins its group. Empty for a single target."""

    @property
    def open_parameters(self) -> tuple[Parameter, ...]:
        """Those that a caller may give. Of the fixed ones, only a path's variables are among `parameters`."""
        closed = [one.parameter for one in self.fixed]
        return tuple(item for item in self.parameters if item not in closed) if closed else self.parameters

    @property
    def callable(self) -> bool:
        return self.status not in ("skipped", "withheld")

    @property
    def paging(self) -> "Paging | None":
        """None for a write, for an answer that holds no rows, and where the settings switch paging off."""
        return None if self.lazy_paging is None else self.lazy_paging.value

    @property
    def label(self) -> str:
        """Unique in its catalog."""
        return f"{self.service}: {self.method} {self.path}" if self.service else f"{self.method} {self.path}"

    @property
    def field(self) -> str:
        return ".".join((*self.group, self.name))


def stand_in(service: str, field: str, parameters: tuple[Parameter, ...] = ()) -> Operation:
    """For a service that has yet to join. Its field fails alone, where an unknown one would spoil a query."""
    return Operation("GET", "/", (), field, False, "skipped", Result("any"), parameters, service=service)


@dataclass(frozen=True, slots=True)
class LinkInput:
    """Fills one place in the linked request from the object that holds the link."""

    slot: Slot
    source: tuple[str, ...] | None
    """Wire keys from the object down to the value; None when `constant` or `inherited` gives it."""
    constant: Any = None
    inside: tuple[str, ...] = ()
    """For the body: wire keys down to the place that gets the value."""
    as_list: bool = False
    """The place takes a list, and the source is one value."""
    inherited: Mapping[tuple[Operation, tuple[str, ...]], Slot] | None = field(
        default=None, hash=False, repr=False
    )
    """Set when the value is an argument of the call that fetched the object, a link's own call included.

    The key is that call's operation and the wire keys from its answer down to the object, passing over
    lists. The value is the argument that holds the scope. On the link's field the input is an optional
    argument, which the caller must give where the object came by a way that is not listed.
    With `source` too, it serves the rows that lack the value.
    """


@dataclass(frozen=True, slots=True)
class Batch:
    """A read that takes many ids, and whose rows have the same type as a link's answer."""

    operation: Operation
    replaces: LinkInput
    """The one of the link's inputs that holds the id. The others are sent to the same slots."""
    place: LinkInput
    """Where the list of ids goes."""
    rows_at: tuple[str, ...]
    """Wire keys from the answer down to the rows."""
    key: tuple[str, ...]
    """Wire keys from a row down to its id."""
    size: int
    """The most ids in one call."""
    constants: tuple[LinkInput, ...] = ()
    """Such as the page size that lets all rows come back."""
    separator: str | None = None
    """Set when the place takes one string, which is the ids joined by this."""


@dataclass(frozen=True, slots=True, eq=False)
class Link:
    """A field of an object that is answered by a read."""

    owner: str
    """The object's key."""
    field: str
    operation: Operation
    inputs: tuple[LinkInput, ...]
    source: Literal["inferred", "declared", "configured"]
    each: LinkInput | None = None
    """The one of `inputs` whose source is a list of ids: the link makes a call for each."""
    batch: Batch | None = None
    """Fetches many answers at once. `operation` is still called for an id that a batch did not return."""
    check: tuple[LinkInput, tuple[str, ...], tuple[str, ...]] | None = None
    """For a filtered list: the input, the wire keys down to the rows, and the keys in a row that must
    equal the input's value."""


@dataclass(frozen=True, slots=True)
class FieldFinding:
    """A field that is `JSON` where a change would type it."""

    field: str
    reason: str
    fix: str
    accepted: bool = False
    """The settings accept every operation that uses the field."""
    file: str | None = None
    line: int | None = None
    """Where an endpoint that uses the field is."""


@dataclass(frozen=True, slots=True)
class ServiceInfo:
    """What a catalog of several services has once for each."""

    title: str
    version: str
    router: tuple[RoutePattern, ...] = ()
    passthrough: frozenset[str] = frozenset()
    down: str | None = None
    """Why it has not joined yet."""


@dataclass(frozen=True, slots=True)
class Catalog:
    title: str
    version: str
    description: str | None
    operations: tuple[Operation, ...]
    """All of them, callable or not."""
    objects: Mapping[str, Object]
    router: tuple[RoutePattern, ...]
    passthrough: frozenset[str]
    """Lower-case names of the caller's headers that reach routes."""
    groups: Mapping[tuple[str, ...], str] = field(default_factory=dict)
    """Descriptions of the groups that have one."""
    variants: Mapping[Operation, list[Operation]] = field(default_factory=dict)
    """The `_as_file` and `_as_text` fields of an operation that answers with more than JSON."""
    links: tuple[Link, ...] = ()
    link_suggestions: tuple[Mapping[str, Any], ...] = ()
    """Plausible links, each as the keys of a `links` setting."""
    services: Mapping[str, ServiceInfo] = field(default_factory=dict)
    """Empty for a single target."""
    waiting_links: tuple[Link, ...] = ()
    """Configured links into a service that is down. Each leads to a `stand_in`."""

    @property
    def down(self) -> dict[str, str]:
        return {name: info.down for name, info in self.services.items() if info.down}

    def of_service(self, name: str) -> "Catalog":
        """As the calls to one service see it."""
        info = self.services[name]
        operations = tuple(operation for operation in self.operations if operation.service == name)
        return replace(self, operations=operations, router=info.router, passthrough=info.passthrough)
