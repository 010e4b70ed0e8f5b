"""Composites and the channels that they read, joined as the core joins them, do what `Paths` says."""

from collections import deque
from itertools import combinations
from typing import TypeVar

from geeg.extensions import Channel, Headers, Id, Member, Message, Send
from geeg.extensions.composition.notes import Echo
from geeg.extensions.composition.routes import Route, copy_of
from geeg.extensions.composition.spec import Copy, Paths
from geeg.extensions.composition.whole import Carriers
from geeg.spec.language import Refinement, invariant, step, view

AnyCarriers = TypeVar("AnyCarriers", bound=Carriers)


def as_copy(member: Member, send: Send) -> Copy:
    assert send.cause is not None
    return Copy(member, send.cause[0], send.channel)


class FollowsPaths(Refinement[Paths, AnyCarriers]):
    @view
    def routes(self) -> set[tuple[Member, Route]]:
        return {(member, route) for member, each in self.concrete.composites.items() for route in each.in_force}

    @view
    def unheard(self) -> set[tuple[Member, Id]]:
        delivered = {(member, message.id) for member, inbox in self.concrete.inboxes.items() for message in inbox}
        return delivered | {
            (member, echo.id) for member in Member for channel in Channel for echo in self.echoes(channel, member)
        }

    @view
    def owed(self) -> set[Copy]:
        return {
            as_copy(member, send)
            for member, each in self.concrete.composites.items()
            for send in each.outbox
            if send.cause is not None
        }

    @step(Carriers.reroute)
    def reroute(self, member: Member, routes: tuple[Route, ...]) -> None:
        self.abstract.reroute(member, frozenset(routes))

    @step(Carriers.send)
    def send(
        self, id: Id, sender: Member, channel: Channel, body: bytes, headers: Headers, to: frozenset[Member]
    ) -> None:
        self.abstract.publish(Message(id, sender, channel, body, headers), self.hearers(sender, channel, to))

    @step(Carriers.take)
    def take(self, member: Member) -> None:
        self.abstract.carry(member, self.before.inboxes[member][0].id)

    @step(Carriers.echo)
    def echo(self, member: Member, channel: Channel) -> None:
        self.abstract.carry(member, self.before.wire.lanes[channel, member, None][0].id)

    @step(Carriers.forward)
    def forward(
        self, member: Member, id: Id, body: bytes, headers: Headers, to: frozenset[Member], *, result: Send
    ) -> None:
        self.abstract.deliver(as_copy(member, result), id, body, headers, self.hearers(member, result.channel, to))

    @step(Carriers.fail)
    def fail(self, member: Member, *, result: Send) -> None:
        self.abstract.bounce(as_copy(member, result))

    def hearers(self, sender: Member, channel: Channel, to: frozenset[Member]) -> frozenset[Member]:
        """A composite that has a claim on a channel hears its own messages there too."""
        return to | {sender} if sender in self.concrete.channels[channel].claims else to

    def echoes(self, channel: Channel, member: Member) -> deque[Echo]:
        return self.concrete.wire.lanes[channel, member, None]

    def is_posted(self, message: Message) -> bool:
        return message.id in self.abstract.posts and message == self.abstract.message(message.id)

    def are_in_order(self, first: Id, second: Id) -> bool:
        return self.abstract.posts[first].place < self.abstract.posts[second].place

    @invariant
    def the_same_ids_are_taken(self, id: Id) -> bool:
        return (id in self.concrete.ids) == (id in self.abstract.posts)

    @invariant
    def an_inbox_has_others_posts_in_order(self, member: Member) -> bool:
        inbox = self.concrete.inboxes[member]
        return all(self.is_posted(message) and message.sender != member for message in inbox) and all(
            self.are_in_order(first.id, second.id) for first, second in combinations(inbox, 2)
        )

    @invariant
    def echoes_are_ones_own_posts_in_order(self, channel: Channel, member: Member) -> bool:
        echoes = self.echoes(channel, member)
        return all(
            self.is_posted(Message(echo.id, member, channel, echo.body, echo.headers)) for echo in echoes
        ) and all(self.are_in_order(first.id, second.id) for first, second in combinations(echoes, 2))

    @invariant
    def an_outbox_has_each_copy_once_and_in_order(self, member: Member) -> bool:
        outbox, spec = self.concrete.composites[member].outbox, self.abstract
        return all(
            send.cause is not None
            and send.cause[0] in spec.posts
            and send == copy_of(spec.message(send.cause[0]), send.channel)
            for send in outbox
        ) and not any(
            as_copy(member, first) == as_copy(member, second)
            or spec.is_owed_ahead(as_copy(member, second), as_copy(member, first))
            for first, second in combinations(outbox, 2)
        )


class CompositionFollowsPaths(FollowsPaths[Carriers]):
    """Every run of the composites and their channels is a run of `Paths`, and sends the same copies."""

    example_sizes = {Channel: 2, Member: 2, Headers: 1, Id: 6}
    also_checked_by = (
        "geeg.proofs.composition.answers::CompositionAnswers",
        "geeg.proofs.composition.attempts::CompositeSettles",
        "geeg.proofs.composition.leftovers::CompositeLosesNothing",
    )
    survivors = {"Carriers.*": "It stands for the core, and never runs."}
