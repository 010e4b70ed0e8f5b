"""What tracking promises. Each id stands for one message, whose channel, sender and recipients are fixed."""

from dataclasses import dataclass
from typing import Final

from geeg.extensions import Channel, Id, Member
from geeg.extensions.tracking.events import Event, Onward, Trace, What
from geeg.spec.language import Machine, action, invariant, require


@dataclass(frozen=True)
class Fate:
    channel: Channel
    sender: Member
    recipients: frozenset[Member]
    """Those whom it reaches, if it is distributed."""

    def involves(self, member: Member) -> bool:
        return member == self.sender or member in self.recipients


class Routes(Machine):
    fates: Final[dict[Id, Fate]]
    overseers: set[Member]

    happened: set[Event]
    settled: dict[Id, Event]
    """Each message's distribution or bounce."""
    forgotten: set[Id]
    shown: set[tuple[Member, Id]]

    def __init__(self, fates: dict[Id, Fate], overseers: set[Member]) -> None:
        self.fates, self.overseers = dict(fates), set(overseers)

    def recipients(self, id: Id) -> frozenset[Member]:
        is_distributed = id in self.settled and self.settled[id].what is What.DISTRIBUTED
        return self.fates[id].recipients if is_distributed else frozenset()

    def is_possible(self, event: Event) -> bool:
        if (fate := self.fates.get(event.id)) is None or event.channel != fate.channel:
            return False
        if event.is_at_owner:
            return event.member == fate.sender
        return event.id in self.settled and (event.member == fate.sender or event.member in self.recipients(event.id))

    def is_entitled(self, member: Member, id: Id, parent: Id | None) -> bool:
        """A sender and an overseer may see a message. So may whoever has seen the one that it came from."""
        if id not in self.fates:
            return False
        if parent is None:
            return member in self.overseers or member == self.fates[id].sender
        return (member, parent) in self.shown and any(
            e.id == parent and e.member == self.fates[id].sender and isinstance(e.detail, Onward) and e.detail.id == id
            for e in self.happened
        )

    @action
    def happen(self, event: Event) -> None:
        require(self.is_possible(event) and not (event.is_at_owner and event.id in self.settled))
        self.happened.add(event)
        if event.what is What.DISTRIBUTED or event.what is What.BOUNCED:
            self.settled[event.id] = event

    @action
    def forget(self, id: Id) -> None:
        self.forgotten.add(id)

    @action
    def appoint(self, overseers: set[Member]) -> None:
        self.overseers = set(overseers)

    @action
    def ask(self, member: Member, id: Id, parent: Id | None, is_quiet: bool, answer: Trace | None) -> Trace | None:
        """Any answer is allowed that meets these guards."""
        truth = {event for event in self.happened if event.id == id}
        is_whole = is_quiet and id not in self.forgotten and parent not in self.forgotten
        if answer is None:
            require(not (is_whole and truth and self.is_entitled(member, id, parent)), "nothing is withheld")
            return None
        require(self.is_entitled(member, id, parent), "only those who are entitled see a route")
        require(answer.events <= truth and answer.recipients <= self.recipients(id), "it is part of the true route")
        require(not is_whole or (answer.events == truth and answer.recipients == self.recipients(id)), "it is whole")
        self.shown.add((member, id))
        return answer

    @invariant
    def what_happened_was_possible(self) -> bool:
        return all(self.is_possible(event) for event in self.happened)

    @invariant
    def a_message_is_distributed_once(self) -> bool:
        return all(self.settled.get(e.id) == e for e in self.happened if e.what is What.DISTRIBUTED)

    @invariant
    def settling_happens_at_the_owner(self) -> bool:
        return all(
            event in self.happened and event.id == id and event.what in (What.DISTRIBUTED, What.BOUNCED)
            for id, event in self.settled.items()
        )
