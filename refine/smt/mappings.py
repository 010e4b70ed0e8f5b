"""Sets and maps. A set is a map whose values are None."""

from collections import Counter
from collections.abc import Callable, Sequence

from geeg.refine.smt import terms as m
from geeg.refine.smt.binders import JUMBLED, ascending, before
from geeg.refine.smt.terms import FALSE, Substitution, Term, conj, disj, neg
from geeg.refine.smt.values import (
    Box,
    Piece,
    Value,
    choose,
    equal,
    firsts,
    kept,
    one_of,
    opened,
    pair,
    some,
    well_formed,
)
from geeg.spec.language import types as t

Rewrite = Callable[[Value, Term], Value]
"""Gives the new value of an entry, from its old one and the condition that it is the entry meant."""


class Mapping(Box):
    def has(self, key: Value) -> Term:
        raise NotImplementedError

    def get(self, key: Value) -> Value:
        """If the key is missing, some value."""
        raise NotImplementedError

    def including(self, keys: Piece, start: Value | None) -> "Mapping":
        """With these keys too. A new one has the value `start`, or else any value."""
        raise NotImplementedError

    def excluding(self, keys: Piece) -> "Mapping":
        raise NotImplementedError

    def rewritten(self, key: Value, rewrite: Rewrite) -> "Mapping":
        raise NotImplementedError

    def equals(self, other: "Mapping", kind: t.Type) -> Term:
        differences = []
        for a, b in ((self, other), (other, self)):
            for entry in opened(a.members()):
                key, value = entry.value.part(0), entry.value.part(1)
                if kind.cls is Counter:
                    agrees = m.eq(value.term, m.ite(b.has(key), b.get(key).term, m.integer(0)))
                else:
                    agrees = conj(b.has(key), equal(value, b.get(key)) if a is self else m.TRUE)
                differences.append(entry.where(neg(agrees)))
        return neg(some(differences))


class Table(Mapping):
    """For keys with no container in them: `present` and `value` are terms over the variables in `key`."""

    def __init__(self, key: Value, present: Term, value: Value) -> None:
        self.key, self.present, self.value = key, present, value
        self.free = (present.free | value.free).difference(key.leaves)
        self._values: dict[m.Terms, Value] = {}

    def has(self, key: Value) -> Term:
        return m.substitute(self.present, self.key.leaves, key.leaves) if self.present.free else self.present

    def get(self, key: Value) -> Value:
        if key.leaves not in self._values:
            self._values[key.leaves] = self.value.mapped(m.replacing(self.key.leaves, key.leaves))
        return self._values[key.leaves]

    def members(self, *, once: bool = False) -> Sequence[Piece]:
        guard, rank = conj(well_formed(self.key), self.present), (JUMBLED, *ascending(self.key.leaves))
        return kept([Piece(self.key.leaves, guard, pair(self.key, self.value), rank)])

    def mapped(self, change: Substitution) -> "Table":
        variables, inner = change.under(self.key.leaves)
        return Table(Value(self.key.type, variables), inner(self.present), self.value.mapped(inner))

    def merged(self, condition: Term, other: "Table") -> "Table":
        present = m.ite(condition, self.has(other.key), other.present)
        decides = FALSE if self.present is FALSE else m.TRUE if other.present is FALSE else condition
        return Table(other.key, present, choose(decides, self.get(other.key), other.value))

    def _among(self, keys: Piece) -> Term:
        among = keys.where(equal(self.key, keys.value)).solved().occurs
        return m.assuming(among, well_formed(self.key))  # Only real keys are ever looked up.

    def including(self, keys: Piece, start: Value | None) -> "Table":
        value = self.value if start is None else choose(self.present, self.value, start)
        return Table(self.key, disj(self.present, self._among(keys)), value)

    def excluding(self, keys: Piece) -> "Table":
        return Table(self.key, conj(self.present, neg(self._among(keys))), self.value)

    def rewritten(self, key: Value, rewrite: Rewrite) -> "Table":
        return Table(self.key, self.present, rewrite(self.value, equal(self.key, key)))


class Entries(Mapping):
    """For keys with a container in them: some (key, value) pairs. Pairs with equal keys have equal values."""

    def __init__(self, pieces: Sequence[Piece], blank: Value) -> None:
        self.pieces, self.blank = kept(pieces), blank
        self.free = frozenset[Term]().union(*[piece.free for piece in self.pieces])

    def _under(self, key: Value) -> list[Piece]:
        return [piece.where(equal(piece.value.part(0), key)) for piece in opened(self.pieces)]

    def has(self, key: Value) -> Term:
        return some(self._under(key))

    def get(self, key: Value) -> Value:
        if not self.blank.leaves and not self.blank.boxes:
            return self.blank
        return one_of(firsts([piece._replace(value=piece.value.part(1)) for piece in self._under(key)]), self.blank)

    def members(self, *, once: bool = False) -> Sequence[Piece]:
        def unrepeated(piece: Piece) -> Piece:
            twins = self._under(piece.value.part(0))
            return piece.where(neg(some([twin.where(before(twin.rank, piece.rank)) for twin in twins])))

        return [(unrepeated(piece) if once else piece).behind(JUMBLED) for piece in opened(self.pieces)]

    def mapped(self, change: Substitution) -> "Entries":
        return Entries([piece.mapped(change) for piece in self.pieces], self.blank)

    def merged(self, condition: Term, other: "Entries") -> "Entries":
        ours = [piece.where(condition).behind(0) for piece in opened(self.pieces)]
        return Entries([*ours, *(piece.where(neg(condition)).behind(1) for piece in opened(other.pieces))], self.blank)

    def including(self, keys: Piece, start: Value | None) -> "Entries":
        new = keys._replace(value=pair(keys.value, start or self.blank))
        if self.blank.type is not t.NONE:
            new = new.where(neg(self.has(keys.value)))
        return Entries([*(piece.behind(0) for piece in self.pieces), new.opened().behind(1)], self.blank)

    def excluding(self, keys: Piece) -> "Entries":
        hits = ((piece, keys.where(equal(piece.value.part(0), keys.value))) for piece in opened(self.pieces))
        return Entries([piece.where(neg(hit.occurs)) for piece, hit in hits], self.blank)

    def rewritten(self, key: Value, rewrite: Rewrite) -> "Entries":
        def entry(old: Value) -> Value:
            return old.with_part(1, rewrite(old.part(1), equal(old.part(0), key)))

        return Entries([piece._replace(value=entry(piece.value)) for piece in opened(self.pieces)], self.blank)
