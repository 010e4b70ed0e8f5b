"""`explore`: every reachable state at finite sizes."""

from collections.abc import Callable

from geeg.refine.engines.findings import Sightings, never, violation
from geeg.refine.engines.guard import engine, pointless
from geeg.refine.engines.judge import Judge
from geeg.refine.engines.limits import LimitReached, Limits
from geeg.refine.engines.scope import Scope, Sizes
from geeg.refine.engines.search import Search
from geeg.refine.engines.starts import startless, widened
from geeg.refine.engines.width import Outgrown
from geeg.refine.lift import lift
from geeg.refine.results import Result, Verdict
from geeg.spec.language import Machine
from geeg.spec.language import types as t

PATIENCE = 60.0
"""The default time limit for a machine that may have infinitely many states."""


@engine
def explore(
    cls: type[Machine],
    /,
    *,
    sizes: Sizes | None = None,
    bound: int | None = None,
    deadlock: bool = False,
    timeout: float | None = None,
    progress: Callable[[str], None] | None = None,
) -> Result:
    """Search breadth first, so that a violation comes with a shortest run."""
    program = lift(cls)
    model = program.model
    scope = Scope.of(model, sizes, bound, program.sorts, program.literals)
    if vacuous := pointless(model, program.checks_something or deadlock):
        return vacuous
    endless = any(_is_endless(kind, scope) for kind in t.within(model.type))
    limits = Limits(PATIENCE if timeout is None and endless else timeout, progress)
    laws = [routine.source for routine in program.laws]
    if laws:
        from geeg.refine.engines.laws import unlawful

        if broken := unlawful(model, laws, scope):
            return broken
    scope, sightings = widened(model, scope, limits, program), Sightings(model)
    search = Search(Judge(model, scope), sightings, zeros=program.sees_zero_counts, deadlock=deadlock)
    try:
        failing = search.run(limits)
    except LimitReached as limit:
        hint = "Limit its integers and queues with Explore or --bound" if endless else "Try smaller sizes"
        other = "use `geeg prove`" if isinstance(limit, Outgrown) else "give a longer --timeout"
        result = Result(model.name, Verdict.UNKNOWN, str(limit), hint=f"{hint}, or {other}.")
    else:
        if failing:
            result = violation(model, scope, failing, deadlock=deadlock, shortest=True)
        else:
            result = sightings.enter(Result(model.name, Verdict.EXHAUSTED, "it holds in every reachable state"))
    result.states, result.depth = search.figures()
    if search.exhausted and not result.states:
        result = startless(model, scope)
    elif search.uncut and sightings.awaited:
        never(result, model, [claim.name for claim in sightings.awaited], repr(scope))
    result.scope, result.limits, result.laws = scope, scope.limits(model), [law.name for law in laws]
    result.complete = search.uncut and not scope.sizes
    return result


def _is_endless(kind: t.Type, scope: Scope) -> bool:
    return isinstance(kind, t.Int | t.Seq) and not t.is_finite(kind) and not scope.bounds(kind)
