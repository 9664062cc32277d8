"""GETs whose name or path says that they change something, such as `/logout` or `delete_item`.

A wrong hit takes a read away, so `plain_action` is narrow. What it leaves in doubt is only suggested.
"""

import re
from typing import NamedTuple

from gqlmcp.catalog.model import Operation
from gqlmcp.catalog.names import snake
from gqlmcp.catalog.paths import PATH_VARIABLE, bare_path


def _any_of(words: str) -> frozenset[str]:
    return frozenset(words.split())


READING_VERBS = _any_of(
    "read get list search query filter find lookup count paginate history describe retrieve"
)
_SHOWING_VERBS = READING_VERBS | _any_of("fetch show view return returns gets lists inspect validate")
_CLEAR_VERBS = _any_of(
    "activate approve cancel clear deactivate delete destroy disable enable erase logoff logout purge reject "
    "remove revoke signout terminate unsubscribe wipe"
)
_AMBIGUOUS_VERBS = _any_of("add create exec execute flush kill reboot reset restart send shutdown update")
"""These also start the name of a thing (`update_groups`) or of a calculation (`create_chart`)."""
_DOUBTFUL_VERBS = _any_of(
    "accept attach authorize callback confirm generate login portforward proxy refresh regenerate register "
    "renew resend rotate run save set signin signup start stop submit subscribe sync toggle trigger unlock"
)
_ABOUT_AN_ACTION = _any_of(
    "allowed available check confirm confirmation count eligibility estimate fee fees form impact info "
    "options page policy preview progress reason reasons requests required state stats status summary uri url"
)
"""With one of these, as in `logout_url` or `cancel_status`, a GET may only tell about the action."""
_RECORDS_OF_AN_ACTION = _any_of(
    "chart checklist config link log on plan report request result schedule switch template time"
)
"""The same after an ambiguous verb only: `update_log` may be a thing, while `delete_log` acts."""
_TWO_WORD_VERB = re.compile(r"(?<![a-z])(?:(?:log|sign)_(?:out|off|in|up)|shut_down)(?![a-z])")


class _Wording(NamedTuple):
    name: list[str]
    segment: list[str]
    """The words of the path's last segment that is no variable."""
    ends_path: bool
    """No variable follows that segment."""


def plain_action(operation: Operation) -> str | None:
    """Why this GET counts as a write, if it does."""
    if operation.method not in ("GET", "HEAD"):
        return None
    wording = _wording(operation)
    for place, words in (("path", wording.segment), ("name", wording.name)):
        if _acts(words, wording, operation):
            return f"Its {place} says {words[0]!r}, so this {operation.method} counts as a write."
    return None


def may_act(operation: Operation) -> bool:
    """Whether the operator should check this GET: it has a verb of action, or it hands out a token."""
    name, segment, ends_path = _wording(operation)
    if operation.method != "GET" or "list" in (name[0], _first_word(operation)):
        return False
    verbs = _CLEAR_VERBS | _AMBIGUOUS_VERBS | _DOUBTFUL_VERBS
    if ends_path and (segment[-1] == "token" or "_".join(segment) in verbs):
        return True
    shows = not _SHOWING_VERBS.isdisjoint((*name, _first_word(operation)))
    return not shows and not verbs.isdisjoint((name[0], segment[0]))


def name_words(operation: Operation) -> list[str]:
    """The words of its own name, without a prefix such as `issues/` or `gmail.users.`."""
    name = operation.aliases[0] if operation.aliases else operation.name
    return _words(name.rpartition("/")[2].rpartition(".")[2])


def _acts(words: list[str], wording: _Wording, operation: Operation) -> bool:
    verb, *rest = words
    said = {*wording.name, *wording.segment}
    if not _ABOUT_AN_ACTION.isdisjoint(said):
        return False
    if wording.ends_path and wording.segment == [verb] and (verb in _CLEAR_VERBS or verb == "exec"):
        return True  # Even if it is named `getLogout`, as generators do.
    shows = not _SHOWING_VERBS.isdisjoint(said)
    if verb in _CLEAR_VERBS:
        return wording.name[0] == verb or not shows
    names_a_thing = rest[-1].endswith("s") or not _RECORDS_OF_AN_ACTION.isdisjoint(said) if rest else False
    return (
        verb in _AMBIGUOUS_VERBS
        and words != ["add"]
        and not (shows or names_a_thing or _first_word(operation) in _SHOWING_VERBS)
    )


def _first_word(operation: Operation) -> str:
    return (operation.summary or operation.description or "").partition(" ")[0].lower()


def _wording(operation: Operation) -> _Wording:
    # Google writes a verb after a colon, as in `/operations/{name}:cancel`.
    segments = re.split("[/:]", PATH_VARIABLE.sub("*", bare_path(operation.path)).rstrip("/"))
    literal = next((segment for segment in reversed(segments) if "*" not in segment), "")
    segment = _words(literal)
    # Neither a name that was made from the method nor Spring's `...UsingGET` is a sign of a read.
    name = name_words(operation) if operation.operation_id else segment
    name = name[:-2] if name[1:][-2:] == ["using", "get"] else name
    return _Wording(name, segment, "*" not in segments[-1])


def _words(text: str) -> list[str]:
    return _TWO_WORD_VERB.sub(lambda verb: verb[0].replace("_", ""), snake(text)).strip("_").split("_")
