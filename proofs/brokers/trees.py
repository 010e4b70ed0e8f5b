"""Any tree of brokers. First-order logic cannot define reachability, so it is a relation with axioms."""

from typing import Final, TypeVar

from geeg.extensions import Channel, Member
from geeg.extensions.events.broker import JOIN, Broker, Position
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
from geeg.proofs.brokers.networks import SPACE, Service
from geeg.spec.language import action, assumption, opaque, require

AnyBroker = TypeVar("AnyBroker", bound=Broker)


@opaque
def reaches(edges: frozenset[tuple[Channel, Channel]], start: Channel, step: Channel, end: Channel) -> bool:
    """The prover knows only the axioms below."""
    both = edges | {(b, a) for a, b in edges}
    found = {step} if (start, step) in both and start != step else set()
    for _ in edges:
        found |= {b for a, b in both if a in found and b != start}
    return end in found


class Tree(Service[AnyBroker]):
    root: Final[Channel]
    parents: Final[dict[Channel, Channel]]
    reach: Final[frozenset[tuple[Channel, Channel, Channel]]]

    def __init__(self, root: Channel, parents: dict[Channel, Channel]) -> None:
        super().__init__()
        self.root, self.parents, edges = root, parents, frozenset(parents.items())
        self.reach = frozenset((a, b, c) for a in Channel for b in Channel for c in Channel if reaches(edges, a, b, c))

    def leads(self, start: Channel, step: Channel, end: Channel) -> bool:
        """Whether `start` reaches `end` through its neighbour `step`, without coming back."""
        return (start, step, end) in self.reach

    def is_edge(self, a: Channel, b: Channel) -> bool:
        return self.leads(a, b, b)

    def is_parent(self, parent: Channel, child: Channel) -> bool:
        return self.leads(child, parent, self.root)

    @assumption
    def a_step_is_along_an_edge(self, a: Channel, b: Channel, end: Channel) -> bool:
        return not self.leads(a, b, end) or (end != a and self.is_edge(a, b) and self.is_edge(b, a))

    @assumption
    def an_edge_has_two_sides(self, a: Channel, b: Channel, end: Channel) -> bool:
        return not self.is_edge(a, b) or self.leads(a, b, end) != self.leads(b, a, end)

    @assumption
    def no_other_edge_joins_them(self, a: Channel, b: Channel, x: Channel, y: Channel) -> bool:
        return not (self.is_edge(x, y) and self.leads(b, a, x) and self.leads(a, b, y)) or (x == a and y == b)

    @assumption
    def at_most_one_step_leads_anywhere(self, start: Channel, a: Channel, b: Channel, end: Channel) -> bool:
        return not (self.leads(start, a, end) and self.leads(start, b, end)) or a == b

    @assumption
    def some_step_leads_anywhere(self, start: Channel, end: Channel) -> bool:
        return start == end or any(self.leads(start, step, end) for step in Channel)

    @assumption
    def a_parent_is_the_step_to_the_root(self, parent: Channel, child: Channel) -> bool:
        is_right = (self.parents.get(child) == parent) == self.is_parent(parent, child)
        return is_right and (child in self.parents) == (child != self.root)


class Brokers(Tree[AnyBroker]):
    """A broker starts at any time, and joins when its parent has. No broker is disabled."""

    started: set[Channel]

    def __init__(self, owner: Member, root: Channel, parents: dict[Channel, Channel]) -> None:
        super().__init__(root, parents)
        self.servers = {
            channel: self.broker(Position(SPACE, parents.get(channel), frozenset(Channel)), owner, channel)
            for channel in Channel
        }

    def broker(self, position: Position, owner: Member, channel: Channel) -> AnyBroker:
        return Broker(position, owner, channel, 0)  # type: ignore[return-value]

    @action
    def start(self, channel: Channel) -> None:
        require(channel not in self.started)
        self.started.add(channel)
        self.call(channel, "enabled")

    @action
    def review(self, channel: Channel, to: Channel, key: Key) -> None:
        require((to, key) in self.servers[channel].timers)
        del self.servers[channel].timers[to, key]
        self.call(channel, "timer", (to, key))

    @action
    def retry(self, channel: Channel) -> None:
        require(JOIN in self.servers[channel].timers)
        del self.servers[channel].timers[JOIN]
        self.call(channel, "timer", JOIN)

    @action
    def on_offer(self, source: Channel, to: Channel) -> None:
        self.call(to, "on_offer", source, self.taken(source, to, Offer))

    @action
    def on_confirm(self, source: Channel, to: Channel) -> None:
        self.call(to, "on_confirm", source, self.taken(source, to, Confirm))

    @action
    def on_withdraw(self, source: Channel, to: Channel) -> None:
        self.call(to, "on_withdraw", source, self.taken(source, to, Withdraw))

    @action
    def on_publication(self, source: Channel, to: Channel) -> None:
        self.call(to, "on_publication", source, self.taken(source, to, Publication))

    @action
    def on_join(self, source: Channel, to: Channel) -> None:
        note = self.taken(source, to, Join)
        if to in self.started:
            self.call(to, "on_join", source, note)
        else:
            self.call(source, "undelivered", to, note)

    @action
    def on_reply(self, source: Channel, to: Channel) -> None:
        note = self.taken(source, to, (Welcome, Defer, Decline))
        if isinstance(note, Welcome):
            self.call(to, "on_welcome", source, note)
        elif isinstance(note, Defer):
            self.call(to, "on_defer", source, note)
        else:
            self.call(to, "on_decline", source, note)
