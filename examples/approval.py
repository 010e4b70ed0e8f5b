"""Approval: a message waits until a second member approves it, and bounces if nobody does so by its deadline."""

from dataclasses import dataclass

from geeg import Refinement, invariant, require
from geeg.extensions import DAY, Distributed, Extension, Hold, Id, Member, Message, command, guarantee, query


@dataclass(frozen=True)
class Deadline:
    milliseconds: int = DAY


class FourEyes(Extension[Deadline]):
    """A message passes just when a member other than its sender has approved it. Nothing is ever forgotten."""

    asked: dict[Id, Message]
    approvers: dict[Id, set[Member]]

    def relay(self, message: Message) -> Hold | None:
        if message.id in self.on_hold and self.approvers[message.id] - {message.sender}:
            return None
        return Hold(self.now + self.config.milliseconds)

    def held(self, message: Message) -> None:
        self.asked[message.id] = message
        self.approvers[message.id] = set()

    @query
    def waiting(self, caller: Member) -> dict[Id, Message]:
        return {id: message for id, message in self.asked.items() if id in self.on_hold}

    @command
    def approve(self, caller: Member, id: Id) -> None:
        require(id in self.on_hold, "no such message is waiting")
        require(caller != self.on_hold[id], "a sender cannot approve its own message")
        self.approvers[id].add(caller)


class Approval(Extension[Deadline]):
    """Keeps only what is waiting, and not who approved it. The gateway holds a message to its first deadline."""

    pending: dict[Id, Message]
    approved: set[Id]

    def relay(self, message: Message) -> Hold | None:
        return None if message.id in self.approved else Hold(self.now + self.config.milliseconds)

    def held(self, message: Message) -> None:
        self.pending[message.id] = message

    def distributed(self, message: Message) -> None:
        self.forget(message.id)

    def bounced(self, message: Message, reason: str) -> None:
        self.forget(message.id)

    def forget(self, id: Id) -> None:
        self.pending.pop(id, None)
        self.approved.discard(id)

    @query
    def waiting(self, caller: Member) -> dict[Id, Message]:
        return dict(self.pending)

    @command
    def approve(self, caller: Member, id: Id) -> None:
        require(id in self.pending, "no such message is waiting")
        require(caller != self.pending[id].sender, "a sender cannot approve its own message")
        self.approved.add(id)

    @guarantee
    def only_the_approved_are_distributed(self, outcome: Distributed, before: "Approval") -> bool:
        return outcome.message.id in before.approved


class ApprovalNeedsFourEyes(Refinement[FourEyes, Approval]):
    @invariant
    def only_what_waits_is_kept(self) -> bool:
        return self.concrete.approved <= self.concrete.pending.keys() == self.abstract.on_hold.keys()

    @invariant
    def what_waits_is_known(self, id: Id) -> bool:
        spec, kept = self.abstract, self.concrete
        return id not in spec.on_hold or (
            id in spec.asked
            and id in spec.approvers
            and kept.pending.get(id) == spec.asked[id]
            and spec.asked[id].sender == spec.on_hold[id]
            and spec.on_hold[id] not in spec.approvers[id]
            and (id in kept.approved) == bool(spec.approvers[id])
        )
