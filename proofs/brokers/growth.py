"""Which links there are, as a tree grows."""

from typing import Any, TypeVar

from geeg.extensions import Channel
from geeg.extensions.events.link import Link
from geeg.extensions.events.notes import (
    Confirm,
    Decline,
    Defer,
    Join,
    Key,
    Offer,
    Publication,
    Welcome,
    Withdraw,
)
from geeg.proofs.brokers.delivery import Delivery
from geeg.proofs.brokers.trees import Brokers
from geeg.spec.language import invariant

AnyBrokers = TypeVar("AnyBrokers", bound=Brokers[Any])


class Growth(Delivery[AnyBrokers]):
    def leads(self, start: Channel, step: Channel, end: Channel) -> bool:
        return self.concrete.leads(start, step, end)

    def is_linked(self, broker: Channel, to: Channel) -> bool:
        return to in self.server(broker).links

    def link(self, broker: Channel, to: Channel) -> Link:
        return self.server(broker).links[to]  # type: ignore[no-any-return]

    def is_open(self, broker: Channel, to: Channel) -> bool:
        return self.is_linked(broker, to) and not self.link(broker, to).is_joining

    def has_joined(self, broker: Channel) -> bool:
        return self.server(broker).has_joined  # type: ignore[no-any-return]

    @invariant
    def a_broker_knows_its_parent(self, broker: Channel, other: Channel) -> bool:
        tree, server = self.concrete, self.server(broker)
        if broker not in tree.started:
            return not server.has_joined and other not in server.links and server.parent is None
        is_parent = tree.is_parent(other, broker)
        return (server.parent == other) == is_parent and (not is_parent or other in server.links)

    @invariant
    def other_links_are_to_children(self, broker: Channel, to: Channel) -> bool:
        tree = self.concrete
        if not self.is_linked(broker, to) or tree.is_parent(to, broker):
            return not (self.is_linked(broker, to) and self.link(broker, to).is_joining)
        return tree.is_parent(broker, to) and self.server(broker).has_joined and to in tree.started

    @invariant
    def a_welcome_opens_a_link(self, parent: Channel, child: Channel) -> bool:
        is_right = self.concrete.is_parent(parent, child) and self.has_joined(parent) and self.is_open(parent, child)
        return is_right or not any(isinstance(note, Welcome) for note in self.lane(parent, child))

    @invariant
    def the_root_joins_first(self, broker: Channel) -> bool:
        return self.has_joined(self.concrete.root) or not self.has_joined(broker)

    @invariant
    def the_tree_grows_from_its_root(self, broker: Channel, step: Channel, far: Channel) -> bool:
        is_between = self.leads(broker, step, far) and self.has_joined(broker) and self.has_joined(far)
        return not is_between or self.has_joined(step)

    @invariant
    def neighbours_that_have_joined_are_linked(self, a: Channel, b: Channel) -> bool:
        if not self.leads(a, b, b):
            return not self.is_linked(a, b)
        return self.is_open(a, b) or not (self.has_joined(a) and self.has_joined(b))

    @invariant
    def a_broker_that_is_joining_has_only_its_parents_keys(self, key: Key, broker: Channel, parent: Channel) -> bool:
        server = self.server(broker)
        is_joining = self.concrete.is_parent(parent, broker) and not self.has_joined(broker)
        return not is_joining or key not in server.sources or (parent, key) in server.filters

    @invariant
    def no_broker_rejoins(self, broker: Channel) -> bool:
        return self.has_joined(broker) or not self.server(broker).ancestry

    @invariant
    def notes_follow_links(self, source: Channel, to: Channel) -> bool:
        return all(
            self.concrete.is_parent(to, source) and source in self.concrete.started and not note.ancestry
            if isinstance(note, Join)
            else isinstance(note, Offer | Confirm | Withdraw | Publication | Welcome | Defer | Decline)
            for note in self.lane(source, to)
        )
