"""Where the counts that rules use lie in a state, and how many bits each of them gets."""

from collections.abc import Mapping, Sequence
from itertools import cycle, islice
from operator import itemgetter
from typing import Any, NamedTuple

from geeg.refine.ir.rules import Count, Rule
from geeg.refine.native.codec import Codec
from geeg.refine.native.layout import COUNT_BITS, STATE, Home, Lack, Layout
from geeg.refine.native.shapes import Product, Scalar, Table, spanning, words_in
from geeg.spec.language import types as t

_PADDED = 16
"""Spare bits make no count wider than this."""


class Run(NamedTuple):
    """The bits of one count. All zeros stands for `low`."""

    offset: int
    width: int
    low: int

    def read(self, state: int) -> int:
        return (state >> self.offset & (1 << self.width) - 1) + self.low

    @property
    def window(self) -> tuple[int, int, int]:
        """The byte from which to load a word, and the count's shift and mask in that word."""
        return self.offset >> 3, self.offset & 7, (1 << self.width) - 1 << (self.offset & 7)


class Counts:
    def __init__(self, state: t.Type, codec: Codec, layout: Layout) -> None:
        self._state, self._codec, self._layout = state, codec, layout
        self._settled: dict[Count, Run] = {}

    def _kind(self, fields: Sequence[int]) -> Any:
        kind = self._state
        for index in fields:
            kind = kind.parts[index]
        return kind

    def _row(self, count: Count) -> int | None:
        """None unless its dict always has it."""
        shape = self._layout.at(Home(STATE, count.fields))
        assert isinstance(shape, Table) and isinstance(shape.key, Scalar)
        row = self._codec.number(self._kind(count.fields).key, count.key[0]) - shape.key.low
        return row if shape.total and 0 <= row < shape.key.count else None

    def is_there(self, count: Count) -> bool:
        """Whether every state has it."""
        return not count.key or self._row(count) is not None

    def run(self, count: Count) -> Run:
        shape, offset = self._layout.state, 0
        for index in count.fields:
            assert isinstance(shape, Product)
            offset += shape.places[index]
            shape = shape.fields[index]
        if isinstance(shape, Scalar):
            return Run(offset, shape.width, shape.low)
        row = self._row(count)
        assert isinstance(shape, Table) and isinstance(shape.value, Scalar) and row is not None
        if shape.widths:
            return Run(offset + shape.offsets[row], shape.widths[row], shape.value.low)
        return Run(offset + row * shape.entry, shape.entry, shape.value.low)

    def narrow(self, fields: tuple[int, ...], seen: Mapping[tuple[str, ...], list[Any]]) -> None:
        """Give each value of a total dict only the bits that it has been seen to need."""
        home, kind = Home(STATE, fields), self._kind(fields)
        shape = self._layout.at(home)
        if isinstance(shape, Table) and shape.total and isinstance(shape.value, Scalar):
            tables = seen[tuple(self._kind(fields[:end]).names[index] for end, index in enumerate(fields))]
            keys = sorted(tables[0], key=lambda key: self._codec.number(kind.key, key))
            widths = [(max(map(itemgetter(key), tables)) - shape.value.low).bit_length() or 1 for key in keys]
            self._layout.set(home, shape.with_widths(widths))

    def fit(self, count: Count, number: int) -> None:
        if (row := self._row(count) if count.key else None) is not None:
            self._layout.fit(Home(STATE, count.fields), row, number)
        elif not count.key:
            self._layout.stretch(Home(STATE, count.fields), Lack.RANGE, number)

    def settle(self, counts: Sequence[Count], rules: Sequence[Rule]) -> dict[Count, Run]:
        """See that each count fills its bits, and has room for any one change and for what is likely to flow in.

        It gives nothing if that takes too many bits.
        """
        before = {count: self.run(count).width for count in counts}
        grown = [
            count for count, width in before.items() if count not in self._settled or width > self._settled[count].width
        ]
        widths = _flowed(before, grown, rules)
        if max(widths.values(), default=0) > COUNT_BITS:
            return {}
        groups: dict[tuple[int, ...], list[Count]] = {}
        for count in counts:
            groups.setdefault(count.fields, []).append(count)
        for fields, group in groups.items():
            shape, home = self._layout.at(Home(STATE, fields)), Home(STATE, fields)
            if isinstance(shape, Table) and shape.widths:
                wanted = {self._row(count): widths[count] for count in group}
                self._layout.set(home, shape.with_widths([wanted.get(*row) for row in enumerate(shape.widths)]))
            else:
                wide = spanning(self.run(group[0]).low, max(widths[count] for count in group))
                self._layout.include(home.part(1) if isinstance(shape, Table) else home, wide)
        for fields in groups if grown else ():
            self._pad(Home(STATE, fields))
        self._settled = {count: self.run(count) for count in counts}
        return self._settled

    def _pad(self, home: Home) -> None:
        """Share out the bits that the state's last word has to spare. A state of one word keeps its top bit free."""
        shape, state = self._layout.at(home), self._layout.state
        if isinstance(shape, Table) and shape.widths:
            widths, spare = list(shape.widths), (63 if state.width < 64 else 64 * words_in(state)) - state.width
            rows = sorted(range(len(widths)), key=lambda row: (widths[row] == 1, widths[row]))
            for row in islice(cycle(rows), spare):
                widths[row] += widths[row] < _PADDED
            self._layout.set(home, shape.with_widths(widths))


def _flowed(widths: Mapping[Count, int], grown: Sequence[Count], rules: Sequence[Rule]) -> dict[Count, int]:
    """A rule can fire about as often as its narrowest source allows, so what it adds to gets as many bits."""
    widths = {count: max(width, 1) for count, width in widths.items()}
    users: dict[Count, list[Rule]] = {}
    for rule in rules:
        for count, more in rule.changes.items():
            widths[count] = max(widths[count], abs(more).bit_length())
            if more < 0:
                users.setdefault(count, []).append(rule)
    waiting = [count for count in grown if widths[count] > 1]
    while waiting:
        for rule in users.get(waiting.pop(), ()):
            least = min(widths[count] for count, more in rule.changes.items() if more < 0)
            for count, more in rule.changes.items():
                if more > 0 and widths[count] < least:
                    widths[count] = least
                    waiting.append(count)
    return widths
