"""All seven extensions on one gateway, switched on and off while messages flow and are held."""

import asyncio
import json
import random

import pytest
from hypothesis import Phase, example, given, seed, settings
from hypothesis import strategies as st
from runtime.hosting import drain, everywhere, hosted, only, settle

from geeg import Bounce, ManualClock, Refusal
from geeg.core.protocol.epochs import Switchboard
from geeg.core.protocol.signals import Data, Deliver
from geeg.core.runtime.post import Post
from geeg.extensions import Extension, Hold, Id, Member, command
from geeg.extensions.alliance import Alliance, Ally, Letter, found
from geeg.extensions.authentication import Signer, SigningKey
from geeg.extensions.encryption import Keyring, PrivateKey

CHANNEL, PATIENCE = "filings", 1000
NAMES = ["tax", "firm", "bank", "guild"]
ON_CHANNEL = ["audit", "validation", "transformation", "encryption", "authentication"]
SCHEMA = {"language": "JSON_SCHEMA", "source": b'{"properties": {"valid": {"const": true}}}'}

STEPS = st.one_of(
    st.tuples(st.just("send"), st.sampled_from(["tax", "firm", "bank", "mason"]), st.booleans(), st.booleans()),
    st.tuples(st.just("send"), st.sampled_from(["firm", "mason"]), st.just(True), st.just(False)),
    st.tuples(st.sampled_from(["toggle", "toggle", "configure"]), st.sampled_from(ON_CHANNEL)),
    st.tuples(st.sampled_from(["release", "expire", "come_or_go", "toggle_discovery", "toggle_alliance"])),
)


class Brake(Extension):
    """Holds the messages that ask for it, so that switches have to wait, and notes what decided each message."""

    released: set[Id]

    def relay(self, message):
        return Hold(self.now + PATIENCE) if message.header("slow") and message.id not in self.released else None

    def distributed(self, message):
        self.note(message, None)

    def bounced(self, message, reason):
        self.note(message, reason)

    @command
    def release(self, caller: Member) -> None:
        self.released.update(self.on_hold)


class World:
    async def open(self, gateway, clock, patch):
        self.gateway, self.clock, self.tasks, self.busy = gateway, clock, [], {}
        self.sent, self.decided, self.wire, self.is_on, self.tags = {}, [], [], set(), iter(range(1, 1000))
        keys = {name: (PrivateKey.generate(), SigningKey.generate()) for name in NAMES}
        self.publics = [{name: pair[side].public for name, pair in keys.items()} for side in (0, 1)]
        self.members = {name: await gateway.register(name, {Keyring: a, Signer: b}) for name, (a, b) in keys.items()}
        self.tax, self.ally = self.members["tax"], Ally(await gateway.register("mason"), "guildhall")
        await self.tax.create(CHANNEL)
        for member in self.members.values():
            await member.subscribe(CHANNEL)
        await found(self.members["guild"], "guildhall", ["mason"])
        await self.ally.join()
        Brake.note = lambda _, message, reason: self.note(message, reason)
        self.brake = await self.tax.enable(Brake, on=CHANNEL)
        patch.setattr(Post, "send", lambda *signal, send=Post.send: (self.wire.append(signal[3]), send(*signal)))
        for name in ON_CHANNEL:
            await self.toggle(name)
        await self.toggle_discovery()

    def note(self, message, reason):
        stack = {running.name.lower(): running.machine for running in self.brake._site.stack}
        self.decided.append(
            (json.loads(message.body)["n"], message.id.value, reason, {k: m.config for k, m in stack.items()})
        )

    def config(self, name):
        return {
            "validation": SCHEMA,
            "transformation": {"language": "JMESPATH", "source": b"merge(@, {by: `%d`})" % next(self.tags)},
            "encryption": {"keys": self.publics[0]},
            "authentication": {"keys": self.publics[1]},
        }.get(name)

    async def take(self, step, *arguments):
        """A call may have to wait, so each is a task. Those on one subject go one after another."""
        subject = arguments[0] if arguments else step

        async def in_turn(earlier):
            if earlier:
                await earlier
            await getattr(self, step)(*arguments)

        self.tasks.append(
            task := asyncio.create_task(in_turn(self.busy.get("bank" if step == "come_or_go" else subject)))
        )
        self.busy["bank" if step == "come_or_go" else subject] = task
        await settle()

    async def send(self, sender, valid, slow):
        self.sent[n := len(self.tasks) * 1000 + len(self.sent)] = sender, valid
        body, headers = json.dumps({"n": n, "valid": valid, "secret": "PLAIN"}).encode(), {"slow": "1"} if slow else {}
        try:
            await (self.ally if sender == "mason" else self.members[sender]).send(CHANNEL, body, headers)
        except Refusal:
            assert sender == "bank"
            self.sent[n] = None

    async def toggle(self, name):
        if name in self.is_on:
            await self.tax.extension(name, on=CHANNEL).disable()
        else:
            await self.tax.enable(name, self.config(name), on=CHANNEL, before=self.follower(name))
        self.is_on ^= {name}

    def follower(self, name):
        """Validation cannot come before Transformation."""
        return "validation" if name == "transformation" and "validation" in self.is_on else None

    async def configure(self, name):
        if name in self.is_on:
            await self.tax.extension(name, on=CHANNEL).configure(self.config(name))

    async def release(self):
        await self.brake.release()

    async def expire(self):
        self.clock.advance(PATIENCE)

    async def come_or_go(self):
        await (self.members["bank"].subscribe if "away" in self.is_on else self.members["bank"].unsubscribe)(CHANNEL)
        self.is_on ^= {"away"}

    async def toggle_discovery(self):
        if "discovery" in self.is_on:
            assert await self.tax.extension("discovery").find_members() == {*NAMES, "mason"}
            await self.gateway.extension("discovery").disable()
        else:
            await self.gateway.enable("discovery")
        self.is_on ^= {"discovery"}

    async def toggle_alliance(self):
        if "no agent" in self.is_on:
            await self.members["guild"].enable(Alliance, {"inner": "guildhall"})
        else:
            await self.members["guild"].extension(Alliance).disable()
        self.is_on ^= {"no agent"}

    async def finish(self):
        if "no agent" in self.is_on:
            await self.toggle_alliance()
        for _ in range(len(self.tasks) + 1):
            await self.release()
            await settle()
        assert all(task.done() for task in self.tasks), "a call still waits"
        await asyncio.gather(*self.tasks)

    async def inbox(self, member):
        """Each message's content, or for a bounce its content and its reason."""
        got = []
        for message in await drain(member):
            assert not message.flags
            letter = self.ally.read(message) if member is self.ally.member else message
            is_bounce = isinstance(message, Bounce) or not isinstance(letter, Letter | type(message))
            got.append((json.loads(letter.body), letter.reason if is_bounce else None))
        return got

    async def check(self):
        sent = {n: facts for n, facts in self.sent.items() if facts}
        assert sorted(n for n, *_ in self.decided) == sorted(sent), "a message was lost or repeated"
        expected = {name: [] for name in ("tax", "firm", "bank", "mason")}
        for n, id, reason, stack in self.decided:
            sender, valid = sent[n]
            content = {"n": n, "valid": valid, "secret": "PLAIN"}
            if reason is None or "deadline" not in reason:
                assert (reason is not None) == ("validation" in stack and not valid)
            if reason is None and "transformation" in stack:
                content["by"] = int(stack["transformation"].source.split(b"`")[1])
            for name in [sender] if reason else set(expected) - {sender}:
                expected[name].append((content, reason))
            carried = [
                s.outgoing.message if type(s) is Data else s.item for s in self.wire if type(s) in (Data, Deliver)
            ]
            bodies = [getattr(each, "message", each).content.value.body for each in carried if each.id.value == id]
            assert {b"PLAIN" in body for body in bodies} == {"encryption" not in stack}
        for sender in expected:
            own = [n for n, *_ in self.decided if sent[n][0] == sender]
            assert own == [n for n in sent if sent[n][0] == sender], "a sender's order was changed"
        for name, member in {**self.members, "mason": self.ally.member}.items():
            if name == "bank":  # It was not always there.
                remaining = iter(expected[name])
                assert all(each in remaining for each in await self.inbox(member))
            elif name != "guild":
                assert await self.inbox(member) == expected[name], name
        history = await self.tax.extension("audit", on=CHANNEL).page(limit=1000)
        assert [(e.id, e.reason) for e in history] == [(id, why) for _, id, why, on in self.decided if "audit" in on]


async def play(steps):
    clock, world = ManualClock(), World()
    with pytest.MonkeyPatch.context() as patch:
        async with hosted(clock=clock) as gateway:
            await world.open(gateway, clock, patch)
            for step in steps:
                await world.take(*step)
            await world.finish()
            await world.check()


OVERLAP = [("send", "firm", True, True), ("toggle", "encryption"), ("send", "tax", True, False), ("release",)]


@seed(0)
@settings(max_examples=60, deadline=None, database=None, phases=[Phase.explicit, Phase.generate, Phase.shrink])
@given(st.lists(STEPS, min_size=15, max_size=50))
@example(OVERLAP)
def test_switching_under_traffic(steps):
    asyncio.run(play(steps))


@everywhere
@only("reloaded", "broker", why="the test above has many more runs")
@pytest.mark.parametrize("number", range(2))
async def test_switching_under_traffic_with_a_file_or_a_broker(number):
    dice = random.Random(number)
    sends = [("send", name, dice.random() < 0.7, dice.random() < 0.3) for name in ["tax", "firm", "bank", "mason"] * 5]
    switches = [(verb, name) for verb in ("toggle", "toggle", "configure") for name in ON_CHANNEL]
    others = [(verb,) for verb in ["release", "expire", "come_or_go", "toggle_discovery", "toggle_alliance"] * 2]
    await play(dice.sample([*sends, *switches, *others], 45))


def test_a_switch_that_waits_for_nobody_is_caught(monkeypatch):
    monkeypatch.setattr(Switchboard, "is_ready", lambda self: self.next is not None)
    with pytest.raises((AssertionError, KeyError)):
        asyncio.run(play(OVERLAP))
