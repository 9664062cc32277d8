import pytest

from gqlmcp.catalog.shapes import Anything, Scalar
from gqlmcp.upstream.response.streams import Events, JsonLines, JsonSequence, RawLines


@pytest.mark.parametrize(
    ("make", "body", "expected"),
    [
        (lambda: JsonLines(9), '\ufeff"é\u2028"\r\n\n{"a": 1}\n2', ["é\u2028", {"a": 1}, 2]),
        (lambda: Events(9, Anything()), "\ufeffdata:é\r\ndata\r\n\r\n:ping\n\ndata: 1\r\r", ["é\n", 1]),
        (lambda: Events(9, Scalar(kind="string")), 'id: 1\ndata: "a"\n\ndata: 1\n\n', ["a", "1"]),
        (lambda: Events(9, Anything()), "data: 1\r\n\r\ndata: 2\r\n", [1]),
        (lambda: JsonSequence(9), '\x1e{"a":\r\n1}\n\x1e\x1e12\x1e{"b\x1e[]\x1e3\n\x1e45', [{"a": 1}, [], 3]),
        (lambda: RawLines(9), "\r\ndata: é\r\n\r\nid", "\r\ndata: é\r\n\r\nid"),
    ],
)
def test_items_do_not_depend_on_where_chunks_end(make, body, expected):
    data = body.encode()
    for size in range(1, len(data) + 1):
        stream = make()
        for start in range(0, len(data), size):
            stream.feed(data[start : start + size])
        stream.finish()
        assert stream.value() == expected
