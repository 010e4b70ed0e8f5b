"""`explore`: every reachable state at finite sizes, or a sample of the runs."""

from collections.abc import Callable

from geeg.refine.engines.explorer import Explorer
from geeg.refine.engines.findings import Sightings, never, violation
from geeg.refine.engines.guard import Interrupted, engine, pointless
from geeg.refine.engines.judge import Judge
from geeg.refine.engines.limits import LimitReached, Limits, MemoryReached
from geeg.refine.engines.patience import PATIENCE, is_endless
from geeg.refine.engines.scope import Scope, Sizes
from geeg.refine.engines.starts import startless, widened
from geeg.refine.engines.symmetry import Symmetry
from geeg.refine.engines.width import Outgrown
from geeg.refine.ir.program import Program
from geeg.refine.ir.statements import Check, For, calls_opaque, walk
from geeg.refine.lift import lift
from geeg.refine.results import Result, Verdict
from geeg.spec.language import Machine, ModelError

_REMEDIES: dict[type, str] = {
    Outgrown: "use `geeg prove`",
    LimitReached: "give a longer --timeout",
    MemoryReached: "give more --memory",
}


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
    jobs: int | None = None,
    memory: int | None = None,
    symmetry: bool = False,
    sample: bool = False,
    seed: int | None = None,
    runs: int | None = None,
    steps: int | None = None,
) -> Result:
    """Search breadth first, so that a violation comes with a shortest run. `memory` is a limit, in bytes.

    With `symmetry`, keep one of the states that differ only by a renaming of a sort's values.
    With `sample`, make `runs` random runs of up to `steps` steps instead.
    """
    if not sample and (seed, runs, steps) != (None, None, None):
        raise ModelError("a seed, runs and steps are only for sampling", None, "Add --sample, or leave them out.")
    if sample and symmetry:
        raise ModelError("symmetry is only for a search of every state", None, "Leave out --sample or --symmetry.")
    if any(number is not None and number < 1 for number in (jobs, memory, runs, steps)):
        raise ModelError("jobs, memory, runs and steps must each be at least 1", None, "Leave them out for defaults.")
    program = lift(cls)
    model = program.model
    scope = Scope.of(model, sizes, bound, program.sorts, program.literals)
    if vacuous := pointless(model, program.checks_something or deadlock):
        return vacuous
    endless = not sample and is_endless(program.model, scope)
    limits = Limits(PATIENCE if timeout is None and endless else timeout, progress, memory)
    laws = [routine.source for routine in program.laws]
    if laws:
        from geeg.refine.engines.laws import unlawful

        if broken := unlawful(model, laws, scope):
            return broken
    scope = widened(model, scope, limits, program)
    if sample:
        from geeg.refine.engines.sample import sampled

        result = sampled(program, scope, limits, deadlock=deadlock, jobs=jobs, seed=seed or 0, runs=runs, steps=steps)
    else:
        result = searched(program, scope, limits, deadlock=deadlock, jobs=jobs, symmetry=symmetry)
    result.laws = [law.name for law in laws]
    return result


def searched(
    program: Program,
    scope: Scope,
    limits: Limits,
    *,
    deadlock: bool,
    jobs: int | None,
    native: bool | None = None,
    symmetry: bool = False,
) -> Result:
    model, sightings, stop = program.model, Sightings(program.model), None
    judge, renaming = Judge(model, scope), Symmetry(program, scope) if symmetry else None
    search = Explorer(
        program, judge, sightings, deadlock=deadlock, jobs=jobs, native=native, symmetry=renaming, every_order=True
    )
    try:
        failing = search.run(limits)
    except (LimitReached, MemoryError, KeyboardInterrupt) as error:
        stop, result = error, _unfinished(program, scope, error, search.cleared)
    else:
        if failing:
            result = violation(model, scope, failing, deadlock=deadlock, shortest=True)
        elif search.suspects:
            result = _up_to_an_order(program, search.suspects)
        else:
            result = sightings.enter(Result(model.name, Verdict.EXHAUSTED, "it holds in every reachable state"))
    search.enter(result)
    if stop is not None:
        result.depth = max(search.cleared, 0)
    elif search.exhausted and not result.states:
        result = startless(model, scope)
    elif search.uncut and sightings.awaited and not search.suspects:
        never(result, model, [claim.name for claim in sightings.awaited], repr(scope))
    if search.unfit:
        result.notes.append(f"the search ran on CPython, since {search.unfit}")
    result.scope, result.limits = scope, scope.limits(model)
    result.complete = search.uncut and search.tries_every_order and not scope.sizes
    if isinstance(stop, KeyboardInterrupt):
        raise Interrupted(result) from None
    if model.promises and result.verdict is Verdict.EXHAUSTED:
        from geeg.refine.engines.liveness import with_progress

        return with_progress(result, program, scope, limits, jobs=jobs, explorer=search, native=native)
    return result


def _up_to_an_order(program: Program, loops: list[For]) -> Result:
    spans = {each.span for loop in loops for each in walk(loop.body) if isinstance(each, Check) and each.span}
    lines = sorted({span.line for span in spans})
    is_placed = len(lines) == 1 and not any(calls_opaque(loop.body) for loop in loops)
    hint = "Make sure that no item can raise, as with `d.get(x)` for `d[x]`, or go through a list."
    where = f" See line{'s' * (len(lines) > 1)} {', '.join(map(str, lines))}." if lines and not is_placed else ""
    message = "a search of a set or dict raises if its items come in another order, which some run may give them"
    return Result(program.model.name, Verdict.UNKNOWN, message, min(spans) if is_placed else None, hint + where)


def _unfinished(program: Program, scope: Scope, stop: BaseException, cleared: int) -> Result:
    cause = "memory ran out" if isinstance(stop, MemoryError) else str(stop) or "interrupted"
    checked = f", and no run of up to {cleared:,} step{'s' * (cleared != 1)} fails" if cleared >= 0 else ""
    hint = (
        "Limit its integers and queues with Explore or --bound"
        if is_endless(program.model, scope)
        else "Try smaller sizes"
    )
    other = _REMEDIES.get(type(stop), "use --sample")
    return Result(program.model.name, Verdict.UNKNOWN, cause + checked, hint=f"{hint}, or {other}.")
