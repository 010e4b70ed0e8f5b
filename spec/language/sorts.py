"""Sorts: identifier types that are finite, not empty, and of any size."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import total_ordering
from threading import Lock
from typing import Any, ClassVar, Self, TypeVar
from weakref import WeakValueDictionary

from geeg.spec.language.errors import ModelError, span_of_class

S = TypeVar("S")

_universes: ContextVar[Mapping[Any, tuple[Any, ...]]] = ContextVar("universes", default={})  # noqa: B039
_interning = Lock()


class SortMeta(type):
    """Lets a model range over a sort."""

    _default: tuple[Any, ...]

    def __iter__(cls: type[S]) -> Iterator[S]:
        return iter(_universes.get().get(cls) or cls._default)  # type: ignore[attr-defined]

    def __len__(cls) -> int:
        return len(_universes.get().get(cls) or cls._default)

    def __bool__(cls) -> bool:
        return True


@total_ordering
class Sort(metaclass=SortMeta):
    """An identifier type. `size` is its size for finite engines, and `ordered=True` adds `<`.

    Values are interned, so that comparing and hashing them never runs Python code.
    """

    __slots__ = ("__weakref__", "value")
    value: Any
    size: ClassVar[int]
    ordered: ClassVar[bool]
    _values: ClassVar[WeakValueDictionary[Hashable, Any]]

    def __init_subclass__(cls, *, size: int = 3, ordered: bool = False) -> None:
        if type(size) is not int or size < 1:
            raise ModelError(f"{cls.__name__} has size {size!r}", span_of_class(cls), "A sort has at least 1 value.")
        cls.size, cls.ordered, cls._values = size, ordered, WeakValueDictionary()
        cls._default = tuple(cls(index) for index in range(size))

    def __new__(cls, value: Hashable) -> Self:
        with _interning:
            self: Self | None = cls._values.get(value)
            if self is None:
                self = cls._values[value] = object.__new__(cls)
                object.__setattr__(self, "value", value)
        return self

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a {type(self).__name__} cannot be changed")

    def __lt__(self, other: Self) -> bool:
        if type(other) is not type(self):
            return NotImplemented
        if not self.ordered:
            raise TypeError(f"{type(self).__name__} has no order: declare it with ordered=True")
        return bool(self.value < other.value)

    def __reduce__(self) -> tuple[type[Self], tuple[Any]]:
        return type(self), (self.value,)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.value!r})"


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
