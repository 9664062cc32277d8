"""A slice of SDL that keeps within a size: operations first, then the most useful members of their types."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count

from graphql import GraphQLField, GraphQLNamedType, GraphQLUnionType, get_named_type

from gqlmcp.catalog.policy.suggestions import really_writes
from gqlmcp.discovery.lists import Path, is_ordering, paging_arguments, total_of
from gqlmcp.discovery.render.member_scores import ASKED_FOR, Interest
from gqlmcp.discovery.render.outline import Member, Outline, sketch, worth_showing
from gqlmcp.discovery.render.text import size
from gqlmcp.discovery.search.words import name_terms
from gqlmcp.discovery.tree import TreeEntry
from gqlmcp.schema.notes import mentions
from gqlmcp.schema.printing import print_signature

# A weight says how well an operation matches the task, and a worth how useful a member is. Both run from 0
# to 1. A member is core if its operation cannot be used without it, and all core members are shown first.
_CORE = 1.0
"""Added to the worth of a core member, which puts it ahead of all others."""
_CORE_MEMBERS = 3
_BEST, _BEST_FIELDS = 0.8, 14
"""A hit of this weight or more has 14 core fields in its result, and its paging arguments are core."""
_STRONG = 0.5
"""A hit of this weight or more has its summary, and its three best optional inputs are core."""
_FAINT = 0.25
"""Nothing of a hit under this weight is core, so its types are shown only if there is room left."""
_REPEATED = 0.4
"""What an optional argument keeps of its worth for each better hit that has it too."""
_WEAK_MEMBERS = 24
_SMALL = 130
"""Up to this many bytes, a type is shown whole or not at all."""


@dataclass(frozen=True, slots=True)
class _Offer:
    """Something that may be shown if there is room: a member, or else its note or a hit's summary."""

    outline: Outline
    place: int | None
    """The member's place in the outline. None for a scalar, which has no members."""
    worth: float
    core: bool = False
    main: bool = False
    """An input that the task is likely to use, or the likeliest place of a result's rows."""
    note: bool = False
    text: str = ""
    """A note that is the operation's, and no member's."""
    brief: TreeEntry | None = None


class SdlBudget:
    def __init__(self, interest: Interest, paths: bool = False) -> None:
        """With `paths`, the group types above each operation are shown. Without, a comment has its path."""
        self.size = 0
        self._interest = interest
        self._outlines = interest.outlines
        self._paths = paths
        self._groups: dict[str, list[TreeEntry]] = {}
        self._steps: defaultdict[str, dict[str, str]] = defaultdict(dict)
        self._shown: dict[Outline, set[int]] = {}
        self._notes: defaultdict[Outline, dict[str, list[str]]] = defaultdict(dict)
        """Each note, with the names of the members that share it. An operation's own note has none."""
        self._offered: dict[Outline, tuple[bool, float]] = {}
        self._queue: list[tuple[float, int, _Offer]] = []
        self._order = count()
        self._pins: defaultdict[Outline, set[str]] = defaultdict(set)
        self._briefed: set[TreeEntry] = set()
        self._arguments_seen: Counter[str] = Counter()
        self._noted: set[tuple[str, str, str]] = set()

    def pin(self, holder: GraphQLField | GraphQLNamedType, path: Path) -> None:
        """Show the members on this path first. It starts among a field's arguments or a type's members."""
        if isinstance(holder, GraphQLUnionType):
            for member in holder.types:
                self.pin(member, path)
            return
        outline = self._outlines.of(holder)
        for one in outline.members:
            if path and one.name == path[0]:
                self._pins[outline].add(one.name)
                if one.type:
                    self.pin(one.type, path[1:])

    def add(self, entry: TreeEntry, weight: float, limit: int, types: bool = True) -> bool:
        """Show an operation with its required arguments, if the slice then keeps within `limit`."""
        arguments = self._outlines.of(entry.field)
        needed = {place for place, member in enumerate(arguments.members) if member.required}
        steps = [step for step in entry.steps if self._paths and step[1] not in self._steps.get(step[0], ())]
        holders = {entry.holder, *(step[0] for step in steps)} - self._groups.keys()
        if self._paths or weight >= _STRONG:
            self._briefed.add(entry)
        cost = sum(size(line) + 1 for line in self._operation(entry, needed))
        cost += len("()") + _mark(arguments) if len(needed) < len(arguments.members) else 0
        cost += sum(len(f"type {holder} {{\n}}\n") for holder in holders)
        cost += sum(len(f"  {name}: {type_}\n") for _, name, type_ in steps)
        if self.size + cost > limit:
            return False
        self.size += cost
        for holder, name, type_ in steps:
            self._groups.setdefault(holder, [])
            self._steps[holder][name] = type_
        self._groups.setdefault(entry.holder, []).append(entry)
        self._shown[arguments] = needed
        self._offer_operation(entry, weight, types)
        return True

    def offer_result(self, field: GraphQLField, weight: float) -> None:
        """Let an operation's result compete for the room that `fill` has."""
        self._offer_types((get_named_type(field.type), *mentions(field)), weight, core=weight >= _FAINT)

    def offer_beneath(self, holder: GraphQLNamedType | GraphQLField) -> None:
        """Offer the types that a type's members or a field's arguments name, but never the holder itself."""
        outline = self._outlines.of(holder)
        self._offered[outline] = (True, float("inf"))
        for member in outline.members:
            self._offer_types(member.types, member.worth, core=member.required or member.payload)

    def fill(self, limit: int, least: float = 0, types: bool = True) -> None:
        """Show offers, best first, while they fit. One worth under `least` may only add to a shown type."""
        while self._queue and limit - self.size > len("a: B"):
            offer = heapq.heappop(self._queue)[2]
            if offer.worth < least and not offer.core and (offer.note or offer.outline not in self._shown):
                continue
            if offer.brief:
                self._show_brief(offer.brief, limit)
            elif offer.note:
                self._show_note(offer, limit)
            elif self._show(offer, limit) and types and offer.place is not None:
                self._follow(offer, offer.outline.members[offer.place])

    def lines(self) -> Iterator[str]:
        for holder, entries in self._groups.items():
            yield f"type {holder} {{"
            yield from (f"  {name}: {type_}" for name, type_ in self._steps[holder].items())
            for entry in entries:
                arguments = self._outlines.of(entry.field)
                comment, signature = self._operation(entry, self._shown[arguments])
                yield from filter(None, (comment, *self._note_lines(arguments)))
                yield signature + _remark(arguments, self._shown[arguments])
            yield "}"
        for outline, places in self._shown.items():
            if outline.keyword:
                yield from self._note_lines(outline)
                yield _definition(outline, places) + _remark(outline, places)

    def _note_lines(self, outline: Outline) -> Iterator[str]:
        return (_note(outline, text, names) for text, names in self._notes[outline].items())

    def _operation(self, entry: TreeEntry, places: set[int]) -> tuple[str, str]:
        members = self._outlines.of(entry.field).members
        arguments = ", ".join(members[place].text for place in sorted(places))
        path = "" if self._paths else entry.operation.field
        brief = entry.brief if entry in self._briefed else ""
        facts = "; ".join(filter(None, (brief, entry.paging_mark, sketch(entry.field))))
        about = ": ".join(filter(None, (path, facts)))
        signature = print_signature(entry.operation.name, arguments, entry.field)
        return f"  # {about}" if about else "", f"  {signature}"

    def _offer_operation(self, entry: TreeEntry, weight: float, types: bool) -> None:
        arguments = self._outlines.of(entry.field)
        for path in paging_arguments(entry.operation):
            self.pin(entry.field, path)
        if total := total_of(entry.operation, entry.field):
            self.pin(get_named_type(entry.field.type), total.path)
        self._offer_members(arguments, weight, core=weight >= _FAINT)
        if not self._paths:
            self._arguments_seen.update(member.text for member in arguments.members if not member.required)
        if weight >= _STRONG and not self._paths and entry.argument_note:
            self._push(_Offer(arguments, None, weight, core=True, note=True, text=entry.argument_note))
        if entry.brief and entry not in self._briefed:
            self._push(_Offer(arguments, None, 2 * weight, brief=entry))
        if types:
            # A write's inputs matter more than all the fields of what it returns.
            changes = really_writes(entry.operation)
            self.offer_result(entry.field, min(weight, _STRONG) if changes else weight)

    def _offer_types(self, types: Iterable[GraphQLNamedType | None], weight: float, core: bool) -> None:
        for place, type_ in enumerate(filter(None, map(worth_showing, filter(None, types)))):
            self._offer_members(self._outlines.of(type_), weight * 0.8**place, core and not place)

    def _offer_members(self, outline: Outline, weight: float, core: bool) -> None:
        if self._offered.get(outline, (False, -1)) >= (core, weight):
            return
        self._offered[outline] = (core, weight)
        if not outline.members and outline.keyword:
            self._push(_Offer(outline, None, weight, core))
        worths = self._worths(outline)
        most = _core_members(outline, weight) + (len(self._pins[outline]) if weight >= _BEST else 0)
        best = heapq.nlargest(most if core else 0, range(len(worths)), key=worths.__getitem__)
        if outline.takes_input:
            main = {place for place, worth in enumerate(worths) if worth > ASKED_FOR and weight >= _FAINT}
        else:
            main = set([place for place in best if outline.members[place].type][:1])
        for place in self._places_to_offer(worths, weight):
            member = outline.members[place]
            vital = place in best or (core and (member.required or (member.payload and not outline.keyword)))
            self._push(_Offer(outline, place, weight * worths[place], vital, place in main))

    def _places_to_offer(self, worths: list[float], weight: float) -> Iterable[int]:
        """A search has no room for the hundredth filter of a weak hit, so that is not even queued."""
        if self._paths or weight >= _STRONG or len(worths) <= _WEAK_MEMBERS:
            return range(len(worths))
        return sorted(heapq.nlargest(_WEAK_MEMBERS, range(len(worths)), key=worths.__getitem__))

    def _worths(self, outline: Outline) -> list[float]:
        """A signature first leaves out what better hits have too, but its paging stays before its filters."""
        worths = self._interest.worths(outline, self._pins[outline])
        if outline.keyword:
            return worths
        for place, member in enumerate(outline.members):
            seen = self._arguments_seen.get(member.text)
            if seen and member.name not in self._pins[outline] and not is_ordering(member.name):
                worths[place] *= _REPEATED**seen
        return worths

    def _push(self, offer: _Offer) -> None:
        heapq.heappush(self._queue, (-offer.worth - _CORE * offer.core, next(self._order), offer))

    def _show(self, offer: _Offer, limit: int) -> bool:
        outline, members = offer.outline, offer.outline.members
        shown = self._shown.get(outline)
        if shown is None:
            room = _SMALL if outline.keyword != "type" or offer.worth >= _STRONG else _SMALL // 2
            room *= 2 if outline.keyword == "enum" else 1  # Some of its values would pass for all.
            small = len(members) < room and sum(len(member.text) + 1 for member in members) <= room
            # An input type that lacks a required field would lead to a refused query.
            new = {p for p, member in enumerate(members) if small or member.required or p == offer.place}
            cost = size(_definition(outline, new)) + size(_remark(outline, set())) + 1
        elif offer.place is None or offer.place in shown:
            return True
        else:
            new, cost = {offer.place}, size(members[offer.place].text) + len(_separator(outline))
        if members and len(new) + len(shown or ()) == len(members):
            cost -= _mark(outline)
        if self.size + cost > limit:
            return False
        self.size += cost
        self._shown.setdefault(outline, set()).update(new)
        return True

    def _follow(self, offer: _Offer, member: Member) -> None:
        """Offer what a shown member leads to: its type and, for an input, what its author says of it."""
        outline = offer.outline
        pinned = member.name in self._pins[outline]
        carries = member.payload or member.required or outline.keyword == "union" or pinned
        core = offer.core and carries and (member.required or offer.main or offer.worth >= _STRONG)
        worth = offer.worth * (1 if carries else _fading(offer))
        self._offer_types(member.types, worth, core)
        if member.mentioned:
            self._push(_Offer(outline, offer.place, worth, core, note=True))
        elif pinned and member.note and outline.keyword == "type":
            self._push(_Offer(outline, offer.place, worth, offer.core, note=True))
        elif (member.required or not (outline.keyword or pinned)) and _says_more(member):
            self._push(_Offer(outline, offer.place, worth * (0.45 if member.required else 0.2), note=True))

    def _show_note(self, offer: _Offer, limit: int) -> None:
        outline, notes = offer.outline, self._notes[offer.outline]
        member = outline.members[offer.place or 0]
        text, name = (offer.text, "") if offer.text else (member.note, member.name)
        names = list(filter(None, (*notes.get(text, ()), name)))
        before = size(_note(outline, text, notes[text])) + 1 if text in notes else 0
        cost = size(_note(outline, text, names)) + 1 - before
        if (outline.name, name, text) not in self._noted and self.size + cost <= limit:
            self.size += cost
            self._noted.add((outline.name, name, text))
            notes[text] = names

    def _show_brief(self, entry: TreeEntry, limit: int) -> None:
        if self.size + (cost := size(f": {entry.brief}")) <= limit:
            self.size += cost
            self._briefed.add(entry)


def _core_members(outline: Outline, weight: float) -> int:
    if weight >= _BEST and outline.keyword == "type":
        return _BEST_FIELDS
    return _CORE_MEMBERS if weight >= _STRONG else {"": 0, "input": 1}.get(outline.keyword, _CORE_MEMBERS)


def _fading(offer: _Offer) -> float:
    """The share of a member's worth that its type gets. In an input with few members, each is likely used."""
    if not offer.outline.takes_input:
        return 0.45
    return 0.95 if offer.main or len(offer.outline.members) <= _CORE_MEMBERS else 0.55


def _says_more(member: Member) -> bool:
    return len(set(name_terms(member.note)) - set(name_terms(member.name))) > 2


def _note(outline: Outline, text: str, names: list[str]) -> str:
    start = f"# {outline.name}." if outline.keyword else "  #   "
    return f"{start}{', '.join(names)}: {text}" if names else start + text


def _mark(outline: Outline) -> int:
    """The bytes that are set aside for `# +12 more`."""
    return len(f" # +{len(outline.members)} more")


def _separator(outline: Outline) -> str:
    return {"": ", ", "union": " | "}.get(outline.keyword, " ")


def _definition(outline: Outline, places: set[int]) -> str:
    members = _separator(outline).join(outline.members[place].text for place in sorted(places))
    body = {"scalar": "", "union": f" = {members}"}.get(outline.keyword, f" {{ {members} }}")
    return f"{outline.keyword} {outline.name}{body}"


def _remark(outline: Outline, places: set[int]) -> str:
    missing = len(outline.members) - len(places)
    return "".join(f" # {part}" for part in (missing and f"+{missing} more", outline.remark) if part)
