"""One broker of a tree. Filters spread away from their subscribers, and events go back along them.

Two rules keep events flowing. Only a filter that the neighbour has confirmed holds another back. And one that leaves
is withdrawn only when each that it held back is confirmed itself, or has another coverer.

A key comes back when a broker is replaced, and may find a link as it left it. So each offer gets exactly one answer,
even if it is withdrawn, and the key is not offered again before that.

It must come back from the same side, since a broker may still have it from before. So a broker rejoins only by the
way to the root that it first had. If that has changed, it is *cut off*: it ends its subscriptions, and stops.
"""

from dataclasses import dataclass
from typing import Any, Final

from geeg.extensions import SECOND, Channel, Member, query
from geeg.extensions.events.link import Link
from geeg.extensions.events.notes import (
    Ancestry,
    Confirm,
    Decline,
    Defer,
    Gone,
    Join,
    Key,
    Moved,
    Offer,
    Publication,
    Subscribed,
    Welcome,
    Withdraw,
)
from geeg.extensions.events.predicates import covers
from geeg.extensions.events.server import Server, Settings
from geeg.spec.language import handler, keys_matching, require

RETRY: Final = SECOND // 4
JOIN: Final = None
"""The key of the timer for asking the parent."""

CYCLE: Final = "the brokers' parents form a cycle"
MOVED: Final = "a broker above it has another parent now, so disable the brokers below that one and serve them again"


@dataclass(frozen=True)
class Position(Settings):
    """A `Broker`'s configuration."""

    parent: Channel | None = None
    children: frozenset[Channel] = frozenset()
    """The brokers that may join it."""


def add_ancestry(state: dict[str, Any]) -> None:
    """Only the first step is known, so a broker further down is cut off when its parent is replaced."""
    state["ancestry"] = frozenset({(state["channel"], state["parent"])} if state["parent"] else ())


class Broker(Server[Position]):
    """One server of a tree, which passes events and subscriptions to its neighbours."""

    migrations = (add_ancestry,)

    parent: Channel | None = None
    ancestry: Ancestry = frozenset()
    has_joined: bool = False
    ancestors_waiting: frozenset[Channel] = frozenset()
    declined: str = ""

    links: dict[Channel, Link]
    pending: set[Key]
    """The keys whose sources await an answer."""
    timers: dict[tuple[Channel, Key] | None, int]
    """Besides `JOIN`, the keys to review on each link. Those are due at once."""

    # Filters

    def add(self, key: Key, filter: str, source: Member | Channel) -> None:
        super().add(key, filter, source)
        self.pending.add(key)
        for to, link in self.links.items():
            if to != source:
                link.unsettled.add(key)
                self.timers[to, key] = self.now
        self.answer(key)

    def drop(self, source: Member | Channel, keys: frozenset[Key]) -> None:
        super().drop(source, keys)
        self.pending -= keys
        self.review({(to, key) for to in self.links for key in keys})
        self.review({(to, other) for to, link in self.links.items() for key in keys for other in link.behind(key)})

    @handler
    def on_offer(self, source: Channel, note: Offer) -> None:
        if (source, note.key) in self.filters:  # The neighbour has begun the link anew, and forgotten the answer.
            self.pending.add(note.key)
            self.answer(note.key)
        elif source in self.links and note.key not in self.sources:
            self.add(note.key, note.filter, source)

    @handler
    def on_confirm(self, source: Channel, note: Confirm) -> None:
        if source in self.links and note.key in self.links[source].unconfirmed:
            link = self.links[source]
            link.unconfirmed.remove(note.key)
            self.review({(source, key) for key in link.waiting.pop(note.key, set())})
            if note.key in link.offered:
                self.settle(source, note.key)
            else:
                self.review({(source, note.key)})

    @handler
    def on_withdraw(self, source: Channel, note: Withdraw) -> None:
        if source in self.links and ((source, note.key) not in self.filters or note.key in self.pending):
            self.out.send(source, Confirm(note.key))
        if (source, note.key) in self.filters:
            self.drop(source, frozenset({note.key}))

    @handler
    def on_publication(self, source: Channel, note: Publication) -> None:
        if source in self.links:
            self.route(note, source)

    def review(self, tasks: set[tuple[Channel, Key]]) -> None:
        for task in tasks:
            self.timers[task] = self.now

    def timer(self, task: tuple[Channel, Key] | None) -> None:
        if task is JOIN:
            self.ask_parent()
            return
        to, key = task
        if to not in self.links:
            self.answer(key)
        elif not self.is_due(to, key) or self.links[to].is_confirmed(key):
            self.settle(to, key)
            self.withdraw_if_unused(to, key)
        elif key not in self.links[to].unconfirmed and self.is_open(to):
            self.place(to, key)

    def is_due(self, to: Channel, key: Key) -> bool:
        """A key in the table goes every way but back."""
        return key in self.sources and (to, key) not in self.filters

    def is_open(self, to: Channel) -> bool:
        return self.has_joined or to != self.parent

    def place(self, to: Channel, key: Key) -> None:
        """Hold a key back if it is covered, let it wait if it soon will be, or else offer it."""
        link, filter = self.links[to], self.filters[self.sources[key], key]
        coverers = {other for other in keys_matching(link.offered, covers, filter) if self.is_due(to, other)}
        if confirmed := coverers - link.unconfirmed:
            self.settle(to, key)
            link.hold_back(key, min(confirmed))
        elif coverers:
            link.waiting.setdefault(min(coverers), set()).add(key)
        else:
            link.offer(key, filter)
            self.out.send(to, Offer(key, filter))

    def settle(self, to: Channel, key: Key) -> None:
        """The key needs nothing more on this link, not even the coverer that it had."""
        link = self.links[to]
        if key in link.coverer:
            self.withdraw_if_unused(to, link.release(key))
        link.unsettled.discard(key)
        self.answer(key)
        self.welcome_if_ready(to)

    def withdraw_if_unused(self, to: Channel, key: Key) -> None:
        link = self.links[to]
        if key in link.offered and not self.is_due(to, key) and key not in link.held_back:
            del link.offered[key]
            self.out.send(to, Withdraw(key))

    def answer(self, key: Key) -> None:
        if key in self.pending and not any(key in link.unsettled for link in self.links.values()):
            self.pending.remove(key)
            source = self.sources[key]
            if isinstance(source, Channel):
                self.out.send(source, Confirm(key))
            else:
                self.out.send(source, Subscribed(key, self.filters[source, key]))

    # The tree. Only a broker that has joined takes children, and never one of its ancestors, so no cycle forms.

    def enabled(self) -> None:
        self.parent = self.config.parent
        if self.parent is None:
            self.has_joined = True
        else:
            self.links[self.parent] = Link()
            self.ask_parent()

    def reconfigured(self) -> None:
        assert self.config.parent == self.parent, "a broker keeps its parent until it is disabled"

    def obstacle(self) -> str:
        return "" if self.has_joined else self.declined or "the broker has not joined its tree"

    @query
    def ready(self) -> None:
        """Waits until it has joined its tree."""
        require(not self.declined, self.declined)
        if not self.has_joined:
            self.wait_for(self)

    @query
    def parent_channel(self) -> Channel | None:
        return self.parent

    def is_cut_off(self) -> bool:
        return self.parent is not None and self.parent not in self.links

    def awaits(self, source: Channel) -> bool:
        return source == self.parent and not self.has_joined and not self.is_cut_off()

    def ancestry_of(self, child: Channel) -> Ancestry:
        return self.ancestry | {(child, self.channel)}

    def ask_parent(self) -> None:
        if self.parent is not None and self.awaits(self.parent):
            self.out.send(self.parent, Join(self.config.space, self.ancestry))

    def ask_again(self, declined: str) -> None:
        self.declined = declined
        self.timers[JOIN] = self.now + RETRY

    @handler
    def on_join(self, source: Channel, note: Join) -> None:
        if note.ancestry and (note.ancestry != self.ancestry_of(source) if self.has_joined else self.is_cut_off()):
            self.out.send(source, Moved())
        elif self.is_cut_off():
            self.out.send(source, Decline(MOVED))
        elif source not in self.config.children:
            self.out.send(source, Decline("its parent does not list it among its children"))
        elif note.space != self.config.space:
            self.out.send(source, Decline("its parent has another event space"))
        elif not self.has_joined:
            self.out.send(source, Defer(self.ancestors_waiting | {self.channel}))
        elif any(parent == source for _, parent in self.ancestry):
            self.out.send(source, Decline(CYCLE))
        elif source not in self.links:
            self.links[source] = Link()
            self.links[source].is_joining = True
            self.offer_all(source)
            self.welcome_if_ready(source)

    def offer_all(self, to: Channel) -> None:
        keys = set(self.sources) - self.keys_from(to)
        self.links[to].unsettled |= keys
        self.review({(to, key) for key in keys})

    def welcome_if_ready(self, to: Channel) -> None:
        if self.links[to].is_joining and not self.links[to].unsettled:
            self.links[to].is_joining = False
            self.out.send(to, Welcome(self.ancestry_of(to)))

    @handler
    def on_welcome(self, source: Channel, note: Welcome) -> None:
        """One from a new place answers an earlier `Join`. The next will get `Moved`."""
        if self.awaits(source) and (not self.ancestry or note.ancestry == self.ancestry):
            self.ancestry = note.ancestry
            self.has_joined, self.declined, self.ancestors_waiting = True, "", frozenset()
            self.review({(source, key) for key in self.links[source].unsettled})

    @handler
    def on_defer(self, source: Channel, note: Defer) -> None:
        if self.awaits(source):
            self.ancestors_waiting = note.waiting - {self.channel}
            self.ask_again(CYCLE if self.channel in note.waiting else "")

    @handler
    def on_decline(self, source: Channel, note: Decline) -> None:
        if self.awaits(source):
            self.ask_again(note.reason)

    @handler
    def on_moved(self, source: Channel, note: Moved) -> None:
        """Its children will ask to rejoin, and be cut off in turn. One that never joined has its forerunner's note."""
        if self.awaits(source) and self.ancestry:
            self.disabled()
            self.declined = MOVED
            self.links.clear()
            self.filters.clear()
            self.sources.clear()
            self.pending.clear()

    def undelivered(self, to: Channel, note: Join) -> None:
        self.ask_again(self.declined)

    def disabled(self) -> None:
        super().disabled()
        for to in self.links:
            self.out.send(to, Gone())

    @handler
    def on_gone(self, source: Channel, note: Gone) -> None:
        """A child is forgotten. A parent is asked again, until a new one takes its place."""
        if source not in self.links:
            return
        self.review({(source, key) for key in self.links[source].unsettled})
        if source == self.parent:
            self.links[source], self.has_joined = Link(), False
            self.offer_all(source)
            self.ask_again("")
        else:
            del self.links[source]
            self.out.send(source, Gone())  # So that its successor forgets what was meant for it.
        self.drop(source, self.keys_from(source))
