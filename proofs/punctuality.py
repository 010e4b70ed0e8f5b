"""The coordinator's timers and index give the judge's reports, whatever the parts say. And the parts, however they are
configured, tell it of just the messages that pass."""

from typing import TypeVar

from geeg.extensions import Channel, Headers, Hold, Id, Member, Message, Reject, header
from geeg.extensions.draws import draw_with
from geeg.extensions.punctuality import PunctualityCoordinator as Coordinator
from geeg.extensions.punctuality.notes import Inquiry, Passed, Ruling, Withdrawn
from geeg.extensions.punctuality.part import CENTURY, default_step
from geeg.extensions.punctuality.rules import Breach, Deadline, Lead, Name, Rule, Sighting, Thread
from geeg.extensions.punctuality.samples import DRAWS
from geeg.extensions.punctuality.spec import Hearing, Judge
from geeg.extensions.punctuality.whole import Watched
from geeg.extensions.vertical import STEP
from geeg.spec.language import Packet, Refinement, invariant, step, view
from geeg.spec.language.declarations import Method
from geeg.spec.language.model import Model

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
        assert all(rule.name in self.concrete.rules for rule in self.concrete.config.rules)
        self.abstract.adopt(self.concrete.rules)

    def is_heeded(self, source: Channel, seen: Sighting) -> bool:
        """A listed channel speaks for itself alone."""
        return source == seen.channel and source in self.concrete.config.channels

    @step(Coordinator.passed)
    def passed(self, source: Channel, note: Passed) -> None:
        if self.is_heeded(source, note.seen):
            self.abstract.hear(note.seen, note.stamp)

    @step(Coordinator.inquired)
    def inquired(self, source: Channel, note: Inquiry) -> None:
        if self.is_heeded(source, note.seen):
            self.abstract.inquire(note.seen, self.before.refusal(source, note.seen) is not None)
        else:
            assert self.before.refusal(source, note.seen) is not None, "any other channel is refused"

    @step(Coordinator.withdrawn)
    def withdrawn(self, source: Channel, note: Withdrawn) -> None:
        if self.is_heeded(source, note.seen):
            self.abstract.withdraw(note.seen)

    @step(Coordinator.timer)
    def timer(self, key: Deadline | Thread | Lead) -> None:
        if isinstance(key, Deadline):
            self.abstract.report(key)

    @step(Coordinator.wait)
    def wait(self) -> None:
        assert self.abstract.breaches(), "it waits for a breach"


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

    example_sizes = {Channel: 2, Member: 1, Headers: 1}
    also_checked_by = ("geeg.proofs.punctuality::PunctualityHearsOfEachMessageOnce",)
    survivors = {
        "PunctualityCoordinator.configured: if gone -> True": (
            "With no rule gone, each dict is rebuilt as it was. The test spares the store those writes."
        )
    }

    @classmethod
    def _compose(cls, model: Model, methods: list[Method]) -> None:
        super()._compose(model, methods)
        draw_with(DRAWS, model)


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
        case, step = header(final, part.config.case_header), header(final, STEP)
        seen = Sighting(m.id, m.channel, m.sender, case or "", step or default_step(m.channel))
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


class Answers(WhyItHears[AnyWatched]):
    """Parts that held every message for ever would refine `Hearing`. So each step must also do what is due."""

    def is_sent(self, to: Member, note: Inquiry | Withdrawn) -> bool:
        packet: Packet[Member | Channel, Passed | Inquiry | Withdrawn] = Packet(note.seen.channel, to, note)
        return self.concrete.up.packets[packet] > self.before.up.packets[packet]

    @step(Watched.offer)
    def offer(self, message: Message) -> None:
        part, id = self.concrete.parts[message.channel], message.id
        if id in part.refusals:
            assert part.relay(message) == Reject(part.refusals[id]), "it bounces with the ruling's reason"
        else:
            awaits = id in part.timers or (part.config.bounce and id not in part.on_hold)
            assert part.relay(message) == (Hold(part.now + CENTURY) if awaits else None), "it waits just for a ruling"

    @step(Watched.hold)
    def hold(self, message: Message) -> None:
        super().hold(message)
        part = self.concrete.parts[message.channel]
        assert self.is_sent(part.config.coordinator, Inquiry(part.sighting(message))) == part.config.bounce
        assert part.timers.get(message.id) == (part.now + part.config.patience if part.config.bounce else None)

    @step(Watched.bounce)
    def bounce(self, message: Message) -> None:
        if (asked := self.before.parts[message.channel].asked.get(message.id)) is not None:
            assert self.is_sent(asked.coordinator, Withdrawn(asked.seen)), "the pauses that it began are ended"

    @step(Watched.inquire)
    def inquire(self, seen: Sighting, is_refused: bool) -> None:
        self.abstract.inquire(seen, is_refused)
        ruling = Ruling(seen.id, "" if is_refused else None)
        assert self.concrete.down.offers(self.concrete.coordinator.me, seen.channel, ruling), "it is answered"

    @step(Watched.rule)
    def rule(self, channel: Channel, note: Ruling) -> None:
        if self.awaited(self.concrete.coordinator.me, channel, note.id):
            part = self.concrete.parts[channel]
            assert note.id not in part.timers and part.refusals.get(note.id) == note.refusal, "the ruling stands"
            assert (note.id in part.refusals) == (note.refusal is not None)

    @step(Watched.come_back)
    def come_back(self, to: Member, seen: Sighting) -> None:
        part, before = self.concrete.parts[seen.channel], self.before.parts[seen.channel]
        if self.awaited(to, seen.channel, seen.id):
            assert seen.id in part.refusals, "with no coordinator, it bounces at once"
        else:
            assert part.refusals.get(seen.id) == before.refusals.get(seen.id)

    @step(Watched.forge)
    def forge(self, source: Member, channel: Channel, note: Ruling) -> None:
        if not self.awaited(source, channel, note.id):
            assert self.concrete.parts[channel].timers.get(note.id) == self.before.parts[channel].timers.get(note.id)

    def awaited(self, coordinator: Member, channel: Channel, id: Id) -> bool:
        part = self.before.parts[channel]
        return id in part.timers and part.asked[id].coordinator == coordinator

    @invariant
    def what_is_refused_awaits_no_ruling(self, channel: Channel, id: Id) -> bool:
        part = self.concrete.parts[channel]
        return id not in part.refusals or id not in part.timers

    @invariant
    def what_was_asked_about_is_its_own(self, channel: Channel, id: Id) -> bool:
        asked = self.concrete.parts[channel].asked.get(id)
        return asked is None or asked.seen.channel == channel


class PunctualityHearsOfEachMessageOnce(Answers[Watched]):
    """For any channels, and any changes to their parts' configurations."""

    also_checked_by = (PunctualityReportsEachBreachOnce,)
    survivors = dict.fromkeys(
        ("Watched.*", "Whimsical.*"), "It stands for the gateway and for strangers, and never runs."
    )
