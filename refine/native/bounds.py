"""What declared types and a scope's limits mean for the state: its first shape, and which successors are kept."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Protocol

from geeg.refine.ir.expressions import Expr, Kind
from geeg.refine.ir.places import links
from geeg.refine.lift.conversions import erased
from geeg.refine.native.assembly import Function, Label, between, equal
from geeg.refine.native.shapes import LARGEST, Queue, Scalar, Shape, Table, clamped, join
from geeg.refine.native.values import Ref, field, is_variant, key_at, payload, positions, row, size, word
from geeg.spec.language import types as t


class Scope(Protocol):
    """The engines' `Scope`."""

    def domain(self, kind: t.Type) -> Sequence[Any]: ...
    def count(self, kind: t.Type) -> int: ...
    def bounds(self, kind: t.Type) -> bool: ...
    def window(self, kind: t.Int) -> t.Limits: ...
    def lengths(self, kind: t.Seq) -> range: ...


def declared_parts(kind: t.Type) -> Sequence[t.Type]:
    """In the order of a shape's parts."""
    if isinstance(kind, t.Union):
        return sorted(kind.parts, key=lambda variant: erased(kind).parts.index(erased(variant)))
    return () if isinstance(kind, t.Ring) else (*kind.parts, t.NONE) if isinstance(kind, t.Set) else kind.parts


def first_shape(kind: t.Type, seen: Shape, limits: Scope | None) -> Shape:
    """A shape with room for what was seen, for all that ranges and limits allow, and for a little more of the rest."""
    usual = Scalar(0, max([1, *(leaf.high for leaf in _integers(kind, seen) if 0 <= leaf.high < 16)]))

    def roomy(kind: t.Type, seen: Shape, *, is_key: bool) -> Shape:
        if isinstance(seen, Scalar):
            return _first_scalar(kind, seen, usual, limits, is_key=is_key)
        is_table = isinstance(seen, Table)
        if isinstance(seen, Table) and seen.total:
            return seen.having((seen.key, roomy(kind.parts[1], seen.value, is_key=is_key)))
        pairs = enumerate(zip(declared_parts(kind), seen.parts, strict=True))
        shape = seen.having(tuple(roomy(*pair, is_key=is_key or (is_table and at == 0)) for at, pair in pairs))
        if isinstance(shape, Queue) and isinstance(kind, t.Seq) and limits and limits.bounds(kind):
            longest = limits.lengths(kind)[-1] + 1  # A step that a bound blocks runs to its end, and may fail.
            return Queue(shape.item, max(shape.capacity, min(longest, shape.capacity + 1)))
        if isinstance(shape, Queue):
            return Queue(shape.item, shape.capacity + 1)
        if isinstance(shape, Table):
            if shape.counter:  # A count often passes through zero on its way out.
                shape = replace(shape, value=join(shape.value, Scalar()))
            return replace(shape, capacity=shape.capacity + shape.capacity // 2 + 2, total=False)
        return shape

    return roomy(kind, seen, is_key=False)


def _integers(kind: t.Type, shape: Shape) -> list[Scalar]:
    if isinstance(shape, Scalar):
        return [shape] if isinstance(kind, t.Int) else []
    return [leaf for pair in zip(declared_parts(kind), shape.parts, strict=True) for leaf in _integers(*pair)]


def _first_scalar(kind: t.Type, seen: Scalar, usual: Scalar, limits: Scope | None, *, is_key: bool) -> Shape:
    if not isinstance(kind, t.Int):
        return seen if t.is_finite(kind) else Scalar(0, (2 << (seen.high + 1).bit_length() - 1) - 1)
    known = usual if seen.vacant else seen
    if limits and limits.bounds(kind):
        low, high = limits.window(kind)
        if kind.explore is None and known.low >= 0 <= high:
            low = max(low, 0)
        wanted = (low, high + (high != kind.high))
    elif kind.low is not None and kind.high is not None:
        wanted = (kind.low, kind.high)
    else:
        count = known.count + max(1, known.count // 4)
        low = known.low if kind.low is None else max(known.low, kind.low)
        return join(seen, Scalar(low, min(low + (count if is_key else 1 << (count - 1).bit_length()) - 1, LARGEST)))
    if max(map(abs, wanted)) > 1 << 32:
        return _first_scalar(t.INT, seen, usual, None, is_key=is_key)
    return join(seen, Scalar(*wanted))


def _visit(
    code: Function, kind: t.Type, value: Ref, matters: Callable[[t.Type], bool], look: Callable[[t.Type, Ref], None]
) -> None:
    """Look at each part of a value whose type matters."""
    if not any(map(matters, t.within(kind))):
        return
    if matters(kind):
        look(kind, value)
    parts = declared_parts(kind)
    if isinstance(kind, t.Record):
        for index, part in enumerate(parts):
            _visit(code, part, field(code, value, index), matters, look)  # type: ignore[arg-type]
    elif isinstance(kind, t.Union):
        for index, part in enumerate(parts):
            with code.when(is_variant(code, value, index)):
                _visit(code, part, payload(code, value, index), matters, look)
    elif any(matters(inner) for part in parts for inner in t.within(part)):
        with positions(code, value) as at:
            if isinstance(value.shape, Table):
                _visit(code, parts[0], key_at(value, at), matters, look)
            _visit(code, parts[-1], row(value, at), matters, look)


def to_measure(state: t.Type, place: Expr, limits: Scope) -> tuple[t.Type, Expr]:
    """The least place that holds all that a write can have changed, with its declared type."""
    kinds, chain = [state], links(place)
    for op in chain:
        index = op.detail if op.kind is Kind.GET else op.args[0].type.parts.index(op.type) if op.kind is Kind.AS else -1
        kinds.append(declared_parts(kinds[-1])[index])
    while chain and chain[-1].kind is Kind.AS:
        place, _ = chain.pop().args[0], kinds.pop()
    for outer, op in zip(kinds, chain, strict=False):
        if op.kind is Kind.ITEM and op.args[1].volatile:  # The write may have changed its own key.
            return outer, op.args[0]
    table = kinds[-2] if chain else None
    if isinstance(table, t.Map) and (table.cls is Counter or any(map(limits.bounds, t.within(table.key)))):
        return table, chain[-1].args[0]
    return kinds[-1], place


@contextmanager
def when_beyond(code: Function, kind: t.Type, value: Ref, limits: Scope) -> Iterator[None]:
    """For code that runs if a value is beyond the limits. Leaving a declared range is for a claim to catch."""

    def look(kind: t.Type, part: Ref) -> None:
        if isinstance(kind, t.Seq):
            code.jump_if(size(code, part) > limits.lengths(kind)[-1], beyond)
        elif isinstance(kind, t.Int):
            number = word(code, part)
            declared = (-LARGEST if kind.low is None else kind.low, LARGEST if kind.high is None else kind.high)
            is_declared, is_kept = (between(number, *map(clamped, ends)) for ends in (declared, limits.window(kind)))
            code.jump_if(is_declared & (is_kept ^ 1), beyond)

    with code.block() as end:
        with code.block() as beyond:
            _visit(code, kind, value, limits.bounds, look)
            code.jump(end)
        yield


def leave_if_zero(code: Function, kind: t.Type, value: Ref, label: Label) -> None:
    """Jump if a Counter within a value has a key whose count is zero."""

    def look(kind: t.Type, counter: Ref) -> None:
        with positions(code, counter) as at:
            code.jump_if(equal(word(code, row(counter, at)), 0), label)

    _visit(code, kind, value, lambda kind: kind.cls is Counter, look)
