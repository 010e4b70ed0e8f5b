"""`test`: random runs under Hypothesis. It needs no lifting, so it accepts any Python."""

from collections.abc import Callable

from geeg.refine.engines.findings import Sightings, violation
from geeg.refine.engines.guard import engine, pointless
from geeg.refine.engines.judge import Judge
from geeg.refine.engines.laws import unlawful
from geeg.refine.engines.limits import Limits
from geeg.refine.engines.scope import Sizes
from geeg.refine.engines.starts import startless
from geeg.refine.engines.stateful import SHRINKING, Campaign, sampled
from geeg.refine.engines.walk import RUNS, STEPS
from geeg.refine.results import Result, Verdict
from geeg.spec.language import Machine, ModelError
from geeg.spec.language.state import model_of


@engine
def test(
    cls: type[Machine],
    /,
    *,
    sizes: Sizes | None = None,
    bound: int | None = None,
    deadlock: bool = False,
    timeout: float | None = None,
    progress: Callable[[str], None] | None = None,
    seed: int = 0,
    runs: int = RUNS,
    steps: int = STEPS,
) -> Result:
    """Make `runs` random runs of up to `steps` steps, and shrink one that fails."""
    if runs < 1 or steps < 1:
        raise ModelError("that would test nothing", None, "Give at least 1 run, of at least 1 step.")
    model, limits = model_of(cls), Limits(timeout, progress)
    scope = sampled(model, sizes, bound, seed, limits)
    checks = bool(deadlock or model.invariants or model.laws or model.pairings) or _can_fail(cls)
    if early := pointless(model, checks) or unlawful(model, model.laws, scope, seed):
        return early
    sightings = Sightings(model)
    campaign = Campaign(Judge(model, scope), sightings, limits, seed=seed, steps=steps, deadlock=deadlock)
    if not campaign.starts:
        result = startless(model, scope)
    elif failing := campaign.run(runs):
        result = violation(model, scope, campaign.shrunk(failing, limits.within(SHRINKING)), deadlock=deadlock)
    else:
        message = f"no failure in {sightings.firings.total():,} steps"
        result = sightings.enter(Result(model.name, Verdict.TESTED, message))
    result.scope, result.runs, result.seed = scope, campaign.runs, seed
    result.limits, result.laws = scope.limits(model, fields=False), [law.name for law in model.laws]
    return result


vars(test)["__test__"] = False  # Else pytest collects it wherever it is imported.


def _can_fail(cls: type[Machine]) -> bool:
    """Whether a model without claims has code that could raise. Code outside the language can."""
    from geeg.refine.lift import lift

    try:
        return lift(cls).checks_something
    except ModelError:
        return True
