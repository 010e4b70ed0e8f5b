"""Looks for a run that shows a net to be unbounded: one that comes to cover a marking of its own, with more to spare.

Every long enough run through different markings has such a stretch (Dickson's lemma). An unbounded net's search grows
without end, and ever more of its runs are looked at, so it is always found out.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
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

_WIDTH = 96
"""Bits for each place, when a marking is written as one number."""


def can_grow(net: Net) -> bool:
    return any(sum(net.outputs[each].values()) > sum(net.inputs[each].values()) for each in net.transitions)


class Hunt:
    def __init__(self, game: type[TokenGame]) -> None:
        self._game, self._random = game, Random(0)
        self._guards = ((1 << _WIDTH * len(game.places)) - 1) // ((1 << _WIDTH) - 1) << _WIDTH - 1
        """The top bit of each place."""
        self._shifts = {place: _WIDTH * index for index, place in enumerate(game.places)}
        self._lengths = (32 << (turn & -turn).bit_length() for turn in count(1))
        """Each doubling comes half as often."""

    def among(self, states: States, seconds: float) -> Stretch | None:
        """On the shortest runs to the newest states, and then to any."""
        deadline = inf
        for turn in range(len(states)):
            lineage = states.lineage(len(states) - 1 - turn if turn < _NEWEST else self._random.randrange(len(states)))
            deadline = min(deadline, monotonic() + seconds)
            if found := self._stretch((states.machine(number).marking for number in lineage), deadline):
                return tuple(call.arguments[0] for call in states.calls_to(lineage[found[1]])), found[0]
            if monotonic() > deadline:
                break
        return None

    def at_random(self, seconds: float) -> Stretch | None:
        """On random runs, which get deep long before a wide search does."""
        deadline = monotonic() + seconds
        while monotonic() < deadline:
            run: list[str] = []
            if found := self._stretch(self._walk(run, next(self._lengths)), deadline):
                return _trimmed(self._game.net, run, found[0])
        return None

    def _walk(self, run: list[str], length: int) -> Iterator[Mapping[str, int]]:
        """It prefers the transitions that it has fired least."""
        machine, fired = self._game(), Counter[str]()
        yield machine.marking
        while len(run) < length and (enabled := list(machine.enabled())):
            run.append(min(enabled, key=lambda each: fired[each] + self._random.random()))
            fired[run[-1]] += 1
            machine.fire(run[-1])
            yield machine.marking

    def _stretch(self, markings: Iterable[Mapping[str, int]], deadline: float) -> tuple[int, int] | None:
        """Where one starts and ends. It is enough to try those that end with more tokens than any marking before."""
        codes: list[int] = []
        most, guards, shifts = -1, self._guards, self._shifts
        for end, marking in enumerate(markings):
            code = sum(tokens << shifts[place] for place, tokens in marking.items() if tokens)
            if (total := sum(marking.values())) > most:
                most, guarded = total, code | guards
                for start in reversed(range(end)):
                    if guarded - codes[start] & guards == guards:  # No place has borrowed from its guard.
                        return start, end
            codes.append(code)
            if end > 8 and monotonic() > deadline:
                break
        return None


def _trimmed(net: Net, run: list[str], start: int) -> Stretch:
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
