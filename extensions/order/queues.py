"""Which of a case's waiting messages is answered next. The coordinator checks the choice, so any is safe."""

from dataclasses import dataclass
from typing import Final, TypeAlias

from geeg.extensions import Channel
from geeg.extensions.order.notes import Ask, Deny, Patience
from geeg.extensions.order.process import Stage, after, objection
from geeg.extensions.order.tickets import Ticket, event_on
from geeg.spec.language import opaque

NOT_LISTED: Final = "its channel is not one of those of the coordinator's process"
ENDED: Final = "its case ended before its turn came"

Queue: TypeAlias = tuple[Ask, ...]
"""In the order of asking."""


@dataclass(frozen=True, slots=True)
class Choice:
    denial: Deny | None
    ask: Ask | None
    """The one to grant."""
    rest: Queue
    is_contested: bool
    """Whether one of the rest could be answered, if no other had the turn."""


@opaque
def choose(plan: bytes, stage: Stage, channels: frozenset[Channel], queue: Queue, is_free: bool) -> Choice:
    """The first that cannot stay, whose Abort will bring on the next, and the first that can go."""
    denial, chosen, rest, is_contested = None, None, [], False
    for ask in queue:
        event = event_on(ask.ticket)
        may_wait = ask.patience is Patience.WAITS
        reason = objection(plan, stage, event, may_wait) if event.channel in channels else NOT_LISTED
        is_enabled = reason is None and after(plan, stage, event) is not None
        if is_free and reason and denial is None:
            denial = Deny(ask.ticket, ENDED if ask.patience is Patience.OUTLIVED else reason)
        elif is_free and is_enabled and chosen is None:
            chosen = ask
        else:
            rest.append(ask)
            is_contested |= is_enabled or reason is not None
    return Choice(denial, chosen, tuple(rest), is_contested)


def joined(queue: Queue, ask: Ask) -> Queue:
    return (*queue, ask)


def without(queue: Queue, ticket: Ticket) -> Queue:
    return tuple(ask for ask in queue if ask.ticket != ticket)


def impatient(queue: Queue) -> Queue:
    """What still waits as its case ends may begin a new one of that name at once, or else it bounces."""
    return tuple(Ask(ask.ticket, Patience.OUTLIVED) for ask in queue)
