"""Documents as people save them."""

import json

import pytest

from gqlmcp import TargetError
from tests.source.helpers import document, load, write

HEAD = "openapi: 3.0.3\n"
CLEAN = document(info={"title": "Café ☕", "version": "1"})
AS_JSON = json.dumps(CLEAN, ensure_ascii=False, indent=2)
AS_YAML = "openapi: 3.1.0\ninfo:\n  title: Café ☕\n  version: '1'\npaths: {}\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("api.json", AS_JSON),
        ("api.yaml", AS_JSON),
        ("api", AS_YAML),
        ("api.YML", f"%YAML 1.2\n---\n# note\n{AS_YAML}---\n"),
    ],
)
def test_encoding_line_ends_and_name_do_not_matter(tmp_path, name, text, encoding):
    assert load(write(tmp_path, {name: text.replace("\n", "\r\n").encode(encoding)})).document == CLEAN


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("[NO, on, y, 2024-01-31, 12:30, 1_000, =]", ["NO", "on", "y", "2024-01-31", "12:30", "1_000", "="]),
        ("[true, False, ~, null, '1', !!str 2, !!int '3']", [True, False, None, None, "1", "2", 3]),
        ("[012, 0o12, 0x1F, 1e3, -.5, .inf]", [12, 10, 31, 1000.0, -0.5, float("inf")]),
        (str(2**70), 2**70),
        ("{200: a, 1.10: b, true: c, null: d}", {"200": "a", "1.10": "b", "true": "c", "null": "d"}),
        ("[&a {x: 1, y: 2}, {y: 3, <<: *a}]", [{"x": 1, "y": 2}, {"x": 1, "y": 3}]),
        ("|\n  \tindented\n", "\tindented\n"),
        ("one\u2028line\x99", "one\u2028line\x99"),
        ("!!python/name:os.getcwd text", "text"),
    ],
)
def test_yaml_has_its_1_2_meaning(tmp_path, text, value):
    assert load(write(tmp_path, {"api.yaml": f"{HEAD}x-value: {text}"})).document["x-value"] == value


def test_json_from_lax_writers_is_read(tmp_path):
    text = r'{"openapi": 3.1, "x-value": [Infinity, "cut \ud83d", "\ud83d\ude00 \\ud83d"]}'
    loaded = load(write(tmp_path, {"api.json": text})).document
    assert loaded == {"openapi": "3.1", "x-value": [float("inf"), "cut \ufffd", "😀 \\ud83d"]}


ALIASES = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("api.json", '{"swaggerVersion": "1.2"}', "Swagger '1.2', and gqlmcp reads 2.0"),
        ("api.yaml", "openapi: 4.0.0", "reads 3.0, 3.1 and 3.2"),
        ("api.json", "\n<!DOCTYPE html><html>", "HTML"),
        ("api.json", " \n", "is empty"),
        ("api.json", '{"name": "left-pad"}', "not an OpenAPI document.*'name'"),
        ("api.yaml", "- 1", "not an OpenAPI document"),
        ("api.json", '{"openapi": "3.1.0",\n "paths": {', "not valid JSON.*line 2"),
        ("api.json", '{"openapi": "3.1.0", "paths": [1]}', "`paths` must map"),
        ("api.json", '{"openapi": "3.1.0",\n}', "Remove the comma"),
        ("api.json", '// mine\n{"openapi": "3.1.0"}', "no comments"),
        ("api.yaml", f"```yaml\n{HEAD}```", "Markdown fence"),
        ("api.yaml", "openapi:\xa03.0.3\ninfo: {}", "no-break spaces"),
        ("api.json", "[" * 50_000, "nests too deeply"),
        ("api.yaml", HEAD.encode() + "info: Café".encode("cp1252"), "line 2.*Save it as UTF-8"),
        ("api.yaml", HEAD + "info:\n\ttitle: x", "line 3.*spaces, not tabs"),
        ("api.yaml", HEAD + "paths:\n  /a: {}\n  /a: {}", "line 4.*'/a' appears twice"),
        ("api.yaml", HEAD + "---\n" + HEAD, "more than one document"),
        ("api.yaml", HEAD + "a: &a [*a]", r"alias \*a"),
        ("api.yaml", HEAD + "a: " + "[" * 500, "nests deeper"),
        ("api.yaml", HEAD + ALIASES, "aliases make it"),
        ("api.yaml", HEAD + f"a: &a {'x' * 10_000}\nb: [{'*a,' * 10_000}]", "aliases make it"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_gets_a_message_that_names_the_cause(tmp_path, name, text, message):
    with pytest.raises(TargetError, match=message):
        load(write(tmp_path, {name: text}))


def test_the_size_limit_covers_all_the_files_of_a_document(tmp_path):
    path = write(
        tmp_path, {"api.json": document(paths={"/a": {"$ref": "a.json"}}), "a.json": {"x": "." * 900}}
    )
    with pytest.raises(TargetError, match="--max-openapi-bytes"):
        load(path, max_openapi_bytes=1000)
