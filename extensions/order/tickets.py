"""A ticket stands for one held message in every note about it. To the prover it is one value, not six."""

from typing import Any

from geeg.extensions import Channel, Id, Member
from geeg.extensions.order.process import Case, Event
from geeg.spec.language import Sort, law, opaque


class Nonce(Sort, size=2):
    """Drawn for each configuration, so that a part which is enabled again takes no answer that was for the last."""


class Ticket(Sort, size=1): ...


@opaque
def ticket_of(id: Id, nonce: Nonce, case: Case, event: Event) -> Ticket:
    step = () if event.step is None else (event.step,)
    return Ticket((id.value, nonce.value, case.value, event.channel.value, event.sender.value, *step))


@opaque
def id_on(ticket: Ticket) -> Id:
    return Id(_parts(ticket)[0])


@opaque
def nonce_on(ticket: Ticket) -> Nonce:
    return Nonce(_parts(ticket)[1])


@opaque
def case_on(ticket: Ticket) -> Case:
    return Case(_parts(ticket)[2])


@opaque
def channel_on(ticket: Ticket) -> Channel:
    return Channel(_parts(ticket)[3])


@opaque
def event_on(ticket: Ticket) -> Event:
    _, _, _, channel, sender, *step = _parts(ticket)
    return Event(Channel(channel), Member(sender), str(step[0]) if step else None)


@law
def a_ticket_reads_back(id: Id, nonce: Nonce, case: Case, event: Event) -> bool:
    ticket = ticket_of(id, nonce, case, event)
    read = (id_on(ticket), nonce_on(ticket), case_on(ticket), channel_on(ticket), event_on(ticket))
    return read == (id, nonce, case, event.channel, event)


def _parts(ticket: Ticket) -> tuple[Any, ...]:
    """A stranger, or a search, may make up a ticket of any shape."""
    return ticket.value if isinstance(ticket.value, tuple) and len(ticket.value) >= 5 else (0,) * 5
