"""What a search or some random runs have seen, and how that becomes a result."""

from collections import Counter
from collections.abc import Callable, Iterator
from operator import attrgetter
from typing import Any

from geeg.refine.engines.judge import Judge
from geeg.refine.engines.limits import WIDEST
from geeg.refine.engines.scope import Scope
from geeg.refine.results import Result, Run, Verdict
from geeg.spec.language.errors import span_of_function
from geeg.spec.language.model import Action, Model
from geeg.spec.language.primitives import mark_of
from geeg.spec.language.state import model_of


class Sightings:
    """How often each action has fired, which abstract ones have not, and a run to each `@reachable` so far."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.firings: Counter[str] = Counter()
        self.witnesses: dict[str, Run] = {}
        self.awaited = list(model.reachables)
        self.untaken = {name: (attrgetter(side), mark_of(a.name)) for name, side, a in _abstract_actions(model)}
        """For each abstract action that has not fired, its machine, and the mark that it would leave there."""
        self.outgrown = False
        """Whether a random run was ended by an integer that is too wide."""

    def follow(self, machine: Any) -> None:
        """Note the abstract actions that this machine has taken."""
        for name in [name for name, (side, mark) in self.untaken.items() if mark in vars(side(machine))]:
            del self.untaken[name]

    def look(self, judge: Judge, machine: Any, run: Callable[[], Run]) -> None:
        """Note the `@reachable`s that hold for the first time in this state, which `run` leads to."""
        for claim in [claim for claim in self.awaited if judge.find(machine, claim, True) is not None]:
            self.awaited.remove(claim)
            self.witnesses[claim.name] = run()

    @property
    def unwitnessed(self) -> list[str]:
        idle = [action.name for action in self.model.actions if not self.firings[action.name]]
        return [*idle, *self.untaken, *(claim.name for claim in self.awaited)]

    def enter(self, result: Result) -> Result:
        """Write these sightings into a result."""
        result.firings = {action.name: self.firings[action.name] for action in self.model.actions}
        result.unwitnessed = self.unwitnessed
        if self.outgrown:
            result.notes.append(f"some runs ended early, at an integer of over {WIDEST:,} bits")
        if self.witnesses:
            from geeg.refine.engines.replay import written

            result.witnesses = {name: written(self.model, run) for name, run in self.witnesses.items()}
        return result


def _abstract_actions(model: Model, path: str = "") -> Iterator[tuple[str, str, Action]]:
    """Those that a chain of refinements must match, each with its name in a report and the path to its machine."""
    if model.sides:
        omitted = {getattr(name, "__name__", name) for name in getattr(model.cls, "omitted", ())}
        for action in model_of(model.sides["abstract"]).actions:
            if action.name not in omitted:
                yield f"{path}abstract.{action.name}", f"{path}abstract", action
        yield from _abstract_actions(model_of(model.sides["concrete"]), f"{path}concrete.")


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
    origins |= {name: action.origin for name, _, action in _abstract_actions(model)}
    origin = origins.get(names[0])
    result.verdict, result.span = Verdict.VACUOUS, origin and span_of_function(origin)
    result.message = f"{', '.join(f'`{name}`' for name in names)} can never happen" + (where and f" at {where}")
    result.hint = "Check the guards that lead there" + (", or try larger sizes." if where else ".")
    result.unwitnessed = [name for name in result.unwitnessed if name not in names]
    return result
