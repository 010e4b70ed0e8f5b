"""Containers that record each write as `(container, key, old)`, which `container._restore(key, old)` takes back.

They behave as the built-in containers do, and whatever is derived from one (a copy, a sum) is plain.
"""

from collections import Counter, deque
from collections.abc import Callable, Iterable
from enum import Enum, auto
from itertools import chain
from typing import Any, Self

from geeg.spec.language.state import ABSENT

Entry = tuple[Any, Any, Any]


class End(Enum):
    """The key of an entry that a queue or list wrote; an assignment's key is its index."""

    PUSHED = auto()
    PUSHED_LEFT = auto()
    POPPED = auto()
    POPPED_LEFT = auto()
    REWRITTEN = auto()


class Watched:
    __slots__ = ()
    _plain: Any
    _journal: list[Entry]

    def copy(self) -> Any:
        return self._plain(self)

    def __copy__(self) -> Any:
        return self.copy()

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self._plain, (self.copy(),)

    def __repr__(self) -> str:
        return repr(self.copy())


def _in_place(method: Callable[[Any, Any], None]) -> Any:
    def operator(self: Any, other: Any) -> Any:
        if not isinstance(other, set | frozenset):
            return NotImplemented
        method(self, other)
        return self

    return operator


class WatchedSet(Watched, set[Any]):
    """An entry's key is the item, and its old value says whether the item was there."""

    __slots__ = ("_followers", "_journal")
    _followers: dict[Any, Any]
    """Its indexes, once it has any."""
    _plain = set

    def _restore(self, item: Any, present: bool) -> None:
        (set.add if present else set.discard)(self, item)

    def add(self, item: Any) -> None:
        if item not in self:
            set.add(self, item)
            self._journal.append((self, item, False))

    def discard(self, item: Any) -> None:
        if item in self:
            self.remove(item)

    def remove(self, item: Any) -> None:
        set.remove(self, item)
        self._journal.append((self, frozenset(item) if isinstance(item, set) else item, True))

    def pop(self) -> Any:
        item = set.pop(self)
        self._journal.append((self, item, True))
        return item

    def clear(self) -> None:
        self.difference_update(self)

    def update(self, *others: Iterable[Any]) -> None:
        for other in others:
            for item in other:
                self.add(item)

    def difference_update(self, *others: Iterable[Any]) -> None:
        for other in others:
            for item in list(other) if other is self else other:
                self.discard(item)

    def intersection_update(self, *others: Iterable[Any]) -> None:
        self.difference_update(self - self.intersection(*others))

    def symmetric_difference_update(self, other: Iterable[Any]) -> None:
        for item in set(other):
            (self.remove if item in self else self.add)(item)

    __ior__ = _in_place(update)
    __isub__ = _in_place(difference_update)
    __iand__ = _in_place(intersection_update)
    __ixor__ = _in_place(symmetric_difference_update)


class WatchedDict(Watched, dict[Any, Any]):
    __slots__ = ("_followers", "_journal")
    _followers: dict[Any, Any]
    _plain: Any = dict

    def _restore(self, key: Any, old: Any) -> None:
        if old is ABSENT:
            dict.__delitem__(self, key)
        else:
            dict.__setitem__(self, key, old)

    def __setitem__(self, key: Any, value: Any) -> None:
        self._journal.append((self, key, self.get(key, ABSENT)))
        dict.__setitem__(self, key, value)

    def __delitem__(self, key: Any) -> None:
        self.pop(key)

    def pop(self, key: Any, default: Any = ABSENT, /) -> Any:
        if default is not ABSENT and key not in self:
            return default
        old = dict.pop(self, key)
        self._journal.append((self, key, old))
        return old

    def popitem(self) -> tuple[Any, Any]:
        key, old = dict.popitem(self)
        self._journal.append((self, key, old))
        return key, old

    def setdefault(self, key: Any, default: Any = None, /) -> Any:
        if key not in self:
            self[key] = default
        return self[key]

    def update(self, other: Any = (), /, **more: Any) -> None:
        for key, value in chain(dict(other).items() if hasattr(other, "keys") else other, more.items()):
            self[key] = value

    def clear(self) -> None:
        while self:
            self.popitem()

    def __ior__(self, other: Any) -> Self:  # type: ignore[misc]
        self.update(other)
        return self


class WatchedCounter(Counter[Any], WatchedDict):
    """`Counter` writes through the dict methods that come after it in this class's bases."""

    _plain = Counter
    copy = Watched.copy
    __repr__ = Watched.__repr__


def _rewriting(name: str) -> Any:
    def method(self: Any, *arguments: Any, **keywords: Any) -> Any:
        self._journal.append((self, End.REWRITTEN, list(self)))
        return getattr(self._plain, name)(self, *arguments, **keywords)

    return method


class WatchedSeq(Watched):
    """Writes at the ends, and to one index, cost O(1) to record. Any other records the whole sequence."""

    __slots__ = ()

    def _restore(self: Any, key: End | int, old: Any) -> None:
        plain: Any = deque if isinstance(self, deque) else list  # A snapshot applies this to plain copies too.
        if key is End.PUSHED:
            plain.pop(self)
        elif key is End.POPPED:
            plain.append(self, old)
        elif key is End.PUSHED_LEFT:
            plain.popleft(self)
        elif key is End.POPPED_LEFT:
            plain.appendleft(self, old)
        elif key is End.REWRITTEN:
            plain.clear(self)
            plain.extend(self, old)
        else:
            plain.__setitem__(self, key, old)

    def append(self, item: Any) -> None:
        self._plain.append(self, item)
        self._journal.append((self, End.PUSHED, item))

    def extend(self: Any, items: Iterable[Any]) -> None:
        for item in list(items) if items is self else items:
            self.append(item)

    def __iadd__(self, items: Iterable[Any]) -> Self:
        self.extend(items)
        return self

    def pop(self, *index: Any) -> Any:
        if index:
            return self._pop_at(*index)
        item = self._plain.pop(self)
        self._journal.append((self, End.POPPED, item))
        return item

    def __setitem__(self: Any, index: Any, item: Any) -> None:
        if isinstance(index, slice):
            self._set_slice(index, item)
        else:
            self._journal.append((self, index, self[index]))
            self._plain.__setitem__(self, index, item)

    _pop_at = _rewriting("pop")
    _set_slice = _rewriting("__setitem__")
    __delitem__ = _rewriting("__delitem__")
    __imul__ = _rewriting("__imul__")
    clear = _rewriting("clear")
    insert = _rewriting("insert")
    remove = _rewriting("remove")
    reverse = _rewriting("reverse")


class WatchedList(WatchedSeq, list[Any]):
    __slots__ = ("_journal",)
    _plain = list
    sort = _rewriting("sort")


class WatchedDeque(WatchedSeq, deque[Any]):
    __slots__ = ("_journal",)
    _plain = deque
    rotate = _rewriting("rotate")

    def appendleft(self, item: Any) -> None:
        deque.appendleft(self, item)
        self._journal.append((self, End.PUSHED_LEFT, item))

    def extendleft(self, items: Iterable[Any]) -> None:
        for item in list(items) if items is self else items:
            self.appendleft(item)

    def popleft(self) -> Any:
        item = deque.popleft(self)
        self._journal.append((self, End.POPPED_LEFT, item))
        return item

    def __add__(self, other: Any) -> Any:
        return deque(self) + other

    def __mul__(self, times: Any) -> Any:
        return deque(self) * times

    __rmul__ = __mul__


WATCHED: dict[type, Any] = {
    cls._plain: cls for cls in (WatchedSet, WatchedDict, WatchedCounter, WatchedList, WatchedDeque)
}
