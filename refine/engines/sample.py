"""`explore --sample`: compiled random runs, for a model with too many states to see them all."""

from math import inf

from geeg.refine.engines.compiled_walks import CompiledWalks
from geeg.refine.engines.findings import Sightings, violation
from geeg.refine.engines.guard import Interrupted
from geeg.refine.engines.judge import Judge
from geeg.refine.engines.limits import LimitReached, Limits
from geeg.refine.engines.scope import Scope
from geeg.refine.engines.shrink import shrink
from geeg.refine.engines.starts import startless
from geeg.refine.engines.trails import Astray
from geeg.refine.ir.program import Program
from geeg.refine.native.shapes import Unfit
from geeg.refine.results import Result, Verdict

RUNS, STEPS = 10_000, 1000
"""How many runs are made without a time limit, and the most steps in each."""

_SHRINKING = 10.0


def sampled(
    program: Program,
    scope: Scope,
    limits: Limits,
    *,
    deadlock: bool,
    jobs: int | None,
    seed: int,
    runs: int | None,
    steps: int | None,
) -> Result:
    """With a time limit and no number of runs, it goes on until the limit."""
    model, judge, sightings = program.model, Judge(program.model, scope), Sightings(program.model)
    wanted = runs or (RUNS if limits.remaining == inf else 1 << 62)
    walks, stop, failing = None, None, None
    try:
        with scope.universe():
            walks = CompiledWalks(program, judge, sightings, seed=seed, deadlock=deadlock, jobs=jobs)
            failing = walks.run(limits, min(wanted, 1 << 62), steps or STEPS)
    except (Unfit, Astray) as reason:
        return Result(model.name, Verdict.UNKNOWN, str(reason), hint="Use `geeg test`.", scope=scope)
    except (LimitReached, KeyboardInterrupt) as error:
        stop = error
    if failing:
        result = violation(
            model, scope, shrink(judge, failing, Limits(_SHRINKING), deadlock=deadlock), deadlock=deadlock
        )
    elif walks and walks.runs and not isinstance(stop, KeyboardInterrupt) and (stop is None or runs is None):
        result = sightings.enter(Result(model.name, Verdict.TESTED, f"no failure in {walks.steps:,} steps"))
    elif stop is None:
        result = startless(model, scope, listed=False)
    else:
        result = Result(model.name, Verdict.UNKNOWN, str(stop) or "interrupted")
    if walks and walks.outgrown:
        result.notes.append(f"some runs ended early, since {walks.outgrown}")
    result.scope, result.limits, result.seed = scope, scope.limits(model), seed
    result.runs = (walks.runs if walks else 0) + bool(failing)
    if isinstance(stop, KeyboardInterrupt):
        raise Interrupted(result) from None
    return result
