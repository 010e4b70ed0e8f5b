"""The owner reports each distribution, and each receiver its receipt."""

from extension_cases import Case
from geeg import Gateway
from geeg.core.runtime import Member
from geeg.extensions.tracking import coordinate


async def enable(gateway: Gateway, owner: Member, sender: Member, receivers: list[Member], channel: str) -> None:
    await coordinate(await gateway.register("clerk"), {channel: owner})


def cases() -> list[Case]:
    return [Case("Tracking", bytes(range(256)), enable)]
