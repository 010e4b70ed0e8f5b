"""The parts, the edges and the coordinator give only the answers that `Routes` allows."""

from typing import TypeVar

from geeg.extensions import Channel, Headers, Id, Member
from geeg.extensions.tracking.events import Event, Onward, Report, Time, Trace, What
from geeg.extensions.tracking.spec import Fate, Routes
from geeg.extensions.tracking.whole import Tracked
from geeg.spec.language import Refinement, invariant, step, view

AnyTracked = TypeVar("AnyTracked", bound=Tracked)


class Tracks(Refinement[Routes, AnyTracked]):
    @view
    def fates(self) -> dict[Id, Fate]:
        return self.concrete.fates

    @view
    def overseers(self) -> set[Member]:
        return {self.concrete.coordinator.me} | self.concrete.coordinator.config.readers

    def happen(self, what: What, id: Id, time: Time, member: Member | None, detail: str | Onward | None) -> None:
        fate = self.concrete.fates[id]
        self.abstract.happen(Event(what, id, fate.channel, fate.sender if member is None else member, time, detail))

    @step(Tracked.hold)
    def hold(self, id: Id, time: Time) -> None:
        self.happen(What.HELD, id, time, None, None)

    @step(Tracked.distribute)
    def distribute(self, id: Id, time: Time) -> None:
        self.happen(What.DISTRIBUTED, id, time, None, None)

    @step(Tracked.bounce)
    def bounce(self, id: Id, time: Time, reason: str) -> None:
        self.happen(What.BOUNCED, id, time, None, reason)

    @step(Tracked.receive)
    def receive(self, member: Member, id: Id, time: Time) -> None:
        self.happen(What.RECEIVED, id, time, member, None)
        assert self.concrete.coordinator.me in self.concrete.edges[member].coordinators(), "it knows whom to ask"

    @step(Tracked.transfer)
    def transfer(self, member: Member, id: Id, time: Time, new_id: Id, to: Channel) -> None:
        self.happen(What.TRANSFERRED, id, time, member, Onward(new_id, to))

    @step(Tracked.arrive)
    def arrive(self, event: Event) -> None:
        kept = self.concrete.coordinator
        if event.member == self.concrete.fates[event.id].sender:
            assert kept.timers[event.id] == kept.now + kept.config.keep, "a route is kept for so long after a report"

    @step(Tracked.forge)
    def forge(self, source: Member | Channel, note: Report) -> None:
        id, before = note.event.id, self.before.coordinator
        if id in before.senders:
            assert self.concrete.coordinator.timers[id] == before.timers[id], "no outsider keeps a route for longer"

    @step(Tracked.expire)
    def expire(self, id: Id) -> None:
        self.abstract.forget(id)

    @step(Tracked.appoint)
    def appoint(self) -> None:
        self.abstract.appoint(self.overseers())

    @step(Tracked.ask)
    def ask(self, member: Member, id: Id, parent: Id | None, *, result: Trace | None) -> None:
        is_quiet = not any(event.id in (id, parent) for event in self.concrete.wire.reports)
        self.abstract.ask(member, id, parent, is_quiet, result)


class WhyItTracks(Tracks[AnyTracked]):
    @invariant
    def the_parts_belong_together(self) -> bool:
        whole = self.concrete
        return all(fate.channel in whole.coordinator.config.channels for fate in whole.fates.values())

    @invariant
    def both_sides_have_settled_the_same(self, id: Id) -> bool:
        event = self.abstract.settled.get(id)
        return self.concrete.was_distributed.get(id) == (None if event is None else event.what is What.DISTRIBUTED)

    @invariant
    def a_report_on_its_way_is_true(self) -> bool:
        truth = self.abstract
        return all(
            event in truth.happened
            and recipients == (truth.recipients(event.id) if event.what is What.DISTRIBUTED else frozenset())
            for event, recipients in self.concrete.wire.reports.items()
        )

    @invariant
    def what_is_filed_is_true_or_from_an_outsider(self, id: Id, event: Event) -> bool:
        filed, fate = self.concrete.coordinator.events, self.abstract.fates.get(id)
        if id not in filed or event not in filed[id]:
            return True
        is_outsider = not event.is_at_owner and (fate is None or not fate.involves(event.member))
        return event.id == id and (event in self.abstract.happened or is_outsider)

    @invariant
    def what_the_owner_said_is_true(self, id: Id) -> bool:
        kept, truth = self.concrete.coordinator, self.abstract
        if id not in kept.senders:
            return id not in kept.recipients and id not in kept.viewers
        return (
            id in kept.events
            and id in truth.fates
            and kept.senders[id] == truth.fates[id].sender
            and (id not in kept.recipients or kept.recipients[id] == truth.recipients(id) == truth.fates[id].recipients)
        )

    @invariant
    def what_the_owner_said_is_noted(self, event: Event) -> bool:
        kept = self.concrete.coordinator
        if event.id not in kept.events or event not in kept.events[event.id] or not event.is_at_owner:
            return True
        is_noted = kept.recipients.get(event.id, frozenset()) == self.abstract.recipients(event.id)
        return event.id in kept.senders and (is_noted or event.what is not What.DISTRIBUTED)

    @invariant
    def nothing_is_lost_until_it_is_forgotten(self, event: Event) -> bool:
        filed = self.concrete.coordinator.events
        return (
            event not in self.abstract.happened
            or event.id in self.abstract.forgotten
            or (event.id in filed and event in filed[event.id])
            or event in self.concrete.wire.reports
        )

    @invariant
    def viewers_are_those_who_were_shown(self, member: Member, id: Id) -> bool:
        viewers = self.concrete.coordinator.viewers
        if id in viewers and member in viewers[id]:
            return (member, id) in self.abstract.shown
        return (member, id) not in self.abstract.shown or id in self.abstract.forgotten

    @invariant
    def all_that_is_filed_will_be_forgotten(self) -> bool:
        return self.concrete.coordinator.events.keys() == self.concrete.coordinator.timers.keys()


class TrackingReportsTheTrueRoute(WhyItTracks[Tracked]):
    """For any members, channels and messages, in any order of reports."""

    example_sizes = {Channel: 2, Headers: 1}

    survivors = {"Tracked.*": "It stands for the gateway and for outsiders, and never runs."}
