"""Small correct machines, one for each thing that the encoding has to get right, each with a bug beside it."""

from collections import Counter, deque
from dataclasses import dataclass
from typing import Annotated, Final

from annotated_types import Interval

from geeg import (
    Fresh,
    Machine,
    Refinement,
    Sort,
    action,
    assumption,
    distinct,
    invariant,
    law,
    majority,
    opaque,
    require,
    step,
    view,
)


class Who(Sort): ...


class Job(Sort, size=2): ...


class Bank(Machine):
    balance: dict[Who, int]
    total: int = 0

    def __init__(self) -> None:
        self.balance = {who: 0 for who in Who}

    @action
    def deposit(self, who: Who, amount: Annotated[int, Interval(ge=1)]) -> None:
        self.balance[who] += amount
        self.total += amount

    @action
    def pay(self, source: Who, target: Who, amount: int) -> None:
        require(0 < amount <= self.balance[source])
        self.balance[source] -= amount
        self.balance[target] += amount

    @invariant
    def money_is_kept(self) -> bool:
        return sum(self.balance.values()) == self.total

    @invariant
    def nobody_is_overdrawn_or_richer_than_all(self, who: Who) -> bool:
        return 0 <= self.balance[who] <= self.total


class PayingYourselfPays(Bank):
    @action
    def pay(self, source: Who, target: Who, amount: int) -> None:
        require(0 < amount <= self.balance[source])
        self.balance[source], self.balance[target] = self.balance[source] - amount, self.balance[target] + amount


class Semaphore(Machine):
    capacity: Final[int]
    free: int
    inside: set[Who]

    def __init__(self, capacity: int) -> None:
        self.capacity = self.free = capacity

    @assumption
    def has_room(self) -> bool:
        return self.capacity > 0

    @action
    def enter(self, who: Who) -> None:
        require(self.free > 0 and who not in self.inside)
        self.inside.add(who)
        self.free -= 1

    @action
    def leave(self, who: Who) -> None:
        require(who in self.inside)
        self.inside.remove(who)
        self.free += 1

    @action
    def evacuate(self) -> None:
        self.free += len(self.inside)
        self.inside.clear()

    @invariant
    def places_add_up(self) -> bool:
        return self.free >= 0 and len(self.inside) + self.free == self.capacity

    @invariant
    def no_more_than_there_are(self) -> bool:
        return len(self.inside) <= len(Who)


class LeavesTwice(Semaphore):
    @action
    def leave(self, who: Who) -> None:
        self.inside.discard(who)
        self.free += 1


class CountedVote(Machine):
    choice: dict[Who, Job]
    won: set[Job]

    def is_backed(self, job: Job) -> bool:
        return 2 * sum(1 for who in self.choice if self.choice[who] == job) > len(Who)

    @action
    def vote(self, who: Who, job: Job) -> None:
        require(who not in self.choice)
        self.choice[who] = job

    @action
    def win(self, job: Job) -> None:
        require(self.is_backed(job))
        self.won.add(job)

    @invariant
    def winners_are_backed(self) -> bool:
        return all(self.is_backed(job) for job in self.won)

    @invariant
    def one_winner(self) -> bool:
        return len(self.won) <= 1


class HalfIsEnough(CountedVote):
    def is_backed(self, job: Job) -> bool:
        return 2 * sum(1 for who in self.choice if self.choice[who] == job) >= len(Who)


class MixedVote(CountedVote):
    @action
    def win(self, job: Job) -> None:
        require(majority(who for who in self.choice if self.choice[who] == job))
        self.won.add(job)


class WinsOnOneVote(CountedVote):
    @action
    def win(self, job: Job) -> None:
        require(job in self.choice.values())
        self.won.add(job)


class Buffer(Machine):
    limit: Final[Annotated[int, Interval(ge=1)]]
    jobs: deque[Job]
    count: int = 0

    def __init__(self, limit: Annotated[int, Interval(ge=1)]) -> None:
        self.limit = limit

    @action
    def put(self, job: Job) -> None:
        require(self.count < self.limit)
        self.jobs.append(job)
        self.count += 1

    @action
    def take(self) -> Job:
        require(self.count > 0)
        self.count -= 1
        return self.jobs.popleft()

    @invariant
    def is_counted_and_bounded(self) -> bool:
        return len(self.jobs) == self.count <= self.limit


class Overflows(Buffer):
    @action
    def put(self, job: Job) -> None:
        require(self.count <= self.limit)
        self.jobs.append(job)
        self.count += 1


class Replicas(Machine):
    log: list[Job]
    copies: dict[Who, list[Job]]

    def __init__(self) -> None:
        self.copies = {who: [] for who in Who}

    @action
    def append(self, job: Job) -> None:
        self.log.append(job)

    @action
    def catch_up(self, who: Who) -> None:
        copy = self.copies[who]
        require(len(copy) < len(self.log))
        copy.append(self.log[len(copy)])

    @invariant
    def copies_are_prefixes(self, who: Who) -> bool:
        return self.copies[who] == self.log[: len(self.copies[who])]


class CopiesTheNewest(Replicas):
    @action
    def catch_up(self, who: Who) -> None:
        require(len(self.copies[who]) < len(self.log))
        self.copies[who].append(self.log[-1])


class Pipe(Machine):
    sent: list[Job]
    under_way: list[Job]
    received: list[Job]

    @action
    def send(self, job: Job) -> None:
        self.sent.append(job)
        self.under_way.append(job)

    @action
    def receive(self) -> None:
        require(self.under_way)
        self.received.append(self.under_way.pop(0))

    @invariant
    def nothing_is_lost_or_reordered(self) -> bool:
        return self.received + self.under_way == self.sent


class Overtakes(Pipe):
    @action
    def receive(self) -> None:
        require(self.under_way)
        self.received.append(self.under_way.pop())


class Queue(Machine):
    jobs: list[Job]

    @action
    def put(self, job: Job) -> None:
        self.jobs.append(job)

    @action
    def take(self) -> Job:
        require(self.jobs)
        return self.jobs.pop(0)


class TwoStacks(Machine):
    back: list[Job]
    front: list[Job]

    @action
    def put(self, job: Job) -> None:
        self.back.append(job)

    @action
    def turn(self) -> None:
        require(not self.front)
        self.front, self.back = self.back[::-1], []

    @action
    def take(self) -> Job:
        require(self.front)
        return self.front.pop()


class TwoStacksAreAQueue(Refinement[Queue, TwoStacks]):
    @view
    def jobs(self) -> list[Job]:
        return self.concrete.front[::-1] + self.concrete.back


class Unturned(TwoStacks):
    @action
    def turn(self) -> None:
        require(not self.front)
        self.front, self.back = list(self.back), []


class UnturnedStacksAreAQueue(TwoStacksAreAQueue):
    concrete: Unturned


class Doubles(Machine):
    jobs: list[Job]

    @action
    def put_twice(self, job: Job) -> None:
        self.jobs += [job, job]


class DoublesAreTwoPuts(Refinement[Queue, Doubles]):
    omitted = ("take",)

    @step(Doubles.put_twice)
    def put_twice(self, job: Job) -> None:
        self.abstract.put(job)
        self.abstract.put(job)

    @invariant
    def same_jobs(self) -> bool:
        return self.abstract.jobs == self.concrete.jobs


class DoublesAreOnePut(DoublesAreTwoPuts):
    @step(Doubles.put_twice)
    def put_twice(self, job: Job) -> None:
        self.abstract.put(job)


class Tickets(Machine):
    """`vouch` stores an id that may not have been issued, so the prover's guess about that field fails."""

    waiting: deque[Job]
    vouched: set[Job]

    @action
    def issue(self, job: Fresh[Job]) -> None:
        self.waiting.append(job)

    @action
    def vouch(self, job: Job) -> None:
        self.vouched.add(job)

    @invariant
    def none_waits_twice(self) -> bool:
        return distinct(self.waiting)


class QueuesAnyTicket(Tickets):
    @action
    def vouch(self, job: Job) -> None:
        require(job not in self.waiting)
        self.waiting.append(job)


@dataclass(frozen=True)
class Group:
    members: frozenset[Who]
    job: Job


class Groups(Machine):
    bookings: Counter[Group]

    @action
    def book(self, group: Group) -> None:
        require(group.members and self.bookings[group] < 2)
        self.bookings[group] += 1

    @invariant
    def bookings_are_few_and_for_somebody(self) -> bool:
        return all(bool(group.members) and count <= 2 for group, count in self.bookings.items())


class BooksAnyNumber(Groups):
    @action
    def book(self, group: Group) -> None:
        require(group.members)
        self.bookings[group] += 1


class Auction(Machine):
    bids: dict[Who, int]
    best: int = 0

    @action
    def bid(self, who: Who, amount: int) -> None:
        require(amount > self.bids.get(who, 0))
        self.bids[who] = amount
        self.best = max(self.best, amount)

    @invariant
    def best_is_the_highest(self) -> bool:
        return self.best == max(self.bids.values(), default=0)


class LastBidWins(Auction):
    @action
    def bid(self, who: Who, amount: int) -> None:
        require(amount > self.bids.get(who, 0))
        self.bids[who] = self.best = amount


class Resettable(Machine):
    """A dict that an action rebuilds over the whole sort is still total."""

    score: dict[Who, dict[Job, bool]]

    def __init__(self) -> None:
        self.score = {who: {job: False for job in Job} for who in Who}

    @action
    def flip(self, who: Who, job: Job) -> None:
        self.score[who][job] = not self.score[who][job]

    @action
    def reset(self, who: Who) -> None:
        self.score[who] = {job: False for job in Job}


class ResetsToNothing(Resettable):
    @action
    def reset(self, who: Who) -> None:
        self.score[who] = {}


@opaque
def seal(key: int, text: str) -> str:
    return f"{key}:{text}"


@opaque
def unseal(key: int, sealed: str) -> str:
    return sealed.removeprefix(f"{key}:")


@law
def unsealing_undoes_sealing(key: int, text: str) -> bool:
    return unseal(key, seal(key, text)) == text


class Safe(Machine):
    key: int = 0
    text: str = ""
    sealed: str | None = None

    @action
    def store(self, key: int, text: str) -> None:
        self.key, self.text, self.sealed = key, text, seal(key, text)

    @action
    def check(self) -> None:
        assert self.sealed is None or unseal(self.key, self.sealed) == self.text

    @invariant
    def holds_the_text(self) -> bool:
        return self.sealed is None or self.sealed == seal(self.key, self.text)


class ForgetsTheKey(Safe):
    @action
    def store(self, key: int, text: str) -> None:
        self.text, self.sealed = text, seal(key, text)


@opaque
def is_quorate(some: frozenset[Who]) -> bool:
    return len(some) % 2 == 1


class Panels(Machine):
    panels: dict[Job, frozenset[Who]]

    @action
    def appoint(self, job: Job, panel: frozenset[Who]) -> None:
        require(is_quorate(panel))
        self.panels[job] = panel

    @invariant
    def all_are_quorate(self) -> bool:
        return all(is_quorate(panel) for panel in self.panels.values())


class AppointsNobody(Panels):
    @action
    def appoint(self, job: Job, panel: frozenset[Who]) -> None:
        require(panel and is_quorate(panel))
        self.panels[job] = frozenset()

    @invariant
    def all_are_quorate(self) -> bool:
        return all(panel and is_quorate(panel) for panel in self.panels.values())


class Cover(Machine):
    """Its invariant is about every set."""

    chosen: set[Who]

    @action
    def choose(self, some: frozenset[Who]) -> None:
        require(majority(some))
        self.chosen |= some

    @invariant
    def meets_every_majority(self, other: frozenset[Who]) -> bool:
        return not self.chosen or not majority(other) or bool(self.chosen & other)


class CoversWithAnyone(Cover):
    @action
    def choose(self, some: frozenset[Who]) -> None:
        self.chosen |= some


BUGS = {
    Bank: PayingYourselfPays,
    Semaphore: LeavesTwice,
    CountedVote: HalfIsEnough,
    MixedVote: WinsOnOneVote,
    Buffer: Overflows,
    Replicas: CopiesTheNewest,
    Pipe: Overtakes,
    TwoStacksAreAQueue: UnturnedStacksAreAQueue,
    DoublesAreTwoPuts: DoublesAreOnePut,
    Tickets: QueuesAnyTicket,
    Groups: BooksAnyNumber,
    Auction: LastBidWins,
    Resettable: ResetsToNothing,
    Safe: ForgetsTheKey,
    Panels: AppointsNobody,
    Cover: CoversWithAnyone,
}
