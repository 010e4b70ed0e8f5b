"""What an engine found, as data. Text and JSON are renderings of it."""

import linecache
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, Any, NamedTuple

from geeg.spec.language.errors import ModelError, Span
from geeg.spec.language.model import Pairing

if TYPE_CHECKING:
    from geeg.refine.engines.scope import Scope
    from geeg.refine.engines.source import Fields
    from geeg.refine.infer.results import Inferred


class Verdict(StrEnum):
    """How a check ended. It compares equal to its text, such as "proved"."""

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


class Standing(StrEnum):
    """How one goal of a proof went. It is broken if a counterexample was replayed, and a proof stops at the first."""

    PROVED = "proved"
    BROKEN = "broken"
    OPEN = "open"


NO_ERROR = "raises nothing"
"""The claim, in a matrix, of the goals that some line does not raise."""


class Matrix(dict[str, dict[str, Standing]]):
    """For `__init__` and each action, how its goal for each claim went. A claim that it cannot affect is left out."""


class Call(NamedTuple):
    """An action of a model, by name, with its arguments in order."""

    action: str
    arguments: tuple[Any, ...] = ()


class Run(NamedTuple):
    """Calls from an initial state, which `initial` (the arguments of `__init__`) builds."""

    initial: tuple[Any, ...]
    calls: tuple[Call, ...]


class Failure(NamedTuple):
    """What went wrong: `claim` names an invariant, a law, an exception's class or "deadlock"."""

    claim: str
    message: str
    span: Span | None = None
    conjunct: str = ""
    """The smallest part of the source at `span` that was false, with the values of its variables."""


class Step(NamedTuple):
    """A call as Python, the new value of each part of the state that it changed, and what it returned."""

    call: str
    changes: dict[str, str]
    returned: str | None = None


class Flight(NamedTuple):
    """A message between two nodes, with the steps, counted from 1, at which it was sent and left the link.

    It was in flight at the start if `sent` is 0, and is so at the end if `ended` is 0.
    """

    source: str
    to: str
    message: str
    sent: int
    ended: int = 0
    is_lost: bool = False


class Traffic(NamedTuple):
    """What a run did in a network. Each step has its node, or None if it is no node's, and a few words."""

    nodes: tuple[str, ...]
    events: tuple[tuple[str | None, str], ...]
    flights: tuple[Flight, ...]


class Loop(NamedTuple):
    """The steps after the first `start` are repeated for ever. With none, the run stays where it is.

    For these `arguments`, the claim's goal is owed after `since` steps, and never met.
    """

    start: int
    since: int
    arguments: tuple[Any, ...]
    fairness: tuple[str, ...]
    """How it is fair to each fair call that it ever enables."""


class Counterexample(NamedTuple):
    """A failure that was replayed on the Python classes. `start` and `end` leave out whatever is empty."""

    failure: Failure
    start: dict[str, str]
    steps: tuple[Step, ...]
    end: dict[str, str]
    python: str
    """A test that fails in the same way."""
    run: Run | None
    """None if it starts from a state that no run is known to reach."""
    traffic: Traffic | None = None
    origin: "tuple[Fields, Call] | None" = None
    """If there is no run, the fields of that state, and the call."""
    loop: Loop | None = None
    """How the run goes on, if it breaks a progress claim."""


@dataclass(frozen=True, eq=False)
class Trace:
    """A run that was replayed on the Python classes. `state` is the machine at its end, and `failure` is any there."""

    cls: type
    scope: "Scope"
    origin: "tuple[Any, ...] | Fields"
    """The arguments of `__init__`, or else the fields of the first state."""
    calls: tuple[Call, ...]
    start: dict[str, str]
    steps: tuple[Step, ...]
    state: Any
    failure: Failure | None
    traffic: Traffic | None

    def __repr__(self) -> str:
        lines = [f"{number:3}. {step.call}" for number, step in enumerate(self.steps, 1)]
        return "\n".join([f"A run of {self.cls.__name__}", *lines, *([self.failure.message] if self.failure else [])])


@dataclass(eq=False)
class Result:
    """What an engine found. The JSON report has the same figures."""

    machine: str
    verdict: Verdict
    message: str = ""
    span: Span | None = None
    hint: str = ""
    notes: list[str] = field(default_factory=list)
    counterexample: Counterexample | None = None
    shortest: bool | None = None
    """Whether no shorter run fails, within the scope."""
    scope: "Scope | None" = None
    limits: list[str] = field(default_factory=list)
    """How the scope cut infinite types down."""
    states: int | None = None
    depth: int | None = None
    classes: int | None = None
    """How many states a search kept, if it kept one of those that differ only by a renaming."""
    reduced: list[str] = field(default_factory=list)
    """The sorts that symmetry applied to."""
    unreduced: dict[str, str] = field(default_factory=dict)
    """Why it did not apply to each other sort."""
    complete: bool = False
    """Whether a search saw every state that the machine can have, at any size."""
    exhausted_at: list[str] = field(default_factory=list)
    """The sizes, as a scope writes them, of each search of `verify` that was exhausted."""
    runs: int | None = None
    seed: int | None = None
    firings: dict[str, int] = field(default_factory=dict)
    witnesses: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """For each `@reachable` that was reached, the calls that reach it."""
    unwitnessed: list[str] = field(default_factory=list)
    dead: list[str] = field(default_factory=list)
    """The actions and `@reachable`s that are known to be unreachable at every size."""
    pairings: list[Pairing] = field(default_factory=list)
    assumptions: list[str] = field(default_factory=list)
    laws: list[str] = field(default_factory=list)
    obligations: int | None = None
    """How many goals the solver proved. Those that simplify to nothing are not counted."""
    undecidable: int | None = None
    """How many of them were outside the decidable fragment."""
    cached: int | None = None
    """How many of them were not solved again, since the cache had their answers."""
    confirmed: int | None = None
    """If cvc5 was asked, how many of them both solvers proved."""
    only_z3: list[str] = field(default_factory=list)
    only_cvc5: list[str] = field(default_factory=list)
    """The others, by the solver that proved them."""
    disputed: list[str] = field(default_factory=list)
    """The goals that Z3 proves and cvc5 refutes. With any, the verdict is no success."""
    matrix: dict[str, dict[str, Standing]] = field(default_factory=dict)
    """An engine gives a `Matrix`."""
    safety: Verdict | None = None
    """If there are progress claims, the verdict on all else."""
    progress: dict[str, Verdict] = field(default_factory=dict)
    fairness: list[str] = field(default_factory=list)
    inferred: "Inferred | None" = None
    """The invariants that `infer` found, or that `verify` suggests."""
    cls: type | None = None
    """The machine's class, if one was loaded."""
    seconds: float = 0.0

    @property
    def steps(self) -> int | None:
        """How many actions the counterexample takes."""
        return None if self.counterexample is None else len(self.counterexample.steps)

    def own_lines(self) -> Iterable[str]:
        """What a subclass says in place of the usual figures."""
        return ()

    def own_data(self) -> dict[str, Any]:
        """What a subclass adds to the JSON."""
        return {}

    @classmethod
    def refusal(cls, machine: str, error: ModelError) -> "Result":
        return cls(machine, Verdict.REFUSED, error.message, error.span, error.hint)

    @classmethod
    def failure(cls, machine: str, found: Counterexample, scope: "Scope") -> "Result":
        """`violated` for a run from an initial state, and `not-inductive` for a step from any other."""
        verdict = Verdict.NOT_INDUCTIVE if found.run is None else Verdict.VIOLATED
        span, hint = found.failure.span, ""
        if span and linecache.getline(span.file, span.line).lstrip().startswith("raise "):
            hint = "Any exception is a violation. If the call should only be turned down, use `require` or `refuse`."
        return cls(machine, verdict, found.failure.message, span, hint, counterexample=found, scope=scope)
