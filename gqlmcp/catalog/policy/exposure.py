"""Which operations write, and which are withheld."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from gqlmcp.catalog.model import Operation
from gqlmcp.catalog.openapi.endpoints import READ_METHODS
from gqlmcp.catalog.policy.selectors import select_any, select_tagged
from gqlmcp.settings.exposure import ExposureSettings

WRITES_OFF = "Writes are off."
WRITE_NOT_SELECTED = "It writes, and no --mutation-include selects it."


class Diagnosis(NamedTuple):
    reason: str
    fix: str


class Exposure:
    def __init__(
        self, operations: Sequence[Operation], hidden: Collection[Operation], settings: ExposureSettings
    ) -> None:
        self._settings = settings
        self._hidden = hidden
        self._included = select_any(settings.include, operations, "--include")
        self._excluded = select_any(settings.exclude, operations, "--exclude")
        self._tag_included = select_tagged(settings.include_tag, operations, "--include-tag")
        self._tag_excluded = select_tagged(settings.exclude_tag, operations, "--exclude-tag")
        self._mutations = select_any(settings.mutation_include, operations, "--mutation-include")
        self._reads = select_any(settings.read, operations, "--read")
        self._writes = select_any(settings.write, operations, "--write")
        self.accepted = select_any(settings.accept, operations, "--accept")

    def writes(self, operation: Operation) -> bool:
        if operation in self._writes:
            return True
        return operation.method not in READ_METHODS and operation not in self._reads

    def withholds(self, operation: Operation) -> Diagnosis | None:
        return self._filtered(operation) or (self._unwritable(operation) if self.writes(operation) else None)

    def _filtered(self, operation: Operation) -> Diagnosis | None:
        settings = self._settings
        if operation in self._excluded:
            return Diagnosis("--exclude selects it.", "Narrow --exclude.")
        if operation in self._tag_excluded:
            return Diagnosis("--exclude-tag matches one of its tags.", "Narrow --exclude-tag.")
        if settings.include and operation not in self._included:
            return Diagnosis("No --include selects it.", "Add it to --include.")
        if settings.include_tag and operation not in self._tag_included:
            return Diagnosis("No --include-tag matches its tags.", "Add one of its tags to --include-tag.")
        if operation in self._hidden and not settings.include_hidden:
            return Diagnosis("It is hidden from the app's document.", "Pass --include-hidden.")
        if operation.deprecated and settings.exclude_deprecated:
            return Diagnosis("It is deprecated.", "Drop --exclude-deprecated.")
        return None

    def _unwritable(self, operation: Operation) -> Diagnosis | None:
        if self._settings.mutation_include:
            if operation in self._mutations:
                return None
            return Diagnosis(
                WRITE_NOT_SELECTED, "Add it to --mutation-include, or to --read if it only reads."
            )
        if self._settings.allow_mutation:
            return None
        return Diagnosis(
            WRITES_OFF, "Pass --allow-mutation or --mutation-include, or --read if it only reads."
        )
