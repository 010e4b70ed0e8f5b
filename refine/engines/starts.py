"""Finds a model's initial states, and says what it means when there are none."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from geeg.refine.engines.guard import no_start
from geeg.refine.engines.judge import Arguments, Fault, Judge
from geeg.refine.engines.limits import Limits
from geeg.refine.engines.literals import constants_of, with_neighbours
from geeg.refine.engines.scope import Scope
from geeg.refine.results import Result, Verdict
from geeg.spec.language import ModelError
from geeg.spec.language import types as t
from geeg.spec.language.model import Model

if TYPE_CHECKING:
    from geeg.refine.ir.program import Program


def allowed(judge: Judge, choices: Iterable[Arguments], limits: Limits) -> Iterator[Arguments]:
    """The arguments of `__init__` that no guard or assumption rules out. Raises `Fault`, with those that failed."""
    for initial in choices:
        try:
            if judge.build(initial) is not None:
                yield initial
        except Fault:
            raise Fault(arguments=initial) from None
        limits.check()


def widened(model: Model, scope: Scope, limits: Limits, program: "Program | None" = None) -> Scope:
    """The scope, with every constant of the code if its own limits leave no initial state."""
    if _lists_every_start(model, scope):
        return scope
    with scope.universe():
        try:
            if next(allowed(Judge(model, scope), scope.choices(model.parameters), limits), None) is not None:
                return scope
        except Fault:
            return scope
    return scope.trying(with_neighbours(constants_of(model, program)))


def startless(model: Model, scope: Scope, *, listed: bool = True) -> Result:
    """The result when no initial choice in a scope is allowed. Unless all were listed, only Z3 can be sure."""
    result = no_start(model)
    if not (listed and _lists_every_start(model, scope)) and not _has_none(model, scope):
        result.verdict, result.message = Verdict.UNKNOWN, "none of the initial states that were tried is allowed"
        result.hint = "Set Explore, --bound or --size so that an allowed one is tried, or use `geeg prove`."
    return result


def _has_none(model: Model, scope: Scope) -> bool:
    from geeg.refine.engines.induction import Proof
    from geeg.refine.lift import lift

    try:
        with Proof(lift(model.cls), scope, Limits(), jobs=1) as proof:
            return proof.rules_out_every_start()
    except ModelError:  # It is outside the language, so it can only be tested.
        return False


def _lists_every_start(model: Model, scope: Scope) -> bool:
    return scope.is_complete(t.tuple_of(parameter.type for parameter in model.parameters))
