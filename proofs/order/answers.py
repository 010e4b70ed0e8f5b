"""Parts and a coordinator that did nothing would refine `Runs`. So each step must also give what answers are due."""

from geeg.extensions import Channel, Hold, Id, Member, Message, Reject
from geeg.extensions.order.notes import Abort, Ask, Closed, Deny, Grant, Patience, Yield
from geeg.extensions.order.part import GRACE, NO_COORDINATOR, ticket_for
from geeg.extensions.order.process import Case, Process, case_named, plan_of
from geeg.extensions.order.queues import NOT_LISTED
from geeg.extensions.order.tickets import case_on, channel_on, id_on
from geeg.extensions.order.whole import Down, Ordered, Up
from geeg.proofs.order.runs import AnyOrdered, Reasons
from geeg.spec.language import Packet, step


class Answers(Reasons[AnyOrdered]):
    def is_sent_up(self, channel: Channel, to: Member, note: Up) -> bool:
        packet: Packet[Member | Channel, Up] = Packet(channel, to, note)
        return self.concrete.up.packets[packet] > self.before.up.packets[packet]

    def is_sent_down(self, to: Channel, note: Down) -> bool:
        packet: Packet[Member | Channel, Down] = Packet(self.concrete.coordinator.me, to, note)
        return self.concrete.down.packets[packet] > self.before.down.packets[packet]

    # At a channel's owner

    @step(Ordered.offer)
    def offer(self, message: Message) -> None:
        part = self.concrete.parts[message.channel]
        answer, asked = part.relay(message), part.asked.get(message.id)
        if asked is None and message.header(part.config.case_header) and message.id not in part.on_hold:
            assert answer == Hold(part.now + part.config.deadline), "a new message waits, up to the deadline"
        elif asked is None or ticket_for(message, asked.config) != asked.ticket or message.id in part.denied:
            assert isinstance(answer, Reject), "one that has no case, was changed or was denied bounces"
        elif message.id in part.granted:
            assert answer is None, "one that has its turn goes on"
        else:
            assert answer == Hold(part.now + asked.config.deadline), "any other waits, under its own options"

    @step(Ordered.hold)
    def hold(self, message: Message) -> None:
        part = self.concrete.parts[message.channel]
        if message.header(part.config.case_header):
            ask = Ask(part.asked[message.id].ticket, Patience.WAITS if part.config.hold else Patience.BOUNCES)
            assert self.is_sent_up(message.channel, part.config.coordinator, ask), "the coordinator is asked"

    @step(Ordered.bounce)
    def bounce(self, message: Message) -> None:
        assert self.is_aborted(message.channel, message.id), "a bounce gives its turn back"

    @step(Ordered.enable_again)
    def enable_again(self, channel: Channel) -> None:
        assert all(self.is_aborted(channel, id) for id in Id), "a part that is disabled gives its turns back"

    def is_aborted(self, channel: Channel, id: Id) -> bool:
        asked = self.before.parts[channel].asked.get(id)
        return asked is None or self.is_sent_up(channel, asked.config.coordinator, Abort(asked.ticket))

    @step(Ordered.ring)
    def ring(self, channel: Channel, id: Id) -> None:
        if id in (part := self.before.parts[channel]).granted:
            asked = part.asked[id]
            assert self.is_sent_up(channel, asked.config.coordinator, Yield(asked.ticket)), "it yields when recalled"

    @step(Ordered.reach_part)
    def reach_part(self, channel: Channel, note: Down) -> None:
        self.heard(self.concrete.coordinator.me, channel, note)

    @step(Ordered.forge_to_part)
    def forge_to_part(self, source: Member, channel: Channel, note: Down) -> None:
        self.heard(source, channel, note)

    @step(Ordered.come_back)
    def come_back(self, channel: Channel, to: Member, note: Up) -> None:
        self.heard(to, channel, Deny(note.ticket, NO_COORDINATOR))

    def heard(self, source: Member, channel: Channel, note: Down) -> None:
        before, part = self.before.parts[channel], self.concrete.parts[channel]
        if isinstance(note, Closed):
            assert all(
                (id in part.denied) == (id in before.denied or asked.config.coordinator == source)
                for id, asked in part.asked.items()
            ), "just what waited for that coordinator is denied"
            return
        id = id_on(note.ticket)
        if not before.awaits(source, note.ticket):
            assert (part.denied.get(id), part.timers.get(id)) == (before.denied.get(id), before.timers.get(id))
        elif isinstance(note, Grant):
            assert id in part.granted
        elif isinstance(note, Deny):
            assert part.denied.get(id) == note.reason
        else:
            assert part.timers.get(id) == before.timers.get(id, part.now + GRACE), "the first recall sets the timer"

    # At the coordinator

    @step(Ordered.reach_coordinator)
    def reach_coordinator(self, source: Channel, note: Up) -> None:
        super().reach_coordinator(source, note)
        before, case = self.before.coordinator, case_on(note.ticket)
        if isinstance(note, Ask) and source not in before.config.channels:
            assert self.is_sent_down(source, Deny(note.ticket, NOT_LISTED)), "a stranger is denied"
        is_free = case not in before.turns or (not isinstance(note, Ask) and before.has_turn(source, note.ticket))
        assert not is_free or self.is_granted(case), "a turn ends when it is given back"

    @step(Ordered.close)
    def close(self, name: str) -> None:
        super().close(name)
        assert self.is_granted(case_named(name)), "what begins a new case of that name is told so"

    def is_granted(self, case: Case) -> bool:
        """Whether this step has granted the case's turn, if that is out."""
        turn = self.concrete.coordinator.turns.get(case)
        return turn is None or self.is_sent_down(channel_on(turn.ask.ticket), Grant(turn.ask.ticket))

    @step(Ordered.configure)
    def configure(self, process: Process) -> None:
        super().configure(process)
        before, kept = self.before.coordinator, self.concrete.coordinator
        if plan_of(process) == plan_of(before.config):
            assert kept.version == before.version
        else:
            in_use = {progress.version for progress in kept.cases.values()}
            assert all(version == kept.version or version in in_use for version in kept.plans), "no other is kept"
            assert all(kept.timers.get(case) == kept.now for case in kept.queues), "what waits is looked at again"

    @step(Ordered.say_closed)
    def say_closed(self) -> None:
        assert all(self.is_sent_down(channel, Closed()) for channel in self.concrete.coordinator.config.channels)
