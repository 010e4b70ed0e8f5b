"""The loops that workers run. They depend on the model only through the number of words in a state."""

from functools import cache

from geeg.refine.native import table
from geeg.refine.native.assembly import Cell, Function, Label, Pointer, Word, equal, select, smaller
from geeg.refine.native.jit import Effort, Library
from geeg.refine.native.protocol import BATCH, DEADLOCK, FAULT, PAUSE, Own, Shared

_CLAIM = 128
"""How many states a worker claims at a time."""

_STARTS = 20_000
"""How many choices for `__init__` a walk tries."""


@cache
def searching(words: int, effort: Effort, *, inline: bool) -> Library:
    parts = (part(words, inline=inline) for part in (table.flush, table.enter, table.move))
    return Library([*parts, _search(words)], effort)


@cache
def walking(words: int) -> Library:
    return Library([_pick(words), _walk(words)])


class _Worker:
    """A function of a worker's block."""

    def __init__(self, name: str, parameters: str = "p") -> None:
        self.code = code = Function(name, parameters)
        self.own = code.pointer(0)
        self.shared = code.address(code.load(self.own, Own.SHARED))
        self.actions, self.states = self.get(Shared.ACTION_COUNT), code.address(self.get(Shared.STATES))
        self.firings, self.pending = (code.address(self.get(at)) for at in (Own.FIRINGS, Own.PENDING))
        self.status = Cell(code, 0)

    def get(self, at: Own | Shared) -> Word:
        return self.code.load(self.own if isinstance(at, Own) else self.shared, int(at))

    def set(self, at: Own | Shared, word: Word) -> None:
        self.code.store(self.own if isinstance(at, Own) else self.shared, int(at), word)

    def leave_if(self, condition: Word, status: Word, exit: Label) -> None:
        with self.code.when(condition, rarely=True):
            self.status.set(status)
            self.code.jump(exit)

    def check(self, state: Pointer, exit: Label) -> None:
        code = self.code
        self.leave_if(code.load(self.shared, Shared.STOP, "monotonic"), PAUSE, exit)
        status = code.call(code.address(self.get(Shared.CHECK)), self.own, state)
        self.leave_if(status < 0, status, exit)

    def fire(self, action: Word, state: Pointer) -> Word:
        code = self.code
        return code.call(code.address(code.load(code.address(self.get(Shared.ACTIONS)), action)), self.own, state)

    def check_deadlock(self, fired: Word, state: Pointer, exit: Label) -> None:
        code = self.code
        with code.when(equal(fired, 0), rarely=True), code.when(self.get(Shared.STUCK)):
            self.leave_if(code.call(code.address(self.get(Shared.STUCK)), state), DEADLOCK, exit)

    def commit(self) -> None:
        code = self.code
        with code.counting(self.actions) as action:
            code.store(self.firings, action, code.load(self.firings, action) + code.load(self.pending, action))


def _search(words: int) -> Function:
    """Checks and expands the states of a level. A state at which it stops is done again when it is next called."""
    worker = _Worker("search")
    code, own, get = worker.code, worker.own, worker.get
    states, probing = worker.states, get(Shared.PROBING)
    with code.forever() as exit, code.block() as onward:
        with code.when(get(Own.PARENT) >= get(Own.END), rarely=True):
            start, end = code.fetch_add(worker.shared, Shared.NEXT, _CLAIM), get(Shared.END)
            worker.set(Own.PARENT, start)
            worker.set(Own.END, smaller(start + _CLAIM, end))
            with code.when(start >= end):
                status = code.call("@flush", own)
                worker.leave_if(status < 0, status, exit)
                code.jump_if(equal(get(Shared.ALONE), 0), exit)
                found = get(Shared.COUNT) - end
                code.jump_if(
                    equal(found, 0) | (found >= get(Shared.ALONE)) | (get(Shared.DEPTH) >= get(Shared.DEEPEST)), exit
                )
                for at, word in ((Shared.NEXT, end), (Shared.END, end + found), (Shared.DEPTH, get(Shared.DEPTH) + 1)):
                    worker.set(at, word)
                code.jump(onward)
        state, fired = code.at(states, get(Own.PARENT) * words), Cell(code, 0)
        worker.check(state, exit)
        with code.when(equal(probing, 0) | (equal(get(Shared.STUCK), 0) ^ 1)):
            with code.counting(worker.actions) as action:
                count = worker.fire(action, state)
                count = select(probing & equal(count, FAULT), 1, count)
                worker.leave_if(count < 0, count, exit)
                code.store(worker.pending, action, count)
                fired.set(fired.get() | count)
            worker.check_deadlock(fired.get(), state, exit)
            worker.commit()
            with code.when(equal(fired.get(), 0), rarely=True), code.when(ends := get(Shared.ENDS)):
                place = code.at(code.address(ends), get(Own.PARENT) >> 6)
                code.named(f"atomicrmw or ptr {place}, i64 {1 << (get(Own.PARENT) & 63)} monotonic")
        worker.set(Own.PARENT, get(Own.PARENT) + 1)
    code.call("@flush", own)
    code.give(worker.status.get())
    return code


def converting(words: int, old_words: int, *, merging: bool) -> Function:
    """Calls `convert` on the states from one number to another. Each keeps its number, unless it is `merging`."""
    worker = _Worker("convert_all", "piii")
    code, get = worker.code, worker.get
    source, batch = code.address(code.number(1)), code.address(get(Own.BATCH))
    with code.counting(code.number(3), code.number(2)) as number:
        target = code.at(batch, get(Own.HELD) * (words + 1)) if merging else code.at(worker.states, number * words)
        status = code.call("@convert", worker.own, code.at(source, number * old_words), target)
        code.give_if(status < 0, status)
        if merging:
            code.store(target, words, number)
            worker.set(Own.HELD, get(Own.HELD) + 1)
            with code.when(equal(get(Own.HELD), BATCH) | equal(number + 1, code.number(3))):
                code.call(code.address(get(Own.FLUSH)), worker.own)
    return code


def _pick(words: int) -> Function:
    """Empties the batch, so that each successor offered so far is equally likely to be the walk's next state."""
    worker = _Worker("pick")
    code, get = worker.code, worker.get
    held = get(Own.HELD)
    code.give_if(equal(held, 0), 0)
    worker.set(Own.HELD, 0)
    worker.set(Own.SEEN, seen := get(Own.SEEN) + held)
    with code.when((chosen := table.random_below(code, seen)) < held):
        target = code.at(code.address(get(Own.SCRATCH)), (get(Own.STEPS) + 1) * words)
        code.copy(target, code.at(code.address(get(Own.BATCH)), chosen * (words + 1)), words)
    return code


def _walk(words: int) -> Function:
    """Makes runs, each of which depends only on the seed and its number. One that is stopped starts again.

    Each run weighs the actions in its own way, since a deep bug often needs some of them to be rare. The scratch
    memory holds the run's states, and then the weights twice.
    """
    worker = _Worker("walk")
    code, get, path = worker.code, worker.get, worker.code.address(worker.get(Own.SCRATCH))
    weights = code.at(path, (get(Shared.DEEPEST) + 1) * words)
    untried = code.at(weights, worker.actions)
    with code.forever() as exit, code.block() as onward:
        with code.when(equal(get(Own.END), 0)):
            worker.set(Own.PARENT, code.fetch_add(worker.shared, Shared.NEXT, 1))
        code.jump_if(get(Own.PARENT) >= get(Shared.END), exit)
        for at, word in ((Own.END, 1), (Own.HELD, 0), (Own.STEPS, -1), (Own.SEEN, 0)):
            worker.set(at, word)
        worker.set(Own.RANDOM, table.mixed(code, table.mixed(code, get(Own.PARENT) + 1) ^ get(Shared.SEED)))
        with code.block() as started:
            with code.counting(_STARTS):
                worker.leave_if(code.load(worker.shared, Shared.STOP, "monotonic"), PAUSE, exit)
                status = code.call(code.address(get(Shared.START)), worker.own, path)
                worker.leave_if(status < 0, status, exit)
                code.jump_if(get(Own.SEEN), started)
            worker.set(Own.BARREN, get(Own.BARREN) + 1)
            worker.set(Own.END, 0)
            code.jump(onward)
        worker.set(Own.STEPS, 0)
        spread, whole = table.random_below(code, 5), Cell(code, 0)
        with code.counting(worker.actions) as action:
            code.store(weights, action, weight := 1 << table.random_below(code, 4) * spread)
            code.store(worker.pending, action, 0)
            whole.set(whole.get() + weight)
        with code.forever() as over:
            state, left, fired = code.at(path, get(Own.STEPS) * words), Cell(code, whole.get()), Cell(code, 0)
            worker.check(state, exit)
            code.jump_if(get(Own.STEPS) >= get(Shared.DEEPEST), over)
            with code.counting(worker.actions) as action:
                code.store(untried, action, code.load(weights, action))
            worker.set(Own.SEEN, 0)
            with code.forever() as stepped:
                with code.when(equal(left.get(), 0)):
                    worker.check_deadlock(fired.get(), state, exit)
                    code.jump(over)
                action = _weighted(code, untried, table.random_below(code, left.get()))
                count = worker.fire(action, state)
                worker.leave_if(count < 0, count, exit)
                fired.set(fired.get() | count)
                code.store(worker.pending, action, code.load(worker.pending, action) + (count > 0))
                code.call("@pick", worker.own)
                code.jump_if(get(Own.SEEN), stepped)
                left.set(left.get() - code.load(untried, action))
                code.store(untried, action, 0)
            worker.set(Own.STEPS, get(Own.STEPS) + 1)
        worker.commit()
        worker.set(Own.WALKED, get(Own.WALKED) + get(Own.STEPS))
        worker.set(Own.END, 0)
    code.give(worker.status.get())
    return code


def _weighted(code: Function, weights: Pointer, point: Word) -> Word:
    index, rest = Cell(code, 0), Cell(code, point)
    with code.forever() as end:
        rest.set(rest.get() - code.load(weights, index.get()))
        code.jump_if(rest.get() < 0, end)
        index.set(index.get() + 1)
    return index.get()
