"""What a net's reachable markings say about it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from math import inf
from time import monotonic
from typing import NamedTuple

from geeg.nets.pumps import Hunt, Stretch, can_grow
from geeg.refine.engines.explorer import Explorer, Later
from geeg.refine.engines.findings import Sightings
from geeg.refine.engines.judge import Judge
from geeg.refine.engines.limits import LimitReached, Limits, MemoryReached
from geeg.refine.engines.scope import Scope
from geeg.refine.engines.states import States, Trap
from geeg.refine.engines.trails import Astray
from geeg.refine.lift.assembly import lift, outline
from geeg.spec.nets import Marking, Net
from geeg.spec.nets.machine import TokenGame, game_of

_SHARE = 0.02
"""Of the time, for each way of looking for a pump."""

_EACH = 2e-5
"""About how many seconds it takes to lift and fold an entry of the tables."""


class Witness(NamedTuple):
    """A run from the initial marking, which was replayed on the net's machine, and the marking at its end."""

    run: tuple[str, ...]
    marking: Marking


class Pump(NamedTuple):
    """After `run`, `loop` can repeat for ever, and each time it adds to `places`."""

    run: tuple[str, ...]
    loop: tuple[str, ...]
    places: tuple[str, ...]


@dataclass
class Behaviour:
    """Whatever is None is unknown, or does not apply."""

    bounded: bool | None = None
    pump: Pump | None = None
    states: int | None = None
    edges: int | None = None
    """One for each marking and each transition that it enables."""
    depth: int | None = None
    seen: int = 0
    """How many markings were found, even if there are more."""
    bounds: dict[str, int] | None = None
    most_tokens: int | None = None
    """In one marking."""
    dead_markings: int | None = None
    """How many enable nothing, final ones included."""
    deadlock: Witness | None = None
    """A shortest run to one that is not final."""
    dead_transitions: tuple[str, ...] | None = None
    live: bool | None = None
    starved: tuple[Witness, str] | None = None
    """A run after which this transition can never fire."""
    sound: bool | None = None
    cannot_complete: Witness | None = None
    """A run of a workflow net after which it cannot reach its final marking."""
    improper: Witness | None = None
    """A shortest run of a workflow net that marks the sink and leaves other tokens."""
    stopped: str = ""
    """The limit that was reached, if one was."""


def behaviour(
    net: Net,
    *,
    timeout: float | None = None,
    memory: int | None = None,
    jobs: int | None = None,
    progress: Callable[[str], None] | None = None,
    native: bool | None = None,
    counts_only: bool = False,
) -> Behaviour:
    """`memory` is in bytes. `native` forces the choice of back end, for tests that compare the two.

    With `counts_only`, it stops once it knows the states, the edges and the deadlocks.
    """
    study = _Study(net, Limits(timeout, progress, memory), jobs, native)
    try:
        try:
            study.search()
        finally:
            study.note_deadlock()
        if study.found.bounded and not counts_only:
            study.survey()
    except (LimitReached, MemoryError, KeyboardInterrupt) as stop:
        study.found.stopped = "memory ran out" if isinstance(stop, MemoryError) else str(stop) or "interrupted"
    return study.concluded()


class _Study:
    def __init__(self, net: Net, limits: Limits, jobs: int | None, native: bool | None) -> None:
        self.found, self._net, self._limits = Behaviour(), net, limits
        self._game = game_of(net)
        program = outline(self._game)
        entries = sum(2 + len(side) for sides in (net.inputs, net.outputs) for side in sides.values())
        self._sightings = Sightings(program.model)
        self._explorer = Explorer(
            program,
            Judge(program.model, Scope()),
            self._sightings,
            bounded=False,
            jobs=jobs,
            native=native,
            surveyed=True,
            later=Later(partial(lift, self._game), _EACH * entries),
        )

    def search(self) -> None:
        found, explorer = self.found, self._explorer
        if not can_grow(self._net):
            self._go_on(inf, inf)
        if not explorer.exhausted and (stretch := self._hunted()):
            found.bounded, found.pump = False, self._pump(*stretch)
        else:
            found.bounded, found.edges = True, self._sightings.firings.total()
            found.states, found.depth = explorer.figures()

    def _hunted(self) -> Stretch | None:
        """Search in ever longer turns, and look for a pump after each."""
        hunt, started, steps, explorer = None, monotonic(), 8, self._explorer
        while True:
            before = monotonic()
            self._go_on(max(0.1, before - started), steps)
            if explorer.exhausted:
                return None
            steps, seconds = steps * (2 if explorer.cleared >= steps else 1), (monotonic() - before) * _SHARE
            hunt = hunt or Hunt(self._game)
            if stretch := hunt.among(explorer.states(), seconds) or (seconds > 0.002 and hunt.at_random(seconds)):
                return stretch

    def _go_on(self, seconds: float, steps: float) -> None:
        part = self._limits.within(seconds)
        try:
            if self._explorer.run(part, most_steps=steps):
                raise Astray
        except LimitReached as stop:
            if isinstance(stop, MemoryReached) or part.remaining:
                raise
            self._limits.check()

    def note_deadlock(self) -> None:
        states = self._states = self._explorer.states()
        count, ends = states.ends()
        self.found.seen, self.found.dead_markings = self._explorer.figures()[0], count if self.found.bounded else None
        self.found.deadlock = self._first_not_final(ends)

    def survey(self) -> None:
        """The cheapest answers come first, since a limit may stop it."""
        found, net, states, limits = self.found, self._net, self._states, self._limits
        found.dead_transitions = self._never(states)
        bounds, found.most_tokens = states.highest("marking", limits)
        found.bounds = {place: bounds[place] for place in net.places}
        if net.sink is not None:
            found.improper = self._first_not_final(states.reaching("marking", net.sink, 1, limits))
        if net.is_workflow:
            found.cannot_complete = found.deadlock or self._first_not_final(trap.first for trap in states.traps(limits))
            found.sound = not (found.cannot_complete or found.improper or found.dead_transitions)
        if net.transitions and not found.dead_transitions and not found.deadlock:
            found.starved = self._starved()
        found.live = not (found.starved or found.dead_transitions or (found.deadlock and net.transitions))

    def _starved(self) -> tuple[Witness, str] | None:
        """A net is live if each transition fires in each trap."""
        if (end := next(self._states.ends()[1], None)) is not None:
            return self._witness(end), self._net.transitions[0]
        for trap in self._states.traps(self._limits):
            if idle := self._never(self._states, trap):
                return self._witness(trap.first), idle[0]
        return None

    def _never(self, states: States, trap: Trap | None = None) -> tuple[str, ...]:
        enabled = {call.arguments[0] for call in states.enabled(self._limits, trap)}
        return tuple(transition for transition in self._net.transitions if transition not in enabled)

    def concluded(self) -> Behaviour:
        """With what follows from the failures that were found, even if a limit hid others."""
        found, net = self.found, self._net
        if found.dead_transitions:
            found.live, found.starved = False, (self._replayed(()), found.dead_transitions[0])
        elif found.deadlock and net.transitions:
            found.live, found.starved = False, (found.deadlock, net.transitions[0])
        if net.is_workflow and (found.pump or found.deadlock or found.improper or found.dead_transitions):
            found.sound, found.cannot_complete = False, found.cannot_complete or found.deadlock
        return found

    def _first_not_final(self, numbers: Iterable[int]) -> Witness | None:
        for number in numbers:
            if _marking(self._states.machine(number)) not in self._net.finals:
                return self._witness(number)
        return None

    def _witness(self, number: int) -> Witness:
        witness = self._replayed(tuple(call.arguments[0] for call in self._states.calls_to(number)))
        if witness.marking != _marking(self._states.machine(number)):
            raise Astray
        return witness

    def _pump(self, run: tuple[str, ...], start: int) -> Pump:
        before, after = self._replayed(run[:start]).marking, self._replayed(run).marking
        if not after.covers(before) or after == before:
            raise Astray
        return Pump(run[:start], run[start:], tuple(p for p in self._net.places if after[p] > before[p]))

    def _replayed(self, run: tuple[str, ...]) -> Witness:
        machine = self._game()
        for transition in run:
            machine.fire(transition)
        return Witness(run, _marking(machine))


def _marking(machine: TokenGame) -> Marking:
    return Marking(dict(machine.marking))
