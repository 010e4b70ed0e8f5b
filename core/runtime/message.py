"""What `receive` hands out."""

from collections.abc import Mapping

from geeg.core.runtime.errors import Call, Gone
from geeg.core.runtime.seat import Seat
from geeg.spec import gateway as spec

CHANNEL_CLOSED = "the channel was closed"


class Message:
    """It counts against its receiver's inbox until it is acknowledged."""

    __slots__ = ("_message", "_seat")

    def __init__(self, seat: Seat, message: spec.Message) -> None:
        self._seat = seat
        self._message = message

    @property
    def id(self) -> str:
        """What `send` or `transfer` returned."""
        return self._message.id.value  # type: ignore[no-any-return]

    @property
    def sender(self) -> str:
        return self._message.sender.value  # type: ignore[no-any-return]

    @property
    def channel(self) -> str:
        return self._message.channel.value  # type: ignore[no-any-return]

    @property
    def body(self) -> bytes:
        return self._message.content.value.body  # type: ignore[no-any-return]

    @property
    def headers(self) -> Mapping[str, str]:
        """Read-only, since every receiver shares them."""
        return self._message.content.value.headers  # type: ignore[no-any-return]

    @property
    def flags(self) -> tuple[str, ...]:
        """What this member's extensions found wrong with it."""
        return self._message.content.value.flags  # type: ignore[no-any-return]

    async def ack(self) -> None:
        """Say that it has been dealt with. Saying so again does nothing."""
        seat, id = self._seat, self._message.id
        if id in seat.unacknowledged:
            if seat.ended:
                raise Gone(Call("acknowledge a message on", seat.name, self.channel), seat.ended)
            del seat.unacknowledged[id]
            seat.free()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.id} from {self.sender!r} on {self.channel!r}, {len(self.body):,} bytes>"


class Bounce(Message):
    """One of the receiver's own messages, which reached nobody. `reason` says why."""

    __slots__ = ("reason",)

    def __init__(self, seat: Seat, bounce: spec.Bounce) -> None:
        super().__init__(seat, bounce.message)
        self.reason = bounce.rejection.reason if bounce.rejection else CHANNEL_CLOSED
