"""How keys and events cross a tree."""

from geeg.extensions import Channel, Id, Member
from geeg.extensions.events.notes import (
    Key,
    Offer,
    Publication,
    Withdraw,
)
from geeg.proofs.brokers.growth import AnyBrokers, Growth
from geeg.proofs.brokers.trees import Brokers
from geeg.spec.language import invariant, step


class Crossing(Growth[AnyBrokers]):
    """Keys and events spread away from their origins, so each comes to a broker once."""

    seen: set[tuple[Key, Channel]]

    @step(Brokers.subscribe)
    def subscribe(self, member: Member, channel: Channel, key: Key, filter: str) -> None:
        super().subscribe(member, channel, key, filter)
        self.seen.add((key, channel))

    @step(Brokers.on_offer)
    def on_offer(self, source: Channel, to: Channel) -> None:
        note = self.before.first(source, to)
        assert isinstance(note, Offer)
        if note.key in self.server(to).sources:
            self.seen.add((note.key, to))

    @step(Brokers.on_publication)
    def on_publication(self, source: Channel, to: Channel) -> None:
        note = self.before.first(source, to)
        assert isinstance(note, Publication)
        self.routed.add((note.id, to))

    def are_linked(self, a: Channel, b: Channel) -> bool:
        return self.is_linked(a, b) and self.is_linked(b, a)

    def is_key_behind(self, key: Key, broker: Channel, neighbour: Channel) -> bool:
        asked = self.abstract.subscriptions
        return key in asked and self.leads(broker, neighbour, asked[key].channel)

    def was_offered(self, key: Key, source: Channel, to: Channel) -> bool:
        """So it will not be offered there again."""
        server = self.server(source)
        is_done = key not in server.sources or (to, key) in server.filters or key in self.link(source, to).offered
        return (key, source) in self.seen and is_done

    def has_crossed(self, key: Key, source: Channel, to: Channel) -> bool:
        return self.is_linked(source, to) and self.was_offered(key, source, to)

    @invariant
    def a_broker_has_only_keys_that_it_has_seen(self, key: Key, broker: Channel, to: Channel) -> bool:
        server = self.server(broker)
        if (key, broker) in self.seen:
            is_known = key in self.abstract.subscriptions and broker in self.concrete.started
            return is_known and (key not in server.pending or key in server.sources)
        is_on_link = to in server.links and (key in server.links[to].offered or key in server.links[to].coverer)
        return key not in server.sources and key not in server.pending and not is_on_link

    @invariant
    def a_key_comes_from_its_subscribers_side(self, key: Key, broker: Channel, source: Channel) -> bool:
        return (source, key) not in self.server(broker).filters or (
            self.is_key_behind(key, broker, source) and self.are_linked(broker, source)
        )

    @invariant
    def a_key_is_seen_after_it_is_offered(self, key: Key, broker: Channel, source: Channel) -> bool:
        is_seen = (key, broker) in self.seen and self.is_key_behind(key, broker, source)
        return not is_seen or self.has_crossed(key, source, broker)

    @invariant
    def an_offer_is_news(self, source: Channel, to: Channel) -> bool:
        return all(
            self.has_filter(note.key, note.filter)
            and self.is_key_behind(note.key, to, source)
            and self.has_crossed(note.key, source, to)
            and (note.key, to) not in self.seen
            for note in self.lane(source, to)
            if isinstance(note, Offer)
        )

    @invariant
    def a_key_is_offered_once(self) -> bool:
        return not any(
            isinstance(a.message, Offer) and isinstance(b.message, Offer) and a.message.key == b.message.key
            for a, b in self.concrete.wire.in_order()
        )

    @invariant
    def a_withdrawal_is_final(self, source: Channel, to: Channel) -> bool:
        return all(
            self.has_crossed(note.key, source, to) and note.key not in self.link(source, to).offered
            for note in self.lane(source, to)
            if isinstance(note, Withdraw)
        )

    @invariant
    def an_event_is_routed_on_its_origins_side_first(self, id: Id, broker: Channel, source: Channel) -> bool:
        published = self.abstract.published
        is_routed = (
            (id, broker) in self.routed and id in published and self.leads(broker, source, published[id].channel)
        )
        return not is_routed or (id, source) in self.routed

    @invariant
    def an_event_moves_away_from_its_origin(self, source: Channel, to: Channel, later: Id) -> bool:
        return all(
            self.are_linked(source, to)
            and self.leads(to, source, note.channel)
            and not (self.is_from(note.id, later) and (later, to) in self.routed)
            for note in self.lane(source, to)
            if isinstance(note, Publication)
        )
