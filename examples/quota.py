"""A quota: each member may send only so many messages on a channel. The spec, the extension and the proof."""

from collections import Counter
from dataclasses import dataclass

from geeg import Refinement, invariant
from geeg.extensions import Distributed, Extension, Member, Message, Reject, guarantee


@dataclass(frozen=True)
class Allowance:
    messages: int


class Counted(Extension[Allowance]):
    """A message passes just when fewer of its sender's have been distributed than the allowance."""

    distributions: dict[Member, int]

    def relay(self, message: Message) -> Reject | None:
        return None if self.distributions.get(message.sender, 0) < self.config.messages else Reject("over the quota")

    def distributed(self, message: Message) -> None:
        self.distributions[message.sender] = self.distributions.get(message.sender, 0) + 1


class Quota(Extension[Allowance]):
    sent: Counter[Member]

    def relay(self, message: Message) -> Reject | None:
        return Reject("over the quota") if self.sent[message.sender] >= self.config.messages else None

    def distributed(self, message: Message) -> None:
        self.sent[message.sender] += 1

    @guarantee
    def nothing_goes_over_the_quota(self, outcome: Distributed) -> bool:
        return self.sent[outcome.message.sender] <= self.config.messages


class QuotaIsKept(Refinement[Counted, Quota]):
    @invariant
    def counts_agree(self, member: Member) -> bool:
        return self.abstract.distributions.get(member, 0) == self.concrete.sent[member]
