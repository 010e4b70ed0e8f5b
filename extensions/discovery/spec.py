"""What a directory must answer. Each answer is read off the gateway's members and owners as they are now."""

from geeg.extensions import Channel, GatewayExtension, Member, command, query
from geeg.extensions.discovery.listings import Attribute, Attributes, Listing, Wanted, begins, excess
from geeg.spec.language import invariant, require


class Directory(GatewayExtension[None]):
    facts: set[tuple[Member | Channel, Attribute]]
    public: set[Channel]

    def left(self, member: Member) -> None:
        self.restate(member, frozenset())

    def released(self, channel: Channel) -> None:
        self.restate(channel, frozenset())
        self.public.discard(channel)

    @command
    def describe(self, caller: Member, attributes: Attributes) -> None:
        require(caller in self.members and not excess(attributes))
        self.restate(caller, attributes)

    @command
    def describe_channel(self, caller: Member, channel: Channel, attributes: Attributes) -> None:
        require(self.owners.get(channel) == caller and not excess(attributes))
        self.restate(channel, attributes)

    @command
    def publish(self, caller: Member, channel: Channel) -> None:
        require(self.owners.get(channel) == caller)
        self.public.add(channel)

    @command
    def hide(self, caller: Member, channel: Channel) -> None:
        require(self.owners.get(channel) == caller)
        self.public.discard(channel)

    @query
    def member(self, caller: Member, name: Member) -> Attributes | None:
        return self.about(name) if name in self.members else None

    @query
    def channel(self, caller: Member, name: Channel) -> Listing | None:
        return Listing(self.owners[name], name in self.public, self.about(name)) if self.sees(caller, name) else None

    @query
    def find_members(self, caller: Member, having: Wanted, prefix: str) -> frozenset[Member]:
        return frozenset(each for each in self.members if self.fits(each, having, prefix))

    @query
    def find_channels(self, caller: Member, having: Wanted, prefix: str) -> frozenset[Channel]:
        return frozenset(each for each in self.owners if self.sees(caller, each) and self.fits(each, having, prefix))

    def sees(self, caller: Member, channel: Channel) -> bool:
        """To anyone but its owner, a channel that is not public is like one that does not exist."""
        return channel in self.owners and (channel in self.public or self.owners[channel] == caller)

    def fits(self, subject: Member | Channel, having: Wanted, prefix: str) -> bool:
        return begins(subject, prefix) and all((subject, attribute) in self.facts for attribute in having)

    def about(self, subject: Member | Channel) -> Attributes:
        return frozenset(attribute for each, attribute in self.facts if each == subject)

    def restate(self, subject: Member | Channel, attributes: Attributes) -> None:
        self.facts = {fact for fact in self.facts if fact[0] != subject} | {(subject, each) for each in attributes}

    @invariant
    def a_free_name_has_no_attributes(self) -> bool:
        return all(s in self.members if isinstance(s, Member) else s in self.owners for s, _ in self.facts)

    @invariant
    def a_free_name_is_not_public(self) -> bool:
        """So a channel is private from the step that creates it."""
        return all(channel in self.owners for channel in self.public)
