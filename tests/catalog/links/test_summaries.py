from functools import partial

import pytest

from tests.catalog.links.documents import document, links

api = partial(
    document,
    "/sites/{id} Site",
    "/sites/{id}/racks [int]",
    Site="id name:str city:str slug:str",
    Supplier="id name:str",
)


def linked(name):
    return {f"{name}.racks": "/sites/<id>/racks", f"{name}.full": "/sites/<id>"}


def others(found):
    return {name: call for name, call in found.items() if not name.startswith("Site.")}


@pytest.mark.parametrize(
    ("name", "routes"),
    [
        ("SiteCard", ["/sites [SiteCard]"]),
        ("SiteCard", ["/sites [SiteCard]", "/search/sites [SiteCard]", "/regions/{id}/sites [SiteCard]"]),
        ("SiteSummary", ["/nearby [SiteSummary]"]),
        ("SiteListItem", ["/sites/popular [SiteListItem]"]),
    ],
)
def test_a_list_s_summary_gets_the_entity_s_links_and_its_full_record(name, routes):
    assert others(links(api(*routes, **{name: "id name:str"}))) == linked(name)


@pytest.mark.parametrize(("key", "name"), [("site", "NamedRef"), ("sites", "Ref"), ("origin", "NestedSite")])
def test_so_does_a_nested_reference(key, name):
    found = links(api("/devices [Device]", Device=f"id {key}:{name}", **{name: "id name:str"}))
    assert others(found) == linked(name)


def test_so_does_a_reference_without_a_name():
    shop = api("/devices [Device]", Device="id")
    schemas = shop["components"]["schemas"]
    schemas["Device"]["properties"]["site"] = schemas["Supplier"]
    assert sorted(others(links(shop)).values()) == ["/sites/<id>", "/sites/<id>/racks"]


def test_an_answer_with_several_lists_is_linked():
    routes = ("/movies [MovieRow]", "/movies/{id} Movie", "/movies/{id}/credits Credits")
    movies = document(*routes, MovieRow="id", Movie="id title:str", Credits="id cast:[str] crew:[str]")
    assert links(movies)["MovieRow.credits"] == "/movies/<id>/credits"


def held(fields, *routes, **models):
    return api("/devices [Device]", *routes, Device=f"id {fields}", **models)


LOOK_ALIKES = {
    "one model for references to two entities": held("site:Ref tenant:Ref", Ref="id name:str"),
    "a model of another entity": held("site:Supplier"),
    "other keys than the record's": held("site:SiteInfo", SiteInfo="id role:str since:str"),
    "an id beside the entity's id": held("site:SiteRef", SiteRef="id site_id:str name:str city:str"),
    "an id of another type": held("site:SiteRef", SiteRef="id:str name:str"),
    "another system's": held("salesforce_site:SiteRef", SiteRef="id name:str"),
    "a second collection of that noun": held("site:SiteRef", "/web/sites/{id} any", SiteRef="id name:str"),
    "a collection of that noun in a scope": held(
        "site:SiteRef", "/maps/{map_id}/sites/{id} any", SiteRef="id name:str"
    ),
    "a list about the entity": api("/sites/kinds [Ref]", Ref="id name:str"),
    "a group of the entity": api("/sites [SiteGroup]", SiteGroup="id name:str sites:[Site]"),
    "a group of the entity, by its list's name": api("/sites [Area]", Area="id name:str sites:[int]"),
    "a line that is named for the entity": held("sites:[DeviceSite]", DeviceSite="id name:str"),
    "a part whose name sounds like a view": held("details:[SiteDetail]", SiteDetail="id name:str"),
    "such a line, listed by a route": api("/tours/{id}/sites [TourSite]", TourSite="id name:str"),
    "such a line, of a thing with no id": api("/tour/sites [TourSite]", TourSite="id name:str"),
    "a line with a key of its own": held("sites:[Ref]", Ref="id name:str city:str since:str"),
    "what is left of a deleted one": held("site:DeletedSite", DeletedSite="id"),
}


@pytest.mark.parametrize("look_alike", LOOK_ALIKES.values(), ids=LOOK_ALIKES)
def test_a_look_alike_is_no_summary(look_alike):
    assert others(links(look_alike)) == {}


def test_a_kind_with_a_collection_of_its_own_is_no_summary_of_the_wider_noun():
    routes = ("/roles/{id} Role", "/rack-roles/{id} RackRole", "/racks?role_id [Rack]")
    models = {"Role": "id name:str", "RackRole": "id name:str", "NestedRackRole": "id"}
    found = links(document(*routes, Rack="id role:NestedRackRole", **models))
    assert found == {"NestedRackRole.full": "/rack-roles/<id>"}


@pytest.mark.parametrize("record", ["any", "File", "FileResponse"])
def test_there_is_no_link_to_a_record_that_may_be_a_download_or_tells_no_more(record):
    files = document("/files [File]", f"/files/{{id}} {record}", File="id", FileResponse="file:File")
    assert links(files) == {}


def test_the_caller_s_own_collection_takes_no_summaries_from_elsewhere():
    ships = document("/my/ships/{id} Ship", "/scan Scan", Ship="id fuel", Scan="id ships:[Ref]", Ref="id")
    assert links(ships) == {}
