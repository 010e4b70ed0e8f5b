"""Random runs on the Python classes: each step is drawn from the calls that are enabled."""

from collections.abc import Iterator
from random import Random
from typing import Any

from geeg.refine.engines.findings import Sightings
from geeg.refine.engines.judge import REFUSED, Arguments, Fault, Judge, heads
from geeg.refine.engines.limits import Limits
from geeg.refine.engines.probes import can_step
from geeg.refine.results import Call, Run
from geeg.spec.language import Journal
from geeg.spec.language.model import Action

RUNS, STEPS = 300, 100
"""How many runs a test makes, and the most steps in each."""

_TRIES = 6
"""How many calls of one action are tried before the next has its turn."""

_STARTS = 256
_WEIGHTS = (0.02, 0.2, 1.0, 1.0, 5.0)
"""A run gives each action one of these. Starving some and favouring others reaches states that a fair mix misses."""


def starts(judge: Judge, limits: Limits, seed: int) -> list[Arguments]:
    """Some arguments of `__init__` that no guard or assumption rules out."""
    choices = list(judge.scope.arguments(judge.model.parameters))
    Random(seed).shuffle(choices)
    found = []
    with judge.scope.universe():
        for initial in choices:
            try:
                if judge.build(initial) is not None:
                    found.append(initial)
            except Fault:
                return [initial]
            if len(found) == _STARTS:
                break
            limits.check()
    return found


class Walk:
    """One run. Its methods raise `Fault` when the model fails, and `run` is then the run that did."""

    def __init__(self, judge: Judge, sightings: Sightings, *, deadlock: bool) -> None:
        self._judge, self._sightings, self._deadlock = judge, sightings, deadlock
        self._initial: Arguments = ()
        self._calls: list[Call] = []
        self._machine: Any = None

    def run(self) -> Run:
        return Run(self._initial, tuple(self._calls))

    def begin(self, initial: Arguments, random: Random) -> None:
        actions, fair = self._judge.model.actions, random.random() < 0.25
        self._initial = initial
        self._weights = [(1 / (1.0 if fair else random.choice(_WEIGHTS)), action) for action in actions]
        self._tails = {a.name: self._judge.scope.arguments(a.parameters[a.drawn :]) for a in actions}
        self._machine = self._judge.build(initial)
        self._journal = Journal(self._machine)
        self._arrive()

    def step(self, random: Random) -> bool:
        """Take one step, unless no call is enabled."""
        judge, machine = self._judge, self._machine
        for action, arguments in self._candidates(random):
            try:
                if judge.take(machine, action, arguments) is REFUSED:
                    continue
            except Fault:
                self._calls.append(Call(action.name, arguments))
                raise
            self._calls.append(Call(action.name, arguments))
            self._sightings.firings[action.name] += 1
            self._journal.commit()
            self._arrive()
            return True
        if self._deadlock and not can_step(machine, judge.scope):
            raise Fault
        return False

    def _arrive(self) -> None:
        self._judge.check(self._machine)
        if self._sightings.awaited:
            self._sightings.look(self._judge, self._machine, self.run)

    def _candidates(self, random: Random) -> Iterator[tuple[Action, Arguments]]:
        """A few calls of each action, in a weighted random order, and then every call."""
        chance = random.random
        order = [(-(chance() ** rarity), place) for place, (rarity, _) in enumerate(self._weights)]
        order.sort()
        rest = []
        for _, place in order:
            action = self._weights[place][1]
            drawn, tails = heads(self._machine, action), self._tails[action.name]
            count = len(drawn) * len(tails)
            if count > 1:
                rest.append((action, drawn, tails, count))
            for _ in range(min(count, _TRIES)):
                head, tail = divmod(int(chance() * count), len(tails))
                yield action, drawn[head] + tails[tail]
        for action, drawn, tails, count in rest:
            first = int(chance() * count)
            for number in range(first, first + count):
                head, tail = divmod(number % count, len(tails))
                yield action, drawn[head] + tails[tail]
