"""Names as comparable nouns: `flow_runs`, `flow-run` and `FlowRun` are all `flowrun`."""

import re
from functools import lru_cache

SINGULAR_ENDINGS = ("ss", "us", "is")
"""The final s of "address", "status" and "analysis" marks no plural."""
_WORD = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+")
_IRREGULAR = dict(
    pair.split(":")
    for pair in """person:people salesperson:salespeople child:children woman:women quiz:quizzes index:indices
    matrix:matrices vertex:vertices analysis:analyses diagnosis:diagnoses thesis:theses criterion:criteria
    curriculum:curricula shelf:shelves bookshelf:bookshelves""".split()  # noqa: SIM905
)
_SINGULAR = {many: one for one, many in _IRREGULAR.items()}
_ABBREVIATIONS = {"repo": "repository", "org": "organization"}
# Both numbers fold to one stem, which need not be a word: `status` and `statuses` give `statu`.
_FOLDS = (
    (re.compile(r"(ies|ie)$"), "y"),
    (re.compile(r"(ss|x|z|ch|sh|o)(es?|s)?$"), r"\1"),
    (re.compile(r"(?<=.)s(es?)?$"), ""),
)
# Words in a model's name that tell which view of an entity it is, not which entity.
_VIEWS = frozenset(
    """out output read response result public private detail details detailed summary schema model dto info
    full simple short brief minimal base basic db in table resource view get list nullable delete deleted
    object obj entity vo resp simplified
    """.split()  # noqa: SIM905
)
_SUMMARIES = _VIEWS | frozenset(
    "nested embedded linked ref reference stub meta lite mini compact preview row named id".split()  # noqa: SIM905
)


@lru_cache(maxsize=8192)
def words(name: str) -> tuple[str, ...]:
    return tuple(map(str.lower, _WORD.findall(name)))


@lru_cache(maxsize=4096)
def stem(word: str) -> str:
    word = _SINGULAR.get(word, word)
    for pattern, ending in _FOLDS:
        if pattern.search(word):
            word = pattern.sub(ending, word)
            break
    return _ABBREVIATIONS.get(word, word)


@lru_cache(maxsize=8192)
def noun(parts: tuple[str, ...]) -> str:
    return "".join(map(stem, parts))


@lru_cache(maxsize=4096)
def nouns_within(parts: tuple[str, ...]) -> tuple[str, ...]:
    """What the words end in, longest first: a `parent flow run` is also a `flow run` and a `run`."""
    return tuple(noun(parts[start:]) for start in range(len(parts)))


def model_nouns(name: str) -> set[str]:
    """What a model may stand for: `CustomerOut`, `PublicCustomer` and `CustomerWithOrders` for a customer."""
    return set(map(noun, _cores(name)))


def is_kind_of(name: str, entity: str) -> bool:
    """Wider than `model_nouns`: a `ShopCustomerOut` is a customer too, and `CustomerStats` is not."""
    return any(entity in nouns_within(core) for core in _cores(name))


def summary_noun(name: str) -> str:
    """`site` for `NestedSite`, `SiteRef` and `SiteListItem`. Empty for `NamedRef`, which names no entity."""
    return noun(tuple(word for word in words(name.replace("ListItem", "")) if word not in _SUMMARIES))


def qualifiers(name: str, entity: str) -> set[str]:
    """The words of a model's name that narrow its entity, as `data` and `subject` in `DataSubjectRequest`."""
    cores = ((core, nouns_within(core)) for core in _cores(name))
    return {stem(word) for core, within in cores if entity in within for word in core[: within.index(entity)]}


@lru_cache(maxsize=4096)
def _cores(name: str) -> tuple[tuple[str, ...], ...]:
    parts = words(name)
    if "with" in parts:
        parts = parts[: parts.index("with")]
    while len(parts) > 1 and parts[0] in _VIEWS:
        parts = parts[1:]
    found = [parts]
    while len(parts) > 1 and (parts[-1] in _VIEWS or parts[-1].isdigit()):
        found.append(parts := parts[:-1])
    return tuple(found)


def is_plural(word: str) -> bool:
    return word in _SINGULAR or (word.endswith("s") and not word.endswith(SINGULAR_ENDINGS))


def plural(name: str) -> str:
    last = words(name)[-1]
    if is_plural(last):
        return name
    if last in _IRREGULAR:
        return name[: 1 - len(last)] + _IRREGULAR[last][1:]
    if re.search(r"[^aeiou]y$", last):
        return name[:-1] + "ies"
    return name + ("es" if last.endswith(("s", "x", "z", "ch", "sh")) else "s")


def without_last_word(name: str) -> str:
    """In the name's own style: `flow_run_id` gives `flow_run`, and `flowRunId` gives `flowRun`."""
    return name[: list(_WORD.finditer(name))[-1].start()].rstrip("_-. ")
