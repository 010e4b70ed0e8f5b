"""`prove --depth`: a symbolic search of every run of up to some length. It never gives `proved`."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from itertools import count, islice
from time import monotonic

from geeg.refine.cache import Cache
from geeg.refine.engines.exhibits import large_sizes
from geeg.refine.engines.ground import Ground
from geeg.refine.engines.guard import Interrupted
from geeg.refine.engines.hunt import Hunt
from geeg.refine.engines.induction import false_law, watch
from geeg.refine.engines.limits import LimitReached, Limits
from geeg.refine.engines.literals import texts_of
from geeg.refine.engines.scope import Scope, Sizes, parameters_in
from geeg.refine.engines.starts import startless
from geeg.refine.engines.unrolled import Unrolled
from geeg.refine.ir.program import Program
from geeg.refine.lift.assembly import deep_stack
from geeg.refine.results import Result, Verdict
from geeg.refine.smt.answers import Answers
from geeg.refine.smt.attempts import Attempts, obligations_of
from geeg.refine.smt.claims import Guess, Safety
from geeg.refine.smt.obligations import Induction, needs_indices
from geeg.refine.smt.query import Effort
from geeg.refine.smt.solvers import Solvers
from geeg.refine.smt.terms import INT, shared
from geeg.refine.smt.unrolling import Extent, Suspects
from geeg.spec.language import ModelError
from geeg.spec.language import types as t

DEEPEST = 1000

WIDER = 10.0
"""The fewest seconds that the other sizes get."""

LISTING = 10.0
"""The most seconds that the explorer gets before the solver."""

_OTHER_SIZES, _SPARE, _SPARES, _ITEMS = 9, 8, (16, 32), 4
_STEP = 0.5
"""Seconds for showing that an action keeps a claim."""

_MOST_TERMS = 5_000_000

GLANCE, _GLANCE_DEPTH = 3.0, 10
"""Seconds and steps for `verify`."""


def search_to(depth: int, program: Program, scope: Scope, fixed: Sizes, limits: Limits, cache: Cache | None) -> Result:
    """First at the scope's sizes. Then, for a while, at other sizes of the sorts that are not `fixed`."""
    if type(depth) is not int or not 0 <= depth <= DEEPEST:
        raise ModelError(f"the depth cannot be {depth!r}", None, f"Give 0 to {DEEPEST:,}.")
    search = _Search(program, scope, limits, cache)
    try:
        return false_law(program, scope, cache) or search.run(depth, fixed)
    except LimitReached as limit:
        return search.stopped(str(limit))
    except KeyboardInterrupt:
        raise Interrupted(search.stopped("interrupted")) from None


def glance(program: Program, scope: Scope, limits: Limits, cache: bool) -> Result | None:
    """A failing run with integers that no finite engine tries, if one is quickly found."""
    kinds = (kind for parameter in parameters_in(program.model) for kind in t.within(parameter.type))
    if not any(isinstance(kind, t.Int) and scope.limit_on(kind) for kind in kinds):
        return None
    with deep_stack(program.model), suppress(LimitReached):
        search = _Search(program, scope, limits.within(GLANCE), Cache() if cache else None)
        result = search.run(_GLANCE_DEPTH, scope.sizes)
        return result if result.verdict is Verdict.VIOLATED else None
    return None


def suspects_of(program: Program, solvers: Solvers, cache: Cache | None) -> dict[str, Suspects]:
    """Every claim holds before the first failure, so a goal of the induction that is proved cannot be that failure."""
    answers, induction = Answers(cache) if cache else None, Induction(program, needs_indices(program), (), (), False)
    attempts, found = Attempts(induction, solvers, answers), {}
    for step in induction.steps():
        attempts.submit(obligations := obligations_of(step), Effort.NEAR, _STEP)
        solvers.finish()
        goals = [each.goal for each in obligations if not each.is_proved]
        raises, names = any(isinstance(goal, Safety) for goal in goals), frozenset(goal.name for goal in goals)
        is_misfolded = any(isinstance(goal, Guess) for goal in goals)
        found[step.routine.name] = anything(program) if is_misfolded else Suspects(raises, names, is_folded=True)
    if answers:
        answers.save()
    return found


def anything(program: Program) -> Suspects:
    return Suspects(True, frozenset(claim.name for claim in [*program.invariants, *program.reachables]))


class _Search:
    def __init__(self, program: Program, scope: Scope, limits: Limits, cache: Cache | None) -> None:
        self._program, self._scope, self._limits, self._cache = program, scope, limits, cache
        self._home: Unrolled | None = None
        self._listed = -1
        """The depth that the explorer completed."""
        self._notes: list[str] = []

    @contextmanager
    def _solver(self, budget: Limits) -> Iterator[Solvers]:
        shared.clear()
        shared["watch"] = look = partial(watch, budget, _MOST_TERMS)
        try:
            with closing(Solvers(1, look)) as solvers:
                yield solvers
        finally:
            shared.clear()

    def _at_home(self, extent: Extent, depth: int) -> Result | None:
        with self._solver(self._limits) as solvers:
            self._home = Unrolled(self._program, self._scope, extent, self._suspects, self._limits)
            return self._home.search(depth, solvers, only_start=self._is_inductive)

    def _beyond(self, extent: Extent, name: str, depth: int, budget: Limits) -> Result | None:
        """Searches a wider extent for as long as it may, and notes how deep it got."""
        search = None
        with suppress(LimitReached), self._solver(budget) as solvers:
            search = Unrolled(self._program, self._scope, extent, self._suspects, budget)
            if found := search.search(depth, solvers, only_start=self._is_inductive):
                return found
        if search and search.cleared >= 0:
            self._notes.append(f"{_cleared(search.cleared)} with {name}")
        return None

    def run(self, depth: int, fixed: Sizes) -> Result:
        began = monotonic()
        with self._solver(self._limits) as solvers:
            self._suspects = suspects_of(self._program, solvers, self._cache)
        self._is_inductive = not any(each.raises or each.claims for each in self._suspects.values())
        home, found = self._extent(depth), self._explored(depth)
        if not found and self._listed < depth:
            found = self._at_home(home, depth)
        first = self._home
        budget = self._limits.within(min(max(WIDER, monotonic() - began), self._limits.remaining * 0.9))
        for extent, name in _wider(self._program, home, fixed, bool(first and first.unrolling.is_cramped)):
            if (left := depth if found is None else (found.steps or 0) - 1) >= 0 and budget.remaining:
                found = self._beyond(extent, name, left, budget) or found
        if found:
            return found
        if first and first.is_in_doubt:
            result = self.stopped(f"the solver's run of {first.cleared + 1} steps did not replay on the Python classes")
            result.hint = "It may need a @law about an opaque function."
            return result
        if first and not first.has_start:
            return startless(self._program.model, self._scope, listed=False)
        if self._is_inductive:
            self._notes = ["Each action keeps the claims, so `geeg prove` may prove them without --depth."]
        return self._described(Result(self._program.model.name, Verdict.TESTED, _cleared(depth)))

    def _explored(self, depth: int) -> Result | None:
        """Where every argument can be listed, the explorer covers the same runs, and is often far quicker."""
        if self._is_inductive or not LISTING or self._scope.limits(self._program.model, fields=False):
            return None
        found = None
        with suppress(LimitReached):
            ground = Ground(Hunt(self._program, self._scope, deadlock=False, seed=0, jobs=1), self._scope)
            found = ground.explore(self._limits.within(min(LISTING, self._limits.remaining / 3)), depth)
            if (cleared := ground.search.cleared) >= 0:
                self._listed = depth if ground.search.uncut else min(cleared, depth)
        return found if found and found.verdict is Verdict.VIOLATED else None

    @property
    def _done(self) -> int:
        return max(self._listed, self._home.cleared if self._home else -1)

    def stopped(self, why: str) -> Result:
        message = why if self._done < 0 else f"{why}; {_cleared(self._done)}"
        return self._described(Result(self._program.model.name, Verdict.UNKNOWN, message))

    def _described(self, result: Result) -> Result:
        result.scope = self._scope
        if self._done >= 0:
            result.depth, result.notes = self._done, self._notes
            result.limits = list(self._cuts(self._home)) if self._home else []
        return result

    def _cuts(self, search: Unrolled) -> Iterator[str]:
        extent, pools = search.unrolling.extent, search.unrolling.pools
        for parameter in parameters_in(self._program.model):
            if any(isinstance(kind, t.Seq) for kind in t.within(parameter.type)):
                yield f"{parameter.name}: queues of up to {extent.items}"
        for sort, pool in pools.items():
            if sort is INT:
                yield f"{len(pool)} integers in all the containers that are counted, sorted or passed"
            elif sort.origin in (t.STR, t.BYTES):
                yield f"{len(pool)} values of {sort.origin}"
            elif sort.origin is None:
                yield f"{len(pool)} containers within containers that are passed"
        if longest := search.unrolling.snapshots.longest:
            yield f"queues of up to {longest}, where their length depends on an integer or grows quickly"

    def _extent(self, depth: int) -> Extent:
        program, scope = self._program, self._scope
        texts = {text for text in scope.values if not isinstance(text, int)} | program.literals
        if program.opaque:  # Their bodies can only be tried at texts that have names.
            others = ("a" * length for length in count() if "a" * length not in texts)
            texts |= {text for text in texts_of(program) if not isinstance(text, int)}
            texts |= {each for text in islice(others, 2) for each in (text, text.encode())}
        items = _ITEMS if scope.bound is None else scope.bound
        return Extent(
            scope.sizes, frozenset(), sorted(texts, key=repr), max(_SPARE, min(depth + 2, _SPARES[-1])), items
        )


def _wider(program: Program, home: Extent, fixed: Sizes, is_cramped: bool) -> Iterator[tuple[Extent, str]]:
    """Each has a name, for the report."""
    loose = frozenset(sort for sort in home.sizes if sort not in fixed and sort.__name__ not in fixed)
    for most in [_OTHER_SIZES, *(size for size, _ in large_sizes(program))] if loose else ():
        sizes = {sort: max(size, most) if sort in loose else size for sort, size in home.sizes.items()}
        name = ", ".join(f"{sort.__name__} up to {size}" for sort, size in sizes.items() if sort in loose)
        yield home._replace(sizes=sizes, loose=loose), name
    for spare in _SPARES if is_cramped else ():
        if spare > home.spare:
            yield home._replace(spare=spare), f"{spare} in place of the limit of {home.spare}"


def _cleared(depth: int) -> str:
    return f"no run of up to {depth} step{'s' * (depth != 1)} fails"
