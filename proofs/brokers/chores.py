"""A broker that passed nothing on would refine `Notifying`. So it must also leave no work undone."""

from typing import Any, TypeVar

from geeg.extensions import Channel, Member
from geeg.extensions.events.broker import MOVED, Broker
from geeg.extensions.events.notes import (
    Key,
)
from geeg.proofs.brokers.alone import Alone
from geeg.spec.language import Machine, Refinement, action, invariant, step, view

AnyAlone = TypeVar("AnyAlone", bound=Alone[Any])


class Table(Machine):
    """All the ways in which a broker's filters change."""

    filters: dict[tuple[Member | Channel, Key], str]

    @action
    def add(self, source: Member | Channel, key: Key, filter: str) -> None:
        self.filters[source, key] = filter

    @action
    def drop(self, source: Member | Channel, keys: frozenset[Key]) -> None:
        for key in keys:
            self.filters.pop((source, key), None)

    @action
    def clear(self) -> None:
        self.filters.clear()


class Chores(Refinement[Table, AnyAlone]):
    """Whatever is unfinished has a timer, or waits for a neighbour's answer. So nothing is unfinished at rest."""

    @property
    def now(self) -> Broker:
        return self.concrete.broker  # type: ignore[no-any-return]

    @view
    def filters(self) -> dict[tuple[Member | Channel, Key], str]:
        return dict(self.now.filters)

    @step(Alone.rest)
    def rest(self) -> None:
        now = self.now
        links = now.links.values()
        assert not any(link.unsettled for link in links), "every key is confirmed or covered on every link"
        assert not now.pending, "every subscription and every offer has been answered"
        assert not any(link.is_joining for link in links), "every child has been welcomed"
        assert all(
            self.goes(key, to) and self.goes(coverer, to)
            for to, link in now.links.items()
            for key, coverer in link.coverer.items()
        ), "what has left is not held back, and holds nothing back"
        assert all(self.goes(key, to) for to, link in now.links.items() for key in link.offered), "and is withdrawn"

    def goes(self, key: Key, to: Channel) -> bool:
        return key in self.now.sources and self.now.sources[key] != to

    def is_open(self, to: Channel) -> bool:
        return self.now.has_joined or to != self.now.parent

    def is_in_hand(self, to: Channel, key: Key) -> bool:
        now, link = self.now, self.now.links[to]
        return (
            (to, key) in now.timers
            or not self.is_open(to)
            or key in link.unconfirmed
            or any(key in keys for keys in link.waiting.values())
        )

    @invariant
    def an_unsettled_key_is_in_hand(self, to: Channel, key: Key) -> bool:
        return to not in self.now.links or key not in self.now.links[to].unsettled or self.is_in_hand(to, key)

    @invariant
    def a_stale_covering_is_in_hand(self, to: Channel, key: Key, coverer: Key) -> bool:
        now = self.now
        is_held_back = to in now.links and now.links[to].coverer.get(key) == coverer
        return not is_held_back or (self.goes(key, to) and self.goes(coverer, to)) or self.is_in_hand(to, key)

    @invariant
    def what_has_left_will_be_withdrawn(self, to: Channel, key: Key) -> bool:
        now = self.now
        has_left = to in now.links and key in now.links[to].offered and not self.goes(key, to)
        return not has_left or (to, key) in now.timers or key in now.links[to].held_back

    @invariant
    def an_answer_waits_only_for_a_link(self, key: Key) -> bool:
        """Or for the timer of one that has gone."""
        now = self.now
        return key not in now.pending or (
            key in now.sources
            and any(key in now.links[to].unsettled if to in now.links else (to, key) in now.timers for to in Channel)
        )

    @invariant
    def a_welcome_waits_only_for_a_key(self, to: Channel) -> bool:
        links = self.now.links
        return to not in links or not links[to].is_joining or (bool(links[to].unsettled) and to != self.now.parent)

    @invariant
    def a_key_goes_every_way_but_back(self, to: Channel, key: Key) -> bool:
        now = self.now
        if to not in now.links:
            return (to, key) not in now.filters
        link = now.links[to]
        is_confirmed = key in link.offered and key not in link.unconfirmed
        return not self.goes(key, to) or key in link.unsettled or is_confirmed or key in link.coverer

    @invariant
    def it_knows_its_place(self) -> bool:
        now = self.now
        is_cut_off = now.declined == MOVED and not now.links
        is_placed = now.has_joined if now.parent is None else now.parent in now.links or is_cut_off
        return is_placed and now.parent == now.config.parent and not (now.has_joined and now.declined)

    @invariant
    def sources_mirror_the_table(self, source: Member | Channel, key: Key) -> bool:
        return ((source, key) in self.now.filters) == (self.now.sources.get(key) == source)

    @invariant
    def held_back_mirrors_the_coverers(self, key: Key, other: Key) -> bool:
        links = self.now.links.values()
        return all((link.coverer.get(key) == other) == (key in link.held_back.get(other, set())) for link in links)

    @invariant
    def a_coverer_is_confirmed(self, key: Key) -> bool:
        return all(
            key in link.offered.keys() - link.unconfirmed for link in self.now.links.values() if key in link.held_back
        )

    @invariant
    def keys_wait_only_for_another_that_is_unconfirmed(self, key: Key) -> bool:
        links = self.now.links.values()
        return all(key in link.unconfirmed and key not in link.waiting[key] for link in links if key in link.waiting)

    @invariant
    def an_offer_is_settled_by_its_confirmation(self, to: Channel, key: Key) -> bool:
        if to not in self.now.links:
            return True
        link = self.now.links[to]
        return key not in link.offered or (self.is_open(to) and (key in link.unconfirmed or key not in link.coverer))

    @invariant
    def nothing_empty_is_kept(self, to: Channel) -> bool:
        return to not in self.now.links or all(keys for keys in self.now.links[to].held_back.values())

    outline = {
        (sources_mirror_the_table,): (),
        (held_back_mirrors_the_coverers,): (),
        (nothing_empty_is_kept,): (),
        (it_knows_its_place,): (),
        (a_stale_covering_is_in_hand, Alone.on_gone): (held_back_mirrors_the_coverers, sources_mirror_the_table),
        (Alone.rest,): (
            an_unsettled_key_is_in_hand,
            a_stale_covering_is_in_hand,
            what_has_left_will_be_withdrawn,
            an_answer_waits_only_for_a_link,
            a_welcome_waits_only_for_a_key,
            held_back_mirrors_the_coverers,
            keys_wait_only_for_another_that_is_unconfirmed,
            nothing_empty_is_kept,
        ),
    }
