"""The relays that `deployments.py` times. Each is opened with the roles that one process plays, and gives a `Party`."""

from collections.abc import Callable
from typing import Protocol

SUBSCRIBERS = ("one", "two", "three")
ROLES = ("owner", "sender", *SUBSCRIBERS)
OUTSTANDING = 500


class Party(Protocol):
    async def send(self, body: bytes) -> object:
        """Returns once the message would survive a power cut."""

    async def consume(self, subscriber: str, messages: int, see: Callable[[bytes], None]) -> None:
        """Returns once that many have been seen and acknowledged."""
