"""The values that a parameter takes, as bits."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import product
from typing import Any

from geeg.refine.lift.conversions import erased
from geeg.refine.native.assembly import Function, Word
from geeg.refine.native.bits import Bits
from geeg.refine.native.bounds import Scope, declared_parts
from geeg.refine.native.codec import Codec
from geeg.refine.native.memory import Words, read_bits
from geeg.refine.native.shapes import NARROW, Product, Queue, Scalar, Shape, Sum, Table, partial, words_in
from geeg.refine.native.values import Ref
from geeg.spec.language import types as t

_MOST_KEYS, _MOST_LISTED = 4096, 20_000_000


class Domain:
    def __init__(self, codec: Codec, declared: t.Type, scope: Scope) -> None:
        self._codec, self._declared, self._kind, self._scope = codec, declared, erased(declared), scope
        self.exact = self._exact(declared)
        """A shape that the values fit and no others do, if there is one."""
        self._is_counted = self.exact is not None and self.exact.width <= NARROW and self.exact.count == self.size
        """Whether each code of that shape is a value, so that a loop can count through them and none is listed."""

    def _exact(self, kind: t.Type) -> Shape | None:
        scope, least = self._scope, self._codec.least(erased(kind))
        if isinstance(least, Scalar):
            if isinstance(kind, t.Int):
                low, high = (self._codec.number(t.INT, end) for end in scope.window(kind))
                shape: Shape = Scalar(low, high)
            else:
                shape = least if t.is_finite(kind) else self._codec.measure(erased(kind), scope.domain(kind))
            return shape if shape.count == scope.count(kind) else None
        parts = tuple(filter(None, map(self._exact, declared_parts(kind))))
        if len(parts) < len(least.parts) or kind.cls is Counter:
            return None
        if isinstance(kind, t.Seq):
            lengths = scope.lengths(kind)
            return Queue(parts[0], lengths[-1]) if lengths[0] == 0 < lengths[-1] else None
        if isinstance(least, Table):
            return Table(parts[0], parts[1], parts[0].count, False) if parts[0].count <= _MOST_KEYS else None
        return least.having(parts)

    @cached_property
    def size(self) -> int:
        return self._scope.count(self._declared)

    @cached_property
    def _listed(self) -> tuple[Shape, Words]:
        if self.exact and self.exact.width <= NARROW and self.size <= _MOST_LISTED and _is_dense(self.exact):
            shape, codes = self.exact, _codes(self.exact)
        else:
            values = self._scope.domain(self._declared)
            shape = partial(self._codec.measure(self._kind, values))
            codes = [self._codec.encode(self._kind, shape, value) for value in values]
        table, length = Words(words_in(shape) * self.size), 8 * words_in(shape)
        table.fill(b"".join(code.to_bytes(length, "little") for code in codes))
        return shape, table

    def ref(self, code: Function, index: Word) -> Ref:
        if self.exact and self._is_counted:
            return Ref(self.exact, Bits(index))
        shape, table = self._listed
        return Ref(shape, Bits(code.at(code.address(table.address), index * words_in(shape))))

    def value(self, index: int) -> Any:
        if self.exact and self._is_counted:
            return self._codec.decode(self._kind, self.exact, index)
        shape, table = self._listed
        code = read_bits(table.address + 8 * words_in(shape) * index, shape.width)
        return self._codec.decode(self._kind, shape, code)


def _is_dense(shape: Shape) -> bool:
    return getattr(shape, "dense", True) and all(map(_is_dense, shape.parts))


def _codes(shape: Shape) -> Sequence[int]:
    """Those of all the values of a shape that has no sparse table."""

    def sums(options: Iterable[Sequence[int]]) -> list[int]:
        return list(map(sum, product(*options)))

    parts = list(map(_codes, shape.parts))
    match shape:
        case Product():
            return sums([code * place for code in part] for part, place in zip(parts, shape.scales, strict=True))
        case Sum():
            return [start + code for part, start in zip(parts, shape.offsets, strict=True) for code in part]
        case Queue():
            items = [[code << shape.head + at * shape.item.width for code in parts[0]] for at in range(shape.capacity)]
            return [code for length in range(shape.capacity + 1) for code in sums([[length], *items[:length]])]
        case Table():
            return sums(
                [0, *(1 << key | code << shape.head + key * shape.entry for code in parts[1])] for key in parts[0]
            )
    return range(shape.count)
