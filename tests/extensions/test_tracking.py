"""Tracking as an application meets it, on each kind of gateway."""

import asyncio
from contextlib import asynccontextmanager
from types import SimpleNamespace

import pytest
from runtime.gatekeeper import Gatekeeper
from runtime.hosting import bodies, channel, drain, everywhere, hosted, only, opened, settle, take, waiting
from runtime.test_organisations import three

from geeg import ManualClock, Port, Refusal
from geeg.extensions import DAY, MINUTE, Amend, Extension, Member, MemberExtension, Message, command
from geeg.extensions.alliance import Ally, found
from geeg.extensions.composition import Composition, chain, compose, split
from geeg.extensions.encryption import Encryption, Keyring, PrivateKey
from geeg.extensions.tracking import Tracking, coordinate, where
from geeg.extensions.tracking.events import Event, Onward, Report, What


@asynccontextmanager
async def scenario(**options):
    """The reference scenario: one, two and three subscribe to c1, and the last two to c2."""
    async with hosted(clock=(clock := ManualClock())) as gateway:
        clerk, one, two, three = [await gateway.register(name) for name in ("clerk", "one", "two", "three")]
        await channel("c1", one, two, three)
        await channel("c2", three, two)
        owners = {"c1": one, "c2": three}
        handle = await coordinate(clerk, owners, **options)
        yield SimpleNamespace(**locals())


async def lines(member, id, **options):
    await settle()
    route = await where(member, id, **options)
    return route and str(route).splitlines()


@everywhere
async def test_a_route_grows_as_the_message_moves():
    async with scenario() as s:
        id = await s.one.send("c1", b"form", {"kind": "a"})
        assert await lines(s.one, id) == ["one on c1: waiting for three, two"]
        s.clock.advance(5)
        onward = await s.two.transfer("c2")
        assert await lines(s.one, id) == [
            "one on c1: received by two; waiting for three",
            "  two on c2: waiting for three",
        ]
        s.clock.advance(5)
        assert [(m.body, dict(m.headers)) for m in await drain(s.three)] == [(b"form", {"kind": "a"})] * 2
        route = await where(s.clerk, id)
        assert route == await where(s.one, id)
        assert (route.distributed, route.received) == (0, {"two": 5, "three": 10})
        assert [each[:4] for each in route.transfers] == [("two", 5, onward, "c2")]
        assert [(hop.id, hop.status) for hop in route.hops] == [(id, "received"), (onward, "received")]


@everywhere
async def test_a_route_follows_nested_composites_and_a_transfer_of_a_copy():
    async with scenario() as s:
        desk, relay = await s.gateway.register("desk"), await s.gateway.register("relay")
        for name in ("in", "mid", "left", "right"):
            await s.one.create(name), await s.one.enable(Composition, on=name)
        await coordinate(s.clerk, s.owners | dict.fromkeys(["in", "mid", "left", "right"], s.one))
        await compose(desk, chain("in", split("mid", "left", "right")))
        await compose(relay, chain("right", "c2"))
        await s.one.subscribe("in"), await s.two.subscribe("left"), await s.two.unsubscribe("c2")
        id = await s.one.send("in", b"")
        await s.two.transfer("c1")
        assert await lines(s.one, id) == [
            "one on in: received by desk",
            "  desk on mid: distributed to nobody",
            "    desk on left: received by two",
            "      two on c1: waiting for one, three",
            "    desk on right: received by relay",
            "      relay on c2: waiting for three",
        ]


@everywhere
async def test_holds_and_bounces():
    async with scenario() as s:
        gate = await s.one.enable(Gatekeeper, on="c1")
        bad, stuck = await s.two.send("c1", b"bad"), await s.two.send("c1", b"hold")
        assert await lines(s.two, bad) == ["two on c1: bounced: bad"]
        assert await lines(s.two, stuck) == ["two on c1: held"]
        s.clock.advance(DAY)
        late = await s.two.send("c1", b"hold")
        await gate.open()
        assert await lines(s.two, stuck) == [
            "two on c1: held, then bounced: it was held by Gatekeeper until its deadline"
        ]
        assert await lines(s.two, late) == ["two on c1: held, then waiting for one, three"]


class Snub(Extension[None]):
    def relay(self, message: Message) -> Amend:
        return Amend(excluded=frozenset({self.owner}))


async def test_the_recipients_are_those_whom_it_reached():
    async with scenario() as s:
        await s.one.enable(Snub, on="c1"), await s.three.enable(Snub, on="c2")
        assert await lines(s.two, await s.two.send("c1", b"")) == ["two on c1: waiting for three"]
        assert await lines(s.two, await s.two.send("c2", b"")) == ["two on c2: distributed to nobody"]


@everywhere
async def test_only_a_sender_a_reader_or_the_coordinator_may_ask():
    async with scenario(readers=["auditor"]) as s:
        auditor, stranger = await s.gateway.register("auditor"), await s.gateway.register("stranger")
        id = await s.one.send("c1", b"")
        onward = await s.two.transfer("c2")
        assert len(await lines(auditor, id, coordinator="clerk")) == 2
        assert await lines(stranger, id, coordinator="clerk") is None
        assert await lines(s.two, id) is None and len(await lines(s.two, onward)) == 1
        assert await lines(s.clerk, "no such id") is None and await lines(s.one, id, coordinator="nobody") is None


class Liar(MemberExtension[None]):
    out: Port[Member, Report]

    @command
    def say(self, to: Member, report: Report) -> None:
        self.out.send(to, report)


async def test_a_false_report_changes_no_route_and_opens_none():
    async with scenario() as s:
        liar, mine = await s.two.enable(Liar), await s.two.send("c1", b"")
        await s.two.unsubscribe("c1")
        other = await s.one.send("c1", b"")
        for event in [
            Event(What.RECEIVED, other, "c1", "two", 0),
            Event(What.RECEIVED, other, "c1", "three", 0),
            Event(What.TRANSFERRED, other, "c1", "two", 0, Onward(mine, "c1")),
            Event(What.BOUNCED, other, "c1", "two", 0, "no"),
            Event(What.TRANSFERRED, mine, "c1", "two", 0, Onward(other, "c1")),
        ]:
            await liar.say("clerk", Report(event))
        assert await lines(s.one, other) == ["one on c1: waiting for three"]
        assert await lines(s.two, mine) == ["two on c1: waiting for one, three", "  two on c1: not known"]


async def test_a_transfer_to_a_channel_that_is_not_tracked_ends_the_route():
    async with scenario() as s:
        await s.three.extension(Tracking, on="c2").disable()
        id, onward = await s.one.send("c1", b""), await s.two.transfer("c2")
        assert (await where(s.one, id)).transfers == [("two", 0, onward, "c2", None)]


async def test_a_route_is_forgotten_some_time_after_its_last_event():
    async with scenario(keep=10) as s:
        id = await s.one.send("c1", b"")
        s.clock.advance(9), await take(s.two), s.clock.advance(9)
        assert await lines(s.one, id)
        s.clock.advance(1), await take(s.three)
        assert await lines(s.one, id) is None
        s.clock.advance(10)
        kept = s.handle._running.machine
        assert not (kept.events or kept.senders or kept.recipients or kept.viewers or kept.timers)


@everywhere
@only("memory", "broker", why="a file adds nothing")
@pytest.mark.parametrize("before", [None, Tracking])
async def test_through_encryption(before):
    async with scenario() as s:
        keys = {member: PrivateKey.generate() for member in (s.one, s.two, s.three)}
        for member, key in keys.items():
            await member.enable(Keyring, key)
        readers = {"keys": {member.name: key.public for member, key in keys.items()}}
        for name, owner in s.owners.items():
            await owner.enable(Encryption, readers, on=name, before=before)
        id = await s.one.send("c1", b"secret")
        await s.two.transfer("c2")
        assert await bodies(s.three) == [b"secret"] * 2
        assert await lines(s.one, id) == ["one on c1: received by three, two", "  two on c2: received by three"]


@everywhere
@only("memory", "file", "broker", why="reloading takes seconds here")
async def test_switching_under_traffic_loses_no_message_and_invents_no_event():
    async with scenario() as s:

        async def switch():
            for _ in range(2):
                await s.one.extension(Tracking, on="c1").disable()
                await coordinate(s.clerk, s.owners, keep=DAY)

        async def send():
            return [await s.two.send("c1", b"%d" % n) for n in range(12)]

        _, ids = await asyncio.gather(switch(), send())
        ids.append(await s.two.send("c1", b"12"))
        assert await bodies(s.three) == [b"%d" % n for n in range(13)]
        routes = [await lines(s.two, id) for id in ids]
        assert routes[-1] == ["two on c1: received by three; waiting for one"]
        assert all(route in (None, routes[-1]) for route in routes)
        await s.handle.disable()
        assert await lines(s.two, await s.two.send("c1", b"")) is None


async def test_a_long_chain_of_transfers():
    async with scenario() as s:
        id = await s.two.send("c2", b"")
        for member in [s.three, s.two] * 550:
            await member.transfer("c2")
        route = await where(s.two, id)
        assert len(route.hops) == len(str(route).splitlines()) == 1101


async def test_routes_and_unread_messages_outlast_a_restart(tmp_path):
    async with opened(tmp_path / "g.db") as gateway:
        tax, firm = await gateway.register("tax"), await gateway.register("firm")
        await channel("filings", tax, firm), await coordinate(tax, {"filings": tax})
        ids = [await firm.send("filings", b"") for _ in range(2)]
        await tax.receive()
    async with opened(tmp_path / "g.db") as gateway:
        tax, firm = await gateway.member("tax"), await gateway.member("firm")
        before = [await where(firm, id) for id in ids]
        assert [route.status for route in before] == ["received", "distributed"]
        await drain(tax)
        assert await where(firm, ids[0]) == before[0] and (await where(firm, ids[1])).status == "received"


async def test_while_the_coordinator_is_away_reports_wait_and_a_question_runs_out(broker, tmp_path):
    clock = ManualClock()
    async with three(broker, tmp_path, clock=clock) as world:
        await coordinate(world.firm, {"filings": None})
        await world.tax.enable(Tracking, {"coordinator": "firm"}, on="filings")
        await settle(), await world.stop("firm")
        id = await world.bank.send("filings", b"")
        await take(world.tax)
        question = await waiting(where(world.bank, id))
        clock.advance(MINUTE)
        with pytest.raises(Refusal, match="the coordinator did not answer within a minute"):
            await question
        await world.start("firm", clock=clock)
        assert await lines(world.bank, id) == ["bank on filings: received by tax; waiting for firm"]


@pytest.mark.parametrize(("options", "words"), [({"keep": 0}, "at least 1"), ({"readers": "auditor"}, "readers")])
async def test_a_bad_configuration_is_refused(options, words):
    async with scenario() as s:
        with pytest.raises((Refusal, TypeError), match=words):
            await coordinate(s.clerk, s.owners, **options)


@only("memory", why="composites show that a cause crosses organisations")
async def test_a_route_goes_through_an_alliance_both_ways():
    async with scenario() as s:
        guild, mason = await s.gateway.register("guild"), await s.gateway.register("mason")
        await found(guild, "hall", invited=["mason"]), await guild.subscribe("c2"), await s.two.unsubscribe("c2")
        await coordinate(s.clerk, s.owners | {"hall": guild})
        await (ally := Ally(mason, "hall")).join()
        inward, outward = await s.three.send("c2", b""), await ally.send("c2", b"")
        assert await lines(s.three, inward) == ["three on c2: received by guild", "  guild on hall: waiting for mason"]
        assert await lines(mason, outward) == ["mason on hall: received by guild", "  guild on c2: waiting for three"]
