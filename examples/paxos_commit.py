"""Paxos Commit (Gray and Lamport, 2006): each manager's vote is settled by an instance of Paxos of its own.

With 2 managers, 3 acceptors and 2 ballots it has 1,321,761 states, as does their `PaxosCommit` in the
tlaplus/Examples repository, whose behaviour it follows.
"""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Final

from geeg import Machine, Sort, action, assumption, invariant, majority, reachable, require


class Manager(Sort, size=2): ...


class Acceptor(Sort): ...


class Ballot(Sort, size=2, ordered=True): ...


class Status(Enum):
    WORKING = auto()
    PREPARED = auto()
    COMMITTED = auto()
    ABORTED = auto()


class Vote(Enum):
    YES = auto()
    NO = auto()


@dataclass(frozen=True)
class Proposal:
    ballot: Ballot
    vote: Vote


@dataclass(frozen=True)
class Promise:
    """The acceptor will take part in no earlier ballot, and reports the last proposal that it accepted."""

    acceptor: Acceptor
    ballot: Ballot
    last: Proposal | None


class Instance(Machine):
    """The Paxos instance for one manager's vote. A message stays in its set once it is sent."""

    joined: dict[Acceptor, Ballot]
    last: dict[Acceptor, Proposal]

    calls: set[Ballot]
    promises: set[Promise]
    proposals: set[Proposal]
    accepted: set[tuple[Acceptor, Proposal]]

    def __init__(self, first: Ballot) -> None:
        self.joined = {acceptor: first for acceptor in Acceptor}

    def chose(self, vote: Vote) -> bool:
        return any(majority(a for a in Acceptor if (a, Proposal(ballot, vote)) in self.accepted) for ballot in Ballot)

    @invariant
    def one_vote_is_chosen(self) -> bool:
        return not (self.chose(Vote.YES) and self.chose(Vote.NO))


class PaxosCommit(Machine):
    """The first ballot is the manager's own. If it stalls, a leader calls a later one, and tries to have NO chosen."""

    first: Final[Ballot]
    status: dict[Manager, Status]
    instances: dict[Manager, Instance]
    announced: set[Status]

    def __init__(self, first: Ballot) -> None:
        self.first = first
        self.status = {manager: Status.WORKING for manager in Manager}
        self.instances = {manager: Instance(first) for manager in Manager}

    @assumption
    def no_ballot_is_earlier(self) -> bool:
        return all(self.first <= ballot for ballot in Ballot)

    # The managers

    @action
    def vote(self, manager: Manager, vote: Vote) -> None:
        require(self.status[manager] is Status.WORKING)
        self.status[manager] = Status.PREPARED if vote is Vote.YES else Status.ABORTED
        self.instances[manager].proposals.add(Proposal(self.first, vote))

    @action
    def obey(self, manager: Manager, outcome: Status) -> None:
        require(outcome in self.announced)
        self.status[manager] = outcome

    # The leaders

    @action
    def call(self, manager: Manager, ballot: Ballot) -> None:
        require(ballot != self.first)
        self.instances[manager].calls.add(ballot)

    @action
    def propose(self, manager: Manager, proposal: Proposal, quorum: frozenset[Acceptor]) -> None:
        """A leader has promises from a majority. It proposes the latest vote that they report, or else NO."""
        instance = self.instances[manager]
        require(all(p.ballot != proposal.ballot for p in instance.proposals))
        promises = {p for p in instance.promises if p.ballot == proposal.ballot and p.acceptor in quorum}
        require(majority(p.acceptor for p in promises))
        reported = {p.last for p in promises if p.last is not None}
        latest = {p.vote for p in reported if not any(q.ballot > p.ballot for q in reported)}
        require(proposal.vote in latest if reported else proposal.vote is Vote.NO)
        instance.proposals.add(proposal)

    @action
    def commit(self) -> None:
        require(all(instance.chose(Vote.YES) for instance in self.instances.values()))
        self.announced.add(Status.COMMITTED)

    @action
    def abort(self) -> None:
        require(any(instance.chose(Vote.NO) for instance in self.instances.values()))
        self.announced.add(Status.ABORTED)

    # The acceptors

    @action
    def promise(self, manager: Manager, acceptor: Acceptor, ballot: Ballot) -> None:
        instance = self.instances[manager]
        require(ballot in instance.calls and ballot > instance.joined[acceptor])
        instance.joined[acceptor] = ballot
        instance.promises.add(Promise(acceptor, ballot, instance.last.get(acceptor)))

    @action
    def accept(self, manager: Manager, acceptor: Acceptor, proposal: Proposal) -> None:
        instance = self.instances[manager]
        require(proposal in instance.proposals and proposal.ballot >= instance.joined[acceptor])
        instance.joined[acceptor] = proposal.ballot
        instance.last[acceptor] = proposal
        instance.accepted.add((acceptor, proposal))

    @invariant
    def atomic(self) -> bool:
        return not (Status.COMMITTED in self.status.values() and Status.ABORTED in self.status.values())

    @invariant
    def a_commit_needs_every_vote(self) -> bool:
        return Status.COMMITTED not in self.announced or Status.WORKING not in self.status.values()

    @reachable
    def every_manager_commits(self) -> bool:
        return all(status is Status.COMMITTED for status in self.status.values())
