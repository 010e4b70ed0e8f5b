"""The step `crash`, which a machine has if it has `Volatile` fields: they start again, and all else survives."""

from collections.abc import Iterator
from typing import Any

from geeg.spec.language import types as t
from geeg.spec.language.errors import ModelError, span_of_class
from geeg.spec.language.model import Action, Field, Function, Model
from geeg.spec.language.primitives import copied
from geeg.spec.language.state import ABSENT, State, model_of

CRASH = "crash"


def add_crash(model: Model, *, with_parts: bool) -> None:
    """An action of that name, if the machine has one, is the beginning of the step, and so may guard it."""
    losses = tuple(_losses(model, with_parts))
    if not losses:
        return

    def crash(self: State) -> None:
        for lose in losses:
            lose(self)

    own = next((action for action in model.actions if action.name == CRASH), None)
    if own is None:
        if hasattr(model.cls, CRASH) or CRASH in model.fields:
            message = f"{model.name} has Volatile fields, so `crash` can only be an @action"
            raise ModelError(message, span_of_class(model.cls, CRASH), "Rename it.")
        model.actions.append(Action(CRASH, CRASH, crash, (), crash, model.cls))
        return
    begin = own.function

    def take(self: State, *arguments: Any) -> Any:
        result = copied(begin(self, *arguments))
        crash(self)
        return result

    model.actions[model.actions.index(own)] = own._replace(function=take)


def _losses(model: Model, with_parts: bool) -> Iterator[Function]:
    for field in model.fields.values():
        if field.volatile:
            yield _reset(field)
        elif with_parts:
            yield from (_in_field(field.name, lose) for lose in _losses_in(field.type))


def _losses_in(kind: t.Type) -> Iterator[Function]:
    """What a crash does to the machines in a value, however deep they are."""
    match kind:
        case t.Object():
            yield from _losses(model_of(kind.cls), True)
        case t.Map():
            yield from map(_in_values, _losses_in(kind.value))
        case t.Seq():
            yield from map(_in_items, _losses_in(kind.item))
        case t.Union():
            yield from (_if_of(variant.cls, lose) for variant in kind.variants for lose in _losses_in(variant))


def _reset(field: Field) -> Function:
    name, default, start = field.name, field.default, field.start
    assert start is not None
    if default is ABSENT:
        return lambda machine: setattr(machine, name, start())
    return lambda machine: setattr(machine, name, copied(default))


def _in_field(name: str, lose: Function) -> Function:
    return lambda machine: lose(getattr(machine, name))


def _in_values(lose: Function) -> Function:
    def in_values(parts: dict[Any, Any]) -> None:
        for part in parts.values():
            lose(part)

    return in_values


def _in_items(lose: Function) -> Function:
    def in_items(parts: list[Any]) -> None:
        for part in parts:
            lose(part)

    return in_items


def _if_of(cls: type, lose: Function) -> Function:
    def if_of(value: Any) -> None:
        if isinstance(value, cls):
            lose(value)

    return if_of
