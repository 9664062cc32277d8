"""Lines and columns of positions in a document."""

from graphql import Source, SourceLocation


class QuickSource(Source):
    """graphql-core walks the lines for every error that it makes, and one fault may be in each row."""

    def __init__(self, body: str) -> None:
        super().__init__(body)
        self._known: dict[int, SourceLocation] = {}

    def get_location(self, position: int) -> SourceLocation:
        if position not in self._known:
            before = self.body[:position]
            breaks = before.count("\n") + before.count("\r") - before.count("\r\n")
            column = position - max(before.rfind("\n"), before.rfind("\r"))
            self._known[position] = SourceLocation(breaks + 1, column)
        return self._known[position]


def locate(text: str, position: int) -> dict[str, int]:
    line, column = QuickSource(text).get_location(position)
    return {"line": line, "column": column}
