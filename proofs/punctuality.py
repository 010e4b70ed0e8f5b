"""The coordinator's timers and index give the judge's reports, whatever the parts say. And the parts, however they are
configured, tell it of just the messages that pass."""

from typing import TypeVar

from geeg.extensions import Channel, Headers, Id, Member, Message
from geeg.extensions.punctuality import PunctualityCoordinator as Coordinator
from geeg.extensions.punctuality.notes import Inquiry, Passed, Ruling, Withdrawn
from geeg.extensions.punctuality.rules import Breach, Deadline, Name, Rule, Sighting, Thread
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
            self.abstract.hear(note.seen)

    @step(Coordinator.inquired)
    def inquired(self, source: Channel, note: Inquiry) -> None:
        if self.concrete.heeds(source, note.seen):
            self.abstract.inquire(note.seen, self.before.refusal(source, note.seen) is not None)

    @step(Coordinator.withdrawn)
    def withdrawn(self, source: Channel, note: Withdrawn) -> None:
        if self.concrete.heeds(source, note.seen):
            self.abstract.withdraw(note.seen)

    @step(Coordinator.timer)
    def timer(self, key: Deadline | Thread) -> None:
        if isinstance(key, Deadline):
            self.abstract.report(key)

    @step(Coordinator.wait)
    def wait(self) -> None:
        self.abstract.breaches()

    @invariant
    def a_deadline_has_a_timer_until_it_is_ended_or_reported(self, d: Deadline) -> bool:
        judge, timers = self.abstract, self.concrete.timers
        if d in judge.duties and d not in judge.ended and d not in judge.reported:
            return timers.get(d) == judge.duties[d].due + 1
        return d not in timers

    @invariant
    def only_an_open_deadline_is_kept(self, d: Deadline) -> bool:
        judge, waiting = self.abstract, self.concrete.waiting
        is_kept = d.thread in waiting and d.seen in waiting[d.thread]
        if d in judge.duties and d not in judge.ended and (d not in judge.reported or judge.duties[d].is_strict):
            return is_kept and waiting[d.thread][d.seen] == judge.duties[d] and d.rule in judge.rules
        return not is_kept

    @invariant
    def a_thread_that_is_kept_has_messages_of_its_case(self) -> bool:
        waiting = self.concrete.waiting.items()
        return all(open and all(seen.case == thread.case for seen in open) for thread, open in waiting)

    @invariant
    def the_missed_deadlines_are_reported_or_about_to_be(self, d: Deadline) -> bool:
        judge = self.abstract
        return judge.is_missed(d) if d in judge.reported else d not in judge.ended or not judge.is_missed(d)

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


class PunctualityReportsEachBreachOnce(Judges[Coordinator]):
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
            self.abstract.stop(m.channel, m.id)  # It did not wait, so the next line will fail.
        seen = part.sighting(Message(m.id, m.sender, m.channel, m.body, final))
        self.abstract.distribute(part.config.coordinator, seen)

    def copies(self, to: Member, note: Passed | Inquiry) -> int:
        return self.concrete.up.packets[Packet(note.seen.channel, to, note)]

    @invariant
    def what_is_unheard_is_on_its_way_once(self, to: Member, seen: Sighting) -> bool:
        if (to, seen) not in self.abstract.unheard:
            return self.copies(to, Passed(seen)) == 0
        return self.copies(to, Passed(seen)) == 1 and (seen.channel, seen.id) in self.abstract.distributed

    @invariant
    def a_stopped_message_has_at_most_one_inquiry(self, seen: Sighting, other: Sighting) -> bool:
        me, message = self.concrete.coordinator.me, (seen.channel, seen.id)
        return self.copies(me, Inquiry(seen)) == 0 or (
            self.copies(me, Inquiry(seen)) == 1
            and message in self.abstract.stopped - self.abstract.questioned
            and (other == seen or (other.channel, other.id) != message or self.copies(me, Inquiry(other)) == 0)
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


class PunctualityHearsOfEachMessageOnce(Hears[Watched]):
    """For any channels, and any changes to their parts' configurations."""
