"""Which of a route's media types a call sends."""

from gqlmcp.catalog.media import essence
from gqlmcp.catalog.model import BODY, CONTENT_TYPE, Arguments, Body


def chosen_body(main: Body, arguments: Arguments) -> Body | None:
    """None where the call has no body. Raises ValueError where the arguments do not agree."""
    if not main.others:
        return main if BODY in arguments else None
    bodies = (main, *main.others)
    slots = list(dict.fromkeys(body.slot for body in bodies))
    given = [slot for slot in slots if arguments.get(slot) is not None] or [BODY] * (BODY in arguments)
    if len(given) > 1 or (main.required and not given):
        names = " and ".join(f"`{slot[1] or 'body'}`" for slot in given or slots)
        raise ValueError(f"the route takes one body. Give exactly one of {names}")
    if not given:
        return None
    fitting = [body for body in bodies if body.slot == given[0]]
    if (wanted := arguments.get(CONTENT_TYPE)) is not None:
        return _named(str(wanted), fitting)
    # A JSON Patch is a list, and any other patch is an object.
    is_list = isinstance(arguments[given[0]], list)
    is_json = essence(main.media_type) == "application/json"
    return next((body for body in fitting if is_list and body.is_json_patch and not is_json), fitting[0])


def _named(wanted: str, bodies: list[Body]) -> Body:
    exact = (body for body in bodies if body.media_type == wanted)
    alike = (body for body in bodies if essence(body.media_type) == essence(wanted))
    if body := next(exact, None) or next(alike, None):
        return body
    listed = ", ".join(body.media_type for body in bodies)
    raise ValueError(f"`content_type` is none of its media types. Leave that out, or give one of: {listed}")
