"""What the host does with hooks that do not pass: rejections, holds and bounces."""

import pytest
from runtime.hosting import (
    Switch,
    bodies,
    channel,
    drain,
    everywhere,
    filings,
    one_process,
    only,
    resume,
    settle,
    waiting,
)

from geeg import Bounce, Gone, Refusal
from geeg.spec.gateway import Hold, Reject

pytestmark = everywhere


async def test_a_rejected_message_comes_back_whole_with_the_reason():
    async with filings({"relay": Switch(Reject("over the quota"))}) as (_, tax, firm):
        id = await firm.send("filings", b"1", {"year": "2026"})
        with pytest.raises(Refusal, match="the next item is a bounce"):
            await firm.transfer("filings")
        [bounce] = await drain(firm)
        assert isinstance(bounce, Bounce) and await drain(tax) == []
        assert (bounce.id, bounce.body, bounce.headers, bounce.reason) == (id, b"1", {"year": "2026"}, "over the quota")


@one_process
async def test_bounces_cannot_pile_up():
    async with filings({"relay": Switch(Reject("no"))}, max_inbox=2) as (_, _, firm):
        for n in range(3):
            await firm.send("filings", b"%d" % n)
        with pytest.raises(Refusal, match="no room for a bounce"):
            await firm.send("filings", b"3")
        assert await bodies(firm) == [b"0", b"1", b"2"]


async def test_a_hook_that_refuses_a_call_gives_its_reason():
    hook = Switch()
    async with filings({"admit": hook, "pre_deliver": hook}) as (gateway, tax, firm):
        await tax.create("audits")
        hook.answer = Reject("not today")
        for call in gateway.register("bank"), firm.subscribe("audits"), firm.send("filings", b""):
            with pytest.raises(Refusal, match=r": not today$"):
                await call
        with pytest.raises(Refusal, match="not registered"):
            await gateway.member("bank")


@only("memory", "file", why="a reload offers what is held again, and another organisation does not know of it")
async def test_a_held_message_blocks_its_lane_and_no_other():
    relay = Switch(Hold())
    async with filings({"relay": relay}) as (_, tax, firm):
        await channel("audits", tax, firm)
        await firm.send("filings", b"held")
        relay.answer = None
        await waiting(firm.send("filings", b"behind it"))
        await firm.send("audits", b"another channel")
        await tax.send("filings", b"another sender")
        assert (await bodies(tax), await bodies(firm)) == ([b"another channel"], [b"another sender"])
        resume()
        assert await bodies(tax) == [b"held", b"behind it"]


async def test_unsubscribe_waits_behind_a_held_message():
    relay = Switch(Hold())
    async with filings({"relay": relay}) as (_, tax, firm):
        await firm.send("filings", b"held")
        leave = await waiting(firm.unsubscribe("filings"))
        resume()
        await settle()
        assert not leave.done()
        relay.answer = None
        resume()
        await leave
        assert await bodies(tax) == [b"held"]


@pytest.mark.parametrize("leaving", [False, True])
async def test_destroy_bounces_a_held_message(leaving):
    async with filings({"relay": Switch(Hold())}) as (_, tax, firm):
        await firm.send("filings", b"held")
        if leaving:
            await waiting(firm.unsubscribe("filings"))
        await tax.destroy("filings")
        [bounce] = await drain(firm)
        assert (bounce.body, bounce.reason) == (b"held", "the channel was closed")


@one_process
async def test_closing_ends_the_calls_behind_a_held_message():
    async with filings({"relay": Switch(Hold())}) as (_, tax, firm):
        await firm.send("filings", b"held")
        await tax.send("filings", b"held")
        calls = await waiting(firm.unsubscribe("filings")), await waiting(tax.send("filings", b""))
    for call in calls:
        with pytest.raises(Gone, match="closed"):
            await call
