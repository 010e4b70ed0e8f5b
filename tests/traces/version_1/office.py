"""A model with a bug and with every type of the language. The traces beside it must stay as they were saved."""

from collections import Counter, deque
from dataclasses import dataclass
from enum import Enum
from typing import Final

from geeg import Cycle, Machine, Sort, action, invariant, require


class Room(Sort, size=1): ...


class Colour(Enum):
    RED = 1


@dataclass(frozen=True)
class Letter:
    tag: Colour
    body: bytes
    to: Room | None


class Shelf(Machine):
    marks: list[int]
    path: tuple[Room, ...] = ()


class Office(Machine):
    ring: Final[Cycle[Room]]
    queue: deque[Letter]
    counts: Counter[str]
    seen: set[tuple[bool, int]]
    last: frozenset[Room] | None = None
    parts: dict[Room, Shelf]

    def __init__(self, ring: Cycle[Room]) -> None:
        self.ring = ring
        self.parts = {room: Shelf() for room in Room}

    @action
    def post(self, letter: Letter, room: Room, word: str) -> None:
        require(letter.to == room and letter.body == b"\xff" and word == "é")
        self.queue.append(letter)
        self.counts[word] += 1
        self.seen.add((True, 2**70))
        self.parts[room].marks.append(1)

    @invariant
    def quiet(self) -> bool:
        return not self.queue
