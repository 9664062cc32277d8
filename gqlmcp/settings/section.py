"""The base of each group of settings."""

from enum import Enum
from typing import Annotated

from pydantic import BaseModel, ConfigDict


class Picks(Enum):
    """Marks a list whose items must each pick something. With several services, in any one of them."""

    OPERATIONS = "operations"
    TAGS = "tags"
    VARIABLES = "variables of paths"


Selectors = Annotated[tuple[str, ...], Picks.OPERATIONS]


class Section(BaseModel):
    """A field's description is its help text; the class's docstring is its heading.

    A field that may hold a secret has `repr=False` or is a `SecretStr`, and no message shows its value.
    """

    model_config = ConfigDict(
        extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False, hide_input_in_errors=True
    )
