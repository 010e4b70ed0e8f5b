"""Finds, on the Python classes, the calls that lead from state to state."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from random import Random
from time import monotonic
from typing import Any

from geeg.refine.engines.classes import Classes
from geeg.refine.engines.judge import REFUSED, Arguments, Fault, Judge, heads
from geeg.refine.engines.packing import Key, Packer
from geeg.refine.engines.sampling import Sampled
from geeg.refine.engines.width import wrote_wide
from geeg.refine.results import Call
from geeg.spec.language.model import Action

_STRIDE, _PATIENCE = 40, 300
"""A wander starts again after this many steps, or this many calls in a row that lead nowhere."""


class Astray(Exception):
    """The Python classes do not do what machine code did, as when a set's order decides whether code raises."""

    def __str__(self) -> str:
        return "a run in machine code went another way on the Python classes"


class Trails:
    """Call its methods within the scope's universe. They move the packer's machine."""

    def __init__(self, judge: Judge, packer: Packer) -> None:
        self._judge, self._packer, self._sampled = judge, packer, Sampled(judge.scope)
        self.look: Callable[[], None] = lambda: None
        """Is called now and then in a state that has very many calls, and may raise."""

    def outcomes(self, key: Key) -> Iterator[tuple[Call, Key | None]]:
        """Each call that is enabled in a state, with its successor, or None if it fails."""
        packer = self._packer
        packer.load(key)
        enabled = self._judge.enabled(packer.machine, self.look)
        return ((call, None if raises else packer.repack()) for call, raises in enabled)

    def call_to(self, parent: Key, child: Key | None) -> Call:
        """A call that leads from one state to another. With no other, one that fails."""
        for call, successor in self.outcomes(parent):
            if successor == child:
                return call
        raise Astray

    def calls_along(self, keys: Iterable[Key]) -> tuple[Call, ...]:
        return tuple(self.call_to(*pair) for pair in pairwise(keys))

    def calls_through(self, start: Key, keys: Iterable[Key], classes: Classes) -> tuple[tuple[Call, ...], Key]:
        """Calls that lead from a state through the classes of some others, and the state at which they end."""
        calls = []
        for wanted in keys:
            for call, successor in self.outcomes(start):
                if successor is not None and classes.are_alike(successor, wanted):
                    calls.append(call)
                    start = successor
                    break
            else:
                raise Astray
        return tuple(calls), start

    def wander(self, origins: Sequence[Key], tries: int, seconds: float) -> None:
        """Take random steps, so that the packer sees values that lie deeper than these states."""
        packer, random, deadline = self._packer, Random(0), monotonic() + seconds
        actions, steps, idle = self._judge.model.actions, _STRIDE, 0
        for _ in range(tries if actions and origins else 0):
            if steps >= _STRIDE or idle > _PATIENCE:
                packer.load(key := random.choice(origins))
                steps = idle = 0
            action, idle = random.choice(actions), idle + 1
            try:
                arguments = self._any_arguments(action, random)
                if arguments is None or self._judge.take(packer.machine, action, arguments) is REFUSED:
                    continue
                is_wide = wrote_wide(packer.machine, packer.journal)
                if not is_wide and (successor := packer.repack()) != key and packer.fits(successor):
                    key, steps, idle = successor, steps + 1, 0
            except Fault:
                pass
            packer.load(key)
            if monotonic() > deadline:
                break

    def _any_arguments(self, action: Action, random: Random) -> Arguments | None:
        drawn: list[Any] = heads(self._packer.machine, action)
        rest = (self._sampled.domain(parameter.type) for parameter in action.parameters[action.drawn :])
        return (*random.choice(drawn), *map(random.choice, rest)) if drawn else None
