"""How an extension's port and handlers become actions, on its own and in a network."""

from enum import Enum, auto
from functools import partial
from typing import Any

from geeg.spec.gateway import Channel, Member
from geeg.spec.language import ModelError, Port, require
from geeg.spec.language import types as t
from geeg.spec.language.annotations import type_of
from geeg.spec.language.errors import span_of_class, span_of_function
from geeg.spec.language.model import Action, Claim, Field, Model
from geeg.spec.language.node import Handler, classes_of, ports_of
from geeg.spec.language.primitives import lend
from geeg.spec.language.state import clone


class Life(Enum):
    """Where an extension that has the hook `enabled` or `disabled` stands."""

    NEW = auto()
    ON = auto()
    OFF = auto()


class _Nowhere:
    """On its own, an extension sends its notes into this. Only a network follows them."""

    @staticmethod
    def send(source: Any, to: Any, note: Any, /) -> None:
        pass


def check_notes(model: Model, handlers: list[Handler]) -> None:
    cls, ports = model.cls, dict(ports_of(model.cls))
    if (ports or handlers) and not getattr(cls, "_addressed_by", None):
        hint = "Only an extension on a channel or at a member has one."
        raise ModelError(f"{model.name} has no address for notes", span_of_class(cls), hint)
    if set(ports) - {"out"}:
        raise ModelError("an extension has one port, `out`", span_of_class(cls), "Give it a union of notes.")
    for kind in (*ports.values(), *(handler.message for handler in handlers)):
        if not all(isinstance(each, t.Record) and each.cls is not tuple for each in t.variants(kind)):
            hint = "Use a frozen dataclass, or a union of them."
            raise ModelError(f"{kind} cannot be a note of {model.name}", span_of_class(cls), hint)
    for handler in handlers:
        if len(handler.action.parameters) > 2 or not set(classes_of(handler.source)) <= {Member, Channel}:
            hint = "Write (self, source: Member, note: Kind). The source may also be a Channel, or either."
            message = f"the gateway cannot call the handler `{handler.action.name}`"
            raise ModelError(message, span_of_function(handler.action.origin), hint)


def add_life(model: Model, first: Life, *, revives: bool) -> None:
    """`enabled` comes before any other step. Nothing comes after `disabled`, unless it can be enabled again."""
    model.fields["life"] = Field("life", type_of(Life), default=first, start=partial(clone, first))
    model.actions = [each if each.name == "tick" else _in_its_time(each, revives) for each in model.actions]
    if first is Life.ON:
        model.invariants.append(Claim("it is not new", _is_not_new, (), None))


def _is_not_new(self: Any) -> bool:
    return self.life is not Life.NEW


def _in_its_time(event: Action, revives: bool) -> Action:
    function, before = event.function, Life.NEW if event.name == "enabled" else Life.ON
    or_else = Life.OFF if revives and before is Life.NEW else before
    after = Life.OFF if event.name == "disabled" else Life.ON

    def take(self: Any, *arguments: Any) -> Any:
        require(self.life is before or self.life is or_else, "`enabled` comes first, and `disabled` last")
        result = function(self, *arguments)
        if after is not before:
            self.life = after
        return result

    return event._replace(function=take)


def unconnected(event: Action) -> Action:
    function = event.function

    def take(self: Any, *arguments: Any) -> Any:
        lend(self, "out", Port(_Nowhere, None))
        return function(self, *arguments)

    return event._replace(function=take)
