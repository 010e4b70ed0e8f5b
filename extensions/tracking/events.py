"""What can happen to a message, and the notes that tell of it."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Annotated, TypeAlias

from geeg.extensions import Channel, Id, Member
from geeg.spec.language import Explore, Sort

Time: TypeAlias = Annotated[int, Explore(0, 0)]


class Ticket(Sort, size=1):
    """It pairs an answer with its question."""


class What(Enum):
    HELD = auto()
    DISTRIBUTED = auto()
    BOUNCED = auto()
    RECEIVED = auto()
    TRANSFERRED = auto()


@dataclass(frozen=True)
class Onward:
    id: Id
    channel: Channel


@dataclass(frozen=True)
class Event:
    what: What
    id: Id
    channel: Channel
    member: Member
    """The sender, or else whoever received or transferred it."""
    time: Time
    detail: str | Onward | None = None
    """The reason for a bounce, or what it was transferred as."""

    @property
    def is_at_owner(self) -> bool:
        return self.what is not What.RECEIVED and self.what is not What.TRANSFERRED

    @property
    def witness(self) -> Channel | Member:
        """The only address whose report of it counts."""
        return self.channel if self.is_at_owner else self.member


@dataclass(frozen=True)
class Trace:
    """What is known of one id."""

    events: frozenset[Event]
    recipients: frozenset[Member]


@dataclass(frozen=True)
class Report:
    event: Event
    recipients: frozenset[Member] = frozenset()


@dataclass(frozen=True)
class Question:
    ticket: Ticket
    id: Id
    parent: Id | None
    """The message that it is said to have been transferred from."""


@dataclass(frozen=True)
class Answer:
    ticket: Ticket
    trace: Trace | None
