"""What nodes send each other. Each signal names its channel, if it has one, and that is its lane."""

from dataclasses import dataclass
from typing import ClassVar, Final, TypeAlias

from geeg.spec.gateway import Channel, Item, Member, Outgoing, Reject

Address: TypeAlias = Member | None

ADMINISTRATOR: Final = None
"""The address of the one node that is not a member."""


# From a member to the administrator


@dataclass(frozen=True, slots=True)
class Register:
    channel: ClassVar[None] = None


@dataclass(frozen=True, slots=True)
class Unregister:
    channel: ClassVar[None] = None


@dataclass(frozen=True, slots=True)
class Create:
    channel: Channel


@dataclass(frozen=True, slots=True)
class Release:
    channel: Channel


@dataclass(frozen=True, slots=True)
class Subscribe:
    channel: Channel


# To an owner


@dataclass(frozen=True, slots=True)
class Join:
    """A Subscribe, passed on by the administrator."""

    channel: Channel
    member: Member


@dataclass(frozen=True, slots=True)
class Unsubscribe:
    channel: Channel


@dataclass(frozen=True, slots=True)
class Data:
    outgoing: Outgoing

    @property
    def channel(self) -> Channel:
        return self.outgoing.message.channel


# From an owner


@dataclass(frozen=True, slots=True)
class Deliver:
    item: Item

    @property
    def channel(self) -> Channel:
        return self.item.channel


@dataclass(frozen=True, slots=True)
class Closed:
    channel: Channel


# Replies. Each ends a wait, and says how things now stand.


@dataclass(frozen=True, slots=True)
class Membership:
    registered: bool
    rejection: Reject | None = None
    channel: ClassVar[None] = None


@dataclass(frozen=True, slots=True)
class Ownership:
    channel: Channel
    owned: bool


@dataclass(frozen=True, slots=True)
class Subscription:
    channel: Channel
    linked: bool
    rejection: Reject | None = None


Request: TypeAlias = Register | Unregister | Create | Release | Subscribe
Reply: TypeAlias = Membership | Ownership | Subscription
Signal: TypeAlias = Request | Join | Unsubscribe | Data | Deliver | Closed | Reply
