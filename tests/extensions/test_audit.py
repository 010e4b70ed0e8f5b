"""The audit on a live gateway."""

import random
import sys

import pytest
from runtime import gadgets as g
from runtime.hosting import channel, drain, filings

from geeg import Gateway, ManualClock, Refusal
from geeg.extensions import Extension, Message, Reject
from geeg.extensions.audit import Audit, Head


class Clumsy(Extension):
    def distributed(self, message: Message) -> None:
        assert message.body != b"dropped"


class Curt(Extension):
    def relay(self, message: Message) -> Reject | None:
        return Reject("") if message.body == b"no" else None


async def test_the_history_is_what_was_distributed_or_bounced():
    async with filings() as (_, tax, firm):
        audit = await tax.enable("audit", on="filings")
        assert (await audit.head(), await audit.page()) == (Head(0, "0" * 64), ())
        await tax.enable(Curt, on="filings")
        await tax.enable(Clumsy, on="filings")
        ids = [await firm.send("filings", body, {"k": "v"}) for body in (b"a", b"no", b"dropped")]
        await tax.enable(g.Suffix, g.Text(b"!"), on="filings")
        ids.append(await firm.send("filings", b"b"))
        entries = await audit.page()
        assert [(e.number, e.id, e.sender, e.channel) for e in entries] == [
            (number, id, "firm", "filings") for number, id in enumerate(ids)
        ]
        assert [(e.body, e.headers, e.reason) for e in entries] == [
            (b"a", {"k": "v"}, None),
            (b"no", {"k": "v"}, ""),
            (b"dropped", {"k": "v"}, "the extension Clumsy failed"),
            (b"b!", {}, None),
        ]
        assert [m.id for m in await drain(tax)] == [ids[0], ids[3]]
        assert [e.previous for e in entries] == ["0" * 64, *(e.hash for e in entries[:-1])]
        assert await audit.head() == Head(4, entries[-1].hash)
        assert [await audit.find(id) for id in [*ids, "other"]] == [*entries, None]


async def test_a_held_message_is_recorded_when_it_is_settled():
    async with filings() as (_, tax, firm):
        audit = await tax.enable(Audit, on="filings")
        await tax.enable(g.Turnstile, on="filings")
        await firm.send("filings", b"?")
        await tax.send("filings", b"passes")
        await tax.destroy("filings")
        assert [(e.body, e.reason) for e in await audit.page()] == [(b"passes", None), (b"?", "the channel was closed")]


async def test_only_the_owner_reads_it_and_it_lasts_until_it_is_deleted():
    async with filings() as (_, tax, firm):
        audit = await tax.enable(Audit, on="filings")
        await firm.send("filings", b"first")
        with pytest.raises(Refusal, match="only whoever enabled it"):
            await firm.extension(Audit, on="filings").page()
        await audit.disable()
        await firm.send("filings", b"unseen")
        audit = await tax.enable(Audit, on="filings")
        await firm.send("filings", b"second")
        await tax.destroy("filings")
        first, second = await audit.page()
        assert (first.body, second.body, second.previous) == (b"first", b"second", first.hash)
        await audit.delete()
        with pytest.raises(Refusal, match="not enabled"):
            await audit.page()


@pytest.mark.parametrize("limit", [0, -1, 1001])
async def test_a_page_has_a_limit(limit):
    async with filings() as (_, tax, _):
        audit = await tax.enable(Audit, on="filings")
        with pytest.raises(Refusal, match="at least 1 and at most 1000"):
            await audit.page(limit=limit)


async def test_pages_agree_with_a_filter():
    dice, clock, sent = random.Random(0), ManualClock(), []
    async with Gateway.open(":memory:", clock=clock) as gateway:
        members = [await gateway.register(name) for name in "abc"]
        await channel("c", *members)
        audit, began = await members[0].enable(Audit, on="c"), clock.now()
        for number in range(5000):
            clock.advance(dice.choice([0, 0, 1, 5]))
            [member] = dice.choices(members, [90, 9, 1])
            sent.append((number, clock.now(), member.name, await member.send("c", b"")))
        for _ in range(300):
            sender, limit = dice.choice([None, *"abcz"]), dice.choice([1, 7, 100])
            since, start = began + dice.randrange(-2000, 8000), dice.randrange(-5000, 5100)
            until = dice.choice([None, since + dice.randrange(-5, 300)])
            page = await audit.page(sender, since, until, start, limit)
            assert [(e.number, e.time, e.sender, e.id) for e in page] == [
                (number, time, name, id)
                for number, time, name, id in sent
                if sender in (None, name) and since <= time and (until is None or time < until) and start <= number
            ][:limit]


async def calls_in(awaitable):
    """How many functions run, as a measure of work that needs no clock."""
    events = []
    sys.setprofile(lambda frame, event, argument: events.append(event))
    try:
        await awaitable
    finally:
        sys.setprofile(None)
    return events.count("call") + events.count("c_call")


async def test_work_does_not_grow_with_the_history():
    async with filings() as (_, tax, firm):
        audit, sends, pages = await tax.enable(Audit, on="filings"), [], []
        for more in (63, 6000):
            for _ in range(more):
                await firm.send("filings", b"x")
            last = (await audit.head()).count - 1
            pages.append(await calls_in(audit.page(sender="firm", start=last, limit=1)))
            sends.append(await calls_in(firm.send("filings", b"x")))
        assert sends[1] < 1.1 * sends[0]
        assert pages[1] < 3 * pages[0]
