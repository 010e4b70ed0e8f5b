"""The two ends of a link. A host stores each step before it lets out what the step sent, and chooses when to probe."""

from typing import Annotated, Generic, Literal

from geeg.core.link.signals import Ack, Data, End, Gap, Payload, Probe
from geeg.spec.language import Explore, Node, Port, Volatile, action, handler, require

Count = Annotated[int, Explore(0, 2)]


class Sender(Node[Literal[End.SENDER]], Generic[Payload]):
    """Keeps each payload until the receiver has stored it, and has at most a window of them on their way."""

    forth: Port[End, Data[Payload] | Probe]
    sent: Count = 0
    acknowledged: Count = 0
    backlog: dict[Count, Payload]
    """The payloads from `acknowledged` up to `sent`. Only one entry is touched at a time, so it can be on disk."""
    transmitted: Volatile[Count] = 0

    @action
    def send(self, payload: Payload) -> None:
        self.backlog[self.sent] = payload
        self.sent += 1

    def next_number(self) -> int:
        return max(self.transmitted, self.acknowledged)

    def can_transmit(self, window: int) -> bool:
        return self.next_number() < min(self.sent, self.acknowledged + window)

    @action
    def transmit(self, window: Count) -> None:
        require(self.can_transmit(window))
        number = self.next_number()
        self.forth.send(End.RECEIVER, Data(number, self.backlog[number]))
        self.transmitted = number + 1

    @action
    def probe(self) -> None:
        """Ask before transmitting again, so that copies never pile up for a receiver that is slow or down."""
        self.forth.send(End.RECEIVER, Probe(self.next_number()))

    @handler
    def on_ack(self, source: End, ack: Ack) -> None:
        self.forget(ack.count)

    @handler
    def on_gap(self, source: End, gap: Gap) -> None:
        self.forget(gap.count)
        self.transmitted = self.acknowledged

    def forget(self, count: int) -> None:
        for number in range(self.acknowledged, count):
            del self.backlog[number]
        self.acknowledged = max(self.acknowledged, count)


class Receiver(Node[Literal[End.RECEIVER]], Generic[Payload]):
    """Passes on each payload once, in order, and drops any other."""

    back: Port[End, Ack | Gap]
    expected: Count = 0

    @handler
    def on_data(self, source: End, data: Data[Payload]) -> Payload | None:
        is_next = data.number == self.expected
        if is_next:
            self.expected += 1
        self.back.send(End.SENDER, Ack(self.expected))
        return data.payload if is_next else None

    @handler
    def on_probe(self, source: End, probe: Probe) -> None:
        self.back.send(End.SENDER, Gap(self.expected) if self.expected < probe.count else Ack(self.expected))
