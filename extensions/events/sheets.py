"""Finds which of a few thousand boxes hold an event, with one bit for each.

For each attribute, a grid divides the line into cells, and each cell has the bits of the boxes that miss it. An event
costs one bisection and one `|` for each attribute. A box that touches the event's cell without filling it is in doubt,
and is then tested on its own. A small sheet has a grid line at every cut, and so no doubts.

Among many sheets, the time goes in cache misses. So `collect` touches few objects, and no key that does not match.
"""

from array import array
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import accumulate
from operator import getitem, itemgetter, or_, xor
from typing import Any

from geeg.extensions.events.regions import END, FIRST_TEXT, LEAST, Box, Cuts, contains, point_of
from geeg.extensions.events.trees import Tree, holds
from geeg.extensions.events.values import Value, is_float

MOST_SLOTS = 4096
_MOST_LINES = 512
_SLOTS_IN_BYTE = [
    [bytes(start + bit for bit in range(8) if byte >> bit & 1) for byte in range(256)] for start in range(0, 256, 8)
]


class Entry:
    """One box of a subscription."""

    __slots__ = ("box", "key", "residue")

    def __init__(self, key: Any, box: Box, residue: Tree | None) -> None:
        self.key, self.box, self.residue = key, box, residue

    def holds(self, event: Mapping[str, Value]) -> bool:
        return contains(self.box, event) and (self.residue is None or holds(self.residue, event))


class _Column:
    """Cell `n` is from line `n - 1` of the grid up to line `n`, so the first and the last hold no point."""

    __slots__ = ("cells", "edges", "grid", "name", "numbers")

    def __init__(self, name: str, sets: Iterable[Cuts]) -> None:
        lines = sorted({cut for cuts in sets for cut in cuts})
        self.name, self.grid = name, sorted({LEAST, *lines[:: len(lines) // _MOST_LINES + 1], FIRST_TEXT, END})
        numbers = [number for _, number in self.grid[: bisect_left(self.grid, FIRST_TEXT)]]
        self.numbers = array("d", numbers) if all(map(is_float, numbers)) else numbers
        self.cells = (0,) * (len(self.grid) + 1)
        self.edges: dict[int, int] | None = None
        """For a cell, the boxes that end inside it."""

    def paint(self, sets: list[tuple[int, Cuts]]) -> None:
        """Takes the bit and the cuts of each new box that names the attribute."""
        grid, edges, toggles = self.grid, self.edges or {}, [0] * len(self.cells)
        for bit, cuts in sets:
            toggles[reached := 0] ^= bit
            for at in range(0, len(cuts), 2):
                first, last = bisect_right(grid, cuts[at]), bisect_left(grid, cuts[at + 1])
                if grid[first - 1] != cuts[at]:
                    edges[first] = edges.get(first, 0) | bit
                if grid[last] != cuts[at + 1]:
                    edges[last] = edges.get(last, 0) | bit
                toggles[first if first > reached else reached] ^= bit
                toggles[reached := last + 1] ^= bit
        self.cells, self.edges = tuple(map(or_, self.cells, accumulate(toggles, xor))), edges or None


class Sheet:
    """`settled` are attributes that need no test, since only events that pass it come here."""

    __slots__ = ("alive", "columns", "entries", "keys", "room", "settled", "slots", "suspects")

    def __init__(self, entries: list[Entry], settled: frozenset[str]) -> None:
        self.settled = settled
        self.columns: tuple[_Column, ...] = ()
        self.entries: list[Any] = []
        self.keys: list[Any] = []
        self.slots: dict[Entry, int] = {}
        self.alive = self.suspects = 0
        self.room = min(2 * len(entries), MOST_SLOTS)
        """How many more slots it may fill before its grids are out of date. None is used twice."""
        self.extend(entries)

    def extend(self, entries: list[Entry]) -> None:
        start = len(self.entries)
        sets: dict[str, list[tuple[int, Cuts]]] = defaultdict(list)
        for slot, entry in enumerate(entries, start):
            self.slots[entry], bit = slot, 1 << slot
            if entry.residue is not None:
                self.suspects |= bit
            for name, cuts in entry.box.items():
                sets[name].append((bit, cuts))
        self.entries += entries
        self.keys += [entry.key for entry in entries]
        self.room -= len(entries)
        self.alive |= (1 << len(self.entries)) - (1 << start)
        new = sets.keys() - self.settled - {column.name for column in self.columns}
        self.columns += tuple(_Column(name, (cuts for _, cuts in sets[name])) for name in new)
        for column in self.columns:
            if column.name in sets:
                column.paint(sets[column.name])

    def remove(self, entry: Entry) -> None:
        slot = self.slots.pop(entry)
        self.alive ^= 1 << slot
        self.entries[slot] = self.keys[slot] = None

    def collect(self, event: Mapping[str, Any], found: list[Any]) -> None:
        misses, doubts = 0, self.suspects
        for column in self.columns:
            value = event.get(column.name)
            if (type(value) is float and value == value) or type(value) is int:
                cell = bisect_right(column.numbers, value)
            else:
                cell = bisect_right(column.grid, point_of(value))
            misses |= column.cells[cell]
            if column.edges is not None:
                doubts |= column.edges.get(cell, 0)
        bits = (self.alive | misses) ^ misses
        if doubts:
            doubts &= bits
            while doubts:
                slot = doubts.bit_length() - 1
                doubts ^= (bit := 1 << slot)
                if not self.entries[slot].holds(event):
                    bits ^= bit
        width = bits.bit_length()
        if bits.bit_count() <= (24 if width > 256 else 2 + (width >> 5)):
            while bits:
                slot = bits.bit_length() - 1
                bits ^= 1 << slot
                found.append(self.keys[slot])
        else:
            data = bits.to_bytes((width + 7) >> 3, "little")
            slots = _slots_in(data) if width > 256 else b"".join(map(getitem, _SLOTS_IN_BYTE, data))
            found += itemgetter(*slots)(self.keys)


def _slots_in(data: bytes) -> Iterable[int]:
    import numpy as np  # It takes 0.1 s, and small tables never need it.

    slots: list[int] = np.unpackbits(np.frombuffer(data, np.uint8), bitorder="little").view(bool).nonzero()[0].tolist()
    return slots
