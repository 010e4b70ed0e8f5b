"""A symbolic value is some terms, its leaves, and a box for each container directly inside it.

A union is a tag and some slots that its variants share. A slot that the variant does not use holds a default, so
that two values are equal exactly when their leaves are.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

from geeg.refine.smt import terms as m
from geeg.refine.smt.binders import Rank, before, flipped, least
from geeg.refine.smt.terms import FALSE, TRUE, Sort, Substitution, Term, Terms, conj, disj, exists, neg
from geeg.spec.language import types as t


class Box:
    """A container. The variables that it binds are its own: nothing outside it mentions them."""

    free: frozenset[Term]

    def mapped(self, change: Substitution) -> "Box":
        raise NotImplementedError

    def merged(self, condition: Term, other: Any) -> "Box":
        """This one if the condition holds, and else the other."""
        raise NotImplementedError

    def equals(self, other: Any, kind: t.Type) -> Term:
        raise NotImplementedError

    def members(self, *, once: bool = False) -> Sequence["Piece"]:
        """A sequence's items, or the (key, value) pairs of a set or map. Unless `once`, a pair may come twice."""
        raise NotImplementedError


class Layout(NamedTuple):
    sorts: tuple[Sort, ...]
    boxes: tuple[t.Type, ...]
    parts: tuple[tuple[tuple[int, ...], slice], ...] = ()
    """For each field or variant, which leaves and which boxes are its own."""


@cache
def layout(kind: t.Type) -> Layout:
    if isinstance(kind, t.Set | t.Seq | t.Map | t.Ring):
        return Layout((), (kind,))
    if kind is t.NONE or kind is t.NEVER:
        return Layout((), ())
    if isinstance(kind, t.Int) or kind is t.BOOL:
        return Layout((m.BOOL if kind is t.BOOL else m.INT,), ())
    if not isinstance(kind, t.Record | t.Union):
        size = len(kind.cls) if isinstance(kind, t.Enumeration) else None
        return Layout((Sort(kind.cls.__name__, size, origin=kind),), ())
    sorts: list[Sort] = []
    boxes: list[t.Type] = []
    parts = []
    if shares := isinstance(kind, t.Union):
        sorts.append(m.BOOL if len(kind.parts) == 2 else Sort("variant", len(kind.parts)))
    for inner in map(layout, kind.parts):
        places: list[int] = []
        for sort in inner.sorts:
            unused = (i for i in range(1, len(sorts) if shares else 0) if sorts[i] is sort and i not in places)
            places.append(next(unused, len(sorts)))
            sorts[places[-1] : places[-1] + 1] = [sort]
        parts.append((tuple(places), slice(len(boxes), len(boxes) + len(inner.boxes))))
        boxes += inner.boxes
    return Layout(tuple(sorts), tuple(boxes), tuple(parts))


def sort_of(kind: t.Type) -> Sort:
    [sort] = layout(kind).sorts
    return sort


def is_flat(kind: t.Type) -> bool:
    return not layout(kind).boxes


class Value(NamedTuple):
    type: t.Type
    leaves: Terms
    boxes: tuple[Box, ...] = ()

    @property
    def term(self) -> Term:
        [leaf] = self.leaves
        return leaf

    @property
    def box(self) -> Any:
        [box] = self.boxes
        return box

    @property
    def free(self) -> frozenset[Term]:
        return m.free_in(self.leaves).union(*[box.free for box in self.boxes])

    def part(self, index: int) -> "Value":
        """A record's field, or a union's variant."""
        places, boxes = layout(self.type).parts[index]
        return Value(self.type.parts[index], tuple([self.leaves[place] for place in places]), self.boxes[boxes])

    def holds(self, index: int) -> Term:
        """Whether that part is in use: a field always is."""
        tag = self.leaves[0] if isinstance(self.type, t.Union) else None
        return TRUE if tag is None else m.eq(tag, m.literal(tag.sort, index))

    def with_part(self, index: int, new: "Value") -> "Value":
        places, span = layout(self.type).parts[index]
        leaves, boxes, in_use = list(self.leaves), list(self.boxes), self.holds(index)
        for place, leaf in zip(places, new.leaves, strict=True):
            leaves[place] = m.ite(in_use, leaf, leaves[place])
        boxes[span] = new.boxes
        return Value(self.type, tuple(leaves), tuple(boxes))

    def mapped(self, change: Substitution) -> "Value":
        boxes = [box if change.spares(box.free) else box.mapped(change) for box in self.boxes]
        return Value(self.type, tuple(map(change, self.leaves)), tuple(boxes))


UNIT = Value(t.NONE, ())


def record(kind: t.Type, fields: Sequence[Value]) -> Value:
    leaves = tuple(leaf for field in fields for leaf in field.leaves)
    assert tuple(leaf.sort for leaf in leaves) == layout(kind).sorts
    return Value(kind, leaves, tuple(box for field in fields for box in field.boxes))


def pair(a: Value, b: Value) -> Value:
    return record(t.tuple_of((a.type, b.type)), (a, b))


def variables_for(kind: t.Type, name: str = "k") -> Value:
    assert is_flat(kind)
    return Value(kind, tuple(m.variable(sort, name) for sort in layout(kind).sorts))


@cache
def has_slots(kind: t.Type) -> bool:
    """Whether some of its leaves are the slots of a union."""
    if isinstance(kind, t.Union):
        return len(layout(kind).sorts) > 1
    return isinstance(kind, t.Record) and any(map(has_slots, kind.parts))


def well_formed(value: Value) -> Term:
    """That each unused slot holds its default, as in every real value."""
    if not has_slots(value.type):
        return TRUE
    known = []
    for index, (places, _) in enumerate(layout(value.type).parts):
        unused = [leaf for place, leaf in enumerate(value.leaves) if place and place not in places]
        blank = [m.eq(leaf, m.default(leaf.sort)) for leaf in unused] if isinstance(value.type, t.Union) else []
        known.append(m.implies(value.holds(index), conj(*blank, well_formed(value.part(index)))))
    return conj(*known)


def choose(condition: Term, a: Value, b: Value) -> Value:
    if condition is TRUE or condition is FALSE:
        return a if condition is TRUE else b
    leaves = [m.ite(condition, x, y) for x, y in zip(a.leaves, b.leaves, strict=True)]
    boxes = [x if x is y else x.merged(condition, y) for x, y in zip(a.boxes, b.boxes, strict=True)]
    return Value(b.type, tuple(leaves), tuple(boxes))


def equal(a: Value, b: Value) -> Term:
    same = m.all_equal(a.leaves, b.leaves)
    return same if same is FALSE else conj(same, _equal_boxes(a, b))


def _equal_boxes(a: Value, b: Value) -> Term:
    if all(x is y for x, y in zip(a.boxes, b.boxes, strict=True)):
        return TRUE
    if not isinstance(a.type, t.Record | t.Union):
        return a.boxes[0].equals(b.box, a.type)
    used = [(index, conj(a.holds(index), b.holds(index))) for index in range(len(a.type.parts))]
    return conj(*(m.implies(both, _equal_boxes(a.part(i), b.part(i))) for i, both in used if both is not FALSE))


class Piece(NamedTuple):
    """Finitely many items: one for each value of the variables that meets the guard, each with its own rank."""

    variables: Terms
    guard: Term
    value: Value
    rank: Rank

    @property
    def free(self) -> frozenset[Term]:
        ranked = m.free_in(part[0] for part in self.rank if not isinstance(part, int))
        return (self.guard.free | self.value.free | ranked).difference(self.variables)

    def _changed(self, variables: Terms, change: Substitution) -> "Piece":
        rank = tuple(part if isinstance(part, int) else (change(part[0]), part[1]) for part in self.rank)
        return Piece(variables, change(self.guard), self.value.mapped(change), rank)

    def at(self, terms: Terms) -> "Piece":
        """The one item for these values of the variables."""
        return self._changed((), m.replacing(self.variables, terms))

    def opened(self, variables: Terms | None = None) -> "Piece":
        """The same items, over other variables: by default, new ones."""
        variables = m.renewed(self.variables) if variables is None else variables
        return self._changed(variables, m.replacing(self.variables, variables)) if variables else self

    def mapped(self, change: Substitution) -> "Piece":
        return self._changed(*change.under(self.variables))

    def solved(self) -> "Piece":
        """Without the variables that the guard determines."""
        if values := m.solve(self.variables, self.guard):
            return self._changed(tuple(v for v in self.variables if v not in values), Substitution(values)).solved()
        return self

    def where(self, condition: Term) -> "Piece":
        return self._replace(guard=conj(self.guard, condition))

    def behind(self, *prefix: Any) -> "Piece":
        return self._replace(rank=(*prefix, *self.rank))

    def backwards(self) -> "Piece":
        return self._replace(rank=(0, *flipped(self.rank)))

    @property
    def occurs(self) -> Term:
        return exists(self.variables, self.guard)


def kept(pieces: Sequence[Piece]) -> tuple[Piece, ...]:
    """The same items, as simply as possible."""
    return tuple(piece for piece in map(Piece.solved, pieces) if piece.guard is not FALSE)


def opened(pieces: Sequence[Piece]) -> Iterator[Piece]:
    return (piece.opened() for piece in pieces)


def some(pieces: Sequence[Piece]) -> Term:
    return disj(*(piece.occurs for piece in pieces))


def firsts(pieces: Sequence[Piece]) -> list[Piece]:
    """The first item, as some pieces with no variables, of which at most one has a true guard."""
    heads = [p.at(least(p.variables, p.guard, p.rank)) if p.variables else p for p in kept(pieces)]
    return [
        head.where(neg(disj(*(conj(other.guard, before(other.rank, head.rank)) for other in heads)))) for head in heads
    ]


def one_of(options: Sequence[Piece], otherwise: Value) -> Value:
    """The value of the option whose guard holds. If none does, it does not matter."""
    value = options[-1].value if options else otherwise
    for option in reversed(options[:-1]):
        value = choose(option.guard, option.value, value)
    return value
