import pytest

from gqlmcp import Bridge, SettingsError
from tests.engine.library import message

SAVED = """# A file header.

# One book,
# by its id.
query OneBook(
  # The book's id.
  $id: Int!
) { books { get_book(book_id: $id) { ...Short } } }

mutation AddAuthor { authors { add_author(name: "x") } }
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "books.graphql").write_text(SAVED, encoding="utf-8-sig", newline="\r\n")
    (tmp_path / "parts.graphql").write_text("fragment Short on Book { title }")
    (tmp_path / "later.graphql").write_text("# query Later { ... }")
    return tmp_path


def test_operations_are_loaded_with_their_comments(app, folder):
    saved = Bridge(app, saved_operations=folder, allow_mutation=True).engine.saved
    assert saved["OneBook"].description == "One book,\nby its id." and saved["AddAuthor"].writes
    assert [(v.name, v.required, v.description) for v in saved["OneBook"].variables] == [
        ("id", True, "The book's id.")
    ]


@pytest.mark.parametrize("writes", [{}, {"mutation_include": ["add_book"]}])
def test_a_mutation_whose_write_is_off_is_withheld(app, folder, writes):
    engine = Bridge(app, saved_operations=folder, **writes).engine
    assert list(engine.saved) == ["OneBook"] and engine.withheld_saved == ("AddAuthor",)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("\nquery Bad { books { nope } }", r"bad\.graphql:2.*nope"),
        *(
            (
                f"query Bad{declared} {{ books {{ get_book(book_id: $id) @each(in: $id) {{ id }} }} }}",
                "as a list",
            )
            for declared in ("", "($id: Int!)")
        ),
        ("query Bad {", r"bad\.graphql:1: Syntax"),
        ("{ __typename }", "Only named"),
        ("query OneBook { __typename }", "defined twice"),
        ('query Bad { books { list_books @sort(by: "nope") { id } } }', "no field 'nope'"),
    ],
)
def test_a_bad_file_is_named(app, folder, text, said):
    (folder / "bad.graphql").write_text(text)
    with pytest.raises(SettingsError, match=said):
        _ = Bridge(app, saved_operations=folder).engine


async def test_only_saved_refuses_every_other_document(app, calls, folder):
    (folder / "first.graphql").write_text("query First { books { get_book(book_id: 1) { id } } }")
    bridge = Bridge(app, saved_operations=folder, only_saved=True)
    first = "query First {\n books { get_book(book_id: %d) { id } } }"
    assert "errors" not in await bridge.execute(first % 1)
    assert "errors" not in await bridge.execute("", {"id": 3}, operation_name="OneBook")
    for other in (first % 2, "{ __schema { types { name } } }"):
        assert "only its saved operations" in message(await bridge.execute(other))
    assert calls == ["GET /books/1", "GET /books/3"]


async def test_an_unknown_name_is_told_the_known_ones(app, folder):
    response = await Bridge(app, saved_operations=folder).execute("", operation_name="OneBok")
    assert "No saved operation" in message(response) and "OneBook" in message(response)
