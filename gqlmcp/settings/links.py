from typing import Any, Self

from pydantic import Field, model_validator

from gqlmcp.settings.section import Section


class BatchRule(Section):
    """A read that gives a link's answers for many ids at once."""

    operation: str = Field(description="The read to call: 'METHOD /path' or its name.")
    argument: str = Field(description="The parameter or body.KEY that takes the list of ids.")
    key: str = Field("id", description="The dotted path of the id in each row.")
    size: int | None = Field(None, ge=1, description="Send no more ids than this in one call.")


class LinkRule(Section):
    """Adds, renames or removes one link field."""

    type: str = Field(description="The GraphQL type that holds the link.")
    field: str = Field(description="The link's name.")
    operation: str | None = Field(None, description="The read to call: 'METHOD /path' or its name.")
    arguments: dict[str, str] = Field(
        default_factory=dict,
        description="Each parameter or body.KEY to fill, with the dotted path of its value in the object.",
    )
    constants: dict[str, Any] = Field(default_factory=dict, description="Arguments that get a fixed value.")
    batch: BatchRule | None = Field(
        None, description="A read for many ids at once: { operation, argument, key, size }."
    )
    rename: str | None = Field(None, description="A new name for an inferred or declared link.")
    remove: bool = Field(False, description="Drop an inferred or declared link.")

    @model_validator(mode="after")
    def _does_one_thing(self) -> Self:
        if (self.operation is not None) + (self.rename is not None) + self.remove != 1:
            raise ValueError(f"{self.type}.{self.field} needs exactly one of operation, rename and remove")
        if self.operation is None and (self.arguments or self.constants or self.batch):
            raise ValueError(
                f"{self.type}.{self.field} has arguments, constants or a batch, which need an operation"
            )
        return self


class LinkSettings(Section):
    """Links"""

    infer_links: bool = Field(True, description="Add a link wherever a name proves one.")
    links: tuple[LinkRule, ...] = Field((), description="Add, rename or remove links.")
