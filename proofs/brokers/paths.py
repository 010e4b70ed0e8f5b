"""Why no event misses a subscriber, however far away."""

from dataclasses import dataclass

from geeg.extensions import Channel, Id, Member
from geeg.extensions.events.notes import (
    Confirm,
    Key,
    Publication,
)
from geeg.proofs.brokers.growth import AnyBrokers
from geeg.proofs.brokers.tables import Tables
from geeg.proofs.brokers.trees import Brokers
from geeg.spec.language import invariant, step


@dataclass(frozen=True)
class Entry:
    source: Channel
    key: Key


class Paths(Tables[AnyBrokers]):
    """A key that a broker has answered is covered in every table beyond it, and so an event finds its way back."""

    hops: dict[tuple[Channel, Channel], Channel]
    """The first step from one broker to another."""
    bearers: dict[tuple[Key, Channel, Channel, Channel], Entry]
    """For a key on one broker's link, the entry that stands for it at a broker beyond."""
    legs: dict[tuple[Key, Channel, Id], tuple[Channel, Channel]]
    """For a key at a broker, the link on which an event is coming to it."""

    def __init__(self) -> None:
        self.hops = {(a, b): b for a in Channel for b in Channel}
        self.bearers = {(k, a, b, c): Entry(a, k) for k in Key for a in Channel for b in Channel for c in Channel}
        self.legs = {(key, a, id): (a, a) for key in Key for a in Channel for id in Id}

    def carrier(self, key: Key, broker: Channel, to: Channel) -> Key:
        """What the neighbour has in place of a settled key."""
        if not self.is_linked(broker, to):
            return key
        return self.link(broker, to).coverer.get(key, key)

    def bearer(self, key: Key, broker: Channel, far: Channel) -> Entry:
        return self.bearers[key, broker, self.hops[broker, far], far]

    def extend(self, key: Key, broker: Channel, to: Channel) -> None:
        """Beyond a link, a key that settles there has the bearers of its carrier."""
        carrier = self.carrier(key, broker, to)
        if self.is_settled(key, broker, to):
            self.bearers |= {(key, broker, to, far): self.bearer(carrier, to, far) for far in Channel}
            self.bearers[key, broker, to, to] = Entry(broker, carrier)

    def retrace(self, back: Channel, far: Channel) -> None:
        """Each bearer at one broker is the carrier of the bearer at the one before."""
        self.bearers |= {
            (k, a, b, far): Entry(back, self.carrier(k if a == back else self.bearers[k, a, b, back].key, back, far))
            for k in Key
            for a in Channel
            for b in Channel
            if self.leads(far, back, a)
        }

    @step(Brokers.on_reply)
    def on_reply(self, source: Channel, to: Channel) -> None:
        if self.has_joined(to) and not self.before.servers[to].has_joined:
            self.hops |= {(a, to): to if a == source else self.hops[a, source] for a in Channel}
            self.hops |= {(to, a): source for a in Channel}
            self.retrace(source, to)

    @step(Brokers.review)
    def review(self, channel: Channel, to: Channel, key: Key) -> None:
        self.extend(key, channel, to)

    @step(Brokers.on_confirm)
    def on_confirm(self, source: Channel, to: Channel) -> None:
        note = self.before.first(source, to)
        assert isinstance(note, Confirm)
        self.extend(note.key, to, source)

    @step(Brokers.on_withdraw)
    def on_withdraw(self, source: Channel, to: Channel) -> None:
        self.retrace(source, to)

    @step(Brokers.notify)
    def notify(self, id: Id, member: Member, channel: Channel, event: bytes) -> None:
        super().notify(id, member, channel, event)
        self.legs |= {(key, a, id): (channel, self.bearer(key, a, channel).source) for key in Key for a in Channel}

    @step(Brokers.on_publication)
    def on_publication(self, source: Channel, to: Channel) -> None:
        super().on_publication(source, to)
        note = self.before.first(source, to)
        assert isinstance(note, Publication)
        self.legs |= {
            (key, a, note.id): (to, self.bearer(key, a, to).source)
            for key in Key
            for a in Channel
            if self.legs[key, a, note.id] == (source, to)
        }

    def is_approaching(self, key: Key, id: Id, channel: Channel) -> bool:
        source, to = self.legs[key, channel, id]
        is_right = self.has_joined(source) and self.has_joined(to) and self.leads(source, to, channel)
        return is_right and self.abstract.published[id] in self.lane(source, to)

    @invariant
    def a_hop_leads_there(self, a: Channel, b: Channel) -> bool:
        return a == b or not (self.has_joined(a) and self.has_joined(b)) or self.leads(a, self.hops[a, b], b)

    @invariant
    def a_listening_key_is_settled(self, key: Key, member: Member, broker: Channel, to: Channel) -> bool:
        if not (key in self.abstract.listening and self.is_at(key, member, broker)):
            return True
        return self.has_joined(broker) and (self.is_settled(key, broker, to) or not self.is_open(broker, to))

    @invariant
    def a_bearer_covers_its_key(self, key: Key, broker: Channel, to: Channel, far: Channel, event: bytes) -> bool:
        bearer = self.bearers[key, broker, to, far].key
        if key not in self.abstract.subscriptions:
            return bearer == key
        return self.wants(bearer, event) or not self.wants(key, event)

    @invariant
    def a_settled_key_is_borne_beyond_the_link(self, key: Key, broker: Channel, to: Channel, far: Channel) -> bool:
        is_due = self.is_settled(key, broker, to) and self.leads(broker, to, far)
        bearer = self.bearers[key, broker, to, far]
        return not (is_due and self.has_joined(broker) and self.has_joined(far)) or (
            self.has_answered(far, bearer.key, bearer.source) and self.leads(far, bearer.source, broker)
        )
