"""Models in a notebook, where any cell can be run again while the classes of other cells live on."""

import sys
from collections.abc import Iterator
from typing import Any

from geeg.refine.engines.scope import parameters_in
from geeg.spec.language import types as t
from geeg.spec.language.errors import ModelError, is_from_cell, span_of_class
from geeg.spec.language.model import Model
from geeg.spec.language.state import State, model_of


def current_model(cls: type[State]) -> Model:
    """The model as the cells now have it. One that is built on a class which has since been replaced is refused.

    Its code would see the new class and its fields would hold the old, so a claim could hold for no good reason.
    """
    if not is_from_cell(cls):
        return model_of(cls)
    uses = dict.fromkeys(_uses(cls, set()))
    used = {cls, *(each for _, each in uses)}
    for user, each in uses:
        if _is_replaced(each, used):
            message = f"{user.__name__} uses an earlier definition of {each.__name__}"
            hint = f"Run the cell that defines {user.__name__} again."
            if _is_replaced(cls, set()):
                hint = f"This {cls.__name__} has been replaced too, so check the new one."
            raise ModelError(message, span_of_class(user), hint)
    has_changed = False
    for machine in dict.fromkeys([*(each for _, each in uses if "_model" in vars(each)), cls]):
        if is_from_cell(machine) and model_of(machine).cls is machine:
            model = machine._describe()
            if has_changed := has_changed or _outline(model) != _outline(model_of(machine)):
                machine._model = model.runs_as._model = model
            vars(model_of(machine)).pop("laws", None)
    return model_of(cls)


def _uses(cls: Any, seen: set[type]) -> Iterator[tuple[type, Any]]:
    """Each class with each base, sort, record and part that it names. What a class uses comes before its own use."""
    if cls in seen:
        return
    seen.add(cls)
    model = model_of(cls)
    kinds = [*model.type.parts, *(parameter.type for parameter in parameters_in(model))]
    for kind in dict.fromkeys(inner for outer in kinds for inner in t.within(outer)):
        if isinstance(kind, t.Object):
            yield from _uses(kind.cls, seen)
        if is_from_cell(kind.cls):
            yield cls, kind.cls
    yield from ((cls, base) for base in cls.__mro__[1:] if is_from_cell(base))


def _is_replaced(cls: type, used: set[Any]) -> bool:
    """`class Lock(Lock)` builds on the old class, and `Old = Lock` keeps it on purpose. Neither counts."""
    names = vars(sys.modules["__main__"])
    current = names.get(cls.__qualname__)
    if not (is_from_cell(current) and isinstance(current, type)) or current.__qualname__ != cls.__qualname__:
        return False
    if issubclass(cls, current) or (current in used and issubclass(current, cls)):
        return False
    kept = (value for name, value in names.items() if isinstance(value, type) and not name.startswith("_"))
    is_kept = any(value in cls.__mro__ and value.__qualname__ == cls.__qualname__ for value in kept)
    return not (issubclass(cls, State) and is_kept)


def _outline(model: Model) -> list[Any]:
    """What can change under a class: a method or a default that is assigned to it, or a helper of a `@step`."""
    claims = [*model.invariants, *model.assumptions, *model.reachables, *model.own_laws]
    written = [each.origin for each in claims if each.origin and each.origin.__module__ == "__main__"]
    defaults = [id(field.default) for field in model.fields.values()]
    own = model.initialise if model.initialise.__module__ == "__main__" else None
    return [written, [action.origin for action in model.actions], defaults, own, model.pairings, model.unmatched]
