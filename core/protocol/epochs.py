"""How a channel switches an extension that also acts at its subscribers. There is a set of these nodes per channel.

Their signals share the channel's lanes with the core's. A subscriber stamps what it sends with the latest epoch that
it has heard of, and answers a notice behind its last message of the epoch before. The owner holds messages of the next
epoch until every subscriber has answered or left, and only then switches. So one epoch decides each message, at its
sender, at the owner and at its receivers. The core sees only a hold.
"""

from collections.abc import Set
from dataclasses import dataclass

from geeg.spec.gateway import Member
from geeg.spec.gateway.switching import Epoch as Epoch
from geeg.spec.language import Node, Port, handler, require

OWNER = None
"""The address of the channel's owner."""


@dataclass(frozen=True, slots=True)
class Notice:
    epoch: Epoch


@dataclass(frozen=True, slots=True)
class Answer:
    epoch: Epoch


class Switchboard(Node[None]):
    """The owner's side."""

    epoch: Epoch | None = None
    next: Epoch | None = None
    awaited: set[Member]
    out: Port[Member | None, Notice]

    def begin(self, epoch: Epoch, subscribers: Set[Member]) -> None:
        """The epoch is a new one."""
        require(self.next is None, "another switch is under way")
        self.next = epoch
        for member in subscribers:
            self.awaited.add(member)
            self.out.send(member, Notice(epoch))

    def welcome(self, member: Member) -> None:
        """Before the reply that links it. It has sent nothing, so it need not answer."""
        for epoch in (self.epoch, self.next):
            if epoch is not None:
                self.out.send(member, Notice(epoch))

    def forget(self, member: Member) -> None:
        """It has unsubscribed, or has been evicted."""
        self.awaited.discard(member)

    @handler
    def on_answer(self, source: Member, answer: Answer) -> None:
        if answer.epoch == self.next:
            self.awaited.discard(source)

    def is_ready(self) -> bool:
        return self.next is not None and not self.awaited

    def commit(self) -> None:
        require(self.is_ready())
        self.epoch, self.next = self.next, None

    def takes(self, stamp: Epoch | None) -> bool:
        """Whether a message is relayed now, with the same stamp. Otherwise it is held."""
        return stamp == self.epoch


class Terminal(Node[Member]):
    """A subscriber's side, from its first notice until the reply that unlinks it."""

    latest: Epoch | None = None
    """The stamp for what it sends."""
    previous: Epoch | None = None
    out: Port[Member | None, Answer]

    def hear(self, notice: Notice, is_joined: bool) -> None:
        """One that is still joining is not awaited, and one that is leaving has answered by that."""
        self.previous, self.latest = self.latest, notice.epoch
        if is_joined:
            self.out.send(OWNER, Answer(notice.epoch))

    def knows(self, stamp: Epoch | None) -> bool:
        """Whether it keeps that epoch's notice. It does for each message that reaches it."""
        return stamp == self.latest or stamp == self.previous
