"""Which operations write, and which are withheld."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from gqlmcp.catalog.model import Operation, Status
from gqlmcp.catalog.openapi.endpoints import READ_METHODS
from gqlmcp.catalog.policy.actions import plain_action
from gqlmcp.catalog.policy.selectors import has_tag, matches, select, select_any, select_tagged
from gqlmcp.errors import SettingsError
from gqlmcp.settings.exposure import ExposureSettings

WRITES_OFF = "Writes are off."
WRITE_NOT_SELECTED = "It writes, and no --mutation-include selects it."
MEND_REFERENCE = "Mend the $ref, in the document or with --overlay."


class Diagnosis(NamedTuple):
    reason: str
    fix: str


def marked(operation: Operation, status: Status, finding: Diagnosis) -> Operation:
    return replace(operation, status=status, reason=finding.reason, fix=finding.fix)


class Exposure:
    def __init__(
        self,
        operations: Sequence[Operation],
        hidden: Collection[Operation],
        settings: ExposureSettings,
        top: ExposureSettings | None = None,
    ) -> None:
        """`top` is the top level above a service's `settings`. An operation must pass both."""
        self._levels = [settings] if top is None else [top, settings]
        self._settings = settings
        self._hidden = hidden
        select_any(settings.include, operations, "--include")
        self._excluded = select_any(settings.exclude, operations, "--exclude")
        select_tagged(settings.include_tag, operations, "--include-tag")
        self._tag_excluded = select_tagged(settings.exclude_tag, operations, "--exclude-tag")
        select_any(settings.mutation_include, operations, "--mutation-include")
        self._reads = select_any(settings.read, operations, "--read")
        self._writes = select_any(settings.write, operations, "--write")
        self._accepted = select_any(settings.accept, operations, "--accept")
        self._confirmed = select_any(settings.confirm, operations, "--confirm")
        self._scopes = [
            (set(select(one.select, operations, "[[access]]")), one.scopes) for one in settings.access
        ]
        # One of the top level may be about the writes of another service.
        for selector in (one for one in settings.confirm if top is None or one not in top.confirm):
            if not any(self.classified(one).writes for one in select(selector, operations, "--confirm")):
                raise SettingsError(
                    f"--confirm {selector!r} selects only reads, which are never approved. "
                    "If one changes something, make it a write with --write."
                )

    def classified(self, outline: Operation) -> Operation:
        """The operation as a read or a write, and withheld if the settings leave it out."""
        is_read, is_write = outline in self._reads, outline in self._writes
        acts = None if is_read or is_write else plain_action(outline)
        writes = is_write or bool(acts) or not (is_read or outline.method in READ_METHODS)
        operation = replace(
            outline, writes=writes, acts=acts, confirmed_read=is_read, accepted=outline in self._accepted
        )
        if self._confirmed or self._scopes:
            scopes = frozenset(scope for chosen, own in self._scopes if outline in chosen for scope in own)
            operation = replace(
                operation, scopes=scopes, needs_approval=writes and outline in self._confirmed
            )
        finding = self._filtered(outline) or (self._unwritable(outline, acts) if writes else None)
        return marked(operation, "withheld", finding) if finding else operation

    def _filtered(self, operation: Operation) -> Diagnosis | None:
        settings = self._settings
        if operation in self._excluded:
            return Diagnosis("--exclude selects it.", "Narrow --exclude.")
        if operation in self._tag_excluded:
            return Diagnosis("--exclude-tag matches one of its tags.", "Narrow --exclude-tag.")
        for level in self._levels:
            if level.include and not any(matches(one, operation) for one in level.include):
                return Diagnosis("No --include selects it.", "Add it to --include.")
            if level.include_tag and not any(has_tag(one, operation) for one in level.include_tag):
                return Diagnosis(
                    "No --include-tag matches its tags.", "Add one of its tags to --include-tag."
                )
        if operation in self._hidden and not settings.include_hidden:
            return Diagnosis("It is hidden from the app's document.", "Pass --include-hidden.")
        if operation.deprecated and settings.exclude_deprecated:
            return Diagnosis("It is deprecated.", "Drop --exclude-deprecated.")
        return None

    def _unwritable(self, operation: Operation, acts: str | None) -> Diagnosis | None:
        """A level that says nothing of writes leaves them to the other."""
        said = [
            one for one in self._levels if one.mutation_include or "allow_mutation" in one.model_fields_set
        ]
        refusing = [level for level in said if not _allows(level, operation)]
        if said and not refusing:
            return None
        if refusing and refusing[0].mutation_include:
            reason, fix = WRITE_NOT_SELECTED, "Add it to --mutation-include, or to --read if it only reads."
        else:
            reason, fix = (
                WRITES_OFF,
                "Pass --allow-mutation or --mutation-include, or --read if it only reads.",
            )
        return Diagnosis(f"{acts} {reason}" if acts else reason, fix)


def _allows(level: ExposureSettings, write: Operation) -> bool:
    if level.mutation_include:
        return any(matches(selector, write) for selector in level.mutation_include)
    return level.allow_mutation
