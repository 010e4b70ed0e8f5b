"""What the extension promises. Write it to be read: it never runs on a gateway."""

from dataclasses import dataclass

from geeg.extensions import SECOND, Extension, Member, Message, Reject


@dataclass(frozen=True)
class Config:
    pause: int = SECOND


class StarterSpec(Extension[Config]):
    """Each message starts a pause. One bounces just when its sender is in a pause."""

    pauses: set[tuple[Member, int]]

    def relay(self, message: Message) -> Reject | None:
        if any(who == message.sender and self.now < end for who, end in self.pauses):
            return Reject("too soon")
        return None

    def distributed(self, message: Message) -> None:
        self.pauses.add((message.sender, self.now + self.config.pause))
