"""Looks for a run that shows a net to be unbounded: one that comes to cover a marking of its own, with more to spare.

Every long enough run through different markings has such a stretch (Dickson's lemma). An unbounded net's search grows
without end, and ever more of its runs are looked at, so it is always found out.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import count
from math import inf
from random import Random
from time import monotonic

from geeg.refine.engines.states import States
from geeg.spec.nets import Net
from geeg.spec.nets.machine import TokenGame

Stretch = tuple[tuple[str, ...], int]
"""A run, and how many of its steps come before the loop."""

_NEWEST = 4
"""How many of a search's last states are always looked at."""

_SURE = 32
"""How many steps of a run are looked at, however short the time."""

_STEP = 1e-5
"""About how many seconds it takes to find a step of a search's run again, and to look at it."""


def can_grow(net: Net) -> bool:
    return any(sum(net.outputs[each].values()) > sum(net.inputs[each].values()) for each in net.transitions)


class Hunt:
    def __init__(self, game: type[TokenGame]) -> None:
        self._game, self._random, self._effect = game, Random(0), cache(game.net.effect)
        self._lengths = (32 << (turn & -turn).bit_length() for turn in count(1))
        """Each doubling comes half as often."""

    def among(self, states: States, seconds: float) -> Stretch | None:
        """On the shortest runs to the newest states, and then to any. Of each it takes as much as it has time for."""
        deadline = inf
        for turn in range(len(states)):
            lineage = states.lineage(len(states) - 1 - turn if turn < _NEWEST else self._random.randrange(len(states)))
            calls = states.calls_to(lineage[min(len(lineage) - 1, _SURE + int(seconds / _STEP))])
            deadline = min(deadline, monotonic() + seconds)
            if found := self._stretch((call.arguments[0] for call in calls), deadline):
                return found
            if monotonic() > deadline:
                break
        return None

    def at_random(self, seconds: float) -> Stretch | None:
        """On random runs, which get deep long before a wide search does."""
        deadline = monotonic() + seconds
        while monotonic() < deadline:
            if found := self._stretch(self._walk(next(self._lengths)), deadline):
                return _trimmed(self._game.net, *found)
        return None

    def _walk(self, length: int) -> Iterator[str]:
        """It prefers the transitions that it has fired least."""
        machine, fired = self._game(), Counter[str]()
        for _ in range(length):
            if not (enabled := list(machine.enabled())):
                break
            transition = min(enabled, key=lambda each: fired[each] + self._random.random())
            fired[transition] += 1
            machine.fire(transition)
            yield transition

    def _stretch(self, steps: Iterable[str], deadline: float) -> Stretch | None:
        """It is enough to try the loops that end with more tokens than any marking before."""
        run: list[str] = []
        total = most = 0
        for transition in steps:
            run.append(transition)
            total += sum(self._effect(transition).values())
            if total > most and (start := self._loop_start(run)) is not None:
                return tuple(run), start
            most = max(most, total)
            if len(run) > _SURE and monotonic() > deadline:
                break
        return None

    def _loop_start(self, run: list[str]) -> int | None:
        """The last step from which the rest of the run leaves no place with fewer tokens."""
        gains: dict[str, int] = {}
        losers = 0
        for start in reversed(range(len(run))):
            for place, more in self._effect(run[start]).items():
                gain = gains[place] = gains.get(place, 0) + more
                losers += (gain < 0) - (gain < more)
            if not losers:
                return start
        return None


def _trimmed(net: Net, run: tuple[str, ...], start: int) -> Stretch:
    """Without the steps before the loop whose tokens it does not need."""
    marking, needed, kept = Counter(net.initial), Counter[str](), []
    for transition in run:
        marking.update(net.effect(transition))
    for place, transition in reversed(list(enumerate(run))):
        marking.subtract(net.effect(transition))
        if place >= start or not needed <= marking:
            needed = needed - Counter(net.outputs[transition]) + Counter(net.inputs[transition])
            kept.append(transition)
    return tuple(reversed(kept)), len(kept) - (len(run) - start)
