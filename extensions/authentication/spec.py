"""What authentication does, with no key, no signature and no replay counter."""

from geeg.extensions import Member, Message
from geeg.spec.language import Machine, action, require


class Admission(Machine):
    """A door, to the gateway or to a channel. A request is known by its member and a number."""

    listed: set[Member]
    revoked: set[Member]
    requests: set[tuple[Member, int]]
    """Those that members themselves made for this door, and that have not yet let anyone in."""

    def is_authorised(self, member: Member) -> bool:
        return member in self.listed and member not in self.revoked

    @action
    def configure(self, listed: frozenset[Member]) -> None:
        self.listed = set(listed)

    @action
    def revoke(self, member: Member) -> None:
        self.revoked.add(member)

    @action
    def reinstate(self, member: Member) -> None:
        self.revoked.discard(member)

    @action
    def ask(self, member: Member, number: int) -> None:
        self.requests.add((member, number))

    @action
    def admit(self, member: Member, number: int) -> None:
        require(self.is_authorised(member), "only an authorised member gets in")
        require((member, number) in self.requests, "a forged or replayed request lets nobody in")
        self.requests.remove((member, number))


class AuthorisedChannel(Admission):
    underway: set[Message]
    """What members themselves sent, and the owner has not yet taken. Nothing but `arrive` removes one."""

    @action
    def send(self, message: Message) -> None:
        require(message.sender in self.listed)
        self.underway.add(message)

    @action
    def arrive(self, message: Message) -> Message:
        require(message in self.underway, "a forged or replayed message never reaches the core")
        self.underway.remove(message)
        return message

    @action
    def reaches(self, sender: Member, receiver: Member) -> bool:
        """Whether a message passes between two subscribers. That is decided as it is distributed, however late."""
        return self.is_authorised(sender) and self.is_authorised(receiver)
