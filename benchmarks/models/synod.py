"""Single-decree Paxos (Lamport, 1998), with every message ever sent kept in the state, which makes it wide."""

from dataclasses import dataclass

from geeg import Machine, Sort, action, invariant, majority, require


class Acceptor(Sort): ...


class Ballot(Sort, size=2, ordered=True): ...


class Value(Sort, size=2): ...


@dataclass(frozen=True)
class Proposal:
    ballot: Ballot
    value: Value


@dataclass(frozen=True)
class Promise:
    acceptor: Acceptor
    ballot: Ballot
    last_vote: Proposal | None


@dataclass(frozen=True)
class Vote:
    acceptor: Acceptor
    proposal: Proposal


class Synod(Machine):
    promised: dict[Acceptor, Ballot]
    last_vote: dict[Acceptor, Proposal]
    prepares: set[Ballot]
    promises: set[Promise]
    proposals: set[Proposal]
    votes: set[Vote]

    @action
    def prepare(self, ballot: Ballot) -> None:
        require(ballot not in self.prepares)
        self.prepares.add(ballot)

    @action
    def promise(self, acceptor: Acceptor, ballot: Ballot) -> None:
        require(ballot in self.prepares)
        require(acceptor not in self.promised or self.promised[acceptor] < ballot)
        self.promised[acceptor] = ballot
        self.promises.add(Promise(acceptor, ballot, self.last_vote.get(acceptor)))

    @action
    def propose(self, ballot: Ballot, value: Value, quorum: frozenset[Acceptor]) -> None:
        require(majority(quorum) and all(proposal.ballot != ballot for proposal in self.proposals))
        answers = {p for p in self.promises if p.ballot == ballot and p.acceptor in quorum}
        require({p.acceptor for p in answers} == quorum)
        reported = {p.last_vote for p in answers if p.last_vote is not None}
        latest = {vote for vote in reported if all(other.ballot <= vote.ballot for other in reported)}
        require(all(vote.value == value for vote in latest))
        self.proposals.add(Proposal(ballot, value))

    @action
    def vote(self, acceptor: Acceptor, proposal: Proposal) -> None:
        require(proposal in self.proposals)
        require(acceptor not in self.promised or self.promised[acceptor] <= proposal.ballot)
        self.promised[acceptor] = proposal.ballot
        self.last_vote[acceptor] = proposal
        self.votes.add(Vote(acceptor, proposal))

    def chosen(self, proposal: Proposal) -> bool:
        return majority({acceptor for acceptor in Acceptor if Vote(acceptor, proposal) in self.votes})

    @invariant
    def later_proposals_keep_a_chosen_value(self) -> bool:
        return all(
            later.value == proposal.value
            for proposal in self.proposals
            if self.chosen(proposal)
            for later in self.proposals
            if later.ballot > proposal.ballot
        )

    @invariant
    def votes_are_for_proposals(self) -> bool:
        return all(vote.proposal in self.proposals for vote in self.votes)
