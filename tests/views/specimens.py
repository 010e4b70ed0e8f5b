"""Models for the views, and text that must stay text."""

from collections import defaultdict, deque
from dataclasses import dataclass
from typing import Annotated, Final

from annotated_types import Interval

from geeg import (
    Duplicating,
    Fifo,
    Lossy,
    LossyFifo,
    Machine,
    Network,
    Node,
    Port,
    Refinement,
    Sort,
    Unordered,
    action,
    handler,
    invariant,
    require,
    view,
)

HOSTILE = [
    "<script>alert(1)</script>",
    "\"'><img src=x onerror=alert(1)>&amp;",
    "two\nlines\x00\x1b\u202e\ud800",
    "$x$ \\(y\\) ]]></style></svg>",
    "税务局 مصلحة налоги",
]


class Id(Sort, size=2): ...


class Tally(Machine):
    limit: Final[Annotated[int, Interval(ge=1, le=2)]]
    count: int = 0

    def __init__(self, limit: Annotated[int, Interval(ge=1, le=2)]) -> None:
        self.limit = limit

    @action
    def add(self) -> int:
        require(self.count <= self.limit, "it is full")
        self.count += 1
        return self.count

    @action
    def clear(self) -> None:
        require(self.count)
        self.count = 0

    @invariant
    def within_the_limit(self) -> bool:
        return self.count <= self.limit


class Seats(Machine):
    taken: set[Id]

    @action
    def sit(self, who: Id) -> None:
        require(who not in self.taken)
        self.taken.add(who)


class Line(Machine):
    line: deque[Id]

    @action
    def sit(self, who: Id) -> None:
        require(who not in self.line)
        self.line.append(who)


class LineIsSeats(Refinement[Seats, Line]):
    @view
    def taken(self) -> set[Id]:
        return set(self.concrete.line)


class Loose(Machine):
    """Outside the language: no journal can undo its writes."""

    seen: defaultdict[Id, int]

    def __init__(self) -> None:
        self.seen = defaultdict(int)

    @action
    def see(self, who: Id) -> None:
        require(sum(self.seen.values()) < 1)
        self.seen[who] += 1


@dataclass(frozen=True)
class Ping:
    words: str


class Peer(Node[Id]):
    out: Port[Id, Ping]
    heard: int = 0

    @action
    def ping(self, to: Id, words: str) -> None:
        self.out.send(to, Ping(words))

    @handler
    def hear(self, source: Id, ping: Ping) -> None:
        self.heard += 1


class Peers(Network):
    peers: dict[Id, Peer]
    wire: Fifo[Id, Ping]

    @invariant
    def quiet(self, peer: Id) -> bool:
        return self.peers[peer].heard < 2


class Repeating(Peers):
    wire: Duplicating[Id, Ping]


class Shuffling(Peers):
    wire: Unordered[Id, Ping]


class Losing(Peers):
    wire: Lossy[Id, Ping]


class LosingInOrder(Peers):
    wire: LossyFifo[Id, Ping]


def shouting(words):
    """A machine with these words in its name, its state, a call, and the message of its failure."""

    class Shouting(Machine):
        said: dict[str, str]
        example_values = (words,)

        @action
        def say(self, text: str) -> None:
            self.said[text] = text
            assert text != words, words

    Shouting.__name__ = words.replace("\0", "").replace("\ud800", "")
    return Shouting
