"""Models that each lean on one part of the compiled explorer."""

from collections import Counter, deque
from dataclasses import dataclass
from typing import Annotated

from annotated_types import Interval

from geeg import (
    Cycle,
    Duplicating,
    Explore,
    Fifo,
    Fresh,
    Lossy,
    LossyFifo,
    Machine,
    Network,
    Node,
    Port,
    Sort,
    Unordered,
    action,
    handler,
    invariant,
    opaque,
    reachable,
    refuse,
    require,
)


class Id(Sort, ordered=True): ...


class Odometer(Machine):
    """Both fields outgrow several guesses, in opposite directions."""

    up: Annotated[int, Interval(ge=0, lt=2**64)] = 0
    down: Annotated[int, Explore(-(2**70), 2**63)] = 0

    @action
    def turn(self) -> None:
        require(self.up < 70_000)
        self.up += 1
        self.down -= 3

    @invariant
    def geared(self) -> bool:
        return self.down == -3 * self.up


class Hoard(Machine):
    """A queue, a set and a total map that change their shapes only after a long calm."""

    time: int = 0
    queue: deque[int]
    seen: set[int]
    marks: dict[Id, bool]

    def __init__(self) -> None:
        self.marks = {i: False for i in Id}

    @action
    def tick(self, keep: bool) -> None:
        require(self.time < 309)
        self.time += 1
        if self.time > 300 and keep:
            self.queue.appendleft(self.time)
            self.seen.add(self.time * 1000)

    @action
    def forget(self, i: Id) -> None:
        require(self.time == 309 and i in self.marks)
        del self.marks[i]

    @invariant
    def alike(self) -> bool:
        return {n * 1000 for n in self.queue} == self.seen


class Doubler(Machine):
    """It would come back to 0 in 64 bits."""

    n: int = 1

    @action
    def double(self) -> None:
        require(self.n < 2**70)
        self.n *= 2

    @invariant
    def positive(self) -> bool:
        return self.n > 0


class Tally(Machine):
    """Its claim tells a zero from a missing key, and `==` does not."""

    counts: Counter[Id]

    @action
    def change(self, i: Id, up: bool) -> None:
        require(self.counts[i] < 3 if up else self.counts[i] > 0)
        self.counts[i] += 1 if up else -1

    @invariant
    def few(self) -> bool:
        return len(self.counts) <= len(Id)


@dataclass(frozen=True)
class Seal:
    text: str
    digits: tuple[int, ...]


@opaque
def sealed(n: int, text: str) -> Seal:
    return Seal((text + str(n))[-2:], tuple(int(digit) for digit in str(n * 37)))


@opaque
def collatz(n: int) -> int:
    return n // 2 if n % 2 == 0 else 3 * n + 1


class Notary(Machine):
    n: int = 27
    seal: Seal | None = None

    @action
    def advance(self) -> None:
        self.n = collatz(self.n)

    @action
    def stamp(self) -> None:
        require(self.n % 5 == 0 and (self.seal is None or self.seal.digits[0] != 1))
        self.seal = sealed(self.n, "" if self.seal is None else self.seal.text)

    @invariant
    def positive(self) -> bool:
        return self.n > 0

    @reachable
    def home(self) -> bool:
        return self.n == 1


@opaque
def inverse(n: int) -> int:
    return 100 // (n - 50)


class Divider(Machine):
    n: int = 0

    @action
    def advance(self) -> None:
        self.n += 1
        assert inverse(self.n) != 1000


class Relay(Machine):
    ring: Cycle[Id]
    holder: Id
    passed: set[Id]

    def __init__(self, ring: Cycle[Id], first: Id) -> None:
        self.ring, self.holder = ring, first

    @action
    def hand_on(self, skipped: Id) -> None:
        following = self.ring.after(self.holder)
        require(not self.ring.between(self.holder, skipped, following))
        self.passed.add(self.holder)
        self.holder = following

    @invariant
    def moved(self) -> bool:
        return self.ring.after(self.holder) != self.holder


class Tickets(Machine):
    """It is stuck only for want of Fresh values, which is no deadlock."""

    sold: list[Id]

    @action
    def sell(self, ticket: Fresh[Id]) -> None:
        self.sold.append(ticket)


class Stray(Machine):
    """Two of its initial states are beyond its limits."""

    level: Annotated[int, Explore(0, 2)]
    turns: Annotated[int, Explore(0, 3)] = 0

    def __init__(self, level: Annotated[int, Interval(ge=1, le=4)]) -> None:
        self.level = level

    @action
    def turn(self) -> None:
        self.turns += 1

    @action
    def sink(self) -> None:
        self.level -= 1

    @invariant
    def low(self) -> bool:
        return self.level < 5


class Cliff(Machine):
    """At depth 6, most states have a step that fails, and one breaks the invariant, which is a step shorter."""

    path: list[Id]

    @action
    def walk(self, i: Id) -> None:
        assert len(self.path) < 6
        self.path.append(i)

    @invariant
    def wavers(self) -> bool:
        return len(self.path) < 6 or any(i != max(Id) for i in self.path)


class Trap(Cliff):
    """The same, with a deadlock in place of the invariant."""

    @action
    def walk(self, i: Id) -> None:
        require(len(self.path) < 6 or any(j != max(Id) for j in self.path))
        super().walk(i)

    @invariant
    def wavers(self) -> bool:
        return len(self.path) >= 0


Digit = Annotated[int, Interval(ge=0, le=9)]


@dataclass(frozen=True)
class Order:
    buyer: Id
    price: Digit
    amount: Digit


class Market(Machine):
    """`fill` draws its order from the book, which also holds one that is outside the parameter's type."""

    book: set[Order | None]
    spent: Digit = 0

    def __init__(self) -> None:
        self.book = {None}

    @action
    def place(self, buyer: Id) -> None:
        require(len(self.book) < 3)
        self.book.add(Order(buyer, self.spent, len(self.book)))

    @action
    def fill(self, buyer: Id, price: Annotated[int, Interval(ge=0, le=4)], amount: Digit) -> None:
        require(Order(buyer, price, amount) in self.book and self.spent < 7)
        self.book.remove(Order(buyer, price, amount))
        self.spent += amount


class Haystack(Machine):
    """Far too many states, and a bug 400 steps deep."""

    straws: set[tuple[Id, Id, Id, bool]]
    days: int = 0

    @action
    def toss(self, a: Id, b: Id, c: Id, d: bool) -> None:
        if (a, b, c, d) in self.straws:
            self.straws.remove((a, b, c, d))
        else:
            self.straws.add((a, b, c, d))

    @action
    def sleep(self) -> None:
        self.days += 1

    @invariant
    def young(self) -> bool:
        return self.days < 400


@dataclass(frozen=True)
class Ball:
    hits: int


class Player(Node[Id]):
    out: Port[Id, Ball]
    served: bool = False

    @action
    def serve(self, to: Id) -> None:
        require(not self.served and to != self.me)
        self.served = True
        self.out.send(to, Ball(0))

    @handler
    def hit(self, source: Id, ball: Ball) -> None:
        if ball.hits < 2:
            self.out.send(source, Ball(ball.hits + 1))


class Overtaking(Fifo[Id, Ball]):
    """It offers more than the head of a lane."""

    def offers(self, source: Id, to: Id, message: Ball) -> bool:
        return message in self.lanes[source, to, None]

    def take(self, source: Id, to: Id, message: Ball) -> None:
        lane = self.lanes[source, to, None]
        self.lanes[source, to, None] = deque(ball for ball in lane if ball != message)


class OverFifo(Network):
    players: dict[Id, Player]
    wire: Fifo[Id, Ball]


class OverLossyFifo(Network):
    players: dict[Id, Player]
    wire: LossyFifo[Id, Ball]


class OverUnordered(Network):
    players: dict[Id, Player]
    wire: Unordered[Id, Ball]


class OverLossy(Network):
    players: dict[Id, Player]
    wire: Lossy[Id, Ball]


class OverDuplicating(Network):
    players: dict[Id, Player]
    wire: Duplicating[Id, Ball]


class OverOvertaking(Network):
    players: dict[Id, Player]
    wire: Overtaking


@opaque
def vetted(n: int) -> None:
    assert n < 50


@opaque
def share(n: int, *, among: int) -> int:
    return n // among


@opaque
def half(n: int) -> int:
    return n // 2 if n < 50 else n / 2


@dataclass(frozen=True)
class Spin(Ball):
    top: bool = True


@opaque
def struck(n: int) -> Ball:
    return Ball(0) if n < 50 else Spin(0)


class Counting(Machine):
    """Each of its subclasses fails in step 50 or 51, in a way that a compiler could miss."""

    n: int = 0

    @action
    def advance(self) -> None:
        require(self.n < 60)
        self.n += 1


class CallsForNothing(Counting):
    @invariant
    def vet(self) -> bool:
        vetted(self.n)
        return True


class RaisesBeforeItsGuard(Counting):
    chosen: set[Digit]

    @action
    def split(self, among: Digit) -> None:
        require(self.n == 50)
        part = share(self.n, among=among)
        require(among in self.chosen and part > 0)


class GetsAFloat(Counting):
    @invariant
    def whole(self) -> bool:
        return 2 * half(self.n) + self.n % 2 == self.n


class GetsASubclass(Counting):
    @invariant
    def plain(self) -> bool:
        return struck(self.n) == Ball(0)


class RaisesAfterItsWitness(Counting):
    @reachable
    def early(self) -> bool:
        return 100 // (50 - self.n) > 0


class Cellar(Machine):
    floors: set[Annotated[int, Interval(le=-3)]]
    day: int = 0

    @action
    def dig(self) -> None:
        self.day += 1
        if self.day == 5:
            self.floors.add(-4)


class Lottery(Machine):
    """One of its many starts fails."""

    ticket: int

    def __init__(self, a: Digit, b: Digit, c: Digit, d: Digit) -> None:
        require(a == 7)
        self.ticket = 100 * b + 10 * c + d

    @action
    def draw(self) -> None:
        assert self.ticket != 777


class Huge(Machine):
    n: int = 2**40

    @invariant
    def negative(self) -> bool:
        return self.n * self.n < 0


@dataclass(frozen=True)
class Batch:
    sender: Id
    entries: tuple[Digit, ...]


class Journaller(Machine):
    """It draws a record with a sequence from a set, under guards of several forms."""

    sent: set[Batch]
    log: tuple[Digit, ...] = ()

    @action
    def send(self, sender: Id) -> None:
        require(len(self.sent) < 2)
        self.sent.add(Batch(sender, (*self.log, len(self.log))))

    @action
    def accept(self, batch: Batch, marks: dict[Id, bool]) -> None:
        require(len(self.log) < 3 and len(marks) == 1)
        if batch not in self.sent:
            refuse()
        self.sent.remove(batch)
        self.log = batch.entries


class Talker(Node[Id]):
    out: Port[Id, Ball]
    said: bool = False

    @action
    def say(self) -> None:
        require(not self.said)
        self.said = True
        self.out.send(self.me, Ball(99))

    @handler
    def hear(self, source: Id, ball: Ball) -> None:
        self.said = False


class LosesAnything(Network):
    talkers: dict[Id, Talker]
    wire: Lossy[Id, Ball]

    @invariant
    def never_lost(self, i: Id) -> bool:
        return not self.talkers[i].said or any(packet.to == i for packet in self.wire)


class WordCount(Machine):
    """Its keys have room for more texts than there are."""

    counts: Counter[str]

    @action
    def count(self, word: str) -> None:
        self.counts[word] += 1

    @invariant
    def rare(self) -> bool:
        return self.counts["a"] < 4


class Outsider(Machine):
    """Each step leads to an initial state, which is beyond the limits."""

    level: Annotated[int, Explore(0, 1)] = 2
    side: bool

    def __init__(self, side: bool) -> None:
        self.side = side

    @action
    def turn(self) -> None:
        self.side = not self.side
        assert self.level == 2
