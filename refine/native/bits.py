"""Code that reads, writes, moves and compares runs of bits, which need not start on a word."""

from collections.abc import Callable
from typing import NamedTuple

from geeg.refine.native.assembly import Function, Pointer, Word, equal, high, is_just, low, select, smaller, text
from geeg.refine.native.shapes import NARROW

SLACK = 2
"""How many words must be readable after the last bit of anything."""

_UNROLLED = 256
"""The most bits that are moved or compared without a call."""


class Bits(NamedTuple):
    """Where some bits start: in memory, or within a word that cannot be written."""

    base: Pointer | Word
    offset: Word = 0

    def plus(self, offset: Word) -> "Bits":
        return Bits(self.base, self.offset + offset)


def mask(width: int) -> int:
    return (1 << width) - 1 if width < 64 else -1


def read(code: Function, at: Bits, width: int) -> Word:
    """Up to 64 bits."""
    if not width:
        return 0
    if not isinstance(at.base, str):
        return (at.base >> at.offset) & mask(width)
    index, shift, straddles = _split(at.offset, width)
    word = code.load(at.base, index)
    if straddles:
        word = code.word(f"call i64 @llvm.fshr.i64(i64 {code.load(at.base, index + 1)}, i64 {word}, i64 {text(shift)})")
    return (word if straddles else word >> shift) & mask(width)


def write(code: Function, at: Bits, width: int, word: Word, ones: Word | None = None) -> None:
    """Up to 64 bits. If it is known only at run time how many, `ones` is their mask."""
    if not width:
        return
    assert isinstance(at.base, str)
    index, shift, straddles = _split(at.offset, width)
    ones = mask(width) % (1 << 64) if ones is None else ones
    code.store(at.base, index, code.load(at.base, index) & _signed(~(ones << shift)) | _signed(word << shift))
    if straddles:
        rest = 63 - shift
        code.store(at.base, index + 1, code.load(at.base, index + 1) & ~(ones >> 1 >> rest) | word >> 1 >> rest)


def _signed(word: Word) -> Word:
    return int(text(word)) if isinstance(word, int) else word


def _split(offset: Word, width: int) -> tuple[Word, Word, bool]:
    """The word and the bit at which a run starts, and whether it may end in the next word."""
    first = low(offset) >> 6
    if first == high(offset) >> 6:
        return first, offset - 64 * first, (high(offset) + width - 1) >> 6 != first
    return offset >> 6, offset & 63, width > 1


def copy(code: Function, target: Bits, source: Bits, width: int) -> None:
    """The two runs are the same, or do not overlap."""
    if width > _UNROLLED:
        code.call("@move_down", *target, *source, width)
        return
    for start in range(0, width, 64):
        size = min(64, width - start)
        write(code, target.plus(start), size, read(code, source.plus(start), size))


def clear(code: Function, target: Bits, width: int) -> None:
    if width > _UNROLLED:
        code.call("@clear", *target, width)
        return
    for start in range(0, width, 64):
        write(code, target.plus(start), min(64, width - start), 0)


def same(code: Function, a: Bits, b: Bits, width: int) -> Word:
    if width > _UNROLLED:
        return equal(code.call("@compare", *a, *b, width), 0)
    result: Word = 1
    for start in range(0, width, 64):
        size = min(64, width - start)
        result &= equal(read(code, a.plus(start), size), read(code, b.plus(start), size))
    return result


def less(code: Function, a: Bits, b: Bits, width: int) -> Word:
    """Compares two runs as numbers."""
    if width > NARROW:
        return code.call("@compare", *a, *b, width) < 0
    return read(code, a, width) < read(code, b, width)


def ones(code: Function, at: Bits, width: int, start: Word) -> Word:
    """The 64 bits from `start`, with zeros in place of any that are past `width`."""
    if isinstance(start, int):
        return read(code, at.plus(start), min(64, width - start))
    return read(code, at.plus(start), 64) & select(start > width - 64, mask(width % 64 or 64), -1)


def open_gap(code: Function, rows: Bits, size: int, capacity: int, index: Word, count: Word) -> None:
    """Make room for a row of zeros at `index`, among `count` rows of `size` bits. There must be room for it."""
    if size * capacity <= NARROW:
        whole = read(code, rows, size * capacity)
        below = whole & ((1 << index * size) - 1)
        write(code, rows, size * capacity, below | (whole ^ below) << size)
    else:
        start = rows.plus(index * size)
        code.call("@move_up", *start.plus(size), *start, (count - index) * size)
        clear(code, start, size)


def close_gap(code: Function, rows: Bits, size: int, capacity: int, index: Word, count: Word) -> None:
    """Drop the row at `index`, from among `count`."""
    if size * capacity <= NARROW:
        whole, below = read(code, rows, size * capacity), (1 << index * size) - 1
        write(code, rows, size * capacity, whole & below | (whole >> size) & ~below)
    elif size * capacity <= _UNROLLED and is_just(index, 0):
        copy(code, rows, rows.plus(size), size * (capacity - 1))
        clear(code, rows.plus(size * (capacity - 1)), size)
    else:
        start = rows.plus(index * size)
        code.call("@move_down", *start, *start.plus(size), (count - 1 - index) * size)
        clear(code, rows.plus((count - 1) * size), size)


def _run(code: Function, place: int) -> Bits:
    return Bits(code.pointer(place), code.number(place + 1, 0, 1 << 40))


def _by_words(code: Function, width: Word, step: Callable[[Word, Word], None], *, downwards: bool) -> None:
    """Calls `step` with the start and the mask of each 64 bits."""
    count = (width + 63) >> 6
    with code.counting(count) as turn:
        start = ((count - 1 - turn) & mask(34) if downwards else turn) * 64
        step(start, mask(64) % (1 << 64) >> (64 - smaller(width - start, 64) & 63))


def _mover(name: str, *, downwards: bool) -> Function:
    code = Function(name, "pipii")

    def step(start: Word, ones: Word) -> None:
        write(code, _run(code, 0).plus(start), 64, read(code, _run(code, 2).plus(start), 64) & ones, ones)

    _by_words(code, code.number(4, 0, 1 << 40), step, downwards=downwards)
    return code


def _clearer() -> Function:
    code = Function("clear", "pii")
    target = _run(code, 0)
    _by_words(
        code, code.number(2, 0, 1 << 40), lambda at, ones: write(code, target.plus(at), 64, 0, ones), downwards=False
    )
    return code


def _comparer() -> Function:
    code = Function("compare", "pipii")

    def step(start: Word, ones: Word) -> None:
        a, b = (read(code, _run(code, place).plus(start), 64) & ones for place in (0, 2))
        code.give_if(equal(a, b) ^ 1, select(code.truth(f"icmp ult i64 {a}, {b}"), -1, 1))

    _by_words(code, code.number(4, 0, 1 << 40), step, downwards=True)
    return code


HELPERS: dict[str, Callable[[], Function]] = {
    "move_down": lambda: _mover("move_down", downwards=False),
    "move_up": lambda: _mover("move_up", downwards=True),
    "clear": _clearer,
    "compare": _comparer,
}
"""The functions that this code calls."""
