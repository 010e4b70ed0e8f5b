"""Code for the set of states that all workers share: an open-addressed table, beside the states in order.

A state of up to 63 bits is its own entry. For any other, an entry is 32 bits of the hash and the state's number.
Slots are in the order of the hashes, so a table is copied to a larger one from end to end.

A visit to the table waits for memory. So each worker first asks a small cache of the states that it has just seen,
which holds most of a breadth-first search's repeats, and then touches the slots of a whole batch at once.
"""

from collections.abc import Callable

from geeg.refine.native.assembly import LEAST, Cell, Function, Pointer, Word, equal, select, smaller, text
from geeg.refine.native.protocol import BATCH, PAUSE, Own, Shared

CACHE = 1 << 16
"""The words in a worker's cache."""

_BUSY = (1 << 32) - 1
"""The number in an entry that a worker has claimed, and whose state it has yet to store."""

_ODD = (0x9E3779B97F4A7C15, 0xD6E8FEB86659FD93, 0xA0761D6478BD642F)


def upper_product(code: Function, a: Word, b: Word) -> Word:
    """The upper half of a 128-bit product. So a random word times `n` gives a random number below `n`."""
    x, y = (code.named(f"zext i64 {text(each)} to i128") for each in (a, b))
    upper = code.named(f"lshr i128 {code.named(f'mul i128 {x}, {y}')}, 64")
    return code.word(f"trunc i128 {upper} to i64")


def mixed(code: Function, word: Word) -> Word:
    return upper_product(code, word, _ODD[0]) ^ word * _ODD[0]


def random_below(code: Function, count: Word) -> Word:
    """In a function whose first parameter is a worker's block."""
    code.store(code.pointer(0), Own.RANDOM, seed := code.load(code.pointer(0), Own.RANDOM) + 0x2D358DCCAA6C78A5)
    return upper_product(code, mixed(code, mixed(code, seed)), count)


class _Table:
    """The table, within one function."""

    def __init__(self, code: Function, words: int, *, inline: bool) -> None:
        self.code, self.words, self.inline = code, words, inline
        self.shared = shared = code.address(code.load(code.pointer(0), Own.SHARED))
        self.entries, self.states = (code.address(code.load(shared, at)) for at in (Shared.TABLE, Shared.STATES))
        self._slots = code.load(shared, Shared.SLOTS)

    def state(self, number: Word) -> Pointer:
        return self.code.at(self.states, number * self.words)

    def mark(self, state: Pointer) -> Word:
        """The part of a state's entry that says which state it is."""
        code, digest = self.code, Cell(self.code, _ODD[2])
        if self.inline:
            return code.load(state) | LEAST
        for pair in code.each_below((self.words + 1) // 2):  # No pair waits for the one before it.
            a = code.load(state, 2 * pair) ^ (pair + 1) * _ODD[1] & (1 << 64) - 1
            b = select(2 * pair + 1 < self.words, code.load(state, 2 * pair + 1), 0) ^ _ODD[2]
            digest.set(digest.get() + (upper_product(code, a, b) ^ a * b))
        return mixed(code, digest.get()) * _ODD[1] & ~_BUSY

    def place(self, mark: Word, count: Word | None = None) -> Word:
        """The first slot to try for an entry, or its place among so many."""
        digest = mixed(self.code, mark) * _ODD[1] if self.inline else mark & ~_BUSY
        return upper_product(self.code, digest, self._slots if count is None else count)

    def touch(self, place: Pointer) -> None:
        """Unlike a prefetch, a load is not dropped when its page has to be looked up."""
        self.code.named(f"load volatile i64, ptr {place}")

    def touch_state(self, slot: Word, mark: Word) -> None:
        """The one whose entry is in this slot, if it has this mark."""
        entry = self.code.load(self.entries, slot, "monotonic")
        is_likely = equal(entry & ~_BUSY, mark) & (equal(entry & _BUSY, _BUSY) ^ 1)
        self.touch(self.state(select(is_likely & (equal(entry, 0) ^ 1), (entry & _BUSY) - 1, 0)))

    def number_of(self, state: Pointer, mark: Word, first: Word) -> Word:
        """Of a state that is in the table."""
        code, slot, number = self.code, Cell(self.code, first), Cell(self.code)
        with code.forever() as found:
            entry = code.load(self.entries, slot.get())
            number.set((entry & _BUSY) - 1)
            with code.when(equal(entry & ~_BUSY, mark)):
                code.jump_if(code.same(self.state(number.get()), state, self.words), found)
            slot.set(select(equal(slot.get() + 1, self._slots), 0, slot.get() + 1))
        return number.get()

    def probe(self, first: Word, entry: Word, claimed: Callable[[Word], None], meet: Callable[[Word], None]) -> None:
        """Put an entry in the first free slot, unless `meet` jumps away from one of those before it."""
        code, position, order = self.code, Cell(self.code, first), "monotonic" if self.inline else "acquire"
        with code.forever() as end:
            slot = position.get()
            found = Cell(code, code.load(self.entries, slot, order))
            with code.when(equal(found.get(), 0)):
                swap = code.named(f"cmpxchg ptr {code.at(self.entries, slot)}, i64 0, i64 {entry} {order} {order}")
                found.set(code.word(f"extractvalue {{i64, i1}} {swap}, 0"))
                with code.when(equal(found.get(), 0)):
                    claimed(slot)
                    code.jump(end)
            meet(found.get())
            position.set(select(equal(slot + 1, self._slots), 0, slot + 1))

    def insert(self, slot: Word, entry: Word) -> None:
        """One that is known to be new."""
        self.probe(slot, entry, lambda slot: None, lambda entry: None)


class _List:
    """Some positions in the batch."""

    def __init__(self, code: Function) -> None:
        self._code, self._memory, self.count = code, code.reserve(BATCH), Cell(code, 0)

    def __getitem__(self, index: Word) -> Word:
        return self._code.load(self._memory, index)

    def append(self, position: Word, wanted: Word = 1) -> None:
        self._code.store(self._memory, self.count.get(), position)
        self.count.set(self.count.get() + wanted)


class _Flush:
    def __init__(self, words: int, *, inline: bool) -> None:
        self.code = code = Function("flush", "r")
        self._own, self._words, self._inline = code.pointer(0), words, inline
        self._table = _Table(code, words, inline=inline)
        self._batch = code.address(code.load(self._own, Own.BATCH))
        self._slots, self._marks = code.reserve(BATCH), code.reserve(BATCH)
        self._waiting, self._fresh, status = _List(code), _List(code), Cell(code, 0)
        held = code.load(self._own, Own.HELD)
        code.store(self._own, Own.HELD, 0)
        code.give_if(code.load(self._table.shared, Shared.PROBING), 0)
        self._sift(held)
        self._touch()
        with code.forever() as done:
            code.jump_if(equal(count := self._waiting.count.get(), 0), done)
            self._waiting.count.set(0)
            with code.counting(count) as turn:
                self._claim(self._waiting[turn])
            with code.when(self._fresh.count.get()):
                status.set(select(self._publish() > code.load(self._table.shared, Shared.LIMIT), PAUSE, status.get()))
        code.give(status.get())

    def _candidate(self, position: Word) -> Pointer:
        return self.code.at(self._batch, position * (self._words + 1))

    def _sift(self, held: Word) -> None:
        """Keep the candidates that are not in the cache, and put them there. It has no branch to guess wrongly."""
        code, stride = self.code, 1 if self._inline else self._words + 1
        cache = code.address(code.load(self._own, Own.CACHE))
        with code.counting(held) as position:
            state = self._candidate(position)
            code.store(self._marks, position, mark := self._table.mark(state))
            line = code.at(cache, self._table.place(mark, CACHE // stride) * stride)
            is_known = equal(code.load(line), sign := mark if self._inline else mark | 1)
            code.store(line, 0, sign)
            if not self._inline:
                is_known &= code.same(code.at(line, 1), state, self._words)
                code.copy(code.at(line, 1), state, self._words)
            self._waiting.append(position, is_known ^ 1)

    def _touch(self) -> None:
        code, table = self.code, self._table
        with code.counting(self._waiting.count.get()) as turn:
            position = self._waiting[turn]
            code.store(self._slots, position, slot := table.place(code.load(self._marks, position)))
            table.touch(code.at(table.entries, slot))
        if not self._inline:
            with code.counting(self._waiting.count.get()) as turn:
                position = self._waiting[turn]
                table.touch_state(code.load(self._slots, position), code.load(self._marks, position))

    def _claim(self, position: Word) -> None:
        code, mark = self.code, self.code.load(self._marks, position)

        def claimed(slot: Word) -> None:
            code.store(self._slots, position, slot)
            self._fresh.append(position)

        def meet(entry: Word) -> None:
            if self._inline:
                return code.jump_if(equal(entry, mark), settled)
            with code.when(equal(entry & ~_BUSY, mark)):
                with code.when(equal(entry & _BUSY, _BUSY)):  # Its owner may be this worker, so it cannot wait here.
                    self._waiting.append(position)
                    code.jump(settled)
                known = self._table.state((entry & _BUSY) - 1)
                code.jump_if(code.same(known, self._candidate(position), self._words), settled)

        with code.block() as settled:
            self._table.probe(code.load(self._slots, position), mark if self._inline else mark | _BUSY, claimed, meet)

    def _publish(self) -> Word:
        """Number the new states all at once, so that workers seldom write the same word. Gives the new count."""
        code, table, count = self.code, self._table, self._fresh.count.get()
        first = code.fetch_add(table.shared, Shared.COUNT, count)
        parents = code.address(code.load(table.shared, Shared.PARENTS))
        with code.counting(count) as turn:
            position, number = self._fresh[turn], first + turn
            code.copy(table.state(number), self._candidate(position), self._words)
            code.store_half(parents, number, code.load(self._candidate(position), self._words))
            if not self._inline:
                entry = code.load(self._marks, position) | number + 1
                code.store(table.entries, code.load(self._slots, position), entry, "release")
        self._fresh.count.set(0)
        return first + count


def flush(words: int, *, inline: bool) -> Function:
    """Adds the batch's new states."""
    return _Flush(words, inline=inline).code


def enter(words: int, *, inline: bool) -> Function:
    """Enters the states from one number to another, which all differ, into a new table."""
    code = Function("enter", "rii")
    table, start, stop = _Table(code, words, inline=inline), code.number(1), code.number(2)
    entries = code.reserve(BATCH)
    with code.counting((stop - start + (BATCH - 1)) // BATCH) as turn:
        first = start + turn * BATCH
        with code.counting(count := smaller(stop - first, BATCH)) as index:
            mark = table.mark(table.state(first + index))
            code.store(entries, index, mark if inline else mark | first + index + 1)
            table.touch(code.at(table.entries, table.place(mark)))
        with code.counting(count) as index:
            table.insert(table.place(entry := code.load(entries, index)), entry)
    return code


def link(words: int) -> Function:
    """Empties a batch of states that are all in the table, and writes their numbers onwards from `Own.SCRATCH`."""
    code = Function("link", "r")
    own, table = code.pointer(0), _Table(code, words, inline=False)
    held, batch, targets = (code.load(own, at) for at in (Own.HELD, Own.BATCH, Own.SCRATCH))
    marks, slots = code.reserve(BATCH), code.reserve(BATCH)
    with code.counting(held) as index:
        code.store(marks, index, mark := table.mark(code.at(code.address(batch), index * (words + 1))))
        code.store(slots, index, table.place(mark))
    with code.counting(held) as index:
        table.touch(code.at(table.entries, code.load(slots, index)))
    with code.counting(held) as index:
        table.touch_state(code.load(slots, index), code.load(marks, index))
    with code.counting(held) as index:
        state = code.at(code.address(batch), index * (words + 1))
        number = table.number_of(state, code.load(marks, index), code.load(slots, index))
        code.store_half(code.address(targets), index, number)
    code.store(own, Own.SCRATCH, targets + 4 * held)
    code.store(own, Own.HELD, 0)
    return code


def move(words: int, *, inline: bool) -> Function:
    """Enters the entries in so many slots of an older table."""
    code = Function("move", "rii")
    table, older = _Table(code, words, inline=inline), code.address(code.number(1))
    with code.counting(code.number(2)) as slot, code.when(entry := code.load(older, slot)):
        table.insert(table.place(entry), entry)
    return code
