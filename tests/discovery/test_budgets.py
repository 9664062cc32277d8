"""Every answer keeps within its budget, and what it leaves out can be reached from it."""

import re

import pytest
from graphql import is_introspection_type, parse

from tests.discovery.apis import LIBRARY, STRING, calls_in, discover, document, many, record, ref, route


def marks(prefix, count):
    return [f"{prefix}{number}x" for number in range(count)]


def described(prefix, count):
    return {"type": "string", "description": " ".join(marks(prefix, count))}


HUGE = document(
    *(route(f"GET /wide/{name}", name, "wide", ref("Row")) for name in marks("mkread", 600)),
    *(route(f"DELETE /wide/{name}", name, "wide") for name in marks("mkwrite", 300)),
    *(route(f"GET /{name}", "only", name, STRING) for name in marks("mkdomain", 450)),
    route("GET /zones", "zones", "odd", many(ref("Zone")), query={"zone": ref("Zone"), "code": ref("Code")}),
    route(
        "GET /knobs", "knobs", "odd", ref("Row"), query={f"{name}!": STRING for name in marks("mkarg", 900)}
    ),
    route("GET /essay", "essay", "odd", STRING, description="é ".join(marks("mkword", 4_000))),
    route("POST /form", "form", "odd", body=record(**dict.fromkeys(marks("mkinput", 900), STRING))),
    route(
        "GET /any",
        "any",
        "odd",
        ref("Pet"),
        query={"q": {**STRING, "default": " ".join(marks("mkdef", 300))}},
    ),
    Row=record(id=described("mknote", 2_000), **dict.fromkeys(marks("mkfield", 1_200), STRING)),
    Zone={"type": "string", "enum": marks("mkvalue", 5_000)},
    Code={"type": "string", "enum": [f"a-b {name}" for name in marks("mkcode", 2_000)]},
    Pet={"oneOf": [ref(name) for name in marks("Mkkind", 90)]},
    **{name: record("kind", kind={"const": name}) for name in marks("Mkkind", 90)},
)
MARK = re.compile(r"[mM]k[a-z]+\d+x")


def crawl(discovery, names):
    """Every answer that an agent reaches from `list_domains` by the calls and the names that it is shown."""
    answers, seen = [discovery.list_domains()], set()
    for answer in answers:
        found = [("get_query_schema", word) for word in re.findall(r"\w+", answer) if word in names]
        for tool, name in (*calls_in(answer), *found):
            if (tool, name) not in seen:
                seen.add((tool, name))
                answers.append(getattr(discovery, tool)(name))
    return answers


@pytest.mark.parametrize("limit", [1_000, 80_000])
def test_nothing_is_unreachable_and_no_answer_is_over_budget(limit):
    api, discovery = discover(HUGE, max_result_bytes=limit)
    types = {name for name, type_ in api.schema.type_map.items() if not is_introspection_type(type_)}
    odd = {operation.name for operation in api.routes if operation.group == ("odd",)}
    answers = crawl(discovery, {"wide", "odd", *odd, *(name for name in types if "Mkdomain" not in name)})
    assert max(len(answer.encode()) for answer in answers) <= min(limit, 12_000)
    assert set(MARK.findall("\n".join(answers))) >= set(MARK.findall(str(HUGE)))
    for answer in answers[:: len(answers) // 60]:
        parse(answer + "\nscalar End")


@pytest.mark.parametrize("limit", [1_000, 2_500, 80_000])
def test_a_search_keeps_within_its_budget_and_says_what_it_left_out(limit):
    _, discovery = discover(HUGE, max_result_bytes=limit)
    answers = {task: discovery.search(task) for task in ("zones", "knobs", "essay", "form", "wide", "any")}
    assert max(len(answer.encode()) for answer in answers.values()) <= min(limit, 4_000)
    assert re.search(r"enum Zone { mkvalue0x .*} # \+\d+ more", answers["zones"])
    assert ("get_query_schema", "odd.knobs") in calls_in(answers["knobs"])


def test_listings_page_through_every_operation_once():
    _, discovery = discover(HUGE)
    names, calls = [], [("list_queries", "wide")]
    for _, name in calls:
        answer = discovery.list_queries(name)
        names += re.findall(r"^  (mkread\d+x)", answer, re.MULTILINE)
        calls += [call for call in calls_in(answer) if call[0] == "list_queries"]
    assert len(calls) > 1
    assert sorted(names) == sorted(marks("mkread", 600))


@pytest.mark.parametrize(
    ("settings", "mode"),
    [
        ({}, "simple"),
        ({"progressive_threshold": 12}, "simple"),
        ({"progressive_threshold": 11}, "progressive"),
        ({"progressive_threshold": 11, "allow_mutation": False}, "simple"),
        ({"max_result_bytes": 1_000}, "progressive"),
        ({"mode": "tools"}, "tools"),
    ],
)
def test_auto_is_simple_only_for_few_operations_whose_schema_fits_a_result(settings, mode):
    assert discover(LIBRARY, **settings)[1].mode == mode


def test_get_schema_is_the_whole_sdl_when_it_fits():
    api, discovery = discover(LIBRARY)
    assert discovery.get_schema() == api.sdl


def test_get_schema_otherwise_fits_one_result_and_names_introspection():
    answer = discover(HUGE, mode="simple", max_result_bytes=20_000)[1].get_schema()
    assert 14_000 < len(answer.encode()) <= 20_000
    assert '__type(name: "Query")' in answer
    parse(answer)


def test_instructions_give_the_domains_the_combining_and_the_write_channel():
    text = discover(LIBRARY, mode="progressive")[1].instructions
    assert all(
        part in text
        for part in ("desk, loans, people, stock", "combine", "graphql_mutation", "search_schema")
    )
    assert "graphql_mutation" not in discover(LIBRARY, allow_mutation=False)[1].instructions
    assert "graphql" not in discover(LIBRARY, mode="tools")[1].instructions
    assert discover(LIBRARY, instructions="Mine.")[1].instructions == "Mine."


def test_instructions_stay_short_and_keep_the_largest_domains():
    text = discover({**HUGE, "info": {"title": "Long " * 500, "version": "1"}})[1].instructions
    assert len(text.encode()) <= 450
    assert re.search(r"wide, \+\d+ more\.$", text)
