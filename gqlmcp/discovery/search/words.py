"""Text and identifiers as search terms, in any script."""

import re
import unicodedata
from functools import lru_cache

STOP_WORDS = frozenset(
    """a about after again also am an and any are as at be been before being between both but by can could
    did do does doing e each else etc for from g get give got had has have he her here him his how if in
    into is it its just let may might must need no nor not of on onto or please re s shall she should so
    some such t tell than that the their them then there these they this those through to too until use
    used using very via want was were what when where whether which while who whom whose why will with
    within would you your""".split()  # noqa: SIM905
)
MINE = "@mine"
"""The one term for the caller, whom a task calls "my" and an API "me" or "the authenticated user"."""
_FIRST_PERSON = frozenset({"i", "me", "my", "mine", "myself", "self", "authenticated", "whoami"})

_ASCII_PIECE = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")
_NOISE = re.compile(r"https?://[^\s)]+|</?[a-zA-Z][^<>]{0,200}>")
_ACCENT = re.compile("[\u0300-\u036f]")
# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul do not set their words apart with spaces.
_UNSPACED = re.compile(
    "([\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f]+)"
)
_STEMMERS = {"ARABIC": "arabic", "CYRILLIC": "russian", "DEVANAGARI": "hindi", "GREEK": "greek"}
_BRITISH = re.compile(r"(?<=[a-z]{4})is(?=(?:ation|e|ed|ing)s?$)")
_SHORTENED = re.compile(r"(repo)sitor(?:y|ies)|(org)ani[sz]ations?")
_LONGEST_WORD = 64
SHORTEST_PREFIX = 4


def words(text: str) -> list[str]:
    """Lower-case words, with `snake_case` and `camelCase` taken apart."""
    text = _NOISE.sub(" ", text)
    if text.isascii():
        return [piece.lower() for piece in _ASCII_PIECE.findall(text)]
    return [word for token in _tokens(text) for word in _pieces(token)]


def terms(text: str) -> list[str]:
    """The stems of the words that carry meaning."""
    return [stem(word[:_LONGEST_WORD]) for word in words(text) if word not in STOP_WORDS]


@lru_cache(maxsize=32_768)
def name_terms(name: str) -> tuple[str, ...]:
    """`terms` for identifiers, which an API repeats endlessly."""
    return tuple(terms(name))


@lru_cache(maxsize=65_536)
def stem(word: str) -> str:
    if word in _FIRST_PERSON:
        return MINE
    if short := _SHORTENED.fullmatch(word):
        return short[1] or short[2]
    # Importing it loads every language, which only a search should pay for.
    import snowballstemmer

    language = _STEMMERS.get(unicodedata.name(word[0], "").partition(" ")[0], "english")
    # A stemmer holds the word it works on, so threads cannot share one.
    return str(snowballstemmer.stemmer(language).stemWord(_BRITISH.sub("iz", word))) or word


def same_term(one: str, other: str) -> bool:
    """A prefix will do: "star" for `stargazers`."""
    short, long = sorted((one, other), key=len)
    return short == long or (len(short) >= SHORTEST_PREFIX and long.startswith(short) and short != "count")


def _tokens(text: str) -> list[str]:
    """Runs of letters, digits and vowel signs. `\\w` would cut an Indic or Thai word at each sign."""
    plain = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text)))
    gaps = {ord(sign): " " for sign in set(plain) if unicodedata.category(sign)[0] not in "LMN"}
    return _UNSPACED.sub(r" \1 ", plain.translate(gaps)).split()


def _pieces(token: str) -> list[str]:
    if token.isascii():
        return words(token)
    if _UNSPACED.match(token):
        pairs = [token[start : start + 2] for start in range(len(token) - 1)]
        ideographs = [sign for sign in token if "\u3400" <= sign <= "\u9fff"]
        return pairs + ideographs or [token]
    humps = (
        f" {sign}" if sign.isupper() and before.islower() else sign
        for before, sign in zip(f" {token}", token, strict=False)
    )
    return "".join(humps).casefold().split()
