"""Builds containers, and writes to them. A write inside a loop is one `Edit` for all of its iterations."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

from geeg.refine.ir.statements import Change, Fold
from geeg.refine.smt import terms as m
from geeg.refine.smt.binders import ascending, before, least, total
from geeg.refine.smt.mappings import Entries, Mapping, Table
from geeg.refine.smt.sequences import ONE, ZERO, Listing, Ring
from geeg.refine.smt.terms import FALSE, TRUE, Term, conj, disj, neg
from geeg.refine.smt.values import (
    UNIT,
    Box,
    Piece,
    Value,
    choose,
    equal,
    firsts,
    is_flat,
    layout,
    one_of,
    opened,
    some,
    sort_of,
    variables_for,
)
from geeg.spec.language import types as t

Step: TypeAlias = int | Value
"""The index of a field or a variant, or else a key or an index."""


def boolean(term: Term) -> Value:
    return Value(t.BOOL, (term,))


def number(term: Term) -> Value:
    return Value(t.INT, (term,))


def boxed(kind: t.Type, box: Box) -> Value:
    return Value(kind, (), (box,))


def value_type(kind: t.Type) -> t.Type:
    return kind.parts[1] if isinstance(kind, t.Map) else t.NONE


def blank(kind: t.Type) -> Value:
    """An empty container, or some value of any other type."""
    parts = layout(kind)
    return Value(kind, tuple(map(m.default, parts.sorts)), tuple(map(_empty, parts.boxes)))


def _empty(kind: t.Type) -> Box:
    item = kind.parts[0]
    if isinstance(kind, t.Seq):
        return Listing((), blank(item))
    if isinstance(kind, t.Ring):
        return Ring.arbitrary(sort_of(item), "ring", ())
    value = blank(value_type(kind))
    return Table(variables_for(item), FALSE, value) if is_flat(item) else Entries((), value)


def injected(value: Value, union: t.Type) -> Value:
    index, empty = union.parts.index(value.type), blank(union)
    return empty._replace(leaves=(m.literal(empty.leaves[0].sort, index), *empty.leaves[1:])).with_part(index, value)


def items(container: Value, *, once: bool = False) -> Sequence[Piece]:
    """What a loop over a container goes through."""
    pieces: Sequence[Piece] = container.box.members(once=once)
    return pieces if isinstance(container.type, t.Seq) else [p._replace(value=p.value.part(0)) for p in pieces]


def contents(value: Value, variables: m.Terms = (), guard: Term = TRUE) -> Iterator[Piece]:
    """The items of each container in a value, at any depth."""
    if isinstance(value.type, t.Record | t.Union):
        for index in range(len(value.type.parts)) if value.boxes else ():
            yield from contents(value.part(index), variables, conj(guard, value.holds(index)))
    elif isinstance(value.type, t.Set | t.Seq | t.Map):
        for piece in opened(value.box.members()):
            inner = piece._replace(variables=variables + piece.variables).where(guard)
            yield inner
            yield from contents(inner.value, inner.variables, inner.guard)


class Edit(NamedTuple):
    """A change at the end of some steps, for each item of `operands`. The steps may mention their variables."""

    change: Change | None
    """None only makes a sequence forget its indices, and go by its items' ranks."""
    steps: tuple[Step, ...]
    operands: Piece

    def applied(self, root: Value) -> Value:
        return _edited(root, lambda: root, self.change, self.steps, self.operands)


def _edited(
    old: Value, meant: Callable[[], Value], change: Change | None, steps: tuple[Step, ...], new: Piece
) -> Value:
    """`old` is any entry of the containers on the way, and `meant` gives the one at the edit's own keys."""
    if new.guard is FALSE:
        return old
    if not steps:
        return _changed(old, meant, change, new)
    step, rest = steps[0], steps[1:]
    if isinstance(step, int):
        return old.with_part(step, _edited(old.part(step), lambda: meant().part(step), change, rest, new))

    def rewrite(entry: Value, is_it: Term) -> Value:
        keeps_ranks = isinstance(old.box, Table)  # Other lookups merge entries, which ranks their items anew.
        return _edited(entry, lambda: meant().box.get(step) if keeps_ranks else entry, change, rest, new.where(is_it))

    if isinstance(old.type, t.Seq):
        return boxed(old.type, old.box.rewritten(step.term, rewrite, meant().box))
    box: Mapping = old.box
    if not rest and (change is Change.ASSIGN or old.type.cls is Counter):
        box = box.including(new._replace(value=step), number(ZERO) if change is Change.INCREASE else None)
    return boxed(old.type, box.rewritten(step, rewrite))


def _changed(old: Value, meant: Callable[[], Value], change: Change | None, new: Piece) -> Value:
    box: Any = old.boxes[0] if old.boxes else None
    match change:
        case Change.ASSIGN:
            new = new.solved()
            varies = not new.value.free.isdisjoint(new.variables)
            return choose(new.occurs, new.at(least(new.variables, new.guard)).value if varies else new.value, old)
        case Change.INCREASE:
            return number(m.add(old.term, total(new.variables, new.guard, new.value.term)))
        case None:
            box = box.as_listing()
        case Change.INSERT:
            box = box.including(new, None)
        case Change.REMOVE:
            box = box.excluding(new)
        case Change.PUSH | Change.PUSH_LEFT:
            box = box.pushed(new, left=change is Change.PUSH_LEFT)
        case _:
            box = box.without(new, m.integer(-1 if change is Change.POP else 0), meant().box)
    return boxed(old.type, box)


def folded(fold: Fold, kind: t.Type, pieces: Sequence[Piece]) -> Value:
    """The value that a `Gather` makes of what was yielded."""
    match fold:
        case Fold.ANY:
            return boolean(some([piece.where(piece.value.term) for piece in pieces]))
        case Fold.SUM:
            return number(m.add(*(total(piece.variables, piece.guard, piece.value.term) for piece in pieces)))
        case Fold.DISTINCT:
            both = ((a, b, conj(b.guard, equal(a.value, b.value))) for a in opened(pieces) for b in opened(pieces))
            twice = (
                m.exists(a.variables + b.variables, conj(a.guard, it, before(a.rank, b.rank))) for a, b, it in both
            )
            return boolean(neg(disj(*twice)))
        case Fold.MIN | Fold.MAX:
            ranked = [
                piece._replace(rank=(*ascending(piece.value.leaves), place)) for place, piece in enumerate(pieces)
            ]
            return one_of(firsts(ranked if fold is Fold.MIN else [piece.backwards() for piece in ranked]), blank(kind))
        case Fold.ONLY:
            return one_of(firsts(pieces), blank(kind))
        case Fold.SEQ | Fold.SORTED:
            ranked = [p.behind(0, *(ascending(p.value.leaves) if fold is Fold.SORTED else ())) for p in opened(pieces)]
            return boxed(kind, Listing(ranked, blank(kind.parts[0])))
        case Fold.MAP:
            return _mapping(kind, pieces)
    result = blank(kind)
    for piece in pieces:
        counted = Edit(Change.INCREASE, (piece.value,), piece._replace(value=number(ONE)))
        result = (counted if fold is Fold.COUNT else Edit(Change.INSERT, (), piece)).applied(result)
    return result


def _mapping(kind: t.Type, pairs: Sequence[Piece]) -> Value:
    box: Mapping = blank(kind).box
    for piece in pairs:
        box = box.including(piece._replace(value=piece.value.part(0)), None)

    def last(key: Value) -> Value:
        under = [p._replace(value=p.value.part(1)).where(equal(key, p.value.part(0))).backwards() for p in pairs]
        return one_of(firsts(under), blank(kind.parts[1]))

    if isinstance(box, Table):
        return boxed(kind, Table(box.key, box.present, last(box.key)))
    assert isinstance(box, Entries)
    entries = [p._replace(value=p.value.with_part(1, last(p.value.part(0)))) for p in opened(box.pieces)]
    return boxed(kind, Entries(entries, box.blank))


def literal(kind: t.Type, values: Sequence[Value]) -> Value:
    pieces = [Piece((), TRUE, value, (place,)) for place, value in enumerate(values)]
    return folded(Fold.SEQ if isinstance(kind, t.Seq) else Fold.SET, kind, pieces)


def everything(kind: t.Type) -> Value:
    return boxed(kind, Table(variables_for(kind.parts[0]), TRUE, UNIT))
