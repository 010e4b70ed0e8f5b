"""What every extension shares, and how its hooks, commands and timers become the actions of a machine.

An action's guards are the gateway's promises. The runtime keeps those itself, and calls the hooks directly.
"""

import inspect
from collections import deque
from collections.abc import Callable, Iterator
from types import FunctionType
from typing import Annotated, Any, ClassVar, Generic, NamedTuple, NoReturn, TypeVar

from annotated_types import Interval

from geeg.spec.extension.notes import Life, add_life, check_notes, unconnected
from geeg.spec.extension.values import Send
from geeg.spec.language import Explore, Machine, ModelError, Violation, action, refuse, require
from geeg.spec.language import types as t
from geeg.spec.language.annotations import bindings_of, function_annotations, type_of
from geeg.spec.language.declarations import DEFERRED, Method, parameters_of
from geeg.spec.language.errors import span_of_class, span_of_function
from geeg.spec.language.marks import Role, role_of
from geeg.spec.language.model import ISSUED, Action, Function, Model, Parameter
from geeg.spec.language.node import handlers_of, ports_of
from geeg.spec.language.primitives import INSIDE, confined, conforms, lend
from geeg.spec.language.state import ABSENT

Config = TypeVar("Config")
_UNGIVEN: Any = vars()["Config"]
"""The type of a configuration that a class does not name. It has none."""

F = TypeVar("F", bound=Callable[..., Any])

GIVEN = ("config", "now", "members", "owners", "on_hold", "life")
"""The fields that the gateway writes."""

MODELLED = (ISSUED, "life")
"""The fields that only a model has."""

_RESERVED = ("check", "configure", "delete", "disable", "fresh", "notice", "timer", "undelivered", "wait_for")
_TELLING = ("admit", "bounced", "distributed", "post_deliver", "pre_deliver", "pre_request", "relay")
"""The hooks whose names can hardly be meant for anything else."""

_UNTIMED = ("tick", "enabled", "sent")
"""The steps that do not wait for the timers that are due."""

TIMERS_ADVANCE = "the hook `timer` can set timers only for later than now"


def command(method: F) -> F:
    """A call that an application can make on the extension. It may `require`, write, and give a result.

    Only whoever enabled the extension may call it, unless its first parameter is `caller: Member`.
    """
    vars(method)["__geeg_writes__"] = True
    return action(method)


def query(method: F) -> F:
    """A `@command` that writes nothing."""
    vars(method)["__geeg_writes__"] = False
    return action(method)


def hook(*, writes: bool = True) -> Callable[[F], F]:
    """Marks what an extension may override. Its annotations bind each override."""

    def mark(method: F) -> F:
        vars(method)["__geeg_hook__"] = writes
        return method

    return mark


class Terms(NamedTuple):
    """What one of an extension's methods may do."""

    who: str
    function: Function
    fixed: tuple[str, ...] | None
    """The fields that it must leave alone; None for all of them."""
    answer: t.Type | None
    """The type of what it gives, if the gateway reads that."""
    is_default: bool = False

    def check(self, answer: object) -> None:
        if self.answer is not None and not conforms(answer, self.answer):
            raise Violation(f"{self.who} must give {self.answer}, and gave {type(answer).__name__}")


class Contract(Machine, Generic[Config]):
    """The base of each kind of extension. Its method `_at_NAME` is the action that calls the hook NAME."""

    config: Config
    now: Annotated[int, Explore(0, 2)]

    keeps_state: ClassVar[bool] = False
    """Whether it stays, for its queries, after it is disabled, until it is deleted."""
    life: ClassVar[Life]
    """In a model, a field of those that have the hook `enabled` or `disabled`. Only a claim can ask."""
    _tied = (*GIVEN, "timers", "outbox", "owner", "channel", "me")
    _roles = Machine._roles | {Role.HANDLER}
    _address, _for_claims = ABSENT, MODELLED
    _is_plugged_in = True
    _terms: ClassVar[dict[str, Terms]]
    """For each hook, command and query."""
    _bound: ClassVar[type]
    """Each of those as a model calls it: held to its terms."""

    @classmethod
    def check(cls, config: Config) -> None:
        """Raise `ValueError` if a configuration is bad. This is any Python, and no part of the model."""

    @classmethod
    def fresh(cls, config: Config) -> Config:
        """What to use for a configuration that a caller gives, such as one with a new secret. It too is any Python."""
        return config

    def _start(self, config: Config, now: int) -> None:
        self.config, self.now = config, now
        with confined("`configured`", self, GIVEN):
            self.configured()

    @hook()
    def configured(self) -> None:
        """`self.config` is new: the extension has just been enabled, or configured."""

    @hook()
    def enabled(self) -> None:
        """It is on. This comes once, after the first `configured` and before all else, and may send."""

    @hook()
    def reconfigured(self) -> None:
        """After each later `configured`, in the same step. It may send."""

    @hook()
    def disabled(self) -> None:
        """Its last step, in which it may still send."""

    @hook(writes=False)
    def renewed(self) -> Config | None:
        """A configuration to switch to now. It is asked after a command, a timer or a leaving has written."""
        return None

    def wait_for(self, container: Any, key: Any = None) -> NoReturn:
        """In a command or a query, a guard that makes the call wait until a container, or one key of it, is written."""
        lend(self, "_awaited", (container, key))
        refuse("it must wait")

    def _is_off(self) -> bool:
        return self.life is not Life.ON

    def _configure(self, config: Config) -> None:
        self.config = config

    def _at_configured(self, config: Config) -> None:
        self._configure(config)
        self._ask("configured")
        self._ask("reconfigured")

    def _at_enabled(self) -> None:
        self._ask("enabled")

    def _at_disabled(self) -> None:
        self._ask("disabled")

    def _at_renewed(self) -> Any:
        return self._ask("renewed")

    def _at_tick(self, later_by: Annotated[int, Interval(ge=1)]) -> None:
        self.now += later_by

    def _ask(self, name: str, *arguments: Any) -> Any:
        return getattr(self._bound, name)(self, *arguments)

    @classmethod
    def _compose(cls, model: Model, methods: list[Method]) -> None:
        for name in (name for name in model.fields if name == "life" or hasattr(Contract, name)):
            raise ModelError(f"the name `{name}` is taken", span_of_class(cls, name), "Rename it.")
        handlers = handlers_of(cls)
        check_notes(model, handlers)
        model.lent |= {"_awaited", INSIDE, *(name for name, _ in ports_of(cls) if model.fields.pop(name))}
        super()._compose(model, methods)
        if not model.initialise.__module__.startswith(__package__):
            hint = "Give its fields defaults, or set them in `configured`."
            raise ModelError(f"the gateway builds {model.name}, so it has no __init__", span_of_class(cls), hint)
        if model.fields["config"].type.cls is _UNGIVEN:
            model.fields["config"] = model.fields["config"]._replace(type=t.NONE)
            model.parameters = _without_config(model.parameters)
        cls._terms = _hooks(cls, model) | {each.name: _terms_of(each) for each in model.actions}
        heard = [*(handler.action for handler in handlers), *_returns(cls)]
        cls._terms |= {each.name: _terms_of_handler(each) for each in heard}
        cls._bound = type("Bound", (), {name: _bound_by(terms) for name, terms in cls._terms.items()})
        own = [each._replace(function=getattr(cls._bound, each.name)) for each in (*model.actions, *heard)]
        absent = {name for name in ("enabled", "disabled") if cls._terms[name].is_default}
        unused = {"passed_on"} if "passed_on" in cls._terms and cls._terms["passed_on"].is_default else set()
        if cls.keeps_state and "disabled" not in absent:
            absent.discard("enabled")
        model.actions = [*own, *(each for each in _events(cls, model) if each.name not in absent | unused)]
        if "outbox" in model.fields:
            model.actions.append(_sending(cls, model))
        if "timers" in model.fields:
            model.actions = [each if each.name in _UNTIMED else _after_timers(each) for each in model.actions]
            model.actions.append(_firing(cls, model))
        if len(absent) < 2:
            add_life(model, Life.ON if "enabled" in absent else Life.NEW, revives=cls.keeps_state)

    @classmethod
    def _finish(cls, model: Model) -> None:
        model.joined = model.actions
        model.actions = list(map(unconnected, model.actions) if "out" in model.lent else model.actions)


def _without_config(parameters: tuple[Parameter, ...]) -> tuple[Parameter, ...]:
    return tuple(each._replace(type=t.NONE) if each.type.cls is _UNGIVEN else each for each in parameters)


def _terms_of(own: Action) -> Terms:
    marks = (vars(vars(base)[own.name]).get("__geeg_writes__") for base in own.owner.__mro__ if own.name in vars(base))
    writes = next((mark for mark in marks if mark is not None), None)
    if writes is None or (not writes and any(parameter.fresh for parameter in own.parameters)):
        hint = "Mark it @command, or @query if it writes nothing and has no Fresh parameter."
        raise ModelError(f"the gateway would never take the action `{own.name}`", span_of_function(own.origin), hint)
    if own.name in _RESERVED or hasattr(own.owner, f"_at_{own.name}"):
        raise ModelError(f"the name `{own.name}` is taken", span_of_function(own.origin), "Rename it.")
    return Terms(f"the {'command' if writes else 'query'} `{own.name}`", own.function, GIVEN if writes else None, None)


def _terms_of_handler(own: Action) -> Terms:
    is_taken = own.name in _RESERVED or hasattr(Contract, own.name) or hasattr(own.owner, f"_at_{own.name}")
    if is_taken and own.name != "undelivered":
        raise ModelError(f"the name `{own.name}` is taken", span_of_function(own.origin), "Rename it.")
    return Terms(f"the {'hook' if own.name == 'undelivered' else 'handler'} `{own.name}`", own.function, GIVEN, t.NONE)


def _returns(cls: Any) -> list[Action]:
    """The hook `undelivered` declares the notes that it wants back, and their addresses."""
    if not hasattr(cls, "undelivered"):
        return []
    _check_signature(cls, "undelivered", 3)
    base = next(base for base in cls.__mro__ if "undelivered" in vars(base))
    parameters = parameters_of(cls.undelivered, bindings_of(cls).get(base, {}))
    return [Action("undelivered", "undelivered", cls.undelivered, parameters, cls.undelivered, cls)]


def _sending(cls: Any, model: Model) -> Action:
    def sent(self: Any) -> Any:
        require(self.outbox)
        return self.outbox.popleft()

    kind = model.fields["outbox"].type
    if not hasattr(cls, "_at_received") or kind.cls is not deque or kind.parts[0].cls is not Send:
        hint = "It is an Agent's `deque[Send]`. Rename any other field."
        raise ModelError(f"the gateway cannot send from the `outbox` of {model.name}", span_of_class(cls), hint)
    return Action("sent", "sent", sent, (), sent, cls)


def _hooks(cls: type, model: Model) -> dict[str, Terms]:
    found, bindings = {}, bindings_of(cls)
    for base in reversed(cls.__mro__):
        bound = {each: kind for each, kind in bindings.get(base, {}).items() if not isinstance(kind, TypeVar)}
        given = {Config: None, **bound}
        for name, default in vars(base).items():
            if (writes := getattr(default, "__geeg_hook__", None)) is not None:
                function = getattr(cls, name)
                _check_signature(cls, name, default.__code__.co_argcount)
                answer = type_of(function_annotations(default, given)["return"])
                found[name] = Terms(
                    f"the hook `{name}`", function, GIVEN if writes else None, answer, function is default
                )
    if stray := next((name for name in _TELLING if hasattr(cls, name) and name not in found), None):
        hint = "See which kinds of extension have it. A channel's extension acts at members through an Edge."
        raise ModelError(f"the gateway would never call `{stray}` of {model.name}", span_of_class(cls), hint)
    if "timers" in model.fields or hasattr(cls, "timer"):
        timers = model.fields["timers"].type if "timers" in model.fields else None
        if not (isinstance(timers, t.Map) and timers.cls is dict and timers.value.cls is int and hasattr(cls, "timer")):
            hint = "Declare `timers: dict[Key, int]`, and write `def timer(self, key: Key) -> None`."
            raise ModelError(f"{model.name} has half of what timers need", span_of_class(cls), hint)
        _check_signature(cls, "timer", 2)
        found["timer"] = Terms("the hook `timer`", cls.timer, GIVEN, t.NONE)
    return found


def _check_signature(cls: type, name: str, count: int) -> None:
    function = inspect.getattr_static(cls, name)
    code = inspect.unwrap(function).__code__ if isinstance(function, FunctionType) and not role_of(function) else None
    if code is None or code.co_argcount != count or code.co_flags & DEFERRED:
        hint = f"Write a plain `def` with {count - 1} parameter{'s' * (count != 2)} after `self`, and no decorator."
        raise ModelError(f"`{name}` is a hook of {cls.__name__}", span_of_class(cls), hint)


def _bound_by(terms: Terms) -> Function:
    who, function, fixed, kind = terms[:4]
    is_read = kind is not None

    def held_to_terms(self: Any, *arguments: Any) -> Any:
        with confined(who, self, fixed, not is_read):
            answer = function(self, *arguments)
        if is_read and not conforms(answer, kind):  # type: ignore[arg-type]
            raise Violation(f"{who} must give {kind}")
        return answer

    return held_to_terms


def _events(cls: Any, model: Model) -> list[Action]:
    events, bindings = {}, bindings_of(cls)
    for base in reversed(cls.__mro__):
        for name, function in vars(base).items():
            if name.startswith("_at_"):
                name = name.removeprefix("_at_")
                if name == "distributed" and not cls._terms["reached"].is_default:
                    function = base._with_reached
                parameters = parameters_of(function, bindings.get(base, {}))
                origin = cls._terms[name].function if name in cls._terms else function
                shown = tuple(each._replace(keyword=len(parameters) > 2) for each in _without_config(parameters))
                events[name] = Action(name, name, function, shown, origin, cls)
    return list(events.values())


def _after_timers(event: Action) -> Action:
    function = event.function

    def take(self: Any, *arguments: Any) -> Any:
        require(all(due > self.now for due in self.timers.values()), "a timer that is due fires first")
        return function(self, *arguments)

    return event._replace(function=take)


def _firing(cls: Any, model: Model) -> Action:
    def fire(self: Any, key: Any) -> None:
        require(key in self.timers and self.timers[key] <= self.now, "that timer is not due")
        require(all(due >= self.timers[key] for due in self.timers.values()), "the earliest timer fires first")
        del self.timers[key]
        before = dict(self.timers)
        self._ask("timer", key)
        if not all(due > self.now or before.get(other) == due for other, due in self.timers.items()):
            raise Violation(TIMERS_ADVANCE)

    def draws(self: Any) -> Iterator[tuple[Any]]:
        return ((key,) for key in self.timers)

    key = Parameter("key", model.fields["timers"].type.parts[0])
    return Action("timer", "timer", fire, (key,), cls.timer, cls, draws, 1)
