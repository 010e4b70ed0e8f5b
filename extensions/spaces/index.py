"""A space's free tuples and waiting claims, under the same keys. Each shape of template is indexed at its first use."""

from collections import Counter
from collections.abc import Iterator
from heapq import merge
from itertools import count, takewhile
from typing import Final

from geeg.extensions.spaces.keeper import Claim
from geeg.extensions.spaces.shelves import Shelves, one_each
from geeg.extensions.spaces.tuples import Fields, Key, Shape, Wish

MAX_IDLE_SHAPES: Final = 32
"""A write costs a little for each shape that has its number of fields."""


class Index:
    def __init__(self) -> None:
        self._free: dict[int, Fields] = {}
        self._tuples: dict[int, dict[Shape, Shelves[int]]] = {}
        """By the number of fields. The shape that was used last is last."""
        self._claims = Shelves[tuple[int, Claim]]()
        self._wanted = Counter[Shape]()
        self._wishes: dict[Claim, tuple[int, Wish]] = {}
        self._turns = count()

    def add(self, number: int, data: bytes, *, is_back: bool = False) -> None:
        fields = self._free[number] = Fields(data)
        for key, shelves in self._keys(fields):
            shelves.put(key, number)
            if is_back:
                older = list(takewhile(number.__gt__, shelves[key]))
                for each in (number, *reversed(older)):
                    shelves[key].move_to_end(each, last=False)

    def remove(self, number: int) -> None:
        for key, shelves in self._keys(self._free.pop(number)):
            shelves.remove(key, number)

    def _keys(self, fields: Fields) -> Iterator[tuple[Key, Shelves[int]]]:
        for shape, shelves in self._tuples.get(len(fields), {}).items():
            if key := fields.key(shape):
                yield key, shelves

    def find(self, wish: Wish) -> list[int] | None:
        return one_each([self._shelves(key[0]).get(key, ()) for key in wish.templates])

    def _shelves(self, shape: Shape) -> Shelves[int]:
        shapes = self._tuples.setdefault(len(shape), {})
        if (shelves := shapes.pop(shape, None)) is None:
            for idle in [each for each in shapes if each not in self._wanted][:-MAX_IDLE_SHAPES]:
                del shapes[idle]
            shelves = Shelves()
            for number in sorted(self._free):
                if key := self._free[number].key(shape):
                    shelves.put(key, number)
        shapes[shape] = shelves
        return shelves

    def park(self, claim: Claim, wish: Wish) -> None:
        turn = next(self._turns)
        self._wishes[claim] = turn, wish
        for key in wish.templates:
            self._wanted[key[0]] += 1
            self._shelves(key[0])
            self._claims.put((key, wish.takes), (turn, claim))

    def unpark(self, claim: Claim) -> None:
        if claim in self._wishes:
            turn, wish = self._wishes.pop(claim)
            for key in wish.templates:
                self._claims.remove((key, wish.takes), (turn, claim))
                self._wanted[key[0]] -= 1
                if not self._wanted[key[0]]:
                    del self._wanted[key[0]]

    def satisfied(self, number: int, *, takes: bool) -> Iterator[tuple[Claim, list[int]]]:
        """The waiting reads or takes that could use this tuple and can now be answered, the longest wait first."""
        if number in self._free and self._claims:
            shelves = [self._claims.get((key, takes), ()) for key, _ in self._keys(self._free[number])]
            for _, claim in merge(*shelves):
                if found := self.find(self._wishes[claim][1]):
                    yield claim, found
