"""What an engine found, as data. Text and JSON are renderings of it."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

from geeg.spec.language.errors import ModelError, Span


class Verdict(StrEnum):
    PROVED = "proved"
    EXHAUSTED = "exhausted"
    TESTED = "tested"
    VIOLATED = "violated"
    NOT_INDUCTIVE = "not-inductive"
    VACUOUS = "vacuous"
    REFUSED = "refused"
    UNKNOWN = "unknown"

    @property
    def exit_code(self) -> int:
        return {"proved": 0, "exhausted": 0, "tested": 0, "refused": 2, "unknown": 3}.get(self.value, 1)


class Call(NamedTuple):
    """An action of a model, by name, with its arguments in order."""

    action: str
    arguments: tuple[Any, ...] = ()


class Run(NamedTuple):
    """Calls from an initial state, which `initial` (the arguments of `__init__`) builds."""

    initial: tuple[Any, ...]
    calls: tuple[Call, ...]


@dataclass(eq=False)
class Result:
    machine: str
    verdict: Verdict
    message: str = ""
    span: Span | None = None
    hint: str = ""
    notes: list[str] = field(default_factory=list)

    @classmethod
    def refusal(cls, machine: str, error: ModelError) -> "Result":
        return cls(machine, Verdict.REFUSED, error.message, error.span, error.hint)
