"""Small machines, each of which shows one thing that an engine must get right."""

from collections import Counter, deque
from dataclasses import dataclass
from typing import Annotated, Final

from annotated_types import Interval

from geeg import Explore, Fresh, Machine, Sort, action, assumption, invariant, reachable, require


class Item(Sort): ...


class Clock(Machine):
    """Infinitely many states, and never stuck."""

    time: int = 0

    @action
    def tick(self) -> None:
        self.time += 1

    @invariant
    def positive(self) -> bool:
        return self.time >= 0


class ExploredClock(Clock):
    time: Annotated[int, Explore(0, 4)] = 0


class LateBug(ExploredClock):
    @invariant
    def early(self) -> bool:
        return self.time != 40


class Overflows(Machine):
    levels: dict[Item, Annotated[int, Interval(ge=0, le=2)]]

    def __init__(self) -> None:
        self.levels = {item: 0 for item in Item}

    @action
    def fill(self, item: Item) -> None:
        self.levels[item] += 1


@dataclass(frozen=True)
class Stamp:
    time: Annotated[int, Explore(0, 2)]


class Line(Machine):
    waiting: Annotated[deque[bool], Explore(0, 2)]
    last: Stamp | None = None

    @action
    def join(self, flag: bool) -> None:
        self.waiting.append(flag)

    @action
    def stamp(self) -> None:
        self.last = Stamp(0 if self.last is None else self.last.time + 1)

    @invariant
    def fine(self) -> bool:
        return len(self.waiting) >= 0


class Tokens(Machine):
    """A count of zero and a missing key are one state."""

    held: Counter[Item]

    @action
    def give(self, item: Item) -> None:
        require(self.held[item] == 0)
        self.held[item] += 1

    @action
    def take(self, item: Item) -> None:
        require(self.held[item] == 1)
        self.held[item] -= 1

    @invariant
    def small(self, item: Item) -> bool:
        return 0 <= self.held[item] <= 1


class TokensSeeZeros(Tokens):
    @invariant
    def sane(self, item: Item) -> bool:
        return item in self.held or self.held[item] == 0


class TokensTripOverZeros(Tokens):
    @invariant
    def no_zeros(self, item: Item) -> bool:
        return item not in self.held or self.held[item] > 0


class Shelf(Machine):
    items: set[Item]


class Shelves(Machine):
    """Parts and containers are replaced, moved and removed."""

    main: Shelf
    spare: dict[bool, Shelf]
    loose: set[Item]

    @action
    def put(self, item: Item) -> None:
        self.main.items.add(item)

    @action
    def renew(self) -> None:
        self.main = Shelf()

    @action
    def build(self, side: bool) -> None:
        require(side not in self.spare)
        self.spare[side] = Shelf()

    @action
    def stock(self, side: bool, item: Item) -> None:
        require(side in self.spare)
        self.spare[side].items.add(item)

    @action
    def scrap(self, side: bool) -> None:
        require(side in self.spare)
        self.loose = set(self.spare[side].items)
        del self.spare[side]

    @invariant
    def fine(self) -> bool:
        return all(item in self.loose for item in self.loose)


class Once(Machine):
    """It gets stuck after one step, and fails after two others."""

    n: Annotated[int, Interval(ge=0, le=3)] = 0

    @action
    def advance(self) -> None:
        require(self.n < 2)
        assert self.n == 0
        self.n = 1

    @action
    def finish(self) -> None:
        require(self.n == 0)
        self.n = 3


class Collector(Machine):
    items: set[Item]

    @action
    def add(self, item: Item) -> None:
        require(item not in self.items)
        self.items.add(item)

    @invariant
    def fine(self) -> bool:
        return all(item in self.items for item in self.items)

    @reachable
    def two(self) -> bool:
        return len(self.items) == 2


class Issuer(Machine):
    last: Item | None = None

    @action
    def issue(self, item: Fresh[Item]) -> None:
        assert item != self.last
        self.last = item


class Idle(Machine):
    """`ring` can never happen, though the invariant does not say why."""

    armed: bool = False
    items: set[Item]

    @action
    def add(self, item: Item) -> None:
        self.items.add(item)

    @action
    def ring(self) -> None:
        require(self.armed)
        self.armed = False

    @invariant
    def fine(self) -> bool:
        return all(item in self.items for item in self.items)


class Hopeful(Idle):
    @reachable
    def alarm(self) -> bool:
        return self.armed


class Disarmed(Idle):
    @invariant
    def safe(self) -> bool:
        return not self.armed


class NeedsFour(Collector):
    @action
    def celebrate(self) -> None:
        require(len(self.items) >= 4)


class Weak(Collector):
    """True, but only because `armed` stays false."""

    armed: bool = False
    rang: bool = False

    @action
    def ring(self) -> None:
        self.rang, self.armed = self.armed, False

    @invariant
    def quiet(self) -> bool:
        return not self.rang


class WeakAndFinite(Machine):
    armed: bool = False
    rang: bool = False

    @action
    def ring(self) -> None:
        self.rang, self.armed = self.armed, False

    @invariant
    def quiet(self) -> bool:
        return not self.rang


class Unchecked(Machine):
    lit: bool = False

    @action
    def flip(self) -> None:
        self.lit = not self.lit


class BadStart(Machine):
    size: Final[int]

    def __init__(self, size: int) -> None:
        self.size = size

    @assumption
    def natural(self) -> bool:
        return self.size >= 0

    @invariant
    def small(self) -> bool:
        return self.size < 2


class Password(Machine):
    inside: bool = False

    @action
    def say(self, word: str) -> None:
        self.inside = word == "sesame"

    @invariant
    def outside(self) -> bool:
        return not self.inside
