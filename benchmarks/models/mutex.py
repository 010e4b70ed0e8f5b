"""Mutual exclusion by asking every peer (Ricart and Agrawala, 1981). `--bound` limits the tickets."""

from dataclasses import dataclass
from typing import Final

from geeg import Fifo, Network, Node, Port, Sort, action, handler, invariant, require


class Id(Sort, ordered=True): ...


@dataclass(frozen=True)
class Request:
    ticket: int


@dataclass(frozen=True)
class Reply: ...


class Peer(Node[Id]):
    """Replies at once to a request that is ahead of its own, and to the others when it leaves."""

    others: Final[frozenset[Id]]
    out: Port[Id, Request | Reply]
    highest: int = 0
    ticket: int | None = None
    inside: bool = False
    awaited: set[Id]
    deferred: set[Id]

    def __init__(self, me: Id, others: frozenset[Id]) -> None:
        super().__init__(me)
        self.others = others

    @action
    def ask(self) -> None:
        require(self.ticket is None)
        self.highest += 1
        self.ticket = self.highest
        self.awaited = set(self.others)
        for other in self.others:
            self.out.send(other, Request(self.highest))

    @handler
    def consider(self, source: Id, request: Request) -> None:
        self.highest = max(self.highest, request.ticket)
        if self.ticket is not None and (self.ticket, self.me) < (request.ticket, source):
            self.deferred.add(source)
        else:
            self.out.send(source, Reply())

    @handler
    def count(self, source: Id, reply: Reply) -> None:
        self.awaited.remove(source)

    @action
    def enter(self) -> None:
        require(self.ticket is not None and not self.awaited and not self.inside)
        self.inside = True

    @action
    def leave(self) -> None:
        require(self.inside)
        self.inside = False
        self.ticket = None
        for other in self.deferred:
            self.out.send(other, Reply())
        self.deferred.clear()


class Mutex(Network):
    peers: dict[Id, Peer]
    wire: Fifo[Id, Request | Reply]

    def __init__(self) -> None:
        self.peers = {p: Peer(p, frozenset(Id) - {p}) for p in Id}

    @invariant
    def exclusive(self, p: Id, q: Id) -> bool:
        return p == q or not (self.peers[p].inside and self.peers[q].inside)

    @invariant
    def the_deferred_are_waiting(self, p: Id) -> bool:
        return all(p in self.peers[q].awaited for q in self.peers[p].deferred)
