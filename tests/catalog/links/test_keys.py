"""Which of an entity's keys a route takes."""

import pytest

from tests.catalog.links.documents import document, links, parameter

SPAN_LINKS = {"Span.events", "Span.notes", "Note.span", "SpanRef.events", "SpanRef.notes", "SpanRef.full"}


def tracer(span, **models):
    return document(
        "/spans [Span]",
        "/spans/{span_id:str} Span",
        "/spans/{span_id:str}/events [str]",
        "/notes?span_ids:[str] [Note]",
        "/alerts [Alert]",
        Span=f"id:str name:str {span}",
        Note="id span_id:str",
        Alert="id span:SpanRef",
        SpanRef="id:str",
        **models,
    )


@pytest.mark.parametrize(
    ("span", "part"),
    [("span_id:str", ""), ("context:Part", "span_id:str flags"), ("otel:Part", "trace_id:str span_id:str")],
)
def test_an_entity_with_two_ids_is_linked_by_neither_and_nor_is_its_summary(span, part):
    assert SPAN_LINKS.isdisjoint(links(tracer(span, Part=part)))


@pytest.mark.parametrize(
    ("span", "part"),
    [
        ("context:Part", "trace_id:str"),
        ("context:Part", "id span_id:str"),
        ("cost:Part", "span_id:str cents"),
    ],
)
def test_an_inner_object_that_points_back_gives_no_second_id(span, part):
    assert links(tracer(span, Part=part)).keys() >= SPAN_LINKS


def team(name, description="", kind="str", user="id:{kind} name:str"):
    item = f"/users/{{{name}:str}}"
    api = document(
        f"{item} User",
        f"{item}/posts [Post]",
        User=user.format(kind=kind),
        Post=f"id user_id:{kind}",
    )
    for path in api["paths"]:
        parameter(api, path, name)["description"] = description
    return api


BY_ID = {"User.posts": "/users/<id>/posts", "Post.user": "/users/<user_id>"}


@pytest.mark.parametrize("kind", ["str", "int", "uuid"])
@pytest.mark.parametrize(
    "name", ["user_name_or_id", "user_id_or_slug", "userIdOrKey", "idOrName", "username_or_user_id"]
)
def test_a_variable_that_takes_the_id_or_a_name_is_sent_the_id(name, kind):
    assert links(team(name, kind=kind)) == BY_ID


@pytest.mark.parametrize(
    "name", ["name_or_email", "team_name_or_id", "team_id_or_slug", "slug_or_external_id", "user_or_group_id"]
)
def test_a_variable_that_takes_no_id_of_this_entity_gives_no_link(name):
    assert links(team(name)) == {}


@pytest.mark.parametrize("name", ["identifier", "user_identifier"])
@pytest.mark.parametrize(
    ("description", "expected"),
    [
        ("The user identifier: either user ID or user name.", BY_ID),
        ("The identifier of the user, i.e. name or ID.", BY_ID),
        ("", {}),
        ("The name or email", {}),
        ("The name or external ID", {}),
        ("The name, not the ID", {}),
    ],
)
def test_an_identifier_is_the_id_only_if_its_description_says_so(name, description, expected):
    assert links(team(name, description)) == expected


def test_an_entity_with_two_ids_gives_neither_for_an_id_or_a_name():
    assert links(team("user_name_or_id", user="id:str user_id:str")) == {}


@pytest.mark.parametrize(
    ("given", "taken", "is_passed"),
    [("org_id_or_slug", "id_or_slug", True), ("org_id", "id_or_slug", True), ("id_or_slug", "org_id", False)],
)
def test_a_scope_that_may_be_a_name_is_not_passed_on_as_an_id(given, taken, is_passed):
    routes = (f"/orgs/{{{given}:str}}/runs [Run]", f"/orgs/{{{taken}:str}}/runs/{{run_id}}/steps [int]")
    assert ("Run.steps" in links(document(*routes, Run="id"))) == is_passed
