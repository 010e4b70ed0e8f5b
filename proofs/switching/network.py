"""One channel's switchboard and terminals, called as `core/runtime/extend` calls them.

All that is added here stands for the core. It allows more than the runtime does: a subscriber leaves at any time, and
so needs no `Closed`; a switch that is ready may wait; and any message may be delayed, which covers an extension's hold.
An owner that subscribes has one lane to itself in the runtime and two here, which again only allows more orders.
"""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Generic, TypeAlias, TypeVar

from geeg.core.protocol.epochs import OWNER, Answer, Notice, Switchboard, Terminal
from geeg.spec.gateway import Id, Member
from geeg.spec.gateway.switching import Epoch, Letter, Outcome
from geeg.spec.language import Fifo, Fresh, Network, Port, action, handler, hold, require


@dataclass(frozen=True)
class Join: ...


@dataclass(frozen=True)
class Unsubscribe: ...


@dataclass(frozen=True)
class Subscription:
    linked: bool


@dataclass(frozen=True)
class Data:
    letter: Letter


@dataclass(frozen=True)
class Deliver:
    outcome: Outcome


Up: TypeAlias = Join | Unsubscribe | Answer | Data
Down: TypeAlias = Subscription | Notice | Deliver


class Hub(Switchboard):
    is_open: bool = True
    linked: set[Member]
    evicted: set[Member]
    out: Port[Member | None, Down]  # type: ignore[assignment]

    @action
    def start(self, epoch: Fresh[Epoch]) -> None:
        require(self.is_open)
        self.begin(epoch, self.linked)

    @action
    def finish(self) -> None:
        self.commit()

    @action
    def close(self) -> None:
        self.is_open = False

    @action
    def evict(self, member: Member) -> None:
        require(member in self.linked)
        self.linked.remove(member)
        self.evicted.add(member)
        self.forget(member)

    @handler
    def on_join(self, source: Member, signal: Join, is_admitted: bool) -> None:
        if self.is_open and is_admitted:
            self.welcome(source)
            self.linked.add(source)
        self.out.send(source, Subscription(source in self.linked))

    @handler
    def on_unsubscribe(self, source: Member, signal: Unsubscribe) -> None:
        self.out.send(source, Subscription(False))
        if source in self.evicted:
            self.evicted.remove(source)
        else:
            self.linked.remove(source)
            self.forget(source)

    @handler
    def on_data(self, source: Member, signal: Data, is_rejected: bool, excluded: frozenset[Member]) -> None:
        letter, is_decided = signal.letter, self.is_open and source not in self.evicted
        if is_decided and not self.takes(letter.epoch):
            hold()
        if is_rejected or not is_decided:
            self.out.send(source, Deliver(Outcome(letter, True, letter.epoch)))
            return
        for member in self.linked:
            if member != source and member not in excluded:
                self.out.send(member, Deliver(Outcome(letter, False, self.epoch)))


class Status(Enum):
    OUT = auto()
    JOINING = auto()
    JOINED = auto()
    LEAVING = auto()


class Subscriber(Terminal):
    status: Status = Status.OUT
    out: Port[Member | None, Up]  # type: ignore[assignment]

    @action
    def join(self) -> None:
        require(self.status is Status.OUT)
        self.status = Status.JOINING
        self.out.send(OWNER, Join())

    @action
    def leave(self) -> None:
        require(self.status is Status.JOINED)
        self.status = Status.LEAVING
        self.out.send(OWNER, Unsubscribe())

    @action
    def send(self, id: Fresh[Id]) -> None:
        require(self.status is Status.JOINED)
        self.out.send(OWNER, Data(Letter(id, self.me, self.latest)))

    @handler
    def on_subscription(self, source: None, signal: Subscription) -> None:
        if signal.linked:
            self.status = Status.JOINED
        else:  # The runtime drops the terminal, and makes a new one for the next subscription.
            self.status, self.latest, self.previous = Status.OUT, None, None

    @handler
    def on_notice(self, source: None, notice: Notice) -> None:
        self.hear(notice, self.status is Status.JOINED)

    @handler
    def on_deliver(self, source: None, signal: Deliver) -> None:
        """The runtime now ties the message to its epoch's notice, until it is read."""


AnyHub = TypeVar("AnyHub", bound=Hub)
AnySubscriber = TypeVar("AnySubscriber", bound=Subscriber)


class Switched(Network, Generic[AnyHub, AnySubscriber]):
    hub: AnyHub
    subscribers: dict[Member, AnySubscriber]
    up: Fifo[Member | None, Up]
    down: Fifo[Member | None, Down]
