"""The one place that runs a call or a claim on the Python classes, and says what came of it."""

from collections import deque
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property
from typing import Any

from geeg.refine.engines.blame import user_frame
from geeg.refine.engines.scope import Scope
from geeg.refine.engines.source import show
from geeg.refine.results import Call
from geeg.spec.language import types as t
from geeg.spec.language.errors import ModelError, Refused, Span, span_of_function
from geeg.spec.language.model import Action, Claim, Model, Parameter
from geeg.spec.language.primitives import named
from geeg.spec.language.state import clone, is_frozen

Arguments = tuple[Any, ...]
_Finder = Callable[[Any, Claim, Iterable[Arguments]], Arguments | None]

REFUSED: Any = object()
"""What a call gives in place of a result when its guard does not hold."""

_STRETCH = 50_000
"""How many calls of one action are tried between two looks."""

_NOT_THE_MODELS_FAULT = (ModelError, MemoryError)


class Fault(Exception):
    """The model failed: a claim was false for some arguments, or code raised `error`. With neither, a deadlock."""

    def __init__(
        self, claim: Claim | None = None, arguments: Arguments = (), error: BaseException | None = None
    ) -> None:
        self.claim, self.arguments, self.error = claim, arguments, error


class Judge:
    """Its methods raise `Fault` when the model fails. Call them within the scope's universe."""

    def __init__(self, model: Model, scope: Scope) -> None:
        self.model, self.scope = model, scope
        self.actions = {action.name: action for action in model.actions}
        self._copying = {action.name for action in model.actions if _can_change(action.parameters)}

    def build(self, arguments: Arguments) -> Any:
        """The initial state for these choices, or None if a guard or an assumption rules it out."""
        machine = self.construct(arguments)
        return machine if machine is not None and self.assumes(machine) else None

    def construct(self, arguments: Arguments) -> Any:
        """What `__init__` makes of these choices, or None if a guard rules them out."""
        keywords = named([parameter.name for parameter in self.model.parameters], separate(arguments))
        positional = [keywords.pop(p.name) for p in self.model.parameters if not p.keyword]
        try:
            return self.model.cls(*positional, **keywords)
        except Refused:
            return None
        except _NOT_THE_MODELS_FAULT:
            raise
        except (Exception, SystemExit) as error:
            raise Fault(error=error) from None

    def take(self, machine: Any, action: Action, arguments: Arguments) -> Any:
        """Make a call, on a machine whose journal is empty. Gives the result, or `REFUSED`."""
        try:
            return action.function(machine, *(separate(arguments) if action.name in self._copying else arguments))
        except Refused as refusal:
            if machine._journal:
                raise late_guard(action, refusal) from None
            return REFUSED
        except _NOT_THE_MODELS_FAULT:
            raise
        except (Exception, SystemExit) as error:
            raise Fault(error=error) from None

    def calls(self, machine: Any, action: Action) -> Iterator[Arguments]:
        """All the arguments worth trying, in an order that no set's order affects."""
        rest = self.choices[action.name]
        if action.draws is None:
            return iter(rest)
        drawn = heads(machine, action)
        return iter(drawn) if action.drawn == len(action.parameters) else (a + b for a in drawn for b in rest)

    def enabled(self, machine: Any, look: Callable[[], object] = bool) -> Iterator[tuple[Call, bool]]:
        """Each call that no guard refuses, and whether it raises. The machine, whose journal is empty, is as the call
        left it until the next is asked for. `look` is called now and then if there are very many."""
        for action in self.model.actions:
            rest = action.parameters[action.drawn :]
            calls = (head + tail for head in heads(machine, action) for tail in self.scope.choices(rest))
            for tried, arguments in enumerate(calls, 1):
                if not tried % _STRETCH:
                    look()
                try:
                    if self.take(machine, action, arguments) is not REFUSED:
                        yield Call(action.name, arguments), False
                except Fault:
                    yield Call(action.name, arguments), True
                machine._journal.undo()

    def can_step(self, machine: Any) -> bool:
        """Whether any call is enabled, on a machine whose journal is empty. Fresh values never run out."""
        for action in self.model.actions:
            for arguments in self.calls(machine, action):
                try:
                    for renews in dict.fromkeys([False, any(each.fresh for each in action.parameters)]):
                        if (
                            self.take(machine, action, renewed(action, arguments) if renews else arguments)
                            is not REFUSED
                        ):
                            return True
                except Fault:
                    return True
                finally:
                    machine._journal.undo()
        return False

    def find(self, machine: Any, claim: Claim, truth: bool) -> Arguments | None:
        """The first arguments for which a claim has this truth value."""
        return first_with(machine, claim, self.scope.arguments(claim.parameters), truth)

    def assumes(self, machine: Any) -> bool:
        return all(self.find(machine, claim, False) is None for claim in self.model.assumptions)

    def check(self, machine: Any) -> None:
        """Check every invariant."""
        for claim, choices, find in self._invariants:
            if (arguments := find(machine, claim, choices)) is not None:
                raise Fault(claim, arguments)

    @cached_property
    def choices(self) -> dict[str, Sequence[Arguments]]:
        """For each action, the ways to fill the parameters that it does not draw from the state."""
        return {name: self.scope.arguments(action.parameters[action.drawn :]) for name, action in self.actions.items()}

    @cached_property
    def _invariants(self) -> list[tuple[Claim, Sequence[Arguments], _Finder]]:
        claims = self.model.invariants
        return [(c, self.scope.arguments(c.parameters), _finder(len(c.parameters), False)) for c in claims]


def first_with(machine: Any, claim: Claim, choices: Iterable[Arguments], truth: bool) -> Arguments | None:
    return _finder(len(claim.parameters), truth)(machine, claim, choices)


_FINDER = """
def find(machine, claim, choices):
    holds = claim.function
    for [{names}] in choices:
        try:
            if (answer := holds(machine, {names})) is not {usual} and _truth(claim, answer) is {truth}:
                return ({names})
        except _NOT_THE_MODELS_FAULT:
            raise
        except (Exception, SystemExit) as error:
            raise Fault(claim, ({names}), error) from None
"""


@cache
def _finder(count: int, truth: bool) -> _Finder:
    """The loop is written out for each number of parameters, since CPython makes such calls twice as fast."""
    made: dict[str, Any] = {}
    names = "".join(f"a{place}, " for place in range(count))
    exec(_FINDER.format(names=names, truth=truth, usual=not truth), globals(), made)
    return made["find"]  # type: ignore[no-any-return]


def _truth(claim: Claim, answer: Any) -> bool:
    """An answer may be any value, by Python's truthiness, but not something that has yet to be run."""
    if type(answer) is not bool and (isinstance(answer, Iterator | Awaitable) or callable(answer)):
        raise always_true(claim, type(answer).__name__)
    return bool(answer)


def always_true(claim: Claim, what: str) -> ModelError:
    span = claim.origin and span_of_function(claim.origin)
    hint = "Return a bool: put `all(...)` or `any(...)` around several answers, and call a function."
    return ModelError(f"`{claim.name}` returns a {what}, which is always true", span, hint)


def renewed(action: Action, arguments: Arguments) -> Arguments:
    """The arguments, with a value from beyond the universe for each that is Fresh."""
    pairs = enumerate(zip(action.parameters, arguments, strict=True))
    return tuple(p.type.cls(len(p.type.cls) + place) if p.fresh else value for place, (p, value) in pairs)


def heads(machine: Any, action: Action) -> list[Arguments]:
    """The values that an action draws from the state for its first parameters."""
    if action.draws is None:
        return [()]
    drawn = list(action.draws(machine))
    if len(drawn) > 1:
        drawn.sort(key=None if action.drawn == 1 and action.parameters[0].type is t.STR else show)
    return drawn


def separate(value: Any) -> Any:
    """A copy in which no container is shared, not even by two arguments or two entries."""
    if is_frozen(value):
        return value
    if type(value) is dict:
        return {key: separate(item) for key, item in value.items()}
    return type(value)(map(separate, value)) if type(value) in (tuple, list, deque) else clone(value)


def late_guard(action: Action, refusal: Refused | None = None) -> ModelError:
    place = user_frame(refusal)
    span = Span(place.tb_frame.f_code.co_filename, place.tb_lineno) if place else span_of_function(action.origin)
    hint = "Put every guard before the first write, so that a refused call changes nothing."
    return ModelError(f"`{action.name}` was refused after it had changed the state", span, hint)


def _can_change(parameters: Iterable[Parameter]) -> bool:
    kinds = (kind for parameter in parameters for kind in t.within(parameter.type))
    return any(isinstance(kind, t.Foreign) or t.is_mutable(kind) for kind in kinds)
