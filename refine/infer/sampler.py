"""Short random runs that seek variety. Each starts from a known state, and states of a rare bulk are favoured."""

from collections.abc import Callable, Iterator
from functools import cache
from itertools import cycle
from random import Random
from time import monotonic
from typing import Any, NamedTuple

from geeg.refine.engines.judge import REFUSED, Arguments, Fault, Judge, heads
from geeg.refine.engines.limits import Limits
from geeg.refine.engines.odds import Odds
from geeg.refine.engines.sampling import Sampled
from geeg.refine.engines.scope import Scope
from geeg.refine.engines.walk import starts
from geeg.refine.infer.samples import Sample, values_in
from geeg.refine.infer.terms import item_of
from geeg.refine.lift.conversions import erased
from geeg.refine.results import Call, Run
from geeg.spec.language import Journal
from geeg.spec.language import types as t
from geeg.spec.language.model import Model, Parameter
from geeg.spec.language.state import clone

_LENGTH, _TRIES = 8, 12
"""The most steps in a run, and the most calls of an action that are tried for one step."""

_MOST_STEPS = 150_000

_DEEPEST, _BULKIEST = 80, 12
"""No run starts from a state past this many steps, or with this many items in a field."""

_MOODS = (0.15, 1.0, 1.0, 4.0)
"""A run starves some actions and favours others, by one of these weights each."""

_STRAYING = 0.4
"""How often a call leaves the arguments that its action draws. They lead far, but make much true by accident."""

_CHECKED = 200
"""After this many states at one size, the machine's claims are checked only now and then."""

_FREE, _SHARE = 1.0, 0.35
"""Runs may take this many seconds, and then this share of the time."""


class Broken(Exception):
    """A run broke one of the machine's own claims."""

    def __init__(self, judge: Judge, run: Run) -> None:
        self.judge, self.run = judge, run


class _Known(NamedTuple):
    machine: Any
    initial: Arguments
    calls: tuple[Call, ...]


class Sampler:
    """Runs at the user's sizes and at others, by turns. Raises `Broken`."""

    def __init__(self, model: Model, kind: t.Type, scope: Scope, limits: Limits, seed: int) -> None:
        self._limits, sizes = limits, scope.sizes
        self.steps, self._seconds, self._began = 0, 0.0, monotonic()
        roomy = {sort: max(size, 3) for sort, size in sizes.items()}
        larger = {sort: max(size, min(size + 1, 4)) for sort, size in sizes.items()}
        ladder = [sizes, roomy, dict.fromkeys(sizes, 2), larger, roomy, dict.fromkeys(sizes, 1)]

        @cache
        def runs(*numbers: int) -> _Runs:
            there = Scope(dict(zip(sizes, numbers, strict=True)), scope.bound, scope.given, scope.values)
            return _Runs(model, kind, there, limits, seed)

        self._turns = (runs(*each.values()) for each in cycle(ladder))

    def more(self, steps: int) -> Iterator[Sample]:
        """The new states in about that many steps. It stops early if runs have had their share of the time."""
        goal = min(self.steps + steps, _MOST_STEPS)
        while self.steps < goal:
            self._limits.check()
            runs, began = next(self._turns), monotonic()
            if self._seconds > _FREE + _SHARE * (began - self._began):
                return
            self.steps += _LENGTH
            yield from runs.run()
            self._seconds += monotonic() - began


class _Runs:
    """Those at one scope."""

    def __init__(self, model: Model, kind: t.Type, scope: Scope, limits: Limits, seed: int) -> None:
        self._kind, self._random = kind, Random(seed)
        self._judge = Judge(model, Sampled(scope, seed=seed))
        self._starts = starts(self._judge, limits, seed)
        self._odds = Odds(self._judge, self._starts)
        items = {t.INT, *(item for part in t.within(kind) if (item := item_of(part)) and item.parts)}
        self._stored = [
            [
                (index, erased(each.type))
                for index, each in enumerate(action.parameters)
                if index >= action.drawn and erased(each.type) in items and not t.has_range(each.type)
                if not t.is_mutable(each.type)
            ]
            for action in model.actions
        ]
        """For each action, the parameters that had better take a value from the state now and then."""
        self._seen: set[object] = set()
        self._bulks: dict[object, list[_Known]] = {}
        self._choices: list[list[_Known]] = []
        self._rest = self._idle = 0
        """How many turns it is to miss, and how many runs in a row have found nothing new."""

    def run(self) -> list[Sample]:
        if not self._starts or self._rest:
            self._rest -= bool(self._starts)
            return []
        random, samples = self._random, list[Sample]()
        with self._judge.scope.universe():
            if self._choices and random.random() > (0.3 if len(self._starts) > 1 else 0.05):
                # The later of two draws is likelier to be new ground.
                place = max(random.randrange(len(self._choices)), random.randrange(len(self._choices)) - 2)
                origin = random.choice(self._choices[place])
            else:
                origin = _Known(None, random.choice(self._starts), ())
            calls = list(origin.calls)
            try:
                self._walk(origin, calls, samples)
            except Fault:
                raise Broken(self._judge, Run(origin.initial, tuple(calls))) from None
        self._idle = 0 if samples else self._idle + 1
        self._rest = self._idle // 3
        return samples

    def _walk(self, origin: _Known, calls: list[Call], samples: list[Sample]) -> None:
        judge, random = self._judge, self._random
        machine = clone(origin.machine) if origin.machine is not None else judge.build(origin.initial)
        journal, arguments = Journal(machine), self._odds.arguments(random)
        actions, weights = judge.model.actions, [random.choice(_MOODS) for _ in judge.model.actions]
        last, taken = None, 0
        for _ in range(2 * _LENGTH):
            bulk: list[int] = []
            if (key := _freezer(self._kind)(machine, bulk)) == last:
                weights[taken] *= 0.2
                calls.pop()
            elif (last := key) not in self._seen:
                self._seen.add(key)
                self._keep(_Known(clone(machine), origin.initial, tuple(calls)), bulk, samples)
                if len(self._seen) < _CHECKED or random.random() < 0.05:
                    judge.check(machine)
            if len(calls) == len(origin.calls) + _LENGTH:
                return
            order = sorted(range(len(actions)), key=lambda place: random.expovariate(weights[place]))
            taken = next((place for place in order if self._step(machine, place, arguments[place], calls)), -1)
            if taken < 0:
                return
            journal.commit()

    def _keep(self, known: _Known, bulk: list[int], samples: list[Sample]) -> None:
        samples.append(Sample(known.machine, self._kind, self._judge.scope))
        if len(known.calls) < _DEEPEST and max(bulk, default=0) < _BULKIEST:
            if not (alike := self._bulks.setdefault(tuple(min(n, 4 + n // 4, 7) for n in bulk), [])):
                self._choices.append(alike)
            alike.append(known)

    def _step(self, machine: Any, place: int, tails: Any, calls: list[Call]) -> bool:
        """Whether some call of an action wrote anything."""
        action, chance = self._judge.model.actions[place], self._random.random
        drawn = heads(machine, action)
        count = len(drawn) * len(tails)
        number = int(chance() * count)
        stored = [(i, values) for i, kind in self._stored[place] if (values := values_in(machine, self._kind, kind))]
        for _ in range(min(count, _TRIES)):
            number = (number + 1) % count if count <= _TRIES else int(chance() * count)
            arguments = [*drawn[number // len(tails)], *tails[number % len(tails)]]
            for index, values in stored:
                arguments[index] = self._random.choice(values) if chance() < 0.6 else arguments[index]
            while action.drawn and not action.wire and chance() < _STRAYING:
                index = self._random.randrange(action.drawn)
                arguments[index] = self._other(machine, action.parameters[index], arguments[index])
            calls.append(Call(action.name, tuple(arguments)))
            if self._judge.take(machine, action, calls[-1].arguments) is not REFUSED and machine._journal:
                return True
            calls.pop()
        return False

    def _other(self, machine: Any, parameter: Parameter, drawn: Any) -> Any:
        """Any value for a parameter. A text is often one that the state has."""
        if parameter.fresh:
            return drawn
        if t.STR in t.variants(parameter.type) and self._random.random() < 0.6:
            return self._random.choice(values_in(machine, self._kind, t.STR))
        return self._random.choice(self._judge.scope.domain(parameter.type))


@cache
def _freezer(kind: t.Type) -> Callable[[Any, list[int]], object]:
    """Gives a hashable copy of a value, and notes how many items each field has, over all the keys of a dict."""
    if isinstance(kind, t.Object):
        fields = [(name, _freezer(part)) for name, part in zip(kind.names, kind.parts, strict=True)]
        return lambda value, bulk: tuple([freeze(getattr(value, name), bulk) for name, freeze in fields])
    if isinstance(kind, t.Map | t.Seq) and t.is_mutable(kind.parts[-1]):
        inner, is_map = _freezer(kind.parts[-1]), isinstance(kind, t.Map)

        def nested(value: Any, bulk: list[int]) -> object:
            bulks: list[list[int]] = [[] for _ in value]
            items = tuple(map(inner, value.values() if is_map else value, bulks))
            bulk += [len(value), *map(sum, zip(*bulks, strict=False))]
            return frozenset(zip(value, items, strict=True)) if is_map else items

        return nested

    def flat(value: Any, bulk: list[int]) -> object:
        if isinstance(kind, t.Map | t.Seq | t.Set):
            bulk.append(len(value))
            return (
                frozenset(value.items())
                if isinstance(kind, t.Map)
                else tuple(value)
                if isinstance(kind, t.Seq)
                else frozenset(value)
            )
        bulk.append(
            min(abs(value), 4) if type(value) is int else _ranks(kind).get(value, 1) if not t.is_mutable(kind) else 0
        )
        return repr(value) if t.is_mutable(kind) else value

    return flat


@cache
def _ranks(kind: t.Type) -> dict[object, int]:
    members = (member for variant in t.variants(kind) if isinstance(variant, t.Enumeration) for member in variant.cls)
    return {None: 0, False: 0} | {member: rank for rank, member in enumerate(members, 1)}
