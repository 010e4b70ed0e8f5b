"""Random runs on the Python classes: each step is drawn from the calls that are enabled."""

from bisect import bisect
from collections.abc import Callable
from contextlib import suppress
from itertools import accumulate, islice
from math import inf
from random import Random
from typing import Any

from geeg.refine.engines.findings import Sightings
from geeg.refine.engines.judge import REFUSED, Arguments, Fault, Judge, heads
from geeg.refine.engines.limits import Limits
from geeg.refine.engines.odds import Odds
from geeg.refine.engines.probes import can_step
from geeg.refine.engines.rules import StepAudit, check_fields, check_start, writing_claim
from geeg.refine.engines.starts import allowed
from geeg.refine.engines.width import can_outgrow, wrote_wide
from geeg.refine.results import Call, Run
from geeg.spec.language import Journal
from geeg.spec.language.state import ABSENT, SCALARS, State

RUNS, STEPS = 300, 100
"""How many runs a test makes, and the most steps in each."""

_TRIES = 4
"""How many calls of one action are tried before the next has its turn."""

_PATIENCE = 12
"""A run ends when this many steps in a row, and one more for each action, have changed nothing."""

_STARTS = 256


def starts(judge: Judge, limits: Limits, seed: int) -> list[Arguments]:
    """Some arguments of `__init__` that no guard or assumption rules out."""
    choices = list(judge.scope.arguments(judge.model.parameters))
    Random(seed).shuffle(choices)
    with judge.scope.universe():
        try:
            found = list(islice(allowed(judge, choices, limits), _STARTS))
        except Fault as fault:
            return [fault.arguments]
        with suppress(Fault):  # A run will meet it.
            if found and (machine := judge.construct(found[0])) is not None:
                check_start(judge, machine)
    return found


class Walk:
    """One run. Its methods raise `Fault` when the model fails, and `run` is then the run that did."""

    def __init__(self, judge: Judge, sightings: Sightings, odds: Odds, *, deadlock: bool) -> None:
        self._judge, self._sightings, self._odds, self._deadlock = judge, sightings, odds, deadlock
        self._initial: Arguments = ()
        self._calls: list[tuple[str, Arguments]] = []
        self._machine: Any = None
        self._untried: list[float] = []
        """The weights in this state: 0 for an action that seems disabled, and less for one that changed nothing."""
        self._options = [(action, judge.choices[action.name]) for action in judge.model.actions]
        self._take = judge.take
        self._grows, self._wide = can_outgrow(judge.model), False

    def audit(self) -> None:
        """Check from now on what each `@step` writes."""
        if (audit := StepAudit(self._judge)).steps:
            self._take = audit.take

    def run(self) -> Run:
        return Run(self._initial, tuple(map(Call._make, self._calls)))

    def begin(self, opening: Run, random: Random) -> None:
        """The states on the way through the opening were checked by the run that found it."""
        judge = self._judge
        self._initial, self._calls, self._wide = opening.initial, [], False
        self._weights, self._likely = self._odds.weights(random), self._odds.arguments(random)
        self._machine = judge.build(opening.initial)
        self._journal = Journal(self._machine)
        for name, arguments in opening.calls:
            self._calls.append((name, arguments))
            if judge.take(self._machine, judge.actions[name], arguments) is REFUSED:
                self._calls.pop()
            self._journal.commit()
        self._arrive()

    def step(self, random: Random) -> bool:
        """Try a step. False if the run is over: no call is enabled or changes anything, or an integer is too wide."""
        chance, weights = random.random, self._untried
        if self._idle > _PATIENCE + len(weights):
            return False
        while (totals := list(accumulate(weights))) and totals[-1]:  # A few calls of each action, by weight.
            place = bisect(totals, chance() * totals[-1], 0, len(totals) - 1)
            if self._try(place, chance, _TRIES):
                return not self._wide
            weights[place] = 0.0
        self._untried = self._weights[:]
        if any(self._try(place, chance, inf) for place in sorted(range(len(weights)), key=lambda _: chance())):
            return not self._wide
        if self._deadlock and not can_step(self._machine, self._judge.scope):
            raise Fault
        return False

    def _try(self, place: int, chance: Callable[[], float], most: float) -> bool:
        """Take a call of one action, if one is enabled among the `most` that are tried."""
        (action, tails), machine, take = self._options[place], self._machine, self._take
        drawn, tails = heads(machine, action), tails if most == inf else self._likely[place]
        width = len(tails)
        count = len(drawn) * width
        number = int(chance() * count)
        for _ in range(count if count <= most else _TRIES):
            number = (number + 1) % count if count <= most else int(chance() * count)
            arguments = drawn[number // width] + tails[number % width]
            self._calls.append((action.name, arguments))
            if take(machine, action, arguments) is not REFUSED:
                self._sightings.firings[action.name] += 1
                if self._sightings.untaken:
                    self._sightings.follow(machine)
                if _changed(self._journal):
                    check_fields(self._journal, action)
                    if self._grows and wrote_wide(machine, self._journal):
                        self._wide = self._sightings.outgrown = True
                    self._journal.commit()
                    self._arrive()
                else:
                    self._journal.clear()
                    self._idle += 1
                    self._untried[place] *= 0.25
                return True
            self._calls.pop()
        return False

    def _arrive(self) -> None:
        self._idle = 0
        self._untried = self._weights[:]
        try:
            self._judge.check(self._machine)
            if self._sightings.awaited:
                self._sightings.look(self._judge, self._machine, self.run)
        except Fault:
            if not self._journal:
                raise
        if self._journal:
            self._sightings.awaited = list(self._judge.model.reachables)  # Hypothesis repeats a run that raises.
            raise writing_claim(self._judge, self._machine, self._journal)


def _changed(journal: Journal) -> bool:
    """False only if each write stored the very value that was there, so that the claims need no second look."""
    for target, key, old in journal:
        fields = vars(target) if isinstance(target, State) else target
        if not isinstance(fields, dict) or not isinstance(old, SCALARS) or fields.get(key, ABSENT) is not old:
            return True
    return not journal.complete
