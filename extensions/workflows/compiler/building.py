"""Collects places and components, and gives each component a role."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec import structs

from geeg.extensions.workflows.computations.messages import Ask
from geeg.extensions.workflows.computations.step import Step, codes_in
from geeg.extensions.workflows.plan import NOTHING, Component, Template, pack


class Shared(NamedTuple):
    """The token with the variables that a flow's branches race for."""

    place: str
    slots: list[str]


@dataclass(eq=False)
class Draft:
    name: str
    inputs: list[Template]
    outcomes: list[list[str]]
    step: Step | None
    role: str | None
    """With None, it is that of whatever puts tokens on `beside`."""
    beside: str
    rank: int = 0
    """Of rivals, the lower goes first."""
    computation: tuple[str, bytes] = ("forward", NOTHING)
    """If it has no step."""
    follows_faults: bool = False
    """Whether it runs only after a fault. Of any other's several outcomes, the last is that for a fault."""
    cuts_a_step: bool = False
    supposed: list[list[str]] = field(default_factory=list)
    """Outcomes that the net has, and its computation never chooses."""


class Builder:
    def __init__(self, reserved: Iterable[str]) -> None:
        self.drafts: list[Draft] = []
        self.outside: set[str] = set()
        """The places whose tokens belong to no instance's control: requests and replies."""
        self.signals: set[str] = set()
        """The places that parallel branches read and put back."""
        self.late: set[str] = set()
        """The places with a choice that leaves a trace until a scope ends. A search does best to wait for that."""
        self._names: Counter[str] = Counter(reserved)

    def name(self, wanted: str) -> str:
        name = wanted
        while self._names[name]:
            self._names[wanted] += 1
            name = f"{wanted} {self._names[wanted]}"
        self._names[name] += 1
        return name

    def place(self, label: str, what: str, kind: set[str] | None = None) -> str:
        place = self.name(f"{label}:{what}")
        if kind is not None:
            kind.add(place)
        return place

    def add(
        self,
        name: str,
        inputs: Sequence[str | Template],
        outcomes: Sequence[Sequence[str]],
        step: Step | None = None,
        role: str | None = None,
        *,
        shared: Sequence[Shared] = (),
        beside: str = "",
        rank: int = 0,
    ) -> Draft:
        """It takes those of the `shared` tokens that its step needs. Then it is at the owner, which all can rely on."""
        touched = step.touches() if step and shared else set()
        if needed := [each for each in shared if not touched.isdisjoint(each.slots)]:
            assert step
            step, role = structs.replace(step, shared=[each.slots for each in needed]), ""
        places = [each.place for each in needed]
        templates = [Template(each) if isinstance(each, str) else each for each in (*inputs, *places)]
        sides = [[*outcome, *places] for outcome in outcomes]
        self.drafts.append(Draft(self.name(name), templates, sides, step, role, beside or templates[0].place, rank))
        return self.drafts[-1]

    def finish(self) -> list[tuple[Draft, Component]]:
        """Parts were added from the end of the process to its start."""
        drafts = self.drafts[::-1]
        drafts.sort(key=lambda draft: draft.rank)
        _give_roles(drafts)
        _travel_light(drafts)
        return [(draft, _component(draft)) for draft in drafts]


def has_function(step: Step | None) -> bool:
    return any(code.language == "python" for code in codes_in(step))


def _give_roles(drafts: list[Draft]) -> None:
    """A component with no role follows those that hand it control, or is at the owner if they differ."""
    followers = defaultdict(list)
    for draft in drafts:
        if draft.role is None:
            followers[draft.beside].append(draft)
    known = [draft for draft in drafts if draft.role is not None]
    while known:
        draft = known.pop()
        usual = [] if draft.follows_faults else draft.outcomes[:-1] or draft.outcomes
        for follower in (each for outcome in usual for place in outcome for each in followers[place]):
            if follower.role not in (draft.role, ""):
                follower.role = draft.role if follower.role is None else ""
                known.append(follower)


def _travel_light(drafts: list[Draft]) -> None:
    """A token that goes to a partner drops the variables that no later step touches."""
    if not any(isinstance(draft.step, Ask) for draft in drafts):
        return
    producers, bits, needs = defaultdict(list), dict[str, int](), defaultdict[str, int](int)
    waiting: list[tuple[Draft, int]] = []
    for draft in drafts:
        for place in {place for outcome in draft.outcomes for place in outcome}:
            producers[place].append(draft)
        touched = draft.step.touches() if draft.step else ()
        waiting.append((draft, sum(bits.setdefault(slot, 1 << len(bits)) for slot in sorted(touched))))
    waiting.reverse()
    while waiting:
        draft, mask = waiting.pop()
        for template in draft.inputs:
            if mask & ~needs[template.place]:
                needs[template.place] |= mask
                waiting += [(producer, needs[template.place]) for producer in producers[template.place]]
    for draft in drafts:
        if isinstance(draft.step, Ask):
            needed = needs[draft.outcomes[0][0]]
            draft.step = structs.replace(draft.step, keeps=[slot for slot, bit in bits.items() if bit & needed])


def _component(draft: Draft) -> Component:
    positions: dict[tuple[str, int], int] = {}
    outcomes = []
    for outcome in draft.outcomes:
        seen: Counter[str] = Counter()
        filled = []
        for place in outcome:
            filled.append(positions.setdefault((place, seen[place]), len(positions)))
            seen[place] += 1
        outcomes.append(tuple(filled))
    computation, parameters = (draft.step.name(), pack(draft.step)) if draft.step else draft.computation
    outputs = tuple(place for place, _ in positions)
    choices = tuple(outcomes) if len(outcomes) > 1 else ()
    role, inputs = draft.role or "", tuple(draft.inputs)
    return Component(draft.name, inputs, outputs, computation, parameters, role, choices, draft.follows_faults)
