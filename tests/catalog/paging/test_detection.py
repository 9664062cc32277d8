import pytest

from gqlmcp.catalog.paging.report import ListReport, list_reports
from gqlmcp.errors import SettingsError
from tests.catalog.documents import TEXT, api_of, document, operation, route, thing

NUMBER = {"type": "integer"}
ROWS = {"type": "array", "items": thing(id=NUMBER)}


def parameters(*names, **schemas):
    listed = dict.fromkeys(names, NUMBER) | schemas
    return [{"name": name, "in": "query", "schema": schema} for name, schema in listed.items()]


def listing(given=(), result=ROWS, method="get", **keys):
    return document({"/things": {method: route("x", result, parameters=list(given), **keys)}})


def keys_of(source, **settings):
    found = operation(api_of(source, **settings), "x")
    return found.paging and ListReport(found, found.paging).keys


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (parameters("page", "per_page"), {"page": "page", "size": "per_page"}),
        (parameters("page[offset]", "page[limit]"), {"offset": "page[offset]", "size": "page[limit]"}),
        (parameters("$skip", "$top"), {"offset": "$skip", "size": "$top"}),
        (parameters("first", "max"), {"offset": "first", "size": "max"}),
        (parameters("offset", "limit", "page", "itemsPerPage"), {"page": "page", "size": "itemsPerPage"}),
        (parameters("limit", starting_after=TEXT), {"last_id": "starting_after", "size": "limit"}),
        (parameters("page", "since_id"), {"page": "page"}),
        (parameters("page", "rows", size=NUMBER | {"default": 20}), {"page": "page", "size": "size"}),
        (parameters("query.skip"), {"offset": "query.skip"}),
        (
            parameters(pageable=thing(page=NUMBER, limit=NUMBER)),
            {"page": "pageable.page", "size": "pageable.limit"},
        ),
        (parameters(limit=NUMBER | {"exclusiveMaximum": 51}), {"size": "limit", "max_size": 50}),
        (parameters(limit=NUMBER | {"maximum": 2**31 - 1}), {"size": "limit"}),
        (parameters(limit={"enum": [10, 25]}), {"size": "limit", "max_size": 25}),
        (
            parameters(limit=NUMBER | {"description": "Rows (max 1,000)."}),
            {"size": "limit", "max_size": 1000},
        ),
        (parameters(po=NUMBER | {"description": "The number of rows to skip."}), {"offset": "po"}),
        (parameters("start", "end", "limit"), {"size": "limit"}),
        (parameters("size", since={"type": "string", "format": "date"}, skip={"type": "boolean"}), {}),
        (parameters(offset=NUMBER | {"description": "Minutes from UTC."}), {}),
        (parameters(count=NUMBER | {"description": "How many to generate."}), {}),
    ],
)
def test_parameters_show_the_convention(given, expected):
    assert keys_of(listing(given)) == expected


def test_the_envelope_shows_the_rows_and_what_tells_of_other_pages():
    meta = thing(next_token=TEXT, has_more={"type": "boolean"}, total_orders=NUMBER)
    envelope = thing(orders=ROWS, links=ROWS, meta=meta, stats=thing(total=NUMBER), next_run=TEXT)
    places = {
        "rows": "orders",
        "next": "meta.next_token",
        "more": "meta.has_more",
        "total": "meta.total_orders",
    }
    assert keys_of(listing(parameters(marker=TEXT), envelope)) == {"cursor": "marker", **places}


def test_a_token_is_a_cursor_only_if_the_answer_names_its_next_value():
    expected = {"cursor": "token", "rows": "content", "next": "continuation_token"}
    assert keys_of(listing(parameters(token=TEXT), thing(content=ROWS, continuation_token=TEXT))) == expected
    assert keys_of(listing(parameters(token=TEXT), thing(content=ROWS))) == {"rows": "content"}


def test_where_a_login_returns_to_is_no_convention():
    assert operation(api_of(listing(parameters(next=TEXT), {})), "x").paging.convention is None


def test_a_list_among_the_many_parts_of_a_thing_is_not_its_rows():
    parts = dict.fromkeys("abcdefghijkl", TEXT)
    assert not keys_of(listing(result=thing(run_id=TEXT, conf={"type": "object"}, tags=ROWS, **parts)))


def test_a_write_and_a_single_thing_have_no_paging_and_a_post_that_reads_has():
    posting = listing(method="post", body=thing(offset=NUMBER, limit=NUMBER))
    assert keys_of(posting) is keys_of(listing(result=thing(id=TEXT, tags=ROWS))) is None
    assert keys_of(posting, read=["x"]) == {"offset": "body.offset", "size": "body.limit"}


ODD = parameters("a", "b", c=TEXT), thing(xs=ROWS, ys=ROWS, **{"odata.on": TEXT})
SPEAKEASY = {
    "type": "cursor",
    "inputs": [{"name": "c", "in": "parameters", "type": "cursor"}, {"name": "b", "type": "limit"}],
    "outputs": {"results": "$.ys", "nextCursor": "$.odata.on"},
}
FERN = {"cursor": "$request.c", "next_cursor": "$response.odata.on", "results": "$response.xs"}


@pytest.mark.parametrize(
    ("name", "extension", "expected"),
    [
        ("x-ms-pageable", {"nextLinkName": "odata.on", "itemName": "ys"}, {"rows": "ys", "next": "odata.on"}),
        ("x-speakeasy-pagination", SPEAKEASY, {"cursor": "c", "size": "b", "rows": "ys", "next": "odata.on"}),
        ("x-fern-pagination", FERN, {"cursor": "c", "rows": "xs", "next": "odata.on"}),
        ("x-fern-pagination", True, {"cursor": "c", "rows": "xs", "next": "odata.on"}),
        ("x-fern-pagination", {"cursor": "$request.missing"}, {}),
        ("x-speakeasy-pagination", {"inputs": [7], "outputs": "none"}, {}),
    ],
)
def test_a_vendors_extension_declares_the_convention(name, extension, expected):
    assert keys_of(listing(*ODD, **{name: extension}) | {"x-fern-pagination": FERN}) == expected


def test_a_rule_changes_only_what_it_names():
    source = listing(parameters("page", "limit"), thing(items=ROWS, total=NUMBER))
    rules = [
        {"select": "x", "max_size": 40},
        {"select": "/things", "cursor": "query:c", "next": "header:X-On"},
    ]
    expected = {"cursor": "query:c", "size": "limit", "max_size": 40, "next": "header:x-on"}
    assert keys_of(source, paging=rules) == expected | {"rows": "items", "total": "total"}


def test_a_glob_applies_to_the_operations_that_it_fits():
    source = listing(parameters("a"))
    source["paths"] |= {"/other": {"get": route("y", ROWS), "post": route("z")}}
    assert keys_of(source, paging=[{"select": "*", "page": "a"}]) == {"page": "a"}


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"select": "/thing", "off": True}, "matches no operation. Did you mean '/things'"),
        ({"page": "aa"}, "GET /things has no parameter 'aa'. Did you mean 'a'"),
        ({"rows": "xss"}, "has no key 'xss' in its answer. Did you mean 'xs'"),
        ({"rows": "odata.on"}, "has no list at 'odata.on'"),
        ({"cursor": "header:Authorization"}, "has no parameter"),
        ({"max_size": 5}, "no known size parameter"),
        ({"first": 0}, "no known page number or offset"),
        ({"next": "header:Set-Cookie"}, "no cookie or credential"),
        ({"next": "header:Authorization"}, "no cookie or credential"),
    ],
)
def test_a_rule_that_does_not_fit_is_an_error(rule, message):
    with pytest.raises(SettingsError, match=message):
        api_of(listing(*ODD), paging=[{"select": "x"} | rule])


def test_a_rule_for_a_write_says_how_to_make_it_a_read():
    with pytest.raises(SettingsError, match=r"never paged\. Add --read"):
        api_of(listing(parameters("a"), method="post"), paging=[{"select": "x", "page": "a"}])


def test_a_next_url_that_another_route_answers_is_reported():
    page = {"$ref": "#/components/schemas/Page"}
    token = {"name": "page-token", "in": "query", "required": True, "schema": TEXT}
    paths = {
        "/events": {"get": route("x", page, parameters=parameters("limit"))},
        "/events/next": {"get": route("y", page, parameters=[token])},
        "/logs": {"get": route("z", page, parameters=parameters("limit"))},
    }
    source = document(paths) | {"components": {"schemas": {"Page": thing(events=ROWS, next_page=TEXT)}}}
    api = api_of(source)
    events, *others = list_reports(operation(api, name) for name in "xyz")
    assert "come from GET /events/next" in events.problem
    assert [one.problem for one in others] == [None, None]


def test_a_suggested_rule_keeps_the_size_that_is_known():
    source = listing(parameters("limit", "job_submissions_limit"))
    (report,) = list_reports(api_of(source).catalog.operations)
    assert report.rule == {"select": "GET /things", "size": "limit"}
