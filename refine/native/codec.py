"""Turns Python values into bits and back, and finds the shape that some values need."""

from bisect import bisect
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache
from typing import Any

from geeg.refine.lift.values import holds_mutable
from geeg.refine.native.shapes import LARGEST, UNIT, VACANT, Product, Queue, Scalar, Shape, Sum, Table, Unfit
from geeg.spec.language import Sort
from geeg.spec.language import types as t
from geeg.spec.language.primitives import every, record
from geeg.spec.language.state import restore


class Codec:
    """Its types are those of the IR, which have no ranges. `zeros` is the program's `sees_zero_counts`."""

    def __init__(self, sizes: Mapping[type[Sort], int], *, zeros: bool) -> None:
        self._sizes, self._zeros = sizes, zeros
        self._symbols: dict[t.Type, tuple[list[Any], dict[Any, int]]] = {}
        self._least: dict[t.Type, Shape] = {}
        self.decoder = cache(self._make_decoder)
        """Gives the function that decodes a type from a shape."""

    def number(self, kind: t.Type, value: Any) -> int:
        """The word for a scalar. Texts and rings are numbered as they are met."""
        if isinstance(kind, t.Int):
            if not isinstance(value, int):
                raise Unfit(f"{value!r:.40} is not an integer")
            if abs(value) > LARGEST:
                raise Unfit("an integer needs more than 60 bits")
            return int(value)
        values, numbers = self._table(kind)
        if value not in numbers:
            if t.is_finite(kind) or not isinstance(value, kind.cls):
                raise Unfit(f"{value!r:.40} is not among the values of {kind} at these sizes")
            numbers[value] = len(values)
            values.append(value)
        return numbers[value]

    def _table(self, kind: t.Type) -> tuple[list[Any], dict[Any, int]]:
        if kind not in self._symbols:
            if isinstance(kind, t.Identifier | t.Ring):
                sort = kind.item.cls if isinstance(kind, t.Ring) else kind.cls
                values = [sort(index) for index in range(self._sizes.get(sort) or len(sort))]
                values = [kind.cls(values)] if isinstance(kind, t.Ring) else values
            else:
                values = list(every(kind)) if t.is_finite(kind) else [kind.cls()]
            self._symbols[kind] = values, {value: number for number, value in enumerate(values)}
        return self._symbols[kind]

    def least(self, kind: t.Type) -> Shape:
        """The shape of a place that has yet to hold any value."""
        if kind not in self._least:
            self._least[kind] = self.measure(kind, [])
        return self._least[kind]

    def measure(self, kind: t.Type, values: Sequence[Any]) -> Shape:
        """The least shape for these values, in which each finite scalar can take any value."""
        if isinstance(kind, t.Set | t.Seq | t.Map) and not all(isinstance(value, Collection) for value in values):
            raise Unfit(f"a value is not a {kind}")
        match kind:
            case t.Record():
                columns = zip(*(fields_of(kind, value) for value in values), strict=True) if values else None
                parts = map(self.measure, kind.parts, columns or [()] * len(kind.parts))
                return Product(tuple(parts), not holds_mutable(kind))
            case t.Union():
                groups: list[list[Any]] = [[] for _ in kind.parts]
                for value in values:
                    groups[variant_of(kind, value)].append(value)
                return Sum(tuple(map(self.measure, kind.parts, groups)), not holds_mutable(kind))
            case t.Seq():
                items = [item for value in values for item in value]
                return Queue(self.measure(kind.item, items), max([1, *map(len, values)]))
            case t.Set() | t.Map():
                key = self.measure(kind.parts[0], [key for value in values for key in value])
                held: Shape = UNIT
                if isinstance(kind, t.Map):
                    held = self.measure(kind.value, [item for value in values for item in value.values()])
                counter = kind.cls is Counter
                bag = counter and not self._zeros
                total = all(len(value) == key.count for value in values) and held is not UNIT and not bag
                return Table(key, held, max([1, *map(len, values)]), total if values else None, counter, bag)
        if t.is_finite(kind) and not isinstance(kind, t.Int):
            return Scalar(0, len(self._table(kind)[0]) - 1)
        if isinstance(kind, t.Int) and set(map(type, values)) == {int}:
            values = min(values), max(values)
        distinct = values if isinstance(kind, t.Int) else sorted(set(values), key=repr)
        numbers = [self.number(kind, value) for value in distinct]
        return Scalar(min(numbers), max(numbers)) if numbers else VACANT

    def encode(self, kind: t.Type, shape: Shape, value: Any) -> int:
        """The bits of a value that fits the shape."""
        match shape:
            case Scalar():
                return self.number(kind, value) - shape.low
            case Product():
                parts = map(self.encode, kind.parts, shape.parts, fields_of(kind, value))
                return sum(code * scale for code, scale in zip(parts, shape.scales, strict=False))
            case Sum():
                index = variant_of(kind, value)
                code = self.encode(kind.parts[index], shape.parts[index], value)
                return code + shape.offsets[index]
            case Queue():
                codes = [self.encode(kind.parts[0], shape.item, item) for item in value]
                return len(codes) | _packed(codes, shape.item.width) << shape.head
        assert isinstance(shape, Table)
        entries = {
            self.encode(kind.parts[0], shape.key, key): 0
            if isinstance(kind, t.Set)
            else self.encode(kind.parts[1], shape.value, value[key])
            for key in value
            if not shape.bag or value[key]
        }
        if shape.widths:
            return sum(row << shape.offsets[key] for key, row in entries.items())
        if not shape.dense:
            rows = [key | entries[key] << shape.key.width for key in sorted(entries)]
            return len(rows) | _packed(rows, shape.entry) << shape.head
        missing = self.encode(t.INT, shape.value, 0) if shape.bag else 0
        rows = [entries.get(key, missing) for key in range(shape.key.count)] if shape.entry else []
        return (sum(1 << key for key in entries) if shape.head else 0) | _packed(rows, shape.entry) << shape.head

    def decode(self, kind: t.Type, shape: Shape, code: int) -> Any:
        return self.decoder(kind, shape)(code)

    def _make_decoder(self, kind: t.Type, shape: Shape) -> Callable[[int], Any]:
        parts = list(map(self.decoder, kind.parts, shape.parts))
        match shape:
            case Scalar(low=low) if isinstance(kind, t.Int):
                return low.__add__
            case Scalar(low=low):
                values = self._table(kind)[0]
                return lambda code: values[code + low]
            case Product(digits=digits) if isinstance(kind, t.Record):
                fields = [
                    (decode, scale, part.count if digits else 1 << part.width)
                    for decode, part, scale in zip(parts, shape.parts, shape.scales, strict=False)
                ]
                build = _builder(kind)
                return lambda code: build([decode(code // scale % count) for decode, scale, count in fields])
            case Sum() if parts:
                starts = shape.offsets
                return lambda code: parts[index := bisect(starts, code) - 1](code - starts[index])
            case Queue(head=head, item=item):
                return lambda code: kind.cls(map(parts[0], _rows(code >> head, item.width, _cut(code, 0, head))))
            case Table():
                return lambda code: self._decode_table(kind, shape, code)
        return lambda code: None

    def _decode_table(self, kind: t.Type, shape: Table, code: int) -> Any:
        head = _cut(code, 0, shape.head)
        if shape.widths:
            rows = [_cut(code, *run) for run in zip(shape.offsets, shape.widths, strict=False)]
        else:
            rows = _rows(code >> shape.head, shape.entry, shape.key.count if shape.dense else head)
        if shape.dense:
            entries = [(key, row) for key, row in enumerate(rows) if head >> key & 1 or not shape.head]
        else:
            entries = [(_cut(row, 0, shape.key.width), row >> shape.key.width) for row in rows]
        if shape.bag:  # A missing key may be no value at all, such as a text that has yet to be met.
            entries = [(key, row) for key, row in entries if self.decode(t.INT, shape.value, row)]
        keys = list(map(self.decoder(kind.parts[0], shape.key), [key for key, _ in entries]))
        if isinstance(kind, t.Set):
            return kind.cls(keys)
        held = map(self.decoder(kind.parts[1], shape.value), [row for _, row in entries])
        return kind.cls(dict(zip(keys, held, strict=True)))


def _builder(kind: t.Record) -> Callable[[list[Any]], Any]:
    if isinstance(kind, t.Object):
        return lambda fields: restore(kind.cls, dict(zip(kind.names, fields, strict=True)))
    return tuple if kind.cls is tuple else lambda fields: record(kind, tuple(fields))


def fields_of(kind: t.Type, value: Any) -> Sequence[Any]:
    assert isinstance(kind, t.Record)
    if not isinstance(value, kind.cls) or (kind.cls is tuple and len(value) != len(kind.parts)):
        raise Unfit(f"{value!r:.40} is not a {kind}")
    return value if kind.cls is tuple else [getattr(value, name) for name in kind.names]


def variant_of(kind: t.Type, value: Any) -> int:
    """The exact class comes first, since one variant's class may extend another's."""
    fitting = [
        (type(value) is not variant.cls, index)
        for index, variant in enumerate(kind.parts)
        if isinstance(value, (set, frozenset) if isinstance(variant, t.Set) else variant.cls)
        and not (variant.cls is tuple and isinstance(variant, t.Record) and len(value) != len(variant.parts))
    ]
    if not fitting:
        raise Unfit(f"{value!r} is not a {kind}")
    return min(fitting)[1]


def _cut(code: int, offset: int, width: int) -> int:
    return code >> offset & ((1 << width) - 1)


def _packed(rows: Sequence[int], width: int) -> int:
    return sum(row << index * width for index, row in enumerate(rows))


def _rows(code: int, width: int, count: int) -> list[int]:
    return [_cut(code, index * width, width) for index in range(count)]
