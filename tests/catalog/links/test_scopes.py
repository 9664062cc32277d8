import pytest

from tests.catalog.documents import api_of
from tests.catalog.links.documents import document, link_of, links, parameter

REPO = "/repos/{owner:str}/{repo:str}"
PATH = "/repos/{owner}/{repo}"
MODELS = {
    "User": "id login:str name:str",
    "Repository": "id name:str owner:User",
    "Issue": "id number",
    "Milestone": "id",
}


def forge(*routes, key="issue_number", **models):
    issue = f"{REPO}/issues/{{{key}}}"
    own = (f"{REPO} Repository", f"{REPO}/issues [Issue]", f"{issue} Issue", f"{issue}/labels [str]")
    return document(*own, *routes, **(MODELS | models))


def ways(api, name, **settings):
    """For each inherited input, the argument that gives it at each place where the object is served."""
    return {
        item.slot[1]: {(call.label, *at): slot[1] for (call, at), slot in item.inherited.items()}
        for item in link_of(api, name, **settings).inputs
        if item.inherited
    }


@pytest.mark.parametrize("key", ["issue_number", "number", "index", "index:str", "num"])
def test_an_issue_is_fetched_by_its_number_in_the_scope_of_its_call(key):
    assert links(forge(key=key))["Issue.labels"] == "/repos/<^>/<^>/issues/<number>/labels"


@pytest.mark.parametrize("key", ["id", "issue"])
def test_a_parameter_that_could_take_the_id_or_the_number_gives_no_link_unless_it_says(key):
    api = forge(key=key)
    assert "Issue.labels" not in links(api)
    parameter(api, f"{PATH}/issues/{{{key}}}/labels", key)["description"] = "ID of the issue"
    assert links(api)["Issue.labels"] == "/repos/<^>/<^>/issues/<id>/labels"


def test_only_the_collection_s_own_routes_pass_their_scope_on():
    api = forge(
        "/search/issues [Issue]",
        f"{REPO}/issues/search Page",
        f"{REPO}/issues/{{issue_number}}/dependencies [Issue]",
        f"{REPO}/events [Event]",
        f"POST {REPO}/issues/{{issue_number}}/transfer Issue",
        f"PATCH {REPO}/issues/{{issue_number}} Move -> Issue",
        f"POST {REPO}/issues Milestone -> Issue",
        Page="items:[Issue] total",
        Event="id issue:Issue",
        Move="repo:str",
    )
    assert ways(api, "Issue.labels", allow_mutation=True)["repo"] == {
        (f"GET {PATH}/issues",): "repo",
        (f"POST {PATH}/issues",): "repo",
        (f"GET {PATH}/issues/{{issue_number}}",): "repo",
        (f"GET {PATH}/issues/search", "items"): "repo",
    }


def test_the_scope_is_found_by_its_place_in_the_path_and_not_by_its_name():
    routes = ("/projects/{id}/runs [Run]", "/projects/{project_id}/runs/{id}/steps [int]")
    assert ways(document(*routes, Run="id"), "Run.steps") == {
        "project_id": {("GET /projects/{id}/runs",): "id"}
    }
    by_slug = ("/projects/{slug:str}/runs [Run]", routes[1])
    assert links(document(*by_slug, Run="id")) == {}


def test_a_fork_is_named_by_its_own_owner():
    api = forge(f"{REPO}/forks [Repository]")
    assert links(api)["Repository.issues"] == "/repos/<owner.login>/<name>/issues"


def test_a_fork_without_an_owner_does_not_inherit_its_parent_s():
    api = forge(f"{REPO}/forks [Repository]", Repository="id name:str")
    assert ways(api, "Repository.issues") == {"owner": {(f"GET {PATH}",): "owner"}}


def test_a_scope_that_the_object_surely_carries_comes_first():
    api = forge(Issue="id number repository:Place", Place="owner:str name:str")
    carried = "/repos/<repository.owner>/<repository.name>/issues/<number>/labels"
    assert links(api)["Issue.labels"] == carried
    api["components"]["schemas"]["Issue"]["required"] = ["id", "number"]
    assert links(api)["Issue.labels"] == "/repos/<^>/<^>/issues/<number>/labels"
    api["components"]["schemas"]["Issue"]["required"].append("repository")
    assert links(api)["Issue.labels"] == carried


def test_half_of_a_scope_in_the_object_is_not_used():
    assert (
        links(forge(Issue="id number owner:str"))["Issue.labels"] == "/repos/<^>/<^>/issues/<number>/labels"
    )


def test_a_name_and_a_namespace_come_from_metadata():
    api = document(
        "/namespaces/{name:str} Namespace",
        "/namespaces/{namespace:str}/pods/{name:str} Pod",
        "/namespaces/{namespace:str}/pods/{name:str}/events [str]",
        "/namespaces/{namespace:str}/pods [Pod]",
        Namespace="metadata:ObjectMeta",
        Pod="metadata:ObjectMeta",
        ObjectMeta="name:str namespace:str",
    )
    assert links(api) == {
        "Namespace.pods": "/namespaces/<metadata.name>/pods",
        "Pod.events": "/namespaces/<metadata.namespace>/pods/<metadata.name>/events",
    }


@pytest.mark.parametrize(
    ("model", "call"),
    [("id name:str", "name"), ("id name:str login:str", "login"), ("id name:str slug:str", None)],
)
def test_a_parameter_described_as_a_name_takes_the_handle_and_not_the_display_name(model, call):
    api = document("/orgs [Org]", "/orgs/{org:str}/teams [int]", Org=model)
    parameter(api, "/orgs/{org}/teams", "org")["description"] = "The organization name."
    assert links(api).get("Org.teams") == (call and f"/orgs/<{call}>/teams")


MILESTONE = f"{REPO}/milestones/{{id}} Milestone"


def test_an_id_is_looked_up_in_the_scope_of_the_collection_that_holds_it():
    api = forge(MILESTONE, f"{REPO}/issues/{{issue_number}}/children [Issue]", Issue="id number milestone_id")
    assert links(api)["Issue.milestone"] == "/repos/<^>/<^>/milestones/<milestone_id>"
    assert ways(api, "Issue.milestone")["owner"].keys() == {
        (f"GET {PATH}/issues",),
        (f"GET {PATH}/issues/{{issue_number}}",),
    }


@pytest.mark.parametrize(
    ("route", "models"),
    [
        (f"{REPO}/forks [Row]", {"Row": "id milestone_id"}),
        (f"{REPO}/moves [Row]", {"Row": "id milestone_id target_repo_id"}),
        (f"{REPO}/pulls [Pull]", {"Pull": "id head:Row", "Row": "milestone_id"}),
    ],
    ids=["a fork", "a row that names a scope", "a nested object"],
)
def test_an_id_that_may_be_from_another_scope_gets_no_link(route, models):
    assert "Row.milestone" not in links(forge(MILESTONE, route, **models))


def test_an_inherited_scope_is_an_optional_argument_and_a_carried_one_is_none():
    types = api_of(forge()).schema.type_map
    arguments = types["Issue"].fields["labels"].args
    assert {name: str(argument.type) for name, argument in arguments.items()} == {
        "owner": "String",
        "repo": "String",
    }
    assert types["Repository"].fields["issues"].args == {}


def test_a_withheld_route_passes_no_scope_on():
    found = ways(forge(), "Issue.labels", exclude=["GET /repos/*/issues"])
    assert found["repo"].keys() == {(f"GET {PATH}/issues/{{issue_number}}",)}


@pytest.mark.parametrize(("about", "is_key"), [("The+name", True), ("The+display+name", False)])
def test_a_name_for_display_is_no_key(about, is_key):
    routes = ("/genres/{genre:str} Genre", "/genres/{genre:str}/films [int]")
    api = document(*routes, Genre=f"name:str#{about}")
    parameter(api, "/genres/{genre}/films", "genre")["description"] = "The name of the genre"
    assert ("Genre.films" in links(api)) == is_key


def test_a_write_to_one_parent_s_share_of_a_collection_costs_it_no_link():
    comment = f"{REPO}/issues/comments/{{id}}"
    edit = f"PATCH {REPO}/issues/{{issue_number}}/comments/{{id}} Comment"
    api = forge(f"{comment} Comment", f"{comment}/reactions [str]", edit, Comment="id")
    assert "Comment.reactions" in links(api, allow_mutation=True)


@pytest.mark.parametrize("user", ["user", "author", "member", "profile"])
def test_the_user_of_a_comment_is_not_the_user_whose_post_it_is_on(user):
    post = f"/{user}s/{{{user}_id}}/posts/{{post_id}}"
    comment = f"{post}/comments/{{comment_id}}"
    routes = (f"{post} Post", f"{post}/comments [Comment]", f"{comment} Comment", f"{comment}/likes [int]")
    found = links(document(*routes, Post=f"id {user}_id", Comment=f"id post_id {user}_id"))
    assert found == {
        "Post.comments": f"/{user}s/<{user}_id>/posts/<id>/comments",
        "Comment.likes": f"/{user}s/<^>/posts/<post_id>/comments/<id>/likes",
    }
