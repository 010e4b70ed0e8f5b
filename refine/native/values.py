"""What stands for a value while code is written, and the code that looks inside one."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeAlias

from geeg.refine.native import bits
from geeg.refine.native.assembly import (
    Cell,
    Function,
    Number,
    Pointer,
    Word,
    between,
    equal,
    high,
    low,
    ones_in,
    select,
    within,
)
from geeg.refine.native.bits import Bits
from geeg.refine.native.layout import STATE, Home, Layout
from geeg.refine.native.shapes import NARROW, VACANT, Product, Queue, Scalar, Shape, Sum, Table, spanning

NOWHERE = Home(None)


@dataclass(slots=True)
class Ref:
    """A value that is written out in some shape."""

    shape: Shape
    at: Bits
    home: Home = NOWHERE

    def part(self, index: int, offset: Word) -> "Ref":
        return Ref(self.shape.parts[index], self.at.plus(offset), self.home.part(index))


@dataclass(slots=True)
class Fields:
    parts: list["Value"]


@dataclass(slots=True)
class Variant:
    """A union's value, when it is known now which of its `count` variants it is."""

    index: int
    count: int
    value: "Value"


Value: TypeAlias = Number | int | Ref | Fields | Variant


def state_at(layout: Layout, address: Pointer) -> Ref:
    return Ref(layout.state, Bits(address), Home(STATE))


def blank(shape: Shape) -> Ref:
    """Some value of a shape; of one that is the least for a container, the empty one."""
    return Ref(shape, Bits(0 if shape.width <= NARROW else "@zeros"))


def sketch(value: Value) -> Shape:
    """The room that a value needs. It is fit only to be joined to a shape of its type."""
    match value:
        case Ref():
            return value.shape
        case Fields():
            return Product(tuple(map(sketch, value.parts)), False)
        case Variant():
            return Sum(tuple(sketch(value.value) if at == value.index else VACANT for at in range(value.count)), False)
    return Scalar(low(value), high(value))


def code_of(code: Function, ref: Ref) -> Word:
    """Of a narrow value."""
    return within(bits.read(code, ref.at, ref.shape.width), 0, ref.shape.count - 1)


def word(code: Function, value: Value) -> Word:
    """Of a scalar."""
    if isinstance(value, Ref):
        assert isinstance(value.shape, Scalar)
        return code_of(code, value) + value.shape.low
    assert isinstance(value, Number | int)
    return value


def field(code: Function, record: Value, index: int) -> Value:
    if isinstance(record, Fields):
        return record.parts[index]
    assert isinstance(record, Ref) and isinstance(record.shape, Product)
    shape, place = record.shape.parts[index], record.shape.places[index]
    if record.shape.digits:
        return Ref(shape, Bits(code_of(code, record) // place % shape.count))
    return record.part(index, place)


def is_variant(code: Function, union: Value, index: int) -> Word:
    if isinstance(union, Variant):
        return int(union.index == index)
    assert isinstance(union, Ref) and isinstance(union.shape, Sum)
    shape = union.shape
    if shape.ranges:
        return between(code_of(code, union), shape.starts[index], shape.starts[index + 1] - 1)
    return equal(bits.read(code, union.at.plus(shape.payload), shape.width - shape.payload), index)


def payload(code: Function, union: Ref, index: int) -> Ref:
    """What a union holds, if it is certain to be this variant."""
    shape = union.shape
    if isinstance(shape, Sum) and shape.ranges:
        inner = shape.parts[index]
        return Ref(inner, Bits(within(code_of(code, union) - shape.starts[index], 0, inner.count - 1)))
    return union.part(index, 0)


def as_variant(code: Function, union: Ref, index: int) -> Ref:
    """What a union holds if it is this variant, and otherwise some value of the variant."""
    inner, holds = payload(code, union, index), is_variant(code, union, index)
    if inner.shape.width <= NARROW:
        return Ref(inner.shape, Bits(select(holds, code_of(code, inner), 0)))
    if isinstance(holds, int):
        return inner if holds else blank(inner.shape)
    base = code.named(f"select i1 {code.test(holds)}, ptr {inner.at.base}, ptr @zeros")
    return Ref(inner.shape, Bits(base, inner.at.offset), inner.home)


def most_in(container: Ref) -> int:
    shape = container.shape
    assert isinstance(shape, Queue | Table)
    return shape.most if isinstance(shape, Table) else shape.capacity


def row(container: Ref, index: Word) -> Ref:
    """A sequence's item, or a table's value, by its position."""
    shape = container.shape
    index = within(index, 0, most_in(container) - 1)
    if isinstance(shape, Queue):
        return container.part(0, index * shape.item.width + shape.head)
    assert isinstance(shape, Table)
    if shape.widths:
        return _uneven_row(container, shape, index)
    return container.part(1, index * shape.entry + (shape.head + (0 if shape.dense else shape.key.width)))


def _uneven_row(table: Ref, shape: Table, index: Word) -> Ref:
    """It is only for reading."""
    assert isinstance(shape.value, Scalar)
    home = table.home.part(1)
    if isinstance(index, int):
        return Ref(spanning(shape.value.low, shape.widths[index]), table.at.plus(shape.offsets[index]), home)
    at, ones = uneven_bits(index.code, table, index)
    return Ref(shape.value, Bits(bits.read(index.code, at, shape.entry) & ones), home)


def uneven_bits(code: Function, table: Ref, index: Word) -> tuple[Bits, Word]:
    """Where a value with a width of its own starts, and the mask of that width."""
    shape = table.shape
    assert isinstance(shape, Table)
    if isinstance(index, int):
        return table.at.plus(shape.offsets[index]), bits.mask(shape.widths[index])
    start, end = (code.load(code.address(shape.directory.address), at) for at in (index, index + 1))
    code.holdings.append(shape.directory)
    ones = (1 << within(end - start, 1, shape.entry)) - 1
    return table.at.plus(within(start, 0, shape.offsets[-2])), within(ones, 0, bits.mask(shape.entry))


def key_at(table: Ref, index: Word) -> Ref:
    shape = table.shape
    assert isinstance(shape, Table)
    index = within(index, 0, shape.most - 1)
    return Ref(shape.key, Bits(index)) if shape.dense else table.part(0, index * shape.entry + shape.head)


def is_there(code: Function, table: Ref, index: Word) -> Word:
    """Whether a dense table has the key with this code."""
    shape = table.shape
    assert isinstance(shape, Table)
    if shape.bag:
        return equal(word(code, row(table, index)), 0) ^ 1
    return 1 if shape.total else bits.read(code, table.at.plus(index), 1)


def size(code: Function, container: Ref) -> Word:
    shape = container.shape
    assert isinstance(shape, Queue | Table)
    if isinstance(shape, Queue) or not shape.dense:
        return within(bits.read(code, container.at, shape.head), 0, shape.capacity)
    if shape.total:
        return shape.most
    if 0 < shape.head <= 256:
        return sum(ones_in(bits.ones(code, container.at, shape.head, at)) for at in range(0, shape.head, 64))
    count = Cell(code, 0)
    with positions(code, container):
        count.set(count.get() + 1)
    return count.get(0, shape.most)


@contextmanager
def positions(code: Function, container: Ref) -> Iterator[Word]:
    """Loops over the positions that are in use, in order."""
    shape = container.shape
    if not (isinstance(shape, Table) and shape.dense):
        with code.counting(size(code, container)) as index:
            yield index
    elif not shape.head:
        with code.counting(shape.most) as index, code.when(is_there(code, container, index)):
            yield index
    else:
        with code.counting(-(-shape.head // 64)) as turn:
            left = Cell(code, bits.ones(code, container.at, shape.head, turn * 64))
            with code.forever() as end:
                marks = left.get()
                code.jump_if(equal(marks, 0), end)
                left.set(marks & (marks - 1))
                first = code.word(f"call i64 @llvm.cttz.i64(i64 {marks}, i1 true)", 0, min(shape.head, 64) - 1)
                yield within(turn * 64 + first, 0, shape.head - 1)


def member(container: Ref, index: Word) -> Ref:
    """What a loop over a container gives at a position."""
    return key_at(container, index) if isinstance(container.shape, Table) else row(container, index)
