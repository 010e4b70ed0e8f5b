"""One proof by induction: which queries are tried, in what order, and what their answers come to."""

from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import Self, TypeAlias

from geeg.refine.cache import Cache
from geeg.refine.engines.exhibits import (
    SIZES,
    Search,
    Start,
    counterexample,
    has_listed_start,
    large_sizes,
    solved_start,
)
from geeg.refine.engines.limits import LimitReached, Limits, cores
from geeg.refine.engines.scope import Scope
from geeg.refine.ir.program import Program
from geeg.refine.lift import lift
from geeg.refine.results import NO_ERROR, Result, Standing, Verdict
from geeg.refine.smt.answers import DEFINITE, Answers
from geeg.refine.smt.attempts import QUICK, Attempts, Obligation, obligations_of
from geeg.refine.smt.claims import Fact, Guess, Safety
from geeg.refine.smt.obligations import Induction, needs_indices
from geeg.refine.smt.outline import Outline
from geeg.refine.smt.query import Effort
from geeg.refine.smt.solvers import Solvers
from geeg.refine.smt.terms import forall, shared
from geeg.spec.language.state import model_of

_GLANCE = 0.25
"""Seconds for showing that something can never happen."""

_LOOKING = 40.0
"""Seconds spent looking for a counterexample of the first three sizes. The larger ones get a quarter as much."""

_MOST_TERMS = 3_000_000

_MOST_SOLVERS = 8

Taken: TypeAlias = Callable[[Limits], Collection[str]]
"""Gives actions that it has seen a run take. It is called once the claims are proved."""


class Proof:
    """Owns the solvers, so use it in a `with` block."""

    def __init__(
        self,
        program: Program,
        scope: Scope,
        limits: Limits,
        jobs: int | None,
        cache: Cache | None = None,
        scheduler: str | None = None,
        tested: set[object] | None = None,
        search: Search | None = None,
        taken: Taken | None = None,
    ) -> None:
        self._tested, self.search, self._taken = tested, search or (lambda scope: None), taken
        self.program, self.model, self.scope, self.limits = program, program.model, scope, limits
        self._settled: list[Obligation] = []
        """The obligations of the lemmas."""
        self._current: list[Obligation] = []
        self._jobs, self._cache, self._answers = jobs, cache, Answers(cache) if cache else None
        self.start: Start | None = None
        self._doubts: list[Obligation] = []
        """That a `@reachable` never holds."""
        if scheduler is None:
            self._solvers = Solvers(min(cores(jobs), _MOST_SOLVERS), self._tick)
            self._solvers.warm_up()
        else:
            from geeg.refine.smt.cluster import Cluster

            self._solvers = Cluster(scheduler, self._tick)
        shared["watch"] = partial(watch, limits, _MOST_TERMS)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._solvers.close()
        shared.clear()
        if self._answers:
            self._answers.save()

    @property
    def is_final(self) -> bool:
        """False if a question that could make it `vacuous` got no answer, and so is worth asking again."""
        is_lost = self._answers is not None and self._answers.is_missing_one
        return not is_lost and all(doubt.answer in DEFINITE for doubt in self._doubts)

    def _tick(self) -> None:
        self._solvers.most = min(cores(self._jobs), _MOST_SOLVERS)
        known = self._settled + self._current if self.limits.progress else []
        self.limits.check(f"{sum(obligation.is_proved for obligation in known)} of {len(known)} obligations proved")

    def attempt(self, *, arrays: bool, find_dead: bool, is_hasty: bool = False) -> Result:
        """A hasty one guesses nothing about fresh values, and gives up if its first queries leave a goal open."""
        self._settled = []
        attempts = self._begun(self.program, arrays, checks=True, guessing=not is_hasty)
        if is_hasty and attempts.open:
            raise LimitReached(f"`{attempts.open[0].goal.name}` was not proved at the first attempt")
        result = self._concluded(attempts, find_dead)
        result.matrix = _matrix(attempts)
        return result

    def _concluded(self, attempts: Attempts, find_dead: bool) -> Result:
        # The solver's counterexamples are slow to come after a time-out, and seldom replay where there are laws.
        is_hard = any(each.answer not in DEFINITE or self.program.laws for each in attempts.open)
        if failure := (is_hard and self.search(None)) or self._broken_law(attempts) or self._failure(attempts):
            return failure
        alive = self._taken(self.limits) if self._taken else ()
        suspects = {action.name for action in self.program.actions if find_dead and action.name not in alive}
        impossible = obligations_of(attempts.induction.impossibilities(suspects))
        self._doubts = [o for o in impossible if any(o.goal.origin is claim for claim in self.program.reachables)]
        attempts.submit(self._doubts, Effort.NEAR, _GLANCE)
        actions = [o for o in impossible if o not in self._doubts]
        attempts.submit(actions, Effort.NEAR, _GLANCE, Outline(self.model.cls).rest)
        has_start = has_listed_start(self.model, self.scope, quickly=True)
        self._solvers.finish()
        start = None if has_start else solved_start(attempts, self.scope)
        if isinstance(start, Result):
            return start
        self.start = start
        return self._proved([obligation.goal for obligation in impossible if obligation.is_proved])

    def first_attempts(self) -> Attempts:
        """How each goal fares before any counterexample is sought."""
        return self._begun(self.program, needs_indices(self.program), checks=True)

    def opening(self) -> Attempts:
        """The goals, with the lemmas and the guesses settled. The rest are tried only if there is an outline."""
        if getattr(self.model.cls, "outline", None):
            return self.first_attempts()
        arrays = needs_indices(self.program)
        lemmas, unproved = self._lemmas(self.program), frozenset[str]()
        while True:
            induction = Induction(self.program, arrays, lemmas, unproved)
            attempts = Attempts(induction, self._solvers, self._answers)
            attempts.obligations = [o for step in (induction.start, *induction.steps()) for o in obligations_of(step)]
            guesses = [obligation for obligation in attempts.open if isinstance(obligation.goal, Guess)]
            attempts.submit(guesses, Effort.NEAR, QUICK)
            self._solvers.finish()
            if not (wrong := {guess.goal.name for guess in guesses if not guess.is_proved}):
                return attempts
            unproved |= wrong

    def rules_out_every_start(self) -> bool:
        induction = Induction(self.program, needs_indices(self.program), (), ())
        return Attempts(induction, self._solvers, self._answers).contradict(induction.start.facts, QUICK)

    def _begun(self, program: Program, arrays: bool, *, checks: bool, guessing: bool = True) -> Attempts:
        """The first attempts at every goal, made again until no guess is left that fails."""
        lemmas, unproved = self._lemmas(program), frozenset[str]()
        while True:
            attempts = Attempts(Induction(program, arrays, lemmas, unproved, guessing), self._solvers, self._answers)
            self._current = attempts.obligations
            attempts.begin(checks=checks, is_hasty=not guessing)
            guesses = [obligation for obligation in attempts.open if isinstance(obligation.goal, Guess)]
            if not (wrong := {guess.goal.name for guess in guesses if not attempts.insist(guess, Effort.NEAR)}):
                return attempts
            unproved |= wrong

    def _lemmas(self, whole: Program) -> set[str]:
        """The invariants of those sides of a refinement that can be proved alone, which is far cheaper.

        A side may assume that it does not raise, since the proof of the whole shows that for the steps it takes.
        Its own proof covers only arguments of exactly its parameters' types, that share nothing.
        """
        lemmas, tested = set(), {law.source.origin for law in self.program.laws}
        for name, side in lifted_sides(whole):
            if all(law.source.origin in tested for law in side.laws):
                attempts = self._begun(side, needs_indices(side), checks=False)
                if all(attempts.insist(obligation, Effort.NEAR, Effort.WIDE) for obligation in attempts.open):
                    lemmas |= {f"{name}.{claim.name}" for claim in side.invariants}
                    self._settled += attempts.obligations
                self._current = []
        return lemmas

    def _broken_law(self, attempts: Attempts) -> Result | None:
        """A proof assumes the laws, so they must be able to hold together, and must pass their tests."""
        if not (laws := attempts.induction.laws):
            return None
        stated = [law.states(Fact, forall(law.variables, law.as_law.formula)) for law in laws]
        if attempts.contradict(stated, _GLANCE):
            message, hint = "the laws contradict each other", "No functions can obey them all."
            return Result(self.model.name, Verdict.VACUOUS, message, stated[0].span, hint)
        return false_law(self.program, self.scope, self._cache, self._tested)

    def _failure(self, attempts: Attempts) -> Result | None:
        """Gives each open goal more effort, until one proves false or cannot be decided."""
        if attempts.open and (failure := counterexample(attempts, self.scope, SIZES[:3], _LOOKING, self.search)):
            return failure
        attempts.deepen(Effort.WHOLE)
        if attempts.open and (failure := self.search(None)):
            return failure
        larger = [*SIZES[3:], *large_sizes(self.program)] if attempts.open else []
        if larger and (failure := counterexample(attempts, self.scope, larger, _LOOKING / 4, self.search)):
            return failure
        for obligation in attempts.open:
            efforts = (Effort.WIDE, Effort.WHOLE) if obligation.edges else (Effort.WHOLE,)
            if not attempts.insist(obligation, *efforts):
                from geeg.refine.engines.undecided import undecided

                return undecided(self.model, obligation)
        return None

    def _proved(self, dead: list[Fact]) -> Result:
        result = Result(self.model.name, Verdict.PROVED, "it holds for every size and every run")
        obligations = self._settled + self._current
        result.obligations, result.undecidable = len(obligations), sum(not o.is_decidable for o in obligations)
        result.cached = sum(obligation.is_cached for obligation in obligations)
        result.dead = [goal.name for goal in dead]
        if unreachable := [doubt.goal.name for doubt in self._doubts if doubt.is_proved]:
            from geeg.refine.engines.findings import never

            never(result, self.model, unreachable, "")
        return result


def watch(limits: Limits, most_terms: int) -> None:
    """Raise `LimitReached` at the limits, or if the formulas that are being built have grown too large."""
    limits.check()
    if len(shared) > most_terms:
        raise LimitReached(f"its formulas grew past {most_terms:,} terms")


def lifted_sides(whole: Program) -> Iterator[tuple[str, Program]]:
    """Those of a refinement whose invariants may serve as lemmas, by name."""
    for name, cls in whole.model.sides.items() if not whole.passes_oddities else ():
        if model_of(cls).invariants:
            yield name, lift(cls)


def false_law(program: Program, scope: Scope, cache: Cache | None, tested: set[object] | None = None) -> Result | None:
    """`tested` has the laws that have passed, and gains those that do."""
    if not (laws := [law.source for law in program.laws if law.source.origin not in (tested or ())]):
        return None
    from geeg.refine.engines.laws import unlawful

    failure = unlawful(program.model, laws, scope, cache=cache)
    if failure is None and tested is not None:
        tested.update(law.origin for law in laws)
    return failure


def _matrix(attempts: Attempts) -> dict[str, dict[str, Standing]]:
    program, lemmas = attempts.induction.program, attempts.induction.lemmas
    matrix = {r.name: dict.fromkeys(sorted(lemmas), Standing.PROVED) for r in [program.initialiser, *program.actions]}
    for obligation in (each for each in attempts.obligations if not isinstance(each.goal, Guess)):
        row = matrix[obligation.step.routine.name]
        claim = NO_ERROR if isinstance(obligation.goal, Safety) else obligation.goal.name
        if obligation.is_broken or row.get(claim, Standing.PROVED) is Standing.PROVED:
            unproved = Standing.BROKEN if obligation.is_broken else Standing.OPEN
            row[claim] = Standing.PROVED if obligation.is_proved else unproved
    return matrix
