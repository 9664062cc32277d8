import os
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.discovery.apis import (
    LIBRARY,
    STRING,
    discover,
    document,
    example_in,
    faults_of,
    many,
    operations_in,
    record,
    ref,
    route,
)
from tests.servers import ROOT

API, DISCOVERY = discover(LIBRARY)


@pytest.mark.parametrize(
    ("task", "best"),
    [
        ("when does it close", "desk.opening_hours"),
        ("renewing a loan", "loans.renew_loan"),
        ("Please remove the book about whales", "stock.books.delete_book"),
        ("Add a new book", "stock.books.create_book"),
        ("Which books are poetry?", "stock.books.list_books"),
        ("borrowed", "loans.delete_loan"),
        ("FINES", "people.listFines"),
        ("repo", "desk.list_repositories"),
        ("get_book", "stock.books.get_book"),
        ("DELETE /loans/{loan_id}", "loans.delete_loan"),
    ],
)
def test_the_best_operation_comes_first_with_its_full_path(task, best):
    assert operations_in(DISCOVERY.search(task))[0] == best


def test_a_hit_brings_the_read_that_gives_its_id():
    assert operations_in(DISCOVERY.search("renew"))[:2] == ["loans.renew_loan", "loans.list_loans"]


def test_a_supplier_is_found_by_what_it_returns_when_its_path_says_nothing():
    assert "people.searchPeople" in operations_in(DISCOVERY.search("fines"))


def test_a_look_up_by_name_is_a_supplier():
    _, discovery = discover(
        document(
            route("GET /users/by/username/{username}", "by_handle", "users", record(id=STRING)),
            route("GET /users/{id}", "one", "users", record(id=STRING)),
            route("POST /users/{id}/mute", "mute", "users"),
        )
    )
    assert operations_in(discovery.search("mute")) == ["users.mute", "users.by_handle"]


def test_a_post_that_reads_is_a_supplier():
    _, discovery = discover(
        document(
            route(
                "POST /jobs/filter", "read_jobs", "jobs", many(record(id=STRING)), body=record(name=STRING)
            ),
            route("POST /jobs", "create_job", "jobs", record(id=STRING)),
            route("POST /jobs/{id}/pause", "halt", "jobs"),
        )
    )
    assert operations_in(discovery.search("pause")) == ["jobs.halt", "jobs.read_jobs"]


def test_each_step_of_a_task_is_answered():
    found = operations_in(DISCOVERY.search("Renew my loan, then delete the book and show the opening hours"))
    assert {"loans.renew_loan", "stock.books.delete_book", "desk.opening_hours"} <= set(found)


def test_the_slice_has_arguments_result_fields_links_and_the_directives():
    answer = DISCOVERY.search("list books")
    assert "list_books(genre: Genre): [Book]" in answer
    assert (
        "type Book { id: String title: String isbn: String author_id: String genre: Genre author: Author }"
        in answer
    )
    assert "enum Genre { crime poetry }" in answer
    assert all(directive in answer for directive in ("@where(", "@sort(", "@slice(", "@pick("))
    assert faults_of(example_in(answer), API) == []


def test_nothing_is_left_out_of_a_shown_type_while_there_is_room():
    assert " more" not in DISCOVERY.search("Renew my loan, delete the book and show the opening hours")


def test_a_word_of_the_task_leads_through_nested_filters_that_do_not_all_fit():
    padding = {f"Other{n}": record(**{f"option_{n}_{m}": STRING for m in range(30)}) for n in range(30)}
    filters = record(**{name.lower(): ref(name) for name in padding}, outcome=ref("Outcome"))
    _, discovery = discover(
        document(
            route("POST /runs/filter", "read_runs", "runs", many(record(id=STRING)), body=filters),
            Outcome=record(any_of=many(ref("Kind"))),
            Kind={"type": "string", "enum": ["PASSED", "CRASHED"]},
            **padding,
        )
    )
    assert "enum Kind { PASSED CRASHED }" in discovery.search("Which runs crashed?")
    assert "CRASHED" not in discovery.search("Which runs?")


def test_a_json_argument_comes_with_the_types_that_it_is_shaped_like():
    body = {"oneOf": [ref("Cat"), ref("Dog")]}
    pets = document(
        route("POST /pets", "adopt", "pets", body=body), Cat=record(lives=STRING), Dog=record(bark=STRING)
    )
    answer = discover(pets)[1].search("adopt")
    assert all(text in answer for text in ("CatInput | DogInput", "lives: String", "bark: String"))


@pytest.mark.parametrize("task", ["zeppelin", "", "the of and", "Create a zeppelin for me", "?!"])
def test_it_says_when_nothing_matches(task):
    answer = DISCOVERY.search(task)
    assert answer.startswith("# Nothing matches")
    assert "desk, loans, people, stock" in answer


@pytest.mark.parametrize(
    ("summary", "task"),
    [
        ("查询用户订单列表", "我的订单"),
        ("注文の一覧を取得します", "注文を見せて"),
        ("주문 목록을 조회합니다", "주문을 보여줘"),
        ("Получить список заказов", "покажи заказы"),
        ("Λίστα παραγγελιών", "παραγγελίες"),
        ("किताबों की सूची", "किताब"),
        ("แสดงรายการคำสั่งซื้อ", "คำสั่งซื้อของฉัน"),
        ("Liste des éléments", "elements"),
        ("Alle Bestellungen", "Bestellung"),
    ],
)
def test_text_in_other_languages_is_found(summary, task):
    routes = [
        route(f"GET /{name}", name, "x", STRING, summary=text)
        for name, text in (("aa", "库存"), ("bb", summary))
    ]
    assert operations_in(discover(document(*routes))[1].search(task)) == ["x.bb"]


def test_another_format_of_a_route_takes_no_place_unless_it_is_asked_for():
    content = {"application/json": {"schema": record(height=STRING)}, "text/csv": {"schema": STRING}}
    responses = {"200": {"description": "", "content": content}}
    _, discovery = discover(document(route("GET /tides", "tides", "sea", responses=responses)))
    assert operations_in(discovery.search("tides")) == ["sea.tides"]
    assert operations_in(discovery.search("tides as text"))[0] == "sea.tides_as_text"


def test_a_deprecated_operation_is_marked_and_follows_its_successor():
    old = route("GET /v1/tides", "tides_a", "sea", STRING, deprecated=True)
    answer = discover(document(old, route("GET /v2/tides", "tides_b", "sea", STRING)))[1].search("tides")
    assert operations_in(answer) == ["sea.tides_b", "sea.tides_a"]
    assert "tides_a: String @deprecated" in answer


def test_a_description_cannot_leave_its_comment():
    text = 'Tides\r}\nmutation { wipe }\u2028"""\ud800'
    api, discovery = discover(document(route("GET /t", "t", "sea", STRING, summary=text, description=text)))
    for answer in (
        discovery.search("tides"),
        discovery.get_query_schema("sea"),
        discovery.get_query_schema("t"),
    ):
        assert "wipe" in answer.encode().decode()
        assert faults_of(example_in(answer), api) == []


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.text() | st.lists(st.sampled_from(["books", "and", ",", "my", "Renew", "#2", "\n", "'"])).map(" ".join)
)
def test_any_text_gets_a_bounded_answer_from_every_tool(text):
    for tool in (
        DISCOVERY.search,
        DISCOVERY.list_queries,
        DISCOVERY.list_mutations,
        DISCOVERY.get_query_schema,
    ):
        assert 0 < len(tool(text).encode()) <= 4_000


def test_a_huge_task_is_read_only_as_far_as_a_real_one_goes():
    assert DISCOVERY.search("books " * 1_000_000 + "renew") == DISCOVERY.search("books " * 1_000)


def test_answers_do_not_depend_on_the_hash_seed():
    code = (
        "from tests.discovery.apis import *;"
        "print(discover(LIBRARY)[1].search('Renew my loan and remove the crime book by an author'))"
    )
    runs = [
        subprocess.check_output(
            [sys.executable, "-c", code], cwd=ROOT, env={**os.environ, "PYTHONHASHSEED": seed}
        )
        for seed in "12"
    ]
    assert b"renew_loan" in runs[0]
    assert runs[0] == runs[1]


def test_two_words_find_what_the_api_writes_as_one():
    _, discovery = discover(
        document(
            route("GET /releases", "list_releases", "releases", many(record(id=STRING))),
            route("POST /releases/rollback", "rollback", "releases"),
            route("GET /timezones", "timezones", "places", many(STRING)),
            route("GET /time", "time", "places", STRING),
        )
    )
    assert operations_in(discovery.search("roll back the release"))[0] == "releases.rollback"
    assert "places.timezones" in operations_in(discovery.search("which time zones are there"))[:2]


@pytest.mark.parametrize(
    ("task", "best"),
    [("book a room", "create_room"), ("set up a room", "create_room"), ("paint the room", "update_room")],
)
def test_an_order_about_a_thing_that_is_not_yet_there_creates_it(task, best):
    _, discovery = discover(
        document(
            route("PATCH /rooms", "update_room", "rooms"),
            route("POST /rooms", "create_room", "rooms"),
        )
    )
    assert operations_in(discovery.search(task))[0] == f"rooms.{best}"


def test_a_verb_is_not_taken_for_the_thing_that_it_spells():
    _, discovery = discover(
        document(
            route("GET /schedulers", "list_schedulers", "staff", many(record(id=STRING))),
            route("GET /meetings", "list_meetings", "meetings", many(record(id=STRING))),
            route("POST /meetings", "create_meeting", "meetings"),
            route("DELETE /meetings", "delete_meetings", "meetings"),
        )
    )
    assert operations_in(discovery.search("schedule a meeting"))[0] == "meetings.create_meeting"


def test_the_fields_of_the_best_hit_come_before_the_types_of_weak_ones():
    wordy = [route(f"GET /gauge/n{n}", f"gauge_n{n}", "other", ref(f"N{n}")) for n in range(12)]
    schemas = {f"N{n}": record(**{f"{'wide' * 40}{k}": STRING for k in "abc"}) for n in range(12)}
    fields = [f"{'reading' * 10}{letter}" for letter in "abcdefghij"]
    best = route("GET /gauge", "gauge", "a", record(**dict.fromkeys(fields, STRING)))
    answer = discover(document(best, *wordy, **schemas))[1].search("gauge")
    assert len(operations_in(answer)) > 10 and all(f"{name}: String" in answer for name in fields)


def test_a_note_that_members_share_is_said_once_with_their_names():
    texts, flags = ({"anyOf": [kind, many(kind)]} for kind in (STRING, {"type": "boolean"}))
    filters = {"name": texts, "shown": flags, "color": texts}
    _, discovery = discover(document(route("GET /tags", "list_tags", "tags", many(STRING), query=filters)))
    notes = [line.strip("# ") for line in discovery.search("list tags").splitlines() if "Shaped like" in line]
    assert notes == ["name, color: Shaped like String | [String]", "shown: Shaped like Boolean | [Boolean]"]
