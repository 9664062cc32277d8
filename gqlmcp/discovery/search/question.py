"""What an English task asks of a list: a count, a total, groups, the top few, and conditions."""

import re
from dataclasses import dataclass
from decimal import Decimal
from functools import cache, lru_cache
from typing import Literal

from gqlmcp.catalog.links.nouns import SINGULAR_ENDINGS
from gqlmcp.discovery.search.words import STOP_WORDS, stem, terms, words

Scale = Literal["size", "price", "duration", "time"]
Terms = tuple[str, ...]

_NUMBERS = dict(
    zip("one two three four five six seven eight nine ten eleven twelve".split(), range(1, 13), strict=True),  # noqa: SIM905
    fifteen=15,
    twenty=20,
    fifty=50,
    hundred=100,
)
_NUMBER = rf"[0-9]{{1,12}}(?:\.[0-9]{{1,6}})?|{'|'.join(_NUMBERS)}"
_SCALES: dict[Scale, tuple[str, str]] = {
    # The words for the low end, then those for the high end.
    "size": (
        "bottom least fewest lowest smallest lightest min minimum",
        "top most highest largest biggest greatest best busiest heaviest tallest widest max maximum",
    ),
    "price": ("cheapest", "priciest costliest dearest"),
    "duration": ("shortest fastest quickest", "longest slowest"),
    "time": ("oldest earliest first", "latest newest youngest recent recently last"),
}
_SUPERLATIVES = {
    word: (scale, bool(high))
    for scale, ends in _SCALES.items()
    for high, listed in enumerate(ends)
    for word in listed.split()
}
PERIODS = ("hour", "day", "month", "year")
_UNIT = r"(?:minute|hour|day|night|week|month|quarter|year)s?\b"
_AGGREGATES = {
    "avg": re.compile(r"\b(?:average|avg|mean)\b"),
    "count": re.compile(r"\b(?:how many|number of|counts?|breakdown|distribution)\b"),
    "sum": re.compile(r"\b(?:how much|sum|totals?)\b"),
}
_BY = re.compile(r"\b(?:(?P<verb>\w+ed) )?(?P<word>by|per|each)\b")
_ARRANGED = re.compile("grouped|sorted|ordered|ranked")
_SORTED = re.compile(r"^(?:sort|rank)\b|\b(?:sorted|ordered|ranked) by\b")
_LOOKS_UP = re.compile(r"\b(?:find|get|fetch|read|search|look|lookup|filter|delete|remove|update)\b")
_EVERY_PERIOD = {"hourly": "hour", "daily": "day", "monthly": "month", "yearly": "year"}
_BOUND = re.compile(
    r"\b(?:(?P<gt>over|above|(?:more|greater|longer|larger|higher) than)|(?P<gte>at least)|(?P<lte>at most)"
    rf"|(?P<lt>under|below|(?:less|fewer|shorter|smaller|lower) than)) \W?(?P<number>{_NUMBER})\b(?! {_UNIT})"
    r"|\b(?P<eq>(?:with|has|have) no|without(?: any)?)\b"
)
_TIME = re.compile(
    rf"\b(?:(?P<lt>(?:older than|before)(?: \w+ {_UNIT})?)|(?:in|during) (?P<year>(?:19|20)[0-9]{{2}})"
    rf"|yesterday|today|since|(?:this|last|past)(?: (?:{_NUMBER}))? {_UNIT})"
)
_NAME = re.compile(
    r"""(?<!\w)["'“‘]([^"'”’\n]{1,80})["'”’](?!\w)|\b(?:named|called|titled) (\w[\w./-]{0,79}\b)"""  # noqa: RUF001
)
_PREMISE = re.compile(r"(?:among|of|take|consider) (?:the|all) ([^,.]*)")
_ASKING = re.compile(r"(?:^|[,.] )(?:\w+ )?wh(?:ich|at)\b")
_EVERY = re.compile(r"\b(?:all|every|each)\b")
_LEADING = frozenset({"the", "a", "an", "of", "their", "its", "our", "my", "all", "total", "number"})
_ENDS_A_PHRASE = frozenset({"per", "across", "among", "over", "under", "except", "unless", "without"})
_TOP = 5
_MOST_BOUNDS = 3


@dataclass(frozen=True, slots=True)
class Rank:
    scale: Scale
    descending: bool
    limit: int


@dataclass(frozen=True, slots=True)
class Bound:
    test: str
    """An argument of `@where`, such as `gt`."""
    number: str
    around: Terms
    """The words on both sides, which name what is compared."""


@dataclass(frozen=True, slots=True)
class Question:
    text: str = ""
    """In lower case, without the parts that `name`, `bounds` and `time` hold."""
    aggregate: str | None = None
    """The directive: `count`, `sum` or `avg`."""
    rank: Rank | None = None
    head: Terms = ()
    """The words before the first superlative or "by"."""
    measure: Terms = ()
    """The words after "total", "most" and the like."""
    by: Terms = ()
    per: bool = False
    """`by` came after "per" or "each", so it cannot be what to rank by."""
    name: str | None = None
    bounds: tuple[Bound, ...] = ()
    time: str | None = None
    """`lt` or `gte` for a vague time such as "last week", else a year."""
    before_time: Terms = ()
    """The word that may say which time is meant, as in "paid in 2024"."""
    every: bool = False
    whole: bool = True
    """False where it has more names, times or bounds than are held here."""

    @property
    def rows(self) -> Terms:
        """The one or two terms that likely name the rows."""
        return _rows_phrase(self.text)[-2:]

    @property
    def topic(self) -> str:
        """The words that name the rows: after an opening "among the", or "how many", or "which"."""
        if premise := _PREMISE.match(self.text):
            return premise[1]
        starts = [found.end() for sign in _AGGREGATES.values() if (found := sign.search(self.text))]
        asking = _ASKING.search(self.text)
        rest = self.text[min(starts, default=asking.end() if asking else 0) :]
        return _BY.split(rest, maxsplit=1)[0]

    @property
    def plural(self) -> str | None:
        return next(reversed(self.rows), None)

    @property
    def ranks_head(self) -> bool:
        """True of "issues with the most comments", where "the longest runs" ranks what follows."""
        return not self.measure or bool(re.search(r"\b(?:with|has|have|had|took|takes?) the\b", self.text))

    @property
    def summarises(self) -> bool:
        return bool(self.aggregate or self.rank or self.by or self.bounds)


def read_question(task: str) -> Question:
    name = _NAME.search(task)
    text = re.sub(r"(?<=[0-9]),(?=[0-9]{3})", "", " ".join(_NAME.sub(" ", task).lower().split()))
    text = re.sub(r"^who\b", "which user", text)
    bounds, time = tuple(map(_bound, _BOUND.finditer(text))), _TIME.search(text)
    before_time = tuple(terms(text[: time.start()])[-1:]) if time else ()
    text = _TIME.sub(",", _BOUND.sub(",", text))
    aggregate = next(
        ((kind, found) for kind, sign in _AGGREGATES.items() if (found := sign.search(text))), None
    )
    superlative = _superlative(text)
    by = next((one for one in _BY.finditer(text) if _groups(one, bool(aggregate or superlative))), None)
    period = next((unit for word, unit in _EVERY_PERIOD.items() if aggregate and word in words(text)), None)
    measured = [found.end() for found in (aggregate and aggregate[1], superlative) if found]
    marks = [*([by.start("word")] if by else []), *([superlative.start()] if superlative else [])]
    return Question(
        text,
        aggregate and aggregate[0],
        _rank(text, superlative) if superlative or (_SORTED.search(text) and not aggregate) else None,
        head=tuple(terms(text[: min(marks, default=None)])),
        measure=tuple(term for end in measured for term in _phrase(text[end:])),
        by=_phrase(text[by.end() :]) if by else (period,) if period else (),
        per=bool(by and by["word"] != "by"),
        name=name and (name[1] or name[2]),
        bounds=bounds[:_MOST_BOUNDS],
        time=time and (time["year"] or ("lt" if time["lt"] else "gte")),
        before_time=before_time,
        whole=len(bounds) <= _MOST_BOUNDS
        and all(len(one.findall(task.lower())) < 2 for one in (_NAME, _TIME)),
        every=bool(_EVERY.search(text)),
    )


def is_plural(word: str) -> bool:
    return word.endswith("s") and not word.endswith(SINGULAR_ENDINGS) and word not in STOP_WORDS


@lru_cache(maxsize=16)
def _rows_phrase(text: str) -> Terms:
    """What follows "every", or the first plural with the word before it: if it can, one that is summed up."""
    starts = [found.start() for sign in _AGGREGATES.values() if (found := sign.search(text))]
    for part in (text[min(starts, default=0) :], text):
        for found in re.finditer(r"\w+", part):
            if found[0] == "every" and (phrase := _phrase(part[found.end() :])):
                return phrase
            if is_plural(found[0]):
                before = re.search(r"(\w+) $", part[: found.start()])
                return (*terms(before[1] if before else ""), stem(found[0]))
    return ()


def _superlative(text: str) -> re.Match[str] | None:
    """Of "top 5 slowest" and "most recent", the word that names the scale."""
    found = [
        word for word in re.finditer(r"(?<!\bat )\b[a-z]+\b(?! name\b)", text) if word[0] in _SUPERLATIVES
    ]
    return max(found, key=lambda word: _SUPERLATIVES[word[0]][0] != "size", default=None)


def _groups(found: re.Match[str], summarised: bool) -> bool:
    """Not in "created by Ann", "find a user by email" or "show each order"."""
    if found["word"] != "by":
        return summarised or found["word"] == "per"
    if found["verb"]:
        return bool(_ARRANGED.fullmatch(found["verb"]))
    before = found.string[: found.start()]
    return summarised or not (
        _LOOKS_UP.search(before) or re.match(r" (?:name|id)\b", found.string[found.end() :])
    )


def _rank(text: str, superlative: re.Match[str] | None) -> Rank:
    scale, descending = _SUPERLATIVES[superlative[0] if superlative else "top"]
    number = re.search(rf"\b(?:{_NUMBER})\b", text)
    limit = int(_number(number[0])) if number else 0
    plural = any(map(is_plural, words(text)))
    return Rank(scale, descending, limit if 0 < limit <= 1_000 else _TOP if plural else 1)


def _bound(found: re.Match[str]) -> Bound:
    test = next(name for name in ("gt", "gte", "lt", "lte", "eq") if found[name])
    around = (*terms(found.string[: found.start()])[-1:], *_phrase(found.string[found.end() :]))
    return Bound(test, str(_number(found["number"] or "0")), around)


def _number(text: str) -> Decimal:
    return Decimal(_NUMBERS.get(text, text))


def _phrase(text: str) -> Terms:
    """The terms up to the first comma or word of grammar."""
    found: list[str] = []
    for word in words(re.split("[,;?]", text.replace("'s ", ", "), maxsplit=1)[0]):
        if word in _LEADING or word in _NUMBERS or word.isdigit():
            if found and word in STOP_WORDS:
                break
        elif word in STOP_WORDS or word in _ENDS_A_PHRASE:
            break
        else:
            found += terms(word)
    return tuple(found)


@cache
def grammar() -> frozenset[str]:
    """The terms that say what to do with rows, and so little about which operation has them."""
    return frozenset(terms(" ".join((*_SUPERLATIVES, *_NUMBERS, "total sum average mean per"))))
