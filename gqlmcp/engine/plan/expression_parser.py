"""Parses an expression, which is a small part of Python's. A field may be named like a Python keyword."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from gqlmcp import jsonio
from gqlmcp.engine.plan.steps import FieldStep, Term
from gqlmcp.engine.plan.terms import COMPARISONS, Terms
from gqlmcp.engine.refusal import invalid
from gqlmcp.engine.shaping.expressions import Constant
from gqlmcp.engine.shaping.operators import FUNCTIONS, OF_TEXT
from gqlmcp.errors import CallError, did_you_mean
from gqlmcp.schema.directives import AGGREGATE_NAMES

_MAX_CHARACTERS, _MAX_NESTING, _MAX_TERMS = 2000, 20, 100
_TOKEN = re.compile(
    r"""(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,3})?)
      | (?P<text>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')
      | (?P<name>[^\W\d]\w*)
      | (?P<sign>[=!]==|[=!<>]=|&&|\|\||<>|\*\*|//|\S)""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\", "'": "'", '"': '"'}
_WORDS = {"null": None, "None": None, "true": True, "True": True, "false": False, "False": False}
_OPERATORS = "There are + - * /, comparisons, in, and, or, not and `a if test else b`."
_INSTEAD = {
    **dict.fromkeys(("=", "==="), "Write `==`."),
    **dict.fromkeys(("<>", "!=="), "Write `!=`."),
    **dict.fromkeys(("&&", "&", "AND"), "Write `and`."),
    **dict.fromkeys(("||", "|", "OR"), "Write `or`."),
    **dict.fromkeys(("like", "LIKE", "contains"), "Write `'text' in lower(name)`."),
    **dict.fromkeys(("'", '"'), "Close the quotes."),
    "!": "Write `not`.",
    "for": "A path goes through all items of a list, as in `sum(lines.qty)` or `'a' in tags.name`.",
    "?": "Write `a if test else b`.",
    "(": f"A function goes first, as in `len(name)`. The only methods are {', '.join(OF_TEXT)}.",
    "$": "An expression holds no variable. Use @where(field: ..., gt: $name), or send all of it as one.",
    "": "Something is missing, such as a value or a closing bracket.",
}


class _Token(NamedTuple):
    kind: str | None
    text: str
    start: int


def parse_expression(text: str, owner: FieldStep, path: Callable[[list[str], str], Term]) -> Term:
    """`path` plans a list of names. Raises CallError, which has the place of the fault and its fix."""
    if len(text) > _MAX_CHARACTERS:
        raise invalid(f"An expression has at most {_MAX_CHARACTERS} characters. For many values use `in:`.")
    parser = _ExpressionParser(text, Terms(owner), path)
    try:
        return parser.whole()
    except CallError as error:
        near = text[parser.place : parser.place + 30]
        place = f"at character {parser.place + 1}, `{near}`" if near else "at its end"
        raise invalid(f"The expression is wrong {place}. {error.message}") from None


class _ExpressionParser:
    def __init__(self, text: str, terms: Terms, path: Callable[[list[str], str], Term]) -> None:
        self.place = 0
        """Where the part that is being read or checked begins."""
        self._text, self._terms, self._path = text, terms, path
        self._tokens = [_Token(found.lastgroup, found[0], found.start()) for found in _TOKEN.finditer(text)]
        self._tokens = [_Token(None, "", len(text)), *reversed(self._tokens)]
        self._end = self._depth = self._made = 0

    def whole(self) -> Term:
        term = self._choice()
        self._expect("")
        return term

    def _choice(self) -> Term:
        start, term = self._start, self._or()
        if not self._take("if"):
            return term
        test = self._or()
        self._expect("else")
        return self._built(start, self._terms.choice, term, test, self._nested(self._choice))

    def _or(self) -> Term:
        start, term = self._start, self._and()
        while self._take("or"):
            term = self._built(start, self._terms.either, term, self._and(), True)
        return term

    def _and(self) -> Term:
        start, term = self._start, self._not()
        while self._take("and"):
            term = self._built(start, self._terms.either, term, self._not(), False)
        return term

    def _not(self) -> Term:
        start = self._start
        if self._take("not"):
            return self._built(start, self._terms.negation, self._nested(self._not))
        return self._comparison()

    def _comparison(self) -> Term:
        """`1 < n < 5` is both comparisons."""
        start, left = self._start, self._sum()
        term = None
        while sign := self._take(*COMPARISONS, "in", "not", "is"):
            negated = sign == "not" or (sign == "is" and bool(self._take("not")))
            if sign == "not":
                self._expect("in")
            right = self._sum()
            if sign in ("in", "not"):
                test = self._built(start, self._terms.membership, left, right)
            else:
                test = self._built(start, self._terms.comparison, COMPARISONS.get(sign, "eq"), left, right)
            test = self._built(start, self._terms.negation, test) if negated else test
            term, left = self._built(start, self._terms.either, term, test, False) if term else test, right
        return term or left

    def _sum(self) -> Term:
        start, term = self._start, self._product()
        while sign := self._take("+", "-"):
            term = self._built(start, self._terms.arithmetic, sign, term, self._product())
        return term

    def _product(self) -> Term:
        start, term = self._start, self._signed()
        while sign := self._take("*", "/"):
            term = self._built(start, self._terms.arithmetic, sign, term, self._signed())
        return term

    def _signed(self) -> Term:
        start = self._start
        if not self._take("-"):
            return self._methods()
        if self._tokens[-1].kind == "number":
            return self._constant(start, _number(f"-{self._next().text}"))
        zero = self._terms.constant("0", 0)
        return self._built(start, self._terms.arithmetic, "-", zero, self._nested(self._signed))

    def _methods(self) -> Term:
        """`name.lower()` is `lower(name)`."""
        start, term = self._start, self._operand()
        while self._at_method:
            _, name, _ = self._next(), self._next(), self._next()
            term = self._built(start, self._terms.call, name.text, [term, *self._items(")")[0]])
        return term

    @property
    def _at_method(self) -> bool:
        return [token.text for token in self._tokens[:-4:-1]] in ([".", name, "("] for name in OF_TEXT)

    def _operand(self) -> Term:
        token = self._next()
        if token.kind == "number":
            return self._constant(token.start, _number(token.text))
        if token.kind == "text":
            return self._constant(token.start, _unquoted(token.text))
        if token.text in _WORDS:
            return self._constant(token.start, _WORDS[token.text])
        if token.text in ("(", "["):
            return self._bracketed(token)
        if token.kind != "name":
            raise self._unexpected(token, "A field, a number or quoted text belongs here.")
        return self._call(token) if self._take("(") else self._field(token)

    def _bracketed(self, opening: _Token) -> Term:
        """A part in parentheses, or a list of constants in either kind of brackets."""
        items, comma = self._items(")" if opening.text == "(" else "]")
        if opening.text == "(" and len(items) == 1 and not comma:
            return items[0]
        if not all(isinstance(item, Constant) for item in items):
            self.place = opening.start
            raise invalid("A list holds only numbers and quoted text.")
        return self._constant(opening.start, [item.value for item in items if isinstance(item, Constant)])

    def _call(self, name: _Token) -> Term:
        if name.text not in FUNCTIONS:
            self.place = name.start
            advice = did_you_mean(name.text, FUNCTIONS)
            if name.text in ("any", "all"):
                advice = ' Write `value in a.b`, or @where(field: "a.b", gt: 1), which any item may meet.'
            elif name.text.lower() in AGGREGATE_NAMES:
                advice = f" Select `n: field @{name.text.lower()}`, and use `n` here."
            raise invalid(f"There is no function {name.text}().{advice} There are: {', '.join(FUNCTIONS)}.")
        return self._built(name.start, self._terms.call, name.text, self._items(")")[0])

    def _field(self, first: _Token) -> Term:
        """`_` is the object itself, as in `_["a.b"]`."""
        names = [] if first.text == "_" else [first.text]
        while not self._at_method and (sign := self._take(".", "[")):
            token = self._next()
            if token.kind != ("name" if sign == "." else "text"):
                self.place = token.start
                raise invalid(
                    'A key belongs here: `a.b`, or `a["b.c"]`. A path goes through all items of a list.'
                )
            names.append(token.text if sign == "." else _unquoted(token.text))
            if sign == "[":
                self._expect("]")
        if self._tokens[-1].text == "(":
            raise self._unexpected(self._tokens[-1], "")
        return self._built(first.start, lambda text: self._path(names, text))

    def _items(self, closing: str) -> tuple[list[Term], bool]:
        items: list[Term] = []
        comma = False
        while not self._take(closing):
            items.append(self._nested(self._choice))
            if not (comma := bool(self._take(","))):
                self._expect(closing)
                break
        return items, comma

    @property
    def _start(self) -> int:
        return self._tokens[-1].start

    def _constant(self, start: int, value: Any) -> Term:
        return self._terms.constant(self._text[start : self._end], value)

    def _built(self, start: int, build: Callable[..., Term], *operands: Any) -> Term:
        self.place, self._made = start, self._made + 1
        if self._made > _MAX_TERMS:
            raise invalid(f"It has over {_MAX_TERMS} fields and operators. For many values use `in`.")
        return build(self._text[start : self._end], *operands)

    def _nested(self, read: Callable[[], Term]) -> Term:
        self.place, self._depth = self._start, self._depth + 1
        if self._depth > _MAX_NESTING:
            raise invalid(f"It nests deeper than {_MAX_NESTING} levels. Simplify it.")
        term = read()
        self._depth -= 1
        return term

    def _next(self) -> _Token:
        token = self._tokens.pop() if len(self._tokens) > 1 else self._tokens[0]
        self._end = token.start + len(token.text)
        return token

    def _take(self, *texts: str) -> str | None:
        return self._next().text if self._tokens[-1].text in texts else None

    def _expect(self, text: str) -> None:
        if (token := self._next()).text != text:
            raise self._unexpected(token, f"`{text}` belongs here." if text else _OPERATORS)

    def _unexpected(self, token: _Token, otherwise: str) -> CallError:
        self.place = token.start
        return invalid(_INSTEAD.get(token.text, otherwise))


def _number(text: str) -> Any:
    return int(text) if text.lstrip("-").isdigit() else jsonio.number(text)


def _unquoted(text: str) -> str:
    def unescaped(found: re.Match[str]) -> str:
        return chr(int(found[1][1:], 16)) if len(found[1]) > 1 else _ESCAPED.get(found[1], found[0])

    # The round trip joins a surrogate pair.
    return _ESCAPE.sub(unescaped, text[1:-1]).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
