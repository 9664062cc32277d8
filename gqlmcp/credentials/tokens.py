"""A bearer token that changes while the server runs. Any thread or event loop may ask for it."""

import re
from abc import ABC, abstractmethod
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path

from gqlmcp.credentials.files import Watched, read_file
from gqlmcp.errors import SettingsError
from gqlmcp.settings.files import decode

MAX_TOKEN_BYTES = 65536
TOKENS_HIDDEN = 16
"""How many of the latest tokens are kept out of answers and logs."""

is_token = re.compile(rf"[!-~]{{1,{MAX_TOKEN_BYTES}}}").fullmatch


@dataclass(frozen=True, slots=True)
class NoToken:
    problem: str
    """The cause and the fix, fit for a caller to see."""
    passing: bool = False
    """A later try may succeed with the same settings."""


class Token(ABC):
    flag: str
    """The setting that it comes from."""
    recent: tuple[str, ...] = ()

    @abstractmethod
    def get(self) -> "str | Future[str | NoToken]":
        """The token; or, if it must be fetched first, the one fetch that all who ask meanwhile share."""

    @abstractmethod
    def refused(self, token: str) -> bool:
        """The service has answered 401 to it. True if `get` is now worth another try."""

    def accepted(self, token: str) -> None:  # noqa: B027
        """The service has answered it with something other than 401."""

    def check(self) -> None:  # noqa: B027
        """Raises UsageError for settings that can give no token."""

    def _remember(self, token: str) -> None:
        if self.recent[-1:] != (token,):
            self.recent = (*self.recent, token)[-TOKENS_HIDDEN:]


class TokenFile(Token):
    flag = "--upstream-token-file"

    def __init__(self, path: Path) -> None:
        self._path = path
        self._file = Watched([path], self._read)

    def get(self) -> str:
        return self._file.get()

    def refused(self, token: str) -> bool:
        # A file's times are too coarse to show every change.
        return self._file.get(anew=True) != token

    def check(self) -> None:
        self.get()

    def _read(self) -> str:
        label = f"{self.flag} {self._path}"
        text = decode(read_file(self.flag, self._path, 4 * MAX_TOKEN_BYTES), label)
        token = re.sub(r"(?i)^bearer\s+", "", text.strip())
        if not is_token(token) or token[0] in "\"'{":
            found = "must hold the token alone, on one line and with no quotes" if token else "is empty"
            raise SettingsError(f"{label} {found}.")
        self._remember(token)
        return token
