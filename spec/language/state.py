"""Objects whose annotated fields are state: how they are built, written, compared and copied."""

import copy
import sys
from collections import Counter, deque
from collections.abc import Callable, Mapping
from enum import Enum
from types import NoneType
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from geeg.spec.language.errors import ModelError, span_of_class
from geeg.spec.language.prelude import Cycle
from geeg.spec.language.sorts import Sort

if TYPE_CHECKING:
    from geeg.spec.language.model import Model

T = TypeVar("T")

ABSENT: Any = type("Absent", (), {"__repr__": lambda _: "ABSENT", "__deepcopy__": lambda self, _: self})()
"""The old value of a field or key that did not exist."""

SCALARS = (bool, int, str, bytes, NoneType, Sort, Enum, frozenset, Cycle)
_ATOMS = (*SCALARS, float)


class StateMeta(type):
    """Builds an instance as its model says: defaults first, then `__init__`, and then no field may be missing."""

    def __init__(cls, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        if (writer := sys._getframe(1)).f_globals.get("__name__") == cls.__module__:
            cls._written_at = writer.f_code.co_filename, writer.f_lineno

    if not TYPE_CHECKING:  # Type checkers go by `__init__`.

        def __call__(cls, *arguments, **keywords):
            model = model_of(cls)
            self = object.__new__(model.runs_as)
            state = vars(self)
            state["_building"] = True
            for field in model.fields.values():
                if field.start is not None:
                    state[field.name] = field.start()
            model.initialise(self, *arguments, **keywords)
            del state["_building"]
            for name in model.fields:
                if name not in state:
                    hint = "Give it a default, or set it in __init__."
                    raise ModelError(f"{model.name}.{name} has no initial value", span_of_class(cls, name), hint)
            return self


class State(metaclass=StateMeta):
    """The part of a machine that holds its fields."""

    _model: ClassVar["Model"]
    _write_checks: ClassVar[Mapping[str, Callable[["State", Any], None]]] = {}
    _building: ClassVar[bool] = False
    _journal: Any = None

    @classmethod
    def _describe(cls) -> "Model":
        raise NotImplementedError

    if not TYPE_CHECKING:  # Type checkers would take any attribute for a field.

        def __setattr__(self, name, value):
            if name in self._write_checks:
                self._write_checks[name](self, value)
            if self._journal is not None:
                self._journal.append((self, name, vars(self).get(name, ABSENT)))
            object.__setattr__(self, name, value)

    def _restore(self, name: str, old: Any) -> None:
        if old is ABSENT:
            vars(self).pop(name, None)
        else:
            vars(self)[name] = old

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and state_of(self) == state_of(other)

    def __deepcopy__(self: T, memo: dict[int, Any]) -> T:
        return clone(self)

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value in state_of(self).items())
        return f"{type(self).__name__}({fields})"


def model_of(cls: type[State]) -> "Model":
    """What a class declares. It is worked out on first use, when forward references can be resolved."""
    model: Model | None = vars(cls).get("_model")
    if model is None:
        model = cls._describe()
        cls._model = model.runs_as._model = model
    return model


def state_of(machine: State) -> dict[str, Any]:
    """A machine's fields, by name."""
    state = vars(machine)
    return {name: state[name] for name in machine._model.fields if name in state}


def restore(cls: type[State], state: Mapping[str, Any]) -> Any:
    """A machine in the given state, whether or not any run reaches it."""
    machine = object.__new__(model_of(cls).runs_as)
    vars(machine).update(state)
    return machine


def clone(value: T, memo: dict[int, Any] | None = None) -> T:
    """A deep copy made of plain containers, which no journal watches."""
    if isinstance(value, SCALARS) or value is ABSENT:
        return value
    memo = {} if memo is None else memo
    if id(value) not in memo:
        memo[id(value)] = _copy(value, memo)
    return memo[id(value)]  # type: ignore[no-any-return]


def _copy(value: Any, memo: dict[int, Any]) -> Any:
    cls = getattr(value, "_plain", type(value))
    if cls is set or cls is Counter:
        return cls(value)
    if cls is dict:
        return {key: clone(item, memo) for key, item in value.items()}
    if cls is deque:
        return deque([clone(item, memo) for item in value], value.maxlen)
    if cls is list or cls is tuple:
        return cls([clone(item, memo) for item in value])
    if isinstance(value, State):
        skipped = value._model.lent
        return restore(cls, {name: clone(item, memo) for name, item in vars(value).items() if name not in skipped})
    return value if is_frozen(value) else copy.deepcopy(value)


def is_frozen(value: object) -> bool:
    """Whether nothing in a value can change."""
    if isinstance(value, _ATOMS):
        return True
    if isinstance(value, tuple) and not hasattr(value, "__dict__"):
        return all(map(is_frozen, value))
    if getattr(getattr(value, "__dataclass_params__", None), "frozen", False):
        parts = [getattr(value, name) for name in value.__dataclass_fields__]  # type: ignore[attr-defined]
        return all(is_frozen(part) for part in parts if not isinstance(part, _ATOMS))
    return False
