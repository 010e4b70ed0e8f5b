"""Code for each way to fold what a `Gather` yields."""

from collections.abc import Callable, Iterator

from geeg.refine.ir.statements import Fold, Gather, Yield, walk
from geeg.refine.native.assembly import Cell, Label, Word, high, low
from geeg.refine.native.operations import FORESEEN, Operations
from geeg.refine.native.shapes import LARGEST
from geeg.refine.native.values import Value, field, row, size, word
from geeg.spec.language import types as t


class Folder:
    """`end` is the label after the body."""

    def __init__(self, operations: Operations, gather: Gather, end: Label) -> None:
        self.operations, self.storer, self.code = operations, operations.storer, operations.storer.code
        self.gather, self.end = gather, end
        self.start()

    def start(self) -> None:
        raise NotImplementedError

    def add(self, value: Value, turns: int) -> None:
        """`turns` is the most times that this code can run."""
        raise NotImplementedError

    def result(self) -> Value:
        raise NotImplementedError


class _Any(Folder):
    def start(self) -> None:
        self._found, self._most = Cell(self.code, 0), 0

    def add(self, value: Value, turns: int) -> None:
        truth = word(self.code, value)
        self._most = max(self._most, high(truth))
        self._found.set(truth)
        self.code.jump_if(truth, self.end)

    def result(self) -> Value:
        return self._found.get(0, self._most)


class _Sum(Folder):
    def start(self) -> None:
        self._total, self._low, self._high = Cell(self.code, 0), 0, 0

    def add(self, value: Value, turns: int) -> None:
        number = word(self.code, value)
        self._low = max(self._low + turns * min(low(number), 0), -LARGEST)
        self._high = min(self._high + turns * max(high(number), 0), LARGEST)
        total = self._total.get(-LARGEST, LARGEST) + number
        self._total.set(self.operations.checked(total))

    def result(self) -> Value:
        return self._total.get(self._low, self._high)


class _One(Folder):
    """The least value, the greatest, or the only one."""

    def start(self) -> None:
        var = self.gather.var
        self._best = self.storer.local(var, self.operations.codec.least(var.type), zeroed=True)
        self._is_first = Cell(self.code, 1)

    def add(self, value: Value, turns: int) -> None:
        wins: Word = 1
        if self.gather.fold is not Fold.ONLY:
            pair = (value, self._best) if self.gather.fold is Fold.MIN else (self._best, value)
            wins = self._is_first.get(0, 1) | self.operations.precedes(self.gather.var.type, *pair)
        with self.code.when(wins):
            self.storer.store(self._best, value)
            self._is_first.set(0)

    def result(self) -> Value:
        return self._best


class _Collection(Folder):
    def start(self) -> None:
        self._yields = 0
        self._made = self.operations.container((self.gather.var, "gathered"), self._kind(), 1)

    def _kind(self) -> t.Type:
        return self.gather.var.type

    def add(self, value: Value, turns: int) -> None:
        self._yields += 1
        self.storer.expect(self._made.home, self._yields, min(turns, FORESEEN) - (self._yields == 1))
        self._add(value, turns)

    def _add(self, value: Value, turns: int) -> None:
        self.operations.add(self._made, value)

    def result(self) -> Value:
        return self._made


class _Distinct(_Collection):
    def start(self) -> None:
        super().start()
        self._repeats = Cell(self.code, 0)

    def _kind(self) -> t.Type:
        return t.Set(set, next(_yielded(self.gather), t.NEVER))

    def _add(self, value: Value, turns: int) -> None:
        self._repeats.set(self._repeats.get(0, 1) | self.storer.find(self._made, value).found)
        super()._add(value, turns)

    def result(self) -> Value:
        return self._repeats.get(0, 1) ^ 1


class _Sorted(_Collection):
    def _add(self, value: Value, turns: int) -> None:
        code, before = self.code, Cell(self.code, 0)
        with code.counting(size(code, self._made)) as index:
            is_later = self.operations.precedes(self.gather.var.type.parts[0], row(self._made, index), value)
            before.set(before.get() + is_later)
        self.storer.insert(self._made, before.get(0, high(size(code, self._made))), value)


class _Map(_Collection):
    def _add(self, value: Value, turns: int) -> None:
        self.storer.put(self._made, field(self.code, value, 0), field(self.code, value, 1))


class _Count(_Collection):
    def _add(self, value: Value, turns: int) -> None:
        spot = self.storer.find(self._made, value)
        count = row(self._made, spot.index)
        self.storer.expect(count.home, self._yields, min(turns, FORESEEN))
        self.storer.put(self._made, value, word(self.code, count) * spot.found + 1)


def _yielded(gather: Gather) -> Iterator[t.Type]:
    inner = {id(each) for other in walk(gather.body) if isinstance(other, Gather) for each in walk(other.body)}
    return (each.value.type for each in walk(gather.body) if isinstance(each, Yield) and id(each) not in inner)


FOLDS: dict[Fold, Callable[[Operations, Gather, Label], Folder]] = {
    Fold.ANY: _Any,
    Fold.SUM: _Sum,
    Fold.MIN: _One,
    Fold.MAX: _One,
    Fold.ONLY: _One,
    Fold.DISTINCT: _Distinct,
    Fold.SET: _Collection,
    Fold.SEQ: _Collection,
    Fold.SORTED: _Sorted,
    Fold.MAP: _Map,
    Fold.COUNT: _Count,
}
