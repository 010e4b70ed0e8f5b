"""A member: the calls that its application makes, and what it does with the answers."""

from collections import deque
from enum import Enum, auto

from geeg.core.protocol.owner import Hosted, Owner
from geeg.core.protocol.signals import (
    ADMINISTRATOR,
    Address,
    Closed,
    Create,
    Data,
    Deliver,
    Membership,
    Register,
    Subscribe,
    Subscription,
    Unregister,
    Unsubscribe,
)
from geeg.spec.gateway import Channel, Content, Id, Item, Member, Message, PostDeliver, PreDeliver
from geeg.spec.gateway.hooks import forwarded, post_delivered, pre_delivered
from geeg.spec.language import Fresh, action, handler, require

NOT_SUBSCRIBED = "the member is not subscribed to the channel"
"""The runtime gives this reason too, and a spoke looks for it."""


class Status(Enum):
    OUT = auto()
    ENTERING = auto()
    IN = auto()
    EXITING = auto()


class MemberNode(Owner):
    status: Status = Status.OUT
    joining: set[Channel]
    joined: dict[Channel, Member]
    """Each channel that it can send on, with that channel's owner."""
    leaving: dict[Channel, Member]
    inbox: deque[Item]

    # Requests: check what can be checked here, note the wait, and ask.

    @action
    def register(self) -> None:
        require(self.status is Status.OUT, "that name is already registered")
        self.status = Status.ENTERING
        self.out.send(ADMINISTRATOR, Register())

    @action
    def unregister(self) -> None:
        require(self.status is Status.IN, "the member is not registered")
        require(not self.owned, "the member still owns a channel")
        require(not self.joining and not self.joined and not self.leaving, "the member still has a subscription")
        require(not self.inbox, "the member has unread messages")
        self.status = Status.EXITING
        self.out.send(ADMINISTRATOR, Unregister())

    @action
    def create(self, channel: Channel) -> None:
        require(self.status is Status.IN, "the member is not registered")
        require(channel not in self.owned, "the channel already exists")
        self.owned[channel] = Hosted()
        self.out.send(ADMINISTRATOR, Create(channel))

    @action
    def subscribe(self, channel: Channel) -> None:
        require(self.status is Status.IN, "the member is not registered")
        require(channel not in self.joining and channel not in self.joined, "the member is already subscribed")
        require(channel not in self.leaving, "the member is still leaving the channel")
        self.joining.add(channel)
        self.out.send(ADMINISTRATOR, Subscribe(channel))

    @action
    def unsubscribe(self, channel: Channel) -> None:
        require(channel in self.joined, NOT_SUBSCRIBED)
        self.leave(channel)

    def leave(self, channel: Channel) -> None:
        owner = self.leaving[channel] = self.joined.pop(channel)
        self.out.send(owner, Unsubscribe(channel))

    # Messages

    @action
    def send(self, channel: Channel, id: Fresh[Id], content: Content, pre_deliver: PreDeliver) -> None:
        require(channel in self.joined, NOT_SUBSCRIBED)
        self.out.send(self.joined[channel], Data(pre_delivered(Message(id, self.me, channel, content), pre_deliver)))

    @action
    def receive(self, post_deliver: PostDeliver) -> Item:
        require(self.inbox, "the inbox is empty")
        return post_delivered(self.inbox.popleft(), post_deliver)

    @action
    def transfer(self, to: Channel, id: Fresh[Id], post_deliver: PostDeliver, pre_deliver: PreDeliver) -> None:
        require(self.inbox, "the inbox is empty")
        self.send(to, id, forwarded(self.inbox[0], post_deliver), pre_deliver)
        self.inbox.popleft()

    # What arrives

    @handler
    def on_membership(self, source: None, signal: Membership) -> None:
        self.status = Status.IN if signal.registered else Status.OUT

    @handler
    def on_subscription(self, source: Address, signal: Subscription) -> None:
        if signal.channel in self.leaving:
            del self.leaving[signal.channel]
        else:
            self.joining.remove(signal.channel)
            if signal.linked:
                assert source is not ADMINISTRATOR
                self.joined[signal.channel] = source

    @handler
    def on_closed(self, source: Member, signal: Closed) -> None:
        if signal.channel in self.joined:
            self.leave(signal.channel)

    @handler
    def on_deliver(self, source: Member, signal: Deliver) -> None:
        self.inbox.append(signal.item)
