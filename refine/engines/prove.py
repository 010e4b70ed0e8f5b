"""`prove`: induction with Z3, for every size."""

from collections.abc import Callable

from geeg.refine.engines.guard import engine, pointless
from geeg.refine.engines.induction import Proof
from geeg.refine.engines.limits import Limits
from geeg.refine.engines.scope import Scope, Sizes
from geeg.refine.lift import lift
from geeg.refine.lift.assembly import deep_stack
from geeg.refine.results import Result, Verdict
from geeg.refine.smt.obligations import needs_indices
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
    find_dead: bool = False,
) -> Result:
    """Prove that the claims hold at the start and after every step. `sizes` and `bound` never limit the proof.

    With `find_dead`, the result also lists the actions that the invariants rule out.
    """
    limits = Limits(timeout, progress)
    program = lift(cls)
    scope = Scope.of(program.model, sizes, bound, program.sorts, program.literals)
    if jobs is not None and jobs < 1:
        raise ModelError(f"there cannot be {jobs} jobs", None, "Give 1 or more.")
    if vacuous := pointless(program.model, program.checks_something):
        return vacuous
    with deep_stack(program.model), Proof(program, scope, limits, jobs) as proof:
        arrays = needs_indices(program)
        result = proof.attempt(arrays=arrays, find_dead=find_dead)
        if result.verdict is Verdict.UNKNOWN and any(isinstance(k, t.Seq) for k in t.within(program.state.type)):
            other = proof.attempt(arrays=not arrays, find_dead=find_dead)
            result = result if other.verdict is Verdict.UNKNOWN else other
    result.laws = [law.name for law in program.laws]
    return result
