"""The limit on a costly analysis. It counts steps of work, so a net gives the same answer on every machine."""

from collections.abc import Iterable
from math import inf
from time import monotonic
from typing import Final, Generic, NamedTuple, TypeVar

T = TypeVar("T")

STEPS: Final = 150_000
"""At an effort of 1. A step takes about a microsecond."""


class CutShort(Exception):
    """Its text says which limit was reached."""


class Budget:
    def __init__(self, effort: float, timeout: float | None = None) -> None:
        self._left = effort * STEPS
        self._deadline = inf if timeout is None else monotonic() + timeout

    def spend(self, steps: float) -> None:
        self._left -= steps
        if self._left < 0:
            raise CutShort("its limit of effort was reached")
        if monotonic() > self._deadline:
            raise CutShort("the time limit was reached")


class Found(NamedTuple, Generic[T]):
    """Each item is right, even if the search was cut short."""

    items: tuple[T, ...]
    stopped: str = ""
    """Empty if there are no others, and else the limit that was reached."""


def gathered(search: Iterable[T]) -> Found[T]:
    items: list[T] = []
    try:
        for item in search:
            items.append(item)
    except CutShort as cut:
        return Found(tuple(items), str(cut))
    return Found(tuple(items))
