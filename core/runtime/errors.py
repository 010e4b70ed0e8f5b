"""How a call fails, and how the failure says which call it was."""

from reprlib import Repr
from typing import NamedTuple

from geeg.spec.language import Refused

# Reasons that are given in one place, and looked for in another.
OVERFULL = "its own inbox is over max_inbox, and has no room for a bounce"
UNWRITTEN = "the gateway's file could not be written"

_brief = Repr()
_brief.maxstring = 300


class Call(NamedTuple):
    """What was asked, by whom, and about which channel."""

    verb: str
    member: str | None
    """None for the operator."""
    channel: str | None = None

    def __str__(self) -> str:
        channel = "" if self.channel is None else f" {_brief.repr(self.channel)}"
        return f"{'the gateway' if self.member is None else _brief.repr(self.member)} cannot {self.verb}{channel}"

    def __enter__(self) -> None:
        """Errors in the block come out naming this call."""

    def __exit__(self, cls: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, Refused | TypeError):
            raise self.failure(error) from None

    def failure(self, error: Refused | TypeError) -> Exception:
        """The same error, naming this call."""
        if isinstance(error, TypeError):
            return TypeError(f"{self}: {error}")
        return (Gone if isinstance(error, Ended) else Refusal)(self, str(error))


class Ended(Refused):
    """Inside the runtime: what becomes `Gone` once the call is known."""


class Refusal(Refused):
    """The call was refused, and changed nothing."""

    def __init__(self, call: Call, reason: str) -> None:
        super().__init__(call, reason)
        self.member, self.channel, self.reason = call.member, call.channel, reason

    def __str__(self) -> str:
        return f"{self.args[0]}: {self.reason}"


class Gone(Refusal):
    """The gateway has closed or the member has unregistered, so no call on this handle will work again."""
