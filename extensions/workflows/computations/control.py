"""Assignments, choices, parallel branches and links."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from typing import Any

from msgspec import Struct

from geeg.extensions.workflows.computations.state import CUT, DEAD, FALSE, LIVE, SKIPPED, TRUE, State
from geeg.extensions.workflows.computations.step import FAULTED, PASSED, Result, Step
from geeg.extensions.workflows.expressions import UNCHANGED, Code
from geeg.extensions.workflows.plan import Fault, Token


class Store(Struct):
    slot: str
    value: Code


def store(state: State, stores: list[Store], message: Any = None) -> None:
    with state.all_or_none([each.slot for each in stores]) if stores[1:] else nullcontext():
        for each in stores:
            if (value := state.about(each.value, message)) is not UNCHANGED:
                state.assign(each.slot, value)


class Assign(Step):
    stores: list[Store]
    initialises: bool = False

    def writes(self) -> Iterator[str]:
        return (each.slot for each in self.stores)

    def run(self, state: State, tokens: Sequence[Token]) -> Result:
        try:
            store(state, self.stores)
        except Fault as fault:
            raise Fault("scopeInitializationFailure", fault.name) if self.initialises else fault from None
        return 0, [state.token()]


class Choose(Step):
    """An outcome for each condition, and then one for none of them."""

    conditions: list[Code]

    def run(self, state: State, tokens: Sequence[Token]) -> Result:
        chosen = (index for index, condition in enumerate(self.conditions) if state.holds(condition))
        return next(chosen, len(self.conditions)), [tokens[0]]


class Fork(Step):
    """Each output gets the listed slots, or with None all but `leaves`. Outcomes: alive, and not."""

    gives: list[list[str] | None]
    leaves: list[str] = []
    takes_dead = True

    def run(self, state: State, tokens: Sequence[Token]) -> Result:
        rest = state.entries.keys() - self.leaves
        return bool(state.status), [state.token(only=rest if slots is None else slots) for slots in self.gives]


class Merge(Step):
    """Outcomes: alive, and not."""

    merges = takes_dead = True

    def run(self, state: State, tokens: Sequence[Token]) -> Result:
        return bool(state.status), [state.token()]


class Resume(Step):
    """Sends its first input on, by whether it is alive, and tells a flow that something inside it is over."""

    takes_dead = True

    def run(self, state: State, tokens: Sequence[Token]) -> Result:
        return bool(state.status), [tokens[0], state.blank()]


class Discard(Step):
    takes_dead = True

    def run(self, state: State, tokens: Sequence[Token]) -> Result:
        return 0, [state.blank()]


class Join(Step):
    """Takes control and then each link. Outcomes: run, and skip."""

    links: list[str]
    condition: Code | None = None
    suppresses: bool = False
    has_sources: bool = False
    merges = True

    def run(self, state: State, tokens: Sequence[Token]) -> Result:
        links = {name: token.tag == TRUE for name, token in zip(self.links, tokens[1:], strict=False)}
        if state.holds(self.condition, **links) if self.condition else any(links.values()):
            return 0, [state.token()]
        if not self.suppresses:
            raise Fault("joinFailure")
        return 1, [state.token(SKIPPED if self.has_sources else LIVE)]


class Sources(Step):
    """Puts out control and then each link."""

    conditions: list[Code]
    takes_dead = True

    def run(self, state: State, tokens: Sequence[Token]) -> Result:
        outcome, tags = 0, [FALSE] * len(self.conditions)
        if state.status == SKIPPED:
            state.status = LIVE
        elif state.status:
            outcome = PASSED
        else:
            try:
                tags = [TRUE if state.holds(condition) else FALSE for condition in self.conditions]
            except Fault as fault:
                state.fail(fault)
                outcome = FAULTED
        if state.status not in (LIVE, DEAD):
            tags = [CUT] * len(tags)
        return outcome, [state.token(), *map(state.token, tags)]
