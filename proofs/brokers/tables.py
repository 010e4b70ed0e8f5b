"""What a broker can rely on at its neighbours."""

from geeg.extensions import Channel, Member
from geeg.extensions.events.notes import (
    Confirm,
    Key,
)
from geeg.extensions.events.predicates import matches
from geeg.proofs.brokers.crossing import Crossing
from geeg.proofs.brokers.growth import AnyBrokers
from geeg.spec.language import invariant


class Tables(Crossing[AnyBrokers]):
    """What is confirmed is in the neighbour's table, and what is answered is confirmed or covered on each link."""

    def is_pending(self, channel: Channel, key: Key) -> bool:
        return key in self.server(channel).pending

    def wants(self, key: Key, event: bytes) -> bool:
        return key in self.abstract.subscriptions and matches(self.abstract.subscriptions[key].filter, event)

    def has_answered(self, broker: Channel, key: Key, source: Member | Channel) -> bool:
        return (source, key) in self.server(broker).filters and not self.is_pending(broker, key)

    def is_settled(self, key: Key, broker: Channel, to: Channel) -> bool:
        server = self.server(broker)
        is_due = key in server.sources and (to, key) not in server.filters and to in server.links
        return is_due and key not in server.links[to].unsettled

    @invariant
    def a_subscriber_is_at_a_broker_that_has_joined(self, key: Key, member: Member, channel: Channel) -> bool:
        return not self.is_at(key, member, channel) or (self.server(channel).has_joined and (key, channel) in self.seen)

    @invariant
    def what_is_offered_is_what_was_asked(self, key: Key, broker: Channel, to: Channel) -> bool:
        if not self.is_linked(broker, to):
            return True
        link = self.link(broker, to)
        return key not in link.offered or self.has_filter(key, link.offered[key])

    @invariant
    def a_confirmation_holds_until_the_withdrawal(self, source: Channel, to: Channel) -> bool:
        return all(
            self.has_crossed(note.key, to, source)
            and (note.key not in self.link(to, source).offered or self.has_answered(source, note.key, to))
            for note in self.lane(source, to)
            if isinstance(note, Confirm)
        )

    @invariant
    def what_is_confirmed_is_in_the_neighbours_table(self, key: Key, broker: Channel, to: Channel) -> bool:
        is_confirmed = self.is_linked(broker, to) and self.link(broker, to).is_confirmed(key)
        return not is_confirmed or self.has_answered(to, key, broker)

    @invariant
    def a_coverer_is_confirmed(self, key: Key, coverer: Key, broker: Channel, to: Channel, event: bytes) -> bool:
        if not self.is_linked(broker, to) or self.link(broker, to).coverer.get(key) != coverer:
            return True
        link = self.link(broker, to)
        is_covered = not self.wants(key, event) or self.wants(coverer, event)
        return link.is_confirmed(coverer) and key in link.held_back.get(coverer, set()) and is_covered

    @invariant
    def a_settled_key_is_confirmed_or_covered(self, key: Key, broker: Channel, to: Channel) -> bool:
        return not self.is_settled(key, broker, to) or (
            self.link(broker, to).is_confirmed(key) or key in self.link(broker, to).coverer
        )

    @invariant
    def an_answered_key_is_settled(self, key: Key, broker: Channel, to: Channel) -> bool:
        """Or else the neighbour is still joining."""
        server = self.server(broker)
        is_unsettled = to in server.links and key in server.links[to].unsettled
        return not is_unsettled or key not in server.sources or key in server.pending or server.links[to].is_joining
