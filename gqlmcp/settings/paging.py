import re
from typing import Self

from pydantic import Field, field_validator, model_validator

from gqlmcp.settings.section import Section, Selector

POSITIONS = ("page", "offset", "cursor", "last_id")
_PATH_OF_ANOTHER_KIND = re.compile(r"^(\$\.|\$$|[./\s])|[.\s]$|\.\.|\[[\d*]*\]")
_BAD_HEADER = re.compile(r"header:(?! *[\w-]+$)", re.ASCII | re.IGNORECASE)


class PagingRule(Section):
    """Says how the reads that one selector matches are paged. What it leaves out is still inferred."""

    select: Selector
    page: str | None = Field(None, description="The parameter that takes a page number.")
    offset: str | None = Field(None, description="The parameter that takes a number of rows to skip.")
    cursor: str | None = Field(None, description="The parameter that takes the token from `next`.")
    last_id: str | None = Field(None, description="The parameter that takes the id of the last row read.")
    size: str | None = Field(None, description="The parameter that takes the number of rows in a page.")
    first: int | None = Field(None, ge=0, le=1, description="The first page number or offset: 0 or 1.")
    max_size: int | None = Field(None, gt=0, description="The largest page that the route gives.")
    rows: str | None = Field(None, description="The dotted path of the list in the answer.")
    next: str | None = Field(None, description="Where the next token or URL is: a path, or header:NAME.")
    total: str | None = Field(None, description="Where the number of all rows is: a path, or header:NAME.")
    more: str | None = Field(None, description="Where the has-more flag is: a path, or header:NAME.")
    off: bool = Field(False, description="Take one answer as the whole list.")

    @field_validator("rows", "next", "total", "more")
    @classmethod
    def _is_dotted(cls, path: str | None) -> str | None:
        if path and path.strip() and (_PATH_OF_ANOTHER_KIND.search(path) or _BAD_HEADER.match(path)):
            raise ValueError(f"write {path!r} as keys with dots between, as in data.items, or as header:NAME")
        return path

    @model_validator(mode="after")
    def _is_one_convention(self) -> Self:
        given = self.model_dump(exclude={"select"}, exclude_defaults=True)
        positions = [name for name in POSITIONS if name in given]
        if not given:
            raise ValueError(f"{self.select!r} needs a key such as page, offset, cursor, size or off")
        if self.off and len(given) > 1:
            raise ValueError(f"{self.select!r} has off = true, which goes with no other key")
        if len(positions) > 1:
            raise ValueError(f"{self.select!r} has {' and '.join(positions)}: keep one")
        if positions and self.size == given[positions[0]]:
            raise ValueError(f"{self.select!r} has {self.size!r} as both {positions[0]} and size: keep one")
        if blank := [name for name, value in given.items() if isinstance(value, str) and not value.strip()]:
            raise ValueError(f"{self.select!r} has an empty {blank[0]}: give it a name or leave it out")
        return self


class PagingSettings(Section):
    """Paging"""

    paging: tuple[PagingRule, ...] = Field((), description="Declare how a route pages, or switch that off.")
