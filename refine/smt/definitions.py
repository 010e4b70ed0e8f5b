"""Where an invariant says that a container equals something, as a view does, that something takes its place.

No state that meets the invariants is lost, since in such a state this changes nothing. A queue then has the same
stamps on both sides of a refinement, and no hypothesis has to say that two queues are equal.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

from geeg.refine.ir.expressions import Expr, Kind, Op, Var, is_op, resolved
from geeg.refine.ir.places import path_of
from geeg.refine.ir.statements import Change
from geeg.refine.smt import terms as m
from geeg.refine.smt.claims import Claim
from geeg.refine.smt.containers import Edit, Step, boxed
from geeg.refine.smt.states import Place, States, overlap
from geeg.refine.smt.values import Piece, Value, is_flat, record
from geeg.spec.language import types as t


def with_definitions(states: States, invariants: Sequence[Claim], sees_zero_counts: bool) -> tuple[Value, set[Op]]:
    """Any state, and the comparisons that it makes true by its very form."""
    state, used, fixed = states.any(), set[Op](), list[Place]()
    for claim in filter(_compares_containers, invariants):
        for op, values in _equations(claim, state):
            if sees_zero_counts and any(kind.cls is Counter for kind in t.within(op.args[0].type)):
                continue  # Equal Counters can differ in their zeros.
            for side, value in zip(op.args, reversed(values), strict=True):
                steps = _steps_to(side, claim)
                place = tuple(step if isinstance(step, int) else None for step in steps)
                is_read_once = sum(overlap(place, other) for other in [*claim.reads, *fixed]) == 1
                if steps and is_read_once and not states.is_constant(place):
                    everywhere = Piece(claim.variables, claim.fits(claim.own), _indexed(value), ())
                    state = Edit(Change.ASSIGN, steps, everywhere).applied(state)
                    used.add(op)
                    fixed += claim.reads
                    break
    return state, used


def _indexed(value: Value) -> Value:
    """A sequence that is made from a range has no stamps to pair its items by, but it has indices."""
    is_ranged = isinstance(value.type, t.Seq) and any(piece.variables for piece in value.box.members())
    return boxed(value.type, value.box.as_array() or value.box) if is_ranged else value


def _compares_containers(claim: Claim) -> bool:
    sides = (side for e in claim.routine.expressions() if isinstance(e, Op) and e.kind is Kind.EQUAL for side in e.args)
    return any(not is_flat(side.type) and path_of(side) for side in sides)


def _equations(claim: Claim, state: Value, only: Op | None = None) -> Iterator[tuple[Op, tuple[Value, Value]]]:
    """The comparisons that must be true for a claim to hold, each with its two sides."""
    marks: dict[m.Term, tuple[Op, tuple[Value, Value]]] = {}

    def mark(op: Op, a: Value, b: Value) -> m.Term | None:
        if only not in (None, op):
            return None
        marks[atom := m.Symbol("equal", m.BOOL)(*claim.variables)] = op, (a, b)
        return atom

    _, holds = claim.evaluate(state, claim.own, mark)
    for op, sides in (marks[part] for part in m.conjuncts(holds) if part in marks):
        yield from [(op, sides)] if len(marks) == 1 or only else _equations(claim, state, op)  # A side may compare too.


def _steps_to(side: Expr, claim: Claim) -> tuple[Step, ...]:
    """The way to a field, or to a dict's entry whose key is made of all the claim's parameters. Otherwise nothing."""
    path = path_of(side)
    if path is None or path.root is not claim.root:
        return ()
    unused: dict[Expr, Value] = dict(zip(claim.routine.parameters, claim.own, strict=True))

    def key(expr: Expr) -> Value | None:
        if isinstance(expr := resolved(expr), Var):
            return unused.pop(expr, None)
        parts = [key(arg) for arg in expr.args] if isinstance(expr, Op) and is_op(expr, Kind.MAKE) else [None]
        return record(expr.type, [part for part in parts if part]) if all(parts) else None

    kind, steps = claim.root.type, list[Step]()
    for step in path.steps:
        if isinstance(kind, t.Record) and isinstance(step, int):
            steps.append(step)
        elif isinstance(kind, t.Map) and is_flat(kind.key) and isinstance(step, Expr) and (value := key(step)):
            steps.append(value)
        else:
            return ()
        kind = kind.parts[step if isinstance(step, int) else 1]
    return tuple(steps) if kind is side.type and not unused else ()
