"""One real broker, whose neighbours may say anything at any time. What it sends stays on the wire."""

from typing import Any, Generic

from geeg.extensions import Channel, Headers, Id, Member, Message, Reject
from geeg.extensions.events.broker import JOIN, Broker, Position
from geeg.extensions.events.checks import fault_in_event
from geeg.extensions.events.notes import (
    Ancestry,
    Confirm,
    Decline,
    Defer,
    Gone,
    Join,
    Key,
    Moved,
    Note,
    Offer,
    Publication,
    Welcome,
    Withdraw,
)
from geeg.extensions.events.predicates import EXAMPLES
from geeg.proofs.brokers.networks import SPACE
from geeg.proofs.brokers.trees import AnyBroker
from geeg.spec.language import Fifo, Machine, Port, action, require
from geeg.spec.language.primitives import lend


class Alone(Machine, Generic[AnyBroker]):
    """A key that has left may come back at once, from any side."""

    broker: AnyBroker
    wire: Fifo[Member | Channel, Note]

    example_values = EXAMPLES

    def __init__(self, owner: Member, channel: Channel, parent: Channel | None, children: frozenset[Channel]) -> None:
        self.broker = self.built(Position(SPACE, parent, children), owner, channel)
        self.broker.members = set(Member)
        self.call("enabled")

    def built(self, position: Position, owner: Member, channel: Channel) -> AnyBroker:
        return Broker(position, owner, channel, 0)  # type: ignore[return-value]

    def call(self, name: str, *arguments: Any) -> Any:
        lend(self.broker, "out", Port(self.wire, self.broker.channel))
        return self.broker._ask(name, *arguments)

    @action
    def subscribe(self, member: Member, key: Key, filter: str) -> None:
        require(key not in self.broker.sources)
        self.call("subscribe", member, key, filter)

    @action
    def unsubscribe(self, member: Member, key: Key) -> None:
        self.call("unsubscribe", member, key)

    @action
    def notify(self, id: Id, member: Member, event: bytes, headers: Headers) -> None:
        ruling = self.call("relay", Message(id, member, self.broker.channel, event, headers))
        is_fit = self.broker.has_joined and not fault_in_event(self.broker.config.space, event)
        assert isinstance(ruling, Reject) != is_fit, "a broker that has joined takes just the events of its space"
        assert not self.broker.declined or ruling == Reject(self.broker.declined), "its members are told why it has not"

    @action
    def inquire(self, member: Member, key: Key) -> None:
        filter = self.broker.filters.get((member, key))
        assert self.call("filter_of", member, key) == filter
        assert (key in self.call("subscriptions", member)) == (filter is not None)
        assert self.call("parent_channel") == self.broker.config.parent

    @action
    def ready(self) -> None:
        self.call("ready")
        assert self.broker.has_joined, "`serve_broker` returns only once it has joined"

    @action
    def disable(self) -> None:
        """The gateway would call it no more."""
        self.call("disabled")

    @action
    def review(self, to: Channel, key: Key) -> None:
        require((to, key) in self.broker.timers)
        del self.broker.timers[to, key]
        self.call("timer", (to, key))

    @action
    def retry(self) -> None:
        require(JOIN in self.broker.timers)
        del self.broker.timers[JOIN]
        self.call("timer", JOIN)

    @action
    def on_offer(self, source: Channel, key: Key, filter: str) -> None:
        self.call("on_offer", source, Offer(key, filter))

    @action
    def on_confirm(self, source: Channel, key: Key) -> None:
        self.call("on_confirm", source, Confirm(key))

    @action
    def on_withdraw(self, source: Channel, key: Key) -> None:
        self.call("on_withdraw", source, Withdraw(key))

    @action
    def on_publication(self, source: Channel, note: Publication) -> None:
        self.call("on_publication", source, note)

    @action
    def on_join(self, source: Channel, space: str, ancestry: Ancestry) -> None:
        self.call("on_join", source, Join(space, ancestry))

    @action
    def on_welcome(self, source: Channel, ancestry: Ancestry) -> None:
        self.call("on_welcome", source, Welcome(ancestry))

    @action
    def on_defer(self, source: Channel, waiting: frozenset[Channel]) -> None:
        self.call("on_defer", source, Defer(waiting))

    @action
    def on_decline(self, source: Channel, reason: str) -> None:
        self.call("on_decline", source, Decline(reason))

    @action
    def on_moved(self, source: Channel) -> None:
        self.call("on_moved", source, Moved())

    @action
    def on_gone(self, source: Channel) -> None:
        self.call("on_gone", source, Gone())

    @action
    def undelivered(self, to: Channel) -> None:
        self.call("undelivered", to, Join(SPACE, self.broker.ancestry))

    @action
    def rest(self) -> None:
        """It has joined, it has no key to review, and its neighbours have confirmed all that it offered."""
        require(self.broker.has_joined and all(task is JOIN for task in self.broker.timers))
        require(not any(link.unconfirmed for link in self.broker.links.values()))
