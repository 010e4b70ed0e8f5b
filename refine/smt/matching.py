"""Shows that two sequences are equal, with no indices: by pairing their items off, in order.

Items with the same stamp are paired. The few that a step has added or moved are paired by value. However they
are paired, the formula checks that it is one to one and keeps order and values, so a poor pairing only loses proofs.
"""

from collections.abc import Sequence
from typing import NamedTuple

from geeg.refine.smt import terms as m
from geeg.refine.smt.binders import before, same_rank
from geeg.refine.smt.terms import FALSE, TRUE, Term, conj, disj, neg
from geeg.refine.smt.values import Piece, equal, opened, some


class _Item(NamedTuple):
    piece: Piece
    is_stray: Term
    """Whether no item on the other side has its stamp."""
    twins: list[Term]
    """For an item that a step made: whether 0, 1, 2, ... such items with the same leaves come before it."""


def matched(a: Sequence[Piece], b: Sequence[Piece]) -> Term:
    """A formula that implies that the two are equal."""
    faults = []
    for ours, theirs in ((a, b), (b, a)):
        for x in _items(ours, theirs):
            faults.append(x.piece.where(neg(some([y.piece.where(_paired(x, y)) for y in _items(theirs, ours)]))).occurs)
    firsts, seconds = _pairs(a, b), _pairs(a, b)
    for both, y in firsts:
        faults.append(both.where(neg(equal(both.value, y.value))).occurs)
        for others, z in seconds:
            crossed = neg(m.eq(before(both.rank, others.rank), before(y.rank, z.rank)))
            faults.append(m.exists(both.variables + others.variables, conj(both.guard, others.guard, crossed)))
    return neg(disj(*faults))


def _pairs(a: Sequence[Piece], b: Sequence[Piece]) -> list[tuple[Piece, Piece]]:
    """Each way in which two items can be partners. The first piece has the variables and the guards of both."""
    pairs = [(x.piece, y.piece, _paired(x, y)) for x in _items(a, b) for y in _items(b, a)]
    joint = [(x._replace(variables=x.variables + y.variables).where(conj(y.guard, it)), y) for x, y, it in pairs]
    return [(both, y) for both, y in joint if both.guard is not FALSE]


def _items(ours: Sequence[Piece], theirs: Sequence[Piece]) -> list[_Item]:
    made = [piece for piece in ours if not piece.variables and not _stamps(piece)]
    items = []
    for piece in opened(ours):
        is_stray = neg(some([other.where(_same_stamps(piece, other)) for other in opened(theirs)]))
        twins = [TRUE] if piece in made else []
        for other in made if twins else ():
            if same_rank(other.rank, piece.rank) is not TRUE:
                counts = conj(other.guard, before(other.rank, piece.rank), _alike(other, piece))
                twins = [
                    m.ite(counts, fewer, same) for fewer, same in zip([FALSE, *twins], [*twins, FALSE], strict=True)
                ]
        items.append(_Item(piece, is_stray, twins))
    return items


def _paired(x: _Item, y: _Item) -> Term:
    in_turn = disj(*map(conj, x.twins, y.twins)) if x.twins and y.twins else TRUE
    if (same := _same_stamps(x.piece, y.piece)) is not FALSE:
        return same
    return conj(x.is_stray, y.is_stray, _alike(x.piece, y.piece), in_turn)


def _alike(a: Piece, b: Piece) -> Term:
    return m.all_equal(a.value.leaves, b.value.leaves)


def _stamps(piece: Piece) -> list[Term]:
    ranked = (part[0] for part in piece.rank if not isinstance(part, int))
    return [term for term in ranked if term.sort.is_open and term.sort.origin is None]


def _same_stamps(a: Piece, b: Piece) -> Term:
    ours, theirs = _stamps(a), _stamps(b)
    alike = ours and [term.sort for term in ours] == [term.sort for term in theirs]
    return m.all_equal(ours, theirs) if alike else FALSE
