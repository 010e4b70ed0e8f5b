"""The example extensions on a live gateway. `test_examples_proved.py` has their proofs and seeded bugs."""

import asyncio
from contextlib import asynccontextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest
import quota
from approval import Approval, ApprovalNeedsFourEyes, Deadline
from deduplication import Deduplication, DeduplicationForgetsNothingOpen, Key, Window
from quota import Allowance, Quota, QuotaIsKept

import geeg
from geeg import Bounce, Gateway, ManualClock, Refusal
from geeg.extensions import Message


@asynccontextmanager
async def filings(extension, config):
    """The tax office owns a channel that has the extension, and on which a firm and a bank are too."""
    clock = ManualClock()
    async with Gateway.open(":memory:", clock=clock) as gateway:
        tax, firm, bank = [await gateway.register(name) for name in ("tax", "firm", "bank")]
        await tax.create("filings")
        for member in (tax, firm, bank):
            await member.subscribe("filings")
        handle = await tax.enable(extension, config, on="filings")
        yield SimpleNamespace(gateway=gateway, clock=clock, tax=tax, firm=firm, bank=bank, handle=handle)


async def inbox(member):
    """Takes all that has reached a member: each body, with the reason if it bounced."""
    items = []
    while True:
        try:
            async with asyncio.timeout(0.01):
                message = await member.receive()
        except TimeoutError:
            return items
        items.append((message.body, message.reason) if isinstance(message, Bounce) else message.body)
        await message.ack()


async def send(member, body, key=None):
    return await member.send("filings", body, headers=None if key is None else {"idempotency-key": key})


@pytest.mark.parametrize("proof", [QuotaIsKept, DeduplicationForgetsNothingOpen, ApprovalNeedsFourEyes])
def test_verify_proves_it_and_sees_every_hook_run(proof):
    result = geeg.verify(proof)
    assert result.verdict == "proved" and not result.unwitnessed, geeg.as_text(result)


class TestQuota:
    def test_takes_at_most_50_lines(self):
        assert len(Path(quota.__file__).read_text(encoding="utf-8").splitlines()) <= 50

    async def test_each_member_has_its_own_allowance(self):
        async with filings(Quota, Allowance(2)) as live:
            for body in (b"1", b"2", b"3"):
                await send(live.firm, body)
            assert await inbox(live.firm) == [(b"3", "over the quota")]
            await send(live.bank, b"4")
            assert await inbox(live.tax) == [b"1", b"2", b"4"]

    async def test_the_count_outlasts_a_rejoin_and_a_new_allowance(self):
        async with filings(Quota, Allowance(1)) as live:
            await send(live.firm, b"1")
            await live.firm.unsubscribe("filings")
            await live.firm.subscribe("filings")
            await send(live.firm, b"2")
            await live.handle.configure({"messages": 2})
            await send(live.firm, b"3")
            await send(live.firm, b"4")
            assert await inbox(live.tax) == [b"1", b"3"]


class RemembersWhatBounced(Deduplication):
    def bounced(self, message: Message, reason: str) -> None:
        self.distributed(message)


class ClosesEveryWindowAtOnce(Deduplication):
    def timer(self, key: Key) -> None:
        self.timers.clear()


class TestDeduplication:
    @pytest.mark.parametrize("bug", [RemembersWhatBounced, ClosesEveryWindowAtOnce])
    def test_a_search_finds_a_bug_that_needs_headers(self, bug):
        class Seeded(DeduplicationForgetsNothingOpen):
            concrete: bug

        assert geeg.explore(Seeded).verdict == "violated"

    async def test_a_retry_bounces_until_the_window_closes_and_does_not_prolong_it(self):
        async with filings(Deduplication, Window(100)) as live:
            await send(live.firm, b"1", "k")
            live.clock.advance(99)
            await send(live.firm, b"2", "k")
            live.clock.advance(1)
            await send(live.firm, b"3", "k")
            await send(live.firm, b"4", "k")
            assert await inbox(live.tax) == [b"1", b"3"]
            assert await inbox(live.firm) == [(b"2", "a duplicate"), (b"4", "a duplicate")]

    async def test_other_keys_other_senders_and_messages_with_no_key_pass(self):
        async with filings(Deduplication, Window(100)) as live:
            for member, key in [(live.firm, "k"), (live.firm, ""), (live.bank, "k"), *2 * [(live.firm, None)]]:
                await send(member, b"same", key)
            assert await inbox(live.tax) == 5 * [b"same"]

    async def test_an_open_window_keeps_its_length(self):
        async with filings(Deduplication, Window(100)) as live:
            await send(live.firm, b"1", "k")
            await live.handle.configure(Window(10))
            live.clock.advance(50)
            await send(live.firm, b"2", "k")
            assert await inbox(live.tax) == [b"1"]

    async def test_a_message_that_bounced_can_be_retried(self):
        async with filings(Deduplication, Window(100)) as live:
            limit = await live.tax.enable(Quota, Allowance(0), on="filings")
            await send(live.firm, b"1", "k")
            await limit.disable()
            await send(live.firm, b"2", "k")
            assert await inbox(live.tax) == [b"2"]


class TestApproval:
    async def test_a_message_waits_for_a_second_member(self):
        async with filings(Approval, Deadline(100)) as live:
            id = await send(live.firm, b"pay")
            desk = live.bank.extension(Approval, on="filings")
            assert {id: (m.sender, m.body) for id, m in (await desk.waiting()).items()} == {id: ("firm", b"pay")}
            live.clock.advance(99)
            assert await inbox(live.tax) == []
            await desk.approve(id)
            live.clock.advance(100)
            assert (await inbox(live.tax), await inbox(live.firm), await desk.waiting()) == ([b"pay"], [], {})

    async def test_its_sender_and_an_outsider_cannot_approve_it(self):
        async with filings(Approval, Deadline(100)) as live:
            id = await send(live.firm, b"pay")
            with pytest.raises(Refusal, match="cannot approve its own"):
                await live.firm.extension(Approval, on="filings").approve(id)
            outsider = await live.gateway.register("outsider")
            with pytest.raises(Refusal):
                await outsider.extension(Approval, on="filings").approve(id)
            assert await inbox(live.tax) == []

    async def test_it_bounces_at_its_first_deadline(self):
        async with filings(Approval, Deadline(100)) as live:
            id = await send(live.firm, b"pay")
            live.clock.advance(50)
            await live.handle.configure(Deadline(1000))
            live.clock.advance(50)
            with pytest.raises(Refusal, match="no such message is waiting"):
                await live.handle.approve(id)
            [(body, _)] = await inbox(live.firm)
            assert (body, await inbox(live.tax), await live.handle.waiting()) == (b"pay", [], {})

    async def test_each_message_needs_its_own_approval(self):
        async with filings(Approval, Deadline(100)) as live:
            first, second = await send(live.firm, b"1"), await send(live.bank, b"2")
            await live.handle.approve(second)
            assert await inbox(live.tax) == [b"2"]
            await live.handle.approve(first)
            await send(live.firm, b"3")
            assert await inbox(live.tax) == [b"1"]

    async def test_a_message_that_was_held_before_it_was_enabled_can_be_approved(self):
        class Earlier(Approval): ...

        async with filings(Earlier, Deadline(100)) as live:
            id = await send(live.firm, b"pay")
            later = await live.tax.enable(Approval, Deadline(100), on="filings")
            await live.handle.approve(id)
            assert await inbox(live.tax) == []
            await later.approve(id)
            assert await inbox(live.tax) == [b"pay"]
