"""The settings say what must be there. Starting again adds what is missing, and takes nothing away."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from functools import partial
from hashlib import sha256
from typing import NoReturn

from geeg.core.runtime import Gateway, Gone, Member, Refusal
from geeg.core.runtime.extend.site import ALREADY_ENABLED
from geeg.core.runtime.serve.control import listening
from geeg.core.runtime.serve.health import Health
from geeg.core.runtime.serve.settings import Enabling, MemberSettings, Settings
from geeg.core.runtime.serve.starter import first_message
from geeg.core.runtime.spokes.running import built, keep_running
from geeg.core.runtime.spokes.spoke import together
from geeg.spec.language import Machine, refuse

LOG = logging.getLogger("geeg.serve")

LAST_WAIT = 4.0
"""The most seconds between two tries at a subscription."""


class Served(Machine):
    configs: dict[tuple[str | None, str | None, str], bytes]
    """By member, channel and extension, a digest of the configuration that the settings last gave it."""


async def serve(settings: Settings, say: Callable[[str], None], *, shows_how: bool = False) -> NoReturn:
    """Until it is cancelled, or the gateway ends. The spokes stop first, then the gateway, and the monitor last."""
    health = Health(spokes := dict(built(settings)))
    async with AsyncExitStack() as stack:
        if settings.monitor is not None:
            from geeg.core.runtime.serve.monitor import monitoring

            say(f"the monitor is at {await stack.enter_async_context(monitoring(health, str(settings.monitor)))}")
        health.watch(gateway := await stack.enter_async_context(Gateway.open(settings.address, **settings.options)))
        await stack.enter_async_context(listening(gateway, settings.file))
        members = await _set_up(gateway, settings)
        for name, spoke in spokes.items():
            spoke.member, spoke._say = members[name], say
            spoke._register = partial(_member, gateway, name, settings.members[name])

        async def go_on() -> None:
            try:
                for spoke in spokes.values():
                    await spoke._has_tried.wait()
                health.phase = "ok"
                say(f"serving {', '.join(sorted(gateway.members)) or 'no members'}")
                wanted = [(members[name], c) for name, each in settings.members.items() for c in each.subscribes]
                await asyncio.gather(*(_subscribe(member, channel, health, say) for member, channel in wanted))
                if shows_how and (advice := first_message(spokes)):
                    say(advice)
                refuse(await gateway.ended())
            finally:
                health.phase = "stopping"

        await together(go_on(), *map(keep_running, spokes.values()))
    raise AssertionError("only an error ends it")


async def _set_up(gateway: Gateway, settings: Settings) -> dict[str, Member]:
    """Subscriptions to this process's own channels are made here, so that they miss nothing that a spoke sends."""
    served = gateway._host.store.machine(("served",), Served)
    for enabling in settings.extensions:
        await _enable(gateway, enabling, served)
    members = {name: await _member(gateway, name, each) for name, each in settings.members.items()}
    for name, each in settings.members.items():
        for channel in each.owns:
            if channel not in members[name].channels:
                await members[name].create(channel)
        for enabling in each.extensions:
            await _enable(members[name], enabling, served)
    own = {channel for member in members.values() for channel in member.channels}
    for name, each in settings.members.items():
        for channel in each.subscribes:
            if channel in own:
                with suppress(Refusal):
                    await members[name].subscribe(channel)
    return members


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


async def _subscribe(member: Member, channel: str, health: Health, say: Callable[[str], None]) -> None:
    """Its owner may not have created it yet, or not yet admit this member."""
    wait, reason = 0.05, None
    while channel not in member.subscriptions:
        health.unsubscribed.setdefault((member.name, channel), f"{member.name!r} is yet to subscribe to {channel!r}")
        try:
            await member.subscribe(channel)
        except Gone:
            raise
        except Refusal as refusal:
            if reason != (reason := refusal.reason):
                LOG.warning("%s; it will keep trying", refusal)
                health.unsubscribed[member.name, channel] = str(refusal)
            await asyncio.sleep(wait := min(2 * wait, LAST_WAIT))
    health.unsubscribed.pop((member.name, channel), None)
    say(f"{member.name} is subscribed to {channel}")
