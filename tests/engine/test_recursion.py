import json

import pytest

from tests.engine.library import codes


async def shelf(bridge, app, tree, selection):
    app.state.payload = json.dumps(tree).encode()
    return (await bridge.execute(f"{{ canned {{ shelf {{ {selection} }} }} }}"))["data"]["canned"]["shelf"]


def node(name, *children):
    return {"name": name, "size": len(children), "children": list(children)}


async def test_the_innermost_selection_repeats(bridge, app):
    tree = node("a", node("b", node("c", node("d"))))
    assert await shelf(bridge, app, tree, "children { size children { name } }") == {
        "children": [{"size": 1, "children": [{"name": "c", "children": [{"name": "d", "children": []}]}]}]
    }


async def test_directives_repeat_with_it(bridge, app):
    tree = node("a", node("x"), node("b", node("x"), node("c")))
    assert await shelf(bridge, app, tree, 'c: children @where(field: "name", ne: "x") { name }') == {
        "c": [{"name": "b", "c": [{"name": "c", "c": []}]}]
    }


async def test_two_aliases_do_not_double_at_each_level(bridge, app):
    tree = node("a", node("b", node("c")))
    assert await shelf(bridge, app, tree, "x: children { name } y: children { size }") == {
        "x": [{"name": "b", "x": [{"name": "c", "x": []}]}],
        "y": [{"size": 1, "y": [{"size": 0, "y": []}]}],
    }


async def test_sibling_recursive_fields_repeat_inside_each_other(bridge, app):
    leaf = {"value": 3, "left": None, "right": None}
    tree = {"value": 1, "left": {"value": 2, "left": None, "right": leaf}, "right": None}
    app.state.payload = json.dumps(tree).encode()
    response = await bridge.execute("{ canned { fork { value left { value } right { value } } } }")
    assert response == {"data": {"canned": {"fork": tree}}}


@pytest.mark.parametrize("directive", ["", "@slice(limit: 5)"], ids=["plain", "sliced"])
async def test_a_tree_500_levels_deep_comes_back_whole(bridge, app, directive):
    opening = "".join(f'{{"name": "n{level}", "children": [' for level in range(500))
    app.state.payload = (opening + "]}" * 500).encode()
    response = await bridge.execute(f"{{ canned {{ shelf {{ name children {directive} {{ name }} }} }} }}")
    names, level = [], [response["data"]["canned"]["shelf"]]
    while level:
        names.append(level[0]["name"])
        level = level[0]["children"]
    assert names == [f"n{level}" for level in range(500)] and not codes(response)


async def test_a_skipped_recursive_field_is_not_repeated(bridge, app):
    tree = node("a", node("b", node("c")))
    selection = "children { name children @skip(if: true) { name } }"
    assert await shelf(bridge, app, tree, selection) == {"children": [{"name": "b"}]}


async def test_the_deepest_answer_that_a_route_may_give_comes_back(bridge, app):
    app.state.payload = b"[" * 4094 + b"]" * 4094
    value, depth = (await bridge.execute("{ canned { untyped } }"))["data"]["canned"]["untyped"], 1
    while value:
        value, depth = value[0], depth + 1
    assert depth == 4094
