"""A random workload on a gateway is a run of the `Core` network, and the channel spec allows what its users saw."""

import asyncio
import random
from collections import Counter
from contextlib import suppress
from functools import wraps
from itertools import product
from typing import NamedTuple

import pytest
from runtime.hosting import Switch, hosted, settle

from geeg import Bounce, Oracle, Refusal, Refused, universe
from geeg.core.protocol import Administrator, Core, MemberNode
from geeg.core.runtime.post import Post
from geeg.spec import gateway as spec
from geeg.spec.gateway import Channel, Channels, Hold, Id, Member, Reject
from geeg.spec.language.primitives import every
from geeg.spec.language.state import model_of

MEMBERS, CHANNELS, MAX_INBOX = ["a", "b", "c", "d"], ["x", "y"], 3
STEPS = {action.name: action for action in model_of(Core).actions}
CALLS = {"send": 12, "receive": 10, "ack": 10, "transfer": 2, "subscribe": 8, "unsubscribe": 1, "create": 2}
CALLS |= {"destroy": 1, "register": 3, "leave": 0.5, "cancel": 2, "hooks": 2, "evict": 3}


class Step(NamedTuple):
    name: str
    me: Member | None
    arguments: list
    result: object


def record(patch):
    """Note each step that a node completes, with each hook's answer at the time."""
    steps, running = [], []

    def recording(function):
        @wraps(function)
        def take(node, *arguments):
            running.append(function)
            try:
                result = function(node, *arguments)
            finally:
                running.pop()
            if not running:  # The send within a transfer is no step of its own.
                fixed = [Oracle(value.answer) if isinstance(value, Switch) else value for value in arguments]
                steps.append(Step(function.__name__, node.me, fixed, result))
            return result

        return take

    for name, action in STEPS.items():
        patch.setattr(Administrator if hasattr(Administrator, name) else MemberNode, name, recording(action.origin))
    return steps


class Workload:
    """Concurrent calls, cancellations and changes of the hooks' answers, with what the callers saw."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.hooks = {"admit": Switch(), "relay": Switch(), "pre_deliver": Switch()}
        self.calls = {**CALLS, "hooks": CALLS["hooks"] * (seed % 2)}
        self.started, self.unacknowledged, self.tasks = 0, [], []
        self.sent, self.transferred, self.received = {}, set(), {name: [] for name in MEMBERS}

    async def run(self):
        async with hosted(self.hooks, max_inbox=MAX_INBOX) as self.gateway:
            self.host = self.gateway._host
            for verb in self.random.choices(list(self.calls), self.calls.values(), k=400):
                call = self.call(verb, self.random.choice(MEMBERS), self.random.choice(CHANNELS))
                self.tasks.append(asyncio.create_task(call))
                for _ in range(self.random.choice([0, 0, 1, 3])):
                    await asyncio.sleep(0)
            await settle()
            await self.finish()

    async def call(self, verb, name, channel):
        with suppress(Refusal):
            if verb == "register":
                await self.gateway.register(name)
            elif verb == "hooks":
                self.hooks["relay"].answer = self.random.choice([None, None, Hold(), Reject("relay")])
                for hook in "admit", "pre_deliver":
                    self.hooks[hook].answer = self.random.choice([None] * 5 + [Reject(hook)])
                self.host.resume()
            elif verb == "cancel":
                self.random.choice([task for task in self.tasks if not task.done()]).cancel()
            elif verb == "ack":
                await self.acknowledge(self.random.choice([1, 3]))
            else:
                await self.act(verb, await self.gateway.member(name), channel)
        if self.calls["hooks"] == 0:
            assert all(len(s.node.inbox) + len(s.unacknowledged) <= MAX_INBOX for s in self.host.seats.values())

    async def act(self, verb, member, channel):
        if verb == "send":
            self.started += 1
            body = b"%04d" % self.started
            self.sent[await member.send(channel, body)] = body
        elif verb == "receive":
            self.unacknowledged.append(message := await member.receive())
            self.received[member.name].append(message)
        elif verb == "transfer":
            self.transferred.add(await member.transfer(channel))
        elif verb == "evict":
            await member.evict(channel, self.random.choice(MEMBERS))
        elif verb == "leave":
            for name in CHANNELS:
                with suppress(Refusal):
                    await member.unsubscribe(name)
            await member.unregister()
        else:
            await getattr(member, verb)(channel)

    async def acknowledge(self, count):
        for _ in range(min(count, len(self.unacknowledged))):
            await self.unacknowledged.pop(self.random.randrange(len(self.unacknowledged))).ack()

    async def finish(self):
        """Once everything is let through and read, only calls that need a message may still wait."""
        for hook in self.hooks.values():
            hook.answer = None
        self.host.resume()
        seats = self.host.seats.values()
        while True:
            await settle()
            if not self.unacknowledged and not any(seat.node.inbox for seat in seats):
                break
            await self.acknowledge(len(self.unacknowledged))
            for seat in list(seats):
                member = await self.gateway.member(seat.name)
                while seat.node.inbox:
                    await self.act("receive", member, None)
        pending = [task for task in self.tasks if task.cancel()]
        assert len(pending) == sum(len(seat.for_item) for seat in seats)
        results = await asyncio.gather(*self.tasks, return_exceptions=True)
        assert [result for result in results if isinstance(result, Exception)] == []


def follow(channels, core, step):
    """Take the abstract step, if any, that stands for the concrete one about to be taken."""
    name, me, arguments, _ = step
    source, signal, answer = [*arguments, None, None, None][:3]
    match name:
        case "on_register" if answer() is None:
            channels.register(source)
        case "on_unregister":
            channels.unregister(source)
        case "on_create" if signal.channel not in channels.owner:
            channels.create(source, signal.channel)
        case "on_release":
            channels.release(signal.channel)
        case "on_join" if signal.channel in channels.open and answer() is None:
            channels.subscribe(signal.member, signal.channel)
        case "on_unsubscribe" if channels.must_unsubscribe(source, signal.channel):
            channels.unsubscribe(source, signal.channel)
        case "on_data" if (source, signal.channel) in channels.evicted:
            channels.bounce(source, signal.channel, spec.EVICTED)
        case "on_data" if signal.channel not in channels.open:
            channels.bounce(source, signal.channel, None)
        case "on_data" if answer() is not None:
            channels.bounce(source, signal.channel, answer())
        case "on_data":
            channels.distribute(source, signal.channel, None)
        case "destroy" | "evict" | "send":
            getattr(channels, name)(me, *arguments)
        case "receive" | "transfer":
            result = getattr(channels, name)(me, core.members[me].inbox[0].channel, *arguments)
            assert result == step.result


async def check(seed):
    workload = Workload(seed)
    with pytest.MonkeyPatch.context() as patch:
        steps = record(patch)
        await workload.run()

    ids = [Id(id) for id in (*workload.sent, *workload.transferred)]
    with universe({Member: map(Member, MEMBERS), Channel: map(Channel, CHANNELS), Id: ids or 1}):
        core, channels = Core(), Channels()
        for step in steps:
            follow(channels, core, step)
            address = [] if step.me is None else [step.me]
            assert STEPS[step.name].function(core, *address, *step.arguments) == step.result
        for claim in model_of(Channels).invariants:
            for values in product(*(every(parameter.type) for parameter in claim.parameters)):
                assert claim.function(channels, *values), claim.name

        assert not list(core.wire) and core.administrator == workload.host.administrator
        for member, node in core.members.items():
            assert node == (workload.host.seats[member].node if member in workload.host.seats else MemberNode(member))

    assert not any(channels.gate_in.values()) and not any(channels.gate_out.values())
    assert set(channels.sent) == set(ids), "exactly the calls that returned sent a message"
    messages = [sending.outgoing.message for sending in channels.sent.values()]
    for (member, channel), items in channels.received.items():
        seen = [message for message in workload.received[member.value] if message.channel == channel.value]
        read = {step.result.id for step in steps if step.name == "receive" and step.me == member}
        assert [(m.id, isinstance(m, Bounce)) for m in seen] == [
            (item.id.value, isinstance(item, spec.Bounce)) for item in items if item.id in read
        ]
        assert all(m.body == workload.sent[m.id] for m in seen if m.id not in workload.transferred)
        order = [workload.sent.get(m.id.value) for m in messages if (m.sender, m.channel) == (member, channel)]
        assert list(filter(None, order)) == sorted(filter(None, order)), "sends go in the order of their start"
    return Counter(step.name for step in steps) + Counter(type(o.item) for o in channels.settled.values())


async def test_random_workloads_replay_and_meet_the_guarantees():
    seen = Counter()
    for seed in range(40):
        seen += await check(seed)
    assert all(seen[kind] >= 5 for kind in (*STEPS, spec.Message, spec.Bounce)), seen


async def test_a_host_that_lets_a_signal_pass_a_held_one_is_caught(monkeypatch):
    run = Post.run

    def overtaking(post):
        held, post.held = post.held, {}
        run(post)
        post.held |= held

    monkeypatch.setattr(Post, "run", overtaking)
    with pytest.raises(Refused):
        for seed in range(1, 40, 2):
            await check(seed)
