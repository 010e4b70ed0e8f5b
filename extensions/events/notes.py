"""What servers and mailboxes tell each other."""

from dataclasses import dataclass
from typing import TypeAlias

from geeg.extensions import Channel, Id, Member
from geeg.spec.language import Sort


class Key(Sort, size=2, ordered=True):
    """Names one subscription, for good and at every broker."""


@dataclass(frozen=True, slots=True)
class Publication:
    """An event, with who published it and on which channel."""

    id: Id
    publisher: Member
    channel: Channel
    event: bytes

    is_a_message = True


# From a server to a subscriber's mailbox


@dataclass(frozen=True, slots=True)
class Subscribed:
    """Every matching event that is published from now on will come."""

    key: Key
    filter: str


@dataclass(frozen=True, slots=True)
class Ended:
    keys: frozenset[Key]


# Between neighbours in a tree

Ancestry: TypeAlias = frozenset[tuple[Channel, Channel]]
"""Each child with its parent, on the way from a broker to the root."""


@dataclass(frozen=True, slots=True)
class Offer:
    """Send me the events that match this filter."""

    key: Key
    filter: str


@dataclass(frozen=True, slots=True)
class Confirm:
    """They will come, from every broker on my side, unless you have withdrawn the key."""

    key: Key


@dataclass(frozen=True, slots=True)
class Withdraw:
    key: Key


@dataclass(frozen=True, slots=True)
class Join:
    space: str
    ancestry: Ancestry
    """Empty, unless it has joined before."""


@dataclass(frozen=True, slots=True)
class Welcome:
    """You have every filter that you need, so your members may publish."""

    ancestry: Ancestry


@dataclass(frozen=True, slots=True)
class Defer:
    """I have not joined a tree myself. These are the brokers that wait, from me upwards."""

    waiting: frozenset[Channel]


@dataclass(frozen=True, slots=True)
class Decline:
    reason: str


@dataclass(frozen=True, slots=True)
class Moved:
    """Your way to the root is no longer the one that you joined by."""


@dataclass(frozen=True, slots=True)
class Gone:
    """I have been disabled, or cut off."""


Note: TypeAlias = (
    Publication | Subscribed | Ended | Offer | Confirm | Withdraw | Join | Welcome | Defer | Decline | Moved | Gone
)
