"""What an encrypted channel does, with no cipher, no key and no generation."""

from geeg.extensions import Member, Message
from geeg.spec.language import Machine, action, invariant, require


class PrivateChannel(Machine):
    """It follows any one message on each of its two legs, and who was ever handed the newest key."""

    subscribers: set[Member]
    holders: set[Member]
    is_settled: bool = False
    """The newest key is in use, and the owner has no wish to change it."""
    sent: Message | None = None
    relayed: Message | None = None

    @action
    def join(self, member: Member, gets_key: bool) -> None:
        self.subscribers.add(member)
        if gets_key:
            self.holders.add(member)

    @action
    def leave(self, member: Member) -> None:
        self.subscribers.discard(member)
        self.is_settled = False

    @action
    def new_key(self, holders: frozenset[Member]) -> None:
        """Nobody has had it before, and only subscribers get it."""
        require(holders <= self.subscribers)
        self.holders, self.is_settled = set(holders), False

    @action
    def settle(self) -> None:
        require(self.holders <= self.subscribers, "one who left has the key, so it must change again")
        self.is_settled = True

    @action
    def send(self, message: Message) -> None:
        self.sent = message

    @action
    def arrive(self) -> Message | None:
        """The owner's other extensions see the original. So does its sender, if it bounces."""
        message, self.sent = self.sent, None
        return message

    @action
    def relay(self, message: Message) -> None:
        self.relayed = message

    @action
    def receive(self) -> Message | None:
        """A receiver gets just what the owner passed on."""
        message, self.relayed = self.relayed, None
        return message

    @invariant
    def one_who_left_has_no_settled_key(self) -> bool:
        return not self.is_settled or self.holders <= self.subscribers
