"""Single-decree Paxos (Lamport, 1998), with a decidable proof in the manner of Padon and others (2017)."""

from dataclasses import dataclass

from geeg import Machine, Sort, action, invariant, majority, reachable, require


class Acceptor(Sort): ...


class Ballot(Sort, size=2, ordered=True): ...


class Value(Sort, size=2): ...


@dataclass(frozen=True)
class Proposal:
    ballot: Ballot
    value: Value


class Paxos(Machine):
    """A message stays in the state once it is sent, so it may be acted on late, twice or never."""

    promised: dict[Ballot, set[Acceptor]]
    proposals: set[Proposal]
    accepted: dict[Acceptor, set[Proposal]]
    closed: dict[Acceptor, set[Ballot]]  # The ballots in which each acceptor will accept nothing more.

    def __init__(self) -> None:
        self.promised = {ballot: set() for ballot in Ballot}
        self.accepted = {acceptor: set() for acceptor in Acceptor}
        self.closed = {acceptor: set() for acceptor in Acceptor}

    @action
    def promise(self, acceptor: Acceptor, ballot: Ballot) -> None:
        """An acceptor closes every earlier ballot, and reports what it accepted in them, which is now final."""
        require(ballot not in self.closed[acceptor])
        self.closed[acceptor] |= {earlier for earlier in Ballot if earlier < ballot}
        self.promised[ballot].add(acceptor)

    @action
    def propose(self, ballot: Ballot, value: Value, quorum: frozenset[Acceptor]) -> None:
        """A ballot's leader has heard from a majority. It adopts the latest value reported, if there is one."""
        require(all(proposal.ballot != ballot for proposal in self.proposals))
        require(majority(quorum) and quorum <= self.promised[ballot])
        reported = {p for acceptor in quorum for p in self.accepted[acceptor] if p.ballot < ballot}
        latest = {p for p in reported if not any(q.ballot > p.ballot for q in reported)}
        require(not reported or any(p.value == value for p in latest))
        self.proposals.add(Proposal(ballot, value))

    @action
    def accept(self, acceptor: Acceptor, proposal: Proposal) -> None:
        require(proposal in self.proposals and proposal.ballot not in self.closed[acceptor])
        self.accepted[acceptor].add(proposal)

    def chosen(self, proposal: Proposal) -> bool:
        return majority(acceptor for acceptor in Acceptor if proposal in self.accepted[acceptor])

    @invariant
    def agreement(self, p: Proposal, q: Proposal) -> bool:
        return p.value == q.value or not (self.chosen(p) and self.chosen(q))

    @reachable
    def a_value_is_chosen(self, proposal: Proposal) -> bool:
        return self.chosen(proposal)

    # Why it holds: a leader proposes a value only when no earlier ballot can ever choose another.

    def choosable(self, p: Proposal) -> bool:
        """Whether a majority have accepted it, or still might."""
        return majority(a for a in Acceptor if p in self.accepted[a] or p.ballot not in self.closed[a])

    @invariant
    def later_proposals_agree(self, p: Proposal) -> bool:
        return not self.choosable(p) or all(q.value == p.value for q in self.proposals if q.ballot > p.ballot)

    @invariant
    def one_proposal_per_ballot(self) -> bool:
        return all(p == q for p in self.proposals for q in self.proposals if p.ballot == q.ballot)

    @invariant
    def only_proposals_are_accepted(self, acceptor: Acceptor) -> bool:
        return self.accepted[acceptor] <= self.proposals

    @invariant
    def promises_close_earlier_ballots(self, ballot: Ballot) -> bool:
        return all(earlier in self.closed[a] for a in self.promised[ballot] for earlier in Ballot if earlier < ballot)
