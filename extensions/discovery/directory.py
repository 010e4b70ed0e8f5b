"""The directory, indexed by attribute."""

from collections.abc import Iterable
from typing import Generic, TypeVar

from geeg.extensions import Channel, GatewayExtension, Member, command, query
from geeg.extensions.discovery.listings import Attribute, Attributes, Listing, Wanted, begins, excess
from geeg.spec.language import Machine, require

S = TypeVar("S", Member, Channel)


class Index(Machine, Generic[S]):
    """Attributes, both ways round. Nothing empty is kept."""

    attributes: dict[S, Attributes]
    holders: dict[Attribute, set[S]]

    def of(self, subject: S) -> Attributes:
        return self.attributes.get(subject, frozenset())

    def put(self, subject: S, attributes: Attributes) -> None:
        for attribute in self.of(subject):
            self.holders[attribute].discard(subject)
            if not self.holders[attribute]:
                del self.holders[attribute]
        for attribute in attributes:
            self.holders.setdefault(attribute, set()).add(subject)
        if attributes:
            self.attributes[subject] = attributes
        else:
            self.attributes.pop(subject, None)

    def find(self, everyone: Iterable[S], having: Wanted, prefix: str) -> frozenset[S]:
        if not having:
            return frozenset(each for each in everyone if begins(each, prefix))
        return frozenset(
            each
            for each in self.holders.get(having[0], set())
            if begins(each, prefix) and all(attribute in self.of(each) for attribute in having)
        )


class Discovery(GatewayExtension[None]):
    """Lets members find each other, and the channels that their owners have published."""

    of_members: Index[Member]
    of_channels: Index[Channel]
    public: set[Channel]

    def left(self, member: Member) -> None:
        self.of_members.put(member, frozenset())

    def released(self, channel: Channel) -> None:
        self.of_channels.put(channel, frozenset())
        self.public.discard(channel)

    @command
    def describe(self, caller: Member, attributes: Attributes) -> None:
        """Replace the caller's attributes."""
        require(caller in self.members, "the member is not registered")
        require_within_limits(attributes)
        self.of_members.put(caller, attributes)

    @command
    def describe_channel(self, caller: Member, channel: Channel, attributes: Attributes) -> None:
        """Replace a channel's attributes. That does not publish it."""
        self.require_owner(caller, channel)
        require_within_limits(attributes)
        self.of_channels.put(channel, attributes)

    @command
    def publish(self, caller: Member, channel: Channel) -> None:
        self.require_owner(caller, channel)
        self.public.add(channel)

    @command
    def hide(self, caller: Member, channel: Channel) -> None:
        self.require_owner(caller, channel)
        self.public.discard(channel)

    @query
    def member(self, caller: Member, name: Member) -> Attributes | None:
        return self.of_members.of(name) if name in self.members else None

    @query
    def channel(self, caller: Member, name: Channel) -> Listing | None:
        if not self.shows(caller, name):
            return None
        return Listing(self.owners[name], name in self.public, self.of_channels.of(name))

    @query
    def find_members(self, caller: Member, having: Wanted = (), prefix: str = "") -> frozenset[Member]:
        return self.of_members.find(self.members, having, prefix)

    @query
    def find_channels(self, caller: Member, having: Wanted = (), prefix: str = "") -> frozenset[Channel]:
        found = self.of_channels.find(self.owners, having, prefix)
        return frozenset(channel for channel in found if self.shows(caller, channel))

    def shows(self, caller: Member, channel: Channel) -> bool:
        return channel in self.public or self.owners.get(channel) == caller

    def require_owner(self, caller: Member, channel: Channel) -> None:
        """One reason serves for a free name and for another's channel, so it gives no private one away."""
        require(self.owners.get(channel) == caller, "the member owns no channel of that name")


def require_within_limits(attributes: Attributes) -> None:
    reason = excess(attributes)
    require(not reason, reason)
