"""Builds a `Stack`'s model from its extensions: their fields, their steps, and their guarantees as claims."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from geeg.spec.extension.combining import needs_epoch, overdue
from geeg.spec.extension.contract import Contract
from geeg.spec.extension.examples import config_choice, with_examples
from geeg.spec.extension.judging import add_guarantees
from geeg.spec.extension.kinds import Edge, Extension, MemberExtension
from geeg.spec.extension.notes import _Nowhere
from geeg.spec.extension.values import Hold
from geeg.spec.gateway import Channel, Member
from geeg.spec.language import ModelError, Port, Refinement, require
from geeg.spec.language import types as t
from geeg.spec.language.annotations import function_annotations, type_of
from geeg.spec.language.declarations import parameters_of
from geeg.spec.language.errors import span_of_class
from geeg.spec.language.machine import include
from geeg.spec.language.model import Action, Claim, Field, Function, Model, Parameter, signature_of
from geeg.spec.language.node import classes_of, handlers_of
from geeg.spec.language.primitives import confined, lend, positional
from geeg.spec.language.state import model_of

_ON_MESSAGES = ("screen", "relay", "seal", "distributed", "reached")
_DELIVERING = ("pre_deliver", "post_deliver")
_THE_STACKS_OWN = {*_ON_MESSAGES, *_DELIVERING, "bounced", "held", "joined", "left", "enabled", "disabled"}
"""The hooks that are no steps by themselves."""


class Part(NamedTuple):
    """A field that holds one extension at the owner, or one for each member."""

    name: str
    cls: Any
    extension: "Part | None" = None
    """That of an edge."""

    @property
    def is_at_members(self) -> bool:
        return not issubclass(self.cls, Extension)

    def has(self, hook: str) -> bool:
        return hook in self.cls._terms and not self.cls._terms[hook].is_default


def compose(cls: Any, model: Model) -> None:
    parts = _parts(cls, model)
    layers = [part for part in parts if not part.is_at_members]
    own, reachables, model.invariants = model.invariants, list(model.reachables), []
    for part in parts:
        kind = model_of(part.cls).type
        model.fields[part.name] = Field(part.name, t.Map(dict, type_of(Member), kind) if part.is_at_members else kind)
        include(model, part.name)
        model.invariants.append(_kept_up(part))
        model.actions += _steps(part)
    model.reachables = reachables  # A neighbour may rightly rule out what an extension can reach alone.
    _initialise(model, parts)

    pauses = any(part.has("screen") and "timers" in model_of(part.cls).fields for part in layers)
    if not pauses:
        del model.fields["paused"]  # The class's None stands for it.
    if pauses or any(map(_may_hold, layers)):
        model.invariants.append(Claim("what waits is known", cls._knows_what_waits, (), None))
    else:
        model.actions = [action for action in model.actions if action.name != "retry"]
        model.invariants.append(Claim("only a relay that is annotated with Hold holds", _holds_nothing, (), None))
    model.invariants += own

    def at_members(hook: str, *kinds: type) -> tuple[tuple[str, str | None], ...]:
        having = [part for kind in kinds for part in parts if issubclass(part.cls, kind) and part.has(hook)]
        return tuple((part.name, part.extension and part.extension.name) for part in having)

    plan = {
        "layers": tuple(part.name for part in layers),
        **{hook: tuple(part.name for part in layers if part.has(hook)) for hook in _ON_MESSAGES},
        "senders": at_members("pre_deliver", MemberExtension, Edge),
        "receivers": at_members("post_deliver", MemberExtension, Edge),
        "returners": at_members("post_deliver", Edge),
        "pauses": pauses,
        "overdue": type("Overdue", (), {part.name: overdue(part.cls.__name__) for part in layers}),
        "has_none_due": _has_none_due(parts),
        "silence": _silence,
        "begin": add_guarantees(model, parts),
    }
    cls._plan = type("Plan", (), plan)


def _parts(cls: Any, model: Model) -> list[Part]:
    def misfit(message: str, hint: str) -> ModelError:
        return ModelError(message, span_of_class(cls), hint)

    parts: list[Part] = []

    def add(kind: Any, extension: Part | None = None) -> Part:
        if any(part.cls is kind for part in parts):
            raise misfit(f"{model.name} has {kind.__name__} twice", "A place has one of each class. Use a subclass.")
        name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", kind.__name__).lower()
        while hasattr(cls, name) or name in model.fields or any(part.name == name for part in parts):
            name += "_"
        model_of(kind)
        parts.append(Part(name, kind, extension))
        return parts[-1]

    if not cls._stacked:
        raise misfit(f"{model.name} has no extensions", "List them in order, as in Stack[Transformation, Validation].")
    if model.parameters or model.initialise.__name__ == "__init__":
        raise misfit(f"{model.name} is built from its extensions, so it has no __init__", "Give its fields defaults.")
    for each in cls._stacked:
        name = getattr(each, "__name__", repr(each))
        if not (isinstance(each, type) and issubclass(each, Contract)):
            is_proof = isinstance(each, type) and issubclass(each, Refinement)
            raise misfit(f"{name} is not an extension", "List one of its sides." if is_proof else "List classes.")
        if not issubclass(each, Extension | MemberExtension):
            hint = "An edge comes with its extension." if issubclass(each, Edge) else "Leave it out."
            raise misfit(f"{name} is in no stack, since it is no Extension or MemberExtension", hint)
        part = add(each)
        if edge := getattr(each, "edge", None):
            add(edge, part)
    return parts


def _may_hold(part: Part) -> bool:
    """By its annotation. If that is wrong, an invariant fails."""
    with suppress(KeyError, ModelError):
        answers = t.variants(type_of(function_annotations(part.cls.relay, {})["return"]))
        return part.has("relay") and any(isinstance(each, t.Foreign) or each.cls is Hold for each in answers)
    return True


def _holds_nothing(self: Any) -> bool:
    return not self.held and not self.carried


def _silence(machine: Any) -> None:
    lend(machine, "out", Port(_Nowhere, None))


def _has_none_due(parts: list[Part]) -> Function:
    timed = tuple((part.name, part.is_at_members) for part in parts if "timers" in model_of(part.cls).fields)

    def is_calm(machine: Any) -> bool:
        return all(due > machine.now for due in machine.timers.values())

    def has_none_due(self: Any) -> bool:
        return all(
            all(is_calm(each) for each in getattr(self, name).values()) if many else is_calm(getattr(self, name))
            for name, many in timed
        )

    return has_none_due


def _kept_up(part: Part) -> Claim:
    name, many, has_life = part.name, part.is_at_members, "life" in model_of(part.cls).fields

    def is_on(machine: Any) -> bool:
        return not (has_life and machine._is_off())

    def kept_up(self: Any) -> bool:
        held = getattr(self, name)
        if many:
            return all(member in held and held[member].me == member and is_on(held[member]) for member in Member)
        return self._agrees_with(name) and is_on(held)

    return Claim(f"{name} is kept up to date", kept_up, (), None)


def _initialise(model: Model, parts: list[Part]) -> None:
    """It takes a configuration for each part that has one."""
    given = [Parameter("owner", type_of(Member)), Parameter("channel", type_of(Channel))]
    builders = []
    for part in parts:
        kind, choose = config_choice(part.name, part.cls)
        builders.append(_builder(part, None if kind is t.NONE else len(given), choose))
        given += [] if kind is t.NONE else [Parameter(part.name, kind, keyword=True)]
    signature, steps = signature_of(given), tuple(builders)

    def initialise(self: Any, /, *some: Any, **keywords: Any) -> None:
        arguments = positional(signature, some, keywords)
        self.channel = arguments[1]
        for build in steps:
            build(self, arguments)

    model.initialise, model.parameters = initialise, tuple(given)


def _builder(part: Part, place: int | None, choose: Function) -> Function:
    name, cls, many = part.name, part.cls, part.is_at_members
    enabled = tuple(action.function for action in model_of(cls).actions if action.name == "enabled")

    def start(machine: Any) -> None:
        for step in enabled:
            step(machine)

    def build(self: Any, arguments: tuple[Any, ...]) -> None:
        config = None if place is None else choose(arguments[place])
        if many:
            setattr(self, name, {member: cls(config, member, 0) for member in Member})
            for member in Member if enabled else ():
                start(getattr(self, name)[member])
        else:
            setattr(self, name, cls(config, arguments[0], arguments[1], 0))
            start(getattr(self, name))

    return build


def _steps(part: Part) -> Iterator[Action]:
    """All else that can change it: commands, handlers, timers, `admit` and configuring, with any arguments."""
    model = model_of(part.cls)
    for action in model.actions:
        terms = part.cls._terms.get(action.name)
        if action.name == "tick":
            is_step = part.is_at_members  # Each member has a clock of its own.
        elif action.name == "configured":
            is_step = part.has("configured") or part.has("reconfigured") or model.fields["config"].type is not t.NONE
        else:
            is_step = action.name not in _THE_STACKS_OWN and terms.fixed is not None and not terms.is_default
        if is_step:
            yield _step(part, with_examples(part.name, part.cls, action))
        elif issubclass(part.cls, MemberExtension) and action.name in _DELIVERING and part.has(action.name):
            yield _elsewhere(_step(part, action))
    if hasattr(part.cls, "example_note"):
        yield _step(part, _hearing(part))


def _elsewhere(step: Action) -> Action:
    """A member's own extension also sees the messages of its other channels."""
    act, is_sending = step.function, step.name.endswith("pre_deliver")

    def take(self: Any, me: Any, *arguments: Any) -> Any:
        channel = arguments[1] if is_sending else arguments[0].channel
        return None if channel == self.channel else act(self, me, *arguments)

    return step._replace(function=take)


def _hearing(part: Part) -> Action:
    """The handlers take any note anyway. This step is for a search, which would never guess a ticket."""
    example, steps = part.cls.example_note, {action.name: action.function for action in model_of(part.cls).actions}
    handlers = tuple(
        (classes_of(each.source), classes_of(each.message), steps[each.action.name]) for each in handlers_of(part.cls)
    )

    def hear(machine: Any, *arguments: Any) -> Any:
        with confined("`example_note`", machine, None):
            given = example(machine, *arguments)
        for sources, notes, handle in handlers:
            if given is not None and isinstance(given[0], sources) and isinstance(given[1], notes):
                handle(machine, given[0], given[1])
                break
        return given

    return Action("hears", "hears", hear, parameters_of(example, {}), example, part.cls)


def _step(part: Part, action: Action) -> Action:
    name, act = part.name, action.function
    is_switch, is_timer = action.name == "configured" and needs_epoch(part.cls), action.name == "timer"

    def at_owner(self: Any, *arguments: Any) -> Any:
        require(is_timer or self.paused is None)
        require(not (is_switch and self.held), "a message that is held delays a new epoch")
        return act(getattr(self, name), *arguments)

    def at_member(self: Any, me: Any, *arguments: Any) -> Any:
        return act(getattr(self, name)[me], *arguments)

    label = f"{name}_{action.name}"
    step = action._replace(name=label, method=label, function=at_owner, draws=None, drawn=0)
    if part.is_at_members:
        return step._replace(function=at_member, parameters=(Parameter("me", type_of(Member)), *action.parameters))
    return step
