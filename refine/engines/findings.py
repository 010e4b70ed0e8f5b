"""What a search or some random runs have seen, and how that becomes a result."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from geeg.refine.engines.judge import Judge
from geeg.refine.engines.scope import Scope
from geeg.refine.results import Result, Run, Verdict
from geeg.spec.language.errors import span_of_function
from geeg.spec.language.model import Model


class Sightings:
    """How often each action has fired, and a run to each `@reachable` that has been reached."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.firings: Counter[str] = Counter()
        self.witnesses: dict[str, Run] = {}
        self.awaited = list(model.reachables)

    def look(self, judge: Judge, machine: Any, run: Callable[[], Run]) -> None:
        """Note the `@reachable`s that hold for the first time in this state, which `run` leads to."""
        for claim in [claim for claim in self.awaited if judge.find(machine, claim, True) is not None]:
            self.awaited.remove(claim)
            self.witnesses[claim.name] = run()

    @property
    def unwitnessed(self) -> list[str]:
        idle = [action.name for action in self.model.actions if not self.firings[action.name]]
        return idle + [claim.name for claim in self.awaited]

    def enter(self, result: Result) -> Result:
        """Write these sightings into a result."""
        result.firings = {action.name: self.firings[action.name] for action in self.model.actions}
        result.unwitnessed = self.unwitnessed
        if self.witnesses:
            from geeg.refine.engines.replay import written

            result.witnesses = {name: written(self.model, run) for name, run in self.witnesses.items()}
        return result


def violation(model: Model, scope: Scope, run: Run, *, deadlock: bool, shortest: bool | None = None) -> Result:
    """The result of a run that failed, once it has failed again on a new machine."""
    from geeg.refine.engines.replay import replay_run

    found = replay_run(model, scope, run, deadlock=deadlock)
    if found is None:
        hint = "Take time and randomness as parameters, keep all state in fields, and do not rely on a set's order."
        return Result(model.name, Verdict.UNKNOWN, "a run failed, but not when it was replayed", hint=hint, scope=scope)
    result = Result.failure(model.name, found, scope)
    result.shortest = shortest
    return result


def never(result: Result, model: Model, names: list[str], where: str) -> Result:
    """Make a result `vacuous`, because these actions or `@reachable`s cannot happen."""
    origins = {a.name: a.origin for a in model.actions} | {claim.name: claim.origin for claim in model.reachables}
    origin = origins.get(names[0])
    result.verdict, result.span = Verdict.VACUOUS, origin and span_of_function(origin)
    result.message = f"{', '.join(f'`{name}`' for name in names)} can never happen" + (where and f" at {where}")
    result.hint = "Check the guards that lead there" + (", or try larger sizes." if where else ".")
    result.unwitnessed = [name for name in result.unwitnessed if name not in names]
    return result
