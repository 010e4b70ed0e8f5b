"""Puzzles, whose solutions are counterexamples."""

from enum import Enum, auto
from typing import Annotated, Literal

from annotated_types import Interval

from geeg import Machine, action, invariant, require


class Cargo(Enum):
    WOLF = auto()
    GOAT = auto()
    CABBAGE = auto()


class Bank(Enum):
    NEAR = auto()
    FAR = auto()

    @property
    def opposite(self) -> "Bank":
        return Bank.FAR if self is Bank.NEAR else Bank.NEAR


MEALS = [{Cargo.WOLF, Cargo.GOAT}, {Cargo.GOAT, Cargo.CABBAGE}]


class River(Machine):
    on: dict[Bank, set[Cargo]]
    boat: Bank = Bank.NEAR

    def __init__(self) -> None:
        self.on = {Bank.NEAR: set(Cargo), Bank.FAR: set()}

    @action
    def cross(self, cargo: Cargo | None) -> None:
        here, there = self.on[self.boat], self.on[self.boat.opposite]
        load = set() if cargo is None else {cargo}
        require(load.issubset(here) and not any(meal <= here - load for meal in MEALS))
        here -= load
        there |= load
        self.boat = self.boat.opposite

    @invariant
    def unsolved(self) -> bool:
        return len(self.on[Bank.FAR]) < len(Cargo)


Peg = Literal[0, 1, 2]


class Hanoi(Machine):
    pegs: list[list[int]]

    def __init__(self) -> None:
        self.pegs = [list(range(3, 0, -1)), [], []]

    @action
    def move(self, source: Peg, target: Peg) -> None:
        require(source != target and self.pegs[source])
        require(not self.pegs[target] or self.pegs[target][-1] > self.pegs[source][-1])
        self.pegs[target].append(self.pegs[source].pop())

    @invariant
    def unsolved(self) -> bool:
        return self.pegs[2] != [3, 2, 1]


Cell = Annotated[int, Interval(ge=0, le=2)]
MOVES = ((0, 1), (1, 0), (0, -1), (-1, 0))


class LightsOut(Machine):
    lit: frozenset[tuple[int, int]] = frozenset({(0, 0), (0, 1), (1, 0), (2, 2), (1, 2), (2, 1)})

    @action
    def press(self, row: Cell, column: Cell) -> None:
        touched = {(row, column)}
        for down, right in MOVES:
            r, c = row + down, column + right
            if 0 <= r < 3 and c in range(3):
                touched.add((r, c))
        self.lit ^= frozenset(touched)

    @invariant
    def unsolved(self) -> bool:
        return bool(self.lit)


MINUTES = {"ann": 1, "bob": 2, "cy": 5}


class Torch(Machine):
    across: set[str]
    torch_is_across: bool = False
    spent: int = 0

    @action
    def walk(self, a: str, b: str) -> None:
        party = {a, b}
        require(all(who in MINUTES and (who in self.across) == self.torch_is_across for who in party))
        time = max(MINUTES[who] for who in party)
        require(self.spent + time <= 8)
        self.across.symmetric_difference_update(party)
        self.torch_is_across ^= True
        self.spent += time

    @invariant
    def unsolved(self) -> bool:
        return self.across != set(MINUTES)
