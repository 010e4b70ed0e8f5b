"""A gateway on a file, through its Python calls and the operator's commands."""

import asyncio
import json
from collections.abc import Iterable

import geeg
from growth_cases import case, command, timed

BODY = bytes(256)


async def joined(gateway: "geeg.Gateway", names: Iterable[str] = ("owner", "sender")) -> list:
    """The first owns `channel`, and all subscribe to it."""
    members = await asyncio.gather(*map(gateway.register, names))
    await members[0].create("channel")
    await asyncio.gather(*(member.subscribe("channel") for member in members))
    return members


async def send(member, count: int, body: bytes = BODY, is_keyed: bool = False) -> None:
    for first in range(0, count, 500):
        keys = (str(n) if is_keyed else None for n in range(first, min(first + 500, count)))
        await asyncio.gather(*(member.send("channel", body, key=key) for key in keys))


async def drain(member, count: int) -> None:
    for first in range(0, count, 500):
        await asyncio.gather(*[(await member.receive()).ack() for _ in range(min(500, count - first))])


def operate(*words: str) -> str:
    return command(f"`geeg {words[0]}`", *words, "-g", "gateway.db", "--json")


@case(300, "members of a channel")
async def members(size: int) -> None:
    async with geeg.Gateway.open("gateway.db", record="gateway.log") as gateway:
        with timed("register and subscribe them"):
            owner, *others = await joined(gateway, (f"member {n}" for n in range(size)))
        with timed("send them all 5 messages"):
            await send(owner, 5)
            await asyncio.gather(*(drain(member, 5) for member in others))
        with timed("one leaves and comes back, 20 times"):
            for _ in range(20):
                await others[0].unsubscribe("channel")
                await others[0].subscribe("channel")
    assert len(operate("members")) > size
    with timed("open it, destroy the channel and unregister them"):
        async with geeg.Gateway.open("gateway.db", record="gateway.log") as gateway:
            await (await gateway.member(owner.name)).destroy("channel")
            await asyncio.gather(*[(await gateway.member(member.name)).unregister() for member in others])
    with timed("`conform`"):
        assert geeg.conform("gateway.log").verdict == "tested"


@case(200, "channels between two members")
async def channels(size: int) -> None:
    names = [f"channel {n}" for n in range(size)]
    async with geeg.Gateway.open("gateway.db", record="gateway.log") as gateway:
        owner, sender = await joined(gateway)
        with timed("create them and subscribe"):
            for call in owner.create, owner.subscribe, sender.subscribe:
                await asyncio.gather(*map(call, names))
        with timed("carry a message on each"):
            await asyncio.gather(*(sender.send(name, BODY) for name in names))
            await drain(owner, size)
        with timed("carry 50 on one, one at a time"):
            for _ in range(50):
                await send(sender, 1)
                await drain(owner, 1)
    assert len(operate("channels")) > size
    with timed("open it and destroy them"):
        async with geeg.Gateway.open("gateway.db", record="gateway.log") as gateway:
            await asyncio.gather(*map((await gateway.member("owner")).destroy, names))
    with timed("`conform`"):
        assert geeg.conform("gateway.log").verdict == "tested"


async def through_a_file(count: int, body: bytes) -> None:
    async with geeg.Gateway.open("gateway.db") as gateway:
        _, sender = await joined(gateway)
        with timed("send them, with keys"):
            await send(sender, count, body, is_keyed=True)
        with timed("back up and restore"):
            await gateway.backup("backup.db")
            geeg.restore("backup.db", "restored.db")
    assert str(count) in operate("backlogs")
    assert len(operate("salvage", "owner")) > count * len(body)
    with timed("open it, and receive them"):
        async with geeg.Gateway.open("gateway.db") as gateway:
            await drain(await gateway.member("owner"), count)


@case(2000, "stored messages")
async def backlog(size: int) -> None:
    await through_a_file(size, BODY)


@case(100, "kB in each of 20 messages")
async def bodies(size: int) -> None:
    await through_a_file(20, b"x" * 1000 * size)


@case(300, "tasks that wait")
async def waiting(size: int) -> None:
    async with geeg.Gateway.open(":memory:", max_inbox=1) as gateway:
        owner, sender, *others = await joined(gateway)
        with timed("to send, for room"):
            await asyncio.gather(*(sender.send("channel", BODY) for _ in range(size)), drain(owner, size))
        with timed("to receive"):
            await asyncio.gather(*(drain(owner, 1) for _ in range(size)), send(sender, size))
        others = [await gateway.register(f"member {n}") for n in range(size)]
        for member in others:
            await member.create(member.name)
            await asyncio.gather(member.subscribe(member.name), owner.subscribe(member.name))
        with timed("to send, each as another member"):
            await asyncio.gather(*(member.send(member.name, BODY) for member in others), drain(owner, size))


@case(100, "bounces")
async def bounces(size: int) -> None:
    async with geeg.Gateway.open("gateway.db") as gateway:
        owner, sender = await joined(gateway)
        validation = await owner.enable("validation", {"language": "JSON_SCHEMA", "source": "false"}, on="channel")
        await send(sender, size, b"1")
        await validation.disable()
    assert len(json.loads(operate("bounces"))) == size
    command("`geeg bounces resend --all`", "bounces", "resend", "--all", "-g", "gateway.db")
