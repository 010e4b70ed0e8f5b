"""An owner evicts a subscriber, which may be gone for good, or may come back."""

import asyncio

import pytest
from runtime import gadgets as g
from runtime.hosting import (
    bodies,
    channel,
    drain,
    everywhere,
    filings,
    one_process,
    only,
    opened,
    settle,
    take,
    waiting,
)
from runtime.test_organisations import brief_lingering, three  # noqa: F401

from geeg import Bounce, Gone, Refusal, cli
from geeg.spec.gateway import EVICTED


@everywhere
async def test_an_evicted_member_keeps_what_it_had_and_may_subscribe_again():
    async with filings() as (_, tax, firm):
        await tax.send("filings", b"before")
        await tax.evict("filings", "firm")
        await tax.send("filings", b"missed")
        with pytest.raises(Refusal, match="not subscribed"):
            await firm.send("filings", b"refused")
        await firm.subscribe("filings")
        await tax.send("filings", b"after")
        assert await bodies(firm) == [b"before", b"after"]


@everywhere
@only("memory", why="the guards are the node's")
async def test_only_an_owner_evicts_and_only_another_subscriber():
    async with filings() as (_, tax, firm):
        for caller, name, words in [(firm, "tax", "only its owner"), (tax, "tax", "itself"), (tax, "x", "that member")]:
            with pytest.raises(Refusal, match=f"cannot evict from 'filings': .*{words}"):
                await caller.evict("filings", name)
        with pytest.raises(TypeError, match="must be a str"):
            await tax.evict("filings", firm)


@everywhere
@one_process
async def test_senders_stop_waiting_for_its_room():
    async with filings(max_inbox=1) as (_, tax, firm):
        await tax.send("filings", b"fills it")
        send = await waiting(tax.send("filings", b"waits"))
        await tax.evict("filings", "firm")
        await send
        assert await bodies(firm) == [b"fills it"]


@everywhere
async def test_extensions_see_its_held_message_bounce_and_then_see_it_leave_once():
    async with filings() as (_, tax, firm):
        diary = await tax.enable(g.Diary, on="filings")
        await tax.enable(g.Turnstile, on="filings")
        await firm.send("filings", b"?")
        await tax.evict("filings", "firm")
        assert [(m.body, m.reason) for m in await drain(firm)] == [(b"?", EVICTED.reason)]
        assert (await diary.read())[2:] == [("held", b"?"), (EVICTED.reason, b"?"), ("left", "firm")]
        assert await bodies(tax) == []


async def leave_in_flight(world, broker, body):
    """The firm sends, and goes. Its message reaches the owner only when it is back."""
    await world.stop("tax")
    await world.firm.send("filings", body)
    await world.stop("firm")
    broker.addresses("tax")  # Empties the owner's queue.
    await world.start("tax")


@pytest.mark.parametrize("heir", ["tax", "bank"])
async def test_its_messages_bounce_when_it_comes_back_to_a_name_that_is_reused(broker, tmp_path, heir):
    async with three(broker, tmp_path) as world:
        await leave_in_flight(world, broker, b"stale")
        await world.tax.send("filings", b"before")
        destroy = await waiting(world.tax.destroy("filings"))
        await world.tax.evict("filings", "firm")
        await destroy
        assert await bodies(world.bank) == [b"before"]
        if heir == "bank":
            await world.tax.unregister()
            with pytest.raises(Gone):
                await world.tax.create("other")
            with pytest.raises(Refusal, match="not registered"):
                await world.gateways["tax"].member("tax")
        await world.stop("tax")
        await world.start("tax")
        await channel("filings", owner := getattr(world, heir))
        await world.start("firm")
        before, stale = await take(world.firm), await take(world.firm)
        assert (before.body, type(stale), stale.body, stale.reason) == (b"before", Bounce, b"stale", EVICTED.reason)
        await settle()
        assert not world.firm.subscriptions
        await world.firm.subscribe("filings")
        await world.firm.send("filings", b"fresh")
        assert await bodies(owner) == [b"fresh"]
        assert [world.set_aside(name) for name in world.gateways] == [[], [], []]


async def test_no_switch_waits_for_it_and_its_bounces_are_unmasked(broker, tmp_path):
    async with three(broker, tmp_path) as world:
        await world.stop("hub")
        enable = await waiting(world.tax.enable(g.Mask, g.Key(1), on="filings"))  # It asks who has the edge.
        await world.tax.evict("filings", "bank")
        await enable
        await leave_in_flight(world, broker, b"queued")
        mask = world.tax.extension(g.Mask, on="filings")
        configure = await waiting(mask.configure(g.Key(5)))
        await world.tax.evict("filings", "firm")
        await configure
        await world.start("firm")
        bounce = await take(world.firm)
        assert (bounce.body, bounce.flags, bounce.reason) == (b"queued", (), EVICTED.reason)


def test_the_operator_evicts(tmp_path, capsys, monkeypatch):
    async def subscriptions(*, is_new=False):
        async with opened(tmp_path / "g.db") as gateway:
            if is_new:
                await channel("filings", await gateway.register("tax"), await gateway.register("firm"))
            return (await gateway.member("firm")).subscriptions

    assert asyncio.run(subscriptions(is_new=True)) == {"filings"}
    for name, code in ("filings", 0), ("filings", 2), ("other", 2):
        monkeypatch.setattr("sys.argv", ["geeg", "evict", name, "firm", "-g", str(tmp_path / "g.db")])
        assert cli.main() == code
    out, err = capsys.readouterr()
    assert out == "evicted 'firm' from 'filings'\n" and "not subscribed" in err and "owns the channel 'other'" in err
    assert asyncio.run(subscriptions()) == set()
