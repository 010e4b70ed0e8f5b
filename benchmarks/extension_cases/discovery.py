"""Discovery is not on the path of a message, so a channel that it lists should cost nothing more."""

from extension_cases import Case
from geeg import Gateway
from geeg.core.runtime import Member
from geeg.extensions.discovery import Discovery


async def enable(gateway: Gateway, owner: Member, sender: Member, receivers: list[Member], channel: str) -> None:
    await gateway.enable(Discovery)
    directory = owner.extension(Discovery)
    await directory.describe_channel(channel, {"topic": "filings"})
    await directory.publish(channel)


def cases() -> list[Case]:
    return [Case("Discovery", bytes(range(256)), enable)]
