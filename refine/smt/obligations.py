"""Turns a program into the obligations of a proof by induction."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from itertools import islice, product
from typing import NamedTuple

from geeg.refine.ir.expressions import Const, Kind, Op
from geeg.refine.ir.program import Program, Routine
from geeg.refine.ir.statements import Check, Fold, For, Gather, Yield, walk
from geeg.refine.smt.arbitrary import arbitrary, in_range
from geeg.refine.smt.binders import measure
from geeg.refine.smt.claims import Claim, Fact, Goal, Guess, Safety
from geeg.refine.smt.containers import blank
from geeg.refine.smt.definitions import with_definitions
from geeg.refine.smt.execution import Outcome, run
from geeg.refine.smt.sequences import NEAR
from geeg.refine.smt.states import States, issues_any, issuing, spare
from geeg.refine.smt.terms import TRUE, Symbol, Term, conj, conjuncts, implies, neg
from geeg.refine.smt.values import Value, layout
from geeg.spec.language import types as t


class Step(NamedTuple):
    """A call with any arguments from any `state`, or with no state the start of a run."""

    routine: Routine
    state: Value | None
    arguments: list[Value]
    lines: list[Fact]
    after: Value

    @property
    def facts(self) -> list[Fact]:
        return [line for line in self.lines if not isinstance(line, Goal)]


_INSTANCES = 16
"""A claim about every container cannot be assumed as it stands, so it is assumed of up to this many."""


class Induction:
    """With `arrays`, sequences have indices.

    `lemmas` names the invariants that are already proved, and `unproved` the guesses to leave out. Without
    `guessing`, it makes none about fresh values.
    """

    def __init__(
        self, program: Program, arrays: bool, lemmas: Collection[str], unproved: Collection[str], guessing: bool = True
    ) -> None:
        self.program, self.arrays, self.lemmas, self.unproved = program, arrays, lemmas, unproved
        self.invariants, self.assumptions, self.reachables, self.laws = (
            [Claim(routine, program.state, arrays=arrays) for routine in routines]
            for routines in (program.invariants, program.assumptions, program.reachables, program.laws)
        )
        for statement in program.statements():
            match statement:  # This is how `len(Sort)` is lifted.
                case Gather(fold=Fold.SUM, body=[For(var, Op(kind=Kind.EVERY), [Yield(Const())])]):
                    measure(layout(var.type).sorts)
        self._issues = guessing and issues_any(program)
        self._claims = [claim for claim in self.invariants if claim.routine.name not in lemmas]
        self._fallible = [claim for claim in self.reachables if may_raise(claim.routine)]
        self._start = self._call(program.initialiser, blank(program.state.type))
        self.initial = self._start.outcome.result
        states = States(program, self.initial, arrays=arrays)
        while True:
            self.state, self._definitions = with_definitions(states, self.invariants, program.sees_zero_counts)
            self._calls = [self._call(action, self.state) for action in program.actions]
            if states.stay_total([call.outcome.state for call in self._calls]):
                break

    @cached_property
    def start(self) -> Step:
        lines = self._start.lines()
        for claim in self.assumptions:
            lines += [claim.states(Goal, claim.is_safe(self.initial)), claim.states(Fact, claim.holds(self.initial))]
        lines += [claim.states(Goal, claim.holds(self.initial)) for claim in self._claims]
        lines += [claim.states(Goal, claim.is_safe(self.initial)) for claim in self._fallible]
        lines += self._guesses(self.initial)
        return Step(self.program.initialiser, None, self._start.arguments, _needed(lines, ()), self.initial)

    @cached_property
    def hypotheses(self) -> list[Fact]:
        """What is known before every action."""

        def compare(op: Op, a: Value, b: Value) -> Term | None:
            return TRUE if op in self._definitions else None

        claims = [claim.states(Fact, claim.holds(self.state, compare=compare)) for claim in self.invariants]
        claims += [claim.states(Fact, claim.is_safe(self.state)) for claim in self._fallible]
        ranged_over = {v.sort.origin for claim in self.invariants + self.assumptions for v in claim.variables}
        for kind in (kind for kind in (t.STR, t.BYTES) if kind in ranged_over):
            claims.append(Fact(spare(self.state, kind, sorted(self.program.literals, key=repr)), f"any {kind}"))
        return [*self.start.facts, *claims, *(Fact(*guess) for guess in self._guesses(self.state))]

    def steps(self) -> Iterator[Step]:
        for call in self._calls:
            lines, after = [*self._instances(call.arguments), *call.lines()], call.outcome.state
            lines += [c.states(Goal, c.holds(after)) for c in self._claims if c.can_tell(self.state, after)]
            lines += [c.states(Goal, c.is_safe(after)) for c in self._fallible if c.can_tell(self.state, after)]
            lines += self._guesses(after) if after != self.state else []
            yield Step(call.routine, self.state, call.arguments, _needed(lines, self.hypotheses), after)

    def denial(self, step: Step, place: int) -> tuple[list[Fact], list[Value]]:
        """What is true of a counterexample to a goal; and if that is an invariant, the arguments that break it."""
        goal, arguments = step.lines[place], []
        formula = goal.formula
        for claim in (claim for claim in self.invariants if claim.routine is goal.origin and claim.own):
            arguments = [own if own.boxes else arbitrary(own.type, "argument") for own in claim.own]
            formula = claim.holds(step.after, arguments)
        facts = [line for line in step.lines[:place] if not isinstance(line, Goal)]
        return [*(self.hypotheses if step.state else ()), *facts, Fact(neg(formula), *goal[1:])], arguments

    def impossibilities(self, actions: Collection[str]) -> Step:
        """That a `@reachable` never holds, or that one of the actions is never enabled. None should be provable."""
        goals = [claim.states(Goal, self._never(claim)) for claim in self.reachables]
        for call in (call for call in self._calls if call.routine.name in actions):
            goals.append(Goal(neg(conj(*(line.formula for line in call.lines()))), call.routine.name, call.routine))
        return Step(self.program.initialiser, self.state, [], goals, self.state)

    def _never(self, claim: Claim) -> Term:
        """No invariant is likely to rule out a mere flag, so for one it is that it starts false and no step sets it."""
        is_false = claim.holds(self.state, truth=False)
        if claim.own or not isinstance((flag := neg(is_false)).op, Symbol) or flag.args:
            return is_false
        steps = (
            implies(conj(is_false, *(line.formula for line in call.lines())), after)
            for call in self._calls
            if (after := claim.holds(call.outcome.state, truth=False)) is not is_false
        )
        return conj(claim.holds(self.initial, truth=False), *steps)

    def _call(self, routine: Routine, state: Value) -> "_Call":
        arguments = [arbitrary(p.type, p.name, arrays=self.arrays) for p in routine.parameters]
        plain = routine if _has_keys(routine) in self.unproved else self.program.without_tables(routine)
        return _Call(routine, arguments, run(plain, self.program.state, state, arguments), plain is not routine)

    def _instances(self, arguments: Sequence[Value]) -> Iterator[Fact]:
        """Claims about every container, for the containers of this step and of the goals."""
        at_hand = [value for value in (*arguments, *(own for c in self.invariants for own in c.own)) if value.boxes]
        for claims, state in ((self.assumptions, self.initial), (self.invariants, self.state)):
            for claim in (claim for claim in claims if any(own.boxes for own in claim.own)):
                choices = [[v for v in at_hand if v.type is own.type] if own.boxes else [own] for own in claim.own]
                for chosen in islice(product(*choices), _INSTANCES):
                    yield claim.states(Fact, claim.holds(state, chosen))

    def _guesses(self, state: Value) -> list[Fact]:
        guesses = issuing(state) if self._issues else {}
        return [Guess(formula, name) for name, formula in guesses.items() if name not in self.unproved]


class _Call(NamedTuple):
    routine: Routine
    arguments: list[Value]
    outcome: Outcome
    is_folded: bool

    def lines(self) -> list[Fact]:
        """A guard is a fact. A check is a goal, and then a fact.

        Rules check for the keys that any call may need, which is more than the action does. So that is only a guess.
        """
        name = self.routine.name
        lines = [Fact(conj(*map(in_range, self.arguments, self.routine.domains)), name, self.routine)]
        for demand in self.outcome.demands:
            statement, formula = demand.statement, demand.formula
            if isinstance(statement, Check) and self.is_folded:
                lines.append(Guess(formula, _has_keys(self.routine)))
            elif isinstance(statement, Check):
                lines.append(Safety(formula, statement.error, statement.span))
            lines.append(Fact(formula, name, statement.span))
        return lines


def may_raise(routine: Routine) -> bool:
    return any(isinstance(statement, Check) for statement in walk(routine.body))


def _has_keys(action: Routine) -> str:
    return f"the state has every key in the rules of {action.name}"


def _needed(lines: Sequence[Fact], known: Sequence[Fact]) -> list[Fact]:
    """Without the conjuncts that an earlier fact has stated."""
    said, kept = {part for fact in known for part in conjuncts(fact.formula)}, []
    for line in lines:
        if parts := [part for part in conjuncts(line.formula) if part not in said]:
            kept.append(line._replace(formula=conj(*parts)))
        if not isinstance(line, Goal):
            said.update(parts)
    return kept


def needs_indices(program: Program) -> bool:
    """Whether it reaches into a sequence anywhere but near its ends."""
    if not any(isinstance(kind, t.Seq) for kind in t.within(program.state.type)):
        return False
    ops = (e for e in program.expressions() if isinstance(e, Op) and e.kind in (Kind.ITEM, Kind.SLICE))
    indices = (index for op in ops if isinstance(op.args[0].type, t.Seq) for index in op.args[1:])
    return not all(isinstance(index, Const) and abs(index.value) <= NEAR for index in indices)
