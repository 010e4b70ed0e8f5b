"""Markings, and the error for a net that cannot be used."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, Final, NoReturn, TypeAlias, TypeVar

V = TypeVar("V")

Tokens: TypeAlias = str | Iterable[str] | Mapping[str, int]
"""One place, several places with a token for each mention, or a count for each place."""

MAX_TOKENS: Final = 10**18
"""The most for one weight, or for one place of a given marking."""


class NetError(ValueError):
    """A net is not well formed, or a file does not hold one."""

    def __init__(self, reason: str, line: int | None = None, file: str = "") -> None:
        super().__init__(reason, line, file)
        self.reason, self.line, self.file = reason, line, file

    def __str__(self) -> str:
        where = (
            f"{self.file}:{self.line}" if self.file and self.line else f"line {self.line}" if self.line else self.file
        )
        return f"{where}: {self.reason}" if where else self.reason


class Table(dict[str, V]):
    """A dict that never changes, so it has a hash."""

    __slots__ = ()

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (dict(self),)

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError("a net and its markings never change: make a new one")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse


class Marking(Table[int]):
    """Tokens by place. An empty place is left out, and reads as 0."""

    __slots__ = ()

    def __init__(self, tokens: Tokens = ()) -> None:
        if isinstance(tokens, str):
            tokens = {tokens: 1}
        elif not isinstance(tokens, dict | Mapping):
            tokens = Counter(iter(tokens))
        for place, count in tokens.items():
            if type(count) is not int or count < 0:
                raise NetError(f"{place!r} has {count!r} tokens, which is not a whole number from 0 up")
        super().__init__({place: count for place, count in tokens.items() if count})

    def __missing__(self, place: str) -> int:
        return 0

    def covers(self, other: Mapping[str, int]) -> bool:
        return all(self[place] >= count for place, count in other.items())
