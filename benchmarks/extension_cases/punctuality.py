"""Each message answers the one before and sets a new deadline. Where a rule can bounce, it is also held."""

from functools import partial

from extension_cases import Case
from geeg import Gateway
from geeg.core.runtime import Member
from geeg.extensions import DAY
from geeg.extensions.punctuality import Messages, Reply, coordinate

BODY = bytes(range(256))


async def enable(
    gateway: Gateway, owner: Member, sender: Member, receivers: list[Member], channel: str, *, bounce: bool = False
) -> None:
    rule = Reply("next", Messages(channel), Messages(channel), within=DAY, bounce=bounce)
    await coordinate(await gateway.register("clerk"), {channel: owner}, [rule])


def cases() -> list[Case]:
    return [Case("Punctuality, report", BODY, enable), Case("Punctuality, bounce", BODY, partial(enable, bounce=True))]
