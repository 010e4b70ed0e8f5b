"""What the tests of exchanges share."""

from contextlib import asynccontextmanager
from types import SimpleNamespace

from runtime.hosting import hosted

from geeg.extensions.exchanges import Client, Exchanges, Queue


@asynccontextmanager
async def bus(*queues, **limits):
    """The owner of "bus", a publisher with a direct, a fanout and a topic exchange of those names, and queues."""
    async with hosted(**limits) as gateway:
        owner = await gateway.register("owner")
        await owner.create("bus")
        handle = await owner.enable(Exchanges, on="bus")
        shop = await Client.join(await gateway.register("shop"), "bus")
        for kind in ("direct", "fanout", "topic"):
            await shop.declare_exchange(kind, kind)
        declared = [await Queue.declare(await gateway.register(name), "bus") for name in queues]
        yield SimpleNamespace(gateway=gateway, owner=owner, handle=handle, shop=shop), *declared
