"""Passes over the stored states that read only counts."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache

from geeg.refine.native.assembly import Cell, Function, Pointer, Word, larger, ones_in, smaller
from geeg.refine.native.counts import Run
from geeg.refine.native.crew import Crew
from geeg.refine.native.jit import Effort, Library
from geeg.refine.native.memory import Words, slices
from geeg.refine.native.protocol import Shared

_CHUNK = 256
"""So many states stay in the processor's cache while each count is read from them."""


def highest(crew: Crew, runs: Sequence[Run], look: Callable[[], None]) -> tuple[list[int], int]:
    """The greatest value of each count, and of their sum, which must fit in a word."""
    flags: dict[int, int] = {}
    for run in runs:
        if run.width == 1:  # Those in one word are read together.
            flags[run.offset >> 6] = flags.get(run.offset >> 6, 0) | 1 << (run.offset & 63)
    wide = [run for run in runs if run.width != 1]
    windows = [*((8 * word, 0, mask) for word, mask in flags.items()), *(run.window for run in wide)]
    columns, tally = (
        Words.of([word for window in windows for word in window]),
        _library(crew.kernel_effort).function("tally", 8),
    )
    tops = {worker.own.address: Words(len(windows) + 1) for worker in crew.workers}
    states, size = crew.shared[Shared.STATES], 8 * crew.words

    def work(own: int, start: int, length: int) -> int:
        return tally(
            states + start * size, size, length, columns.address, 0, len(flags), len(windows), tops[own].address
        )

    crew.share(work, slices(crew.shared[Shared.COUNT]), look)
    ones = 0
    for top in tops.values():
        ones |= sum(top[at] % (1 << 64) << 64 * word for at, word in enumerate(flags))
    most = {run: max(top[at] for top in tops.values()) for at, run in enumerate(wide, len(flags))}
    total = max(top[len(windows)] for top in tops.values()) + sum(run.low for run in runs)
    return [most.get(run, ones >> run.offset & 1) + run.low for run in runs], total


def reaching(crew: Crew, run: Run, least: int) -> Iterator[int]:
    """The numbers of the states in which a count is at least so much."""
    seek, (byte, shift, mask), count = (
        _library(crew.kernel_effort).function("seek", 6),
        run.window,
        crew.shared[Shared.COUNT],
    )
    start, wanted, number = crew.shared[Shared.STATES] + byte, min(max(least - run.low, 0) << shift, mask + 1), -1
    while (number := seek(start, 8 * crew.words, number + 1, count, mask, wanted)) < count:
        yield number


@cache
def _library(effort: Effort) -> Library:
    return Library([_tally(), _seek()], effort)


def _tally() -> Function:
    """Takes the states, their size and count, the columns and where each kind starts and ends, and their tops."""
    code = Function("tally", "riiriiir")
    size, count, columns, tops = code.number(1), code.number(2), code.pointer(3), code.pointer(7)
    totals = code.reserve(_CHUNK, zeroed=True)

    def read(chunk: Pointer, length: Word, column: Word, *, are_flags: bool) -> None:
        byte, shift, mask = (code.load(columns, 3 * column + at) for at in range(3))
        top = Cell(code, code.load(tops, column))
        with code.counting(length) as index:
            word = code.load_bytes(chunk, index * size + byte) & mask
            amount = ones_in(word) if are_flags else word >> shift
            top.set(top.get() | word if are_flags else larger(top.get(), amount))
            code.store(totals, index, code.load(totals, index) + amount)
        code.store(tops, column, top.get())

    with code.counting((count + (_CHUNK - 1)) // _CHUNK) as turn:
        chunk, length = code.at(code.pointer(0), turn * _CHUNK * size, "i8"), smaller(count - turn * _CHUNK, _CHUNK)
        for kind in (4, 5):
            with code.counting(code.number(kind + 1), code.number(kind)) as column:
                read(chunk, length, column, are_flags=kind == 4)
        with code.counting(length) as index:
            code.store(tops, code.number(6), larger(code.load(tops, code.number(6)), code.load(totals, index)))
            code.store(totals, index, 0)
    return code


def _seek() -> Function:
    code = Function("seek", "riiiii")
    size, start, stop, mask, least = map(code.number, range(1, 6))
    with code.counting(stop, start) as number:
        code.give_if(code.load_bytes(code.pointer(0), number * size) & mask >= least, number)
    code.give(stop)
    return code
