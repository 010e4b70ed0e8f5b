"""Each call, and each refusal."""

import subprocess
import sys

import pytest
from runtime.hosting import (
    bodies,
    channel,
    drain,
    everywhere,
    filings,
    hosted,
    only,
    take,
)

from geeg import Bounce, Gone, Refusal

pytestmark = everywhere


async def refused(call, text):
    with pytest.raises(Refusal) as caught:
        await call
    assert str(caught.value) == text
    return caught.value


async def test_a_message_reaches_the_other_subscribers_only():
    async with filings() as (gateway, tax, firm):
        bank, outsider = await gateway.register("bank"), await gateway.register("outsider")
        await bank.subscribe("filings")
        id = await firm.send("filings", b"return", headers={"year": "2026"})
        for member in tax, bank:
            [message] = await drain(member)
            assert (message.id, message.sender, message.channel) == (id, "firm", "filings")
            assert (message.body, message.headers) == (b"return", {"year": "2026"})
            assert not isinstance(message, Bounce)
        assert await drain(firm) == await drain(outsider) == []


async def test_an_owner_relays_without_subscribing():
    async with filings() as (gateway, tax, firm):
        bank = await gateway.register("bank")
        await bank.subscribe("filings")
        await tax.unsubscribe("filings")
        await firm.send("filings", b"1")
        assert (await bodies(bank), await bodies(tax)) == ([b"1"], [])


async def test_a_subscriber_gets_what_was_sent_while_it_was_subscribed():
    async with filings() as (_, tax, firm):
        await tax.send("filings", b"1")
        await firm.unsubscribe("filings")
        await tax.send("filings", b"2")
        await firm.subscribe("filings")
        await tax.send("filings", b"3")
        assert await bodies(firm) == [b"1", b"3"]


async def test_destroy_keeps_what_was_delivered_and_frees_the_name():
    async with filings() as (_, tax, firm):
        await firm.send("filings", b"old")
        await tax.destroy("filings")
        await refused(
            firm.send("filings", b""), "'firm' cannot send on 'filings': the member is not subscribed to the channel"
        )
        await channel("filings", firm)
        await firm.send("filings", b"new")
        assert await bodies(tax) == [b"old"]


async def test_member_gives_another_handle_on_the_same_inbox(deployment):
    async with filings() as (gateway, tax, firm):
        again = await gateway.member("tax")
        await firm.send("filings", b"1")
        await firm.send("filings", b"2")
        assert [(await take(again)).body, (await take(tax)).body] == [b"1", b"2"]
        where = " in this organisation" if deployment == "broker" else ""
        await refused(gateway.member("bank"), f"'bank' cannot be found: the member is not registered{where}")


async def test_transfer_sends_the_next_message_on_under_a_new_id():
    async with filings() as (gateway, tax, firm):
        archive = await gateway.register("archive")
        await channel("records", archive, tax)
        first = await firm.send("filings", b"return", {"year": "2026"})
        second = await tax.transfer("records")
        [message] = await drain(archive)
        assert (message.id, message.sender, message.channel) == (second, "tax", "records")
        assert (message.body, message.headers) == (b"return", {"year": "2026"})
        assert first != second and await drain(tax) == []


async def test_a_refused_transfer_keeps_the_message():
    async with filings() as (_, tax, firm):
        await firm.send("filings", b"1")
        await refused(tax.transfer("x"), "'tax' cannot transfer to 'x': the member is not subscribed to the channel")
        assert await bodies(tax) == [b"1"]


async def test_refusals_name_the_call_and_the_reason():
    async with filings() as (gateway, tax, firm):
        await refused(gateway.register("tax"), "'tax' cannot register: that name is already registered")
        await refused(tax.create("filings"), "'tax' cannot create 'filings': the channel already exists")
        await refused(firm.create("filings"), "'firm' cannot create 'filings': the channel already exists")
        await refused(firm.destroy("filings"), "'firm' cannot destroy 'filings': only its owner can destroy a channel")
        await refused(
            firm.subscribe("filings"), "'firm' cannot subscribe to 'filings': the member is already subscribed"
        )
        await refused(
            firm.unsubscribe("x"), "'firm' cannot unsubscribe from 'x': the member is not subscribed to the channel"
        )
        error = await refused(firm.subscribe("x"), "'firm' cannot subscribe to 'x': no open channel has that name")
        assert (error.member, error.channel, error.reason) == ("firm", "x", "no open channel has that name")
        await firm.send("filings", b"unharmed")
        assert await bodies(tax) == [b"unharmed"]


async def test_unregister_needs_the_member_to_hold_nothing():
    async with filings() as (_, tax, firm):
        await firm.send("filings", b"1")
        await refused(firm.unregister(), "'firm' cannot unregister: the member still has a subscription")
        await refused(tax.unregister(), "'tax' cannot unregister: the member still owns a channel")
        await tax.destroy("filings")
        await refused(tax.unregister(), "'tax' cannot unregister: the member has unread messages")
        message = await tax.receive()
        await refused(tax.unregister(), "'tax' cannot unregister: the member has unacknowledged messages")
        await message.ack()
        await tax.unregister()
        await message.ack()


async def test_an_old_handle_never_acts_for_the_next_holder_of_its_name():
    async with hosted() as gateway:
        old = await gateway.register("tax")
        await old.unregister()
        new = await gateway.register("tax")
        await channel("filings", new)
        for call in old.send("filings", b""), old.receive(), old.destroy("filings"), old.unregister():
            with pytest.raises(Gone, match="the member has unregistered"):
                await call
        await new.destroy("filings")


@only("memory", "file", why="an organisation has one gateway")
async def test_two_gateways_share_nothing():
    async with filings() as (_, tax, firm), filings() as (_, other_tax, other_firm):
        assert await firm.send("filings", b"1") != await other_firm.send("filings", b"2")
        assert (await bodies(tax), await bodies(other_tax)) == ([b"1"], [b"2"])


@only("memory", why="it starts a process of its own")
def test_serving_loads_no_verifier():
    program = """if True:
        import asyncio, sys
        from geeg import Gateway

        async def serve():
            async with Gateway.open(":memory:") as gateway:
                tax, firm = await gateway.register("tax"), await gateway.register("firm")
                await tax.create("c"), await tax.subscribe("c"), await firm.subscribe("c")
                await firm.send("c", b"")
                await (await tax.receive()).ack()

        asyncio.run(serve())
        print(*sys.modules)
    """
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stderr
    assert {"z3", "hypothesis", "networkx", "sympy", "llvmlite", "geeg.refine"}.isdisjoint(done.stdout.split())
