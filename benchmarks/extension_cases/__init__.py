"""What `extension_costs.py` times. Each module in here has a function `cases`."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from geeg import Gateway
from geeg.core.runtime import Member


class Case(NamedTuple):
    name: str
    body: bytes
    enable: Callable[[Gateway, Member, Member, list[Member], str], Awaitable[object]]
    """Is given the gateway, the owner, the sender, the receivers and the channel, to which the last two subscribe.

    It may give a function that sends a body, in place of the sender's own `send`.
    """
    bare: Callable[[], object] | None = None
    """The library calls that one message needs."""
