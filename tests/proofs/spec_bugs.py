"""Ways to get the two abstract levels wrong, and the refinement between them."""

from geeg.proofs import ChannelsRefineGates
from geeg.spec.gateway import Channel, Channels, Gates, Id, Item, Member, Outgoing, PostDeliver
from geeg.spec.gateway.hooks import NOBODY
from geeg.spec.language import action, require


class LeavesAReceivedItemInItsGate(Gates):
    def take(self, member: Member, item: Item) -> None:
        require(item in self.gate_out[member])
        self.received.add((member, item.id))


class SettlesWithoutDelivering(Gates):
    def settle(self, outgoing: Outgoing, item: Item, audience: frozenset[Member]) -> None:
        super().settle(outgoing, item, NOBODY)
        self.audience[item.id] = audience


class UnregistersASubscriber(Channels):
    @action
    def unregister(self, member: Member) -> None:
        require(member in self.members and member not in self.owner.values())
        require(not any(self.gate_in[member, channel] or self.gate_out[member, channel] for channel in Channel))
        self.members.remove(member)


class TakesTheNewestItemFirst(Channels):
    def take(self, member: Member, channel: Channel) -> Item:
        item = self.gate_out[member, channel].pop()
        self.received[member, channel].append(item)
        return item


class LetsAnEvictedMemberLeaveItsMessagesBehind(Channels):
    @action
    def unsubscribe(self, member: Member, channel: Channel) -> None:
        if (member, channel) in self.evicted:
            self.evicted.remove((member, channel))
        else:
            super().unsubscribe(member, channel)


class IndiscreetChannels(Channels):
    """It keeps every guarantee of its own level, where `audience` is the definition."""

    def audience(self, id: Id) -> frozenset[Member]:
        outcome = self.settled[id]
        return super().audience(id) | (outcome.subscribed & self.sent[id].outgoing.excluded)


class ReachesWhomTheSenderRuledOut(ChannelsRefineGates):
    concrete: IndiscreetChannels


class UnfilteredChannels(Channels):
    @action
    def receive(self, member: Member, channel: Channel, post_deliver: PostDeliver) -> Item:
        require(self.gate_out[member, channel])
        return self.take(member, channel)


class SkipsPostDeliver(ChannelsRefineGates):
    concrete: UnfilteredChannels
