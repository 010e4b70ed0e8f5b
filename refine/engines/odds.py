"""The odds by which a random run picks its calls. Even odds seldom get far into a protocol, so each run has its own."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import fields, is_dataclass
from random import Random
from typing import Any

from geeg.refine.engines.judge import Arguments, Judge
from geeg.refine.results import Run

_MOODS = (0.02, 0.2, 1.0, 1.0, 5.0)
"""A run starves some actions and favours others, by one of these factors each."""

_RARE = 0.2
"""An action is rare if it has fired less than this share of the mean."""


class Odds:
    """`starts` are the initial states that a run may begin in, as the arguments of `__init__`."""

    def __init__(self, judge: Judge, starts: Sequence[Arguments]) -> None:
        self._names, self._starts = list(judge.actions), starts
        self._rarities = [1.0] * len(self._names)
        self._openings: dict[str, Run] = {}
        """For each rare action, a run that ends with it."""
        shapes = [_by_shape(judge.choices[name]) for name in self._names]
        self._even = [_evened(groups) for groups in shapes]
        self._plain = [groups[0] if groups else [] for groups in shapes]

    def learn(self, firings: Counter[str], run: Run) -> None:
        """Favour the actions that have been rare, and the ways to them in this run, since they tend to lie deep."""
        self._rarities = [1 / (1 + firings[name]) for name in self._names]
        ends = {call.action: length for length, call in enumerate(run.calls, 1)}
        openings = self._openings | {name: Run(run.initial, run.calls[:end]) for name, end in ends.items()}
        few = _RARE * firings.total() / max(1, len(self._names))
        self._openings = {name: opening for name, opening in openings.items() if firings[name] < few}

    def opening(self, random: Random) -> Run:
        """How one run begins: as an earlier one did, up to a rare action, or just with an initial state."""
        if self._openings and random.random() < 0.6:
            return random.choice(list(self._openings.values()))
        return Run(random.choice(self._starts), ())

    def weights(self, random: Random) -> list[float]:
        """For one run, the weight of each action."""
        weights = self._rarities if random.random() < 0.75 else [1.0] * len(self._names)
        return [weight * random.choice(_MOODS) for weight in weights] if random.random() < 0.75 else weights

    def arguments(self, random: Random) -> list[Sequence[Arguments]]:
        """For one run, what each action draws its arguments from: all shapes alike, or just the plainest."""
        share = random.choice((0.0, 0.5, 0.9))
        return [plain if random.random() < share else even for plain, even in zip(self._plain, self._even, strict=True)]


def _by_shape(choices: Sequence[Arguments]) -> list[list[Arguments]]:
    groups = defaultdict(list)
    for arguments in choices:
        groups[_shape(arguments)].append(arguments)
    return list(groups.values())


def _shape(value: Any) -> object:
    """Which variant of each union a value takes."""
    if is_dataclass(value):
        return type(value), *(_shape(getattr(value, field.name)) for field in fields(value))
    return tuple(map(_shape, value)) if isinstance(value, tuple) else type(value)


def _evened(groups: list[list[Arguments]]) -> list[Arguments]:
    """Repeats the small groups, so that a lone None is about as likely as all the texts beside it."""
    largest = max(map(len, groups), default=0)
    return [arguments for group in groups for arguments in group * (largest // len(group))]
