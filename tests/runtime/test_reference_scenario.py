"""Members 1, 2 and 3 subscribe to c1, and 2 and 3 to c2. 1 sends on c1, 2 transfers it to c2, and 3 receives both."""

import pytest
from runtime.hosting import channel, drain, everywhere, hosted

from geeg import Oracle, universe
from geeg.core.protocol import Core
from geeg.spec.gateway import Channel, Channels, Content, Gates, Id, Member, Message
from geeg.spec.language.state import model_of

PASS = Oracle(None)
M1, M2, M3 = MEMBERS = Member("1"), Member("2"), Member("3")
C1, C2 = Channel("c1"), Channel("c2")
SUBSCRIBERS = {C1: [M1, M2, M3], C2: [M2, M3]}
TEXT = Content("return")
FIRST, SECOND = Message(Id("first"), M1, C1, TEXT), Message(Id("second"), M2, C2, TEXT)


@pytest.fixture(autouse=True)
def sorts():
    with universe({Member: MEMBERS, Channel: [C1, C2], Id: [FIRST.id, SECOND.id]}):
        yield


def test_at_the_gates_level():
    gates = Gates()
    gates.send(M1, C1, FIRST.id, TEXT, PASS, None)
    gates.distribute(*gates.gate_in[M1], TEXT, frozenset({M2, M3}))
    gates.transfer(M2, FIRST, C2, SECOND.id, PASS, PASS, None)
    gates.distribute(*gates.gate_in[M2], TEXT, frozenset({M3}))
    assert gates.gate_out == {M1: set(), M2: set(), M3: {FIRST, SECOND}}
    assert [gates.receive(M3, message, PASS, None) for message in (FIRST, SECOND)] == [FIRST, SECOND]
    assert not any(gates.gate_in.values()) and not any(gates.gate_out.values())


def test_at_the_channel_level():
    channels = Channels()
    for member in MEMBERS:
        channels.register(member)
    for name, subscribers in SUBSCRIBERS.items():
        channels.create(subscribers[0], name)
        for member in subscribers:
            channels.subscribe(member, name)
    channels.send(M1, C1, FIRST.id, TEXT, PASS)
    channels.distribute(M1, C1, None)
    channels.transfer(M2, C1, C2, SECOND.id, PASS, PASS)
    channels.distribute(M2, C2, None)
    assert [channels.receive(M3, name, PASS) for name in (C1, C2)] == [FIRST, SECOND]
    assert not any(channels.gate_in.values()) and not any(channels.gate_out.values())


def test_on_the_core_network():
    core = Core()

    def deliver_everything():
        while list(core.wire):
            for action in model_of(Core).actions:
                for drawn in list(action.draws(core))[:1] if action.draws else ():
                    action.function(core, *drawn, *[PASS] * (len(action.parameters) - action.drawn))

    for member in MEMBERS:
        core.register(member)
    deliver_everything()
    for name, subscribers in SUBSCRIBERS.items():
        core.create(subscribers[0], name)
        deliver_everything()
        for member in subscribers:
            core.subscribe(member, name)
    deliver_everything()
    core.send(M1, C1, FIRST.id, TEXT, PASS)
    deliver_everything()
    core.transfer(M2, C2, SECOND.id, PASS, PASS)
    deliver_everything()
    assert [core.receive(M3, PASS), core.receive(M3, PASS)] == [FIRST, SECOND]
    assert not any(node.inbox for node in core.members.values())


@everywhere
async def test_on_a_gateway():
    async with hosted() as gateway:
        one, two, three = [await gateway.register(name) for name in "123"]
        await channel("c1", one, two, three)
        await channel("c2", two, three)
        first = await one.send("c1", b"return")
        second = await two.transfer("c2")
        got = [(message.id, message.sender, message.channel, message.body) for message in await drain(three)]
        assert got == [(first, "1", "c1", b"return"), (second, "2", "c2", b"return")]
        assert await drain(one) == await drain(two) == []
