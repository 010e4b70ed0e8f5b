"""The coordinator's timers and index give the judge's reports, whatever the parts say. And the parts, however they are
configured, tell it of just the messages that pass."""

from typing import TypeVar

from geeg.extensions import Channel, Headers, Id, Member, Message
from geeg.extensions.punctuality import PunctualityCoordinator as Coordinator
from geeg.extensions.punctuality.notes import Inquiry, Passed, Ruling, Withdrawn
from geeg.extensions.punctuality.rules import Breach, Deadline, Lead, Name, Rule, Thread
from geeg.extensions.punctuality.spec import Hearing, Judge
from geeg.extensions.punctuality.whole import Watched
from geeg.spec.language import Packet, Refinement, invariant, step, view

AnyCoordinator = TypeVar("AnyCoordinator", bound=Coordinator)
AnyWatched = TypeVar("AnyWatched", bound=Watched)


class Judges(Refinement[Judge, AnyCoordinator]):
    @view
    def now(self) -> int:
        return self.concrete.now

    @view
    def rules(self) -> dict[Name, Rule]:
        return self.concrete.rules

    @view
    def unread(self) -> set[Breach]:
        return self.concrete.reports

    @step(Coordinator.configured)
    def configured(self) -> None:
        self.abstract.adopt(self.concrete.rules)

    @step(Coordinator.passed)
    def passed(self, source: Channel, note: Passed) -> None:
        if self.concrete.heeds(source, note.seen):
            self.abstract.hear(note.seen, note.stamp)

    @step(Coordinator.inquired)
    def inquired(self, source: Channel, note: Inquiry) -> None:
        if self.concrete.heeds(source, note.seen):
            self.abstract.inquire(note.seen, self.before.refusal(source, note.seen) is not None)

    @step(Coordinator.withdrawn)
    def withdrawn(self, source: Channel, note: Withdrawn) -> None:
        if self.concrete.heeds(source, note.seen):
            self.abstract.withdraw(note.seen)

    @step(Coordinator.timer)
    def timer(self, key: Deadline | Thread | Lead) -> None:
        if isinstance(key, Deadline):
            self.abstract.report(key)

    @step(Coordinator.wait)
    def wait(self) -> None:
        self.abstract.breaches()


class WhyItJudges(Judges[AnyCoordinator]):
    @invariant
    def a_deadline_has_a_timer_until_it_is_ended_or_reported(self) -> bool:
        judge, timers = self.abstract, self.concrete.timers
        running = {
            d: duty.due + 1 for d, duty in judge.duties.items() if d not in judge.ended and d not in judge.reported
        }
        return running == {key: due for key, due in timers.items() if isinstance(key, Deadline)}

    def is_needed(self, d: Deadline) -> bool:
        judge = self.abstract
        return d in judge.duties and d not in judge.ended and (d not in judge.reported or judge.duties[d].is_strict)

    @invariant
    def an_open_deadline_is_kept(self) -> bool:
        waiting = self.concrete.waiting
        return all(
            d.thread in waiting and waiting[d.thread].get(d.seen) == duty and d.rule in self.concrete.rules
            for d, duty in self.abstract.duties.items()
            if self.is_needed(d)
        )

    @invariant
    def nothing_else_is_kept(self) -> bool:
        return all(
            open and all(seen.case == thread.case and self.is_needed(Deadline(thread.rule, seen)) for seen in open)
            for thread, open in self.concrete.waiting.items()
        )

    @invariant
    def a_missed_deadline_is_reported_before_it_is_ended(self) -> bool:
        judge = self.abstract
        return all(judge.is_missed(d) for d in judge.reported) and all(
            d in judge.reported for d in judge.ended if judge.is_missed(d)
        )

    @invariant
    def a_pause_is_kept_while_it_lasts(self, thread: Thread) -> bool:
        pause, kept = self.abstract.pauses.get(thread), self.concrete
        if thread not in kept.timers:
            return thread not in kept.pausers and not self.abstract.is_paused(thread)
        return (
            pause is not None
            and (kept.pausers.get(thread), kept.timers[thread]) == (pause.by, pause.until)
            and thread.rule in kept.rules
        )

    @invariant
    def a_stray_is_kept_while_it_counts(self, thread: Thread) -> bool:
        stray, kept, lead = self.abstract.strays.get(thread), self.concrete, Lead(thread.rule, thread.case)
        if lead not in kept.timers:
            return lead not in kept.leads and (stray is None or stray.until <= kept.now)
        return (
            stray is not None
            and (kept.leads.get(lead), kept.timers[lead]) == (stray.stamp, stray.until)
            and thread.rule in kept.rules
        )


class PunctualityReportsEachBreachOnce(WhyItJudges[Coordinator]):
    """For any rules, notes and times."""


class Hears(Refinement[Hearing, AnyWatched]):
    @step(Watched.hold)
    def hold(self, message: Message) -> None:
        config = self.concrete.parts[message.channel].config
        if config.bounce and config.coordinator == self.concrete.coordinator.me:
            self.abstract.stop(message.channel, message.id)

    @step(Watched.distribute)
    def distribute(self, m: Message, final: Headers) -> None:
        part = self.before.parts[m.channel]
        if part.config.bounce and m.id not in part.on_hold:
            self.abstract.stop(m.channel, m.id)  # It should have waited, so `distribute` will fail.
        seen = part.sighting(Message(m.id, m.sender, m.channel, m.body, final))
        self.abstract.distribute(part.config.coordinator, seen, part.now)

    def copies(self, to: Member, note: Passed | Inquiry) -> int:
        return self.concrete.up.packets[Packet(note.seen.channel, to, note)]

    @invariant
    def what_is_unheard_is_on_its_way_once(self) -> bool:
        return all(
            self.copies(to, Passed(seen, stamp)) == 1 and (seen.channel, seen.id) in self.abstract.distributed
            for to, seen, stamp in self.abstract.unheard
        )


class WhyItHears(Hears[AnyWatched]):
    @invariant
    def nothing_else_is_said_to_have_passed(self) -> bool:
        return all(
            p.source == p.message.seen.channel and (p.to, p.message.seen, p.message.stamp) in self.abstract.unheard
            for p in self.concrete.up
            if isinstance(p.message, Passed)
        )

    @invariant
    def a_stopped_message_has_at_most_one_inquiry(self) -> bool:
        me, spec = self.concrete.coordinator.me, self.abstract
        notes = (p.message for p in self.concrete.up if (p.source, p.to) == (p.message.seen.channel, me))
        asked = {note.seen for note in notes if isinstance(note, Inquiry)}
        return all(
            self.copies(me, Inquiry(seen)) == 1
            and (seen.channel, seen.id) in spec.stopped - spec.questioned
            and all(other == seen for other in asked if (other.channel, other.id) == (seen.channel, seen.id))
            for seen in asked
        )

    @invariant
    def a_ruling_that_allows_was_given(self, channel: Channel, id: Id) -> bool:
        is_offered = self.concrete.down.offers(self.concrete.coordinator.me, channel, Ruling(id, None))
        return not is_offered or (channel, id) in self.abstract.allowed

    @invariant
    def a_stopped_message_waits_until_it_is_allowed(self, channel: Channel, id: Id) -> bool:
        part, message = self.concrete.parts[channel], (channel, id)
        if message not in self.abstract.stopped:
            return message not in self.abstract.questioned
        return message in self.concrete.settled or (
            id in part.asked
            and part.asked[id].coordinator == self.concrete.coordinator.me
            and (id in part.timers or id in part.refusals or message in self.abstract.allowed)
        )

    @invariant
    def a_part_keeps_only_what_is_held(self, channel: Channel) -> bool:
        part = self.concrete.parts[channel]
        kept = part.timers.keys() | part.refusals.keys()
        return part.channel == channel and kept <= part.asked.keys() <= part.on_hold.keys()

    @invariant
    def what_is_distributed_is_settled(self) -> bool:
        return self.abstract.distributed <= self.concrete.settled


class PunctualityHearsOfEachMessageOnce(WhyItHears[Watched]):
    """For any channels, and any changes to their parts' configurations."""
