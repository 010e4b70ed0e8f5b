"""Why either form is right from a subscriber's own server onwards."""

from collections import deque
from itertools import combinations
from typing import Any

from geeg.extensions import Channel, Id, Member
from geeg.extensions.events.notes import Ended, Key, Publication, Subscribed
from geeg.proofs.brokers.matching import AnyService, Matching
from geeg.proofs.brokers.networks import Service
from geeg.spec.language import invariant, step


class Delivery(Matching[AnyService]):
    homes: set[tuple[Key, Member, Channel]]
    """Each subscription's member and channel, as a relation, which keeps the sorts free of a cycle."""
    routed: set[tuple[Id, Channel]]
    arrived: set[tuple[Id, Channel, Member]]
    """The events that each server has routed, and that each mailbox has had from it."""

    @step(Service.subscribe)
    def subscribe(self, member: Member, channel: Channel, key: Key, filter: str) -> None:
        super().subscribe(member, channel, key, filter)
        self.homes.add((key, member, channel))

    @step(Service.notify)
    def notify(self, id: Id, member: Member, channel: Channel, event: bytes) -> None:
        super().notify(id, member, channel, event)
        self.routed.add((id, channel))

    @step(Service.to_mailbox)
    def to_mailbox(self, channel: Channel, member: Member) -> None:
        super().to_mailbox(channel, member)
        note = self.before.first(channel, member)
        if isinstance(note, Publication):
            self.arrived.add((note.id, channel, member))

    def server(self, channel: Channel) -> Any:
        return self.concrete.servers[channel]

    def lane(self, source: Channel, to: Member | Channel) -> deque[Any]:
        return self.concrete.wire.lanes[source, to, None]

    def unread(self, member: Member, channel: Channel, key: Key) -> deque[Publication | None]:
        return self.concrete.mailboxes[member].unread.get((channel, key), deque())

    def is_at(self, key: Key, member: Member, channel: Channel) -> bool:
        return (key, member, channel) in self.homes

    def has_filter(self, key: Key, filter: str) -> bool:
        return key in self.abstract.subscriptions and self.abstract.subscriptions[key].filter == filter

    def is_published(self, note: Publication) -> bool:
        return self.abstract.published.get(note.id) == note

    def is_pending(self, channel: Channel, key: Key) -> bool:
        return False

    def is_approaching(self, key: Key, id: Id, channel: Channel) -> bool:
        """Whether an event is on its way to a server."""
        return False

    # Subscriptions

    @invariant
    def what_is_known_was_issued(self, key: Key, id: Id) -> bool:
        spec, issued = self.abstract, self.concrete.issued
        return (key not in spec.subscriptions or key in issued) and (id not in spec.published or id in issued)

    @invariant
    def a_home_is_what_was_asked(self, key: Key, member: Member, channel: Channel) -> bool:
        asked = self.abstract.subscriptions
        is_home = key in asked and asked[key].subscriber == member and asked[key].channel == channel
        return self.is_at(key, member, channel) == is_home

    @invariant
    def a_table_has_what_was_asked(self, channel: Channel, source: Member | Channel, key: Key) -> bool:
        filters = self.server(channel).filters
        return (source, key) not in filters or self.has_filter(key, filters[source, key])

    @invariant
    def sources_mirror_the_table(self, channel: Channel, source: Member | Channel, key: Key) -> bool:
        server = self.server(channel)
        return ((source, key) in server.filters) == (server.sources.get(key) == source)  # type: ignore[no-any-return]

    @invariant
    def a_key_has_one_source(self, channel: Channel, key: Key, a: Member | Channel, b: Member | Channel) -> bool:
        server = self.server(channel)
        return (a, key) not in server.filters or (key in server.sources and (a == b or (b, key) not in server.filters))

    @invariant
    def a_server_has_its_members_subscriptions(self, key: Key, member: Member, channel: Channel) -> bool:
        is_current = self.is_at(key, member, channel) and key not in self.abstract.gone
        return is_current == ((member, key) in self.server(channel).filters)

    @invariant
    def only_what_was_asked_is_gone_or_listens(self, key: Key) -> bool:
        spec = self.abstract
        return key not in spec.gone & spec.listening and (
            key in spec.subscriptions or key not in spec.gone | spec.listening
        )

    @invariant
    def a_mailbox_is_told_the_truth(self, channel: Channel, member: Member) -> bool:
        return all(
            self.is_at(note.key, member, channel)
            and self.has_filter(note.key, note.filter)
            and not self.is_pending(channel, note.key)
            if isinstance(note, Subscribed)
            else note.keys <= self.abstract.gone
            if isinstance(note, Ended)
            else isinstance(note, Publication)
            for note in self.lane(channel, member)
        )

    @invariant
    def a_slot_is_its_subscriptions(self, key: Key, member: Member, channel: Channel) -> bool:
        mailbox, slot = self.concrete.mailboxes[member], (channel, key)
        if slot not in mailbox.filters:
            return not (self.is_at(key, member, channel) and key in self.abstract.listening)
        is_right = self.is_at(key, member, channel) and self.has_filter(key, mailbox.filters[slot])
        return is_right and slot in mailbox.unread and not self.is_pending(channel, key)

    # Once, and in order

    @invariant
    def only_what_was_published_is_routed(self, id: Id, channel: Channel, member: Member) -> bool:
        if (id, channel) in self.routed:
            return id in self.abstract.published
        return (id, channel, member) not in self.arrived

    @invariant
    def ordered_events_have_one_origin(self, first: Id, later: Id) -> bool:
        published = self.abstract.published
        return (first, later) not in self.abstract.earlier or (
            first != later
            and first in published
            and later in published
            and published[first].channel == published[later].channel
        )

    @invariant
    def events_come_from_servers_that_routed_them(self) -> bool:
        return all(
            isinstance(packet.source, Channel)
            and (
                not isinstance(packet.message, Publication)
                or (self.is_published(packet.message) and (packet.message.id, packet.source) in self.routed)
            )
            for packet in self.concrete.wire
        )

    def is_in_order(self, first: object, later: object) -> bool:
        if not (isinstance(first, Publication) and isinstance(later, Publication)):
            return True
        return not self.is_from(later.id, first.id)

    def is_from(self, id: Id, later: Id) -> bool:
        """Whether `later` is this event, or one that its publisher sent after it."""
        return id == later or (id, later) in self.abstract.earlier

    @invariant
    def lanes_keep_each_publishers_order(self) -> bool:
        return all(self.is_in_order(first.message, later.message) for first, later in self.concrete.wire.in_order())

    @invariant
    def nothing_later_has_arrived(self, channel: Channel, member: Member, later: Id) -> bool:
        return (later, channel, member) not in self.arrived or not any(
            isinstance(note, Publication) and self.is_from(note.id, later) for note in self.lane(channel, member)
        )

    @invariant
    def what_is_unread_has_arrived_and_matches(self, key: Key, member: Member, channel: Channel) -> bool:
        return all(
            key in self.abstract.gone
            if note is None
            else self.is_at(key, member, channel)
            and self.is_published(note)
            and self.abstract.is_match(key, note.id)
            and (note.id, channel, member) in self.arrived
            for note in self.unread(member, channel, key)
        )

    @invariant
    def slots_keep_each_publishers_order(self, key: Key, member: Member, channel: Channel) -> bool:
        return all(self.is_in_order(a, b) for a, b in combinations(self.unread(member, channel, key), 2))

    @invariant
    def nothing_later_is_delivered(self, key: Key, member: Member, channel: Channel, later: Id) -> bool:
        if (key, later) not in self.abstract.delivered:
            return True
        return key in self.abstract.subscriptions and (
            not self.is_at(key, member, channel)
            or (
                (later, channel, member) in self.arrived
                and not any(note and self.is_from(note.id, later) for note in self.unread(member, channel, key))
            )
        )

    # Nothing is lost

    @invariant
    def what_is_owed_is_wanted(self, key: Key, id: Id) -> bool:
        spec = self.abstract
        return (key, id) not in spec.owed or (
            key in spec.listening and spec.is_match(key, id) and spec.published[id].id == id
        )

    @invariant
    def what_is_owed_and_routed_is_near(self, key: Key, id: Id, member: Member, channel: Channel) -> bool:
        if not ((key, id) in self.abstract.owed and self.is_at(key, member, channel) and (id, channel) in self.routed):
            return True
        note = self.abstract.published[id]
        return note in self.unread(member, channel, key) or note in self.lane(channel, member)

    @invariant
    def what_else_is_owed_is_on_its_way(self, key: Key, id: Id, member: Member, channel: Channel) -> bool:
        is_owed = (key, id) in self.abstract.owed and self.is_at(key, member, channel)
        return not is_owed or (id, channel) in self.routed or self.is_approaching(key, id, channel)
