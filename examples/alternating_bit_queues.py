"""The alternating bit protocol as one machine with two lossy queues, as in Lamport's Specifying Systems (2002).

With 2 items and queues of up to 2 it has 240 states, as does his `AlternatingBit` in the tlaplus/Examples
repository, whose behaviour it follows. `alternating_bit.py` has the protocol as nodes, with a refinement.
"""

from collections import deque
from dataclasses import dataclass
from itertools import combinations
from typing import Annotated

from geeg import Explore, Machine, Sort, action, invariant, reachable, require


class Item(Sort, size=2): ...


@dataclass(frozen=True)
class Frame:
    bit: bool
    item: Item


Position = Annotated[int, Explore(0, 1)]


class AlternatingBitQueues(Machine):
    """Each end repeats itself at will. The sender moves on when the bit of its latest frame comes back."""

    sent: Frame
    received: Frame
    acked: bool
    frames: Annotated[deque[Frame], Explore(0, 2)]
    acks: Annotated[deque[bool], Explore(0, 2)]

    def __init__(self, bit: bool, sent: Item, received: Item) -> None:
        self.sent = Frame(bit, sent)
        self.received = Frame(bit, received)
        self.acked = bit

    def waiting(self) -> bool:
        return self.acked != self.sent.bit

    @action
    def send(self, item: Item) -> None:
        require(not self.waiting())
        self.sent = Frame(not self.sent.bit, item)
        self.frames.append(self.sent)

    @action
    def resend(self) -> None:
        require(self.waiting())
        self.frames.append(self.sent)

    @action
    def receive(self) -> None:
        require(self.frames)
        self.received = self.frames.popleft()

    @action
    def acknowledge(self) -> None:
        self.acks.append(self.received.bit)

    @action
    def confirm(self) -> None:
        require(self.acks)
        self.acked = self.acks.popleft()

    @action
    def lose_a_frame(self, position: Position) -> None:
        require(0 <= position < len(self.frames))
        del self.frames[position]

    @action
    def lose_an_ack(self, position: Position) -> None:
        require(0 <= position < len(self.acks))
        del self.acks[position]

    def arrived(self) -> bool:
        return self.received.bit == self.sent.bit

    @invariant
    def the_sender_waits_until_it_arrives(self) -> bool:
        return self.waiting() or self.arrived()

    @invariant
    def what_arrives_is_what_was_sent(self) -> bool:
        """At the start the two ends may differ, but then the sender is not waiting."""
        return not (self.waiting() and self.arrived()) or self.received == self.sent

    @reachable
    def an_item_arrives(self) -> bool:
        return self.waiting() and self.arrived()

    # Why it holds: in each queue, whatever has the old bit comes before whatever has the current one.

    @invariant
    def current_frames_carry_the_item(self) -> bool:
        return all(frame == self.sent for frame in self.frames if frame.bit == self.sent.bit)

    @invariant
    def stale_frames_come_first(self) -> bool:
        bit = self.sent.bit
        return all(later.bit == bit for frame, later in combinations(self.frames, 2) if frame.bit == bit)

    @invariant
    def stale_acks_come_first(self) -> bool:
        return all(later == ack for ack, later in combinations(self.acks, 2) if ack == self.sent.bit)

    @invariant
    def once_it_arrives_no_frame_is_stale(self) -> bool:
        return not self.arrived() or all(frame.bit == self.sent.bit for frame in self.frames)

    @invariant
    def until_it_arrives_every_ack_is_stale(self) -> bool:
        return self.arrived() or self.sent.bit not in self.acks

    @invariant
    def once_it_is_confirmed_no_ack_is_stale(self) -> bool:
        return self.waiting() or all(ack == self.sent.bit for ack in self.acks)
