"""What else can happen while a switch waits for a held message."""

import pytest
from runtime import gadgets as g
from runtime.hosting import bodies, channel, drain, everywhere, filings, waiting

from geeg import Refusal

pytestmark = everywhere


class OtherMask(g.Mask):
    keeps_state = True


async def test_a_switch_does_not_outlive_its_channel():
    async with filings() as (_, tax, firm):
        await tax.enable(g.Turnstile, on="filings")
        await firm.send("filings", b"?")
        switches = [await waiting(tax.enable(cls, g.Key(1), on="filings")) for cls in (g.Mask, OtherMask)]
        await tax.destroy("filings")
        await channel("filings", tax, firm)
        for switch in switches:
            with pytest.raises(Refusal, match="not open"):
                await switch
        await firm.send("filings", b"x")
        assert [(message.body, message.flags) for message in await drain(tax)] == [(b"x", ())]


async def test_a_handle_does_not_outlive_its_channel():
    async with filings() as (_, tax, firm):
        old = await tax.enable(OtherMask, g.Key(1), on="filings")
        await tax.destroy("filings")
        await channel("filings", tax, firm)
        new = await tax.enable(OtherMask, g.Key(2), on="filings")
        for call in (old.disable(), old.configure(g.Key(9))):
            with pytest.raises(Refusal, match="not enabled"):
                await call
        await firm.send("filings", b"x")
        assert await bodies(tax) == [b"x"] and await new.key() < 9


async def test_it_keeps_its_place_if_the_next_one_is_disabled():
    async with filings() as (_, tax, firm):
        turnstile, ban = await tax.enable(g.Turnstile, on="filings"), await tax.enable(g.Ban, on="filings")
        await tax.enable(g.Mask, g.Key(1), on="filings")
        held = await firm.send("filings", b"?")
        switch = await waiting(tax.enable(OtherMask, g.Key(7), on="filings", before=g.Ban))
        await ban.disable()
        await turnstile.let_through(held)
        await switch
        await firm.send("filings", b"x")
        assert await bodies(tax) == [b"?", b"x"]


async def test_a_kept_state_cannot_be_deleted_on_its_way_back():
    async with filings() as (_, tax, firm):
        mask = await tax.enable(OtherMask, g.Key(1), on="filings")
        await mask.disable()
        turnstile = await tax.enable(g.Turnstile, on="filings")
        held = await firm.send("filings", b"?")
        switch = await waiting(tax.enable(OtherMask, g.Key(5), on="filings"))
        with pytest.raises(Refusal, match="still enabled"):
            await mask.delete()
        await turnstile.let_through(held)
        assert await (await switch).key() == 5


async def test_an_edge_cannot_be_disabled_while_its_notice_is_on_the_way():
    async with filings() as (_, tax, _):
        turnstile = await tax.enable(g.Turnstile, on="filings")
        held = await tax.send("filings", b"?")
        switch = await waiting(tax.enable(g.Mask, g.Key(1), on="filings"))
        with pytest.raises(Refusal, match="needs it"):
            await tax.extension(g.Unmask).disable()
        await turnstile.let_through(held)
        await switch
