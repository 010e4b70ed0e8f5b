"""Puts a fault into words: the claim, where it stands, and which part of it failed."""

import inspect
from typing import Any

from geeg.refine.engines.blame import Place, culprit, is_users, last_return, user_frame
from geeg.refine.engines.facts import changes, facts_of
from geeg.refine.engines.judge import Fault, Judge
from geeg.refine.engines.source import Writer
from geeg.refine.results import Failure
from geeg.spec.language.errors import Span, Violation, span_of_class, span_of_function
from geeg.spec.language.marks import Role, role_of
from geeg.spec.language.model import Action, Claim


def explain(fault: Fault, judge: Judge | None, machine: Any, action: Action | None = None) -> Failure:
    """`machine` is as the fault left it, and `action` is the last that was taken. A law needs no judge."""
    claim, error, model = fault.claim, fault.error, judge.model if judge else None

    def place_of(field: str = "") -> Span | None:
        return span_of_class(model.cls, field if field in model.fields else None) if model else None

    if error is not None:
        what = str(error) if isinstance(error, Violation) else f"{type(error).__name__}: {error}".removesuffix(": ")
        who = _called(claim, fault) if claim else f"`{action.name}`" if action else "`__init__`"
        message = what if isinstance(error, Violation) and not claim else f"{who} raised {what}"
        name = claim.name if claim else type(error).__name__
        if link := user_frame(error):
            return Failure(name, message, *culprit(Place.of(link.tb_frame, link.tb_lineno), returns=False))
        return Failure(name, message, span_of_function(action.origin) if action else place_of())
    if claim is None:
        among = " with the arguments that were tried" if judge and _limits_calls(judge) else ""
        return Failure("deadlock", f"deadlock: no action is enabled{among}", place_of())
    message = f"{_called(claim, fault)} does not hold"
    code = getattr(claim.origin and inspect.unwrap(claim.origin), "__code__", None)
    if claim.origin is None or code is None or not is_users(code.co_filename):
        return Failure(claim.name, message, place_of(claim.name.split()[0].partition(".")[0]))
    place = last_return(code, lambda: claim.function(machine, *fault.arguments))
    if place is None or role_of(claim.origin) is Role.VIEW:
        return Failure(claim.name, message, span_of_function(claim.origin), _mismatch(code.co_name, place))
    return Failure(claim.name, message, *culprit(place, returns=True))


def _called(claim: Claim, fault: Fault) -> str:
    call = Writer().call(claim.name, claim.parameters, fault.arguments) if claim.parameters else claim.name
    return f"the law `{call}`" if role_of(claim.origin) is Role.LAW else f"`{call}`"


def _mismatch(name: str, place: Place | None) -> str:
    """How an abstract field differs from its view."""
    if place is None or not hasattr(getattr(place.names.get("self"), "abstract", None), name):
        return ""
    abstract, viewed = facts_of(getattr(place.names["self"].abstract, name), name), facts_of(place.returned, name)
    paths = sorted(changes(abstract, viewed).keys() | changes(viewed, abstract).keys())
    return "; ".join(
        f"abstract.{path} is {abstract.get(path, 'absent')}, and in the view it is {viewed.get(path, 'absent')}"
        for path in paths
        if "{}" not in (abstract.get(path), viewed.get(path))
    )


def _limits_calls(judge: Judge) -> bool:
    kinds = (each.type for action in judge.model.actions for each in action.parameters[action.drawn :])
    return not all(map(judge.scope.is_complete, kinds))
