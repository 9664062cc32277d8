import pytest

from gqlmcp.catalog.paging.rows import rows_of
from tests.catalog.documents import TEXT, operation, ref, returning, thing

ROWS = {"type": "array", "items": ref("Row")}
WORDS = {"type": "array", "items": TEXT}


@pytest.mark.parametrize(
    ("schema", "at"),
    [
        (ROWS, ()),
        (thing(orders=ROWS, total=TEXT), ("orders",)),
        (thing(status=TEXT, data=thing(list=ROWS)), ("data", "list")),
        (thing(_embedded=thing(orders=ROWS)), ("_embedded", "orders")),
        (thing(orders=ROWS, links=ROWS, errors=ROWS, regions=WORDS), ("orders",)),
        (thing(data=ROWS, authors=ROWS), ("data",)),
        (thing(TableNames=WORDS), ("TableNames",)),
        ({"anyOf": [thing("data", data=ROWS), thing("total", data=ROWS, total=TEXT)]}, ("data",)),
        (thing(orders=ROWS, refunds=ROWS), None),
        (thing(id=TEXT, items=ROWS), None),
        (thing(data=thing(id=TEXT, items=ROWS)), None),
        (thing(tags=ROWS, **{f"field{number}": TEXT for number in range(20)}), None),
        (TEXT, None),
    ],
)
def test_the_rows_are_the_answer_or_the_one_list_in_its_envelope(schema, at):
    api = returning(schema, Row=thing(id=TEXT, lines=WORDS))
    rows = rows_of(operation(api, "x").result.shape, api.catalog.objects)
    assert (rows and rows.at) == at
