"""A whole lifted machine."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from geeg.refine.ir.expressions import Const, Expr, Kind, Op, Var, subexpressions
from geeg.refine.ir.rules import Rules, spelled_out
from geeg.refine.ir.statements import Block, For, Gather, Let, Statement, Yield, can_raise, operands, walk
from geeg.refine.ir.tables import rules_of
from geeg.spec.language import types as t
from geeg.spec.language.model import Model


class Routine(NamedTuple):
    """An action, a claim or the initialiser. It runs on `Program.state`, and `result` is evaluated after `body`."""

    name: str
    parameters: tuple[Var, ...]
    domains: tuple[t.Type, ...]
    """The parameters' declared types, ranges included."""
    body: Block
    result: Expr
    source: Any = None
    """The model's `Action` or `Claim`, if it has one."""

    @property
    def whole(self) -> Block:
        """Its body, and then its result."""
        return [*self.body, Yield(self.result)]

    @property
    def can_raise(self) -> bool:
        return can_raise(self.whole)

    def expressions(self) -> Iterator[Expr]:
        for expr in (*self.parameters, self.result):
            yield from subexpressions(expr)
        for statement in walk(self.body):
            if isinstance(statement, Let | For | Gather):
                yield statement.var
            for operand in operands(statement):
                yield from subexpressions(operand)


class Program:
    def __init__(self, model: Model, state: Var, initialiser: Routine) -> None:
        self.model, self.state = model, state
        self.initialiser = initialiser
        """Its result is the initial state."""
        self.actions: list[Routine] = []
        self.invariants: list[Routine] = []
        self.assumptions: list[Routine] = []
        self.reachables: list[Routine] = []
        self.laws: list[Routine] = []
        self.questions: list[Routine] = []
        """The model's `questions`."""
        self.checks_something = False
        """Whether there is any claim, or anything that could raise, even if it never does."""
        self.passes_oddities = False
        """Whether an abstract machine may get an argument of a subclass, or a container that is also elsewhere."""
        self.sees_zero_counts = False
        """Whether it can tell a Counter's zero from a missing key, although `==` cannot."""

    @cached_property
    def rules(self) -> dict[str, Rules]:
        """Those of each action that constant tables drive, by its name."""
        plain = (action for action in self.actions if isinstance(action.result, Const))
        found = {action.name: rules_of(action.body, self.state, action.parameters, action.domains) for action in plain}
        return {name: rules for name, rules in found.items() if rules and rules.counts}

    @property
    def is_all_rules(self) -> bool:
        return len(self.rules) == len(self.actions) > 0

    def without_tables(self, action: Routine) -> Routine:
        """The action as a solver takes it best."""
        rules = self.rules.get(action.name)
        return action._replace(body=spelled_out(rules, self.state, action.parameters)) if rules else action

    def routines(self) -> list[Routine]:
        claims = [*self.invariants, *self.assumptions, *self.reachables, *self.laws, *self.questions]
        return [self.initialiser, *self.actions, *claims]

    def searched(self) -> list[Routine]:
        """Those that a search runs: all but the laws."""
        return [routine for routine in self.routines() if routine not in self.laws]

    def statements(self) -> Iterator[Statement]:
        return (statement for routine in self.routines() for statement in walk(routine.body))

    def expressions(self) -> Iterator[Expr]:
        return (expr for routine in self.routines() for expr in routine.expressions())

    @property
    def literals(self) -> set[str | bytes]:
        declared = t.within(t.tuple_of(kind for routine in self.routines() for kind in routine.domains))
        listed = {text for kind in declared if isinstance(kind, t.Texts) for text in kind.values}
        return listed | {e.value for e in self.expressions() if isinstance(e, Const) and e.type in (t.STR, t.BYTES)}

    @property
    def opaque(self) -> set[Any]:
        return {e.detail for e in self.expressions() if isinstance(e, Op) and e.kind is Kind.APPLY}

    @property
    def sorts(self) -> list[Any]:
        kinds = dict.fromkeys([self.state.type, *(expr.type for expr in self.expressions())])
        return list(dict.fromkeys(p.cls for kind in kinds for p in t.within(kind) if isinstance(p, t.Identifier)))
