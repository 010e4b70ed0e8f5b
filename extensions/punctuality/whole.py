"""The parts, joined by notes to a coordinator's rulings. Only the proof runs it.

It allows more than a gateway does: notes overtake each other, a timer fires at any time, and anyone forges rulings.
"""

from typing import Final

from geeg.extensions import Channel, Headers, Id, Member, Message
from geeg.extensions.draws import Drawers, draw_with
from geeg.extensions.punctuality.coordinator import Policy, PunctualityCoordinator
from geeg.extensions.punctuality.notes import Inquiry, Passed, Ruling, Withdrawn
from geeg.extensions.punctuality.part import Punctuality, Watch
from geeg.extensions.punctuality.rules import Sighting, Time
from geeg.spec.language import Machine, Port, Unordered, action, require
from geeg.spec.language.declarations import Method
from geeg.spec.language.model import Model
from geeg.spec.language.primitives import lend

DRAWS: Final[Drawers] = {
    "hear": lambda whole: (
        (p.to, p.message.seen, p.message.stamp) for p in whole.up.packets if isinstance(p.message, Passed)
    ),
    "inquire": lambda whole: {(p.message.seen, is_refused) for p in whole.up.packets for is_refused in (False, True)},
    "come_back": lambda whole: {(p.to, p.message.seen) for p in whole.up.packets},
    "rule": lambda whole: ((p.to, p.message) for p in whole.down.packets),
}


class Whimsical(PunctualityCoordinator):
    """It rules as it is told to. The other proof shows which rulings a coordinator gives."""

    objects: bool = False

    def heeds(self, source: Channel, seen: Sighting) -> bool:
        """It lists no channel."""
        return False

    def refusal(self, source: Channel, seen: Sighting) -> str | None:
        return "" if self.objects else None


class Watched(Machine):
    parts: dict[Channel, Punctuality]
    coordinator: Whimsical
    up: Unordered[Member | Channel, Passed | Inquiry | Withdrawn]
    down: Unordered[Member | Channel, Ruling]
    settled: set[tuple[Channel, Id]]

    def __init__(self, me: Member, watch: Watch) -> None:
        self.coordinator = Whimsical(Policy(frozenset(), ()), me, 0)
        self.parts = {channel: self.new_part(channel, watch) for channel in Channel}

    def new_part(self, channel: Channel, watch: Watch) -> Punctuality:
        return Punctuality(watch, self.coordinator.me, channel, 1)

    def part(self, channel: Channel) -> Punctuality:
        part = self.parts[channel]
        lend(part, "out", Port(self.up, channel))
        return part

    @action
    def configure(self, channel: Channel, watch: Watch, now: Time) -> None:
        self.parts[channel].config, self.parts[channel].now = watch, now

    @action
    def offer(self, message: Message) -> None:
        """`relay` writes nothing, so this is only an occasion to ask it."""

    @action
    def hold(self, message: Message) -> None:
        """Any extension may be the one that holds it."""
        part = self.part(message.channel)
        require(message.id not in part.on_hold and (message.channel, message.id) not in self.settled)
        part.on_hold[message.id] = message.sender
        part.held(message)

    @action
    def distribute(self, message: Message, final: Headers) -> None:
        part = self.part(message.channel)
        require(part.relay(message) is None)
        self.settle(message)
        part.distributed(Message(message.id, message.sender, message.channel, message.body, final))

    @action
    def bounce(self, message: Message) -> None:
        self.settle(message)
        self.part(message.channel).bounced(message, "")

    def settle(self, message: Message) -> None:
        require((message.channel, message.id) not in self.settled)
        self.settled.add((message.channel, message.id))
        self.parts[message.channel].on_hold.pop(message.id, None)

    @action
    def ring(self, channel: Channel, id: Id) -> None:
        part = self.part(channel)
        require(id in part.timers)
        del part.timers[id]
        part.timer(id)

    @action
    def hear(self, to: Member, seen: Sighting, stamp: Time) -> None:
        """What a coordinator makes of it is the other proof's matter."""
        self.take(to, Passed(seen, stamp))

    @action
    def inquire(self, seen: Sighting, is_refused: bool) -> None:
        coordinator = self.coordinator
        self.take(coordinator.me, Inquiry(seen))
        coordinator.objects = is_refused
        lend(coordinator, "out", Port(self.down, coordinator.me))
        coordinator.inquired(seen.channel, Inquiry(seen))

    @action
    def come_back(self, to: Member, seen: Sighting) -> None:
        self.take(to, Inquiry(seen))
        self.part(seen.channel).undelivered(to, Inquiry(seen))

    def take(self, to: Member, note: Passed | Inquiry) -> None:
        require(self.up.offers(note.seen.channel, to, note))
        self.up.take(note.seen.channel, to, note)

    @action
    def rule(self, channel: Channel, note: Ruling) -> None:
        require(self.down.offers(self.coordinator.me, channel, note))
        self.down.take(self.coordinator.me, channel, note)
        self.part(channel).ruled(self.coordinator.me, note)

    @action
    def forge(self, source: Member, channel: Channel, note: Ruling) -> None:
        """Or else it is another coordinator's ruling."""
        require(source != self.coordinator.me)
        self.part(channel).ruled(source, note)

    @classmethod
    def _compose(cls, model: Model, methods: list[Method]) -> None:
        super()._compose(model, methods)
        draw_with(DRAWS, model)
