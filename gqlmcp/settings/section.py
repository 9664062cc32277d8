"""The base of each group of settings."""

from enum import Enum
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, SecretStr


class Picks(Enum):
    """What each item of a list must match. With several services, a match in one of them is enough."""

    OPERATIONS = "operations"
    TAGS = "tags"
    VARIABLES = "variables of paths"


Selector = Annotated[str, Field(description="A path glob, 'METHOD glob' or an operation's name.")]
Selectors = Annotated[tuple[str, ...], Picks.OPERATIONS]


class Section(BaseModel):
    """A field's description is its help text; the class's docstring is its heading.

    A field that may hold a secret has `repr=False` or is a `SecretStr`, and no message shows its value.
    """

    model_config = ConfigDict(
        extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False, hide_input_in_errors=True
    )


def revealed(value: Any) -> Any:
    """The text of a secret, for a validator. Any other value is unchanged."""
    return value.get_secret_value() if isinstance(value, SecretStr) else value
