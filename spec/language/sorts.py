"""Sorts: identifier types that are finite, not empty, and of any size."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, ClassVar, Self, TypeVar
from weakref import _remove_dead_weakref, ref  # type: ignore[attr-defined]

from geeg.spec.language.errors import ModelError, span_of_class

S = TypeVar("S")

_universes: ContextVar[Mapping[Any, tuple[Any, ...]]] = ContextVar("universes", default={})  # noqa: B039


class _Entry(ref[Any]):
    """A place in a sort's table of values. A `WeakValueDictionary` works the same way, at twice the cost."""

    __slots__ = ("key", "table")
    key: Hashable
    table: dict[Hashable, "_Entry"]


def _forget(entry: _Entry, remove: Any = _remove_dead_weakref) -> None:
    """`remove` is a default, since a module's names may be gone when Python exits."""
    remove(entry.table, entry.key)  # One atomic step, which spares an entry that took its place.


class SortMeta(type):
    """Lets a model range over a sort."""

    _default: tuple[Any, ...]

    def __iter__(cls: type[S]) -> Iterator[S]:
        return iter(_universes.get().get(cls) or cls._default)  # type: ignore[attr-defined]

    def __len__(cls) -> int:
        return len(_universes.get().get(cls) or cls._default)

    def __bool__(cls) -> bool:
        return True


class Sort(metaclass=SortMeta):
    """An identifier type. `size` is its size for finite engines, and `ordered=True` adds `<`.

    Values are interned, so that comparing and hashing them never runs Python code.
    """

    __slots__ = ("__weakref__", "value")
    value: Any
    size: ClassVar[int]
    ordered: ClassVar[bool]
    _values: ClassVar[dict[Hashable, _Entry]]

    def __init_subclass__(cls, *, size: int = 3, ordered: bool = False) -> None:
        if type(size) is not int or size < 1:
            raise ModelError(f"{cls.__name__} has size {size!r}", span_of_class(cls), "A sort has at least 1 value.")
        cls.size, cls.ordered, cls._values = size, ordered, {}
        cls._default = tuple(cls(index) for index in range(size))

    def __new__(cls, value: Hashable) -> Self:
        table = cls._values
        entry = table.get(value)
        while entry is None or (self := entry()) is None:
            if entry is not None:
                _forget(entry)
            made = _blank(cls)
            _fill(made, value)
            entry = _Entry(made, _forget)
            entry.key, entry.table = value, table
            entry = table.setdefault(value, entry)  # Of two threads, one wins, and both give its value.
        return self  # type: ignore[no-any-return]

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a {type(self).__name__} cannot be changed")

    def __lt__(self, other: Self) -> bool:
        return bool(self.value < other.value) if self._ranks_with(other) else NotImplemented

    def __le__(self, other: Self) -> bool:
        return bool(self.value <= other.value) if self._ranks_with(other) else NotImplemented

    def __gt__(self, other: Self) -> bool:
        return bool(self.value > other.value) if self._ranks_with(other) else NotImplemented

    def __ge__(self, other: Self) -> bool:
        return bool(self.value >= other.value) if self._ranks_with(other) else NotImplemented

    def _ranks_with(self, other: object) -> bool:
        if type(other) is type(self) and not self.ordered:
            raise TypeError(f"{type(self).__name__} has no order: declare it with ordered=True")
        return type(other) is type(self)

    def __reduce__(self) -> tuple[type[Self], tuple[Any]]:
        return type(self), (self.value,)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.value!r})"


_blank, _fill = object.__new__, vars(Sort)["value"].__set__


@contextmanager
def universe(sorts: Mapping[Any, int | Iterable[Sort]]) -> Iterator[None]:
    """Within the block, each given sort has that many values, or exactly those values."""
    chosen = dict(_universes.get())
    for sort, values in sorts.items():
        chosen[sort] = tuple(map(sort, range(values)) if isinstance(values, int) else dict.fromkeys(values))
        if not chosen[sort] or any(type(value) is not sort for value in chosen[sort]):
            raise ValueError(f"the universe of {sort.__name__} needs at least one value, all of that sort")
    token = _universes.set(chosen)
    try:
        yield
    finally:
        _universes.reset(token)
