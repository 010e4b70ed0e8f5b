"""The settings say what must be there. Starting again adds what is missing, and takes nothing away."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from typing import NoReturn

from geeg.core.runtime import Gateway, Gone, Member, Refusal
from geeg.core.runtime.extend.site import ALREADY_ENABLED
from geeg.core.runtime.serve.control import listening
from geeg.core.runtime.serve.settings import Enabling, MemberSettings, Settings
from geeg.spec.language import Machine, refuse

LOG = logging.getLogger("geeg.serve")

LAST_WAIT = 4.0
"""The most seconds between two tries at a subscription."""


class Served(Machine):
    configs: dict[tuple[str | None, str | None, str], bytes]
    """By member, channel and extension, a digest of the configuration that the settings last gave it."""


async def serve(settings: Settings, say: Callable[[str], None]) -> NoReturn:
    """Until it is cancelled, or the gateway ends."""
    async with Gateway.open(settings.address, **settings.options) as gateway, listening(gateway, settings.file):
        served = gateway._host.store.machine(("served",), Served)
        for enabling in settings.extensions:
            await _enable(gateway, enabling, served)
        members = {await _member(gateway, name, each): each for name, each in settings.members.items()}
        for member, each in members.items():
            for channel in each.owns:
                if channel not in member.channels:
                    await member.create(channel)
            for enabling in each.extensions:
                await _enable(member, enabling, served)
        say(f"serving {', '.join(sorted(gateway.members)) or 'no members'}")
        await asyncio.gather(
            *(_subscribe(m, channel, say) for m, each in members.items() for channel in each.subscribes)
        )
        refuse(await gateway.ended())


async def _member(gateway: Gateway, name: str, settings: MemberSettings) -> Member:
    with suppress(Refusal):
        return await gateway.member(name)
    return await gateway.register(name, {each.cls: each.config for each in settings.extensions if each.on is None})


async def _enable(enabler: Gateway | Member, enabling: Enabling, served: Served) -> None:
    """One that is on is configured only if its settings have changed, since that may wait for every subscriber."""
    place = {} if enabling.on is None else {"on": enabling.on}
    key, digest = (getattr(enabler, "name", None), enabling.on, enabling.name), sha256(ascii(enabling.config).encode())
    try:
        await enabler.enable(enabling.cls, enabling.config, **place)
    except Refusal as refusal:
        if refusal.reason != ALREADY_ENABLED:
            raise
        if served.configs.get(key) != digest.digest():
            await enabler.extension(enabling.cls, **place).configure(enabling.config)
    served.configs[key] = digest.digest()
    await enabler._host.store.saved()


async def _subscribe(member: Member, channel: str, say: Callable[[str], None]) -> None:
    """Its owner may not have created it yet, or not yet admit this member."""
    wait, reason = 0.05, None
    while channel not in member.subscriptions:
        try:
            await member.subscribe(channel)
        except Gone:
            raise
        except Refusal as refusal:
            if reason != (reason := refusal.reason):
                LOG.warning("%s; it will keep trying", refusal)
            await asyncio.sleep(wait := min(2 * wait, LAST_WAIT))
    say(f"{member.name} is subscribed to {channel}")
