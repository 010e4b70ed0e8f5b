"""What a compiled search and compiled walks share: the program in machine code, and the way back to Python."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from random import Random
from typing import Any, NamedTuple

from geeg.refine.engines.classes import Classes
from geeg.refine.engines.findings import Sightings
from geeg.refine.engines.judge import Arguments, Fault, Judge
from geeg.refine.engines.limits import cores
from geeg.refine.engines.packing import Key, Packer
from geeg.refine.engines.sampling import Sampled
from geeg.refine.engines.symmetry import Symmetry
from geeg.refine.engines.trails import Astray, Trails
from geeg.refine.ir.program import Program
from geeg.refine.ir.statements import For
from geeg.refine.native.bounds import first_shape
from geeg.refine.native.codec import Codec
from geeg.refine.native.crew import Crew
from geeg.refine.native.layout import Layout
from geeg.refine.native.shapes import Product, Shape, Unfit
from geeg.refine.native.steps import Steps
from geeg.refine.results import Run
from geeg.spec.language import Journal
from geeg.spec.language import types as t

_TRIES = 4000
"""The most calls that are spent on seeing how large values get. A wrong guess costs another compilation."""


class Path(NamedTuple):
    """The arguments of `__init__`, and where each state of a run is in memory."""

    initial: Arguments
    addresses: list[int]


class Compiled:
    """Use it within the scope's universe. `known` are some reachable states, as `packer` numbers them.

    It looks at more for up to `seconds`. It and its users raise `Unfit` if machine code cannot hold a value.
    The `thorough` loops try every item before they stop.
    """

    def __init__(
        self,
        program: Program,
        judge: Judge,
        sightings: Sightings,
        packer: Packer,
        known: Sequence[Key],
        *,
        deadlock: bool,
        jobs: int | None,
        seconds: float,
        lavish: bool = False,
        symmetry: Symmetry | None = None,
        thorough: Sequence[For] = (),
    ) -> None:
        self._classes = Classes(packer, symmetry.sizes) if symmetry else None
        self.judge, self.sightings, self.packer = judge, sightings, packer
        self.firings: Counter[str] = Counter()
        self.trails, self._kind = Trails(judge, packer), program.state.type
        self._codec = codec = Codec(judge.scope.sizes, zeros=program.sees_zero_counts)
        known = known or _some_starts(judge, packer)
        initial = judge.build(()) if known and program.rules and not judge.model.parameters else None
        values = packer.seen()
        if program.rules:  # The keys of a dict of counts get numbers with no gaps.
            self._measure(self._kind, (), {path: seen[:1] for path, seen in values.items()})
        for kind in (t.STR, t.BYTES):
            codec.measure(kind, judge.scope.domain(kind))  # A parameter's texts get the first numbers.
        if not program.is_all_rules:  # Rules are cheap to widen.
            self.trails.wander(known, _TRIES, seconds)
            with suppress(Unfit):  # The search may end before it gets so far.
                self._measure(self._kind, (), deeper := packer.seen())
                values = deeper
        seen = self._measure(self._kind, (), values)
        limits = judge.scope if packer.is_bounded else None
        layout = Layout(first_shape(program.model.type, seen, limits), lavish=lavish)
        steps = Steps(program, codec, layout, judge.scope, bounded=packer.is_bounded, initial=initial)
        if symmetry:
            steps.reduce(symmetry.sizes, symmetry.races)
        steps.try_every_item([loop.var for loop in thorough])
        steps.rulebook.narrow(values)
        self.crew = Crew(steps, cores(jobs), self._is_stuck if deadlock else None)

    def _measure(self, kind: t.Type, path: tuple[str, ...], values: Mapping[tuple[str, ...], list[Any]]) -> Shape:
        if not isinstance(kind, t.Object):
            return self._codec.measure(kind, values[path])
        fields = zip(kind.names, kind.parts, strict=True)
        return Product(tuple(self._measure(part, (*path, name), values) for name, part in fields), frozen=False)

    def _is_stuck(self, machine: Any) -> bool:
        """Python has the last word, since it can try a Fresh value from beyond the scope."""
        Journal(machine)
        return not self.judge.can_step(machine)

    def key_at(self, address: int) -> Key:
        return self.packer.pack(self.crew.machine_at(address))

    def run_along(self, path: Path) -> Run:
        """It leaves out any stretch that returns to a state."""
        return self._follow(path)[0]

    def _follow(self, path: Path) -> tuple[Run, Key]:
        """Also gives the last state. Under symmetry, the run only passes through the classes of the stored ones."""
        keys = [self.key_at(address) for address in path.addresses]
        if self._classes:
            start = self.packer.pack(self.judge.construct(path.initial))
            calls, end = self.trails.calls_through(start, keys[1:], self._classes)
            return Run(path.initial, calls), end
        following, kept = dict(pairwise(keys)), keys[:1]
        while kept[-1] != keys[-1]:
            kept.append(following[kept[-1]])
        return Run(path.initial, self.trails.calls_along(kept)), keys[-1]

    def breaks_claim(self, path: Path) -> bool:
        """Whether the last of some states breaks an invariant, or makes a `@reachable` raise."""
        self.packer.load(self._follow(path)[1] if self._classes else self.key_at(path.addresses[-1]))
        try:
            self.judge.check(self.packer.machine)
            for claim in self.judge.model.reachables:
                self.judge.find(self.packer.machine, claim, True)
        except Fault:
            return True
        return False

    def failing_start(self, initial: Arguments) -> Run:
        try:
            self.judge.build(initial)
        except Fault:
            return Run(initial, ())
        raise Astray

    def failing_step(self, path: Path) -> Run:
        """The run through some states, and then a call that fails."""
        (initial, calls), end = self._follow(path)
        return Run(initial, (*calls, self.trails.call_to(end, None)))

    def witness(self, path: Path) -> None:
        """Note the `@reachable`s that hold in the last of some states."""
        (run, end), awaited = self._follow(path), len(self.sightings.awaited)
        self.packer.load(end)
        self.sightings.look(self.judge, self.packer.machine, lambda: run)
        if len(self.sightings.awaited) == awaited:
            raise Astray

    def prime(self) -> None:
        self.crew.await_only([claim.name for claim in self.sightings.awaited])

    def tally(self) -> None:
        """Pass on what the workers have seen."""
        self.firings.update(self.crew.firings())
        for name in self.crew.taken():
            self.sightings.untaken.pop(name, None)


def _some_starts(judge: Judge, packer: Packer) -> list[Key]:
    random, scope, keys = Random(0), Sampled(judge.scope), []
    for _ in range(20):
        with suppress(Fault):
            machine = judge.build(tuple(random.choice(scope.domain(each.type)) for each in judge.model.parameters))
            if machine is not None:
                keys.append(packer.pack(machine))
    return keys
