"""Invariants, assumptions, `@reachable`s and laws, as formulas about a state."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from geeg.refine.ir.expressions import Var
from geeg.refine.ir.places import read_by, reads
from geeg.refine.ir.program import Routine
from geeg.refine.ir.statements import walk
from geeg.refine.smt import terms as m
from geeg.refine.smt.arbitrary import arbitrary, in_range
from geeg.refine.smt.containers import blank
from geeg.refine.smt.execution import Comparison, run
from geeg.refine.smt.mappings import Table
from geeg.refine.smt.states import Place, place_of
from geeg.refine.smt.terms import TRUE, Term, conj, forall, implies
from geeg.refine.smt.values import Value, is_flat, variables_for, well_formed
from geeg.spec.language import types as t
from geeg.spec.language.errors import Span, span_of_function


class Fact(NamedTuple):
    """`name` and `origin` say where a formula comes from."""

    formula: Term
    name: str
    origin: Routine | Span | None = None

    @property
    def span(self) -> Span | None:
        if not isinstance(self.origin, Routine):
            return self.origin
        function = self.origin.source and self.origin.source.origin
        return span_of_function(function) if function else None


class Goal(Fact):
    """A formula to prove from the facts before it."""


class Safety(Goal):
    """That a line does not raise. Its name is the error."""


class Guess(Goal):
    """A goal that the user did not state. If it fails, the proof starts again without it."""


class Claim:
    """`own` are its parameters: variables, or for one that holds a container, an arbitrary value."""

    def __init__(self, routine: Routine, root: Var, *, arrays: bool) -> None:
        self.routine, self.root = routine, root
        self.own = [
            variables_for(p.type, p.name) if is_flat(p.type) else arbitrary(p.type, p.name, arrays=arrays)
            for p in routine.parameters
        ]
        self.variables = tuple(leaf for value in self.own if not value.boxes for leaf in value.leaves)

    def states(self, kind: type[Fact], formula: Term) -> Fact:
        return kind(formula, self.routine.name, self.routine)

    def fits(self, arguments: Sequence[Value]) -> Term:
        return conj(*map(well_formed, arguments), *map(in_range, arguments, self.routine.domains))

    def evaluate(
        self, state: Value, arguments: Sequence[Value], compare: Comparison | None = None
    ) -> tuple[Term, Term]:
        """That it raises nothing, and what it then returns."""
        outcome = run(self.routine, self.root, state, arguments, compare)
        return conj(*(demand.formula for demand in outcome.demands)), outcome.result.term

    def holds(
        self, state: Value, given: Sequence[Value] = (), *, truth: bool = True, compare: Comparison | None = None
    ) -> Term:
        """That for all values of its variables, it raises nothing and returns `truth`."""
        arguments = given or self.own
        safe, result = self.evaluate(state, arguments, compare)
        result = result if truth else m.neg(result)
        both = result if safe is TRUE else conj(result, m.assuming(safe, result))
        return forall(self.variables, implies(self.fits(arguments), both))

    def is_safe(self, state: Value) -> Term:
        return forall(self.variables, implies(self.fits(self.own), self.evaluate(state, self.own)[0]))

    @cached_property
    def as_law(self) -> Fact:
        """What it says of its variables, which are left free."""
        safe, result = self.evaluate(blank(self.root.type), self.own)
        return self.states(Fact, implies(conj(self.fits(self.own), safe), result))

    @cached_property
    def _reads(self) -> list[tuple[Place, bool]]:
        found = [*reads(self.routine.result), *(read for s in walk(self.routine.body) for read in read_by(s))]
        return [(place_of(read.path), read.shallow) for read in found if read.path.root is self.root]

    @property
    def reads(self) -> list[Place]:
        return [place for place, _ in self._reads]

    def can_tell(self, a: Value, b: Value) -> bool:
        """Whether two states may differ in anything that it reads."""
        return any(_differ(a, b, place, shallow) for place, shallow in set(self._reads))


def _differ(a: Value, b: Value, place: Place, shallow: bool) -> bool:
    """If `shallow`, only the keys of the last container on the way matter."""
    if a == b or not place:
        return a != b
    if isinstance(a.type, t.Record) and place[0] is not None:
        return _differ(a.part(place[0]), b.part(place[0]), place[1:], shallow)
    x, y = (a.box, b.box) if isinstance(a.type, t.Map) else (None, None)
    if isinstance(x, Table) and isinstance(y, Table) and x.key == y.key and x.present is y.present:
        return (len(place) > 1 or not shallow) and _differ(x.value, y.value, place[1:], shallow)
    return True
