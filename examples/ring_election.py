"""Peers on a ring elect the one with the greatest id (Chang and Roberts, 1979)."""

from dataclasses import dataclass
from typing import Final

from geeg import Cycle, Duplicating, Network, Node, Port, Sort, action, handler, invariant, reachable


class Id(Sort, ordered=True): ...


@dataclass(frozen=True)
class Candidate:
    id: Id


class Peer(Node[Id]):
    """Passes on only candidates greater than itself, and leads once its own id has come all the way round."""

    successor: Final[Id]
    out: Port[Id, Candidate]
    leader: bool = False

    def __init__(self, me: Id, successor: Id) -> None:
        super().__init__(me)
        self.successor = successor

    @action
    def stand(self) -> None:
        self.out.send(self.successor, Candidate(self.me))

    @handler
    def consider(self, source: Id, candidate: Candidate) -> None:
        if candidate.id == self.me:
            self.leader = True
        elif candidate.id > self.me:
            self.out.send(self.successor, candidate)


class RingElection(Network):
    """The peers sit in any order, and the wire may lose, repeat and reorder their messages."""

    ring: Final[Cycle[Id]]
    peers: dict[Id, Peer]
    wire: Duplicating[Id, Candidate]

    def __init__(self, ring: Cycle[Id]) -> None:
        self.ring = ring
        self.peers = {p: Peer(p, ring.after(p)) for p in Id}

    @invariant
    def one_leader(self, p: Id, q: Id) -> bool:
        return p == q or not (self.peers[p].leader and self.peers[q].leader)

    @reachable
    def a_leader_is_elected(self, p: Id) -> bool:
        return self.peers[p].leader

    # Why it holds: to come home, a candidate must get past everyone else.

    @invariant
    def peers_follow_the_ring(self, p: Id) -> bool:
        return self.peers[p].successor == self.ring.after(p)

    @invariant
    def no_candidate_passed_a_greater_peer(self, p: Id) -> bool:
        return not any(p > m.message.id for m in self.wire if self.ring.between(m.message.id, p, m.to))

    @invariant
    def only_the_greatest_comes_home(self, p: Id) -> bool:
        return not any(p > m.message.id for m in self.wire if m.message.id == m.to)

    @invariant
    def only_the_greatest_leads(self, p: Id, q: Id) -> bool:
        return not (self.peers[p].leader and q > p)
