"""Shows that two sequences are equal, with no indices: by pairing their items off, in order.

Items with the same stamp are paired. The few that a step has added or moved are paired by value. However they
are paired, the formula checks that it is one to one and keeps order and values, so a poor pairing only loses proofs.
"""

from collections.abc import Sequence
from itertools import combinations_with_replacement
from typing import NamedTuple

from geeg.refine.smt import terms as m
from geeg.refine.smt.binders import Rank, before, same_rank
from geeg.refine.smt.terms import FALSE, TRUE, Term, conj, disj, neg
from geeg.refine.smt.values import UNIT, Piece, equal, kept, opened, pair, some


class _Item(NamedTuple):
    piece: Piece
    is_stray: Term
    """Whether no item on the other side has its stamp."""
    twins: list[Term]
    """For an item that a step made: whether 0, 1, 2, ... such items with the same leaves come before it."""


def matched(a: Sequence[Piece], b: Sequence[Piece]) -> Term:
    """A formula that implies that the two are equal."""
    ours, theirs = _items(a, b), _items(b, a)
    partners = [[y.piece.where(_paired(x, y)) for y in theirs] for x in ours]
    faults = [x.piece.where(neg(some(row))).occurs for x, row in zip(ours, partners, strict=True)]
    faults += [y.piece.where(neg(some([x.piece.where(_paired(x, y)) for x in ours]))).occurs for y in theirs]
    pairs = kept([_joint(x.piece, y) for x, row in zip(ours, partners, strict=True) for y in row])
    faults += [both.where(neg(equal(both.value.part(0), both.value.part(1)))).occurs for both in pairs]
    places = [both._replace(value=UNIT) for both in pairs]
    for first, second in combinations_with_replacement(places, 2):
        second = second.opened()
        (x, y), (z, w) = _halves(first.rank), _halves(second.rank)
        agree = conj(m.eq(before(x, z), before(y, w)), m.eq(before(z, x), before(w, y)))
        faults.append(m.exists(first.variables + second.variables, conj(first.guard, second.guard, neg(agree))))
    return neg(disj(*faults))


def _joint(x: Piece, y: Piece) -> Piece:
    """Two items as one, whose rank is both of theirs after the length of the first."""
    rank = (len(x.rank), *x.rank, *y.rank)
    return Piece(x.variables + y.variables, conj(x.guard, y.guard), pair(x.value, y.value), rank)


def _halves(rank: Rank) -> tuple[Rank, Rank]:
    length, *parts = rank
    assert isinstance(length, int)
    return tuple(parts[:length]), tuple(parts[length:])


def _items(ours: Sequence[Piece], theirs: Sequence[Piece]) -> list[_Item]:
    made = [piece for piece in ours if not piece.variables and not _stamps(piece)]
    items, others = [], list(opened([piece._replace(value=UNIT) for piece in theirs]))
    for piece in opened(ours):
        is_stray = neg(some([other.where(_same_stamps(piece, other)) for other in others]))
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
