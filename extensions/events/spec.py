"""What an event notification service does, in either form. It has no brokers: it remembers what it owes to whom."""

from dataclasses import dataclass

from geeg.extensions import Channel, Id, Member
from geeg.extensions.events.notes import Key, Publication
from geeg.extensions.events.predicates import matches
from geeg.spec.language import Machine, action, require


@dataclass(frozen=True)
class Subscription:
    subscriber: Member
    channel: Channel
    filter: str


class Notifying(Machine):
    """A publisher is a member on one channel. A subscription may also get events that it is not owed."""

    subscriptions: dict[Key, Subscription]
    listening: set[Key]
    """Those whose `subscribe` has returned, and that have not left."""
    gone: set[Key]

    published: dict[Id, Publication]
    earlier: set[tuple[Id, Id]]
    """Each two events of one publisher, in its order."""
    owed: set[tuple[Key, Id]]
    delivered: set[tuple[Key, Id]]

    @action
    def subscribe(self, key: Key, subscription: Subscription) -> None:
        require(key not in self.subscriptions)
        self.subscriptions[key] = subscription

    @action
    def confirm(self, key: Key) -> None:
        """`subscribe` returns."""
        require(key in self.subscriptions)
        if key not in self.gone:
            self.listening.add(key)

    @action
    def unsubscribe(self, keys: frozenset[Key]) -> None:
        self.gone |= keys
        self.listening -= keys
        self.owed = {(key, id) for key, id in self.owed if key not in keys}

    @action
    def notify(self, id: Id, publisher: Member, channel: Channel, event: bytes) -> None:
        require(id not in self.published)
        for other, old in self.published.items():
            if old.publisher == publisher and old.channel == channel:
                self.earlier.add((other, id))
        self.published[id] = Publication(id, publisher, channel, event)
        self.owed |= {(key, id) for key in self.listening if self.is_match(key, id)}

    @action
    def deliver(self, subscriber: Member, key: Key, id: Id) -> Publication:
        require(self.is_match(key, id) and self.subscriptions[key].subscriber == subscriber, "it does not match")
        require((key, id) not in self.delivered, "it arrives twice")
        require(not any((id, later) in self.earlier for k, later in self.delivered if k == key), "it is out of order")
        self.owed.discard((key, id))
        self.delivered.add((key, id))
        return self.published[id]

    @action
    def rest(self) -> None:
        """The service has nothing left to do."""
        require(not self.owed, "an event is lost")

    def is_match(self, key: Key, id: Id) -> bool:
        is_known = key in self.subscriptions and id in self.published
        return is_known and matches(self.subscriptions[key].filter, self.published[id].event)
