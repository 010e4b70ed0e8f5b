"""What a pasted counterexample calls when the model's own methods are not enough."""

from collections import deque
from typing import Any

from geeg.refine.engines.judge import Judge
from geeg.refine.engines.scope import Scope
from geeg.refine.engines.source import Fields
from geeg.spec.language import Journal
from geeg.spec.language import types as t
from geeg.spec.language.state import State, clone, model_of, restore


def holds(machine: State, name: str, *arguments: Any) -> bool:
    """Whether the invariants, assumptions or laws of that name hold."""
    model = machine._model
    claims = [claim for claim in [*model.invariants, *model.assumptions, *model.laws] if claim.name == name]
    if not claims:
        raise LookupError(f"{model.name} has no claim called {name!r}")
    return all(claim.function(machine, *arguments) for claim in claims)


def can_step(machine: State, scope: Scope | None = None) -> bool:
    """Whether any action is enabled."""
    judge, copy = Judge(machine._model, scope or Scope()), clone(machine)
    Journal(copy)
    return judge.can_step(copy)


def restored(cls: type[State], fields: Fields) -> Any:
    """A machine with these fields, whether or not any run reaches that state."""
    return _restored(fields, model_of(cls).type)


def _restored(value: Any, kind: t.Type) -> Any:
    for variant in t.variants(kind):
        if isinstance(value, Fields):
            if isinstance(variant, t.Object) and set(variant.names) == set(value):
                return restore(variant.cls, {name: _restored(value[name], variant.type_of(name)) for name in value})
        elif isinstance(variant, t.Map) and type(value) is dict:
            return {key: _restored(item, variant.value) for key, item in value.items()}
        elif isinstance(variant, t.Seq) and type(value) in (list, deque):
            return type(value)(_restored(item, variant.item) for item in value)
    return value
