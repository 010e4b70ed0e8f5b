"""Runs a routine on symbolic values.

Both sides of an `If` run, each under its condition. A loop's body runs once for each piece of its source, with
that piece's variables standing for every iteration.
"""

from collections.abc import Callable, Sequence
from itertools import takewhile
from operator import is_
from typing import Any, NamedTuple

from geeg.refine.ir.expressions import Const, Expr, Kind, Op, Var
from geeg.refine.ir.places import links
from geeg.refine.ir.program import Routine
from geeg.refine.ir.statements import (
    Block,
    Change,
    Check,
    Fold,
    For,
    Gather,
    If,
    Let,
    Mark,
    Require,
    Write,
    Yield,
    walk,
)
from geeg.refine.smt import terms as m
from geeg.refine.smt.binders import Rank, surely_before
from geeg.refine.smt.containers import Edit, Step, blank, folded, items
from geeg.refine.smt.mappings import Entries
from geeg.refine.smt.operations import constant, operate
from geeg.refine.smt.terms import FALSE, TRUE, Term, Terms, conj, disj, forall, neg
from geeg.refine.smt.values import Piece, Value, opened, some
from geeg.spec.language import types as t


class Demand(NamedTuple):
    """What a `Check` or a `Require` asks, for every value of the variables."""

    statement: Check | Require
    variables: Terms
    body: Term
    rank: Rank

    @property
    def formula(self) -> Term:
        return forall(self.variables, self.body)


class Outcome(NamedTuple):
    """The state and the result of a routine, provided that its demands, which are in order, are all met."""

    state: Value
    result: Value
    demands: list[Demand]


class _Where(NamedTuple):
    """Under which conditions and within which loops a statement runs."""

    conditions: Terms = ()
    variables: Terms = ()
    rank: Rank = ()
    depth: int = 0

    def since(self, start: "_Where", value: Value) -> Piece:
        """The iterations that get from there to here."""
        shared = len(list(takewhile(bool, map(is_, self.conditions, start.conditions))))
        variables, rank = self.variables[len(start.variables) :], self.rank[len(start.rank) :]
        return Piece(variables, conj(*self.conditions[shared:]), value, (*rank, m.serial()))


Comparison = Callable[[Op, Value, Value], Term | None]
"""Is told of each `==` on containers outside loops, and may give a formula to use in its place."""


def run(
    routine: Routine, root: Var, state: Value, arguments: Sequence[Value], compare: Comparison | None = None
) -> Outcome:
    runner = _Runner({root: state, **dict(zip(routine.parameters, arguments, strict=True))}, compare)
    runner.block(routine.body)
    return Outcome(runner.values[root], runner.value(routine.result), runner.demands)


class _Runner:
    def __init__(self, values: dict[Var, Value], compare: Comparison | None) -> None:
        self.values, self.compare, self.where = values, compare, _Where()
        self.births: dict[Var, _Where] = {}
        self.demands: list[Demand] = []
        self.passed: Terms = ()
        """The guards that the current iterations have passed."""
        self.edits: list[tuple[Write, Edit]] = []
        """What the current iteration has done to variables from outside its loop."""
        self.gathers: list[tuple[Gather, _Where, list[Piece]]] = []

    def value(self, expr: Expr) -> Value:
        if isinstance(expr, Var):
            return self.values.get(expr) or blank(expr.type)
        if isinstance(expr, Const):
            return constant(expr)
        assert isinstance(expr, Op)
        args = [self.value(arg) for arg in expr.args]
        compares = expr.kind is Kind.EQUAL and args[0].boxes and not self.where.depth
        if compares and self.compare and (formula := self.compare(expr, *args)) is not None:
            return Value(t.BOOL, (formula,))
        return operate(expr, args)

    def block(self, block: Block) -> None:
        for statement in block:
            _STATEMENTS[type(statement)](self, statement)

    def let(self, statement: Let) -> None:
        self.values[statement.var], self.births[statement.var] = self.value(statement.value), self.where

    def branch(self, statement: If) -> None:
        outer, condition = self.where, self.value(statement.condition).term
        for holds, block in ((condition, statement.then), (neg(condition), statement.otherwise)):
            if block and conj(*outer.conditions, holds) is not FALSE:
                self.where = outer._replace(conditions=(*outer.conditions, holds))
                self.block(block)
        self.where = outer

    def demand(self, statement: Check | Require) -> None:
        condition = self.value(statement.condition).term
        if condition is not TRUE:
            body = neg(conj(*self.where.conditions, *self.passed, neg(condition)))
            self.demands.append(Demand(statement, (), body, (*self.where.rank, m.serial())))
            if self.where.depth and isinstance(statement, Require):
                self.passed += (body,)

    def write(self, statement: Write) -> None:
        chain = links(statement.place)
        once = self.where.since(self.births.get(_root(statement), _Where()), self.value(statement.value))
        once = once._replace(variables=(), rank=(*self.where.rank, m.serial()))
        self._edit(statement, Edit(statement.change, tuple(map(self._step, chain)), once))

    def _step(self, link: Op) -> Step:
        if link.kind is Kind.ITEM:
            return self.value(link.args[1])
        return int(link.detail) if link.kind is Kind.GET else link.args[0].type.parts.index(link.type)

    def _edit(self, statement: Write, edit: Edit) -> None:
        root = _root(statement)
        self.values[root] = edit.applied(self.value(root))
        if self.births.get(root, _Where()).depth < self.where.depth:
            self.edits.append((statement, edit))

    def loop(self, statement: For) -> None:
        source, turn = self.value(statement.source), m.serial()
        outer, values, passed, earlier, start = self.where, self.values, self.passed, self.edits, len(self.demands)
        edits: list[tuple[Write, Edit]] = []
        for piece in _pieces(statement.var, source, isinstance(source.box, Entries) and self._counts(statement)):
            conditions, variables = (*outer.conditions, piece.guard), outer.variables + piece.variables
            self.where = _Where(conditions, variables, (*outer.rank, turn, *piece.rank), outer.depth + 1)
            self.values, self.passed, self.edits = values | {statement.var: piece.value}, passed, []
            first = len(self.demands)
            self.block(statement.body)
            self.demands[first:] = [d._replace(variables=piece.variables + d.variables) for d in self.demands[first:]]
            for write, edit in self.edits:
                operands = edit.operands._replace(variables=piece.variables + edit.operands.variables)
                edits.append((write, edit._replace(operands=operands)))
        self.where, self.values, self.passed, self.edits = outer, values, passed, earlier
        # Any iteration may come first, so no other iteration's guard stands before a check.
        self.demands[start:] = sorted(self.demands[start:], key=lambda demand: isinstance(demand.statement, Require))
        if outer.depth:
            self.passed += tuple(d.formula for d in self.demands[start:] if isinstance(d.statement, Require))
        for write, edit in edits:
            is_push = edit.change in (Change.PUSH, Change.PUSH_LEFT)
            if is_push and sum(other is write for other, _ in edits) > 1:  # Pieces are in no order; only ranks are.
                self._edit(write, edit._replace(change=None))
            self._edit(write, edit)

    def _counts(self, loop: For) -> bool:
        """Whether running the body twice for one item would differ from running it once."""
        tallies = bool(self.gathers) and self.gathers[-1][0].fold not in _IDEMPOTENT
        return tallies or any(isinstance(s, Write) and s.change not in _IDEMPOTENT for s in walk(loop.body))

    def give(self, statement: Yield) -> None:
        _, start, pieces = self.gathers[-1]
        pieces.append(self.where.since(start, self.value(statement.value)))

    def gather(self, statement: Gather) -> None:
        pieces: list[Piece] = []
        start, passed = len(self.demands), self.passed
        self.gathers.append((statement, self.where, pieces))
        self.block(statement.body)
        self.gathers.pop()
        self.passed = passed  # A search may have stopped before its guards.
        result = self.values[statement.var] = folded(statement.fold, statement.var.type, pieces)
        self.births[statement.var] = self.where
        if statement.fold is Fold.ANY:
            self.demands[start:] = [self._unless_found(d, pieces, result.term) for d in self.demands[start:]]

    def _unless_found(self, demand: Demand, pieces: list[Piece], found: Term) -> Demand:
        """A search stops at its first find, and makes no demands after it."""
        rank, formula = demand.rank[len(self.where.rank) :], demand.formula

        def is_sooner(find: Piece) -> Term:
            """Where a set's order decides, a check is taken to be reached, and a guard not to be."""
            is_check = isinstance(demand.statement, Check)
            return surely_before(find.rank, rank) if is_check else neg(surely_before(rank, find.rank))

        if formula is not TRUE:
            excuse = some([piece.where(conj(piece.value.term, is_sooner(piece))) for piece in opened(pieces)])
            if excuse is not FALSE:
                formula = disj(formula, conj(found, forall(demand.variables, disj(demand.body, excuse))))
        return Demand(demand.statement, (), formula, (*self.where.rank, m.serial()))


def _root(write: Write) -> Var:
    root = chain[0].args[0] if (chain := links(write.place)) else write.place
    assert isinstance(root, Var)
    return root


def _pieces(var: Var, source: Value, once: bool) -> list[Piece]:
    """A loop has the same variables every time, so that on the same values it gives the very same formula."""
    if (pieces := m.shared.get((var, source.box, once))) is None:
        pieces = m.shared[var, source.box, once] = [
            piece.opened(m.shared.setdefault((var, *(v.sort for v in piece.variables)), m.renewed(piece.variables)))
            for piece in items(source, once=once)
        ]
    return pieces


_IDEMPOTENT = {Fold.ANY, Fold.MIN, Fold.MAX, Fold.SET, Fold.MAP, Change.ASSIGN, Change.INSERT, Change.REMOVE}
_STATEMENTS: dict[type, Callable[[_Runner, Any], None]] = {
    Let: _Runner.let,
    If: _Runner.branch,
    Require: _Runner.demand,
    Check: _Runner.demand,
    Write: _Runner.write,
    For: _Runner.loop,
    Gather: _Runner.gather,
    Yield: _Runner.give,
    Mark: lambda runner, statement: None,
}
