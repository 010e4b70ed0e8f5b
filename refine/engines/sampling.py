"""A scope for random runs, which has values for any type: where it cannot list them all, it keeps a sample."""

from collections.abc import Iterable, Sequence
from random import Random
from typing import Any

from geeg.refine.engines.scope import Scope
from geeg.refine.engines.source import show
from geeg.spec.language import types as t
from geeg.spec.language.model import Parameter
from geeg.spec.language.primitives import record

LISTED = 4096
"""The most values of one type that are listed in full."""

_SAMPLE = 512

_MANY, _SIMPLEST = 32, 0.25
"""In a sample, a field or a parameter with more values than the first takes its simplest this often."""


class Sampled(Scope):
    def __init__(self, scope: Scope, literals: Iterable[int | str | bytes] = (), seed: int = 0) -> None:
        super().__init__(scope.sizes, scope.bound, scope.given, scope.values.union(literals))
        self._seed = seed

    def trying(self, literals: Iterable[int | str | bytes]) -> Scope:
        return Sampled(self, literals, self._seed)

    def domain(self, kind: t.Type) -> Sequence[Any]:
        if kind not in self._domains and self.count(kind) > LISTED and not isinstance(kind, t.Object):
            values = {show(value): value for value in self._sample(kind, Random(self._seed))}
            self._domains[kind] = [values[text] for text in sorted(values, key=lambda text: (len(text), text))]
        return self._domains[kind] if kind in self._domains else super().domain(kind)

    def choices(self, parameters: Sequence[Parameter]) -> Iterable[tuple[Any, ...]]:
        return self.arguments(parameters)

    def limit_on(self, kind: t.Type) -> str:
        if self.count(kind) > LISTED and all(self.count(part) <= LISTED for part in kind.parts):
            return f"a sample of {kind}"
        return super().limit_on(kind)

    def _sample(self, kind: t.Type, random: Random) -> Iterable[Any]:
        if isinstance(kind, t.Foreign):
            from geeg.refine.engines.strategies import examples

            return examples(kind, _SAMPLE // 4, self._seed)
        if isinstance(kind, t.Int):
            low, high = self.window(kind)
            edges = [low, low + 1, high - 1, high, -1, 0, 1, *(n for n in self.values if isinstance(n, int))]
            inside = [n for n in edges if low <= n <= high]
            return [*inside, *self._outliers(kind), *(random.randint(low, high) for _ in range(_SAMPLE // 8))]
        parts = [self.domain(part) for part in kind.parts]
        if isinstance(kind, t.Union):
            return [value for part in parts for value in part]
        if isinstance(kind, t.Record) and len(parts) == 1:
            return [record(kind, (value,)) for value in parts[0]]
        return [self._one(kind, parts, random) for _ in range(_SAMPLE)]

    def _one(self, kind: t.Type, parts: list[Sequence[Any]], random: Random) -> Any:
        if isinstance(kind, t.Record):
            return record(kind, tuple(_often_simplest(part, random) for part in parts))
        if isinstance(kind, t.Seq):
            return kind.cls(random.choices(parts[0], k=random.choice(self.lengths(kind))))
        if isinstance(kind, t.Ring):
            return kind.cls(random.sample(parts[0], len(parts[0])))
        most = min(len(parts[0]), 64)
        keys = random.sample(parts[0], random.choice([most, random.randint(0, most), random.randint(0, min(most, 3))]))
        return kind.cls(keys if isinstance(kind, t.Set) else {key: random.choice(parts[1]) for key in keys})


def _often_simplest(values: Sequence[Any], random: Random) -> Any:
    """Code treats an empty container apart, and even odds would hardly ever pick it."""
    return values[0] if len(values) > _MANY and random.random() < _SIMPLEST else random.choice(values)
