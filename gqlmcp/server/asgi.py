"""Reading a request and sending a response, in plain ASGI."""

from collections.abc import Iterable

from starlette.types import Receive, Scope, Send

from gqlmcp import jsonio
from gqlmcp.errors import Code, GqlmcpError
from gqlmcp.server.logs import log_http

Header = tuple[bytes, bytes]
JSON = b"application/json; charset=utf-8"
_PRIVATE = ((b"cache-control", b"no-store"), (b"x-content-type-options", b"nosniff"))


class Refused(GqlmcpError):
    """A request is turned away before any document is read."""

    def __init__(self, status: int, message: str, *headers: Header, code: str | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.message = message
        self.headers = headers
        self.code = code or f"HTTP_{status}"

    def as_graphql(self) -> object:
        return {"errors": [{"message": self.message, "extensions": {"code": self.code}}]}

    def as_json_rpc(self) -> object:
        error = {"code": -32600, "message": self.message, "data": {"code": self.code}}
        return {"jsonrpc": "2.0", "id": None, "error": error}

    async def answer(self, scope: Scope, send: Send, *, json_rpc: bool = False) -> None:
        log_http(scope, self.status, reason=self.message)
        body = jsonio.dumps(self.as_json_rpc() if json_rpc else self.as_graphql())
        await respond(send, self.status, body, JSON, self.headers)


async def respond(
    send: Send, status: int, body: bytes, content_type: bytes = JSON, headers: Iterable[Header] = ()
) -> None:
    fixed = (b"content-type", content_type), (b"content-length", b"%d" % len(body))
    await send({"type": "http.response.start", "status": status, "headers": [*fixed, *_PRIVATE, *headers]})
    await send({"type": "http.response.body", "body": body})


def header(scope: Scope, name: bytes) -> bytes:
    """A request header's first value, or nothing."""
    headers: Iterable[Header] = scope["headers"]
    for key, value in headers:
        if key == name:
            return value
    return b""


def route_path(scope: Scope) -> str:
    """The request's path below the root path."""
    path: str = scope["path"]
    root = scope.get("root_path")
    return path[len(root) :] if root and path.startswith(root + "/") else path


async def read_body(scope: Scope, receive: Receive, limit: int) -> bytes | None:
    """The whole body, or None when the client hung up. Too large a body is refused before it is read."""
    declared = header(scope, b"content-length")
    size = int(declared) if declared.isdigit() else 0
    chunks, received = [], 0
    while max(size, received) <= limit:
        message = await receive()
        if message["type"] != "http.request":
            return None
        chunks.append(message.get("body", b""))
        received += len(chunks[-1])
        if not message.get("more_body") and received <= limit:
            return b"".join(chunks)
    raise Refused(
        413,
        f"The request is larger than {limit:,} bytes. Send less, or raise --max-request-bytes.",
        code=Code.LIMIT_EXCEEDED,
    )
