"""A file with the extensions that coordinate and route, caught in the midst of their work. Every release must open it.

A new format gets a new file beside the old ones, from `python -m runtime.test_stored_coordination` in `tests`.
"""

import asyncio
import gzip
import tempfile
from pathlib import Path

import pytest
from runtime.hosting import bodies, channel, opened, settle, take

from geeg import ManualClock
from geeg.core.runtime.store.file import VERSION
from geeg.extensions import DAY, events, order, punctuality, tracking
from geeg.extensions.composition import Composition, chain, compose
from geeg.extensions.exchanges import Client, Exchanges, Queue
from geeg.extensions.punctuality import Messages, Reply
from geeg.extensions.spaces import open_space
from geeg.extensions.workflows import Process, Receive, Sequence, Wait, deploy
from geeg.nets import Net

FORMATS = Path(__file__).parent / "formats"
NAMES = ("city", "firm", "desk", "vets")
PURCHASE = Net({"orders": ("start", "ordered"), "invoices": ("ordered", "end")}, initial="start")
PAUSE = Process("pause", Sequence(Receive("apply", into="form", start=True), Wait(seconds=60)))


async def write_example(path):
    async with opened(path, clock=ManualClock(1000)) as gateway:
        city, firm, desk, vets = [await gateway.register(name) for name in NAMES]
        await channel("orders", firm, city)
        await channel("invoices", city, firm)
        owners = {"orders": firm, "invoices": city}
        await tracking.coordinate(city, owners)
        await order.coordinate(city, owners, PURCHASE)
        await punctuality.coordinate(city, owners, [Reply("billed", Messages("orders"), Messages("invoices"), DAY)])
        await city.send("orders", b"a road", {"case": "road"})
        early = await firm.send("invoices", b"for a bridge", {"case": "bridge"})

        for name in ("web", "archive", "bus"):
            await vets.create(name)
        await vets.enable(Composition, on="web")
        await vets.enable(Composition, on="archive")
        await compose(desk, chain("web", "archive"))
        await firm.subscribe("web")
        await vets.subscribe("archive")

        await vets.enable(Exchanges, on="bus")
        await (await Client.join(city, "bus")).declare_exchange("cargo", "topic")
        await (await Queue.declare(vets, "bus")).bind("cargo", "*.animals.#")

        await events.serve(city, "quotes", events.EventSpace(price=float))
        await (await events.connect(firm, "quotes")).subscribe("price > 120")
        await (await events.connect(vets, "quotes")).notify({"price": 121.5})

        await (await open_space(city)).write(("early", early))
        await (await deploy(vets, PAUSE)).start(5)
        await settle()


@pytest.mark.parametrize("version", range(1, VERSION + 1))
async def test_the_work_goes_on(version, tmp_path):
    (path := tmp_path / "db").write_bytes(gzip.decompress((FORMATS / f"{version}-coordination.db.gz").read_bytes()))
    async with opened(path, clock=(clock := ManualClock())) as gateway:
        city, firm, _, vets = [await gateway.member(name) for name in NAMES]
        _, early = await (await open_space(city)).take(("early", str), wait=False)
        assert (await tracking.where(firm, early)).status == "held"
        await city.send("orders", b"a bridge", {"case": "bridge"})
        assert await bodies(firm) == [b"a road", b"a bridge"] and await bodies(city) == [b"for a bridge"]

        await firm.send("web", b"a return")
        assert (await take(vets)).body == b"a return"
        await (await Client.join(city, "bus")).publish("cargo", "import.animals", b"cattle")
        assert (await take(vets)).body == b"cattle"

        [subscription] = (await events.connect(firm, "quotes")).subscriptions
        assert (await anext(aiter(subscription)))["price"] == 121.5

        process = await deploy(vets, PAUSE)
        assert await process.tokens()
        clock.advance(2 * DAY)
        await settle()
        assert not await process.tokens()
        assert [breach.case for breach in await city.extension("punctuality-coordinator").breaches()] == ["road"]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(write_example(Path(folder, "db")))
        with (FORMATS / f"{VERSION}-coordination.db.gz").open("xb") as packed:
            packed.write(gzip.compress(Path(folder, "db").read_bytes(), mtime=0))
