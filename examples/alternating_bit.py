"""One bit makes a reliable stream out of two links that lose messages (Bartlett, Scantlebury and Wilkinson, 1969)."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal

from geeg import (
    LossyFifo,
    Machine,
    Network,
    Node,
    Port,
    Refinement,
    Sort,
    action,
    handler,
    invariant,
    reachable,
    refuse,
    require,
    step,
    view,
)


class Item(Sort, size=2): ...


class Stream(Machine):
    """What must happen: items are read as they were written, one by one, with none lost and none repeated."""

    unread: Item | None = None

    @action
    def write(self, item: Item) -> None:
        require(self.unread is None)
        self.unread = item

    @action
    def read(self) -> Item:
        if self.unread is None:
            refuse("there is nothing to read")
        item, self.unread = self.unread, None
        return item

    @reachable
    def an_item_waits(self) -> bool:
        return self.unread is not None


class End(Enum):
    SENDER = auto()
    RECEIVER = auto()


@dataclass(frozen=True)
class Frame:
    bit: bool
    item: Item


@dataclass(frozen=True)
class Ack:
    bit: bool


class Sender(Node[Literal[End.SENDER]]):
    """Transmits one item again and again until its bit comes back, and then flips the bit."""

    frames: Port[End, Frame]
    bit: bool = False
    item: Item | None = None

    @action
    def write(self, item: Item) -> None:
        require(self.item is None)
        self.item = item

    @action
    def transmit(self) -> None:
        if self.item is None:
            refuse("there is nothing to transmit")
        self.frames.send(End.RECEIVER, Frame(self.bit, self.item))

    @handler
    def confirm(self, source: End, ack: Ack) -> None:
        if ack.bit == self.bit:
            self.bit = not self.bit
            self.item = None


class Receiver(Node[Literal[End.RECEIVER]]):
    """Acknowledges every frame, but passes its item on only if it has the expected bit."""

    acks: Port[End, Ack]
    expected: bool = False

    @handler
    def receive(self, source: End, frame: Frame) -> Item | None:
        self.acks.send(End.SENDER, Ack(frame.bit))
        if frame.bit != self.expected:
            return None
        self.expected = not self.expected
        return frame.item


class AlternatingBit(Network):
    """How it happens, over links that keep order but may lose anything."""

    sender: Sender
    receiver: Receiver
    frames: LossyFifo[End, Frame]
    acks: LossyFifo[End, Ack]

    @reachable
    def a_second_item_arrives(self) -> bool:
        return self.sender.bit and not self.receiver.expected


class AlternatingBitIsReliable(Refinement[Stream, AlternatingBit]):
    """`write` pairs up by name, and an item that the receiver passes on must be the one that `read` returns."""

    def arrived(self) -> bool:
        """Whether the receiver already has the item that the sender is transmitting."""
        return self.concrete.receiver.expected != self.concrete.sender.bit

    @view
    def unread(self) -> Item | None:
        return None if self.arrived() else self.concrete.sender.item

    @step(Receiver.receive)
    def receive(self, *, result: Item | None) -> None:
        if result is not None:
            self.abstract.read()

    # Why it holds: each link has stale messages followed by current ones, so when the first current one
    # comes out, no stale one is left to be mistaken for the next round's.

    def current(self, message: Frame | Ack) -> bool:
        return message.bit == self.concrete.sender.bit

    @invariant
    def each_link_runs_one_way(self) -> bool:
        frames, acks = self.concrete.frames, self.concrete.acks
        return all(p.source is End.SENDER for p in frames) and all(p.source is End.RECEIVER for p in acks)

    @invariant
    def stale_frames_come_first(self) -> bool:
        return all(self.current(q.message) for p, q in self.concrete.frames.in_order() if self.current(p.message))

    @invariant
    def stale_acks_come_first(self) -> bool:
        return all(self.current(q.message) for p, q in self.concrete.acks.in_order() if self.current(p.message))

    @invariant
    def current_frames_carry_the_item(self) -> bool:
        return all(p.message.item == self.concrete.sender.item for p in self.concrete.frames if self.current(p.message))

    @invariant
    def until_it_arrives_every_ack_is_stale(self) -> bool:
        return self.arrived() or not any(self.current(p.message) for p in self.concrete.acks)

    @invariant
    def once_it_arrives_no_frame_is_stale(self) -> bool:
        return not self.arrived() or all(self.current(p.message) for p in self.concrete.frames)

    @invariant
    def an_idle_sender_is_in_step(self) -> bool:
        return self.concrete.sender.item is not None or not self.arrived()
