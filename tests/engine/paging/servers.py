"""Routes that page in a chosen way, with chosen traps, as one FastAPI app."""

import base64
import json
from dataclasses import dataclass, field
from random import Random
from urllib.parse import urlencode

from fastapi import FastAPI, Request, Response

from gqlmcp import Bridge

NUMBERED = ("page", "offset")
TOKENS = ("cursor", "header", "url", "link")
"""A token in the body or a header; a URL with an undeclared token, in the body or the Link header."""
KINDS = (*NUMBERED, *TOKENS, "last_id", "limit")
NAMES = {
    "page": ["page", "pageNumber", "page[number]", "page_index"],
    "offset": ["offset", "skip", "startIndex", "start", "page[offset]"],
    "cursor": ["cursor", "pageToken", "marker", "continuation_token", "resume"],
    "header": ["cursor", "page_token"],
    "url": ["cursor", "$skiptoken", "c"],
    "link": ["cursor", "after"],
    "last_id": ["starting_after", "after_id", "since_id", "after"],
    "limit": [None],
    "size": ["limit", "per_page", "pageSize", "maxResults", "page[size]"],
    "rows": ["", "data", "results", "widgets", "data.items", "_embedded.widgets"],
    "total": [None, None, "total", "count", "meta.total", "totalElements", "X-Total-Count"],
    "more": [None, None, "has_more", "meta.hasNextPage"],
}
NEXT = {
    "cursor": ["next_cursor", "nextPageToken", "meta.next", "next_page", "metadata.continue", "last_key"],
    "header": ["X-Next-Cursor", "X-Acme-Continuation-Token", "X-Cursor", "X-Shop-Pointer"],
    "url": ["next", "links.next", "_links.next.href", "nextLink"],
    "link": ["Link"],
}
_CHANGE_THE_SIZE = ("cuts_to", "refuses_above", "default_above", "ignores_size")
_LEAVE_NO_SIGN = {
    "short_pages": ("ties", "deletes_at", "inserts_at", "ignores_position"),
    "echoes_size": ("counts_page",),
    "counts_page": ("short_pages", "deletes_at"),
    "total_cap": ("deletes_at", "cuts_to", "default_above"),
    "rounds_offset": ("deletes_at", "hides"),
    "hides": (*_CHANGE_THE_SIZE, "short_pages", "ties", "deletes_at", "inserts_at", "ignores_position"),
}
"""Pairs of traps whose answers are exactly those of an honest route with other rows."""


class Refusal(Exception):
    pass


@dataclass
class Server:
    kind: str = "offset"
    length: int = 237
    position: str | None = ""
    size: str | None = "limit"
    default: int = 20
    maximum: int | None = 50
    first: int | None = None
    rows_at: str = "data"
    total: str | None = None
    more: str | None = None
    next: str | None = None
    typed: bool = True
    documented: bool = True
    """The document gives the parameters' defaults."""
    in_body: bool = False
    rows: str = "ids"
    """`ids`, `volatile` (a value changes at each call), `history` (ids repeat), `twins` or `numbers`."""
    traps: dict = field(default_factory=dict)
    seed: int = 0

    def __post_init__(self):
        self.position = NAMES[self.kind][0] if self.position == "" else self.position
        self.next = self.next or NEXT.get(self.kind, [None])[0]
        self.first = int(self.kind == "page") if self.first is None else self.first
        self.random = Random(self.seed)
        self.table = [self._row(number) for number in range(self.length)]
        self.truth = [row for index, row in enumerate(self.table) if not self._is_hidden(index)]
        self.requests = []

    def _row(self, number):
        if self.rows == "numbers":
            return self.random.randrange(5)
        if self.rows == "twins":
            return {"level": ("info", "warn", "error", "debug", "info")[number % 5]}
        return {
            "id": number % 70 + 1 if self.rows == "history" else number + 1,
            "value": self.random.randrange(10**6),
        }

    def _is_hidden(self, index):
        return index in self.traps.get("hides", ()) or ("short_pages" in self.traps and index % 7 == 3)

    def answer(self, values):
        self.requests.append(values)
        traps, size = self.traps, self._size(values)
        if traps.get("fails_at") == len(self.requests):
            raise Refusal(503, "Try later")
        if traps.get("deletes_at") == len(self.requests) and self.table:
            del self.table[min(traps.get("deletes_row", 0), len(self.table) - 1)]
            self.table += [{"id": self.length + 1, "value": 0}] * ("appends" in traps)
        if traps.get("inserts_at") == len(self.requests):
            self.table.insert(0, {"id": 0, "value": 0})
        start = self._start(values, size)
        end = min(start + size, len(self.table))
        ordered = self._ordered(start + size)
        rows = [ordered[index] for index in range(start, end) if not self._is_hidden(index)]
        if self.rows == "volatile":
            rows = [row | {"age": len(self.requests)} for row in rows]
        return self._envelope(rows, end, values)

    def _size(self, values):
        size = int(values.get(self.size, self.default))
        if size > (self.maximum or size) or size > self.traps.get("refuses_above", size):
            raise Refusal(*self.traps.get("refusal", (422, "Too large")))
        if size > self.traps.get("default_above", size) or "ignores_size" in self.traps:
            return self.default
        return min(size, self.traps.get("cuts_to", size))

    def _start(self, values, size):
        given, traps = values.get(self.position), self.traps
        if given is None or "ignores_position" in traps:
            return 0
        if self.kind == "page":
            stride = int(values.get(self.size, size)) if "strides_uncut" in traps else size
            start = max(int(given) - self.first, 0) * stride
        elif self.kind == "offset":
            start = max(int(given) - self.first, 0)
            start -= start % size if "rounds_offset" in traps else 0
        elif self.kind == "last_id":
            start = sum(row["id"] <= int(given) - ("inclusive" in traps) for row in self.table)
        else:
            try:
                start = int(base64.b64decode(given).removeprefix(b"\xfb\xff"))
            except ValueError:
                raise Refusal(400, "Bad token") from None
        if start and start >= len(self.table):
            if "past_end" in traps:
                raise Refusal(traps["past_end"], "Invalid page")
            if "repeats_last" in traps:
                return max(len(self.table) - 1, 0) // size * size
            if "wraps" in traps:
                return 0
        return start

    def _ordered(self, end):
        """Ties come in an order that depends on the call, or on how many rows the database sorts."""
        if (tie := self.traps.get("ties")) is None:
            return self.table
        random = Random(end if "steady_ties" in self.traps else self.random.random())
        return [
            row for _, row in sorted(enumerate(self.table), key=lambda one: (one[0] // tie, random.random()))
        ]

    def _envelope(self, rows, end, values):
        more, traps = end < len(self.table), self.traps
        total = len(rows) if "counts_page" in traps else len(self.table) + traps.get("total_off", 0)
        parts = {self.rows_at: rows, self.total: min(total, traps.get("total_cap", total)), self.more: more}
        if self.kind in TOKENS:
            parts[self.next] = self._next(end, more, values)
        parts.pop(None, None)
        parts |= {"limit": self._size(values)} if "echoes_size" in traps else {}
        headers = {key: str(parts.pop(key)) for key in list(parts) if key[:2] == "X-" or key == "Link"}
        headers = {key: value for key, value in headers.items() if value != "None"}
        return _nested(parts) if self.rows_at else rows, headers

    def _next(self, end, more, values):
        token = base64.b64encode(b"\xfb\xff%d" % end).decode()
        if not more:
            ending = self.traps.get("last_token")
            token = {"same": values.get(self.position), "fresh": token}.get(ending, ending)
            if ending not in ("same", "fresh") or token is None:
                return None if self.kind == "link" else token
        if self.kind in ("cursor", "header"):
            return token
        url = f"https://elsewhere.invalid/other?{urlencode(values | {self.position: token})}"
        return (
            url if self.kind == "url" else f'<https://elsewhere.invalid/>; rel="first", <{url}>; rel="next"'
        )

    def operation(self):
        schemas = {}
        if self.size:
            schemas[self.size] = {"type": "integer", "maximum": self.maximum, "default": self.default}
        if self.kind in NUMBERED:
            schemas[self.position] = {"type": "integer", "default": self.first}
        elif self.kind in ("cursor", "header", "last_id"):
            schemas[self.position] = {"type": "integer" if self.kind == "last_id" else "string"}
        for schema in schemas.values():
            schema.update({} if self.documented else {"default": None})
            for key in [key for key, value in schema.items() if value is None]:
                del schema[key]
        answer = {"responses": {"200": {"content": {"application/json": {"schema": self._schema()}}}}}
        if self.in_body:
            body = {"schema": {"type": "object", "properties": schemas}}
            return answer | {"requestBody": {"content": {"application/json": body}}}
        return answer | {
            "parameters": [{"name": name, "in": "query", "schema": one} for name, one in schemas.items()]
        }

    def _schema(self):
        if not self.typed:
            return {}
        keys = {"id": "integer", "value": "integer", "age": "integer", "level": "string"}
        row = "integer" if self.rows == "numbers" else keys
        parts = {self.total: "integer", self.more: "boolean", self.next: "string", self.rows_at: [row]}
        parts = {key: kind for key, kind in parts.items() if key and key[:2] != "X-" and key != "Link"}
        return _schema_of(_nested(parts) if self.rows_at else [row])


def _nested(parts):
    whole = {}
    for path, value in parts.items():
        *outer, last = path.split(".")
        holder = whole
        for key in outer:
            holder = holder.setdefault(key, {})
        holder[last] = value
    return whole


def _schema_of(sketch):
    if isinstance(sketch, dict):
        return {"type": "object", "properties": {key: _schema_of(one) for key, one in sketch.items()}}
    return {"type": "array", "items": _schema_of(sketch[0])} if isinstance(sketch, list) else {"type": sketch}


def _endpoint(server):
    async def endpoint(request: Request):
        values = dict(request.query_params) | json.loads(await request.body() or "{}")
        try:
            body, headers = server.answer(values)
        except Refusal as refusal:
            return Response(
                json.dumps({"detail": refusal.args[1]}), refusal.args[0], media_type="application/json"
            )
        return Response(json.dumps(body), headers=headers, media_type="application/json")

    return endpoint


def bridge_of(*servers, **settings):
    """Server N is the operation `sN`."""
    app = FastAPI()
    for number, server in enumerate(servers):
        options = {"methods": ["POST" if server.in_body else "GET"], "openapi_extra": server.operation()}
        app.add_api_route(
            f"/{number}/widgets", _endpoint(server), name=f"s{number}", tags=["lists"], **options
        )
    return Bridge(app, read=["*"], **settings)


def random_server(seed, trapped):
    random = Random(seed)
    pick, kind = random.choice, random.choice([*KINDS, *NUMBERED])
    rows_at = pick(NAMES["rows"][kind in ("cursor", "url") :])
    in_headers = [None, "X-Total-Count"]
    options = {
        "length": pick(
            [0, 1, 2, 7, 19, 20, 21, 50, 100, 101, 200, random.randrange(700), random.randrange(700)]
        ),
        "position": pick(NAMES[kind]),
        "size": pick(NAMES["size"] + [None] * (kind != "limit")),
        "default": pick([10, 20, 25]),
        "maximum": pick([None, None, 25, 100, 200]),
        "first": pick([0, 1]) if kind == "page" else 0,
        "rows_at": rows_at,
        "total": pick(NAMES["total"] if rows_at else in_headers),
        "more": pick(NAMES["more"]) if rows_at else None,
        "next": pick(NEXT.get(kind, [None])),
        "typed": random.random() < 0.7,
        "documented": random.random() < 0.7,
        "in_body": kind in (*NUMBERED, "cursor", "limit") and random.random() < 0.2,
        "rows": pick(["ids", "volatile"] + ["ids", "history", "twins", "numbers"] * (kind != "last_id")),
    }
    if options["position"] in ("start", "startIndex"):
        options["first"] = pick([0, 1])
        options["size"] = options["size"] or "limit"
    if options["position"] in ("resume", "after") or options["next"] in ("last_key", "X-Shop-Pointer"):
        # With no size either, such names leave no sign of paging.
        options["size"] = options["size"] or "limit"
    traps = {}
    for _ in range(pick([1, 1, 2]) * trapped):
        traps |= pick(_traps(random, kind, options))
    for trap, hidden in _LEAVE_NO_SIGN.items():
        traps = {name: value for name, value in traps.items() if trap not in traps or name not in hidden}
    if "hides" in traps:
        options["length"] = traps["hides"].stop + random.randrange(1, 60)
    return Server(kind, traps=traps, seed=seed, **options)


def _traps(random, kind, options):
    """Those that leave some sign. The manual lists the few that leave none."""
    pick = random.choice
    traps = [
        {"cuts_to": pick([25, 50, 100])},
        {
            "refuses_above": pick([25, 50, 200]),
            "refusal": pick([(400, "No"), (500, "Oops"), (422, "At most 25")]),
        },
        {"default_above": pick([25, 100])},
        {"ignores_size": True},
        {"fails_at": random.randint(2, 5)},
    ]
    if options["maximum"] and kind == "limit":
        return traps[-1:]
    traps += [{"counts_page": True}, {"total_off": pick([1, 30, 1000])}, {"total_cap": 100}]
    if kind == "limit":
        return traps + [{"cuts_to": pick([7, 37, 255]), "echoes_size": True}] * bool(options["rows_at"])
    traps += [{"ignores_position": True}, {"repeats_last": True}, {"wraps": True}]
    if kind in NUMBERED:
        traps += [
            {"past_end": pick([400, 404, 416])},
            {"cuts_to": 50, "strides_uncut": True},
            {"rounds_offset": True},
        ]
    if kind in TOKENS:
        traps += [{"last_token": pick(["", "0", "same", "fresh"])}]
    if kind == "last_id":
        return [*traps, {"inclusive": True}]
    traps += [
        {"short_pages": True},
        {"ties": pick([2, 3, 9, 1000])},
        {"ties": pick([3, 1000]), "steady_ties": True},
    ]
    page = (options["maximum"] or 100) if options["size"] else options["default"]
    start = pick([page, 2 * page, page + random.randrange(2 * page)])
    traps += [{"hides": range(start, start + page + random.randrange(page - 1))}]
    if options["rows"] in ("ids", "volatile") and (kind in NUMBERED or options["total"]):
        traps += [{"deletes_at": random.randint(2, 4)}, {"inserts_at": random.randint(2, 4)}]
    if options["rows"] in ("ids", "volatile") and kind in NUMBERED:
        traps += [{"deletes_at": random.randint(2, 4), "appends": True}]
        if options["length"] <= 5 * page:
            traps += [{"deletes_at": random.randint(2, 5), "deletes_row": random.randrange(3 * page)}]
    return traps
