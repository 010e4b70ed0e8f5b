"""What each operation of the IR does to symbolic values."""

from collections.abc import Callable, Sequence

from geeg.refine.ir.expressions import Const, Kind, Op
from geeg.refine.ir.statements import Fold
from geeg.refine.smt import terms as m
from geeg.refine.smt.arbitrary import applied
from geeg.refine.smt.binders import before, exceeds, majority
from geeg.refine.smt.containers import blank, boolean, boxed, everything, folded, injected, items, literal, number
from geeg.refine.smt.sequences import ZERO, Array, size
from geeg.refine.smt.terms import FALSE, Term, conj, disj, neg
from geeg.refine.smt.values import UNIT, Piece, Value, choose, equal, opened, record, sort_of
from geeg.spec.language import types as t


def constant(const: Const) -> Value:
    if const.type is t.NONE:
        return UNIT
    value = list(const.type.cls).index(const.value) if isinstance(const.type, t.Enumeration) else const.value
    return Value(const.type, (m.literal(sort_of(const.type), value),))


def operate(op: Op, args: Sequence[Value]) -> Value:
    if (on_terms := _ON_TERMS.get(op.kind)) is not None:
        return Value(op.type, (on_terms(*[arg.term for arg in args]),))
    return _ON_VALUES[op.kind](op, *args)


def _less(a: Term, b: Term) -> Term:
    if a.op == "literal" and (known := exceeds(b, a.value)) is not None:
        return known
    if b.op == "literal" and (known := exceeds(a, b.value - 1)) is not None:
        return neg(known)
    return m.less(a, b)


def _equal(op: Op, a: Value, b: Value) -> Value:
    for count, fixed in ((a.term, b.term), (b.term, a.term)) if a.type is t.INT else ():
        if fixed.op == "literal" and count.op != "ite" and (above := exceeds(count, fixed.value)) is not None:
            return boolean(conj(neg(above), neg(_less(count, fixed))))
    return boolean(equal(a, b))


def _divide(a: Term, b: Term) -> Term:
    flipped = m.euclidean("div", m.subtract(ZERO, a), m.subtract(ZERO, b))
    return m.ite(m.less(ZERO, b), m.euclidean("div", a, b), flipped)


def _modulo(a: Term, b: Term) -> Term:
    flipped = m.subtract(ZERO, m.euclidean("mod", m.subtract(ZERO, a), m.subtract(ZERO, b)))
    return m.ite(m.less(ZERO, b), m.euclidean("mod", a, b), flipped)


def _is_hollow(container: Value) -> bool:
    """Whether its type has no room for any item."""
    return t.NEVER in container.type.parts


def _cast(op: Op, container: Value) -> Value:
    assert type(op.type) is type(container.type)
    return blank(op.type) if _is_hollow(container) else container._replace(type=op.type)


def _range(op: Op, low: Value, high: Value) -> Value:
    index, length = m.variable(m.INT, "i"), m.ite(m.less(low.term, high.term), m.subtract(high.term, low.term), ZERO)
    if length.op == "literal" and length.value <= _UNROLLED:
        return literal(op.type, [number(m.add(low.term, m.integer(n))) for n in range(length.value)])
    inside = conj(m.at_most(low.term, index), m.less(index, high.term))
    return folded(Fold.SEQ, op.type, [Piece((index,), inside, number(index), ((index, True),))])


_UNROLLED = 4


def _item(op: Op, container: Value, key: Value) -> Value:
    if _is_hollow(container):
        return blank(op.type)
    value: Value = container.box.item(key.term) if isinstance(container.type, t.Seq) else container.box.get(key)
    return value


def _size(op: Op, container: Value) -> Value:
    return number(container.box.length if isinstance(container.box, Array) else size(items(container, once=True)))


def _majority(op: Op, members: Value) -> Value:
    if _is_hollow(members):
        return boolean(FALSE)
    v = m.variable(sort_of(members.type.parts[0]))
    return boolean(majority(v, members.box.has(Value(members.type.parts[0], (v,)))))


def _pairs(op: Op, sequence: Value) -> Value:
    def both(a: Piece, b: Piece) -> Piece:
        guard, value = conj(a.guard, b.guard, before(a.rank, b.rank)), record(op.type.parts[0], (a.value, b.value))
        return Piece(a.variables + b.variables, guard, value, a.rank + b.rank)

    return folded(Fold.SEQ, op.type, [both(a, b) for a in opened(items(sequence)) for b in opened(items(sequence))])


def _variant(union: Value, variant: t.Type) -> int:
    return union.type.parts.index(variant)


_ON_TERMS: dict[Kind, Callable[..., Term]] = {
    Kind.NOT: neg,
    Kind.AND: conj,
    Kind.OR: disj,
    Kind.LESS: _less,
    Kind.ADD: m.add,
    Kind.SUBTRACT: m.subtract,
    Kind.MULTIPLY: m.multiply,
    Kind.DIVIDE: _divide,
    Kind.MODULO: _modulo,
}
_ON_VALUES: dict[Kind, Callable[..., Value]] = {
    Kind.IF: lambda op, condition, a, b: choose(condition.term, a, b),
    Kind.EQUAL: _equal,
    Kind.MAKE: lambda op, *fields: record(op.type, fields),
    Kind.GET: lambda op, whole: whole.part(op.detail),
    Kind.INJECT: lambda op, value: injected(value._replace(type=op.args[0].type), op.type),
    Kind.IS: lambda op, union: boolean(union.holds(_variant(union, op.detail))),
    Kind.AS: lambda op, union: union.part(_variant(union, op.type)),
    Kind.DEFAULT: lambda op: blank(op.type),
    Kind.LITERAL: lambda op, *values: literal(op.type, values),
    Kind.CAST: _cast,
    Kind.EVERY: lambda op: everything(op.type),
    Kind.RANGE: _range,
    Kind.HAS: lambda op, whole, key: boolean(FALSE if _is_hollow(whole) else whole.box.has(key)),
    Kind.ITEM: _item,
    Kind.SIZE: _size,
    Kind.MAJORITY: _majority,
    Kind.JOIN: lambda op, a, b: boxed(op.type, a.box.joined(b.box)),
    Kind.SLICE: lambda op, whole, start, stop=None: boxed(op.type, whole.box.sliced(start.term, stop and stop.term)),
    Kind.REVERSED: lambda op, whole: boxed(op.type, whole.box.reversed()),
    Kind.PAIRS: _pairs,
    Kind.AFTER: lambda op, ring, item: Value(op.type, (ring.box.after(item.term),)),
    Kind.BETWEEN: lambda op, ring, *three: boolean(ring.box.between(*(item.term for item in three))),
    Kind.APPLY: lambda op, *args: applied(op.detail, op.type, args),
}
