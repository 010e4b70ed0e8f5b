"""The administrator knows the members and who owns each channel. It is not on the path of any message."""

from geeg.core.protocol.signals import (
    Address,
    Create,
    Join,
    Membership,
    Ownership,
    Register,
    Release,
    Signal,
    Subscribe,
    Subscription,
    Unregister,
)
from geeg.spec.gateway import Admit, Channel, Member
from geeg.spec.language import Node, Port, handler


class Administrator(Node[None]):
    members: set[Member]
    owner: dict[Channel, Member]
    out: Port[Address, Signal]

    @handler
    def on_register(self, source: Member, signal: Register, admit: Admit) -> None:
        rejection = admit(source)
        if rejection is None:
            self.members.add(source)
        self.out.send(source, Membership(registered=rejection is None, rejection=rejection))

    @handler
    def on_unregister(self, source: Member, signal: Unregister) -> None:
        self.members.remove(source)
        self.out.send(source, Membership(registered=False))

    @handler
    def on_create(self, source: Member, signal: Create) -> None:
        free = signal.channel not in self.owner
        if free:
            self.owner[signal.channel] = source
        self.out.send(source, Ownership(signal.channel, owned=free))

    @handler
    def on_release(self, source: Member, signal: Release) -> None:
        del self.owner[signal.channel]
        self.out.send(source, Ownership(signal.channel, owned=False))

    @handler
    def on_subscribe(self, source: Member, signal: Subscribe) -> None:
        if signal.channel in self.owner:
            self.out.send(self.owner[signal.channel], Join(signal.channel, source))
        else:
            self.out.send(source, Subscription(signal.channel, linked=False))
