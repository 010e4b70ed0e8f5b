"""The part at each channel's owner. It holds every message until the coordinator has answered for it."""

from dataclasses import dataclass, field, replace
from secrets import token_bytes
from typing import Final

from geeg.extensions import (
    HOUR,
    SECOND,
    Bounced,
    Distributed,
    Extension,
    Hold,
    Id,
    Member,
    Message,
    Received,
    Reject,
    guarantee,
)
from geeg.extensions.order.notes import Abort, Ask, Closed, Deny, Done, Grant, Patience, Recall, Yield
from geeg.extensions.order.process import Event, case_named
from geeg.extensions.order.tickets import Nonce, Ticket, id_on, ticket_of
from geeg.extensions.vertical import CASE, STEP
from geeg.spec.language import Port, handler, invariant, opaque

GRACE: Final = SECOND
"""How long a message keeps a turn that another waits for."""

NO_COORDINATOR: Final = "the coordinator of its order is not enabled"
CHANGED: Final = "another extension changed its case or its step while Order held it"


@dataclass(frozen=True)
class Turns:
    """An `Order`'s configuration."""

    coordinator: Member
    hold: bool = True
    """Whether an early message waits for its turn, or bounces."""
    deadline: int = HOUR
    """The most milliseconds for which any message is held."""
    case_header: str = CASE
    step_header: str = STEP
    nonce: Nonce = field(default=Nonce(b""), repr=False)


@dataclass(frozen=True, slots=True)
class Asked:
    """A held message keeps the configuration under which it came."""

    ticket: Ticket
    config: Turns


@opaque
def lacking(header: str) -> str:
    return f"it needs the header {header!r}, to name its case"


def ticket_for(message: Message, config: Turns) -> Ticket | None:
    case = message.header(config.case_header)
    if not case:
        return None
    event = Event(message.channel, message.sender, message.header(config.step_header))
    return ticket_of(message.id, config.nonce, case_named(case), event)


class Order(Extension[Turns]):
    """Distributes a message only when it is its turn in its case."""

    out: Port[Member, Ask | Done | Abort | Yield]
    asked: dict[Id, Asked]
    granted: set[Id]
    denied: dict[Id, str]
    timers: dict[Id, int]

    holds_by_id = True

    @classmethod
    def check(cls, config: Turns) -> None:
        if config.deadline <= 0:
            raise ValueError("the deadline must be above 0; for an early message to bounce at once, give hold=False")
        if config.case_header == config.step_header:
            raise ValueError(f"the header {config.case_header!r} cannot name both the case and the step")

    @classmethod
    def fresh(cls, config: Turns) -> Turns:
        return replace(config, nonce=Nonce(token_bytes(12)))

    def relay(self, message: Message) -> Reject | Hold | None:
        if message.id not in self.asked:
            if ticket_for(message, self.config) is None:
                return Reject(lacking(self.config.case_header))
            return Reject(CHANGED) if message.id in self.on_hold else Hold(self.now + self.config.deadline)
        asked = self.asked[message.id]
        if ticket_for(message, asked.config) != asked.ticket:
            return Reject(CHANGED)
        if message.id in self.denied:
            return Reject(self.denied[message.id])
        return None if message.id in self.granted else Hold(self.now + asked.config.deadline)

    def held(self, message: Message) -> None:
        ticket = ticket_for(message, self.config)
        if ticket is not None:
            self.asked[message.id] = Asked(ticket, self.config)
            patience = Patience.WAITS if self.config.hold else Patience.BOUNCES
            self.out.send(self.config.coordinator, Ask(ticket, patience))

    def distributed(self, message: Message) -> None:
        asked = self.forget(message.id)
        self.out.send(asked.config.coordinator, Done(asked.ticket))

    def bounced(self, message: Message, reason: str) -> None:
        if message.id in self.asked:
            asked = self.forget(message.id)
            self.out.send(asked.config.coordinator, Abort(asked.ticket))

    def disabled(self) -> None:
        for asked in self.asked.values():
            self.out.send(asked.config.coordinator, Abort(asked.ticket))

    @handler
    def on_grant(self, source: Member, note: Grant) -> None:
        if self.awaits(source, note.ticket):
            self.granted.add(id_on(note.ticket))

    @handler
    def on_deny(self, source: Member, note: Deny) -> None:
        if self.awaits(source, note.ticket):
            self.denied[id_on(note.ticket)] = note.reason

    @handler
    def on_recall(self, source: Member, note: Recall) -> None:
        if self.awaits(source, note.ticket) and id_on(note.ticket) not in self.timers:
            self.timers[id_on(note.ticket)] = self.now + GRACE

    def timer(self, key: Id) -> None:
        if key in self.granted:
            self.granted.remove(key)
            self.out.send(self.asked[key].config.coordinator, Yield(self.asked[key].ticket))

    @handler
    def on_closed(self, source: Member, note: Closed) -> None:
        for id, asked in self.asked.items():
            if asked.config.coordinator == source:
                self.denied[id] = NO_COORDINATOR

    def undelivered(self, to: Member, note: Ask | Done | Abort | Yield) -> None:
        if self.awaits(to, note.ticket):
            self.denied[id_on(note.ticket)] = NO_COORDINATOR

    def awaits(self, coordinator: Member, ticket: Ticket) -> bool:
        asked = self.asked.get(id_on(ticket))
        return asked is not None and asked.ticket == ticket and asked.config.coordinator == coordinator

    def forget(self, id: Id) -> Asked:
        self.granted.discard(id)
        self.denied.pop(id, None)
        self.timers.pop(id, None)
        return self.asked.pop(id)

    @guarantee
    def only_a_granted_step_is_distributed(
        self, outcome: Distributed, before: "Order", notes: tuple[Ask | Done | Abort | Yield, ...]
    ) -> bool:
        """A message is distributed only under a grant for its case and step, and the coordinator hears so once."""
        asked = before.asked.get(outcome.message.id)
        if asked is None or outcome.message.id not in before.granted:
            return False
        return ticket_for(outcome.message, asked.config) == asked.ticket and notes == (Done(asked.ticket),)

    @guarantee
    def a_bounce_gives_its_turn_back(
        self, outcome: Bounced, before: "Order", notes: tuple[Ask | Done | Abort | Yield, ...]
    ) -> bool:
        """A message that bounces is no step of its case, whichever extension stopped it."""
        asked = before.asked.get(outcome.message.id)
        return not notes if asked is None else notes == (Abort(asked.ticket),)

    @guarantee
    def subscribers_see_the_step(self, outcome: Received) -> bool:
        """A subscriber reads the case and the step that were distributed."""
        return ticket_for(outcome.message, self.config) == ticket_for(outcome.distributed, self.config)

    @classmethod
    def examples(cls) -> list[Turns]:
        """The second names its case by a header that an alliance writes."""
        return [Turns(min(Member, key=repr), deadline=2, case_header=name) for name in (CASE, "alliance-ticket")]

    def example_note(self, id: Id) -> tuple[Member, Grant] | None:
        asked = self.asked.get(id)
        return None if asked is None else (asked.config.coordinator, Grant(asked.ticket))

    @invariant
    def only_what_is_held_is_asked_about(self) -> bool:
        return self.asked.keys() <= self.on_hold.keys()

    @invariant
    def only_what_was_asked_about_is_granted(self) -> bool:
        return self.granted <= self.asked.keys()
