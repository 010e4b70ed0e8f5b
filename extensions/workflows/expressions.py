"""Expressions: as users write them, and as the plain data that a component's host evaluates."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Final, Protocol, TypeAlias, TypeVar

from msgspec import Struct

from geeg.extensions.workflows.plan import Fault

Expression: TypeAlias = Any
"""A variable's name, a function whose parameters name the variables that it reads, a `Term`, or else a constant."""

MESSAGE: Final = "message"
"""What an expression about a message calls it."""
UNCHANGED: Final = object()
"""The value of an assignment that is to do nothing."""

_Function = TypeVar("_Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Term:
    """An expression in a registered language, with the variables that it reads."""

    language: str
    source: Any
    variables: tuple[str, ...] = ()


def constant(value: Any) -> Term:
    """A value as it stands, even a string."""
    return Term("constant", value)


class Variables(Protocol):
    now: int
    """In milliseconds."""

    def __getitem__(self, name: str) -> Any:
        """Raises the fault `uninitializedVariable` if it has no value."""

    def get(self, name: str) -> Any:
        """None if it has no value."""


Evaluate: TypeAlias = Callable[[Variables], Any]

LANGUAGES: Final[dict[str, Callable[[Any], Evaluate]]] = {}
FUNCTIONS: Final[dict[str, Callable[..., Any]]] = {}


def step_function(name: str) -> Callable[[_Function], _Function]:
    """Register a function, so that a configuration can put it in the place of a step's own."""

    def register(function: _Function) -> _Function:
        FUNCTIONS[name] = function
        return function

    return register


def variables_of(function: Callable[..., Any]) -> tuple[str, ...]:
    """Its parameters that have no default."""
    parameters = inspect.signature(function).parameters.values()
    return tuple(p.name for p in parameters if p.default is p.empty and p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL))


class Code(Struct, omit_defaults=True, dict=True):
    """An expression whose variables have been found. Each has a slot, which no other in the process has."""

    language: str
    source: Any
    slots: dict[str, str] = {}

    def prepare(self, arguments: dict[str, Any]) -> None:
        """Raises if it cannot be evaluated here."""
        if self.language == "python":
            self.evaluate = self._call(arguments)
            return
        if self.language.startswith("bpel."):
            import_module("geeg.extensions.workflows.bpel.languages")
        self.evaluate = LANGUAGES[self.language](self.source)

    def _call(self, arguments: dict[str, Any]) -> Evaluate:
        if (function := FUNCTIONS.get(self.source)) is None:
            raise LookupError(f"no function {self.source!r} is registered here: import the module that defines it")
        signature = inspect.signature(function)
        names = [name for name in variables_of(function) if name not in arguments]
        if unknown := set(names) - self.slots.keys():
            raise LookupError(f"{self.source!r} reads {min(unknown)!r}, but this step has only {sorted(self.slots)}")
        in_order = [name for name in names if signature.parameters[name].kind is inspect.Parameter.POSITIONAL_ONLY]
        by_name = names[len(in_order) :]
        signature.bind(*in_order, **dict.fromkeys(by_name), **arguments)

        def evaluate(variables: Variables) -> Any:
            first, rest = [variables[name] for name in in_order], {name: variables[name] for name in by_name}
            try:
                return function(*first, **rest, **arguments)
            except Fault:
                raise
            except Exception as error:
                raise Fault(type(error).__name__, str(error)) from error

        return evaluate


LANGUAGES["constant"] = lambda value: lambda variables: value
LANGUAGES["variable"] = lambda name: lambda variables: variables[name]
