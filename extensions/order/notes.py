"""What a channel's part and its coordinator tell each other about a held message."""

from dataclasses import dataclass
from enum import Enum, auto

from geeg.extensions.order.tickets import Ticket


class Patience(Enum):
    WAITS = auto()
    BOUNCES = auto()
    OUTLIVED = auto()
    """It was still waiting as its case ended."""


@dataclass(frozen=True, slots=True)
class Ask:
    ticket: Ticket
    patience: Patience


@dataclass(frozen=True, slots=True)
class Grant:
    """Its case stands still until the part answers Done, Abort or Yield."""

    ticket: Ticket


@dataclass(frozen=True, slots=True)
class Deny:
    ticket: Ticket
    reason: str


@dataclass(frozen=True, slots=True)
class Done:
    """The message has been distributed."""

    ticket: Ticket


@dataclass(frozen=True, slots=True)
class Abort:
    """The message needs no turn after all, whether or not it was granted one."""

    ticket: Ticket


@dataclass(frozen=True, slots=True)
class Recall:
    """Another message waits for the turn that this one has."""

    ticket: Ticket


@dataclass(frozen=True, slots=True)
class Yield:
    """Some other extension still holds the message, so it gives up its turn and waits for another."""

    ticket: Ticket


@dataclass(frozen=True, slots=True)
class Closed:
    """The coordinator has been disabled."""
