"""A search that starts on CPython, and moves to machine code once compiling will pay."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from math import inf, prod
from time import monotonic, thread_time
from typing import TYPE_CHECKING, NamedTuple

from geeg.refine.engines.findings import Sightings
from geeg.refine.engines.judge import Judge
from geeg.refine.engines.limits import LimitReached, Limits
from geeg.refine.engines.scope import parameters_in
from geeg.refine.engines.search import Search
from geeg.refine.engines.states import States
from geeg.refine.engines.symmetry import Symmetry
from geeg.refine.engines.trails import Astray
from geeg.refine.ir.program import Program
from geeg.refine.ir.races import unordered_races
from geeg.refine.ir.statements import For
from geeg.refine.native.shapes import Unfit
from geeg.refine.results import Result, Run

if TYPE_CHECKING:
    from geeg.refine.engines.compiled_search import CompiledSearch

_FIXED, _EACH = 0.15, 0.0002
"""About how many seconds a compilation takes, and how many more for each expression."""

_RULES = 0.05
"""The same for a model whose actions are all rules."""

_MOST_CALLS = 50_000
"""With more than this in one state, CPython is not even started."""


def compile_time(program: Program) -> float:
    if program.is_all_rules:
        return _RULES
    return _FIXED + _EACH * sum(1 for _ in program.expressions())


class Later(NamedTuple):
    """How to get a whole program, and about how long that and the folding of its tables take."""

    lift: Callable[[], Program]
    seconds: float


class Explorer:
    """A limit can stop it, and `run` resumes it. Without `bounded`, no field is limited.

    It takes at most a `share` of the memory. `native` forces the choice of back end, for tests that compare the two.
    Only one that is `surveyed` gives its `states`, and it is compiled only if its actions are all rules. With `later`,
    the program is just an outline, and is lifted if it is to be compiled.

    With `symmetry`, it keeps one state of each class. CPython tries only one order in a loop, so it does that for a
    model with races only once it has seen every state pass.

    With `every_order`, a loop over a set or dict that may raise in only some orders is tried on all its items. That
    takes machine code, however soon CPython is done.
    """

    def __init__(
        self,
        program: Program,
        judge: Judge,
        sightings: Sightings,
        *,
        deadlock: bool = False,
        bounded: bool = True,
        jobs: int | None = None,
        share: float = 1,
        native: bool | None = None,
        surveyed: bool = False,
        later: Later | None = None,
        symmetry: Symmetry | None = None,
        every_order: bool = False,
    ) -> None:
        self._judge, self._sightings, self._surveyed = judge, sightings, surveyed
        self._later = later or Later(lambda: program, 0)
        self._deadlock, self._jobs, self._share, self._native = deadlock, jobs, share, native
        self.symmetry = symmetry
        self._new = partial(Search, program, judge, sightings, deadlock=deadlock, bounded=bounded, surveyed=surveyed)
        self._compiled: CompiledSearch | None = None
        self._credited: Counter[str] = Counter()
        """The firings that have been passed on. The two searches make the same calls."""
        self._spent = 0.0
        """Seconds of processor time on CPython."""
        self.unfit = ""
        """Why machine code could not hold the model, if it could not."""
        self._races = unordered_races(program) if every_order else []
        self.suspects: list[For] = []
        """Loops, one of which raises in an order that CPython did not take. The search goes on without such orders."""

    @cached_property
    def _python(self) -> Search:
        return self._new(renamed=self.symmetry.sizes if self.symmetry and not self.symmetry.races else None)

    @property
    def search(self) -> "Search | CompiledSearch":
        return self._compiled or self._python

    @property
    def exhausted(self) -> bool:
        return self.search.exhausted

    @property
    def cleared(self) -> int:
        """No run of this many steps, or fewer, fails."""
        return self.search.cleared if self.exhausted else max(self._python.cleared, self.search.cleared)

    @property
    def uncut(self) -> bool:
        """Whether it has seen every state at these sizes: no parameter was limited, and no bound was hit."""
        return self.exhausted and not self.is_cut

    @property
    def tries_every_order(self) -> bool:
        return not self._races or (self._compiled is not None and not self.suspects)

    @property
    def is_cut(self) -> bool:
        whole = all(self._judge.scope.is_complete(parameter.type) for parameter in parameters_in(self._judge.model))
        return not whole or bool(self.search.blocked)

    def figures(self) -> tuple[int, int]:
        """How many states differ by `==`, and the most steps that any of them needs."""
        if self.exhausted or (self.symmetry and not self._python.classes):
            return self.search.figures()
        return max(self.search.figures(), self._python.figures())

    def enter(self, result: Result) -> None:
        """Write its figures into a result, and which sorts they are reduced by."""
        result.states, result.depth = self.figures()
        if self.symmetry is not None:
            is_reduced = self.symmetry and (self._compiled or self._python.classes)
            result.classes = result.states if is_reduced else None
            self.symmetry.enter(result, "" if is_reduced else "the search ended on CPython, which tries one order")

    def unreduced(self, limits: Limits) -> int | None:
        """How many states a search that used symmetry has stood for. None if it is not over, or cannot say in time."""
        if self.exhausted and self.symmetry and self.symmetry.renamings < 1 << 63:
            with suppress(LimitReached), self._judge.scope.universe():
                return self.search.unreduced(limits)
        return None

    def states(self) -> States:
        return self._compiled.states() if self._compiled else States(self._python)

    @cached_property
    def _program(self) -> Program:
        return self._later.lift()

    @cached_property
    def _cost(self) -> float:
        return _RULES + self._later.seconds if self._surveyed else compile_time(self._program)

    @cached_property
    def _calls(self) -> int:
        """How many calls and claims CPython tries in each state, and how many choices at the start."""
        model = self._judge.model
        lists = [
            model.parameters,
            *(each.parameters[each.drawn :] for each in model.actions),
            *(c.parameters for c in model.invariants),
        ]
        return sum(prod(self._judge.scope.count(parameter.type) for parameter in each) for each in lists)

    def run(self, limits: Limits, *, most_steps: float = inf) -> Run | None:
        """A shortest run that fails, or None if none of up to `most_steps` does. Raises `LimitReached`."""
        if self._python.choices >= 1 << 32:
            raise LimitReached("`__init__` has more than 4 billion choices to try")
        try:
            return self._run(limits, most_steps)
        finally:
            firings = +self.search.firings if self.exhausted else self._python.firings | self.search.firings
            self._sightings.firings.update(firings)
            self._sightings.firings.subtract(self._credited)
            self._credited = firings

    def _run(self, limits: Limits, most_steps: float) -> Run | None:
        while True:
            if self._compiled is None:
                started, soonest = thread_time(), monotonic() + _FIXED / 8 - self._spent
                until = partial(self._should_compile, limits, started, soonest)
                try:
                    failing = self._python.run(limits, most_steps=most_steps, until=until)
                finally:
                    self._spent += thread_time() - started
                if not (self.exhausted and self._races and not self.suspects and self._native is not False):
                    if self.exhausted and self.symmetry and not self._python.classes:
                        return self._count_classes(self.symmetry, limits)
                    if failing or self.exhausted or self.cleared >= most_steps:
                        return failing
            try:
                with self._judge.scope.universe():
                    return self._run_compiled(limits, most_steps)
            except (Unfit, Astray) as reason:
                self._compiled = None
                if isinstance(reason, Astray) and self.symmetry and self.symmetry.races:
                    self.symmetry.give_up("the order of its values can decide whether code raises")
                elif isinstance(reason, Astray) and self._races and not self.suspects:
                    self.suspects = self._races
                else:
                    self._native, self.unfit = False, str(reason)

    def _count_classes(self, symmetry: Symmetry, limits: Limits) -> Run | None:
        """Search again, so that the figures are those that machine code would give."""
        reduced, failing = self._new(renamed=symmetry.sizes), None
        with suppress(LimitReached):
            failing = reduced.run(limits)
            self._python = reduced
        return failing

    def _should_compile(self, limits: Limits, started: float, soonest: float) -> bool:
        """Yes once the time spent, and twice that for the states that wait, which lead to more, would have compiled it.

        Processor time is dear to read, and too little of it can have passed before the clock says `soonest`.
        """
        if self._native is None and monotonic() < soonest and self._calls <= _MOST_CALLS:
            return False
        done, waiting = self._python.effort
        if self._native is not None:
            return bool(self._native and (self._calls > _MOST_CALLS or (waiting and self._python.latest)))
        spent = self._spent + thread_time() - started
        is_slow = spent > _FIXED / 8 and waiting and spent * (0.5 + waiting / max(done, 1)) > self._cost / 2
        return bool(is_slow or self._calls > _MOST_CALLS) and limits.whole.remaining > 2 * self._cost

    def _run_compiled(self, limits: Limits, most_steps: float) -> Run | None:
        from geeg.refine.engines.compiled import Compiled
        from geeg.refine.engines.compiled_search import CompiledSearch

        if self._compiled is None:
            python = self._python
            if self._surveyed and not self._program.is_all_rules:
                raise Unfit("an action has no rules")
            compiled = Compiled(
                self._program,
                self._judge,
                self._sightings,
                python.packer,
                python.latest,
                deadlock=self._deadlock,
                jobs=self._jobs,
                seconds=self._cost / 5,
                symmetry=self.symmetry,
                thorough=() if self.suspects else self._races,
            )
            self._compiled = CompiledSearch(compiled, int(limits.memory * self._share), surveyed=self._surveyed)
        return self._compiled.run(limits, most_steps=most_steps)
