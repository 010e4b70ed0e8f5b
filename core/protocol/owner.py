"""A member as the owner of channels: it links subscribers, and relays what they send."""

from enum import Enum, auto

from geeg.core.protocol.signals import (
    ADMINISTRATOR,
    Address,
    Closed,
    Data,
    Deliver,
    Join,
    Ownership,
    Release,
    Signal,
    Subscription,
    Unsubscribe,
)
from geeg.spec.gateway import EVICTED, Admit, Bounce, Channel, Hold, Member, Reject, Relay
from geeg.spec.language import Machine, Node, Port, action, handler, hold, require


class Phase(Enum):
    CREATING = auto()
    OPEN = auto()
    CLOSING = auto()
    RELEASING = auto()


class Hosted(Machine):
    """One of an owner's channels."""

    phase: Phase = Phase.CREATING
    linked: set[Member]


class Owner(Node[Member]):
    owned: dict[Channel, Hosted]
    evicted: set[tuple[Member, Channel]]
    """Those who were unlinked, and have not yet unsubscribed. It outlasts the channel, and the owner's registration."""
    out: Port[Address, Signal]

    @handler
    def on_ownership(self, source: None, signal: Ownership) -> None:
        if signal.owned:
            self.owned[signal.channel].phase = Phase.OPEN
        else:
            del self.owned[signal.channel]

    @handler
    def on_join(self, source: None, signal: Join, admit: Admit) -> None:
        hosted = self.owned[signal.channel]
        if hosted.phase is not Phase.OPEN:
            self.out.send(signal.member, Subscription(signal.channel, linked=False))
        elif rejection := admit(signal.member, signal.channel):
            self.out.send(signal.member, Subscription(signal.channel, linked=False, rejection=rejection))
        else:
            hosted.linked.add(signal.member)
            self.out.send(signal.member, Subscription(signal.channel, linked=True))

    @handler
    def on_unsubscribe(self, source: Member, signal: Unsubscribe) -> None:
        if (source, signal.channel) in self.evicted:
            self.evicted.remove((source, signal.channel))
            self.out.send(source, Subscription(signal.channel, linked=False, rejection=EVICTED))
            return
        self.owned[signal.channel].linked.remove(source)
        self.out.send(source, Subscription(signal.channel, linked=False))
        self.release_if_drained(signal.channel)

    @handler
    def on_data(self, source: Member, signal: Data, relay: Relay) -> None:
        message, excluded = signal.outgoing.message, signal.outgoing.excluded
        if self.evicted and (source, message.channel) in self.evicted:
            self.out.send(source, Deliver(Bounce(message, EVICTED)))
            return
        hosted = self.owned[message.channel]
        if hosted.phase is not Phase.OPEN:  # No hook is asked, so that no hold can block the drain.
            self.out.send(source, Deliver(Bounce(message, None)))
            return
        answer = relay(message)
        if answer is not None:
            if isinstance(answer, Hold):
                hold()
            if isinstance(answer, Reject):
                self.out.send(source, Deliver(Bounce(message, answer)))
                return
            message, excluded = message.saying(answer.content), excluded | answer.excluded
        delivery = Deliver(message)
        for member in hosted.linked - excluded if excluded else hosted.linked:
            if member != source:
                self.out.send(member, delivery)

    @action
    def destroy(self, channel: Channel) -> None:
        require(channel in self.owned, "only its owner can destroy a channel")
        require(self.owned[channel].phase is Phase.OPEN, "the channel is not open")
        self.owned[channel].phase = Phase.CLOSING
        for member in self.owned[channel].linked:
            self.out.send(member, Closed(channel))
        self.release_if_drained(channel)

    @action
    def evict(self, channel: Channel, member: Member) -> None:
        """Stop waiting for a subscriber. If it is still there, it hears that the channel has closed, and leaves."""
        require(channel in self.owned, "only its owner can evict from a channel")
        require(member != self.me, "an owner cannot evict itself, but can unsubscribe")
        require(member in self.owned[channel].linked, "that member is not subscribed to the channel")
        self.owned[channel].linked.remove(member)
        self.evicted.add((member, channel))
        if self.owned[channel].phase is Phase.OPEN:
            self.out.send(member, Closed(channel))
        self.release_if_drained(channel)

    def release_if_drained(self, channel: Channel) -> None:
        """A name is given up only when nobody is linked, so its next owner never meets an old message."""
        hosted = self.owned[channel]
        if hosted.phase is Phase.CLOSING and not hosted.linked:
            hosted.phase = Phase.RELEASING
            self.out.send(ADMINISTRATOR, Release(channel))
