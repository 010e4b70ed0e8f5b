"""Enabling, combining and switching extensions, through the public calls."""

import asyncio
import sys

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
    settle,
    take,
    waiting,
)

from geeg import Bounce, Gone, ManualClock, Refusal
from geeg.extensions import Amend, Hold, Reject, with_header

pytestmark = everywhere


async def test_answers_combine_in_the_order_of_the_stack():
    async with filings() as (_, tax, firm):
        first = await tax.enable(g.Suffix, g.Text(b"1"), on="filings")
        await tax.enable(g.Ban, {"text": b"a01"}, on="filings")
        await tax.enable(g.OtherSuffix, g.Text(b"0"), on="filings", before=g.Suffix)
        for body in (b"a", b"b"):
            await firm.send("filings", body, {"k": "v"})
        await first.configure(g.Text(b"2"))
        await firm.send("filings", b"a")
        await first.disable()
        await firm.send("filings", b"a")
        got, [bounce] = await drain(tax), await drain(firm)
        assert [(m.body, dict(m.headers)) for m in got] == [(b"b01", {"k": "v"}), (b"a02", {}), (b"a0", {})]
        assert (type(bounce), bounce.body, bounce.reason) == (Bounce, b"a", "banned")


async def test_admission_and_narrowing_take_plain_names():
    async with filings() as (gateway, tax, firm):
        await tax.enable(g.Shun, {"members": ["firm", "spy"]}, on="filings")
        with pytest.raises(Refusal, match="shunned"):
            await (await gateway.register("spy")).subscribe("filings")
        await tax.send("filings", b"x")
        assert await bodies(firm) == []


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        (
            (g.Suffix, g.Text(b"a b")),
            Refusal,
            "'tax' cannot enable Suffix on 'filings': the configuration is bad: a suffix",
        ),
        ((g.Suffix, g.Text("text")), TypeError, "config.text must be bytes, not str"),
        ((g.Suffix, {"txet": b""}), TypeError, "config has no field 'txet'; it has: text"),
        ((g.Shun, {"members": "firm"}), TypeError, "config.members must be frozenset"),
        ((g.Shun,), TypeError, "members"),
        ((g.Numbering,), TypeError, "Numbering is not an extension for a channel"),
        (("os:system",), Refusal, "no installed extension has the name 'os:system'"),
        ((print,), TypeError, "an extension is a class"),
        ((g.NeedsWallet,), Refusal, "has not enabled Wallet, which NeedsWallet needs"),
    ],
)
async def test_a_bad_enabling_changes_nothing(arguments, error, words):
    async with filings() as (_, tax, firm):
        with pytest.raises(error, match=words):
            await tax.enable(*arguments, on="filings")
        await firm.send("filings", b"x")
        assert await bodies(tax) == [b"x"]


async def test_only_the_enabler_switches_and_only_subscribers_call():
    async with filings() as (gateway, tax, firm):
        with pytest.raises(Refusal, match="only its owner"):
            await firm.enable(g.Turnstile, on="filings")
        await tax.enable(g.Turnstile, on="filings")
        with pytest.raises(Refusal, match="already enabled"):
            await tax.enable(g.Turnstile, on="filings")
        theirs = firm.extension(g.Turnstile, on="filings")
        for call in (theirs.disable, theirs.configure, theirs.forget):
            with pytest.raises(Refusal, match="only whoever enabled it"):
                await call()
        assert await theirs.let_through(id="x") == "firm"
        with pytest.raises(Refusal, match="it has passed"):
            await theirs.let_through("x")
        with pytest.raises(TypeError):
            await theirs.let_through(caller="tax", id="y")
        await firm.unsubscribe("filings")
        with pytest.raises(Refusal, match="not subscribed"):
            await theirs.let_through("y")
        with pytest.raises(Refusal, match="not enabled"):
            (await gateway.register("spy")).extension(g.Turnstile, on="filings")


async def test_a_hold_ends_by_a_command_a_deadline_a_disabling_or_a_closing(deployment):
    clock = ManualClock()
    async with filings(clock=clock) as (_, tax, firm):
        turnstile, diary = await tax.enable(g.Turnstile, on="filings"), await tax.enable(g.Diary, on="filings")
        first = await firm.send("filings", b"?1")
        behind = asyncio.create_task(firm.send("filings", b"?2"))
        await settle()
        assert not behind.done() or deployment == "broker"
        await turnstile.let_through(first)
        await behind
        clock.advance(999)
        await turnstile.let_through("another")
        assert await bodies(firm) == []
        clock.advance(1)
        await firm.send("filings", b"?3")
        await turnstile.disable()
        await tax.enable(g.Turnstile, on="filings")
        await firm.send("filings", b"?4")
        await tax.destroy("filings")
        late, closed = "it was held by Turnstile until its deadline", "the channel was closed"
        assert await bodies(tax) == [b"?1", b"?3"]
        assert [(bounce.body, bounce.reason) for bounce in await drain(firm)] == [(b"?2", late), (b"?4", closed)]
        outcomes = [entry for entry in await diary.read() if entry[0] not in ("joined", "left")]
        assert [what for what, _ in outcomes] == [
            "held",
            "distributed",
            "held",
            late,
            "held",
            "distributed",
            "held",
            closed,
        ]


async def test_one_enabled_later_hears_of_a_held_message():
    async with filings() as (_, tax, firm):
        turnstile = await tax.enable(g.Turnstile, on="filings")
        held = await firm.send("filings", b"?")
        diary = await tax.enable(g.Diary, on="filings")
        assert list(diary._running.machine.on_hold.values()) == [firm._seat.me]
        await turnstile.let_through(held)
        assert (await diary.read())[2:] == [("held", b"?"), ("distributed", b"?")]
        assert not diary._running.machine.on_hold and not turnstile._running.machine.on_hold


async def test_a_history_stays_until_it_is_deleted():
    async with filings() as (_, tax, firm):
        diary = await tax.enable(g.Diary, on="filings")
        await diary.disable()
        await firm.unsubscribe("filings")
        await tax.enable(g.Diary, on="filings")
        await tax.destroy("filings")
        with pytest.raises(Refusal, match="state of Diary"):
            await tax.unregister()
        diary = tax.extension(g.Diary, on="filings")
        assert (await diary.read())[2:] == [("left", "firm"), ("left", "tax")]
        await diary.delete()
        with pytest.raises(Refusal, match="not enabled"):
            await diary.read()
        await tax.unregister()


async def test_timers_fire_at_their_times_while_it_is_on():
    clock = ManualClock(100)
    async with filings(clock=clock) as (_, tax, _):
        metronome = await tax.enable(g.Metronome, on="filings")
        clock.advance(35)
        assert await metronome.heard() == [110, 120, 130]
        await metronome.disable()
        assert not clock._alarms


async def test_the_real_clock_rings():
    async with filings() as (_, tax, _):
        metronome = await tax.enable(g.Metronome, on="filings")
        while not metronome._running.machine.beats:
            await asyncio.sleep(0.005)


def breach(**members):
    return type("Breach", (g.Diary,), members)


def write(self, message, *more):
    self.entries.append(("half", message.body))


def cancel():
    raise asyncio.CancelledError


def boom(self, message):
    write(self, message)
    raise KeyError("a secret")


@pytest.mark.parametrize(
    "cls",
    [
        breach(relay=lambda self, message: write(self, message)),
        breach(relay=lambda self, message: "yes"),
        breach(relay=lambda self, message: Hold("soon")),
        breach(relay=lambda self, message: sys.exit()),
        breach(relay=lambda self, message: cancel()),
        breach(screen=boom),
        breach(distributed=boom),
        breach(distributed=lambda self, message: self.members.clear()),
        breach(distributed=lambda self, message: setattr(self, "now", 0)),
    ],
)
async def test_a_breach_of_the_contract_bounces_one_message_and_is_undone(cls, caplog):
    async with filings() as (_, tax, firm):
        diary, bad = await tax.enable(g.Diary, on="filings"), await tax.enable(cls, on="filings")
        await firm.send("filings", b"x")
        assert (await take(firm)).reason == "the extension Breach failed" and "of Breach failed" in caplog.text
        assert (await diary.read())[2:] == (await bad.read())[2:] == [("the extension Breach failed", b"x")]
        await bad.disable()
        await firm.send("filings", b"y")
        assert await bodies(tax) == [b"y"]


async def test_a_rewrite_keeps_to_the_limits():
    async with filings(max_body=4) as (_, tax, firm):
        await tax.enable(g.Suffix, g.Text(b"12"), on="filings")
        await firm.send("filings", b"abc")
        assert "max_body is 4" in (await take(firm)).reason


async def test_headers_that_cannot_be_sent_bounce():
    async with filings() as (_, tax, firm):
        await tax.enable(breach(relay=lambda self, m: Amend(headers=with_header(m.headers, "n", 1))), on="filings")
        await firm.send("filings", b"x")
        assert (await take(firm)).reason == "an extension failed"


async def test_a_timer_that_a_screen_sets_for_now_fires_before_relay():
    class Prompt(g.Metronome):
        def screen(self, message):
            self.timers[False] = self.now

        def relay(self, message):
            return Reject("overdue") if min(self.timers.values()) <= self.now else None

    async with filings(clock=ManualClock()) as (_, tax, firm):
        await tax.enable(Prompt, on="filings")
        await firm.send("filings", b"x")
        assert await bodies(tax) == [b"x"]


@one_process
async def test_an_owners_held_message_does_not_let_its_inbox_overfill():
    async with filings(max_inbox=2) as (_, tax, firm):
        turnstile = await tax.enable(g.Turnstile, on="filings")
        held = await tax.send("filings", b"?")
        for body in (b"1", b"2"):
            await firm.send("filings", body)
        third = await waiting(firm.send("filings", b"3"))
        await turnstile.let_through(held)
        assert await bodies(tax) == [b"1", b"2", b"3"] and third.done()


async def test_a_members_extension_sees_what_it_sends_and_receives():
    async with filings() as (_, tax, firm):
        numbering = await firm.enable(g.Numbering)
        with pytest.raises(Refusal, match="not that"):
            await firm.send("filings", b"no")
        await firm.send("filings", b"yes")
        assert (await take(tax)).headers == {"number": "2"}
        for body in (b"odd", b"poison", b"fine"):
            await tax.send("filings", body)
        with pytest.raises(Refusal, match="flagged"):
            await firm.transfer("filings")
        assert [(await take(firm)).flags for _ in range(2)] == [("odd",), ("the extension Numbering failed",)]
        await firm.transfer("filings")
        assert await numbering.tally() == {"sent": 3, "received": 2}


async def test_an_epoch_waits_for_every_subscriber_and_decides_each_message_alone():
    async with filings() as (gateway, tax, firm):
        bank = await gateway.register("bank")
        await bank.subscribe("filings")
        turnstile, mask = await tax.enable(g.Turnstile, on="filings"), await tax.enable(g.Mask, g.Key(1), on="filings")
        await bank.send("filings", b"early")
        slow = await firm.send("filings", b"?slow")
        switch = await waiting(mask.configure(g.Key(2)))
        off = await waiting(mask.disable())
        await bank.send("filings", b"quick")
        late = await gateway.register("late")
        await late.subscribe("filings")
        assert await mask.key() == 1
        await turnstile.let_through(slow)
        await asyncio.gather(switch, off)
        await bank.send("filings", b"plain")
        for member, expected in ((tax, [b"early"]), (late, [])):
            got = await drain(member)
            assert [(m.body, m.flags) for m in got] == [(b, ()) for b in [*expected, b"?slow", b"quick", b"plain"]]


async def test_an_edge_undoes_its_work_on_a_bounce_and_a_drop_tells_nobody():
    async with filings() as (_, tax, firm):
        await tax.enable(g.Mask, g.Key(1), on="filings")
        await tax.enable(g.Ban, g.Text(b"x"), on="filings")
        await firm.send("filings", b"x")
        await firm.send("filings", b"forged")
        assert (await bodies(firm), await bodies(tax)) == ([b"x"], [])
        with pytest.raises(Refusal, match="'filings' needs it"):
            await firm.extension(g.Unmask).disable()


async def test_a_transfer_leaves_one_channels_epoch_for_anothers():
    async with filings() as (_, tax, firm):
        await channel("plain", firm, tax)
        mask = await tax.enable(g.Mask, g.Key(1), on="filings")
        await tax.send("filings", b"x")
        await mask.configure(g.Key(5))
        await firm.transfer("plain")
        await tax.transfer("filings")
        assert await bodies(firm) == [b"x"]
        await firm.unsubscribe("filings")
        assert await mask.key() == 6


async def test_a_held_message_is_screened_and_relayed_under_one_configuration():
    class Strict(g.Ban):
        screen = g.Ban.relay

    async with filings() as (_, tax, firm):
        turnstile = await tax.enable(g.Turnstile, on="filings")
        held = await firm.send("filings", b"?")
        switch = await waiting(tax.enable(Strict, g.Text(b"?"), on="filings"))
        await turnstile.let_through(held)
        await switch
        await firm.send("filings", b"?")
        assert (await bodies(tax), (await take(firm)).reason) == ([b"?"], "banned")


async def test_it_hears_of_one_who_left_while_it_was_being_enabled():
    async with filings() as (_, tax, firm):
        turnstile = await tax.enable(g.Turnstile, on="filings")
        held = await firm.send("filings", b"?")
        switch = await waiting(tax.enable(g.Mask, g.Key(1), on="filings"))
        await tax.unsubscribe("filings")
        await turnstile.let_through(held)
        assert await (await switch).key() == 2


@only("memory", "file", why="it taps the post")
async def test_a_replay_from_an_earlier_epoch_or_another_lane_blocks_nothing(monkeypatch):
    async with filings() as (gateway, tax, firm):
        mask, post, wire = await tax.enable(g.Mask, g.Key(1), on="filings"), gateway._host.post, []
        monkeypatch.setattr(post, "send", lambda *signal, send=post.send: (wire.append(signal), send(*signal)))
        await firm.send("filings", b"first")
        source, to, data = wire[0]
        post.send(to, to, data)
        await mask.configure(g.Key(2))
        post.send(source, to, data)
        await firm.send("filings", b"second")
        assert (await bodies(tax), await bodies(firm)) == ([b"first", b"second"], [])


async def test_an_extension_cannot_renew_itself_for_ever():
    class Restless(g.Mask):
        def configured(self):
            self.is_stale = True

    async with filings() as (_, tax, firm):
        mask = await tax.enable(Restless, g.Key(1), on="filings")
        before = await mask.key()
        await firm.unsubscribe("filings")
        assert await mask.key() == before + 1


async def test_closing_ends_a_switch_that_waits():
    async with filings() as (_, tax, firm):
        await tax.enable(g.Turnstile, on="filings")
        await firm.send("filings", b"?")
        switch = await waiting(tax.enable(g.Mask, g.Key(1), on="filings"))
    with pytest.raises(Gone):
        await switch


async def test_the_operators_extension_sees_requests_and_the_directory():
    async with filings() as (gateway, _, firm):
        await gateway.enable(g.Porter, g.Text(b"sesame"))
        for extensions in (None, {g.Wallet: g.Text(b"barley")}):
            with pytest.raises(Refusal, match="wrong password"):
                await gateway.register("bank", extensions)
        with pytest.raises(TypeError):
            await gateway.register("bank", {g.Wallet: 3})
        bank = await gateway.register("bank", {g.Wallet: g.Text(b"sesame")})
        await bank.create("loans")
        await firm.unsubscribe("filings")
        await firm.unregister()
        assert await bank.extension(g.Porter).directory() == ({"tax", "bank"}, {("filings", "tax"), ("loans", "bank")})
        await gateway.extension(g.Porter).disable()
        await gateway.register("firm")


async def test_an_agent_runs_its_member_and_loses_nothing():
    async with filings() as (gateway, tax, firm):
        bank = await gateway.register("bank")
        for name in ("loans", "errors"):
            await channel(name, bank, firm)
        await bank.enable(g.Ban, g.Text(b"bad"), on="loans")
        early = await waiting(firm.receive())
        agent = await firm.enable(g.Forwarder)
        for body, to in ((b"good", "loans"), (b"lost", "nowhere"), (b"bad", "loans"), (b"poison", "loans")):
            await tax.send("filings", body, {"to": to})
        await settle()
        assert await bodies(bank) == [b"good", b"the member is not subscribed to the channel", b"banned"]
        assert (await early).body == b"poison"
        await tax.send("filings", b"personal")
        await settle()
        await agent.disable()
        await tax.send("filings", b"mine")
        assert await bodies(firm) == [b"personal", b"mine"]


async def test_an_installed_extension_is_found_by_its_name(tmp_path, monkeypatch):
    (info := tmp_path / "gadgets-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: gadgets\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        "[geeg.extensions]\nsuffix = runtime.gadgets:Suffix\nbroken = nowhere:Nothing\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    async with filings() as (_, tax, firm):
        await tax.enable("suffix", {"text": b"!"}, on="filings")
        await firm.send("filings", b"x")
        assert await bodies(tax) == [b"x!"]
        with pytest.raises(Refusal, match="cannot be imported from nowhere:Nothing"):
            await tax.enable("broken", on="filings")
