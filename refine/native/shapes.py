"""A shape says how the values of a type, within some limits, are written as bits.

Each value has one spelling, so equal values have equal bits. All zeros is a value of every shape.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate
from math import prod
from operator import mul
from typing import TypeAlias

from geeg.refine.native.memory import Words

NARROW = 62
"""The most bits in a value that is handled as one word."""

LARGEST = 1 << 60
"""The greatest magnitude of an integer."""

_ALWAYS_DENSE = 256
"""Up to this many bits, a set or a map has room for every key."""

Path: TypeAlias = tuple[int, ...]


class Unfit(Exception):
    """Machine code cannot hold this model's values."""


@dataclass(unsafe_hash=True)
class Shape:
    count: int = field(init=False, compare=False, repr=False)
    """Its codes are the numbers below this. A shape that is not narrow has too many to say."""
    width: int = field(init=False, compare=False, repr=False)

    @property
    def parts(self) -> tuple["Shape", ...]:
        return ()

    def having(self, parts: tuple["Shape", ...]) -> "Shape":
        return self

    def _counts(self, count: int) -> None:
        self.count, self.width = count, (count - 1).bit_length()

    def _spans(self, width: int) -> None:
        self.count, self.width = 1 << min(width, NARROW + 1), width


@dataclass(unsafe_hash=True)
class Scalar(Shape):
    """An integer, or the number of a boolean, an identifier, an enum member, a text or a ring."""

    low: int = 0
    high: int = 0
    vacant: bool = False
    """Whether it has yet to hold any value."""

    def __post_init__(self) -> None:
        self._counts(self.high - self.low + 1)


@dataclass(unsafe_hash=True)
class Product(Shape):
    """A record. Each field of one that can change starts at a bit. The fields of others are digits, if that fits."""

    fields: tuple[Shape, ...]
    frozen: bool
    digits: bool = field(init=False, compare=False, repr=False)
    places: Sequence[int] = field(init=False, compare=False, repr=False)
    """Each field's offset in bits, or its place value."""

    def __post_init__(self) -> None:
        counts = [part.count for part in self.fields]
        self.digits = self.frozen and prod(counts) <= 1 << NARROW
        if self.digits:
            self.places = list(accumulate(counts, mul, initial=1))
            self._counts(self.places[-1])
        else:
            self.places = list(accumulate((part.width for part in self.fields), initial=0))
            self._spans(self.places[-1])

    @property
    def scales(self) -> Sequence[int]:
        """What each field's code is multiplied by in the record's."""
        return self.places[:-1] if self.digits else [1 << place for place in self.places[:-1]]

    @property
    def parts(self) -> tuple[Shape, ...]:
        return self.fields

    def having(self, parts: tuple[Shape, ...]) -> Shape:
        return Product(parts, self.frozen)


@dataclass(unsafe_hash=True)
class Sum(Shape):
    """A union. The variants of one that cannot change take ranges of codes, if that fits. Otherwise a tag follows."""

    variants: tuple[Shape, ...]
    frozen: bool
    ranges: bool = field(init=False, compare=False, repr=False)
    starts: Sequence[int] = field(init=False, compare=False, repr=False)
    payload: int = field(init=False, compare=False, repr=False)
    """The width of the widest variant."""

    def __post_init__(self) -> None:
        self.starts = list(accumulate((part.count for part in self.variants), initial=0))
        self.payload = max((part.width for part in self.variants), default=0)
        self.ranges = self.frozen and self.starts[-1] <= 1 << NARROW
        if self.ranges:
            self._counts(max(self.starts[-1], 1))
        else:
            self._spans(self.payload + (len(self.variants) - 1).bit_length())

    @property
    def offsets(self) -> Sequence[int]:
        """What is added to each variant's code in the union's."""
        return self.starts[:-1] if self.ranges else [tag << self.payload for tag in range(len(self.variants))]

    @property
    def parts(self) -> tuple[Shape, ...]:
        return self.variants

    def having(self, parts: tuple[Shape, ...]) -> Shape:
        return Sum(parts, self.frozen)


@dataclass(unsafe_hash=True)
class Queue(Shape):
    """A sequence: its length, and then its items."""

    item: Shape
    capacity: int
    head: int = field(init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        self.head = self.capacity.bit_length()
        self._spans(self.head + self.capacity * self.item.width)

    @property
    def parts(self) -> tuple[Shape, ...]:
        return (self.item,)

    def having(self, parts: tuple[Shape, ...]) -> Shape:
        return Queue(parts[0], self.capacity)


@dataclass(unsafe_hash=True)
class Table(Shape):
    """A map, or a set: a map whose values take no bits.

    A *dense* one has a bit for each key, and then a value for each. It needs no such bits if it is `total`, or if it
    is a `bag`. A *sparse* one has its size, and then up to `capacity` keys in order, each with its value.
    """

    key: Shape
    value: Shape
    capacity: int
    total: bool | None
    """Whether it always has every key. None if it has yet to hold any value."""
    counter: bool = False
    bag: bool = False
    """Whether it is a Counter in which a zero is the same as a missing key."""
    widths: tuple[int, ...] = ()
    """In a total map of integers, each value may have a width of its own. `value` is then the widest one's shape."""
    dense: bool = field(init=False, compare=False, repr=False)
    head: int = field(init=False, compare=False, repr=False)
    entry: int = field(init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        if self.bag:
            self.value = join(self.value, Scalar())
        marks = 0 if self.total or self.bag else self.key.count
        dense = marks + self.key.count * self.value.width
        sparse = self.capacity.bit_length() + self.capacity * (self.key.width + self.value.width)
        self.dense = bool(self.total) or max(dense, self.key.count) <= max(_ALWAYS_DENSE, sparse * 3 // 2)
        self.head = marks if self.dense else self.capacity.bit_length()
        self.entry = self.value.width + (0 if self.dense else self.key.width)
        self.widths = self.widths if self.total else ()
        self._spans(sum(self.widths) or (dense if self.dense else sparse))

    @cached_property
    def offsets(self) -> Sequence[int]:
        """Where each value starts, if it has `widths`, and then where the last one ends."""
        return list(accumulate(self.widths, initial=0))

    @cached_property
    def directory(self) -> Words:
        """The offsets, for code to read."""
        return Words.of(self.offsets)

    def with_widths(self, widths: Sequence[int]) -> "Table":
        assert isinstance(self.value, Scalar)
        return replace(self, value=spanning(self.value.low, max(widths)), widths=tuple(widths))

    @property
    def parts(self) -> tuple[Shape, ...]:
        return self.key, self.value

    @property
    def most(self) -> int:
        """The most keys that it can hold."""
        return self.key.count if self.dense else self.capacity

    def having(self, parts: tuple[Shape, ...]) -> Shape:
        total = self.total and parts[0] == self.key
        return replace(self, key=parts[0], value=parts[1], total=total, widths=self.widths * (parts[1] == self.value))


UNIT, VACANT = Scalar(), Scalar(vacant=True)


def spanning(low: int, width: int) -> Scalar:
    """The integers that fill so many bits."""
    return Scalar(low, low + (1 << width) - 1)


def clamped(number: int) -> int:
    """A number that compares in the same way with each integer that a shape can hold."""
    return max(-LARGEST - 1, min(number, LARGEST + 1))


def join(a: Shape, b: Shape) -> Shape:
    """A shape for the values of two others, which are of one type. It is of the first one's kind."""
    if a == b or b is VACANT:
        return a
    if isinstance(a, Scalar) and isinstance(b, Scalar):
        return b if a.vacant else a if b.vacant else Scalar(min(a.low, b.low), max(a.high, b.high))
    parts = tuple(map(join, a.parts, b.parts))
    if isinstance(a, Queue) and isinstance(b, Queue):
        return Queue(parts[0], max(a.capacity, b.capacity))
    if isinstance(a, Table) and isinstance(b, Table):
        decided = [each for each in (a, b) if each.total is not None]
        total = all(each.total and each.key == parts[0] and not a.bag for each in decided) if decided else None
        capacity = max(each.most if each.total else each.capacity for each in (a, b))
        return Table(parts[0], parts[1], capacity, total, a.counter, a.bag)
    return a.having(parts)


def part_at(shape: Shape, path: Path) -> Shape:
    for step in path:
        shape = shape.parts[step]
    return shape


def with_part(shape: Shape, path: Path, part: Shape) -> Shape:
    if not path:
        return part
    parts = list(shape.parts)
    parts[path[0]] = with_part(parts[path[0]], path[1:], part)
    return shape.having(tuple(parts))


def without_zeros(shape: Shape) -> Shape:
    """The shape in which values have equal bits just when they are `==`."""
    if not shape.parts:
        return shape
    shape = shape.having(tuple(map(without_zeros, shape.parts)))
    if isinstance(shape, Table) and shape.counter and not shape.bag:
        return replace(shape, total=False, bag=True, capacity=shape.most if shape.total else shape.capacity)
    return shape


def partial(shape: Shape) -> Shape:
    """The same shape, in which no map is taken to be total unless it has been seen to be."""
    shape = shape.having(tuple(map(partial, shape.parts)))
    return replace(shape, total=False) if isinstance(shape, Table) and shape.total is None else shape


def words_in(shape: Shape) -> int:
    return max(1, -(-shape.width // 64))
