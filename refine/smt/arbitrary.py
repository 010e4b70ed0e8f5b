"""Values about which nothing is known but their type: a state, a parameter, the result of an opaque function."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

from geeg.refine.smt import terms as m
from geeg.refine.smt.binders import name_of
from geeg.refine.smt.containers import blank, items, value_type
from geeg.refine.smt.mappings import Entries, Table
from geeg.refine.smt.sequences import ZERO, Array, Listing, Ring
from geeg.refine.smt.terms import BOOL, INT, TRUE, Symbol, Term, Terms, conj, forall
from geeg.refine.smt.values import (
    Box,
    Piece,
    Value,
    equal,
    has_slots,
    is_flat,
    layout,
    opened,
    sort_of,
    variables_for,
    well_formed,
)
from geeg.spec.language import types as t


class Opaque(Symbol):
    """A leaf of an opaque function's result."""


def arbitrary(kind: t.Type, name: str, args: Terms = (), *, arrays: bool = False, cls: type[Symbol] = Symbol) -> Value:
    """Any value of a type, for each value of `args`. With `arrays`, its sequences have indices."""

    @cache
    def fact(args: Terms) -> Term:
        return well_formed(Value(kind, tuple(symbol(*args) for symbol in symbols)))

    parts = layout(kind)
    symbols = [cls(name, sort, fact if has_slots(kind) else None) for sort in parts.sorts]
    boxes = tuple(_box(inner, name, args, arrays, cls) for inner in parts.boxes)
    return Value(kind, tuple(symbol(*args) for symbol in symbols), boxes)


def _box(kind: t.Type, name: str, args: Terms, arrays: bool, cls: type[Symbol]) -> Box:
    item = kind.parts[0]
    if item is t.NEVER:
        return blank(kind).boxes[0]
    if isinstance(kind, t.Ring):
        return Ring.arbitrary(sort_of(item), name, args)
    if isinstance(kind, t.Seq) and arrays:
        index = m.variable(INT, "i")
        length: Symbol = cls(f"{name} length", INT, lambda args: m.at_most(ZERO, length(*args)))
        return Array(index, length(*args), arbitrary(item, name, (*args, index), arrays=True, cls=cls), blank(item))
    if isinstance(kind, t.Seq):
        return Listing([_stamped(item, name, args, arrays)], blank(item))
    if is_flat(item):
        key = variables_for(item)
        value = arbitrary(value_type(kind), name, args + key.leaves, arrays=arrays, cls=cls)
        return Table(key, cls(f"in {name}", BOOL)(*args, *key.leaves), value)
    return Entries(
        [_stamped(t.tuple_of((item, value_type(kind))), name, args, arrays, keyed=True)], blank(value_type(kind))
    )


def _stamped(item: t.Type, name: str, args: Terms, arrays: bool, *, keyed: bool = False) -> Piece:
    """Each item has a stamp of its own. Its value, and which container it is in, are functions of that stamp."""
    sort = m.Sort(f"stamp of {name}")
    stamp = m.variable(sort, "s")
    value = arbitrary(item, name, (stamp,), arrays=arrays)
    homes = [Symbol(f"key of {name}", arg.sort) for arg in args]

    def no_twin(args: Terms) -> Term:
        other = m.variable(sort, "s")
        ours, theirs = (value.part(0).mapped(m.replacing((stamp,), (s,))) for s in (args[0], other))
        together = conj(live(*args), live(other), *(m.eq(home(*args), home(other)) for home in homes))
        return forall((other,), m.implies(conj(together, equal(ours, theirs)), m.eq(args[0], other)))

    live = Symbol(f"in {name}", BOOL, no_twin if keyed else None)
    sort.fields += [term.sort for term in (*args, *value.leaves)]
    guard = conj(live(stamp), m.all_equal((home(stamp) for home in homes), args))
    return Piece((stamp,), guard, value, (0, (stamp, True)))


def applied(function: Any, result: t.Type, args: Sequence[Value]) -> Value:
    """An opaque function's result. Equal sets give equal results; any other container has to be the very same."""
    boxes = [box for arg in args for box in arg.boxes]
    sets = [box for box in boxes if isinstance(box, Table) and box.value.type is t.NONE]
    others = tuple(box for box in boxes if box not in sets)
    names = (name_of(box.key.leaves, conj(well_formed(box.key), box.present)) for box in sets)
    given = (*(leaf for arg in args for leaf in arg.leaves), *names, *m.in_order({v for b in others for v in b.free}))
    key = ("opaque", function, result, tuple(arg.type for arg in args), others, tuple(term.sort for term in given))
    if key not in m.shared:
        formal = tuple(m.variable(term.sort) for term in given)
        m.shared[key] = formal, arbitrary(result, function.__name__, formal, cls=Opaque)
    formal, value = m.shared[key]
    return value.mapped(m.replacing(formal, given))  # type: ignore[no-any-return]


def in_range(value: Value, declared: t.Type) -> Term:
    """That every integer and text in a value is within its declared range."""
    if not t.has_range(declared):
        return TRUE
    if isinstance(declared, t.Int):
        low = TRUE if declared.low is None else m.at_most(m.integer(declared.low), value.term)
        return conj(low, TRUE if declared.high is None else m.at_most(value.term, m.integer(declared.high)))
    if isinstance(declared, t.Texts):
        return m.disj(*(m.eq(value.term, m.literal(sort_of(value.type), text)) for text in declared.values))
    if isinstance(declared, t.Record):
        return conj(*(in_range(value.part(index), part) for index, part in enumerate(declared.parts)))
    if isinstance(declared, t.Union):
        return conj(*(m.implies(value.holds(i), fits) for i, fits in enumerate(_variants_in_range(value, declared))))
    is_map = isinstance(declared, t.Map)
    pieces, inner = (value.box.members(), t.tuple_of(declared.parts)) if is_map else (items(value), declared.parts[0])
    return conj(*(forall(p.variables, m.implies(p.guard, in_range(p.value, inner))) for p in opened(pieces)))


def _variants_in_range(value: Value, declared: t.Union) -> Iterator[Term]:
    for index, variant in enumerate(value.type.parts if isinstance(value.type, t.Union) else ()):
        fitting = [part for part in declared.parts if part.cls is variant.cls and len(part.parts) == len(variant.parts)]
        yield m.disj(*(in_range(value.part(index), part) for part in fitting)) if fitting else TRUE
