"""A neighbour in a stack, for the tests of extensions that report what becomes of a message."""

from geeg.extensions import DAY, Extension, Hold, Message, Reject, command


class Gatekeeper(Extension[None]):
    """It holds b"hold" until it is opened, and rejects b"bad"."""

    is_open: bool = False

    def relay(self, message: Message) -> Reject | Hold | None:
        if message.body == b"bad":
            return Reject("bad")
        return Hold(self.now + DAY) if message.body == b"hold" and not self.is_open else None

    @command
    def open(self) -> None:
        self.is_open = True
