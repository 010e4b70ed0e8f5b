"""Memory that Python and machine code both use."""

import ctypes
import mmap
from array import array
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Literal

_HUGE, _SLICE = 1 << 21, 1 << 19


class Words:
    """Zeroed words, which cost nothing until they are touched. They are freed with this object."""

    def __init__(self, count: int) -> None:
        try:
            self._map = mmap.mmap(-1, 8 * count + 64, flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
        except OSError as error:
            raise MemoryError from error
        if 8 * count >= _HUGE:
            with suppress(AttributeError, OSError):  # Only Linux has huge pages, and only if it was built with them.
                self._map.madvise(mmap.MADV_HUGEPAGE)
        self.address = ctypes.addressof(ctypes.c_char.from_buffer(self._map))
        self._view = memoryview(self._map).cast("q")

    @classmethod
    def of(cls, words: Sequence[int]) -> "Words":
        """None of them is negative."""
        made = cls(len(words))
        made.fill(array("Q", words).tobytes())
        return made

    def __getitem__(self, index: int) -> int:
        return self._view[index]

    def __setitem__(self, index: int, word: int) -> None:
        self._view[index] = word

    def view(self, unit: Literal["B", "I", "q"], count: int) -> memoryview:
        """The first bytes, halves of words, or words."""
        return memoryview(self._map).cast(unit)[:count]

    def fill(self, data: bytes) -> None:
        self._map[: len(data)] = data

    def grown(self, count: int, used: int) -> "Words":
        """A larger block with the same first words. This one gives its memory back as they move."""
        larger = Words(count)
        for start, length in self.drained(slices(used)):
            ctypes.memmove(larger.address + 8 * start, self.address + 8 * start, 8 * length)
        return larger

    def drained(self, parts: Iterable[tuple[int, int]]) -> Iterator[tuple[int, int]]:
        """Gives back the memory of each slice once the loop is done with it."""
        for start, length in parts:
            yield start, length
            self._map.madvise(mmap.MADV_DONTNEED, 8 * start, 8 * length)


def slices(count: int, size: int = _SLICE) -> list[tuple[int, int]]:
    """The start and length of each part of so many words."""
    return [(start, min(size, count - start)) for start in range(0, count, size)]


def read_bits(address: int, width: int) -> int:
    return int.from_bytes(ctypes.string_at(address, -(-width // 8)), "little") & ((1 << width) - 1)


def write_bits(address: int, words: int, code: int) -> None:
    ctypes.memmove(address, code.to_bytes(8 * words, "little"), 8 * words)
