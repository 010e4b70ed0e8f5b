"""Faults, the termination of running branches, and compensation."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Final

from msgspec import Struct

from geeg.extensions.workflows.computations.state import CUT, EXIT, FALSE, LIVE, State, Typed
from geeg.extensions.workflows.computations.step import FAULTED, PASSED, Result, Step
from geeg.extensions.workflows.expressions import Code
from geeg.extensions.workflows.plan import FAULT, Fault, Token

STANDARD_FAULTS: Final = frozenset({
    "ambiguousReceive", "completionConditionFailure", "conflictingReceive", "conflictingRequest",
    "correlationViolation", "invalidBranchCondition", "invalidExpressionValue", "invalidVariables", "joinFailure",
    "mismatchedAssignmentFailure", "missingReply", "missingRequest", "scopeInitializationFailure", "selectionFailure",
    "subLanguageExecutionFault", "uninitializedPartnerRole", "uninitializedVariable", "unsupportedReference",
    "xsltInvalidSource", "xsltStylesheetNotFound",
})  # fmt: skip

_TERMINATED: Final = "terminated"
"""A scope's mode, which is otherwise the clock when it began, if that was noted."""


class Throw(Step):
    fault: str
    value: Code
    typed: Code | None = None

    def run(self, state: State, tokens: Sequence[Token]) -> Result:
        raise Typed(self.fault, state.value(self.value), state.value(self.typed) if self.typed else [])


class Rethrow(Step):
    caught: str

    def reads(self) -> Iterator[str]:
        yield self.caught

    def run(self, state: State, tokens: Sequence[Token]) -> Result:
        raise Typed(*state.get(self.caught))


class Exit(Step):
    def run(self, state: State, tokens: Sequence[Token]) -> Result:
        return FAULTED, [state.token(EXIT)]


def _exit_if_standard(state: State) -> None:
    if state.status == FAULT and state.fault[0] in STANDARD_FAULTS and state.fault[0] != "joinFailure":
        state.status = EXIT


class Raise(Step):
    """The first fault among parallel branches. It goes on, and the token that said that all is calm now rings."""

    exits: bool = False
    """Whether a standard fault is an exit, which must be known before any termination handler starts."""
    takes_dead = True

    def run(self, state: State, tokens: Sequence[Token]) -> Result:
        if self.exits:
            _exit_if_standard(state)
        return 0, [state.token(), Token(state.instance, EXIT if state.status == EXIT else CUT, tokens[1].data)]


class Yield(Step):
    """A later fault among parallel branches gives way to the first. An exit does not, and marks the signal so."""

    takes_dead = True

    def run(self, state: State, tokens: Sequence[Token]) -> Result:
        if state.status == EXIT:
            return 0, [tokens[0], replace(tokens[1], tag=EXIT)]
        return 0, [state.token(CUT), tokens[1]]


class Ring(Step):
    """Sends a stop token to every step that could be running."""

    stops: int
    takes_dead = True

    def run(self, state: State, tokens: Sequence[Token]) -> Result:
        return 0, [tokens[0], *[state.blank(state.status)] * self.stops]


class Abort(Step):
    """Cuts off a step that has a stop token, at the input `stop`, and puts that back first."""

    stop: int
    listening: dict[str, str] = {}
    """For each message that the step awaits, by number, the slot where that is noted."""
    takes_dead = True

    def writes(self) -> Iterator[str]:
        return iter(self.listening.values())

    def run(self, state: State, tokens: Sequence[Token]) -> Result:
        stop_listening(state, self.listening)
        state.worsen(tokens[self.stop].tag)
        return 0, [tokens[self.stop], state.token()]


def stop_listening(state: State, listening: dict[str, str]) -> None:
    for number, slot in listening.items():
        state.set(slot, {other: each for other, each in (state.get(slot) or {}).items() if other != number})


class Relay(Step):
    """Passes a link across a scope's edge. If it `holds`, one that was cut off has a second outcome, to wait there."""

    holds: bool = False
    takes_dead = True

    def run(self, state: State, tokens: Sequence[Token]) -> Result:
        if self.holds and state.status in (CUT, EXIT):
            return 1, [tokens[0]]
        return 0, [tokens[0], state.blank()]


class Release(Step):
    """Takes a scope's last state and a link that was cut off inside it. If the scope has recovered, that is false."""

    merges = takes_dead = True

    def run(self, state: State, tokens: Sequence[Token]) -> Result:
        return 0, [state.token(CUT if tokens[0].tag else FALSE), state.blank()]


class Open(Step):
    """Begins a scope that dead tokens pass through too. Outcomes: alive, and not."""

    mode: str
    signals: int
    takes_dead = True

    def writes(self) -> Iterator[str]:
        yield self.mode

    def run(self, state: State, tokens: Sequence[Token]) -> Result:
        if not state.status:
            state.set(self.mode, state.clock)
        return bool(state.status), [state.token(), *[state.blank()] * self.signals]


class Handler(Struct):
    fault: str | None
    type: str
    slot: str


class Settle(Step):
    """Decides how a scope's body ended. There is an outcome for each catch, then for the default fault handler and the
    termination handler if it has them, and last for leaving at once."""

    mode: str
    opened: bool
    """Whether `Open` says if it began."""
    catches: list[Handler]
    caught: str
    has_default: bool
    has_termination: bool
    exits: bool
    requests: list[str]
    own: list[str]
    done: str
    """The slot where its compensation handler is installed, if that can be called."""
    takes_dead = True

    def reads(self) -> Iterator[str]:
        return iter(self.requests)

    def writes(self) -> Iterator[str]:
        return iter([self.mode, self.caught, self.done, *self.own, *(each.slot for each in self.catches)])

    def run(self, state: State, tokens: Sequence[Token]) -> Result:
        if self.opened and not state.raw(self.mode):
            return -1, [state.token()]
        if not state.status and any(map(state.raw, self.requests)):
            state.fail(Fault("missingReply"))
        if self.exits:
            _exit_if_standard(state)
        if state.status == FAULT:
            return self._handle(state)
        if state.status == CUT and self.has_termination:
            state.set(self.mode, _TERMINATED)
            return -2, [state.token(LIVE)]
        if not state.status and self.done:
            state.clock = max(state.clock + 1, state.now * 1000)
            snapshot = {slot: state.raw(slot) for slot in self.own}
            state.set(self.done, [*(state.get(self.done) or ()), [state.clock, state.get(self.mode), snapshot]])
        return -1, [state.token()]

    def _handle(self, state: State) -> Result:
        name, value, forms = state.fault
        state.set(self.caught, state.fault)
        for wanted in (name, None):
            for kind, data in [*forms, ("", value)]:
                for outcome, each in enumerate(self.catches):
                    if (each.fault, each.type) == (wanted, kind):
                        state.status = LIVE
                        if each.slot:
                            state.set(each.slot, data)
                        return outcome, [state.token()]
        return (len(self.catches), [state.token(LIVE)]) if self.has_default else (-1, [state.token()])


class Leave(Step):
    """Ends a scope, and tells each link that leaves it how."""

    mode: str
    opened: bool
    requests: list[str]
    own: list[str]
    links: int = 0
    takes_dead = True

    def reads(self) -> Iterator[str]:
        return iter(self.requests)

    def writes(self) -> Iterator[str]:
        return iter([self.mode, *self.own])

    def run(self, state: State, tokens: Sequence[Token]) -> Result:
        mode = state.get(self.mode)
        state.clear(self.mode, *self.own)
        if mode == _TERMINATED and state.status != EXIT:
            state.status = CUT
        if not state.status and any(map(state.raw, self.requests)):
            state.fail(Fault("missingReply"))
        is_own = state.status in (FAULT, EXIT) and (mode is not None or not self.opened)
        return FAULTED if is_own else PASSED if state.status else 0, [state.token()] * (1 + self.links)


class Undo(Step):
    """Restores the variables of the scope that completed last, with an outcome for each scope and one for none."""

    scopes: dict[str, list[str]]
    """The slot where each is installed, with its own slots."""
    dependants: dict[str, list[str]] = {}
    """The scopes that links from inside each lead to. They are undone before it, even if they completed first."""

    def writes(self) -> Iterator[str]:
        return (slot for done, own in self.scopes.items() for slot in (done, *own))

    def run(self, state: State, tokens: Sequence[Token]) -> Result:
        for own in self.scopes.values():
            state.clear(*own)
        runs = {done: each for done in self.scopes if (each := state.get(done))}
        if not runs:
            return len(self.scopes), [state.token()]

        def turn(done: str) -> tuple[bool, int]:
            completed, begun, _ = runs[done][-1]
            return not any(
                runs[each][-1][0] > begun for each in self.dependants.get(done, ()) if each in runs
            ), completed

        installed = runs[done := max(runs, key=turn)]
        for slot, data in installed.pop()[2].items():
            state.set_raw(slot, data)
        state.set(done, installed)
        return list(self.scopes).index(done), [state.token()]


class Abandon(Step):
    """A compensation has failed or been cut off, so the rest of it is uninstalled."""

    slots: list[str]
    takes_dead = True

    def writes(self) -> Iterator[str]:
        return iter(self.slots)

    def run(self, state: State, tokens: Sequence[Token]) -> Result:
        state.clear(*self.slots)
        return 0, [state.token()]
