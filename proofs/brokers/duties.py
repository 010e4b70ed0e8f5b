"""A broker that passed nothing on would refine `Notifying`. So it must also leave no work undone, and say what is due."""

from collections import deque
from typing import Any, TypeVar

from geeg.extensions import Channel, Member
from geeg.extensions.events.broker import JOIN, Broker
from geeg.extensions.events.checks import fault_in_filter
from geeg.extensions.events.notes import (
    Confirm,
    Decline,
    Defer,
    Ended,
    Gone,
    Join,
    Key,
    Note,
    Offer,
    Publication,
    Subscribed,
    Welcome,
    Withdraw,
)
from geeg.extensions.events.predicates import covers, matches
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
            key in now.sources and coverer in now.sources for link in links for key, coverer in link.coverer.items()
        ), "what has left is not held back, and holds nothing back"
        assert all(key in now.sources for link in links for key in link.offered), "and it has been withdrawn"

    def is_open(self, to: Channel) -> bool:
        return self.now.has_joined or to != self.now.parent

    def is_in_hand(self, to: Channel, key: Key) -> bool:
        now, link = self.now, self.now.links[to]
        return (
            (to, key) in now.timers
            or not self.is_open(to)
            or key in link.unconfirmed
            or any(key in keys and other in now.sources for other, keys in link.waiting.items())
        )

    @invariant
    def an_unsettled_key_is_in_hand(self, to: Channel, key: Key) -> bool:
        return to not in self.now.links or key not in self.now.links[to].unsettled or self.is_in_hand(to, key)

    @invariant
    def a_stale_covering_is_in_hand(self, to: Channel, key: Key, coverer: Key) -> bool:
        now = self.now
        is_held_back = to in now.links and now.links[to].coverer.get(key) == coverer
        return not is_held_back or (key in now.sources and coverer in now.sources) or self.is_in_hand(to, key)

    @invariant
    def what_has_left_will_be_withdrawn(self, to: Channel, key: Key) -> bool:
        now = self.now
        has_left = to in now.links and key in now.links[to].offered and key not in now.sources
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
        is_on_link = key in link.unsettled or key in link.offered or key in link.coverer
        return key not in now.sources or is_on_link != ((to, key) in now.filters)

    @invariant
    def it_serves_members_once_it_has_joined(self) -> bool:
        now = self.now
        is_placed = now.has_joined if now.parent is None else now.parent in now.links
        return is_placed and now.parent == now.config.parent and now.has_joined == (not now.obstacle())

    @invariant
    def sources_mirror_the_table(self, source: Member | Channel, key: Key) -> bool:
        return ((source, key) in self.now.filters) == (self.now.sources.get(key) == source)

    @invariant
    def held_back_mirrors_the_coverers(self, key: Key, other: Key) -> bool:
        links = self.now.links.values()
        return all((link.coverer.get(key) == other) == (key in link.held_back.get(other, set())) for link in links)

    @invariant
    def a_coverer_is_confirmed(self, key: Key) -> bool:
        return all(key in link.offered.keys() - link.unconfirmed for link in self.now.links.values() if key in link.held_back)

    @invariant
    def keys_wait_only_for_another_that_is_unconfirmed(self, key: Key) -> bool:
        links = self.now.links.values()
        return all(key in link.unconfirmed and key not in link.waiting[key] for link in links if key in link.waiting)

    @invariant
    def an_offer_is_settled_by_its_confirmation(self, to: Channel, key: Key) -> bool:
        if to not in self.now.links:
            return True
        link = self.now.links[to]
        if key not in link.offered:
            return key not in link.unconfirmed
        return self.is_open(to) and (key in link.unconfirmed or not (key in link.unsettled or key in link.coverer))

    @invariant
    def nothing_empty_is_kept(self, to: Channel) -> bool:
        return to not in self.now.links or all(keys for keys in self.now.links[to].held_back.values())

    outline = {
        (sources_mirror_the_table,): (),
        (held_back_mirrors_the_coverers,): (),
        (nothing_empty_is_kept,): (),
        (it_serves_members_once_it_has_joined,): (),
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
        )
    }


class Duties(Chores[AnyAlone]):
    """What it sends for each thing that it hears, and that it heeds no stranger."""

    @property
    def was(self) -> Broker:
        return self.before.broker  # type: ignore[no-any-return]

    def lane(self, to: Member | Channel) -> deque[Note]:
        return self.concrete.wire.lanes[self.now.channel, to, None]

    def sent(self, to: Member | Channel) -> int:
        """How many notes, in this step."""
        return len(self.lane(to)) - len(self.before.wire.lanes[self.now.channel, to, None])

    def says_just(self, to: Member | Channel, note: Note) -> bool:
        return self.sent(to) == 1 and self.lane(to)[-1] == note

    def keeps_its_place(self, source: Channel) -> bool:
        now, was = self.now, self.was
        return (
            (now.has_joined, now.declined, now.timers.get(JOIN)) == (was.has_joined, was.declined, was.timers.get(JOIN))
            and (source in now.links) == (source in was.links)
            and (source not in now.links or now.links[source].is_joining == was.links[source].is_joining)
        )

    def ignores(self, source: Channel) -> bool:
        return self.keeps_its_place(source) and not self.sent(source)

    def will_ask_again(self) -> bool:
        return self.now.timers[JOIN] > self.now.now

    # Filters and events

    def answers(self, key: Key) -> None:
        now, was = self.now, self.was
        if key in now.sources and key not in now.pending and (key in was.pending or key not in was.sources):
            source = now.sources[key]
            note = Confirm(key) if isinstance(source, Channel) else Subscribed(key, now.filters[source, key])
            assert note in self.lane(source), "its source is told that it is in force"

    def reports(self, to: Channel, key: Key) -> None:
        """What a step for one key has changed on a link, the neighbour is told."""
        self.answers(key)
        if to in self.was.links:
            now, was, lane = self.now.links[to], self.was.links[to], self.lane(to)
            assert all(Withdraw(other) in lane for other in was.offered if other not in now.offered)
            assert now.is_joining or not was.is_joining or Welcome() in lane
            if key in now.offered and key not in was.offered:
                filter = self.now.filters[self.now.sources[key], key]
                assert self.says_just(to, Offer(key, filter))
                assert not any(other in self.now.sources and covers(wide, filter) for other, wide in was.offered.items())

    @step(Alone.subscribe)
    def subscribe(self, member: Member, key: Key, filter: str) -> None:
        self.abstract.add(member, key, filter)
        assert self.now.has_joined and not fault_in_filter(self.now.config.space, filter)
        self.answers(key)

    @step(Alone.unsubscribe)
    def unsubscribe(self, member: Member, key: Key) -> None:
        self.abstract.drop(member, frozenset({key}))
        assert (member, key) not in self.was.filters or self.says_just(member, Ended(frozenset({key})))

    @step(Alone.on_offer)
    def on_offer(self, source: Channel, key: Key, filter: str) -> None:
        if source in self.was.links and key not in self.was.sources:
            self.abstract.add(source, key, filter)
        self.answers(key)

    @step(Alone.on_withdraw)
    def on_withdraw(self, source: Channel, key: Key) -> None:
        self.abstract.drop(source, frozenset({key}))

    @step(Alone.review)
    def review(self, to: Channel, key: Key) -> None:
        self.reports(to, key)

    @step(Alone.on_confirm)
    def on_confirm(self, source: Channel, key: Key) -> None:
        self.reports(source, key)
        assert source not in self.now.links or key not in self.now.links[source].unconfirmed

    @step(Alone.on_publication)
    def on_publication(self, source: Channel, note: Publication) -> None:
        assert all(self.forwards(source, note, to) for to in Channel) and all(
            self.forwards(source, note, to) for to in Member
        ), "it goes just where it is wanted"

    def forwards(self, source: Channel, note: Publication, to: Member | Channel) -> bool:
        is_wanted = any(entry[0] == to and matches(filter, note.event) for entry, filter in self.now.filters.items())
        return self.says_just(to, note) if is_wanted and source in self.now.links and to != source else not self.sent(to)

    # Joining

    @invariant
    def it_has_asked_its_parent(self) -> bool:
        return self.now.parent is None or Join(self.now.config.space) in self.lane(self.now.parent)

    @step(Alone.retry)
    def retry(self) -> None:
        now = self.now
        if now.parent is not None:
            assert not self.sent(now.parent) if now.has_joined else self.says_just(now.parent, Join(now.config.space))

    @step(Alone.undelivered)
    def undelivered(self) -> None:
        assert self.will_ask_again() and self.now.declined == self.was.declined

    @step(Alone.on_join)
    def on_join(self, source: Channel, space: str) -> None:
        now, was = self.now, self.was
        if source not in now.config.children or space != now.config.space:
            assert self.sent(source) == 1 and isinstance(self.lane(source)[-1], Decline) and self.keeps_its_place(source)
        elif not now.has_joined:
            assert self.says_just(source, Defer(now.ancestors_waiting | {now.channel})) and self.keeps_its_place(source)
        elif source in was.links:
            assert self.ignores(source)
        else:
            assert now.links[source].is_joining or self.says_just(source, Welcome())

    def is_awaited(self, source: Channel) -> bool:
        """Any other reply changes nothing."""
        is_awaited = source == self.was.parent and not self.was.has_joined
        assert is_awaited or self.ignores(source)
        return is_awaited

    @step(Alone.on_welcome)
    def on_welcome(self, source: Channel) -> None:
        if self.is_awaited(source):
            assert self.now.has_joined and not self.now.declined and not self.now.ancestors_waiting

    @step(Alone.on_defer)
    def on_defer(self, source: Channel, waiting: frozenset[Channel]) -> None:
        if self.is_awaited(source):
            assert self.will_ask_again() and self.now.ancestors_waiting == waiting - {self.now.channel}
            assert bool(self.now.declined) == (self.now.channel in waiting), "a cycle of parents is refused"

    @step(Alone.on_decline)
    def on_decline(self, source: Channel, reason: str) -> None:
        if self.is_awaited(source):
            assert self.will_ask_again() and self.now.declined == reason

    @step(Alone.on_gone)
    def on_gone(self, source: Channel) -> None:
        now, was = self.now, self.was
        self.abstract.drop(source, frozenset(Key))
        if source not in was.links:
            assert self.ignores(source)
        elif source == now.parent:
            assert not now.has_joined and not now.declined and self.will_ask_again()
            assert now.links[source].unsettled == set(now.sources), "the next parent is offered what is left"
        else:
            assert source not in now.links and self.says_just(source, Gone())
