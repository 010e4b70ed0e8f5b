"""One proof by induction: which queries are tried, in what order, and what their answers come to."""

from collections.abc import Sequence
from itertools import chain, islice
from typing import TYPE_CHECKING, Self

from geeg.refine.engines.guard import no_start
from geeg.refine.engines.judge import Fault, Judge
from geeg.refine.engines.limits import LimitReached, Limits
from geeg.refine.engines.scope import Scope
from geeg.refine.ir.program import Program
from geeg.refine.lift import lift
from geeg.refine.results import Call, Result, Run, Verdict
from geeg.refine.smt.attempts import Attempts, Obligation, obligations_of
from geeg.refine.smt.claims import Fact, Goal, Guess, Safety
from geeg.refine.smt.obligations import Induction, needs_indices
from geeg.refine.smt.query import Effort
from geeg.refine.smt.solvers import Solvers, cores
from geeg.refine.smt.terms import FALSE, forall, shared, subterms
from geeg.spec.language import types as t
from geeg.spec.language.state import model_of

if TYPE_CHECKING:
    from geeg.refine.smt.finite import Example

_QUICK, _PATIENT = 3.0, 15.0
"""Seconds for a query at first, and once no counterexample has been found."""

_GLANCE = 0.25
"""Seconds for showing that something can never happen."""

_SIZES = (1, 2, 3, 4, 6, 9)
_LOOKING = 40.0
"""Seconds spent looking for a counterexample of the first two sizes. The larger ones get a quarter as much."""

_MOST_TERMS = 3_000_000

_STARTS = 5000
"""The most initial choices that are listed, rather than left to the solver."""


class Proof:
    """Owns the solvers, so use it in a `with` block."""

    def __init__(self, program: Program, scope: Scope, limits: Limits, jobs: int | None) -> None:
        self.program, self.model, self.scope, self.limits = program, program.model, scope, limits
        self.obligations: list[Obligation] = []
        self.settled: list[Obligation] = []
        """The obligations of the lemmas."""
        shared["watch"] = self._watch
        self.solvers = Solvers(jobs or min(cores(), 8), self._tick)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.solvers.close()
        shared.clear()

    def _watch(self) -> None:
        self.limits.check()
        if len(shared) > _MOST_TERMS:
            raise LimitReached(f"its formulas grew past {_MOST_TERMS:,} terms")

    def _tick(self) -> None:
        proved = self.limits.progress and sum(obligation.is_proved for obligation in self.obligations)
        self.limits.check(f"{proved} of {len(self.obligations)} obligations proved")

    def attempt(self, *, arrays: bool, find_dead: bool) -> Result:
        self.settled, self.obligations = [], []
        lemmas = self._lemmas(self.program)
        self._induct(self.program, arrays, lemmas, checks=True)
        if failure := self._broken_law() or self._failure():
            return failure
        hopes = obligations_of(self.induction.impossibilities(find_dead))
        self.attempts.submit(hopes, Effort.NEAR, _GLANCE)
        start = self._listed_start()
        self.solvers.finish()
        return (None if start else self._without_start()) or self._proved([o.goal for o in hopes if o.is_proved])

    def _lemmas(self, whole: Program) -> set[str]:
        """The invariants of those sides of a refinement that can be proved alone, which is far cheaper.

        A side may assume that it does not raise, since the proof of the whole shows that for the steps it takes.
        Its own proof covers only arguments of exactly its parameters' types, that share nothing.
        """
        lemmas, tested = set(), {law.source.origin for law in self.program.laws}
        for name, cls in whole.model.sides.items() if not whole.passes_oddities else ():
            side = lift(cls) if model_of(cls).invariants else None
            if side and all(law.source.origin in tested for law in side.laws):
                self._induct(side, needs_indices(side), self._lemmas(side), checks=False)
                if all(self._insist(obligation, Effort.NEAR, Effort.WIDE) for obligation in self._open):
                    lemmas |= {f"{name}.{claim.name}" for claim in side.invariants}
                    self.settled += self.obligations
        return lemmas

    def _induct(self, program: Program, arrays: bool, lemmas: set[str], *, checks: bool) -> None:
        """Tries every obligation within the decidable fragment, until no guess is left that fails."""
        unproved: set[str] = set()
        while True:
            self.induction = induction = Induction(program, arrays, lemmas, unproved)
            self.attempts, self.obligations = Attempts(induction, self.solvers), []
            for step in chain([induction.start], induction.steps()):
                new = [o for o in obligations_of(step) if checks or not isinstance(o.goal, Safety)]
                self.obligations += new
                self.attempts.submit(new, Effort.NEAR, _QUICK)
            self.solvers.finish()
            self._retry([o for o in self._open if o.is_cut], Effort.WIDE, _QUICK)
            guesses = [o for o in self._open if isinstance(o.goal, Guess)]
            if not (wrong := {o.goal.name for o in guesses if not self._insist(o, Effort.NEAR)}):
                return
            unproved = unproved | wrong

    def _failure(self) -> Result | None:
        """Gives each open obligation more effort, until one proves false or cannot be decided."""
        if self._open and (failure := self._counterexample(_SIZES[:2], _LOOKING)):
            return failure
        self._retry([o for o in self._open if o.is_cut], Effort.WHOLE, _QUICK)
        if self._open and (failure := self._counterexample(_SIZES[2:], _LOOKING / 4)):
            return failure
        for obligation in self._open:
            if not self._insist(obligation, *[Effort.WIDE] * bool(obligation.edges), Effort.WHOLE):
                from geeg.refine.engines.undecided import undecided

                return undecided(self.model, obligation)
        return None

    @property
    def _open(self) -> list[Obligation]:
        return [obligation for obligation in self.obligations if not obligation.is_proved]

    def _retry(self, obligations: Sequence[Obligation], effort: Effort, seconds: float) -> None:
        self.attempts.submit(obligations, effort, seconds)
        self.solvers.finish()

    def _insist(self, obligation: Obligation, *efforts: Effort) -> bool:
        """Whether it is proved when given more time."""
        for effort in efforts:
            is_stronger = obligation.is_cut and effort.value > obligation.effort.value
            if not obligation.is_proved and (obligation.answer != "sat" or is_stronger):
                self._retry([obligation], effort, _PATIENT)
        return obligation.is_proved

    def _proved(self, dead: list[Fact]) -> Result:
        result = Result(self.model.name, Verdict.PROVED, "it holds for every size and every run")
        result.dead = [goal.name for goal in dead]
        result.obligations = len(self.settled + self.obligations)
        result.undecidable = sum(not obligation.is_decidable for obligation in self.settled + self.obligations)
        if unreachable := [goal.name for goal in dead if any(goal.origin is r for r in self.program.reachables)]:
            from geeg.refine.engines.findings import never

            never(result, self.model, unreachable, "")
        return result

    def _broken_law(self) -> Result | None:
        """A proof assumes the laws, so they must be able to hold together, and must pass their tests."""
        if not (laws := self.induction.laws):
            return None
        from geeg.refine.engines.laws import unlawful

        stated = [law.states(Fact, forall(law.variables, law.as_law.formula)) for law in laws]
        if self._is_contradictory(stated, _GLANCE):
            message, hint = "the laws contradict each other", "No functions can obey them all."
            return Result(self.model.name, Verdict.VACUOUS, message, stated[0].span, hint)
        return unlawful(self.model, [law.routine.source for law in laws], self.scope)

    def _is_contradictory(self, facts: list[Fact], seconds: float) -> bool:
        [absurdity] = obligations_of(self.induction.start._replace(lines=[*facts, Goal(FALSE, "nothing")]))
        self._retry([absurdity], Effort.WHOLE, seconds)
        return absurdity.is_proved

    def _listed_start(self) -> bool:
        """Whether one of the first few choices builds an initial state on the Python classes."""
        if self.scope.count(t.tuple_of(parameter.type for parameter in self.model.parameters)) > _STARTS:
            return False
        return any(self._builds(self.scope, given) for given in islice(self.scope.arguments(self.model.parameters), 50))

    def _builds(self, scope: Scope, arguments: tuple[object, ...]) -> bool:
        try:
            with scope.universe():
                return Judge(self.model, scope).build(arguments) is not None
        except Fault:
            return False

    def _without_start(self) -> Result | None:
        """The result of a proof for which the solver finds no initial state either."""
        from geeg.refine.smt.finite import find

        step = self.induction.start
        facts = [line for line in step.lines if not isinstance(line, Goal)]
        if self._is_contradictory(facts, _QUICK):
            return no_start(self.model)
        for size in _SIZES:
            if (found := find(self.induction, step, facts, (), size, self.solvers)) and self._builds(
                self._at(found), found.arguments
            ):
                return None
        with self.scope.universe():
            few = self.scope.count(t.tuple_of(parameter.type for parameter in self.model.parameters)) <= _STARTS
        if few and any(self._builds(self.scope, given) for given in self.scope.arguments(self.model.parameters)):
            return None
        message = "every obligation holds, but no initial state could be built, so there may be none"
        return Result(self.model.name, Verdict.UNKNOWN, message, hint="Give --size values at which one exists.")

    def _at(self, example: "Example") -> Scope:
        return Scope(example.sizes, self.scope.bound, self.scope.values | example.values)

    def _counterexample(self, sizes: Sequence[int], seconds: float) -> Result | None:
        """A smallest step that breaks a claim, once it has broken it on the Python classes too."""
        from geeg.refine.engines.replay import replay_run, replay_step
        from geeg.refine.smt.finite import find

        budget = Limits(seconds)
        for size in sizes:
            for obligation in sorted(self._open, key=lambda o: len(subterms(o.goal.formula))):
                if not budget.remaining:
                    return None
                step = obligation.step
                if example := find(
                    self.induction, step, *self.induction.denial(step, obligation.place), size, self.solvers
                ):
                    scope, call = self._at(example), Call(step.routine.name, example.arguments)
                    if step.state is None:
                        found = replay_run(self.model, scope, Run(example.arguments, ()))
                    else:
                        found = replay_step(self.model, scope, example.state, call)
                    if found is not None:
                        return Result.failure(self.model.name, found, scope)
                    obligation.is_spurious = True
        return None
