"""What switching an extension must do, seen globally, on one channel.

A switch touches no queue, so it loses, repeats and reorders nothing. It takes effect in one step, between two of the
owner's decisions. The epoch that a sender used is the one that the owner uses, and the one that its receivers use.
"""

from collections import deque
from dataclasses import dataclass

from geeg.spec.gateway.messages import Id, Member
from geeg.spec.language import Fresh, Machine, Sort, action, distinct, invariant, reachable, require


class Epoch(Sort, size=2):
    """One configuration of all the extensions that switch by epoch. Before the first, the epoch is None."""


@dataclass(frozen=True, slots=True)
class Letter:
    id: Id
    sender: Member
    epoch: Epoch | None
    """The one that decided it at its sender."""


@dataclass(frozen=True, slots=True)
class Outcome:
    letter: Letter
    is_bounce: bool
    epoch: Epoch | None
    """The one that decided it at the owner, and that its receiver is to use."""


class Switching(Machine):
    epoch: Epoch | None = None
    next: Epoch | None = None
    begun: set[Epoch]
    is_open: bool = True
    subscribers: set[Member]
    evicted: set[Member]
    """No switch waits for them, and what they send bounces under their own stamps, however old."""
    sent: dict[Member, deque[Letter]]
    due: dict[Member, deque[Outcome]]

    def __init__(self) -> None:
        self.sent = {member: deque() for member in Member}
        self.due = {member: deque() for member in Member}

    def is_early(self, epoch: Epoch | None) -> bool:
        return self.next is not None and epoch == self.next

    def decides(self, sender: Member) -> bool:
        """Whether extensions have a say in what becomes of its messages."""
        return self.is_open and sender not in self.evicted

    # Switches

    @action
    def begin(self, epoch: Fresh[Epoch]) -> None:
        require(self.is_open and self.next is None)
        self.next = epoch
        self.begun.add(epoch)

    @action
    def commit(self) -> None:
        require(self.next is not None)
        require(all(self.is_early(letter.epoch) for member in self.subscribers for letter in self.sent[member]))
        self.epoch, self.next = self.next, None

    # Subscribers

    @action
    def subscribe(self, member: Member) -> None:
        require(self.is_open and member not in self.subscribers and member not in self.evicted)
        self.subscribers.add(member)

    @action
    def unsubscribe(self, member: Member) -> None:
        require((member in self.subscribers or member in self.evicted) and not self.sent[member])
        self.subscribers.discard(member)
        self.evicted.discard(member)

    @action
    def evict(self, member: Member) -> None:
        require(member in self.subscribers)
        self.subscribers.remove(member)
        self.evicted.add(member)

    @action
    def close(self) -> None:
        self.is_open = False

    # Messages

    @action
    def send(self, sender: Member, id: Fresh[Id], epoch: Epoch | None) -> None:
        """A sender may be ahead of the owner, but it never queues an old message behind an early one."""
        if sender in self.evicted:
            require(epoch is None or epoch in self.begun)
        else:
            require(sender in self.subscribers)
            is_ahead = any(self.is_early(letter.epoch) for letter in self.sent[sender])
            require(self.is_early(epoch) or (epoch == self.epoch and not is_ahead))
        self.sent[sender].append(Letter(id, sender, epoch))

    @action
    def distribute(self, sender: Member, excluded: frozenset[Member]) -> None:
        require(self.decides(sender) and self.sent[sender] and self.sent[sender][0].epoch == self.epoch)
        outcome = Outcome(self.sent[sender].popleft(), False, self.epoch)
        for member in self.subscribers:
            if member != sender and member not in excluded:
                self.due[member].append(outcome)

    @action
    def bounce(self, sender: Member) -> None:
        """A closed channel bounces early messages too, and no extension decides that."""
        require(self.sent[sender] and (self.sent[sender][0].epoch == self.epoch or not self.decides(sender)))
        letter = self.sent[sender].popleft()
        self.due[sender].append(Outcome(letter, True, self.epoch if self.decides(sender) else letter.epoch))

    @action
    def receive(self, member: Member, outcome: Outcome) -> None:
        require(self.due[member] and self.due[member][0] == outcome)
        self.due[member].popleft()

    # Guarantees

    @invariant
    def one_epoch_decides_each_message(self, member: Member) -> bool:
        return all(outcome.epoch == outcome.letter.epoch for outcome in self.due[member])

    @invariant
    def no_message_is_stale(self, member: Member) -> bool:
        return member in self.evicted or all(
            member in self.subscribers and (letter.epoch == self.epoch or self.is_early(letter.epoch))
            for letter in self.sent[member]
        )

    @invariant
    def a_message_waits_once(self, member: Member, other: Member) -> bool:
        mine, theirs = self.sent[member], self.sent[other]
        return distinct(letter.id for letter in mine) and (
            member == other or all(a.id != b.id for a in mine for b in theirs)
        )

    @invariant
    def a_message_is_decided_once(self, sender: Member, member: Member) -> bool:
        due = self.due[member]
        return distinct(outcome.letter.id for outcome in due) and all(
            letter.id != outcome.letter.id for letter in self.sent[sender] for outcome in due
        )

    @reachable
    def a_message_is_early(self, member: Member) -> bool:
        return any(self.is_early(letter.epoch) for letter in self.sent[member])

    @reachable
    def a_message_outlives_its_epoch(self, member: Member) -> bool:
        return any(outcome.epoch != self.epoch and not outcome.is_bounce for outcome in self.due[member])
