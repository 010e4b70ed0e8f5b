"""Order on each kind of gateway. On a broker, the two owners and the coordinator are three organisations."""

import asyncio
import json
import random
from contextlib import asynccontextmanager
from types import SimpleNamespace

import pytest
from runtime.hosting import bodies, channel, drain, everywhere, hosted, in_memory, only, opened, settle, waiting

from geeg import Bounce, ManualClock, Refusal
from geeg.core.runtime.extend.relaying import Relaying
from geeg.extensions import (
    DAY,
    HOUR,
    SECOND,
    Amend,
    Channel,
    Extension,
    Hold,
    Id,
    Member,
    MemberExtension,
    Reject,
    command,
    tracking,
    with_header,
)
from geeg.extensions.order import Order, OrderCoordinator, Step, coordinate
from geeg.extensions.order.notes import Abort, Ask, Closed, Done, Grant
from geeg.nets import Net, write_pnml
from geeg.spec.language import Port
from geeg.spec.nets.machine import game_of

pytestmark = everywhere
in_one_process = only("memory", "reloaded", why="other tests cover what a file and a broker add")

PERMIT = Net(
    {
        "apply": ("start", ["a", "b"]),
        "fire": ("a", "safe"),
        "health": ("b", "clean"),
        "issue": (["safe", "clean"], "end"),
        "refuse": (["safe", "clean"], "end"),
    },
    initial="start",
)


class Brake(Extension):
    """Holds or rejects the messages that ask for it."""

    released: set[Id]

    def relay(self, message):
        if message.header("veto"):
            return Reject("vetoed")
        return Hold(self.now + DAY) if message.header("slow") and message.id not in self.released else None

    @command
    def release(self) -> None:
        self.released.update(self.on_hold)


class Renaming(Extension):
    def relay(self, message):
        return Amend(headers=with_header(message.headers, "case", "other"))


class World(SimpleNamespace):
    async def say(self, who, on, step, case="k", **headers):
        await getattr(self, who).send(on, step.encode(), {"case": case, "step": step, **headers})
        await settle()

    async def seen(self):
        """What has been distributed since it was last asked. There is no order between channels."""
        return sorted(body.decode() for body in await bodies(self.reader))

    async def bounces(self, who):
        return [message.reason for message in await drain(getattr(self, who)) if isinstance(message, Bounce)]

    def states(self):
        parts = [owner.extension(Order, on=name)._running.machine for name, owner in self.owners.items()]
        clerk = self.clerk.extension(OrderCoordinator)._running.machine
        fields = [(clerk, "cases turns queues timers"), *((part, "asked granted denied timers") for part in parts)]
        return {
            name: dict.fromkeys(held) for it, names in fields for name in names.split() if (held := getattr(it, name))
        }


@asynccontextmanager
async def permits(net=PERMIT, steps=(), **options):
    """Ann owns c1 and Bob owns c2."""
    clock = ManualClock()
    async with hosted(clock=clock) as gateway:
        w = World(clock=clock, gateway=gateway)
        for name in ("ann", "bob", "clerk", "reader"):
            setattr(w, name, await gateway.register(name))
        await channel("c1", w.ann, w.bob, w.reader)
        await channel("c2", w.bob, w.ann, w.reader)
        w.owners = {"c1": w.ann, "c2": w.bob}
        w.cases = await coordinate(w.clerk, w.owners, net, steps, **options)
        yield w


async def test_an_early_message_is_held_until_its_turn_and_a_finished_case_leaves_nothing():
    async with permits() as w:
        await w.say("bob", "c2", "issue")
        await w.say("ann", "c1", "apply")
        await w.say("ann", "c1", "health")
        assert await w.seen() == ["apply", "health"]
        assert (await w.cases.open_cases(), await w.cases.next_steps("k")) == ({"k"}, {"fire"})
        assert [(each.channel, each.sender, each.step) for each in await w.cases.waiting("k")] == [
            ("c2", "bob", "issue")
        ]
        await w.say("ann", "c1", "fire")
        assert await w.seen() == ["fire", "issue"]
        assert w.states() == {} and await w.bounces("bob") == []


async def test_an_early_message_bounces_at_its_deadline_and_frees_its_lane():
    async with permits(deadline=SECOND) as w:
        await w.say("bob", "c2", "issue")
        behind = asyncio.create_task(w.say("bob", "c2", "apply", "other"))
        await settle()
        assert await w.seen() == []
        w.clock.advance(SECOND)
        await behind
        assert await w.bounces("bob") == ["it was held by Order until its deadline"]
        assert await w.seen() == ["apply"] and w.states().keys() == {"cases"}


async def test_the_reference_scenario_with_validation_transformation_and_order():
    async with hosted() as gateway:
        one, two, three = [await gateway.register(name) for name in "123"]
        await channel("c1", one, two, three)
        await channel("c2", two, three)
        await one.enable("validation", {"language": "JSON_SCHEMA", "source": b'{"required": ["tax"]}'}, on="c1")
        await two.enable("transformation", {"language": "JMESPATH", "source": b"{due: tax}"}, on="c2")
        net = Net({"c1": ("start", "filed"), "c2": ("filed", "end")}, initial="start")
        cases = await coordinate(three, {"c1": one, "c2": two}, net)

        await three.send("c2", b'{"tax": 0}', {"case": "early"})
        await one.send("c1", b"{}", {"case": "early"})
        [invalid] = await drain(one)
        assert isinstance(invalid, Bounce) and "tax" in invalid.reason

        first = await one.send("c1", b'{"tax": 7}', {"case": "2026"})
        second = await two.transfer("c2")
        got = [(message.id, message.channel, json.loads(message.body)) for message in await drain(three)]
        assert got == [(first, "c1", {"tax": 7}), (second, "c2", {"due": 7})]
        assert await drain(two) == [] and await cases.open_cases() == set()

        await one.send("c1", b'{"tax": 1}', {"case": "early"})
        assert sorted(message.channel for message in await drain(two)) == ["c1", "c2"]


@in_one_process
async def test_what_cannot_wait_bounces_at_once_with_its_reason():
    async with permits() as w:
        await w.ann.send("c1", b"", {"step": "apply"})
        await w.say("ann", "c1", "apply", "")
        await w.ann.send("c1", b"", {"case": "k"})
        for step in ("dance", "apply", "apply"):
            await w.say("ann", "c1", step)
        await coordinate(w.clerk, w.owners, PERMIT, hold=False)
        await w.say("ann", "c1", "issue")
        assert await w.bounces("ann") == [
            "it needs the header 'case', to name its case",
            "it needs the header 'case', to name its case",
            "the process has no place for a message with no step from 'ann' on 'c1'",
            "the process has no place for its step from 'ann' on 'c1'",
            "it is too late for its step in its case",
            "it is too early for its step in its case",
        ]
        assert await w.seen() == ["apply"] and w.states().keys() == {"cases"}


@in_one_process
async def test_of_rivals_the_first_goes_and_the_rest_bounce_and_then_the_name_is_free():
    async with permits() as w:
        await w.say("bob", "c2", "refuse")
        await w.say("ann", "c2", "issue")
        await w.say("bob", "c1", "issue")
        for step in ("apply", "fire", "health"):
            await w.say("ann", "c1", step)
        assert await w.seen() == ["apply", "fire", "health", "refuse"]
        assert await w.bounces("ann") == await w.bounces("bob") == ["its case ended before its turn came"]
        assert w.states() == {}
        await w.say("ann", "c1", "apply")
        assert await w.seen() == ["apply"]


@in_one_process
async def test_steps_say_who_may_take_them_and_where_and_headers_can_be_renamed(tmp_path):
    write_pnml(PERMIT, tmp_path / "permit.pnml")
    steps = [Step("apply", "c1", "ann"), Step("fire", sender="bob", step="🔥")]
    async with permits(tmp_path / "permit.pnml", steps, case_header="file", step_header="kind") as w:
        case = "§ 1/2\n" * 100
        for who, on, kind in [("bob", "c1", "apply"), ("ann", "c1", "any"), ("ann", "c2", "🔥"), ("bob", "c2", "🔥")]:
            await getattr(w, who).send(on, f"{who} {kind}".encode(), {"file": case, "kind": kind})
        assert await w.seen() == ["ann any", "bob 🔥"]
        assert await w.cases.next_steps(case) == {"health"}


@in_one_process
async def test_silent_transitions_and_shared_labels_leave_every_reading_open():
    net = Net(
        {
            "short": ("start", "a"),
            "long": ("start", "b"),
            "check": ("b", "a"),
            "skip": ("a", "ready"),
            "extra": ("a", "ready"),
            "issue": ("ready", "done"),
            "tidy": ("done", "end"),
        },
        initial="start",
        labels={"short": "apply", "long": "apply"},
        silent=["skip", "tidy"],
    )
    async with permits(net, hold=False) as w:
        for case, steps in {"1": "apply issue", "2": "apply check extra issue", "3": "apply extra check issue"}.items():
            for step in steps.split():
                await w.say("ann", "c1", step, case)
        assert await w.bounces("ann") == ["it is too late for its step in its case"] and w.states() == {}


@in_one_process
async def test_a_turn_that_a_later_extension_vetoes_is_given_back():
    async with permits() as w:
        await w.ann.enable(Brake, on="c1")
        await w.say("ann", "c1", "apply", veto="1")
        assert await w.bounces("ann") == ["vetoed"] and w.states() == {}
        await w.say("bob", "c2", "apply")
        assert await w.seen() == ["apply"]


@only("memory", "broker", why="a file adds nothing")
@pytest.mark.parametrize("before", [None, Order])
async def test_a_message_that_another_extension_holds_yields_its_turn(before):
    async with permits() as w:
        brake = await w.ann.enable(Brake, on="c1", before=before)
        await w.say("ann", "c1", "apply")
        await w.say("ann", "c1", "fire", slow="1")
        await w.say("bob", "c2", "health")
        w.clock.advance(SECOND)
        assert await w.seen() == ["apply", "health"]
        await brake.release()
        assert await w.seen() == ["fire"] and await w.cases.next_steps("k") == {"issue", "refuse"}


@in_memory
async def test_a_denied_message_that_an_earlier_extension_holds_delays_no_other_denial():
    async with permits() as w:
        await w.ann.enable(Brake, on="c1", before=Order)
        await w.say("bob", "c2", "apply")
        await w.say("ann", "c1", "issue", slow="1")
        await w.say("bob", "c2", "refuse")
        await w.cases.close("k")
        w.clock.advance(1)
        assert await w.bounces("bob") == ["its case ended before its turn came"]


@in_one_process
async def test_a_case_that_an_earlier_extension_changes_is_not_taken_for_the_one_that_was_asked_about():
    async with permits() as w:
        await w.ann.enable(Renaming, on="c1", before=Order)
        await w.say("ann", "c1", "apply")
        await w.ann.send("c1", b"", {"step": "apply"})
        assert await w.bounces("ann") == ["another extension changed its case or its step while Order held it"] * 2
        assert w.states() == {}


@only("memory", "broker", why="a file adds nothing")
async def test_a_channel_that_closes_gives_back_its_turns():
    async with permits() as w:
        await w.ann.enable(Brake, on="c1")
        await w.say("ann", "c1", "apply", slow="1")
        await w.say("bob", "c1", "issue")
        await w.say("bob", "c2", "apply")
        await w.ann.destroy("c1")
        del w.owners["c1"]
        assert await w.seen() == ["apply"] and w.states().keys() == {"cases"}


@in_one_process
async def test_a_part_that_is_disabled_lets_go_and_a_coordinator_that_is_disabled_bounces():
    async with permits() as w:
        await w.say("ann", "c1", "issue")
        await w.say("bob", "c2", "refuse")
        await w.ann.extension(Order, on="c1").disable()
        assert await w.seen() == ["issue"] and len(await w.cases.waiting("k")) == 1
        await w.cases.disable()
        await w.say("bob", "c2", "apply")
        assert await w.bounces("bob") == ["the coordinator of its order is not enabled"] * 2
        await coordinate(w.clerk, w.owners, PERMIT)
        await w.say("bob", "c2", "apply")
        assert await w.seen() == ["apply"]


@in_one_process
async def test_an_open_case_keeps_its_process_and_others_take_the_new_one():
    async with permits() as w:
        await w.say("ann", "c1", "apply", "old")
        await w.say("bob", "c2", "issue", "new")
        await coordinate(w.clerk, w.owners, Net({"issue": ("start", "end")}, initial="start"))
        await w.say("bob", "c2", "issue", "old")
        assert await w.seen() == ["apply", "issue"] and await w.cases.open_cases() == {"old"}
        await w.say("ann", "c1", "fire", "old")
        await w.say("ann", "c1", "health", "old")
        assert await w.seen() == ["fire", "health", "issue"] and w.states() == {}
        await coordinate(w.clerk, w.owners, PERMIT)
        assert len(w.cases._running.machine.plans) == 1


@in_memory
async def test_closing_a_case_waits_for_its_turn_to_end_and_bounces_what_waits():
    async with permits() as w:
        brake = await w.ann.enable(Brake, on="c1")
        await w.say("ann", "c1", "apply", slow="1")
        await w.say("bob", "c2", "issue")
        closing = await waiting(w.cases.close("k"))
        await brake.release()
        await closing
        assert await w.bounces("bob") == ["its case ended before its turn came"] and w.states() == {}
        with pytest.raises(Refusal, match="no such case is open"):
            await w.cases.close("k")


class Forging:
    @command
    def forge(self) -> None:
        for to, note in self.notes:
            self.out.send(to, note)


class ForgingMember(Forging, MemberExtension):
    out: Port[Channel, Grant | Closed]


class ForgingChannel(Forging, Extension):
    out: Port[Member, Ask | Done | Abort]


@in_memory
async def test_notes_from_strangers_change_nothing(monkeypatch):
    async with permits() as w:
        await w.ann.enable(Brake, on="c1")
        await w.say("ann", "c1", "apply", slow="1")
        await w.say("bob", "c2", "issue")
        before, clerk = w.states(), w.cases._running.machine
        [granted], [[early]] = [turn.ask.ticket for turn in clerk.turns.values()], clerk.queues.values()
        await channel("c3", w.reader)
        forged = {
            await w.reader.enable(ForgingMember): [(Channel("c2"), note) for note in (Grant(early.ticket), Closed())],
            await w.reader.enable(ForgingChannel, on="c3"): [
                (Member("clerk"), note) for note in (Done(granted), Abort(granted), Abort(early.ticket), early)
            ],
        }
        for forger, notes in forged.items():
            monkeypatch.setattr(Forging, "notes", notes, raising=False)
            await forger.forge()
        assert await w.seen() == [] and w.states() == before and len(await w.cases.waiting("k")) == 1

        await w.reader.enable(Order, {"coordinator": "clerk"}, on="c3")
        await w.say("reader", "c3", "apply", "own")
        assert await w.bounces("reader") == ["its channel is not one of those of the coordinator's process"]


@in_memory
@pytest.mark.parametrize(
    ("changes", "error", "words"),
    [
        ({"net": b"<pnml/>"}, TypeError, "a Net or the path"),
        ({"owners": ["c1"]}, TypeError, "each channel with its owner"),
        ({"owners": {"c1": "ann"}}, TypeError, "the owner of 'c1' must be a Member"),
        ({"owners": {}}, Refusal, "at least one channel"),
        ({"steps": [Step("aply")]}, Refusal, "no visible transition has the label 'aply'"),
        ({"steps": [Step("apply", "c9")]}, Refusal, "'c9', which is not one of the channels"),
        ({"net": Net({"c1": ("a", "b"), "c2": ("b", "c"), "c3": ("c", "d")}, "a")}, Refusal, "can be the step 'c3'"),
        ({"deadline": 0}, Refusal, "hold=False"),
        ({"dedline": 1}, TypeError, "no field 'dedline'"),
    ],
)
async def test_a_bad_set_up_is_refused_and_leaves_nothing_on(changes, error, words):
    async with hosted() as gateway:
        ann = await gateway.register("ann")
        await channel("c1", ann)
        await channel("c2", ann)
        with pytest.raises(error, match=words):
            await coordinate(ann, **{"owners": {"c1": ann, "c2": ann}, "net": PERMIT} | changes)
        with pytest.raises(Refusal, match="not enabled"):
            ann.extension(OrderCoordinator)


@only("file", why="it restarts")
async def test_cases_and_held_messages_survive_restarts(tmp_path):
    async with opened(tmp_path / "g.db") as gateway:
        ann, bob = await gateway.register("ann"), await gateway.register("bob")
        await channel("c1", ann, bob)
        await channel("c2", bob, ann)
        await coordinate(bob, {"c1": ann, "c2": bob}, PERMIT)
        await ann.send("c2", b"issue", {"case": "k", "step": "issue"})
    got = []
    for step in (b"apply", b"fire", b"health"):
        async with opened(tmp_path / "g.db") as gateway:
            ann, bob = await gateway.member("ann"), await gateway.member("bob")
            await coordinate(bob, {"c1": ann, "c2": bob}, PERMIT)
            await ann.send("c1", step, {"case": "k", "step": step.decode()})
            got.append(await bodies(bob))
    assert got == [[b"apply"], [b"fire"], [b"health", b"issue"]]


@only("broker", why="only an organisation can be away")
async def test_a_grant_that_comes_after_the_deadline_or_for_an_earlier_enabling_is_not_used(broker, tmp_path):
    clock, addresses = ManualClock(), broker.addresses("hub", "office")

    def organisation(name):
        return opened(addresses[name], file=tmp_path / f"{name}.db", administrator="hub", clock=clock)

    async with organisation("hub") as hub:
        ann, bob = await hub.register("ann"), await hub.register("bob")
        await channel("c1", ann, bob)
        async with organisation("office") as office:
            await coordinate(await office.register("clerk"), {"c1": None}, PERMIT)
            part = await ann.enable(Order, {"coordinator": "clerk"}, on="c1")
            brake = await ann.enable(Brake, on="c1")
            await ann.send("c1", b"apply", {"case": "k", "step": "apply"})
            assert (await bob.receive()).body == b"apply"
            await settle()
        await ann.send("c1", b"too late", {"case": "k", "step": "fire"})
        clock.advance(HOUR)
        assert "deadline" in (await ann.receive()).reason
        await ann.send("c1", b"second", {"case": "k", "step": "fire", "slow": "1"})
        await bob.send("c1", b"first", {"case": "k", "step": "fire", "slow": "1"})
        await part.disable()
        await ann.enable(Order, {"coordinator": "clerk"}, on="c1")
        await brake.release()
        async with organisation("office") as office:
            got = [message for member in (ann, bob) for message in await drain(member)]
            assert sorted(isinstance(message, Bounce) for message in got) == [False, True]
            assert await (await office.member("clerk")).extension(OrderCoordinator).next_steps("k") == {"health"}


@in_memory
async def test_a_message_or_a_deadline_does_not_stir_the_others_that_are_held(monkeypatch):
    async with permits() as w:
        await w.ann.enable("audit", on="c1")
        crowd = [await w.gateway.register(f"early {n}") for n in range(100)]
        for member in crowd:
            await member.subscribe("c1")
        asked, carry = [], Relaying.carry
        monkeypatch.setattr(Relaying, "carry", lambda *given: (asked.append(given[1].value), carry(*given)))
        for member in crowd:
            await member.send("c1", b"", {"case": member.name, "step": "issue"})
            w.clock.advance(1)
        assert max(map(asked.count, asked)) <= 2
        asked.clear()
        await w.say("bob", "c1", "apply")
        w.clock.advance(HOUR - 99)
        assert set(asked) == {"bob", "early 0", "early 1"}
        w.clock.advance(99)
        assert w.states().keys() == {"cases"}


class Log(Extension):
    lines = None

    def distributed(self, message):
        Log.lines(message)


@only("memory", "broker", why="notes race only between organisations")
async def test_a_crowd_that_talks_at_once_is_heard_in_order(monkeypatch):
    chance, runs = random.Random(0), {}
    note = lambda message: runs.setdefault(message.header("case"), []).append(message.header("step"))  # noqa: E731
    monkeypatch.setattr(Log, "lines", note)
    async with permits() as w:
        crowd = {step: await w.gateway.register(step) for step in PERMIT.transitions}
        for name, owner in w.owners.items():
            await owner.enable(Log, on=name)
            for member in crowd.values():
                await member.subscribe(name)

        async def talk(step):
            for case in map(str, range(8)):
                await crowd[step].send(chance.choice(["c1", "c2"]), b"", {"case": case, "step": step})

        await asyncio.gather(*map(talk, PERMIT.transitions[-2::-1]))
        await settle()
        assert len(runs) == 8 and w.states() == {}
        assert all((run[0], {*run[1:3]}, run[3:]) == ("apply", {"fire", "health"}, ["issue"]) for run in runs.values())


@in_one_process
@pytest.mark.parametrize("seed", range(2))
async def test_under_random_holds_vetoes_and_switches_each_case_is_a_run_and_nothing_is_stuck(
    seed, monkeypatch, caplog
):
    chance, games, sends, game = random.Random(seed), {}, [], game_of(PERMIT)

    def play(message):
        """A transition that is not enabled raises, and the gateway logs that."""
        case = games.setdefault(message.header("case"), game())
        case.fire(message.header("step"))
        if case.marking["end"]:
            ended.append(games.pop(message.header("case")))

    ended = []
    monkeypatch.setattr(Log, "lines", play)
    async with permits(deadline=5 * SECOND) as w:
        crowd = [await w.gateway.register(str(n)) for n in range(6)]
        for name, owner in w.owners.items():
            await owner.enable(Log, on=name)
            await owner.enable(Brake, on=name, before=Order if name == "c1" else None)
            for member in crowd:
                await member.subscribe(name)
        for _ in range(120):
            name, dice = chance.choice(["c1", "c2"]), chance.random()
            if dice < 0.75:
                headers = {"case": chance.choice("xy"), "step": chance.choice(PERMIT.transitions)}
                headers |= chance.choice([{}, {}, {}, {"slow": "1"}, {"veto": "1"}])
                sends.append(asyncio.create_task(chance.choice(crowd).send(name, b"", headers)))
            elif dice < 0.85:
                w.clock.advance(SECOND)
            elif dice < 0.95:
                await w.owners[name].extension(Brake, on=name).release()
            else:
                net = PERMIT.replace(name=str(dice))
                await coordinate(w.clerk, w.owners, net, hold=chance.random() < 0.7, deadline=5 * SECOND)
            await settle()
        while not all(send.done() for send in sends) or w.states().keys() - {"cases"}:
            w.clock.advance(DAY)
            await settle()
        assert await w.cases.open_cases() == games.keys() and ended and not caplog.records


@in_memory
@pytest.mark.parametrize(("owner", "options"), [("ann", {"deadline": 0}), ("ann", {"hold": "no"}), ("bob", {})])
async def test_a_refused_change_leaves_the_process_as_it_was(owner, options):
    async with permits() as w:
        with pytest.raises((Refusal, TypeError), match="Order on 'c1'"):
            await coordinate(w.clerk, {"c1": getattr(w, owner)}, Net({"other": ("start", "end")}, "start"), **options)
        assert await w.cases.next_steps("k") == {"apply"}


@in_memory
async def test_a_channel_that_is_added_under_traffic_is_listed_before_it_asks(monkeypatch):
    async with permits() as w:
        await channel("c3", w.ann, w.reader)
        enable = type(w.ann).enable

        async def enable_and_send(member, extension, config, on):
            handle = await enable(member, extension, config, on=on)
            await w.say("ann", on, "apply")
            return handle

        monkeypatch.setattr(type(w.ann), "enable", enable_and_send)
        await coordinate(w.clerk, w.owners | {"c3": w.ann}, PERMIT)
        assert await w.seen() == ["apply"]


@in_memory
async def test_steps_may_come_from_an_iterator_and_a_member_is_given_by_name():
    async with permits(steps=iter([Step("apply", step="ask")])) as w:
        await w.say("ann", "c1", "ask")
        assert await w.seen() == ["ask"]
        with pytest.raises(TypeError, match="not Member; give its name"):
            await w.ann.extension(Order, on="c1").configure({"coordinator": w.clerk})


@in_memory
async def test_a_set_up_that_is_cancelled_behind_a_held_message_leaves_no_part_without_its_coordinator():
    async with permits() as w:
        await w.say("ann", "c1", "fire")
        task = asyncio.create_task(tracking.coordinate(w.clerk, {"c1": w.ann}))
        await settle(), task.cancel(), await settle()
        await w.say("bob", "c2", "apply")
        id = await w.bob.send("c1", b"", {"case": "k", "step": "health"})
        await settle()
        assert task.cancelled() and (await tracking.where(w.bob, id)).status == "distributed"
