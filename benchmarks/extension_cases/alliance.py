"""An alliance makes two messages of each one, so both directions are timed."""

from collections.abc import Awaitable, Callable
from functools import partial
from hashlib import blake2b

from extension_cases import Case
from geeg import Gateway
from geeg.core.runtime import Member
from geeg.extensions.alliance import Ally, found

BODY = bytes(range(256))
KEY = bytes(32)


async def outward(
    gateway: Gateway, owner: Member, sender: Member, receivers: list[Member], channel: str
) -> Callable[[bytes], Awaitable[str]]:
    """The sender is an ally, and the receivers are outsiders."""
    special = await gateway.register("special")
    await found(special, "inner", [sender.name])
    await sender.unsubscribe(channel)
    await special.subscribe(channel)
    ally = Ally(sender, "inner")
    await ally.join()
    return partial(ally.send, channel)


async def inward(gateway: Gateway, owner: Member, sender: Member, receivers: list[Member], channel: str) -> None:
    """The sender is an outsider, and the receivers are allies."""
    special = await gateway.register("special")
    await found(special, "inner", [receiver.name for receiver in receivers])
    await special.subscribe(channel)
    for receiver in receivers:
        await receiver.unsubscribe(channel)
        await Ally(receiver, "inner").join()


def ticket() -> str:
    return blake2b(b"20:0123456789abcdef-123sender", key=KEY, digest_size=16).hexdigest()


def cases() -> list[Case]:
    return [Case("Alliance, outward", BODY, outward, ticket), Case("Alliance, inward", BODY, inward)]
