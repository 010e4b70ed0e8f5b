"""Elections, tokens and clocks."""

from dataclasses import dataclass
from enum import Enum, auto
from itertools import pairwise
from typing import Annotated, Final

from annotated_types import Interval

from geeg import (
    Cycle,
    Fifo,
    Machine,
    Network,
    Node,
    Port,
    Sort,
    action,
    handler,
    invariant,
    majority,
    reachable,
    require,
)


class Server(Sort, ordered=True): ...


class Pair(Sort, size=2): ...


class Role(Enum):
    FOLLOWER = auto()
    CANDIDATE = auto()
    LEADER = auto()


Term = Annotated[int, Interval(ge=0, le=1)]


@dataclass(frozen=True)
class Ask:
    term: Term
    candidate: Server


@dataclass(frozen=True)
class Grant:
    term: Term
    voter: Server
    candidate: Server


class Voting(Machine):
    term: dict[Server, Term]
    role: dict[Server, Role]
    voted: dict[tuple[Server, Term], Server]
    messages: set[Ask | Grant]

    def __init__(self) -> None:
        self.term = {s: 0 for s in Server}
        self.role = {s: Role.FOLLOWER for s in Server}

    def supporters(self, s: Server) -> set[Server]:
        found = set()
        for message in self.messages:
            match message:
                case Grant(term=term, voter=voter, candidate=candidate) if (term, candidate) == (self.term[s], s):
                    found.add(voter)
        return found

    @action
    def stand(self, s: Server) -> None:
        require(self.term[s] < 1)
        self.term[s] += 1
        self.role[s] = Role.CANDIDATE
        self.messages.add(Ask(self.term[s], s))

    @action
    def receive(self, s: Server, message: Ask | Grant) -> None:
        require(message in self.messages)
        if message.term > self.term[s]:
            self.term[s], self.role[s] = message.term, Role.FOLLOWER
        if (
            isinstance(message, Ask)
            and self.voted.setdefault((s, message.term), message.candidate) == message.candidate
        ):
            self.messages |= {Grant(message.term, s, message.candidate)}

    @action
    def win(self, s: Server) -> None:
        require(self.role[s] is Role.CANDIDATE and majority(self.supporters(s)))
        self.role[s] = Role.LEADER

    @invariant
    def grants_are_recorded(self) -> bool:
        return all(self.voted.get((m.voter, m.term)) == m.candidate for m in self.messages if isinstance(m, Grant))

    @invariant
    def leaders_won(self, s: Server) -> bool:
        return self.role[s] != Role.LEADER or 2 * len(self.supporters(s)) > len(Server)

    @invariant
    def one_leader_a_term(self) -> bool:
        terms = [self.term[s] for s, role in self.role.items() if role is Role.LEADER]
        return len(terms) == len(set(terms))


@dataclass(frozen=True)
class Token:
    pass


class Station(Node[Server]):
    successor: Final[Server]
    out: Port[Server, Token]
    has_token: bool

    def __init__(self, me: Server, successor: Server, first: bool) -> None:
        super().__init__(me)
        self.successor, self.has_token = successor, first

    @action
    def pass_on(self) -> None:
        require(self.has_token)
        self.has_token = False
        self.out.send(to=self.successor, message=Token())

    @handler
    def accept(self, source: Server, message: Token) -> None:
        assert not self.has_token, f"{self.me} has two tokens"
        self.has_token = True


class TokenRing(Network):
    stations: dict[Server, Station]
    wire: Fifo[Server, Token]

    def __init__(self, ring: Cycle[Server]) -> None:
        for me in Server:
            self.stations[me] = Station(me, ring.after(me), first=me == min(Server))

    @invariant
    def one_token(self) -> bool:
        return sum(station.has_token for station in self.stations.values()) + len(list(self.wire)) == 1


class VectorClocks(Machine):
    clock: dict[Pair, dict[Pair, Term]]

    def __init__(self) -> None:
        self.clock = {p: {q: 0 for q in Pair} for p in Pair}

    @action
    def tick(self, p: Pair) -> None:
        mine = self.clock[p]
        require(mine[p] < 1)
        mine[p] = mine[p] + 1

    @action
    def hear(self, p: Pair, q: Pair) -> None:
        for r, time in self.clock[q].items():
            self.clock[p][r] = max(self.clock[p][r], time)

    @invariant
    def nobody_knows_better(self, p: Pair) -> bool:
        return self.clock[p][p] == max(clock[p] for clock in self.clock.values())


class Replication(Machine):
    log: tuple[Term, ...] = ()
    copies: dict[Pair, list[Term]]
    committed: int = 0

    def __init__(self) -> None:
        self.copies = {p: [] for p in Pair}

    @action
    def propose(self, term: Term) -> None:
        require(len(self.log) < 2 and (not self.log or self.log[-1] <= term))
        self.log += (term,)

    @action
    def replicate(self, p: Pair) -> None:
        copy = self.copies[p]
        require(len(copy) < len(self.log))
        copy.append(self.log[len(copy)])

    @action
    def commit(self) -> None:
        self.committed = max(self.committed, min(map(len, self.copies.values())))

    @invariant
    def copies_are_prefixes(self) -> bool:
        return all(tuple(copy) == self.log[: len(copy)] for copy in self.copies.values())

    @invariant
    def terms_rise(self) -> bool:
        return all(a <= b for a, b in pairwise(self.log)) and list(self.log) == sorted(self.log)

    @reachable
    def all_committed(self) -> bool:
        return self.committed == 2
