"""`Machine`, and what every kind of machine shares: parts, ranges, constants and fresh values."""

import inspect
from collections.abc import Callable, Sequence
from types import new_class
from typing import TYPE_CHECKING, Any, ClassVar

from geeg.spec.language import types as t
from geeg.spec.language.annotations import bindings_of
from geeg.spec.language.crashes import add_crash
from geeg.spec.language.declarations import Method, by_position, fields_of, law_of, methods_of, parameters_of
from geeg.spec.language.errors import ModelError, Violation, span_of_function
from geeg.spec.language.fairness import Fairness, conditions_of
from geeg.spec.language.marks import Role
from geeg.spec.language.model import ISSUED, Action, Claim, Field, Function, Model, signature_of
from geeg.spec.language.prelude import require
from geeg.spec.language.primitives import conforms, is_inside, positional
from geeg.spec.language.progress import PROMISES, promise_of, promise_of_part, shortage_of
from geeg.spec.language.state import State, model_of


class Machine(State):
    """A state machine. Its annotated fields are the state, and its `@action`s are the steps."""

    if TYPE_CHECKING:  # A model may have a field of this name.
        fairness: ClassVar[Fairness | Sequence[Fairness]]

    _roles: ClassVar[set[Role]] = {Role.ACTION, Role.INVARIANT, Role.ASSUMPTION, Role.REACHABLE, Role.LAW, *PROMISES}
    _draws_fresh: ClassVar[bool] = True
    _crashes_whole: ClassVar[bool] = True
    """Whether the machines that it holds crash with it, or each by a step of its own."""
    _tied: ClassVar[tuple[str, ...]] = ()
    """Fields that a refinement takes to be the same on both sides, if both have them and it gives no view."""
    _is_plugged_in: ClassVar[bool] = False
    """Whether it is checked only through a refinement, if it is a side of one."""
    _wrap: ClassVar[Callable[[Action], Action] | None] = None

    @classmethod
    def _describe(cls) -> Model:
        methods = methods_of(cls)
        initialiser = next(owner for owner in cls.__mro__ if "__init__" in vars(owner))
        initialise = vars(initialiser)["__init__"]
        if initialiser is object or getattr(initialise, "composed", False):
            model = Model(cls, cls, fields_of(cls), _nothing, ())
        else:
            parameters = parameters_of(initialise, bindings_of(cls).get(initialiser, {}))
            model = Model(cls, cls, fields_of(cls), initialise, parameters)
        _declare(model, methods, cls._roles)
        add_crash(model, with_parts=cls._crashes_whole)
        cls._compose(model, methods)
        if cls._draws_fresh:
            _draw_fresh(model)
        cls._finish(model)
        if cls._wrap is not None:
            model.actions = list(map(cls._wrap, model.actions))
        model.invariants[:0] = [_in_range(field) for field in model.fields.values() if has_own_range(field)]
        if "fairness" not in model.fields:
            conditions = conditions_of(cls, [(action.name, action) for action in cls._fair_steps(model)])
            own = [each for each in conditions if any(action.name == each.action for action in model.actions)]
            model.fairness = list(dict.fromkeys([*model.fairness, *own]))
        _install(model, methods)
        return model

    @classmethod
    def _compose(cls, model: Model, methods: list[Method]) -> None:
        """Add whatever this kind of machine derives from its declarations."""
        for name in model.fields:
            include(model, name)

    @classmethod
    def _finish(cls, model: Model) -> None:
        """Change the actions once they have all their guards."""

    @classmethod
    def _fair_steps(cls, model: Model) -> list[Action]:
        """Those that its `fairness` may name."""
        return model.actions


def _nothing(self: State) -> None:
    pass


def _declare(model: Model, methods: list[Method], roles: set[Role]) -> None:
    claims = {Role.INVARIANT: model.invariants, Role.ASSUMPTION: model.assumptions, Role.REACHABLE: model.reachables}
    for method in methods:
        if method.role not in roles or method.name in model.fields:
            homes = {Role.HANDLER: "a Node or an extension", Role.ACTION: "a Machine or a Node"}
            hint = "Rename it." if method.role in roles else f"It belongs in {homes.get(method.role, 'a Refinement')}."
            message = f"{model.name} cannot have the @{method.role.value} `{method.name}`"
            raise ModelError(message, span_of_function(method.function), hint)
        if method.role is Role.ACTION:
            parameters = method.parameters()
            function = by_position(method.function, parameters)
            model.actions.append(Action(method.name, method.name, function, parameters, method.function, model.cls))
        elif method.role is Role.LAW:
            model.own_laws.append(law_of(method.function, method.bindings))
        elif method.role in PROMISES:
            model.promises.append(promise_of(method.claim(), method.role))
        elif method.role in claims:
            claims[method.role].append(method.claim())


def include(model: Model, name: str, *, assume: bool = True) -> None:
    """If a field holds a machine, or a dict of them, make the claims about that part claims about the whole."""
    kind = model.fields[name].type
    part = kind.value if isinstance(kind, t.Map) else kind
    if isinstance(part, t.Object):
        inner, many = model_of(part.cls), part is not kind
        model.invariants += [_of_part(claim, name, many, all) for claim in inner.invariants]
        assumptions = model.assumptions if assume else model.invariants
        assumptions += [_of_part(claim, name, many, all) for claim in inner.assumptions]
        model.reachables += [_of_part(claim, name, many, any) for claim in inner.reachables if assume]
        model.promises += [promise_of_part(each, name, kind.parts[0] if many else None) for each in inner.promises]
        model.own_laws += inner.own_laws


def _of_part(claim: Claim, name: str, many: bool, quantifier: Function) -> Claim:
    holds = claim.function

    def of_one(self: State, *arguments: Any) -> Any:
        return holds(getattr(self, name), *arguments)

    def of_many(self: State, *arguments: Any) -> Any:
        return quantifier(holds(part, *arguments) for part in getattr(self, name).values())

    return claim._replace(name=f"{name}.{claim.name}", function=of_many if many else of_one)


def has_own_range(field: Field) -> bool:
    """A part's ranges come with its other claims."""
    kind = field.type
    is_part = isinstance(kind, t.Object) or (
        isinstance(kind, t.Map) and isinstance(kind.value, t.Object) and not t.has_range(kind.key)
    )
    return t.has_range(kind) and not is_part


def _in_range(field: Field) -> Claim:
    name, kind = field.name, field.type

    def in_range(self: State) -> bool:
        return conforms(getattr(self, name), kind)

    return Claim(f"{name} is in range", in_range, (), None)


def _draw_fresh(model: Model) -> None:
    sorts = [parameter.type for action in model.actions for parameter in action.parameters if parameter.fresh]
    if sorts:
        model.fields[ISSUED] = Field(ISSUED, t.Set(set, t.union_of(sorts)), start=set)
        model.actions = list(map(_with_fresh, model.actions))


def _with_fresh(action: Action) -> Action:
    function = action.function
    places = tuple(index for index, parameter in enumerate(action.parameters) if parameter.fresh)
    pairs = tuple((a, b) for a in places for b in places if a < b)

    def take(self: Any, *arguments: Any) -> Any:
        for place in places:
            require(arguments[place] not in self._issued, "a Fresh value differs from every earlier one")
        for a, b in pairs:
            require(arguments[a] != arguments[b], "two Fresh values differ")
        result = function(self, *arguments)
        for place in places:
            self._issued.add(arguments[place])
        return result

    return action._replace(function=take, is_short=shortage_of(action.parameters)) if places else action


def _install(model: Model, methods: list[Method]) -> None:
    """Give the instances a method for each action, without touching the class that the user wrote."""
    replaceable = {method.name for method in methods if method.role in (Role.ACTION, Role.STEP)}
    added = {}
    for index, action in enumerate(model.actions):
        if inspect.getattr_static(model.cls, action.name, None) is not action.function:
            name = action.name
            while name not in replaceable and (hasattr(model.cls, name) or name in model.fields):
                name += "_"
            model.actions[index] = action._replace(method=name)
            added[name] = _as_method(action, action.origin if name in replaceable else None)
    if added:
        body = {"__module__": model.cls.__module__, "__qualname__": model.cls.__qualname__, **added}
        model.runs_as = new_class(model.name, (model.cls,), exec_body=lambda namespace: namespace.update(body))
    checked = [field for field in model.fields.values() if field.final or has_own_range(field)]
    model.runs_as._write_checks = {field.name: _write_check(field) for field in checked}


def _as_method(action: Action, replaced: Function | None) -> Function:
    """To an extension's own code, a command is the plain method that it wrote, and no further step."""
    function, signature = action.function, signature_of(action.parameters)

    def method(self: State, /, *arguments: Any, **keywords: Any) -> Any:
        if replaced is not None and is_inside(self):
            return replaced(self, *arguments, **keywords)
        return function(self, *positional(signature, arguments, keywords))

    vars(method).update(__geeg_role__=Role.ACTION, installed=True)
    return method


def _write_check(field: Field) -> Callable[[State, Any], None]:
    ranged = has_own_range(field)

    def check(machine: State, value: Any) -> None:
        if field.final and not machine._building:
            raise Violation(f"{field.name} is Final, so only __init__ can set it")
        if ranged and not conforms(value, field.type):
            raise Violation(f"{field.name} = {value!r} leaves its declared range")

    return check
