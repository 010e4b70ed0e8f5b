"""Banks, buffers, caches and shops."""

from collections import Counter, deque
from dataclasses import dataclass, replace
from enum import Enum
from typing import Annotated, Final

from annotated_types import Interval

from geeg import Explore, Fresh, Machine, Refinement, Sort, action, assumption, invariant, refuse, require, view


class Key(Sort, size=2): ...


class Datum(Sort, size=2): ...


class Ticket(Sort, size=2): ...


Amount = Annotated[int, Interval(ge=1, le=2)]


@dataclass(frozen=True, slots=True)
class Transfer:
    source: Key
    target: Key
    amount: Amount
    debited: bool = False


class Bank(Machine):
    OPENING = 2
    balance: dict[Key, int]
    pending: dict[Ticket, Transfer]

    def __init__(self) -> None:
        self.balance = {}
        for account in Key:
            self.balance[account] = self.OPENING

    @action
    def order(self, ticket: Fresh[Ticket], source: Key, target: Key, amount: Amount) -> None:
        if source == target:
            refuse("the accounts must differ")
        self.pending[ticket] = Transfer(source, target, amount)

    @action
    def debit(self, ticket: Ticket) -> bool:
        transfer = self.pending.get(ticket)
        if transfer is None or transfer.debited:
            refuse()
        if self.balance[transfer.source] < transfer.amount:
            del self.pending[ticket]
            return False
        self.balance[transfer.source] -= transfer.amount
        self.pending[ticket] = replace(transfer, debited=True)
        return True

    @action
    def settle(self) -> None:
        done = [ticket for ticket, transfer in self.pending.items() if transfer.debited]
        for ticket in done:
            transfer = self.pending.pop(ticket)
            self.balance[transfer.target] += transfer.amount

    @invariant
    def money_is_kept(self) -> bool:
        moving = sum(transfer.amount for transfer in self.pending.values() if transfer.debited)
        return sum(self.balance.values()) + moving == self.OPENING * len(Key)

    @invariant
    def no_overdraft(self) -> bool:
        return min(self.balance.values()) >= 0


SLOTS = 3


class Buffer(Machine):
    items: deque[Datum]

    @action
    def put(self, datum: Datum) -> None:
        require(len(self.items) < SLOTS)
        self.items.append(datum)

    @action
    def get(self) -> Datum | None:
        require(self.items)
        return self.items.popleft()


class RingBuffer(Machine):
    slots: list[Datum | None]
    head: Annotated[int, Interval(ge=0, lt=SLOTS)] = 0
    count: Annotated[int, Interval(ge=0, le=SLOTS)] = 0

    def __init__(self) -> None:
        self.slots = [None] * SLOTS

    @action
    def put(self, datum: Datum) -> None:
        require(self.count != SLOTS)
        self.slots[(self.head + self.count) % SLOTS] = datum
        self.count += 1

    @action
    def get(self) -> Datum | None:
        require(self.count)
        datum, self.slots[self.head] = self.slots[self.head], None
        self.head = (self.head + 1) % len(self.slots)
        self.count -= 1
        return datum


class RingBufferRefinesBuffer(Refinement[Buffer, RingBuffer]):
    @view
    def items(self) -> deque[Datum | None]:
        ring = self.concrete
        return deque(ring.slots[(ring.head + offset) % SLOTS] for offset in range(ring.count))


class Memory(Machine):
    cells: dict[Key, Datum]

    @action
    def write(self, key: Key, datum: Datum) -> None:
        self.cells[key] = datum

    @action
    def read(self, key: Key) -> Datum | None:
        return self.cells.get(key)


class WriteBackCache(Machine):
    capacity: Final[int]
    disk: dict[Key, Datum]
    lines: dict[Key, Datum]
    recent: list[Key]

    def __init__(self, capacity: int = 1) -> None:
        self.capacity = capacity

    @assumption
    def has_room(self) -> bool:
        return self.capacity >= 1

    def _touch(self, key: Key, datum: Datum) -> None:
        if key in self.lines:
            self.recent.remove(key)
        elif len(self.lines) >= self.capacity:
            victim = self.recent.pop(0)
            self.disk[victim] = self.lines.pop(victim)
        self.recent.append(key)
        self.lines.update({key: datum})

    @action
    def write(self, key: Key, datum: Datum) -> None:
        self._touch(key, datum)

    @action
    def read(self, key: Key) -> Datum | None:
        if (datum := self.lines.get(key) or self.disk.get(key)) is not None:
            self._touch(key, datum)
        return datum

    @action
    def flush(self) -> None:
        self.disk.update(self.lines)
        self.lines, self.recent = {}, []

    @invariant
    def every_line_has_an_age(self) -> bool:
        return set(self.recent) == self.lines.keys() and len(self.recent) == len(set(self.recent))


class CacheRefinesMemory(Refinement[Memory, WriteBackCache]):
    @view
    def cells(self) -> dict[Key, Datum]:
        return self.concrete.disk | self.concrete.lines


class Line(Enum):
    MODIFIED = "M"
    SHARED = "S"
    INVALID = "I"


class Coherence(Machine):
    state: dict[Key, Line]

    def __init__(self) -> None:
        self.state = {core: Line("I") for core in Key}

    def others(self, core: Key) -> list[Key]:
        return [other for other in Key if other != core]

    @action
    def load(self, core: Key) -> None:
        for other in self.others(core):
            if self.state[other] == Line.MODIFIED:
                self.state[other] = Line.SHARED
        if self.state[core] is Line.INVALID:
            self.state[core] = Line.SHARED

    @action
    def store(self, core: Key) -> None:
        for other in self.state:
            self.state[other] = Line.MODIFIED if other == core else Line.INVALID

    @invariant
    def one_writer(self) -> bool:
        tally = Counter(self.state.values())
        return tally[Line.MODIFIED] == 0 or (tally[Line.MODIFIED] == 1 and not tally[Line.SHARED])


class Coin(Enum):
    ONE = 1
    TWO = 2


PRICES = {"tea": 2, "soup": 3}


class Vending(Machine):
    till: Counter[Coin]
    inserted: Counter[Coin]
    sold: Annotated[list[str], Explore(0, 2)]

    @property
    def credit(self) -> int:
        return sum(coin.value * count for coin, count in self.inserted.items())

    @action
    def insert(self, coin: Coin) -> None:
        require(self.inserted.total() < 2)
        self.inserted.update([coin])

    @action
    def buy(self, product: str) -> None:
        require(product in PRICES and self.credit == PRICES[product])
        self.till += self.inserted
        self.inserted.clear()
        self.sold.append(product)

    @invariant
    def takings_match(self) -> bool:
        takings = 0
        for coin in self.till.elements():
            takings = takings + coin.value
        return takings == sum(PRICES[product] for product in self.sold)


class Topics(Machine):
    subscribers: dict[Key, set[Ticket]]
    inboxes: dict[Ticket, Annotated[list[Key], Explore(0, 1)]]

    @action
    def subscribe(self, who: Ticket, topic: Key) -> None:
        self.subscribers.setdefault(topic, set()).add(who)
        if who not in self.inboxes:
            self.inboxes[who] = []

    @action
    def unsubscribe(self, who: Ticket) -> None:
        for topic, members in list(self.subscribers.items()):
            members.discard(who)
            if not members:
                del self.subscribers[topic]
        self.inboxes.pop(who, None)

    @action
    def publish(self, topic: Key) -> int:
        reached = 0
        for who in self.subscribers.get(topic, set()):
            self.inboxes[who].append(topic)
            reached += 1
        return reached

    @invariant
    def subscribers_have_inboxes(self) -> bool:
        return set().union(*self.subscribers.values()) <= set(self.inboxes)
