"""What a tool is and what it answers, apart from the library that serves it."""

import logging
import time
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from gqlmcp import jsonio
from gqlmcp.catalog.media import essence
from gqlmcp.engine.messages import ApprovalQuestion, Outcome
from gqlmcp.engine.refusal import lacks_rights
from gqlmcp.errors import CallError, Code, did_you_mean
from gqlmcp.logline import log_line
from gqlmcp.server.mcp.truncation import Advice, truncate
from gqlmcp.settings import Settings
from gqlmcp.upstream.messages import Caller

_requests = logging.getLogger("gqlmcp.request")

JsonSchema = dict[str, Any]

DRY_RUN = "dry_run"
DRY_RUN_SCHEMA = {"type": "boolean", "description": "Only list the writes."}
READS = {"readOnlyHint": True}
WRITES = {"readOnlyHint": False, "destructiveHint": True}

_CLAUDE_CODE_DEFAULT_CHARS = 50_000
_CLAUDE_CODE_MAX_CHARS = 500_000
_SHOWN_NAME = 80
_SHOWN_LIST = 400


@dataclass(slots=True)
class Answer:
    text: bytes
    failed: bool = False
    structured: bytes | None = None
    """A JSON object."""
    images: Sequence[Mapping[str, Any]] = ()
    """As MCP's image content."""
    from_engine: bool = False
    """The engine has written the log line."""
    question: ApprovalQuestion | None = None

    @property
    def content(self) -> list[Mapping[str, Any]]:
        """The text and the images, as MCP's content list."""
        return [{"type": "text", "text": self.text.decode()}, *self.images]


@dataclass(frozen=True, slots=True)
class Definition:
    name: str
    title: str
    description: str
    input_schema: JsonSchema
    annotations: Mapping[str, bool]
    run: Callable[[Mapping[str, Any], Caller], Awaitable[Answer]]
    """Raises CallError for a bad argument."""
    output_schema: JsonSchema | None = None
    meta: dict[str, Any] | None = None
    is_for: Callable[[frozenset[str]], bool] = lambda scopes: True
    """Whether a caller with these scopes has the tool."""

    async def call(self, arguments: Mapping[str, Any], caller: Caller) -> Answer:
        started = time.perf_counter()
        try:
            answer = await self.run(arguments, caller)
        except CallError as raised:
            # What is wrong with the arguments would describe a tool that the caller does not have.
            error = raised if self.is_for(caller.scopes) else CallError(Code.FORBIDDEN, lacks_rights())
            errors = [{"message": error.message, "extensions": error.extensions}]
            answer = Answer(jsonio.dumps({"errors": errors}), failed=True)
        if not answer.from_engine:
            log_call(self.name, "refused" if answer.failed else "ok", started)
        return answer

    def listing(self) -> dict[str, Any]:
        """Its entry in the answer to `tools/list`."""
        return {
            "name": self.name,
            "title": self.title,
            "description": self.description,
            "inputSchema": self.input_schema,
            **({"outputSchema": self.output_schema} if self.output_schema else {}),
            "annotations": self.annotations,
            **({"_meta": self.meta} if self.meta else {}),
        }


def result_size_meta(settings: Settings) -> dict[str, Any] | None:
    """For a tool with large results. Without it, Claude Code gives the model a file's path in their place."""
    if settings.max_result_bytes <= _CLAUDE_CODE_DEFAULT_CHARS:
        return None
    return {"anthropic/maxResultSizeChars": min(settings.max_result_bytes, _CLAUDE_CODE_MAX_CHARS)}


def dry_run_of(value: Any) -> bool:
    """Some models write a boolean as text."""
    if value not in (None, True, False, "true", "false"):
        raise bad_argument(DRY_RUN, "must be true or false.")
    return value in (True, "true")


def answer_with(outcome: Outcome, settings: Settings, advice: Advice) -> Answer:
    body, images = _lift_images(outcome, settings.max_image_bytes) if outcome.images else (outcome.body, [])
    if len(body) > settings.max_result_bytes:
        body = truncate(body, settings.max_result_bytes, replace(advice, wrote=outcome.wrote))
    return Answer(body, outcome.failed, images=images, from_engine=True, question=outcome.question)


def _lift_images(outcome: Outcome, room: int) -> tuple[bytes, list[Mapping[str, Any]]]:
    """The response without the images' bytes, and the images that go beside it as content."""
    response = outcome.decoded()
    images: list[Mapping[str, Any]] = []
    for dotted, image in outcome.images:
        path, file = _find(response["data"], dotted)
        if image["size"] <= room:
            room -= image["size"]
            media_type = essence(image["content_type"])
            images.append({"type": "image", "data": image["base64"], "mimeType": media_type})
            note = f"(sent as image {len(images)} of this result)"
        else:
            note = "(left out)"
            response.setdefault("errors", []).append(_left_out(path, image["size"], outcome.wrote))
        if isinstance(file, dict):
            file.update({key: note for key, value in file.items() if value and value == image["base64"]})
    return jsonio.dumps(response), images


def _find(value: Any, dotted: str) -> tuple[list[str | int], Any]:
    # A response key is a GraphQL name, so digits can only be an index.
    path: list[str | int] = [int(key) if key.isdigit() else key for key in dotted.split(".") if key]
    for key in path:
        value = value and value[key]
    return path, value


def _left_out(path: list[str | int], size: int, wrote: bool) -> dict[str, Any]:
    remedy = "The write succeeded: do not repeat it." if wrote else "Ask for fewer or smaller images."
    return {
        "message": f"An image of {size} bytes is left out: the result is over --max-image-bytes. {remedy}",
        "path": path,
        "extensions": {"code": Code.RESULT_TRUNCATED, "kept": 0, "total": size},
    }


def log_call(name: str | None, status: str, started: float) -> None:
    """The line of a call that did not reach the engine, which logs the others."""
    ms = round((time.perf_counter() - started) * 1000, 1)
    fields = {"type": "tool", "operation": name, "status": status, "ms": ms}
    log_line(_requests, f"tool {name or '-'} {status} {ms} ms", fields)


def object_schema(properties: Mapping[str, JsonSchema], required: Sequence[str] = ()) -> JsonSchema:
    return {
        "type": "object",
        "properties": dict(properties),
        **({"required": [*required]} if required else {}),
    }


def bad_argument(name: str, problem: str) -> CallError:
    name = name[:_SHOWN_NAME]
    return CallError(Code.INVALID_ARGUMENT, f"Argument {name!r} {problem}", argument=name)


def abridged(words: Iterable[str]) -> str:
    text = ", ".join(words)
    return text if len(text) <= _SHOWN_LIST else text[:_SHOWN_LIST].rpartition(" ")[0] + " ..."


def unknown_argument(name: str, known: Collection[str], inside: str = "") -> CallError:
    choices = f"Known: {abridged(known)}." if known else "There are none."
    return bad_argument(inside + name, f"is unknown.{did_you_mean(name[:_SHOWN_NAME], known)} {choices}")


def check_names(arguments: Mapping[str, Any], schema: JsonSchema) -> None:
    """Refuse an argument that the input schema lacks, and the absence of one that it requires."""
    if "additionalProperties" not in schema:
        for name in arguments:
            if name not in schema["properties"]:
                raise unknown_argument(name, schema["properties"])
    for name in schema.get("required", ()):
        if name not in arguments:
            raise bad_argument(name, "is required.")
