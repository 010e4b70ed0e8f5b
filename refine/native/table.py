"""Code for the set of states that all workers share: an open-addressed table, beside the states in order.

A state of up to 63 bits is its own entry. For any other, an entry is 32 bits of the hash and the state's number.
"""

from collections.abc import Callable

from geeg.refine.native.assembly import LEAST, Cell, Function, Pointer, Word, equal, select, text
from geeg.refine.native.protocol import BATCH, PAUSE, Own, Shared

_BUSY = (1 << 32) - 1
"""The number in an entry that a worker has claimed, and whose state it has yet to store."""

_ODD = (0x9E3779B97F4A7C15, 0xD6E8FEB86659FD93, 0xA0761D6478BD642F)
_AHEAD = 24


def upper_product(code: Function, a: Word, b: Word) -> Word:
    """The upper half of a 128-bit product. So a random word times `n` gives a random number below `n`."""
    x, y = (code.named(f"zext i64 {text(each)} to i128") for each in (a, b))
    upper = code.named(f"lshr i128 {code.named(f'mul i128 {x}, {y}')}, 64")
    return code.word(f"trunc i128 {upper} to i64")


def mixed(code: Function, word: Word) -> Word:
    return upper_product(code, word, _ODD[0]) ^ word * _ODD[0]


class _Table:
    """The table, within one function."""

    def __init__(self, code: Function, words: int, *, inline: bool) -> None:
        self.code, self.words, self.inline = code, words, inline
        self.shared = shared = code.address(code.load(code.pointer(0), Own.SHARED))
        self.entries, self.states = (code.address(code.load(shared, at)) for at in (Shared.TABLE, Shared.STATES))
        self._slots = code.load(shared, Shared.SLOTS)

    def state(self, number: Word) -> Pointer:
        return self.code.at(self.states, number * self.words)

    def locate(self, state: Pointer) -> tuple[Word, Word]:
        """A state's first slot, and the part of its entry that says which state it is."""
        code, digest = self.code, Cell(self.code, _ODD[2])
        for index in code.each_below(self.words):
            digest.set(mixed(code, digest.get() ^ code.load(state, index)))
        slot = upper_product(code, digest.get() * _ODD[1], self._slots)
        return slot, code.load(state) | LEAST if self.inline else digest.get() << 32

    def prefetch(self, place: Pointer) -> None:
        self.code.emit(f"call void @llvm.prefetch.p0(ptr {place}, i32 0, i32 3, i32 1)")

    def probe(self, first: Word, entry: Word, claimed: Callable[[Word], None], meet: Callable[[Word], None]) -> None:
        """Put an entry in the first free slot, unless `meet` jumps away from one of those before it."""
        code, position = self.code, Cell(self.code, first)
        with code.forever() as end:
            slot = position.get()
            found = Cell(code, code.load(self.entries, slot, "monotonic" if self.inline else "acquire"))
            with code.when(equal(found.get(), 0)):
                swap = code.named(f"cmpxchg ptr {code.at(self.entries, slot)}, i64 0, i64 {entry} acquire acquire")
                found.set(code.word(f"extractvalue {{i64, i1}} {swap}, 0"))
                with code.when(equal(found.get(), 0)):
                    claimed(slot)
                    code.jump(end)
            meet(found.get())
            position.set(select(equal(slot + 1, self._slots), 0, slot + 1))


def flush(words: int, *, inline: bool) -> Function:
    """Adds the batch's new states. It numbers them all at once, so that workers seldom write the same word."""
    code = Function("flush", "r")
    own, table = code.pointer(0), _Table(code, words, inline=inline)
    batch, held = code.address(code.load(own, Own.BATCH)), code.load(own, Own.HELD)
    slots, marks, waiting, fresh = (code.reserve(BATCH) for _ in range(4))
    code.store(own, Own.HELD, 0)
    code.give_if(code.load(table.shared, Shared.PROBING), 0)

    def candidate(index: Word) -> Pointer:
        return code.at(batch, index * (words + 1))

    with code.counting(held) as index:
        slot, mark = table.locate(candidate(index))
        table.prefetch(code.at(table.entries, slot))
        for memory, word in ((slots, slot), (marks, mark), (waiting, index)):
            code.store(memory, index, word)
    if not inline:
        with code.counting(held) as index:
            entry = code.load(table.entries, code.load(slots, index), "monotonic")
            is_likely = equal(entry & ~_BUSY, code.load(marks, index))
            table.prefetch(table.state(select(is_likely, (entry & _BUSY) - 1, 0)))
    left, status = Cell(code, held), Cell(code, 0)
    with code.forever() as done:
        added, deferred = Cell(code, 0), Cell(code, 0)

        def note(memory: Pointer, count: Cell) -> None:
            code.store(memory, count.get(), index)
            count.set(count.get() + 1)

        with code.counting(left.get()) as turn, code.block() as settled:
            index = turn if inline else code.load(waiting, turn)
            mark = code.load(marks, index)

            def claimed(slot: Word) -> None:
                code.store(slots, index, slot)
                note(fresh, added)

            def meet(entry: Word) -> None:
                if inline:
                    return code.jump_if(equal(entry, mark), settled)
                with code.when(equal(entry & ~_BUSY, mark)):
                    with code.when(equal(entry & _BUSY, _BUSY)):  # Its owner may be this worker, so it cannot wait.
                        note(waiting, deferred)
                        code.jump(settled)
                    code.jump_if(code.same(table.state((entry & _BUSY) - 1), candidate(index), words), settled)

            table.probe(code.load(slots, index), mark if inline else mark | _BUSY, claimed, meet)
        with code.when(added.get()):
            first = code.fetch_add(table.shared, Shared.COUNT, added.get())
            parents = code.address(code.load(table.shared, Shared.PARENTS))
            with code.counting(added.get()) as turn:
                index, number = code.load(fresh, turn), first + turn
                code.copy(table.state(number), candidate(index), words)
                parent = code.named(f"trunc i64 {code.load(candidate(index), words)} to i32")
                code.emit(f"store i32 {parent}, ptr {code.at(parents, number, 'i32')}")
                if not inline:
                    code.store(table.entries, code.load(slots, index), code.load(marks, index) | number + 1, "release")
            with code.when(first + added.get() > code.load(table.shared, Shared.LIMIT), rarely=True):
                status.set(PAUSE)
        code.jump_if(equal(deferred.get(), 0), done)
        left.set(deferred.get())
    code.give(status.get())
    return code


def enter(words: int, *, inline: bool) -> Function:
    """Enters the states from one number to another, which all differ, into a new table."""
    code = Function("enter", "rii")
    table, start, stop = _Table(code, words, inline=inline), code.number(1), code.number(2)
    slots, marks = code.reserve(32), code.reserve(32)
    with code.counting(stop + _AHEAD, start) as ahead:
        with code.when(ahead < stop):
            slot, mark = table.locate(table.state(ahead))
            table.prefetch(code.at(table.entries, slot))
            code.store(slots, ahead & 31, slot)
            code.store(marks, ahead & 31, mark if inline else mark | ahead + 1)
        with code.when(ahead - _AHEAD >= start):
            turn = (ahead - _AHEAD) & 31
            table.probe(code.load(slots, turn), code.load(marks, turn), lambda slot: None, lambda entry: None)
    return code
