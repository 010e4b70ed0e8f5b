"""The real servers and mailboxes, called as the gateway calls them.

This allows more than the gateway does: anyone counts as a channel's member, and a timer may fire at any time.
"""

from typing import Any, Generic, TypeVar

from geeg.extensions import Channel, Headers, Id, Member, Message, Reject
from geeg.extensions.events.mailbox import Mailbox
from geeg.extensions.events.notes import (
    Ended,
    Key,
    Note,
    Publication,
    Subscribed,
)
from geeg.extensions.events.predicates import EXAMPLES
from geeg.extensions.events.server import Central, Server, Settings
from geeg.extensions.events.spaces import EventSpace
from geeg.spec.language import Fifo, Machine, Port, action, require
from geeg.spec.language.primitives import lend

SPACE = EventSpace(n=int).text

AnyServer = TypeVar("AnyServer", bound=Server[Any])


class Service(Machine, Generic[AnyServer]):
    servers: dict[Channel, AnyServer]
    mailboxes: dict[Member, Mailbox]
    wire: Fifo[Member | Channel, Note]
    issued: set[Key | Id]
    """The gateway gives out each key and each id once."""

    example_values = EXAMPLES

    def __init__(self) -> None:
        self.mailboxes = {member: Mailbox(None, member, 0) for member in Member}

    def call(self, channel: Channel, name: str, *arguments: Any) -> Any:
        """A hook, a handler or a command, held to the contract."""
        server = self.servers[channel]
        lend(server, "out", Port(self.wire, channel))
        return server._ask(name, *arguments)

    def is_served(self, channel: Channel) -> bool:
        return True

    def first(self, source: Channel, to: Member | Channel) -> Note:
        return self.wire.lanes[source, to, None][0]

    def taken(self, source: Channel, to: Member | Channel, kind: Any) -> Any:
        require(self.wire.lanes[source, to, None] and isinstance(self.first(source, to), kind))
        return self.wire.lanes[source, to, None].popleft()

    @action
    def subscribe(self, member: Member, channel: Channel, key: Key, filter: str) -> None:
        require(self.is_served(channel) and key not in self.issued)
        self.call(channel, "subscribe", member, key, filter)
        self.issued.add(key)

    @action
    def unsubscribe(self, member: Member, channel: Channel, key: Key) -> None:
        self.call(channel, "unsubscribe", member, key)

    @action
    def leave(self, member: Member, channel: Channel) -> None:
        self.call(channel, "left", member)

    @action
    def notify(self, id: Id, member: Member, channel: Channel, event: bytes, headers: Headers) -> None:
        message = Message(id, member, channel, event, headers)
        require(self.is_served(channel) and id not in self.issued)
        require(not isinstance(self.call(channel, "relay", message), Reject))
        self.call(channel, "distributed", message)
        self.issued.add(id)

    @action
    def to_mailbox(self, channel: Channel, member: Member) -> None:
        note, mailbox = self.taken(channel, member, object), self.mailboxes[member]
        if isinstance(note, Subscribed):
            mailbox._ask("on_subscribed", channel, note)
        elif isinstance(note, Publication):
            mailbox._ask("on_publication", channel, note)
        else:
            assert isinstance(note, Ended)
            mailbox._ask("on_ended", channel, note)

    @action
    def read(self, member: Member, channel: Channel, key: Key) -> Publication:
        publication: Publication | None = self.mailboxes[member]._ask("oldest", channel, key)
        require(publication is not None)
        assert publication is not None
        self.mailboxes[member]._ask("ack", channel, key, publication.id)
        return publication

    @action
    def forget(self, member: Member, channel: Channel, key: Key) -> None:
        self.mailboxes[member]._ask("forget", channel, key)

    @action
    def rest(self) -> None:
        """No note is on its way, and each subscription has been read to its end."""
        require(not self.wire)
        require(not any(box.unread.get(slot) for box in self.mailboxes.values() for slot in box.filters))


class Star(Service[AnyServer]):
    """Other channels are other services."""

    centre: Channel

    def __init__(self, owner: Member, centre: Channel) -> None:
        super().__init__()
        self.centre = centre
        self.servers = {channel: self.central(owner, channel) for channel in Channel}

    def central(self, owner: Member, channel: Channel) -> AnyServer:
        return Central(Settings(SPACE), owner, channel, 0)  # type: ignore[return-value]

    def is_served(self, channel: Channel) -> bool:
        return channel == self.centre
