"""Finding things by key, oldest first, and giving each of several templates one of its own."""

from collections import OrderedDict
from collections.abc import Hashable, Iterable, Sequence
from typing import Generic, TypeVar

T = TypeVar("T", bound=Hashable)


class Shelves(dict[Hashable, OrderedDict[T, None]], Generic[T]):
    """What is under each key, in the order of its coming. No shelf is empty."""

    def put(self, key: Hashable, item: T) -> None:
        if (shelf := self.get(key)) is None:
            shelf = self[key] = OrderedDict()
        shelf[item] = None

    def remove(self, key: Hashable, item: T) -> None:
        if (shelf := self.get(key)) is not None:
            shelf.pop(item, None)
            if not shelf:
                del self[key]


def one_each(candidates: Sequence[Iterable[T]]) -> list[T] | None:
    """A different item from each of these, if there is a way. It prefers early ones, and reads no more than it must."""
    sources = [iter(each) for each in candidates]
    passed: list[list[T]] = [[] for _ in sources]
    chooser: dict[T, int] = {}
    chosen: dict[int, T] = {}

    def spare(index: int) -> T | None:
        for item in sources[index]:
            passed[index].append(item)
            if item not in chooser:
                return item
        return None

    for newcomer in range(len(sources)):
        asked_by: dict[int, int | None] = {newcomer: None}
        for index in (line := [newcomer]):  # Those in its way are asked to make do with another.
            if (item := spare(index)) is not None:
                break
            for other in (chooser[taken] for taken in passed[index]):
                if other not in asked_by:
                    asked_by[other] = index
                    line.append(other)
        else:
            return None
        mover: int | None = index
        while mover is not None and item is not None:
            chooser[item] = mover
            chosen[mover], item, mover = item, chosen.get(mover), asked_by[mover]
    return [chosen[index] for index in range(len(sources))]
