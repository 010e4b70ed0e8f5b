"""Composites and channels as one machine, joined as the core joins them. Only the proof runs it."""

from collections import deque
from typing import Annotated

from geeg.extensions import Channel, Headers, Id, Member, Message, Send
from geeg.extensions.composition.channel import Composition
from geeg.extensions.composition.composite import Composite, Layout, channels_of
from geeg.extensions.composition.notes import Claim, Echo
from geeg.extensions.composition.routes import Route
from geeg.spec.language import Explore, Fifo, Machine, Port, action, distinct, invariant, require
from geeg.spec.language.primitives import lend


class Carriers(Machine):
    """Routes and claims change at any time and in any way here. `Surveyors` has the steps that really change them."""

    composites: dict[Member, Composite]
    channels: dict[Channel, Composition]
    inboxes: dict[Member, deque[Message]]
    ids: set[Id]
    wire: Annotated[Fifo[Member | Channel, Echo], Explore(0, 2)]

    def __init__(self, owner: Member) -> None:
        self.composites = {member: Composite(Layout(), member, 0) for member in Member}
        self.channels = {channel: Composition(None, owner, channel, 0) for channel in Channel}
        self.inboxes = {member: deque() for member in Member}

    @action
    def reroute(self, member: Member, routes: Annotated[tuple[Route, ...], Explore(0, 2)]) -> None:
        require(distinct((route.source, route.target) for route in routes), "`Composite.check` refuses that")
        self.composites[member].in_force = routes
        self.composites[member].used = set(channels_of(routes))

    @action
    def claim(self, member: Member, channel: Channel) -> None:
        self.channels[channel].claims[member] = Claim(b"", frozenset())

    @action
    def release(self, member: Member, channel: Channel) -> None:
        self.channels[channel].left(member)

    @action
    def send(
        self, id: Id, sender: Member, channel: Channel, body: bytes, headers: Headers, to: frozenset[Member]
    ) -> None:
        require(id not in self.ids and sender not in to)
        self.distribute(Message(id, sender, channel, body, headers), to)

    @action
    def take(self, member: Member) -> None:
        require(self.inboxes[member])
        self.composites[member].received(self.inboxes[member].popleft())

    @action
    def echo(self, member: Member, channel: Channel) -> None:
        require(self.wire.lanes[channel, member, None])
        self.composites[member].on_echo(channel, self.wire.lanes[channel, member, None].popleft())

    @action
    def forward(self, member: Member, id: Id, body: bytes, headers: Headers, to: frozenset[Member]) -> Send:
        """The target's extensions let the next copy pass, with this content and to these members."""
        require(id not in self.ids and member not in to)
        send = self.fail(member)
        self.distribute(Message(id, member, send.channel, body, headers), to)
        return send

    @action
    def fail(self, member: Member) -> Send:
        require(self.composites[member].outbox)
        return self.composites[member].outbox.popleft()

    def distribute(self, message: Message, to: frozenset[Member]) -> None:
        self.ids.add(message.id)
        for member in to:
            self.inboxes[member].append(message)
        part = self.channels[message.channel]
        lend(part, "out", Port(self.wire, message.channel))
        part.distributed(message)

    @invariant
    def routes_are_distinct_and_on_channels_in_use(self, member: Member) -> bool:
        composite = self.composites[member]
        ends = [(route.source, route.target) for route in composite.in_force]
        return distinct(ends) and all(route.source in composite.used for route in composite.in_force)

    @invariant
    def each_part_has_its_address(self, member: Member) -> bool:
        return self.composites[member].me == member
