"""Nothing stays behind of what is acknowledged, gone, refused or cancelled."""

import asyncio
import gc
import sys
import tracemalloc
from contextlib import suppress

import pytest
from runtime.hosting import channel, filings, take

from geeg import Refusal


async def messages(gateway, tax, firm, name):
    await firm.send("filings", name.encode(), {name: name})
    await tax.transfer("filings")
    await take(firm)


async def members_and_channels(gateway, tax, firm, name):
    member = await gateway.register(name)
    await channel(name, member, tax)
    await asyncio.gather(tax.send(name, b""), tax.send(name, b""), take(member), take(member))
    await member.destroy(name)
    await member.unregister()


async def refusals(gateway, tax, firm, name):
    for call in gateway.member(name), tax.subscribe(name), tax.send(name, b""), tax.destroy(name), tax.transfer(name):
        with suppress(Refusal):
            await call


async def cancellations(gateway, tax, firm, name):
    await firm.send("filings", b"")
    tasks = [
        asyncio.create_task(call) for call in (firm.send("filings", b""), firm.receive(), firm.transfer("filings"))
    ]
    await asyncio.sleep(0)
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks)
    await take(tax)


@pytest.mark.parametrize("work", [messages, members_and_channels, refusals, cancellations])
async def test_memory_does_not_grow(work):
    async with filings(max_inbox=1) as everyone:

        async def size_after(rounds):
            for n in rounds:
                await work(*everyone, f"name {n}")
            gc.collect()
            sys._clear_type_cache()  # It keeps up to 4,096 attribute names.
            return tracemalloc.get_traced_memory()[0]

        tracemalloc.start()
        try:
            before, after = await size_after(range(200)), await size_after(range(200, 2700))
        finally:
            tracemalloc.stop()
    assert after - before < 15_000  # Tables resize, but one pointer kept in each round would be 20,000 bytes.
