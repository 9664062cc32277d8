import re

from hypothesis import given, settings
from hypothesis import strategies as st
from starlette.routing import compile_path

from gqlmcp.catalog.facts import RoutePattern
from gqlmcp.catalog.router import Router

PARTS = ["a", "b", "a.b", "", "{}", "{:int}", "{:float}", "{:uuid}", "{:path}", "v{}", "{}.json"]
SEGMENTS = ["a", "b", "a.b", "aXb", "", "1", "1.5", "v1", "x.json", "a\n", "0" * 32]


def route(parts, methods=frozenset({"GET"}), end="$"):
    template = "/" + "/".join(part.replace("{", f"{{p{index}") for index, part in enumerate(parts))
    regex = compile_path(template)[0].pattern.removesuffix("$").removesuffix(r"\Z") + end
    return RoutePattern(template, regex, methods, template)


routes = st.builds(
    route,
    st.lists(st.sampled_from(PARTS), max_size=3),
    st.sampled_from([frozenset({"GET"}), frozenset({"PUT"}), None]),
    st.sampled_from(["$", r"\Z", "/?$", "(/.*)?$", ""]),
)


@settings(max_examples=150, derandomize=True, database=None, deadline=None)
@given(
    st.lists(routes, max_size=12),
    st.lists(st.lists(st.sampled_from(SEGMENTS), max_size=4), min_size=10, max_size=10),
)
def test_it_finds_the_route_that_a_scan_finds(table, paths):
    router = Router(table)
    for path in ("/" + "/".join(segments) for segments in paths):
        taking = (entry for entry in table if entry.methods is None or "GET" in entry.methods)
        expected = next((entry for entry in taking if re.match(entry.regex, path)), None)
        found = router.resolve("GET", path)
        assert (found and found[0]) is expected
        for entry in table:
            if (pattern := router.unrivalled("GET", entry.path)) and pattern.match(path):
                assert expected.path == entry.path


def test_only_an_earlier_route_of_the_same_method_is_a_rival():
    me, user = route(["users", "me"]), route(["users", "{}"])
    assert Router([me, user]).unrivalled("GET", user.path) is None
    assert Router([user, me]).unrivalled("GET", user.path)
    assert Router([route(["users", "me"], frozenset({"PUT"})), user]).unrivalled("GET", user.path)


def test_the_routes_tried_do_not_grow_with_the_table():
    kinds = ["{}", "{:int}", "{:uuid}", "{:float}"]
    router = Router([route([kinds[n % 4], f"things{n}", "{:path}" if n % 2 else "{}"]) for n in range(400)])
    assert router.candidates("/1/things7/x") == [7]
