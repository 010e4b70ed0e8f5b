import asyncio

import geeg

from geeg_starter import Config, Starter


def test_it_runs_on_a_channel() -> None:
    asyncio.run(asyncio.wait_for(send_too_soon(), timeout=10))


async def send_too_soon() -> None:
    clock = geeg.ManualClock()
    async with geeg.Gateway.open(":memory:", clock=clock) as gateway:
        tax, firm = await gateway.register("tax"), await gateway.register("firm")
        await tax.create("filings")
        await tax.subscribe("filings")
        await firm.subscribe("filings")
        await tax.enable(Starter, Config(pause=500), on="filings")

        await firm.send("filings", b"first")
        await firm.send("filings", b"second")
        clock.advance(500)
        await firm.send("filings", b"third")

        assert [(await tax.receive()).body for _ in range(2)] == [b"first", b"third"]
        bounce = await firm.receive()
        assert isinstance(bounce, geeg.Bounce)
        assert (bounce.body, bounce.reason) == (b"second", "too soon")
