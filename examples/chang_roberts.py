"""An election on a ring in which only some peers stand, and the least of those wins (Chang and Roberts, 1979).

With 3 peers it has 137 states, as does Stephan Merz's `ChangRoberts` in the tlaplus/Examples repository, whose
behaviour it follows. There too the ids rise along the ring; `ring_election.py` covers rings in any order.
"""

from enum import Enum, auto
from typing import Final

from geeg import Network, Node, Port, Sort, Unordered, action, handler, hold, invariant, reachable, require


class Id(Sort, ordered=True): ...


class Standing(Enum):
    CANDIDATE = auto()
    LOST = auto()
    WON = auto()


class Peer(Node[Id]):
    """A candidate drops greater ids and gives way to a lesser one. A peer that has lost passes everything on."""

    successor: Final[Id]
    stands: Final[bool]
    out: Port[Id, Id]
    standing: Standing
    awake: bool = False

    def __init__(self, me: Id, successor: Id, stands: bool) -> None:
        super().__init__(me)
        self.successor = successor
        self.stands = stands
        self.standing = Standing.CANDIDATE if stands else Standing.LOST

    @action
    def wake(self) -> None:
        require(not self.awake)
        self.awake = True
        if self.stands:
            self.out.send(self.successor, self.me)

    @handler
    def consider(self, source: Id, candidate: Id) -> None:
        if not self.awake:
            hold()
        if self.standing is Standing.LOST or candidate < self.me:
            self.standing = Standing.LOST
            self.out.send(self.successor, candidate)
        elif candidate == self.me:
            self.standing = Standing.WON


def after(p: Id) -> Id:
    return min((q for q in Id if q > p), default=min(Id))


def between(start: Id, p: Id, end: Id) -> bool:
    """Whether the way from `start` to `end` goes through `p`. From an id to itself, it goes all the way round."""
    return start < p < end if start < end else p > start or p < end


class ChangRoberts(Network):
    """Any set of peers may stand. The wire reorders their messages, but delivers each once."""

    peers: dict[Id, Peer]
    wire: Unordered[Id, Id]

    def __init__(self, candidates: frozenset[Id]) -> None:
        self.peers = {p: Peer(p, after(p), p in candidates) for p in Id}

    def won(self, p: Id) -> bool:
        return self.peers[p].standing is Standing.WON

    @invariant
    def the_winner_is_the_least_that_stood(self, p: Id) -> bool:
        return not self.won(p) or (self.peers[p].stands and not any(self.peers[q].stands for q in Id if q < p))

    @invariant
    def all_but_the_winner_have_lost(self, p: Id, q: Id) -> bool:
        return p == q or not self.won(p) or self.peers[q].standing is Standing.LOST

    @reachable
    def a_contest_is_won(self, p: Id, q: Id) -> bool:
        return p != q and self.won(p) and self.peers[q].stands

    # Why it holds: an id gets past only those that have lost, and the least that stood never loses.

    @invariant
    def peers_follow_the_ring(self, p: Id, q: Id) -> bool:
        return not between(p, q, self.peers[p].successor)

    @invariant
    def only_those_that_stand_take_part(self, p: Id) -> bool:
        peer = self.peers[p]
        return peer.stands or (peer.standing is Standing.LOST and all(m.message != p for m in self.wire))

    @invariant
    def the_least_that_stood_has_not_lost(self) -> bool:
        candidates = {p for p in Id if self.peers[p].stands}
        return not candidates or self.peers[min(candidates)].standing is not Standing.LOST

    @invariant
    def whoever_an_id_passed_has_lost(self, p: Id) -> bool:
        return self.peers[p].standing is Standing.LOST or not any(between(m.message, p, m.to) for m in self.wire)
