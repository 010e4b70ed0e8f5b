"""Composites that change their routes while owners and subscriptions change, as one machine. Only the proof runs it."""

from typing import Annotated, TypeAlias

from geeg.extensions import Channel, Member, Request
from geeg.extensions.composition.channel import Composition
from geeg.extensions.composition.composite import Composite, Layout
from geeg.extensions.composition.notes import Answer, Ask, Claim, Withdrawn
from geeg.extensions.composition.routes import Route
from geeg.extensions.encryption.cipher import no_headers
from geeg.spec.language import Explore, Fifo, Machine, Port, Unordered, action, require
from geeg.spec.language.primitives import lend

Routes: TypeAlias = Annotated[tuple[Route, ...], Explore(0, 1)]


class Surveyors(Machine):
    """A withdrawal keeps no order here, though it does in a gateway. Carrying messages changes none of this."""

    composites: dict[Member, Composite]
    channels: dict[Channel, Composition]
    requests: Annotated[Fifo[Member | Channel, Claim | Ask], Explore(0, 2)]
    answers: Annotated[Fifo[Member | Channel, Answer], Explore(0, 2)]
    withdrawals: Annotated[Unordered[Member | Channel, Withdrawn], Explore(0, 1)]
    lapsed: set[tuple[Member, Channel]]
    """The member has left the channel, and has not yet asked to subscribe again."""

    def __init__(self, owner: Member) -> None:
        self.composites = {member: self.built(member) for member in Member}
        self.channels = {channel: Composition(None, owner, channel, 0) for channel in Channel}

    def built(self, member: Member) -> Composite:
        return Composite(Layout(), member, 0)

    def composite(self, member: Member) -> Composite:
        lend(part := self.composites[member], "out", Port(self.requests, member))
        return part

    def channel(self, channel: Channel) -> Composition:
        lend(part := self.channels[channel], "out", Port(self.answers, channel))
        return part

    @action
    def configure(self, member: Member, routes: Routes, retries: bool, turn: bytes) -> None:
        """Or its timer tries the same routes again. The turn is random, or a hash of the last."""
        require(all(packet.source != member or packet.message.turn != turn for packet in self.requests))
        require(all(packet.to != member or packet.message.turn != turn for packet in self.answers))
        composite = self.composite(member)
        composite.config = Layout(routes, retries, turn)
        composite.reconfigured()

    @action
    def disable(self, member: Member) -> None:
        """It then has no routes and no claims, so `configure` also stands for enabling a new one."""
        self.composite(member).disabled()

    @action
    def ask_to_subscribe(self, member: Member, channel: Channel) -> None:
        self.composite(member).pre_request(Request(member, channel, no_headers()))
        self.lapsed.discard((member, channel))

    @action
    def join(self, member: Member, channel: Channel) -> None:
        require((member, channel) not in self.lapsed)
        self.channels[channel].members.add(member)

    @action
    def leave(self, member: Member, channel: Channel) -> None:
        require(member in self.channels[channel].members)
        self.channels[channel].members.remove(member)
        self.channel(channel).left(member)
        self.lapsed.add((member, channel))

    @action
    def withdraw(self, channel: Channel) -> None:
        """The owner disables Composition, and may enable it again."""
        lend(part := self.channels[channel], "out", Port(self.withdrawals, channel))
        part.disabled()
        part.claims.clear()

    @action
    def request(self, member: Member, channel: Channel) -> None:
        note = self.next_request(member, channel)
        if isinstance(note, Claim):
            self.channel(channel).on_claim(member, note)
        else:
            self.channel(channel).on_ask(member, note)

    @action
    def miss(self, member: Member, channel: Channel) -> None:
        """Composition is not enabled there."""
        require(not self.channels[channel].claims)
        note = self.next_request(member, channel)
        self.composite(member).undelivered(channel, note)

    def next_request(self, member: Member, channel: Channel) -> Claim | Ask:
        require(self.requests.lanes[member, channel, None])
        return self.requests.lanes[member, channel, None].popleft()

    @action
    def answer(self, member: Member, channel: Channel) -> None:
        require(self.answers.lanes[channel, member, None])
        note = self.answers.lanes[channel, member, None].popleft()
        self.composite(member).on_answer(channel, note)

    @action
    def tell(self, member: Member, channel: Channel, note: Withdrawn) -> None:
        require(self.withdrawals.offers(channel, member, note))
        self.withdrawals.take(channel, member, note)
        self.composite(member).on_withdrawn(channel, note)
