"""`prove`: induction with Z3, for every size."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from geeg.refine.cache import Cache
from geeg.refine.engines.exhibits import Search
from geeg.refine.engines.guard import check_jobs, engine, pointless
from geeg.refine.engines.induction import Proof, Taken, false_law
from geeg.refine.engines.limits import LimitReached, Limits
from geeg.refine.engines.record import Record
from geeg.refine.engines.scope import Scope, Sizes
from geeg.refine.ir.program import Program
from geeg.refine.lift import lift
from geeg.refine.lift.assembly import deep_stack
from geeg.refine.results import Result, Verdict
from geeg.refine.smt.obligations import needs_indices
from geeg.refine.smt.solvers import SolversLost
from geeg.spec.language import Machine, ModelError
from geeg.spec.language import types as t


@engine
def prove(
    cls: type[Machine],
    /,
    *,
    sizes: Sizes | None = None,
    bound: int | None = None,
    timeout: float | None = None,
    progress: Callable[[str], None] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    cache: bool = True,
    cvc5: bool = False,
    depth: int | None = None,
) -> Result:
    """Prove that the claims hold at the start and after every step. `sizes` and `bound` never limit the proof.

    `scheduler` is the address of a Dask cluster that is to solve the obligations.
    With `cvc5`, that solver checks each goal that Z3 proves, and tries each on which Z3 gives up.
    With `depth`, nothing is proved: the solver searches the runs of up to that many steps.
    """
    if depth is None:
        options: Any = {"timeout": timeout, "progress": progress, "jobs": jobs, "scheduler": scheduler, "cvc5": cvc5}
        return _by_induction(cls, sizes=sizes, bound=bound, cache=cache, **options)
    from geeg.refine.engines.bounded import search_to

    if cvc5 or scheduler:
        raise ModelError("--depth searches with Z3 on this machine", None, "Leave out --cvc5 and --scheduler.")
    limits, store = Limits(timeout, progress), Cache() if cache else None
    check_jobs(jobs)
    return _solved(lift(cls), sizes, bound, partial(search_to, depth, fixed=sizes or {}, limits=limits, cache=store))


def _by_induction(
    cls: type[Machine],
    /,
    *,
    sizes: Sizes | None = None,
    bound: int | None = None,
    timeout: float | None = None,
    progress: Callable[[str], None] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    cache: bool = True,
    cvc5: bool = False,
    find_dead: bool = False,
    hasty: bool = False,
    tested: set[object] | None = None,
    search: Search | None = None,
    taken: Taken | None = None,
    lifted: Program | None = None,
) -> Result:
    """With `find_dead`, the result also lists the actions that the invariants rule out. None that is `taken` can be.

    With `hasty`, it is `unknown` as soon as a goal resists the first queries, and no counterexample is sought.
    Proofs that share a set `tested` test each law once between them.
    `search` is called when the proof is in doubt, before each long effort, and any result of it is the verdict.
    `lifted` is the class's program, from a caller that has just made it.
    """
    limits, store = Limits(timeout, progress), Cache() if cache else None
    check_jobs(jobs)

    def with_z3(program: Program, scope: Scope) -> Result:
        record = Record(store, program, scope, find_dead) if store else None
        if record and (kept := record.result()):
            return false_law(program, scope, store, tested) or kept
        with Proof(program, scope, limits, jobs, store, scheduler, tested, search, taken) as proof:
            result = _attempted(proof, find_dead, hasty)
        if record and proof.is_final:
            record.keep(result, proof.start)
        return result

    def with_both(program: Program, scope: Scope) -> Result:
        from geeg.refine.engines.crosscheck import CrossChecked

        with CrossChecked(program, scope, limits, jobs, store, scheduler, tested, search, taken) as both:
            return both.checked(_attempted(both, find_dead, hasty))

    if cvc5:
        from geeg.refine.smt.second import require_cvc5

        require_cvc5()
    return _solved(lifted or lift(cls), sizes, bound, with_both if cvc5 else with_z3)


prove_for_engine = engine(_by_induction)
"""`prove`, with the keywords that only geeg's own engines use."""


def _solved(
    program: Program, sizes: Sizes | None, bound: int | None, solve: Callable[[Program, Scope], Result]
) -> Result:
    scope = Scope.of(program.model, sizes, bound, program.sorts, program.literals)
    if vacuous := pointless(program.model, program.checks_something):
        return vacuous
    with deep_stack(program.model):
        result = solve(program, scope)
    result.laws = [law.name for law in program.laws]
    return result


def _attempted(proof: Proof, find_dead: bool, is_hasty: bool) -> Result:
    """With queues as stamps or with indices, and then the other way if that leaves it undecided."""
    arrays, kinds = needs_indices(proof.program), t.within(proof.program.state.type)
    try:
        if getattr(proof.model.cls, "_is_searched_first", False) and not is_hasty:
            with suppress(LimitReached):  # Most guesses are false of such a machine, and slow to refute.
                return proof.attempt(arrays=arrays, find_dead=find_dead, is_hasty=True)
            proof.limits.check()
            if run := proof.search(None):
                return run
        result = proof.attempt(arrays=arrays, find_dead=find_dead, is_hasty=is_hasty)
        if result.verdict is Verdict.UNKNOWN and any(isinstance(kind, t.Seq) for kind in kinds):
            other = proof.attempt(arrays=not arrays, find_dead=find_dead)
            result = result if other.verdict is Verdict.UNKNOWN else other
    except SolversLost as loss:
        raise LimitReached(str(loss)) from None
    return result
