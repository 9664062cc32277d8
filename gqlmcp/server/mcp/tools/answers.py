"""Turn the engine's outcome into a tool's answer."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from gqlmcp import jsonio
from gqlmcp.engine.messages import Outcome
from gqlmcp.errors import Code
from gqlmcp.server.mcp.tools.definitions import Answer
from gqlmcp.server.mcp.truncation import Advice, truncate
from gqlmcp.settings import Settings


def answer_with(outcome: Outcome, settings: Settings, advice: Advice) -> Answer:
    body, images = _lift_images(outcome, settings.max_image_bytes) if outcome.images else (outcome.body, [])
    if len(body) > settings.max_result_bytes:
        body = truncate(body, settings.max_result_bytes, replace(advice, wrote=outcome.wrote))
    return Answer(body, outcome.failed, images=images, from_engine=True)


def _lift_images(outcome: Outcome, room: int) -> tuple[bytes, list[Mapping[str, Any]]]:
    """The response without the images' bytes, and the images that go beside it as content."""
    response = outcome.decoded()
    images: list[Mapping[str, Any]] = []
    for dotted, image in outcome.images:
        path, file = _find(response["data"], dotted)
        if image["size"] <= room:
            room -= image["size"]
            images.append(image)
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
