"""The heart of every consensus protocol: each voter votes once, and any two majorities share a voter."""

from geeg import Machine, Sort, action, invariant, majority, reachable, require


class Voter(Sort): ...


class Value(Sort, size=2): ...


class ToyConsensus(Machine):
    """It never decides two values, but a split vote leaves it stuck. `paxos.py` adds the way out."""

    backers: dict[Value, set[Voter]]
    decided: set[Value]

    def __init__(self) -> None:
        self.backers = {value: set() for value in Value}

    @action
    def vote(self, voter: Voter, value: Value) -> None:
        require(all(voter not in backers for backers in self.backers.values()))
        self.backers[value].add(voter)

    @action
    def decide(self, value: Value) -> None:
        require(majority(self.backers[value]))
        self.decided.add(value)

    @invariant
    def agreement(self) -> bool:
        return len(self.decided) <= 1

    @reachable
    def a_value_is_decided(self, value: Value) -> bool:
        return value in self.decided

    # Why it holds: two decisions would need two majorities with no voter in common.

    @invariant
    def decisions_have_a_majority(self) -> bool:
        return all(majority(self.backers[value]) for value in self.decided)

    @invariant
    def nobody_backs_two_values(self, a: Value, b: Value) -> bool:
        return a == b or not self.backers[a] & self.backers[b]
