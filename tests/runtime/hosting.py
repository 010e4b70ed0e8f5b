"""What the runtime's tests share."""

import asyncio
from contextlib import asynccontextmanager

from geeg import Gateway
from geeg.core.runtime.hooks import Hooks
from geeg.core.runtime.host import Host
from geeg.core.runtime.limits import Limits


class Switch:
    """A hook whose answer a test can change."""

    def __init__(self, answer=None):
        self.answer = answer

    def __call__(self, *question):
        return self.answer


@asynccontextmanager
async def hosted(hooks=None, **limits):
    """A gateway, opened as a user opens it unless it needs hooks, for which there is no public way."""
    if hooks is None:
        async with Gateway.open(":memory:", **limits) as gateway:
            yield gateway
        return
    host = Host(Limits(**limits), Hooks(**hooks))
    try:
        yield Gateway(host)
    finally:
        host.close()


@asynccontextmanager
async def filings(hooks=None, **limits):
    """A gateway where tax owns "filings", and tax and firm subscribe to it."""
    async with hosted(hooks, **limits) as gateway:
        tax, firm = await gateway.register("tax"), await gateway.register("firm")
        await channel("filings", tax, firm)
        yield gateway, tax, firm


async def channel(name, owner, *others):
    await owner.create(name)
    for member in (owner, *others):
        await member.subscribe(name)


async def settle():
    """Let every task run until it waits."""
    for _ in range(20):
        await asyncio.sleep(0)


async def waiting(call):
    """Start a call, and check that it waits."""
    task = asyncio.create_task(call)
    await settle()
    assert not task.done(), task
    return task


async def take(member):
    message = await member.receive()
    await message.ack()
    return message


async def drain(member):
    """Receive and acknowledge until nothing more comes."""
    messages = []
    while True:
        task = asyncio.create_task(take(member))
        await settle()
        if task.cancel():
            await settle()
            return messages
        messages.append(task.result())


async def bodies(member):
    return [message.body for message in await drain(member)]
