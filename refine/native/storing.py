"""Code that puts values into shapes, and that searches and changes containers.

Nothing is ever cut to fit. The function gives up with a status that names the place, which the layout then widens.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace

from geeg.refine.native import bits
from geeg.refine.native.assembly import Cell, Function, Label, Pointer, Word, between, equal, is_just, select, within
from geeg.refine.native.bits import Bits
from geeg.refine.native.layout import STATE, Home, Lack, Layout
from geeg.refine.native.protocol import LACKS, Own
from geeg.refine.native.shapes import NARROW, Product, Queue, Scalar, Shape, Sum, Table, join, words_in
from geeg.refine.native.values import (
    Fields,
    Ref,
    Value,
    Variant,
    code_of,
    field,
    is_there,
    is_variant,
    key_at,
    payload,
    positions,
    row,
    size,
    sketch,
    uneven_bits,
    word,
)


@dataclass(eq=False)
class _Miss:
    """The site of a key that is only looked up: if it does not fit, it is not there."""

    label: Label
    used: bool = False


@dataclass(slots=True)
class Spot:
    """Where a key is in a table, or would go."""

    found: Word
    index: Word
    key: Bits


class Storer:
    """Writes into a function whose first parameter is the worker's own block.

    If it is `learning`, locals grow to whatever might be stored in them, and the function must be written again.
    """

    def __init__(self, code: Function, layout: Layout, *, learning: bool) -> None:
        self.code, self.layout, self.learning = code, layout, learning

    def buffer(self, shape: Shape, *, zeroed: bool = False) -> Pointer:
        words = words_in(shape)
        return self.code.reserve(words + bits.SLACK, zeroed=zeroed or words <= 4)

    def local(self, site: Hashable, least: Shape, *values: Value, zeroed: bool = False) -> Ref:
        """A place with room for each of some values."""
        for value in values:
            least = join(least, sketch(value))
        shape = self.layout.shape(site, least)
        return Ref(shape, Bits(self.buffer(shape, zeroed=zeroed)), Home(site))

    def expect(self, home: Home, writer: Hashable, more: int) -> None:
        if self.learning and home.site is not STATE:
            self.layout.grant(home, writer, more)

    def _demand(
        self, home: Home, holds: Word, lack: Lack, value: Word, enough: Callable[[], Shape] | None = None, row: Word = 0
    ) -> None:
        if is_just(holds, 1):
            return
        if isinstance(home.site, _Miss):
            home.site.used = True
            return self.code.jump_if(holds ^ 1, home.site.label)
        if enough and self.learning and home.site is not STATE:
            self.layout.include(home, enough())
        elif enough and self.learning and isinstance(stored := enough(), Scalar):
            self.layout.spread(home, stored)
        with self.code.when(holds ^ 1, rarely=True):
            self.code.store(self.code.pointer(0), Own.WORD, value)
            if lack is Lack.WIDTH:
                self.code.store(self.code.pointer(0), Own.ROW, row)
            self.code.give(LACKS - self.layout.number(home, lack))

    def coded(self, value: Value, shape: Shape, home: Home) -> Word:
        """A value's code in a narrow shape."""
        code = self.code
        if isinstance(value, Ref) and value.shape == shape:
            return code_of(code, value)
        if isinstance(shape, Scalar):
            number = word(code, value)
            self._demand(home, between(number, shape.low, shape.high), Lack.RANGE, number, lambda: sketch(number))
            return within(number - shape.low, 0, shape.count - 1)
        if isinstance(shape, Product):
            parts = [self.coded(field(code, value, at), part, home.part(at)) for at, part in enumerate(shape.parts)]
            return sum(part * place for part, place in zip(parts, shape.scales, strict=True))
        if isinstance(shape, Sum):
            starts = shape.offsets
            if isinstance(value, Variant):
                return self.coded(value.value, shape.parts[value.index], home.part(value.index)) + starts[value.index]
            result = Cell(code, 0)
            self._each_variant(value, lambda variant: result.set(self.coded(variant, shape, home)))
            return result.get(0, shape.count - 1)
        return code_of(code, self._copied(value, shape, home))

    def spelled(self, value: Value, shape: Shape, home: Home) -> Bits:
        if shape.width <= NARROW:
            return Bits(self.coded(value, shape, home))
        return value.at if isinstance(value, Ref) and value.shape == shape else self._copied(value, shape, home).at

    def attempt(self, value: Value, shape: Shape) -> tuple[Word, Bits]:
        """Whether a value fits a shape, and its bits if so."""
        code, miss = self.code, _Miss(self.code.label())
        spelling = self.spelled(value, shape, Home(miss))
        if not miss.used:
            return 1, spelling
        result = Cell(code)
        with code.block() as end:
            result.set(0 if isinstance(spelling.base, str) else spelling.base)
            code.jump(end)
            code.here(miss.label)
            result.set(-1)
        got = result.get(-1, shape.count - 1 if shape.width <= NARROW else 0)
        fits = got >= 0
        return fits, spelling if isinstance(spelling.base, str) else Bits(
            within(select(fits, got, 0), 0, shape.count - 1)
        )

    def _copied(self, value: Value, shape: Shape, home: Home) -> Ref:
        made = Ref(shape, Bits(self.buffer(shape)), home)
        self.store(made, value)
        return made

    def detached(self, value: Value, is_changing: Callable[[Ref], bool]) -> Value:
        """The same value, which later writes leave alone."""
        match value:
            case Fields():
                return Fields([self.detached(part, is_changing) for part in value.parts])
            case Variant():
                return replace(value, value=self.detached(value.value, is_changing))
            case Ref(at=Bits(base=str())) if value.shape.width <= NARROW:
                return Ref(value.shape, Bits(code_of(self.code, value)))
            case Ref(at=Bits(base=str())) if is_changing(value):
                return Ref(value.shape, self._copied(value, value.shape, value.home).at)
        return value

    def _each_variant(self, union: Value, use: Callable[[Variant], None]) -> None:
        if isinstance(union, Variant):
            return use(union)
        assert isinstance(union, Ref)
        with self.code.block() as end:
            for index in range(count := len(union.shape.parts)):
                with self.code.when(is_variant(self.code, union, index) if index < count - 1 else 1):
                    use(Variant(index, count, payload(self.code, union, index)))
                    self.code.jump(end)

    def store(self, place: Ref, value: Value) -> None:
        """The value does not lie within the place."""
        code, shape = self.code, place.shape
        if isinstance(value, Ref) and value.shape == shape:
            bits.copy(code, place.at, value.at, shape.width)
        elif isinstance(shape, Queue | Table):
            assert isinstance(value, Ref)
            self._fill(place, value)
        elif shape.width <= NARROW:
            bits.write(code, place.at, shape.width, self.coded(value, shape, place.home))
        elif isinstance(shape, Product):
            for index in range(len(shape.parts)):
                self.store(place.part(index, shape.places[index]), field(code, value, index))
        else:
            assert isinstance(shape, Sum)
            tag, tag_width = place.at.plus(shape.payload), shape.width - shape.payload

            def put(variant: Variant) -> None:
                bits.write(code, tag, tag_width, variant.index)
                self.store(place.part(variant.index, 0), variant.value)

            bits.clear(code, place.at, shape.payload)
            self._each_variant(value, put)

    def _fill(self, place: Ref, source: Ref) -> None:
        code, shape = self.code, place.shape
        if self.learning and not isinstance(place.home.site, _Miss) and place.home.site is not STATE:
            self.layout.include(place.home, source.shape)
        self.empty(place)
        count = size(code, source) if isinstance(shape, Queue) or (isinstance(shape, Table) and shape.total) else None
        if isinstance(shape, Queue) and count is not None:
            self._demand(place.home, count <= shape.capacity, Lack.ROOM, count)
            bits.write(code, place.at, shape.head, within(count, 0, shape.capacity))
        with positions(code, source) as index:
            if isinstance(shape, Queue):
                self.store(row(place, index), row(source, index))
            else:
                self.put(place, key_at(source, index), row(source, index))
        if isinstance(shape, Table) and count is not None:
            self._demand(place.home, equal(count, shape.most), Lack.KEY, 0)

    def empty(self, container: Ref) -> None:
        shape = container.shape
        bits.clear(self.code, container.at, shape.width)
        if (
            isinstance(shape, Table)
            and shape.bag
            and shape.dense
            and isinstance(shape.value, Scalar)
            and shape.value.low
        ):
            with self.code.counting(shape.most) as index:
                self.store(row(container, index), 0)

    def find(self, table: Ref, key: Value) -> Spot:
        """If the key is missing, the index is still that of some row."""
        fits, spelling = self.attempt(key, table.shape.parts[0])
        spot = self._search(table, spelling)
        found = fits & spot.found
        return Spot(found, spot.index if _table(table).dense else select(found, spot.index, 0), spelling)

    def _search(self, table: Ref, key: Bits) -> Spot:
        code, shape = self.code, _table(table)
        if shape.dense:
            assert not isinstance(key.base, str)
            return Spot(is_there(code, table, key.base), key.base, key)
        count, position, found = size(code, table), Cell(code, 0), Cell(code, 0)
        with code.forever() as end:
            index = position.get(0, shape.capacity)
            code.jump_if(index >= count, end)
            there = key_at(table, index).at
            with code.when(bits.less(code, there, key, shape.key.width) ^ 1):
                found.set(bits.same(code, there, key, shape.key.width))
                code.jump(end)
            position.set(index + 1)
        return Spot(found.get(0, 1), position.get(0, shape.capacity), key)

    def put(self, table: Ref, key: Value, value: Value) -> None:
        if _table(table).bag:
            count = word(self.code, value)
            self.code.either(equal(count, 0), lambda: self.remove(table, key), lambda: self._put(table, key, count))
        else:
            self._put(table, key, value)

    def _put(self, table: Ref, key: Value, value: Value) -> None:
        code, shape = self.code, _table(table)
        spot = self._search(table, self.spelled(key, shape.key, table.home.part(0)))
        if shape.widths:
            return self._put_unevenly(table, spot.index, value)
        if not shape.dense:
            with code.when(spot.found ^ 1):
                self._open(table, spot.index, shape.entry)
                bits.copy(code, key_at(table, spot.index).at, spot.key, shape.key.width)
        elif shape.head:
            bits.write(code, table.at.plus(spot.index), 1, 1)
        self.store(row(table, spot.index), value)

    def _put_unevenly(self, table: Ref, index: Word, value: Value) -> None:
        code, shape = self.code, _table(table)
        assert isinstance(shape.value, Scalar)
        (at, ones), number = uneven_bits(code, table, index), word(code, value)
        coded = number - shape.value.low
        self._demand(table.home, (coded >= 0) & (coded <= ones), Lack.WIDTH, number, row=index)
        bits.write(code, at, shape.entry, within(coded, 0, shape.value.count - 1), ones)

    def remove(self, table: Ref, key: Value) -> None:
        code, shape, spot = self.code, _table(table), self.find(table, key)
        with code.when(spot.found):
            if not shape.dense:
                self._close(table, spot.index, shape.entry)
            elif shape.bag:
                self.store(row(table, spot.index), 0)
            elif shape.total:
                self._demand(table.home, 0, Lack.KEY, 0, lambda: replace(shape, total=False))
            else:
                bits.write(code, table.at.plus(spot.index), 1, 0)
                bits.clear(code, row(table, spot.index).at, shape.entry)

    def insert(self, queue: Ref, index: Word | None, item: Value) -> None:
        """With no index, at the end."""
        if index is None:
            index = self._lengthen(queue)
        else:
            self._open(queue, index, queue.shape.parts[0].width)
        self.store(row(queue, index), item)

    def pop(self, queue: Ref, *, left: bool) -> None:
        code, shape, count = self.code, _rows(queue), size(self.code, queue)
        with code.when(count > 0):
            if left:
                self._close(queue, 0, shape.parts[0].width)
            else:
                bits.clear(code, row(queue, count - 1).at, shape.parts[0].width)
                bits.write(code, queue.at, shape.head, count - 1)

    def _lengthen(self, container: Ref) -> Word:
        """Gives the old length."""
        shape, count = _rows(container), size(self.code, container)
        self._demand(container.home, count < shape.capacity, Lack.ROOM, count + 1)
        count = within(count, 0, shape.capacity - 1)
        bits.write(self.code, container.at, shape.head, count + 1)
        return count

    def _open(self, container: Ref, index: Word, width: int) -> None:
        shape, count = _rows(container), self._lengthen(container)
        index = within(index, 0, shape.capacity - 1)
        bits.open_gap(self.code, container.at.plus(shape.head), width, shape.capacity, index, count)

    def _close(self, container: Ref, index: Word, width: int) -> None:
        shape = _rows(container)
        count, index = within(size(self.code, container), 1, shape.capacity), within(index, 0, shape.capacity - 1)
        bits.close_gap(self.code, container.at.plus(shape.head), width, shape.capacity, index, count)
        bits.write(self.code, container.at, shape.head, count - 1)


def _table(ref: Ref) -> Table:
    assert isinstance(ref.shape, Table)
    return ref.shape


def _rows(ref: Ref) -> Queue | Table:
    assert isinstance(ref.shape, Queue | Table)
    return ref.shape
