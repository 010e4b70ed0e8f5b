"""Go-back-N: a sliding window over two queues that lose messages. `--bound` limits the queues' lengths."""

from collections import deque
from dataclasses import dataclass
from typing import Annotated

from annotated_types import Interval

from geeg import Machine, Sort, action, invariant, require

WINDOW = 3
MODULUS = WINDOW + 1

Number = Annotated[int, Interval(ge=0, lt=MODULUS)]
Offset = Annotated[int, Interval(ge=0, lt=WINDOW)]


class Item(Sort, size=2): ...


@dataclass(frozen=True)
class Frame:
    number: Number
    item: Item


class GoBackN(Machine):
    """The sender keeps each item until it is acknowledged. An acknowledgement names the next frame expected."""

    window: deque[Item]
    base: Number = 0
    expected: Number = 0
    frames: deque[Frame]
    acks: deque[Number]

    def offset(self, number: int) -> int:
        return (number - self.base) % MODULUS

    @action
    def write(self, item: Item) -> None:
        require(len(self.window) < WINDOW)
        self.window.append(item)

    @action
    def transmit(self, offset: Offset) -> None:
        require(offset < len(self.window))
        number = (self.base + offset) % MODULUS
        self.frames.append(Frame(number, self.window[offset]))

    @action
    def receive(self) -> None:
        require(self.frames)
        frame = self.frames.popleft()
        if frame.number == self.expected:
            assert frame.item == self.window[self.offset(frame.number)]
            self.expected = (self.expected + 1) % MODULUS

    @action
    def acknowledge(self) -> None:
        self.acks.append(self.expected)

    @action
    def slide(self) -> None:
        require(self.acks)
        ack = self.acks.popleft()
        for done in range(WINDOW):
            if done < self.offset(ack):
                self.window.popleft()
        self.base = ack

    @action
    def lose_frame(self) -> None:
        require(self.frames)
        self.frames.popleft()

    @action
    def lose_ack(self) -> None:
        require(self.acks)
        self.acks.popleft()

    @invariant
    def the_receiver_is_within_the_window(self) -> bool:
        return self.offset(self.expected) <= len(self.window)

    @invariant
    def only_what_arrived_is_acknowledged(self) -> bool:
        return all(self.offset(ack) <= self.offset(self.expected) for ack in self.acks)
