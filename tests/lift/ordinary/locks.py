"""Classic problems of mutual exclusion."""

from collections import deque
from enum import Enum, auto
from typing import Annotated, Final

from annotated_types import Interval

from geeg import Cycle, Explore, Machine, Refinement, Sort, action, distinct, invariant, reachable, require, step, view


class Process(Sort, ordered=True): ...


class At(Enum):
    IDLE = auto()
    FLAGGED = auto()
    WAITING = auto()
    CRITICAL = auto()


Bit = Annotated[int, Interval(ge=0, le=1)]


class Peterson(Machine):
    pc: list[At]
    flag: list[bool]
    turn: Bit = 0

    def __init__(self) -> None:
        self.pc = [At.IDLE] * 2
        self.flag = [False for _ in range(2)]

    @action
    def move(self, me: Bit) -> None:
        other = 1 - me
        match self.pc[me]:
            case At.IDLE:
                self.flag[me], self.pc[me] = True, At.FLAGGED
            case At.FLAGGED:
                self.turn = other
                self.pc[me] = At.WAITING
            case At.WAITING:
                require(not self.flag[other] or self.turn == me)
                self.pc[me] = At.CRITICAL
            case _:
                self.flag[me] = False
                self.pc[me] = At.IDLE

    @invariant
    def two_of_each(self) -> bool:
        return len(self.pc) == len(self.flag) == 2

    @invariant
    def exclusive(self) -> bool:
        return self.pc.count(At.CRITICAL) <= 1

    @invariant
    def flags_are_up(self) -> bool:
        return all(up == (at is not At.IDLE) for at, up in zip(self.pc, self.flag, strict=True))

    @invariant
    def the_other_yielded(self, me: Bit) -> bool:
        return not (self.pc[me] is At.CRITICAL and self.pc[1 - me] is At.WAITING) or self.turn == me


class ReadersWriters(Machine):
    readers: set[Process]
    writer: Process | None = None
    waiting: deque[tuple[Process, bool]]

    @property
    def busy(self) -> set[Process]:
        return self.readers | {who for who, _ in self.waiting} | ({self.writer} if self.writer else set())

    @action
    def ask(self, who: Process, writes: bool) -> None:
        require(who not in self.busy, f"{who} is busy")
        self.waiting.append((who, writes))

    @action
    def admit(self) -> Process:
        require(self.waiting and self.writer is None)
        who, writes = self.waiting[0]
        if writes:
            require(not self.readers)
            self.writer = who
        else:
            self.readers |= {who}
        del self.waiting[0]
        return who

    @action
    def leave(self, who: Process) -> None:
        if who == self.writer:
            self.writer = None
            return
        require(who in self.readers)
        self.readers.remove(who)

    @invariant
    def writers_are_alone(self) -> bool:
        return self.writer is None or len(self.readers) == 0


class Philosophers(Machine):
    table: Final[Cycle[Process]]
    holder: dict[Process, Process | None]
    eating: set[Process]

    def __init__(self, table: Cycle[Process]) -> None:
        self.table = table
        self.holder = dict.fromkeys(Process)

    def forks(self, p: Process) -> list[Process]:
        return [p, self.table.after(p)]

    @action
    def take(self, p: Process, fork: Process) -> None:
        require(fork in self.forks(p) and self.holder[fork] is None)
        self.holder[fork] = p

    @action
    def eat(self, p: Process) -> None:
        require(all(self.holder[fork] == p for fork in self.forks(p)))
        self.eating.add(p)

    @action
    def think(self, p: Process) -> None:
        require(p in self.eating)
        self.eating.discard(p)
        for fork in self.forks(p):
            self.holder[fork] = None

    @invariant
    def eaters_hold_their_forks(self) -> bool:
        for p in self.eating:
            left, right = self.forks(p)
            if self.holder[left] != p or self.holder[right] != p:
                return False
        return True

    @reachable
    def stuck(self) -> bool:
        return None not in self.holder.values() and not self.eating


class Bakery(Machine):
    ticket: dict[Process, Annotated[int, Explore(0, 4)]]
    inside: set[Process]

    @action
    def draw(self, p: Process) -> None:
        require(p not in self.ticket)
        highest = 0
        for number in self.ticket.values():
            if number > highest:
                highest = number
        self.ticket[p] = highest + 1

    @action
    def enter(self, p: Process) -> None:
        require(p in self.ticket)
        require(p == min(self.ticket, key=lambda q: (self.ticket[q], q)))
        self.inside.add(p)

    @action
    def leave(self, p: Process) -> None:
        require(p in self.inside)
        self.inside -= {p}
        self.ticket.pop(p)

    @invariant
    def first_in_line(self, p: Process, q: Process) -> bool:
        if p not in self.inside:
            return True
        return p in self.ticket and (p == q or q not in self.ticket or self.ticket[p] < self.ticket[q])

    @invariant
    def numbers_differ(self) -> bool:
        return distinct(self.ticket.values())


class Mutex(Machine):
    owner: Process | None = None

    @action
    def acquire(self, p: Process) -> None:
        require(self.owner is None)
        self.owner = p

    @action
    def release(self, p: Process) -> None:
        require(self.owner == p)
        self.owner = None


class QueueLock(Machine):
    line: list[Process]

    @action
    def join(self, p: Process) -> int:
        require(p not in self.line)
        self.line += [p]
        return self.line.index(p)

    @action
    def give_up(self, p: Process) -> None:
        require(p in self.line)
        self.line = [q for q in self.line if q != p]


class SilentQueueLock(QueueLock):
    @action
    def join(self, p: Process) -> None:
        super().join(p)


class QueueLockRefinesMutex(Refinement[Mutex, SilentQueueLock]):
    @view
    def owner(self) -> Process | None:
        return next(iter(self.concrete.line), None)

    @step(SilentQueueLock.join, SilentQueueLock.give_up)
    def hand_over(self) -> None:
        old = self.before.line[0] if self.before.line else None
        if old != (new := self.owner()):
            if old is not None:
                self.abstract.release(old)
            if new is not None:
                self.abstract.acquire(new)
