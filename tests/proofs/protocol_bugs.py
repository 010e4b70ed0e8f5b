"""Ten ways to get the protocol wrong. Each changes one thing in the real classes, and keeps the real proof."""

from geeg.core.protocol import Core, MemberNode
from geeg.core.protocol.member import Status
from geeg.core.protocol.network import Wire
from geeg.core.protocol.owner import Phase
from geeg.core.protocol.signals import (
    ADMINISTRATOR,
    Address,
    Data,
    Deliver,
    Join,
    Ownership,
    Release,
    Subscription,
    Unregister,
    Unsubscribe,
)
from geeg.proofs import CoreRefinesChannels
from geeg.spec.gateway import Admit, Channel, Item, Member, PostDeliver, Relay
from geeg.spec.gateway.hooks import post_delivered
from geeg.spec.language import action, handler, require


class DisorderlyWire(Wire):
    @action
    def overtake(self, source: Address, to: Address, channel: Channel | None) -> None:
        lane = self.lanes[source, to, channel]
        require(lane)
        lane.append(lane.popleft())


class DisorderlyCore(Core):
    wire: DisorderlyWire


class LinksAreNotFifo(CoreRefinesChannels):
    concrete: DisorderlyCore


class RestlessMember(MemberNode):
    @action
    def unregister(self) -> None:
        require(self.status is Status.IN and not (self.owned or self.joined or self.leaving or self.inbox))
        self.status = Status.EXITING
        self.out.send(ADMINISTRATOR, Unregister())


class RestlessCore(Core):
    members: dict[Member, RestlessMember]


class UnregistersWhileJoining(CoreRefinesChannels):
    concrete: RestlessCore


class CarelessMember(MemberNode):
    @action
    def unregister(self) -> None:
        require(self.status is Status.IN and not (self.owned or self.joining or self.joined or self.leaving))
        self.status = Status.EXITING
        self.out.send(ADMINISTRATOR, Unregister())


class CarelessCore(Core):
    members: dict[Member, CarelessMember]


class UnregistersWithUnreadMessages(CoreRefinesChannels):
    concrete: CarelessCore


class HastyOwner(MemberNode):
    def release_if_drained(self, channel: Channel) -> None:
        if self.owned[channel].phase is Phase.CLOSING:
            self.owned[channel].phase = Phase.RELEASING
            self.out.send(ADMINISTRATOR, Release(channel))


class HastyCore(Core):
    members: dict[Member, HastyOwner]


class ReleasesBeforeAllHaveLeft(CoreRefinesChannels):
    concrete: HastyCore


class ImpatientMember(MemberNode):
    def leave(self, channel: Channel) -> None:
        self.out.send(self.joined.pop(channel), Unsubscribe(channel))

    @handler
    def on_subscription(self, source: Address, signal: Subscription) -> None:
        if signal.channel in self.joining:
            super().on_subscription(source, signal)


class ImpatientCore(Core):
    members: dict[Member, ImpatientMember]


class LeavesWithoutWaitingForTheReply(CoreRefinesChannels):
    concrete: ImpatientCore


class StackingMember(MemberNode):
    @action
    def receive(self, post_deliver: PostDeliver) -> Item:
        require(self.inbox)
        return post_delivered(self.inbox.pop(), post_deliver)


class StackingCore(Core):
    members: dict[Member, StackingMember]


class ReadsTheNewestMessageFirst(CoreRefinesChannels):
    concrete: StackingCore


class WelcomingOwner(MemberNode):
    @handler
    def on_join(self, source: None, signal: Join, admit: Admit) -> None:
        if self.owned[signal.channel].phase is Phase.CLOSING:
            self.owned[signal.channel].linked.add(signal.member)
            self.out.send(signal.member, Subscription(signal.channel, linked=True))
        else:
            super().on_join(source, signal, admit)


class WelcomingCore(Core):
    members: dict[Member, WelcomingOwner]


class JoinsWhileClosing(CoreRefinesChannels):
    concrete: WelcomingCore


class EchoingOwner(MemberNode):
    @handler
    def on_data(self, source: Member, signal: Data, relay: Relay) -> None:
        super().on_data(source, signal, relay)
        if self.owned[signal.channel].phase is Phase.OPEN and relay(signal.outgoing.message) is None:
            self.out.send(source, Deliver(signal.outgoing.message))


class EchoingCore(Core):
    members: dict[Member, EchoingOwner]


class EchoesToTheSender(CoreRefinesChannels):
    concrete: EchoingCore


class SilentOwner(MemberNode):
    @handler
    def on_data(self, source: Member, signal: Data, relay: Relay) -> None:
        if self.owned[signal.channel].phase is Phase.OPEN:
            super().on_data(source, signal, relay)


class SilentCore(Core):
    members: dict[Member, SilentOwner]


class DropsInPlaceOfBouncing(CoreRefinesChannels):
    concrete: SilentCore


class ForgetfulOwner(MemberNode):
    @handler
    def on_ownership(self, source: None, signal: Ownership) -> None:
        super().on_ownership(source, signal)
        if signal.owned:
            self.evicted = {(member, channel) for member, channel in self.evicted if channel != signal.channel}


class ForgetfulCore(Core):
    members: dict[Member, ForgetfulOwner]


class ForgetsEvictionsWhenANameIsReused(CoreRefinesChannels):
    concrete: ForgetfulCore
