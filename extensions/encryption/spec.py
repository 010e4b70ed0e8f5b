"""What an encrypted channel does, with no cipher, no key and no generation."""

from geeg.extensions import Member, Message
from geeg.spec.language import Machine, action, invariant, require


class PrivateChannel(Machine):
    """It follows who was ever handed the newest key."""

    subscribers: set[Member]
    holders: set[Member]
    is_settled: bool = False
    """The newest key is in use, and the owner has no wish to change it."""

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
    def use_key(self, member: Member) -> None:
        require(member in self.holders, "nothing that anyone else was ever handed is the newest key")

    @action
    def send(self, message: Message) -> Message:
        """The owner's other extensions see the original. So does its sender, if it bounces."""
        return message

    @action
    def distribute(self, message: Message) -> Message:
        """A receiver gets just what the owner passed on."""
        return message

    @invariant
    def one_who_left_has_no_settled_key(self) -> bool:
        return not self.is_settled or self.holders <= self.subscribers
