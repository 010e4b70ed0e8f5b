"""The shape of the state and of each local, and how they grow when a value does not fit."""

from collections.abc import Hashable
from dataclasses import replace
from enum import Enum, auto
from typing import NamedTuple

from geeg.refine.native.shapes import LARGEST, Path, Queue, Scalar, Shape, Table, Unfit, join, part_at, with_part

STATE = "state"
"""The site of the state. Every other site is the piece of IR that makes a local."""

WIDEST = 1 << 19
"""The most bits in the state, or in a local."""

COUNT_BITS = 56
"""The most bits in a count that rules use, so that one load from a byte's address reads it all."""

_REFITS = 6
"""After so many rows have been widened one at a time, all that are as narrow are widened together."""


class Home(NamedTuple):
    """A part of a site."""

    site: Hashable
    path: Path = ()

    def part(self, index: int) -> "Home":
        return Home(self.site, (*self.path, index))


class Lack(Enum):
    RANGE = auto()  # a scalar is outside its interval
    ROOM = auto()  # a container is full
    KEY = auto()  # a total map lacks a key
    WIDTH = auto()  # a value is outside the bits that its key has


class Layout:
    """A `lavish` one is for walks, where compilations cost more than bits do."""

    def __init__(self, state: Shape, *, lavish: bool = False) -> None:
        self.lavish = lavish
        self._spreading: tuple[Scalar, Scalar] | None = None
        """The state's integer that was last widened, before and after."""
        self._shapes: dict[Hashable, Shape] = {STATE: state}
        self._granted: dict[tuple[Hashable, Home], int] = {}
        self._lacks: dict[tuple[Home, Lack], int] = {}
        self.changes = self._refits = 0

    @property
    def state(self) -> Shape:
        return self._shapes[STATE]

    def shape(self, site: Hashable, least: Shape) -> Shape:
        """The shape of a local, which is at least the one given."""
        known = self._shapes.get(site)
        return self._keep(site, least if known is None else join(known, least))

    def include(self, home: Home, shape: Shape) -> None:
        self.set(home, join(self.at(home), shape))

    def grant(self, home: Home, writer: Hashable, more: int) -> None:
        """Let a writer add this many items to a container, or this much to an integer. Asking again adds nothing."""
        before = self._granted.get((writer, home), 0)
        if abs(more) > abs(before):
            self._granted[writer, home], more, shape = more, more - before, self.at(home)
            if isinstance(shape, Scalar):
                self.set(home, _clamped(shape.low + min(more, 0), shape.high + max(more, 0)))
            elif isinstance(shape, Queue | Table):
                self.set(home, replace(shape, capacity=shape.capacity + more))

    def spread(self, home: Home, stored: Scalar) -> None:
        """Widen a field that gets its values from the last one widened, if it is as full, to save a compilation."""
        if self._spreading and isinstance(shape := self.at(home), Scalar):
            before, after = self._spreading
            if abs(stored.high - after.high) <= 2 and before.high // 2 <= shape.high < after.high > before.high:
                self.include(home, Scalar(shape.low, after.high))

    def number(self, home: Home, lack: Lack) -> int:
        """What code gives back to report a lack."""
        return self._lacks.setdefault((home, lack), len(self._lacks))

    def widen(self, number: int, word: int, row: int) -> None:
        """Make good a lack, and leave room for more of the same. `word` is the value, or the size, that did not fit."""
        home, lack = list(self._lacks)[number]
        if lack is Lack.WIDTH:
            self.fit(home, row, word)
        else:
            self.stretch(home, lack, word)

    def fit(self, home: Home, row: int, word: int) -> None:
        """Make room for an integer in one row of a total map."""
        shape = self.at(home)
        assert isinstance(shape, Table) and isinstance(shape.value, Scalar)
        if not shape.widths or word < shape.value.low:
            self.stretch(home.part(1), Lack.RANGE, word)
        elif (needed := (word - shape.value.low).bit_length()) > (old := shape.widths[row]):
            self._refits += 1
            width = max(needed, min(old + max(1, old * 2 // 3), COUNT_BITS))
            is_common = self._refits > _REFITS
            widths = [
                width if at == row or (is_common and each == old) else each for at, each in enumerate(shape.widths)
            ]
            self.set(home, shape.with_widths(widths))

    def stretch(self, home: Home, lack: Lack, word: int) -> None:
        shape = self.at(home)
        if isinstance(shape, Scalar):
            steps = (part_at(self._shapes[home.site], home.path[:end]) for end in range(len(home.path)))
            is_key = any(isinstance(outer, Table) and step == 0 for outer, step in zip(steps, home.path, strict=True))
            self.set(home, wider := _stretched(shape, word, is_key=is_key))
            self._spreading = (shape, wider) if home.site is STATE else None
        elif isinstance(shape, Table) and lack is Lack.KEY:
            self.set(home, replace(shape, total=False, capacity=shape.most))
        elif isinstance(shape, Queue | Table) and word > shape.capacity:
            self.set(home, replace(shape, capacity=4 * word if self.lavish else word + word // 2))

    def at(self, home: Home) -> Shape:
        return part_at(self._shapes[home.site], home.path)

    def set(self, home: Home, shape: Shape) -> None:
        old = self._shapes[home.site]
        new = self._keep(home.site, with_part(old, home.path, shape))
        self.changes += new != old

    def _keep(self, site: Hashable, shape: Shape) -> Shape:
        if shape.width > WIDEST:
            raise Unfit(f"a value needs more than {WIDEST >> 13} KB")
        self._shapes[site] = shape
        return shape


def _clamped(low: int, high: int) -> Scalar:
    return Scalar(max(low, -LARGEST), min(high, LARGEST))


def _stretched(shape: Scalar, word: int, *, is_key: bool) -> Scalar:
    """A widening adds two thirds as many bits again. A small key only doubles its values, which each take room."""
    if not shape.vacant and shape.low <= word <= shape.high:
        return shape
    if abs(word) > LARGEST:
        raise Unfit("an integer needs more than 60 bits")
    low, high = (word, word) if shape.vacant else (min(shape.low, word), max(shape.high, word))
    more = 0 if is_key and shape.count <= 32 else max(2, shape.width * 2 // 3)
    count = max(4, (high - low + 1) * 3 // 2, 2 * shape.count, 1 << shape.width + more)
    count = count if is_key else 1 << (count - 1).bit_length()
    return _clamped(low, low + count - 1) if word == high else _clamped(high - count + 1, high)
