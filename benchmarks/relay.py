"""How fast the in-memory gateway relays 256-byte bodies to 3 subscribers, beside bare `asyncio.Queue`s.

Every contender has one sending task and three receiving tasks, and queues as long as the gateway's inboxes. The
gateway's time includes send, receive and ack. The contenders take turns, and each is given its best round, in
processor time. Run it with `python benchmarks/relay.py`; it exits with 1 if a target is missed.
"""

import argparse
import asyncio
import sys
import time
from collections.abc import Awaitable, Callable, Coroutine
from functools import partial
from typing import Any

from geeg import Gateway
from geeg.core.runtime import Member
from geeg.core.runtime.limits import Limits

BODY = bytes(256)
SUBSCRIBERS = 3


async def timed(*work: Awaitable[None], clock: Callable[[], float] = time.process_time) -> float:
    start = clock()
    await asyncio.gather(*work)
    return clock() - start


def queue() -> asyncio.Queue[bytes]:
    return asyncio.Queue(Limits.max_inbox)


async def drain(inbox: asyncio.Queue[bytes], messages: int) -> None:
    for _ in range(messages):
        await inbox.get()


async def direct_queues(messages: int) -> float:
    """The fastest plain way: the sender puts straight into each subscriber's queue."""
    inboxes = [queue() for _ in range(SUBSCRIBERS)]

    async def send() -> None:
        for _ in range(messages):
            for inbox in inboxes:
                await inbox.put(BODY)

    return await timed(send(), *(drain(inbox, messages) for inbox in inboxes))


async def relayed_queues(messages: int) -> float:
    """The same relay as the gateway's: to an owner, who passes each message on."""
    owner, inboxes = queue(), [queue() for _ in range(SUBSCRIBERS)]

    async def send() -> None:
        for _ in range(messages):
            await owner.put(BODY)

    async def relay() -> None:
        for _ in range(messages):
            body = await owner.get()
            for inbox in inboxes:
                await inbox.put(body)

    return await timed(send(), relay(), *(drain(inbox, messages) for inbox in inboxes))


async def gateway(messages: int, *, size: int) -> float:
    """Among `size` members, each of which owns a channel that it and the sender are subscribed to."""
    async with Gateway.open(":memory:") as gateway:
        sender, *others = [await gateway.register(f"member {n}") for n in range(size)]
        for n, member in enumerate([sender, *others]):
            await member.create(f"channel {n}")
            for subscriber in {member, sender}:
                await subscriber.subscribe(f"channel {n}")
        for member in others[:SUBSCRIBERS]:
            await member.subscribe("channel 0")

        async def send() -> None:
            for _ in range(messages):
                await sender.send("channel 0", BODY)

        async def receive(member: Member) -> None:
            for _ in range(messages):
                message = await member.receive()
                await message.ack()

        return await timed(send(), *map(receive, others[:SUBSCRIBERS]))


CONTENDERS: dict[str, Callable[[int], Coroutine[Any, Any, float]]] = {
    "queues, direct": direct_queues,
    "queues, relayed": relayed_queues,
    "gateway of 10": partial(gateway, size=10),
    "gateway of 10,000": partial(gateway, size=10_000),
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=30_000)
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()

    rounds = [[asyncio.run(run(options.messages)) for run in CONTENDERS.values()] for _ in range(options.rounds)]
    direct, relayed, small, large = costs = [min(times) / options.messages for times in zip(*rounds, strict=True)]
    for name, cost in zip(CONTENDERS, costs, strict=True):
        print(f"{name:20}{1 / cost:12,.0f} messages/s{cost * 1e6:8.2f} µs each")
    print(f"rate against relayed queues: {relayed / small:.3f} (target: 0.1 or more)")
    print(f"rate against direct queues:  {direct / small:.3f} (target: 0.1 or more)")
    print(f"cost at 10,000 against 10:   {large / small:.3f} (target: 1, give or take 0.1 of noise)")
    return 0 if min(direct, relayed) / small >= 0.1 and large / small <= 1.1 else 1


if __name__ == "__main__":
    sys.exit(main())
