"""What runs on the gateway."""

from geeg.extensions import Extension, Member, Message, Reject

from geeg_starter.spec import Config


class Starter(Extension[Config]):
    """Keeps only the end of each member's latest pause."""

    ends: dict[Member, int]

    def relay(self, message: Message) -> Reject | None:
        return Reject("too soon") if self.is_pausing(message.sender) else None

    def distributed(self, message: Message) -> None:
        self.ends[message.sender] = self.now + self.config.pause

    def is_pausing(self, member: Member) -> bool:
        return member in self.ends and self.now < self.ends[member]
