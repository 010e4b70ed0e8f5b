"""Mutual exclusion by logical clocks (Lamport, 1978).

With 3 processes and clocks up to 6 it has 724,274 states, as does Stephan Merz's `LamportMutex` in the
tlaplus/Examples repository, whose behaviour it follows.
"""

from dataclasses import dataclass
from typing import Annotated, Final

from geeg import Explore, Fifo, Network, Node, Port, Sort, action, handler, invariant, reachable, require


class Id(Sort, ordered=True): ...


Time = Annotated[int, Explore(1, 6)]


@dataclass(frozen=True)
class Request:
    time: Time


@dataclass(frozen=True)
class Ack: ...


@dataclass(frozen=True)
class Release: ...


Message = Request | Ack | Release


class Process(Node[Id]):
    """Enters once all the others have acknowledged its request, and it knows of no earlier one."""

    others: Final[frozenset[Id]]
    out: Port[Id, Message]
    clock: Time = 1
    requests: dict[Id, Time]  # The open requests that it knows of, its own among them.
    acks: set[Id]
    inside: bool = False

    def __init__(self, me: Id, others: frozenset[Id]) -> None:
        super().__init__(me)
        self.others = others

    def broadcast(self, message: Message) -> None:
        for other in self.others:
            self.out.send(other, message)

    @action
    def request(self) -> None:
        require(self.me not in self.requests)
        self.requests[self.me] = self.clock
        self.broadcast(Request(self.clock))

    @action
    def enter(self) -> None:
        """Ids break a tie between two requests with the same time."""
        require(not self.inside and self.me in self.requests and self.acks == self.others)
        mine = (self.requests[self.me], self.me)
        require(all(mine <= (time, process) for process, time in self.requests.items()))
        self.inside = True

    @action
    def leave(self) -> None:
        require(self.inside)
        self.inside = False
        del self.requests[self.me]
        self.acks.clear()
        self.broadcast(Release())

    @handler
    def note_request(self, source: Id, request: Request) -> None:
        self.requests[source] = request.time
        self.clock = max(self.clock, request.time) + 1
        self.out.send(source, Ack())

    @handler
    def note_ack(self, source: Id, ack: Ack) -> None:
        self.acks.add(source)

    @handler
    def note_release(self, source: Id, release: Release) -> None:
        del self.requests[source]


class LamportMutex(Network):
    """The wire must keep order, so that an ack cannot overtake its sender's earlier request."""

    processes: dict[Id, Process]
    wire: Fifo[Id, Message]

    def __init__(self) -> None:
        self.processes = {p: Process(p, frozenset(Id) - {p}) for p in Id}

    @invariant
    def mutual_exclusion(self, p: Id, q: Id) -> bool:
        return p == q or not (self.processes[p].inside and self.processes[q].inside)

    @invariant
    def at_most_three_in_flight(self, p: Id, q: Id) -> bool:
        return sum(packet.source == p and packet.to == q for packet in self.wire) <= 3

    @reachable
    def one_enters_while_another_waits(self, p: Id) -> bool:
        return self.processes[p].inside and len(self.processes[p].requests) > 1
