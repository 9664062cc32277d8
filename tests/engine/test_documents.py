"""Fewer rules and documents cached by shape accept and refuse exactly what stock validation does."""

import asyncio
import gc
from functools import partial
from itertools import product
from random import Random

import graphql
import pytest

from gqlmcp import Bridge
from gqlmcp.engine.document.cache import Documents
from gqlmcp.engine.document.graphql_core import QuickSource, parse
from gqlmcp.engine.plan.steps import FieldStep
from gqlmcp.engine.refusal import RefusedError
from tests.engine.library import codes, make_app, message

# Where we depart from the specification on purpose.
DEVIATIONS = (
    "different directives",
    "conflicting types",
    "used in position expecting type 'Int'",
    "expecting type 'JSON'",
    "expecting type '[JSON]'",
)
LITERALS = [
    "1",
    "3",
    "404",
    "-1",
    "01",
    "1.5",
    "1e3",
    "1x",
    '"Salt"',
    '"2"',
    '""',
    r'"a\"b"',
    r'"\q"',
    '"#"',
    '"é',
]
VALUES = [
    *LITERALS[:4],
    "1.5",
    '"Salt"',
    "null",
    "true",
    "poetry",
    "[1, 2]",
    '[1, "x"]',
    "[null]",
    "{a: 1, a: 2}",
    "$v",
]
SHAPES = [
    "{ books { get_book(book_id: %s) { id } other: get_book(book_id: %s) { title } } }",
    "{ books {\n list_books(title: %s, ids: [%s, 3]) { id }\n get_book(book_id: 99) { id } } }",
    '{ books { list_books @where(field: "title", ne: %s) @slice(limit: %s) { id } } }',
    "{ books { get_book(book_id: %s) { id } get_book(book_id: %s) { title } } }",
    "query($v: BigInt = %s) { books { get_book(book_id: $v) { id } list_books(title: %s) { id } } }",
    "{ books { list_books(ids: [%s%s]) { id } } } # 5",
    "mutation { books { add_book(body: {title: %s, notes: {n: [%s]}}) } }",
]


# Each part of a document is a function of a seeded generator. Hypothesis would spend longer on drawing
# these than both validators spend on judging them.
def pick(*choices):
    """Mostly the first, which is sound: in a document full of faults, one hides the next."""
    return lambda random: choices[0] if random.random() < 0.6 else random.choice(choices)


def either(*parts):
    return lambda random: random.choice(parts)(random)


def joined(part, most):
    return lambda random: " ".join(part(random) for _ in range(random.randint(1, most)))


def filled(template, *parts):
    return lambda random: template % tuple(part(random) for part in parts)


def distinct(part, count):
    random, texts = Random(0), {}
    while len(texts) < count:
        texts[part(random)] = None
    return texts


directives = pick(
    *[""] * 12, "@skip(if: true)", "@skip", "@nope", "@include(if: $b)", "@sort @sort", "@deprecated"
)
book_fields = joined(
    either(
        filled(
            "%s %s",
            pick(
                *["id", "title", "lent"] * 4,
                "nope",
                "id: title",
                "id(x: 1)",
                "...F",
                "...G",
                "__typename",
                "place",
            ),
            directives,
        ),
        pick(
            "place { room }", "title { x }", "... on Book { id }", "... on Author { id }", "... on Int { id }"
        ),
        pick("edition { ... on Paper { x: pages } ... on Audio { x: minutes } }", "edition { kind }"),
    ),
    2,
)
arguments = filled("%s: %s", pick("ids", "title", "genre", "book_id"), pick(*VALUES))
routes = either(
    filled("get_book(book_id: %s) { %s }", pick("1", "2", "1", "null", "$v", '"x"'), book_fields),
    filled("list_books @where(field: %s, in: %s) { id }", pick('"id"', "1", "$v"), pick(*VALUES)),
    filled("list_books(%s) { %s }", joined(arguments, 2), book_fields),
    filled("%s { %s }", pick("list_books", "list_books", "get_book"), book_fields),
)
documents = filled(
    "%s { books { %s } } %s",
    either(
        pick(
            *[""] * 8,
            "query Q",
            "mutation",
            "subscription",
            "query($v: BigInt!)",
            "query($b: Boolean!)",
            "query @skip",
        ),
        pick("", "query($v: Book)", 'query($v: BigInt = "x")', "query($v: BigInt! $v: BigInt!)"),
    ),
    joined(routes, 2),
    pick(
        *[""] * 8, "fragment F on Book { title }", "fragment F on Book { ...F }", "{ __typename }", "scalar X"
    ),
)


@pytest.fixture(scope="module")
def shared():
    return Bridge(make_app(), allow_mutation=True)


entries = pick(
    *[
        "copies: 2",
        'title: "a"',
        'place: {room: "r"}',
        "notes: {a: [1, {b: $v}]}",
        "copies: $v",
        "weight: null",
    ],
    *[
        "title: null",
        "nope: 1",
        "place: {row: 1}",
        'place: [{room: "r"}]',
        "copies: {a: 1}",
        "notes: {a: 1, a: 1}",
    ],
)
mutations = filled(
    "mutation %s { books { add_book(body: {%s %s}) } }",
    pick("", "", "($v: BigInt)", "($v: Boolean!)", "($v: Nope)", "($v: BigInt @skip)", "($v: [BigInt])"),
    pick('title: "a"', 'title: "a"', ""),
    joined(entries, 2),
)


def deviates(said):
    return any(words in said for words in DEVIATIONS)


def test_the_chosen_rules_judge_as_all_rules_do(shared):
    cache, verdicts = Documents(shared.schema, shared.settings), []
    for text in distinct(either(documents, documents, mutations), 500):
        expected = [error.message for error in graphql.validate(shared.schema, graphql.parse(text))]
        try:
            cache.prepare(text)
            found = []
        except RefusedError as refusal:
            found = [error.message for error in refusal.errors]
        if not any(map(deviates, found)):
            expected = [said for said in expected if not deviates(said)]
            assert bool(found) == bool(expected), text
            assert not found or any(found[0].startswith(said) for said in expected), text
            verdicts.append(len(expected))
    # Only a document with no fault, or with one, shows a rule that was wrongly left out.
    assert verdicts.count(0) >= 40 and verdicts.count(1) >= 120


async def test_a_document_prepared_by_shape_answers_as_a_fresh_one(bridge):
    fresh = Bridge(make_app(), allow_mutation=True, document_cache_size=0)
    literal = pick(*LITERALS, *LITERALS[:3])
    for text in distinct(either(*(filled(shape, literal, literal) for shape in SHAPES)), 400):
        assert await bridge.execute(text) == await fresh.execute(text), text


def test_new_literals_reuse_the_prepared_document(shared):
    cache = Documents(shared.schema, shared.settings)
    first = SHAPES[1] % ('"Salt"', "1")
    prepared = cache.keep(first, cache.prepare(first)).prepared
    assert cache.find(SHAPES[1] % ('"Something longer"', "12345")).prepared is prepared
    assert cache.find(SHAPES[1] % ("5", "1")) is None


@pytest.mark.parametrize("bound", [{"document_cache_size": 3}, {"document_cache_bytes": 50_000}])
def test_the_cache_drops_the_least_recently_used(shared, bound):
    cache = Documents(shared.schema, shared.settings.model_copy(update=bound))
    texts = [f"{{ books {{ list_books {{ {'x' * n}: id }} }} }}" for n in range(1, 30)]
    for text in texts:
        for _ in range(2):
            cache.keep(text, cache.prepare(text))
        assert cache.find(texts[0])
    assert cache.find(texts[-1]) and not cache.find(texts[1])


def test_documents_that_come_once_push_out_no_other(shared):
    cache = Documents(shared.schema, shared.settings.model_copy(update={"document_cache_size": 3}))
    texts = [f"{{ books {{ list_books {{ {'x' * n}: id }} }} }}" for n in range(1, 30)]
    for text in texts:
        cache.keep(text, cache.prepare(text))
    assert [text for text in texts if cache.find(text)] == texts[:3]


async def test_an_extra_rule_sees_every_literal(app):
    class NoThirteen(graphql.ValidationRule):
        def enter_int_value(self, node, *_):
            if node.value == "13":
                self.report_error(graphql.GraphQLError("Unlucky.", node))

    bridge = Bridge(app, validation_rules=[NoThirteen])
    assert "errors" not in await bridge.execute("{ books { get_book(book_id: 1) { id } } }")
    assert message(await bridge.execute("{ books { get_book(book_id: 13) { id } } }")).startswith("Unlucky.")


async def test_an_operation_is_chosen_by_name(bridge):
    text = "query A { books { get_book(book_id: 1) { id } } } query B { __typename }"
    assert await bridge.execute(text, operation_name="B") == {"data": {"__typename": "Query"}}
    response = await bridge.execute(text)
    assert codes(response) == ["INVALID_DOCUMENT"] and "A, B" in message(response)


async def test_skip_follows_each_requests_variables(bridge):
    text = "query($s: Boolean!) { books { get_book(book_id: 1) { id title @skip(if: $s) } } }"
    for skip, expected in [(True, {"id": 1}), (False, {"id": 1, "title": "Tides"}), (True, {"id": 1})]:
        assert (await bridge.execute(text, {"s": skip}))["data"]["books"]["get_book"] == expected


def test_locations_are_those_of_graphql_core():
    text = "a\nb c\r\n\r\nd\re\n\r é f"
    places = [place for place, character in enumerate(text) if character.isalpha()]
    assert [*map(QuickSource(text).get_location, places)] == [*map(graphql.Source(text).get_location, places)]


async def test_requests_that_share_a_prepared_document_keep_their_own_values(bridge):
    shape = """query($least: Int!) { books { list_books(ids: [%d, 4]) @where(field: "id", gte: $least) {
        id author { books @where(field: "id", ne: %d) @slice(limit: %d) { id tags @where(eq: "%s") } }
    } } }"""
    asked = [
        (shape % (first, other, limit, tag), {"least": first % 3})
        for first, other, limit, tag in product((1, 2, 3), (1, 4), (0, 2), ("sea", "food"))
    ]
    fresh = Bridge(make_app(), document_cache_size=0)
    expected = [await fresh.execute(*request) for request in asked]
    assert len(set(map(str, expected))) > 10 and not any("errors" in response for response in expected)
    assert await asyncio.gather(*(bridge.execute(*request) for request in asked)) == expected


def parsed(parse, text):
    """The tree with each node's place, and every token; or the syntax error."""
    try:
        document = parse(text)
    except graphql.GraphQLSyntaxError as error:
        return error.message, error.positions
    tokens = [document.loc.start_token]
    for token in tokens:
        tokens += [token.next] if token.next else []
    assert [token.prev for token in tokens[1:]] == tokens[:-1]
    return document.to_dict(locations=True), tokens, document.token_count


@pytest.mark.parametrize("most", [25, 8000])
def test_the_parser_gives_the_tree_or_the_error_of_graphql_core(most):
    gaps = pick(" ", "\n", "\n  ", ",", "\t", "\r\n", "\r", "\n\n", " # note\n", "\ufeff", "")
    slips = ["é", "1", ":", "...", "}", "{", '"""a\nb"""', '"', "\f", "$", "a: b", "&", "@"]
    texts = ["", "{ a", "{ a }", "{ aé }", '"about" query { a }', "{ a " * 5000 + "}" * 5000]
    random, trees = Random(0), 0
    for text in distinct(either(documents, mutations), 500):
        words = text.split(" ")
        if random.random() < 0.3:
            words.insert(random.randrange(len(words)), random.choice(slips))
        texts.append("".join(word + gaps(random) for word in words))
    stock = partial(graphql.parse, max_tokens=most, allow_empty_selection_sets=False)
    for text in texts:
        expected = parsed(stock, text)
        assert parsed(partial(parse, max_tokens=most), text) == expected, text
        trees += isinstance(expected[0], dict)
    assert 50 < trees < len(texts) - 50


async def test_a_document_that_is_not_kept_goes_without_the_cycle_collector():
    def count():
        return sum(isinstance(one, FieldStep | graphql.Token) for one in gc.get_objects())

    bridge = Bridge(make_app(), document_cache_size=0)
    gc.collect()
    gc.disable()
    try:
        before = count()
        response = await bridge.execute("{ books { get_book(book_id: 1) { id place { room } } } }")
        assert response.data["books"]["get_book"]["id"] == 1 and count() == before
    finally:
        gc.enable()
