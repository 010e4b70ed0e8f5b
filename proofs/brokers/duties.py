"""What a broker must say, for each thing that it hears."""

from collections import deque

from geeg.extensions import Channel, Member
from geeg.extensions.events.broker import JOIN, MOVED, Broker
from geeg.extensions.events.checks import fault_in_filter
from geeg.extensions.events.notes import (
    Ancestry,
    Confirm,
    Decline,
    Defer,
    Ended,
    Gone,
    Join,
    Key,
    Moved,
    Note,
    Offer,
    Publication,
    Subscribed,
    Welcome,
    Withdraw,
)
from geeg.extensions.events.predicates import covers, matches
from geeg.proofs.brokers.alone import Alone
from geeg.proofs.brokers.chores import AnyAlone, Chores
from geeg.spec.language import invariant, step


class Duties(Chores[AnyAlone]):
    """It sends what is due, and heeds no stranger."""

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
            (now.has_joined, now.declined) == (was.has_joined, was.declined)
            and now.ancestry == was.ancestry
            and now.timers == was.timers
            and (source in now.links) == (source in was.links)
            and (source not in now.links or now.links[source].is_joining == was.links[source].is_joining)
        )

    def ignores(self, source: Channel) -> bool:
        return self.keeps_its_place(source) and not self.sent(source)

    def will_ask_again(self) -> bool:
        return self.now.timers[JOIN] > self.now.now

    # Filters and events

    def answers(self, key: Key) -> None:
        """A key that was asked for is pending until it is answered."""
        now = self.now
        if key in now.sources and key not in now.pending:
            source = now.sources[key]
            note = Confirm(key) if isinstance(source, Channel) else Subscribed(key, now.filters[source, key])
            assert self.sent(source) and note in self.lane(source), "its source is told that it is in force"
            assert not any(key in link.unsettled for link in now.links.values()), "and no sooner"

    def welcomes(self, to: Channel, was_joining: bool) -> None:
        link, welcome = self.now.links[to], Welcome(self.now.ancestry | {(to, self.now.channel)})
        if was_joining and not link.is_joining:
            assert welcome in self.lane(to) and not link.unsettled, "a child is welcomed when it has every filter"
        else:
            assert not self.sent(to) or not isinstance(self.lane(to)[-1], Welcome), "and at no other time"

    def reports(self, to: Channel, key: Key) -> None:
        """What a step for one key has changed on a link, the neighbour is told."""
        if key in self.was.pending:
            self.answers(key)
        if to in self.was.links:
            now, was, lane = self.now.links[to], self.was.links[to], self.lane(to)
            assert all(Withdraw(other) in lane for other in was.offered if other not in now.offered)
            self.welcomes(to, was.is_joining)
            if key in now.offered.keys() - was.offered.keys() or key in now.unconfirmed - was.unconfirmed:
                filter = self.now.filters[self.now.sources[key], key]
                assert self.says_just(to, Offer(key, filter))
                assert now.offered[key] == filter and key in now.unconfirmed
                assert key not in was.unconfirmed, "its last offer has been answered"
                assert not any(self.goes(other, to) and covers(wide, filter) for other, wide in was.offered.items())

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
            assert self.now.links[source].unsettled == self.was.links[source].unsettled, "it does not go back"
        if (source, key) in self.now.filters:
            self.answers(key)
        else:
            assert self.ignores(source) and self.now.pending == self.was.pending

    @step(Alone.on_withdraw)
    def on_withdraw(self, source: Channel, key: Key) -> None:
        self.abstract.drop(source, frozenset({key}))
        is_answered = (source, key) in self.was.filters and key not in self.was.pending
        is_owed = source in self.was.links and not is_answered
        assert self.says_just(source, Confirm(key)) if is_owed else not self.sent(source), "an offer has one answer"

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
        return (
            self.says_just(to, note) if is_wanted and source in self.now.links and to != source else not self.sent(to)
        )

    # Joining

    @invariant
    def it_has_asked_its_parent(self) -> bool:
        return self.now.parent is None or Join(self.now.config.space, frozenset()) in self.lane(self.now.parent)

    @step(Alone.retry)
    def retry(self) -> None:
        now = self.now
        if now.parent is not None:
            join, is_waiting = Join(now.config.space, now.ancestry), now.parent in now.links and not now.has_joined
            assert self.says_just(now.parent, join) if is_waiting else not self.sent(now.parent)

    @step(Alone.undelivered)
    def undelivered(self) -> None:
        assert self.will_ask_again() and self.now.declined == self.was.declined

    @step(Alone.on_join)
    def on_join(self, source: Channel, space: str, ancestry: Ancestry) -> None:
        now, was = self.now, self.was
        is_cut_off = not now.has_joined and not now.links
        is_elsewhere = now.has_joined and ancestry != now.ancestry | {(source, now.channel)}
        is_above = now.has_joined and any((child, source) in now.ancestry for child in Channel)
        if ancestry and (is_elsewhere or is_cut_off):
            assert self.says_just(source, Moved()) and self.keeps_its_place(source), "a child rejoins only where it was"
        elif source not in now.config.children or space != now.config.space or is_above or is_cut_off:
            assert (
                self.sent(source) == 1 and isinstance(self.lane(source)[-1], Decline) and self.keeps_its_place(source)
            )
        elif not now.has_joined:
            assert self.says_just(source, Defer(now.ancestors_waiting | {now.channel})) and self.keeps_its_place(source)
        elif source in was.links:
            assert self.ignores(source)
        else:
            self.welcomes(source, True)

    def is_awaited(self, source: Channel) -> bool:
        """Any other reply changes nothing."""
        is_awaited = source == self.was.parent and source in self.was.links and not self.was.has_joined
        assert is_awaited or self.ignores(source)
        return is_awaited

    @step(Alone.on_welcome)
    def on_welcome(self, source: Channel, ancestry: Ancestry) -> None:
        if self.was.ancestry and ancestry != self.was.ancestry:
            assert self.ignores(source), "it never takes another way to the root"
        elif self.is_awaited(source):
            assert self.now.has_joined and not self.now.declined and not self.now.ancestors_waiting
            assert self.now.ancestry == ancestry

    @step(Alone.on_defer)
    def on_defer(self, source: Channel, waiting: frozenset[Channel]) -> None:
        if self.is_awaited(source):
            assert self.will_ask_again() and self.now.ancestors_waiting == waiting - {self.now.channel}
            assert bool(self.now.declined) == (self.now.channel in waiting), "a cycle of parents is refused"

    @step(Alone.on_decline)
    def on_decline(self, source: Channel, reason: str) -> None:
        if self.is_awaited(source):
            assert self.will_ask_again() and self.now.declined == reason

    @step(Alone.on_moved)
    def on_moved(self, source: Channel) -> None:
        if not self.was.ancestry:
            assert self.ignores(source)
        elif self.is_awaited(source):
            self.abstract.clear()
            assert self.now.declined == MOVED and not self.now.links
            self.tells_all_that_it_has_stopped()

    @step(Alone.disable)
    def disable(self) -> None:
        self.tells_all_that_it_has_stopped()

    def tells_all_that_it_has_stopped(self) -> None:
        for to in Channel:
            assert self.says_just(to, Gone()) if to in self.was.links else not self.sent(to)
        for member in Member:
            keys = frozenset(key for key in Key if (member, key) in self.was.filters)
            assert self.says_just(member, Ended(keys)) if keys else not self.sent(member)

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
