"""Full inboxes, concurrent calls, cancellation and closing."""

import asyncio

import pytest
from runtime.hosting import (
    bodies,
    channel,
    everywhere,
    filings,
    hosted,
    in_memory,
    one_process,
    only,
    settle,
    take,
    waiting,
)

from geeg import Gone, Refusal

pytestmark = everywhere


@only("memory", why="the default is another with a file")
async def test_the_default_inbox_holds_16384_and_then_the_sender_waits():
    async with filings() as (_, tax, firm):
        for n in range(16_384):
            await firm.send("filings", b"%d" % n)
        send = await waiting(firm.send("filings", b"16384"))
        assert [int((await take(tax)).body) for _ in range(16_385)] == list(range(16_385))
        await send


@one_process
async def test_only_the_first_ack_makes_room():
    async with filings(max_inbox=1) as (_, tax, firm):
        await firm.send("filings", b"1")
        message = await tax.receive()
        second, third = await waiting(firm.send("filings", b"2")), await waiting(firm.send("filings", b"3"))
        await message.ack()
        await message.ack()
        await settle()
        assert second.done() and not third.done()
        assert await bodies(tax) == [b"2", b"3"]


@one_process
async def test_a_full_inbox_stops_only_those_who_would_send_to_it():
    async with filings(max_inbox=1) as (gateway, tax, firm):
        bank = await gateway.register("bank")
        await channel("loans", bank, firm)
        await firm.send("filings", b"1")
        await waiting(firm.send("filings", b"2"))
        await firm.send("loans", b"loan")
        await tax.send("filings", b"receipt")
        assert (await bodies(bank), await bodies(firm)) == ([b"loan"], [b"receipt"])


@one_process
async def test_a_send_goes_on_when_the_full_subscriber_leaves():
    async with filings(max_inbox=1) as (_, tax, firm):
        await firm.send("filings", b"1")
        send = await waiting(firm.send("filings", b"2"))
        await tax.unsubscribe("filings")
        await send
        assert await bodies(tax) == [b"1"]


@pytest.mark.parametrize("ending", ["destroy", "unsubscribe"])
@one_process
async def test_waiting_calls_are_refused_when_their_subscription_ends(ending):
    async with filings(max_inbox=1) as (_, tax, firm):
        await firm.send("filings", b"1")
        calls = [await waiting(firm.send("filings", b"2")) for _ in range(3)] + [
            await waiting(firm.transfer("filings"))
        ]
        await (tax.destroy if ending == "destroy" else firm.unsubscribe)("filings")
        for call in calls:
            with pytest.raises(Refusal, match="not subscribed"):
                await call
        assert await bodies(tax) == [b"1"]


@one_process
async def test_a_transfer_waits_for_a_message_and_for_room_and_then_makes_room():
    async with filings(max_inbox=1) as (gateway, tax, firm):
        archive = await gateway.register("archive")
        await channel("records", archive, tax)
        await tax.send("records", b"0")
        transfer = await waiting(tax.transfer("records"))
        await firm.send("filings", b"1")
        await waiting(firm.send("filings", b"2"))
        assert not transfer.done()
        assert (await bodies(archive), await bodies(tax)) == ([b"0", b"1"], [b"2"])


@pytest.mark.parametrize("max_inbox", [1, 10, 2000])
@only("memory", "file", "broker", why="it would reload a thousand times")
async def test_sends_go_in_the_order_in_which_they_started(max_inbox):
    async with filings(max_inbox=max_inbox) as (_, tax, firm):

        async def receive():
            return [int((await take(tax)).body) for _ in range(1000)]

        *_, got = await asyncio.gather(*(firm.send("filings", b"%d" % n) for n in range(1000)), receive())
        assert got == list(range(1000))


@one_process
async def test_a_new_sender_does_not_take_the_room_that_another_waits_for():
    async with filings(max_inbox=1) as (gateway, tax, firm):
        bank = await gateway.register("bank")
        await channel("loans", bank, tax)
        await firm.send("filings", b"1")
        await waiting(firm.send("filings", b"patient"))
        message = await tax.receive()
        rest = asyncio.create_task(bodies(tax))
        await message.ack()
        await bank.send("loans", b"newcomer")
        assert await rest == [b"patient", b"newcomer"]


async def test_tasks_that_share_a_member_get_one_message_each():
    async with filings() as (_, tax, firm):
        workers = [await waiting(take(tax)) for _ in range(10)]
        for n in range(10):
            await firm.send("filings", b"%d" % n)
        assert [int(message.body) for message in await asyncio.gather(*workers)] == list(range(10))


async def test_one_of_several_rivals_gets_a_name(deployment):
    async with hosted() as gateway:
        members = [await gateway.register(str(n)) for n in range(5)]
        for calls in [gateway.register("tax") for _ in members], [member.create("c") for member in members]:
            results = await asyncio.gather(*calls, return_exceptions=True)
            lost = [isinstance(result, Refusal) for result in results]
            assert (sorted(lost) if deployment == "broker" else lost) == [False, True, True, True, True]


@only("memory", "file", "broker", why="it would reload a thousand times")
async def test_a_loop_of_sends_lets_other_tasks_run():
    async with hosted() as gateway:
        tax = await gateway.register("tax")
        await channel("filings", tax)
        other = asyncio.create_task(asyncio.sleep(0))
        for _ in range(600):
            await tax.send("filings", b"")
        assert other.done()


@pytest.mark.parametrize("when", ["asleep", "woken", "just before it is woken"])
@pytest.mark.parametrize("call", ["receive", "transfer"])
@in_memory
async def test_a_cancelled_receiver_leaves_the_message_for_the_next(call, when):
    async with filings() as (_, tax, firm):
        first = await waiting(tax.receive() if call == "receive" else tax.transfer("filings"))
        second = await waiting(tax.receive())
        if when != "woken":
            first.cancel()
        if when == "asleep":
            await settle()
        await firm.send("filings", b"1")
        if when == "woken":
            first.cancel()
        assert (await second).body == b"1" and first.cancelled()
        assert await bodies(firm) == []


@pytest.mark.parametrize("woken", [False, True])
@pytest.mark.parametrize("victim", range(3))
@in_memory
async def test_a_cancelled_send_sends_nothing_and_holds_up_nobody(victim, woken):
    async with filings(max_inbox=1) as (_, tax, firm):
        await firm.send("filings", b"first")
        sends = [await waiting(firm.send("filings", b"%d" % n)) for n in range(3)]
        if not woken:
            sends[victim].cancel()
        await take(tax)
        if woken:
            sends[victim].cancel()
        assert await bodies(tax) == [b"%d" % n for n in range(3) if n != victim]


@in_memory
async def test_a_cancelled_request_has_not_happened():
    async with hosted() as gateway:
        tasks = [asyncio.create_task(gateway.register(str(n))) for n in range(1000)]
        await asyncio.sleep(0)
        cancelled = [task.cancel() for task in tasks]
        assert any(cancelled) and not all(cancelled)
        found = await asyncio.gather(*(gateway.member(str(n)) for n in range(1000)), return_exceptions=True)
        assert [isinstance(result, Refusal) for result in found] == cancelled


async def test_closing_ends_every_waiting_call_and_every_later_one(deployment):
    async with filings(max_inbox=1) as (gateway, tax, firm):
        await firm.send("filings", b"1")
        message = await tax.receive()
        sends = 0 if deployment == "broker" else 3  # No send waits for another organisation.
        calls = [firm.send("filings", b"") for _ in range(sends)] + [
            tax.receive(),
            tax.receive(),
            firm.transfer("filings"),
        ]
        tasks = [await waiting(call) for call in calls]
    later = [gateway.register("bank"), gateway.member("tax"), tax.create("x"), tax.send("filings", b""), message.ack()]
    for call in *tasks, *later:
        with pytest.raises(Gone, match="the gateway is closed"):
            await call


async def test_an_error_in_the_block_closes_the_gateway_and_comes_out():
    with pytest.raises(ZeroDivisionError):
        async with filings() as (_, tax, _):
            receive = await waiting(tax.receive())
            raise ZeroDivisionError
    with pytest.raises(Gone):
        await receive


async def test_iteration_ends_when_the_member_unregisters_or_the_gateway_closes():
    async def read(member):
        return [message.body async for message in member]

    async with filings() as (_, tax, firm):
        from_tax, from_firm = await waiting(read(tax)), await waiting(read(firm))
        await firm.send("filings", b"1")
        await firm.unsubscribe("filings")
        await firm.unregister()
        assert await from_firm == []
        await settle()
    assert await from_tax == [b"1"]
