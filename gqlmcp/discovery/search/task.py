"""A task in plain words, as the steps that it asks for.

English grammar sharpens the result. Keywords, or another language, make one step with no stated intent.
"""

import re
from collections.abc import Container, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

from gqlmcp.discovery.search.question import Question, grammar, read_question
from gqlmcp.discovery.search.vocabulary import COUNT, INTENTS
from gqlmcp.discovery.search.words import MINE, STOP_WORDS, stem, terms, words

_READ = frozenset({"read"})
_LISTING = frozenset({"list", "filter", "search"})
_LONGEST = 2_000
_MOST_STEPS = 6
_MOST_TERMS = 32
_BREAK = re.compile(r"[,;?!\n]|\.\s|\b(?:and|then)\b", re.IGNORECASE)
_SENTENCE = re.compile(r".+?(?:[?!\n]|\.\s|$)")
_REMARK = re.compile(r"(?i)\W*(?:leave|ignore|skip|exclude|include|keep|answer)\b(?! (?:a|an|the)\b)")
_STATEMENT = re.compile(r"(?i)\W*(?:each|every|an?|the|some|(?:\w+ )?\w+s (?:have|are|belong))\b")
_PREMISE = re.compile(r"(?i)\W*(?:take|consider|assume|suppose|given)\b")
_RELATIVE = re.compile(r"(?i)\W*(?:wh(?:ich|o|ose)|is|are|was|were|has|have)\b")
_SETTINGS = frozenset("in on for across over within from at under among of".split())  # noqa: SIM905
"""The first words of a clause that only says where."""
_POLITE = re.compile(
    r"^\W*(?:(?:please|also|now|first|finally|(?:can|could|would) you|i(?:'d| would)? (?:want|need|like) to"
    r"|how (?:do|does|can|would|should) (?:i|we|you|one)|how to|help me|is there a way to|is it possible to"
    r"|(?:which|what) (?:operation|route|endpoint|mutation|tool)s?(?: can| will)?)\b\W*)*",
    re.IGNORECASE,
)
_HOW_MANY = re.compile(r"\b(?:how many|number of)\b", re.IGNORECASE)
_QUESTION = re.compile(r"wh(?:at|ich|o|om|ose|en|ere|y)|how|is|are|was|were|do|does|did|has|have|am")
_SUMMARISING = frozenset({"sum", "total", "average", "rank", "sort", "group", "compare", "chart", "plot"})
_DETERMINERS = frozenset(
    {"the", "a", "an", "my", "our", "all", "every", "this", "that", "it", "them", "up", "down", "off", "on"}
)
_DESCRIBED = re.compile(r"^\W*(?:\w+ (?:or )?)??\w{3,}ed (?:\w+ )?\w+s\W*$", re.IGNORECASE)
_AFTER_A_NOUN = frozenset(
    {"with", "without", "in", "by", "per", "from", "of", "that", "over", "under", "last"}
)
_SCOPE = re.compile(r"(?i)\b(?:in|of) (?:the|a|this|one) (\w+)")
_OWNED_NAME = re.compile(r"(?i)\b(?:in|of|to) [a-z][\w-]+/[\w-]+")
"""As in "of acme/web", which names a repository."""
_NAMED = re.compile(r"""(?<=\w) (?:named|called|titled) (?:"[^"]*"|'[^']*'|\w[\w-]*)""")
_NAME = re.compile(r"""(?<=[a-z] )[A-Z][a-z]|(?<!\w)["'“‘@]\w""")  # noqa: RUF001


@dataclass(frozen=True, slots=True)
class ApiWords:
    actions: Container[str]
    """The verbs of its writes."""
    nouns: Container[str]
    """The terms in the paths of its reads."""
    terms: Container[str]


@dataclass(frozen=True, slots=True)
class TaskStep:
    terms: tuple[str, ...]
    verb: str
    intents: frozenset[str]
    """Keys of `INTENTS`. Empty when the words do not tell."""
    loose_verb: bool = False
    """The API has no such verb, so in "schedule a meeting" a match with its schedules is likely chance."""
    asks: bool = False
    """It is a question, or wants a count, a total or the top few."""
    text: str = ""


@dataclass(frozen=True)
class Task:
    text: str
    question: Question
    steps: tuple[TaskStep, ...]
    terms: tuple[str, ...]
    names_something: bool
    """It quotes or capitalises a name, which may have to be looked up."""

    @cached_property
    def scopes(self) -> tuple[str, ...]:
        """The terms for what it confines itself to one of: "in the namespace shop", "of acme/web"."""
        named = terms(" ".join(_SCOPE.findall(self.text)))
        return (*named, *(("owner", "repo") if _OWNED_NAME.search(self.text) else ()))

    @property
    def changes(self) -> bool:
        """It is one order to change something."""
        return len(self.steps) == 1 and bool(self.steps[0].intents - _READ)

    @property
    def only_reads(self) -> bool:
        return all(step.intents <= _READ for step in self.steps)

    @property
    def asks(self) -> bool:
        """It is a question, with no step that changes anything."""
        return any(step.asks for step in self.steps) and self.only_reads

    @property
    def lists(self) -> bool:
        """It starts as "list the orders" does, and changes nothing."""
        return self.only_reads and bool(self.steps and self.steps[0].verb in _LISTING and self.question.rows)

    @property
    def needs_only_lists(self) -> bool:
        """Not "my top tracks" or "Ann's latest post", where the caller or Ann may have to be looked up."""
        looks_up = self.names_something or MINE in self.terms
        sums_up, ranks = (self.asks and bool(one) for one in (self.question.aggregate, self.question.rank))
        return sums_up or ((ranks or self.lists) and not looks_up)


def read_task(text: str, api: ApiWords) -> Task:
    text = text[:_LONGEST]
    names_something = bool(_NAME.search(text) or _NAMED.search(text))
    steps: list[TaskStep] = []
    for step in _clauses(_OWNED_NAME.sub(r"\g<0> repo", _NAMED.sub(" ", text)), api):
        if len(steps) == 1 and not steps[0].intents and step.intents and steps[0].verb in _SETTINGS:
            # "In the shop, close the late orders" is one step.
            step = replace(step, terms=step.terms + steps.pop().terms)
        elif steps and (not step.intents or len(steps) == _MOST_STEPS):
            # "Add a flow and a schedule" is two steps; "list names and dates" is one.
            last = steps[-1]
            apart = step.verb in _DETERMINERS and len(steps) < _MOST_STEPS
            step = replace(last, terms=step.terms if apart else steps.pop().terms + step.terms)
        if step.terms:
            steps.append(step)
    found = tuple(dict.fromkeys(term for step in steps for term in step.terms))[:_MOST_TERMS]
    return Task(
        _POLITE.sub("", text), read_question(_without_remarks(text)), tuple(steps), found, names_something
    )


def _without_remarks(text: str) -> str:
    """Beside a question, "Each run has an owner" groups nothing, and "Skip those with no tag" picks none."""
    first, *rest = _SENTENCE.findall(text) or [""]
    kept = [first, *(sentence for sentence in rest if not _REMARK.match(sentence))]
    return "".join(one for one in kept if one.endswith("?") or not ("?" in text and _STATEMENT.match(one)))


def _clauses(text: str, api: ApiWords) -> Iterator[TaskStep]:
    """The rest of a question gives no order, and "delete runs that failed and are old" asks nothing."""
    for sentence in _SENTENCE.findall(text):
        is_question, asking, ordering = sentence.endswith("?"), False, False
        for place, clause in enumerate(_BREAK.split(sentence)):
            clause = _POLITE.sub("", clause)
            step = replace(_step(clause, api), text=clause)
            # In "list tasks by id and state", the last word is no verb.
            is_one_word = len(step.terms) == len(words(clause)) == 1
            is_noun = place > 0 and is_one_word and step.intents == {"act"} and not ordering
            is_remark = _REMARK.match(clause) or ("?" in text and not is_question and _PREMISE.match(clause))
            if is_noun or asking or is_remark or (ordering and _RELATIVE.match(clause)):
                step = TaskStep(step.terms, "", frozenset())
            asking |= is_question and step.asks
            ordering |= not is_question and bool(step.intents - _READ)
            yield step


def _compounds(clause: str, known: Container[str]) -> list[str]:
    """What the API writes as one word and the task as two: "roll back", "time zone"."""
    pairs = (pair for pair in pairwise(words(clause)) if all(len(word) > 1 for word in pair))
    return [
        term
        for first, second in pairs
        for term in terms(first + second)
        if term in known and term != stem(first)
    ]


def _asks_for_rows(clause: str, plain: bool, api: ApiWords) -> bool:
    """For a clause that starts with no verb of INTENTS, or with one that is not in its plain form.

    True of "five longest runs", "paused jobs" and "star count by repo". False of "archive orders over 500".
    """
    question, (first, second, *_) = read_question(clause), (*words(clause), "", "")
    if second in _DETERMINERS and plain:
        return first in _SUMMARISING and stem(first) not in api.actions and question.summarises
    if not terms(question.text) or not (question.summarises or question.time):
        return bool(_DESCRIBED.search(clause))
    if (
        not plain
        or second in _AFTER_A_NOUN
        or first in STOP_WORDS
        or first.isdigit()
        or stem(first) in grammar()
    ):
        return True
    if stem(first) in api.actions:
        return bool(question.aggregate or question.per)
    return bool(question.aggregate or question.by or stem(first) in api.nouns)


def _step(clause: str, api: ApiWords) -> TaskStep:
    first, second, third, *_ = (*words(re.sub(r"(?i)^re-", "", clause)), "", "", "")
    if second and stem(first + second) in api.actions:
        first, second = first + second, third
    verb = stem(first) if first else ""
    compounds = _compounds(clause, api.terms)
    found = (*terms(_HOW_MANY.sub(COUNT, clause)), *compounds)
    # Only a verb in its plain form gives an order: "follow" does, and "followers" does not.
    plain = not first.endswith(("ed", "ing", "ers")) and (not first.endswith("s") or first.endswith("ss"))
    intents = {intent for intent, verbs in INTENTS.items() if verb in verbs}
    # "Give me the list" reads, where "give Ann access" does not.
    if _QUESTION.fullmatch(first) or (second == "me" and "read" in intents):
        found = (*terms(_HOW_MANY.sub(COUNT, clause.replace(" me ", " ", 1))), *compounds)
        return TaskStep(found, "", _READ, asks=second != "me" or read_question(clause).summarises)
    # In "new users per month" and "posts by author", the first word is no order.
    orders = plain and first != "new"
    if intents == _READ and orders:
        # "Get rid of" starts like a read, but deletes.
        asks = read_question(clause).summarises and second != "rid"
    else:
        asks = not (intents and orders) and _asks_for_rows(clause, orders, api)
    if asks:
        return TaskStep(found, "", _READ, asks=True)
    if not plain or first in _SETTINGS:
        return TaskStep(found, first if first in _SETTINGS else "", frozenset())
    if first == "give" and second in ("every", "each"):
        intents = {"update"}
    if not intents and (verb in api.actions or (second in _DETERMINERS and first not in STOP_WORDS)):
        intents = {"act"}
    # A thing that comes with "a" may have to be created: "book a room", "set up a hook".
    indefinite = (third if second == "up" else second) in ("a", "an")
    if indefinite and (intents == {"act"} or (second == "up" and "read" not in intents)):
        intents.add("create")
    return TaskStep(found, verb, frozenset(intents), indefinite and verb not in api.actions)
