import pytest
from graphql import build_schema

from tests.discovery.apis import LIBRARY, STRING, calls_in, discover, document, example_in, faults_of, route

API, DISCOVERY = discover(LIBRARY)


def test_domains_are_listed_with_their_counts():
    assert DISCOVERY.list_domains().splitlines() == [
        "# desk: 2 queries",
        "# loans: 1 query, 2 mutations",
        "# people: 2 queries",
        "# stock: 3 queries, 2 mutations",
        "# stock.authors: 1 query",
        "# stock.books: 2 queries, 2 mutations",
    ]


def test_each_listing_has_its_own_kind_and_names_the_other():
    reads, writes = DISCOVERY.list_queries("loans"), DISCOVERY.list_mutations("loans")
    assert "list_loans: [Loan]" in reads
    assert "renew_loan" not in reads
    assert "renew_loan(loan_id: String!): Loan" in writes
    assert calls_in(reads) == [("list_mutations", "loans")]
    assert DISCOVERY.list_mutations("desk").startswith("# It has no mutations.")


def test_a_slice_is_a_schema_of_its_own_with_the_real_group_types():
    answer = DISCOVERY.get_query_schema("stock.books")
    sliced = build_schema(answer.rpartition("\n")[0])
    books = sliced.query_type.fields["stock"].type.of_type.fields["books"].type.of_type
    assert books.fields.keys() == API.schema.type_map[books.name].fields.keys()
    assert "delete_book" in answer
    assert "Loan" not in answer
    assert faults_of(example_in(answer), API) == []


@pytest.mark.parametrize("name", ["stock:books", "Stock / Books", "books", " stock.books "])
def test_a_domain_opens_however_it_is_spelled(name):
    assert DISCOVERY.get_query_schema(name) == DISCOVERY.get_query_schema("stock.books")


@pytest.mark.parametrize(
    "name", ["renew_loan", "renewLoan", "Mutation.loans.renew_loan", "POST /loans/{loan_id}/renew"]
)
def test_an_operation_opens_by_any_of_its_names(name):
    assert DISCOVERY.get_query_schema(name).startswith("# loans.renew_loan: POST /loans/{loan_id}/renew")


def test_types_and_directives_open_by_name():
    assert "# Calls GET /authors/{author_id}.\n  author: Author" in DISCOVERY.get_query_schema("Book")
    assert "from all its pages" in DISCOVERY.get_query_schema("@where")


def test_a_name_that_two_things_share_gives_the_call_for_each():
    _, discovery = discover(
        document(route("GET /a", "index", "a", STRING), route("GET /b", "index", "b", STRING))
    )
    opened = [discovery.get_query_schema(name) for _, name in calls_in(discovery.get_query_schema("index"))]
    assert [answer.splitlines()[0] for answer in opened] == ["# a.index: GET /a", "# b.index: GET /b"]


def test_a_tag_in_another_script_is_shown_and_opens_its_domain():
    _, discovery = discover(document(route("GET /a", "first", "订单", STRING)))
    assert "订单" in discovery.list_domains()
    assert "first: String" in discovery.list_queries("订单")


def test_a_wrong_name_gets_the_way_forward():
    assert "Did you mean 'loans'?" in DISCOVERY.list_queries("lons")
    assert calls_in(DISCOVERY.list_queries("Author")) == [("get_query_schema", "Author")]
    assert calls_in(DISCOVERY.list_queries("loans#7")) == [("list_queries", "loans")]


@pytest.mark.parametrize("withholding", [{"allow_mutation": False}, {"exclude": ["/loans/*"]}])
def test_withheld_operations_appear_nowhere(withholding):
    _, discovery = discover(LIBRARY, **withholding)
    answers = [
        discovery.instructions,
        discovery.get_schema(),
        discovery.list_domains(),
        discovery.search("renew a loan"),
        discovery.list_mutations("loans"),
        discovery.get_query_schema("loans"),
        discovery.get_query_schema("renew_lone").replace("renew_lone", ""),
    ]
    assert "renew" not in "".join(answers).lower()
    assert discovery.get_query_schema("renew_loan").startswith("# Nothing is named")


def test_an_api_with_nothing_exposed_still_answers():
    api, discovery = discover(document(route("POST /a", "act", "a")), allow_mutation=False)
    assert discovery.list_domains() == "# No operation is exposed."
    assert discovery.search("act").startswith("# Nothing matches")
    assert faults_of(discovery.example(), api) == []
