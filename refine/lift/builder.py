"""Writes IR statements, and tracks names and control flow through branches and loops."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import Enum, auto
from typing import Any, NamedTuple, NoReturn

from geeg.refine.ir import expressions as e
from geeg.refine.ir.expressions import Const, Expr, Kind, Op, Var
from geeg.refine.ir.places import Path
from geeg.refine.ir.statements import Block, Check, Fold, Gather, If, Let, Require, Statement, Write, Yield
from geeg.refine.lift.source import span_of
from geeg.refine.lift.values import UNBOUND, Frame, Value
from geeg.spec.language import types as t
from geeg.spec.language.errors import ModelError, Span

RETURNED, SKIPPING, BROKE, RESULT = "<returned>", "<skipping>", "<broke>", "<result>"
"""Hidden names in a frame, which say how control has left its statements."""


class Dead(Exception):
    """The path being lifted has ended, because it certainly raised or was refused."""


class Widened(Exception):
    """A local needs a wider type than it began with, so its routine must be lifted again."""


class Mixed(ModelError):
    """Values of two classes meet, and may be equal. It has no place until the builder gives it one."""


class Purpose(Enum):
    START = auto()
    ACTION = auto()
    CLAIM = auto()


class Event(NamedTuple):
    """A write, which may change what earlier names for containers mean."""

    when: int
    path: Path
    span: Span | None
    unseats: bool = False
    """Whether what was at the path, or with `inside` what was below it, is no longer there."""
    inside: bool = False
    new_home: Expr | None = None


class Loop(NamedTuple):
    var: Var
    ordered: bool
    distinct: bool
    counts_up: bool
    """Whether its items are integers that are not negative."""
    born: int


class Obligation(NamedTuple):
    """An enclosing `with obliged(...)`."""

    who: str
    depth: int
    driven: Path | None
    fixed: Path | None


class Confinement(NamedTuple):
    """An enclosing `with confined(...)`."""

    who: str
    machine: Path
    fixed: dict[str, Path]
    """What it cannot write, by name. The name of the whole machine is empty."""
    guards: bool


class _Outcome(NamedTuple):
    block: Block
    value: Any
    names: dict[tuple[Frame, Any], Value]
    events: tuple[Event, ...]
    dead: bool
    returned: bool
    conditions: tuple[Expr, ...]


class Builder:
    """The state of lifting one routine."""

    def __init__(self, state: Var, purpose: Purpose, origin: Callable[[], Span | None], merge: Callable[..., Value]):
        self.state, self.purpose, self.origin, self._merge = state, purpose, origin, merge
        self.block: Block = []
        self.conditions: tuple[Expr, ...] = ()
        """What holds on the path being lifted."""
        self.sites: dict[Var, Any] = {}
        """Where in the source each local of no declared type was made."""
        self.widths: dict[Any, t.Type] = {}
        """The types that earlier attempts found those locals to need."""
        self.last_return: Span | None = None
        self.facts = Frame(None)
        """Lent attributes and other facts that depend on the path taken."""
        self.frames: list[Frame] = [self.facts]
        self.events: tuple[Event, ...] = ()
        self.moves: dict[Var, tuple[Path, Span | None]] = {}
        """Each container that was stored while it still had another place, with that place."""
        self.replacements: list[Write] = []
        """The writes after which a place no longer holds the container that it held."""
        self.loops: list[Loop] = []
        self.gathers: list[int] = []
        self.searches: set[int] = set()
        """Those gathers that stop at their first true value."""
        self.guards: list[Span | None] = []
        """Each guard so far, even if it has become an obligation."""
        self.obligations: list[Obligation] = []
        self.confinements: list[Confinement] = []
        self.borrowed_reads: list[int] = []
        self.can_raise = self.sees_zero_counts = self.passes_oddities = False
        self.bool_as_int: Span | None = None
        """The first place where a bool is taken as the integer that it equals."""
        self.building: list[Expr] = []
        """The machines whose `__init__` is running."""
        self.deferred: list[tuple[Path, bool, Callable[[], None]]] = []
        """Range checks that wait for the end of a loop, each with the place and whether it only rises."""
        self._trail: list[tuple[Frame, Any, Value]] = []
        self._forked = -1

    @property
    def frame(self) -> Frame:
        return self.frames[-1]

    @contextmanager
    def within(self, frame: Frame) -> Iterator[None]:
        self.frames.append(frame)
        try:
            yield
        except Mixed as error:
            raise self.placed(error) from None
        except (AssertionError, AttributeError, LookupError, TypeError, ValueError) as error:
            hint = "Write it in another way, and please report this with the model."
            raise ModelError(f"geeg itself failed here, with {error!r}", self.span() or self.origin(), hint) from error
        finally:
            self.frames.pop()

    def span(self) -> Span | None:
        """Where the user's own code is, even while the language's code is being lifted."""
        for frame in reversed(self.frames):
            if frame.function and frame.node and not frame.is_library:
                return span_of(frame.node, frame.function.__code__.co_filename)
        return None

    def placed(self, error: Mixed) -> ModelError:
        return ModelError(error.message, self.span() or self.origin(), error.hint)

    def refuse(self, problem: str, hint: str = "") -> NoReturn:
        """Code that the conditions before it rule out is never at fault."""
        if self.rules_out(e.TRUE):
            raise Dead
        raise ModelError(problem, self.span() or self.origin(), hint)

    def assume(self, condition: Expr) -> None:
        if not condition.volatile:
            self.conditions += (condition,)

    def rules_out(self, condition: Expr) -> bool:
        from geeg.refine.lift.feasibility import is_impossible

        return is_impossible((*self.conditions, condition))

    def emit(self, statement: Statement) -> None:
        self.block.append(statement)

    def bind(self, expr: Expr, name: str = "v") -> Expr:
        """The expression's value as of now, in a form that is cheap to use many times."""
        if isinstance(expr, Const) or (isinstance(expr, Var) and not expr.volatile):
            return expr
        if isinstance(expr, Op) and expr.kind in (Kind.MAKE, Kind.INJECT, Kind.DEFAULT):
            return Op(expr.kind, expr.type, *map(self.bind, expr.args))
        var = Var(expr.type, name, definition=expr)
        self.emit(Let(var, expr))
        return var

    def pin(self, expr: Expr) -> Expr:
        """The expression's value as of now."""
        return self.bind(expr) if expr.volatile else expr

    def variable(self, expr: Expr) -> Var:
        var = Var(expr.type, "local", mutable=True)
        self.emit(Let(var, expr))
        return var

    def check(self, condition: Expr, error: str) -> None:
        self.can_raise = self.can_raise or not self.frame.is_language or bool(self.obligations)
        if condition is not e.TRUE:
            self.emit(Check(condition, error, self.span()))
            self.assume(condition)
        if condition is e.FALSE:
            raise Dead

    def fail(self, error: str) -> NoReturn:
        self.check(e.FALSE, error)
        raise Dead

    def guard(self, condition: Expr) -> None:
        if self.purpose is Purpose.CLAIM:
            return self.check(condition, "Refused: a claim reached a guard")
        written = next((event for event in self.events if event.path.root is self.state), None)
        if written is not None:
            line = f" on line {written.span.line}" if written.span else ""
            hint = "Put every guard before the first write, so that a refused call changes nothing."
            self.refuse(f"this guard follows a write{line}", hint)
        if condition is not e.TRUE:
            self.emit(Require(condition, self.span()))
            self.assume(condition)
        if condition is e.FALSE:
            raise Dead

    def name(self, name: Any, value: Value, frame: Frame | None = None) -> None:
        frame = frame or self.frame
        if frame.born < self._forked:
            self._trail.append((frame, name, frame.names.get(name, UNBOUND)))
        frame.names[name] = value

    def flag(self, name: str) -> Expr:
        flag = self.frame.names.get(name, e.FALSE)
        return flag if isinstance(flag, Expr) else e.FALSE

    def aside(self, lift: Callable[[], Any], given: Expr = e.TRUE) -> _Outcome:
        """Lift something into a block of its own, and then put every name back as it was."""
        saved = self.block, self._trail, self._forked, self.events, self.conditions
        self.block, self._trail, self._forked = [], [], e.serial()
        self.assume(given)
        try:
            value, dead = lift(), False
        except Dead:
            value, dead = None, True
        names = {(frame, name): frame.names[name] for frame, name, _ in self._trail}
        returned = self.flag(RETURNED) is e.TRUE
        outcome = _Outcome(self.block, value, names, self.events, dead, returned, self.conditions)
        for frame, name, old in reversed(self._trail):
            frame.names[name] = old
        self.block, self._trail, self._forked, self.events, self.conditions = saved
        return outcome

    def branch(self, condition: Expr, then: Callable[[], Any], otherwise: Callable[[], Any] = lambda: None) -> Any:
        """Lift an `if`, and give the value of whichever side runs."""
        if isinstance(condition, Const):
            return then() if condition.value else otherwise()
        condition = self.bind(condition)
        yes, no = self.aside(then, condition), self.aside(otherwise, e.negation(condition))
        if yes.block or no.block:
            self.emit(If(condition, yes.block, no.block))
        if yes.dead and no.dead:
            raise Dead
        if yes.dead or no.dead:
            survivor = no if yes.dead else yes
            for (frame, name), value in survivor.names.items():
                self.name(name, value, frame)
            self.events, self.conditions = survivor.events, survivor.conditions
            return survivor.value
        self._join_events(yes, no)
        for key in {**yes.names, **no.names}:
            frame, name = key
            a, b = (side.names.get(key, frame.names.get(name, UNBOUND)) for side in (yes, no))
            if name in (RETURNED, SKIPPING, BROKE):
                a, b = (e.FALSE if flag is UNBOUND else flag for flag in (a, b))
            elif name == RESULT:
                a, b = (b if a is UNBOUND else a), (a if b is UNBOUND else b)
            elif frame is self.frame and yes.returned != no.returned and not _is_captured(frame, name):
                a = b = b if yes.returned else a
            self.name(name, self._merge(self, condition, a, b), frame)
        return None if yes.value is None else self._merge(self, condition, yes.value, no.value)

    def _join_events(self, *sides: _Outcome) -> None:
        known = len(self.events)
        for side in sides:
            uncertain = tuple(event._replace(new_home=None) for event in side.events[known:])
            if side.returned:
                self.frame.returned_flows += uncertain
            else:
                self.events += uncertain

    def gather(
        self, fold: Fold, produce: Callable[[Callable[[Expr], None]], None], result: Callable[[], t.Type]
    ) -> Var:
        """Fold what `produce` yields. `result` is asked for the type once the items are known."""
        born = e.serial()

        def give(value: Expr) -> None:
            if self.gathers[-1] != born:
                self.refuse("a loop that can end early cannot yield", "Filter with `if`, or return a list.")
            self.emit(Yield(value))

        self.gathers.append(born)
        if fold is Fold.ANY:
            self.searches.add(born)
        outcome = self.aside(lambda: produce(give))
        self.gathers.pop()
        for (frame, name), value in outcome.names.items():
            if frame is self.facts:
                self.name(name, value, frame)
        var = Var(result(), fold.name.lower())
        self.emit(Gather(var, fold, outcome.block))
        return var

    def any(self, produce: Callable[[Callable[[Expr], None]], None]) -> Expr:
        return self.gather(Fold.ANY, produce, lambda: t.BOOL)

    def all(self, produce: Callable[[Callable[[Expr], None]], None]) -> Expr:
        return e.negation(self.any(lambda give: produce(lambda holds: give(e.negation(holds)))))


def _is_captured(frame: Frame, name: Any) -> bool:
    """Whether a lambda or generator that the function returned could still read this name."""
    return frame.parent is not None or (frame.function is not None and name in frame.function.__code__.co_cellvars)
