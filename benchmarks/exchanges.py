"""Topic matching and binding with 1,000 and with 100,000 bindings, on the trie alone and through a gateway in memory.

Each key matches three bindings. There is a queue for every 10 bindings, and keys are spread over all the bindings.
The two sizes take turns, in processor time, and each is given its best round. Run it with
`python benchmarks/exchanges.py`; it exits with 1 if matching at the larger size takes over twice as long.
"""

import asyncio
import gc
import random
import sys
import time
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack

from geeg import Gateway
from geeg.extensions.exchanges import Client, Exchanges, Queue
from geeg.extensions.exchanges.topics import Trie

SIZES = (1_000, 100_000)
ROUNDS, CALLS = 9, 2_000
MOST_SLOWDOWN = 2.0

Work = Callable[[], Awaitable[None]]
"""It makes CALLS calls."""


def patterns(size: int) -> list[str]:
    """In fours, of which a key matches the first three."""
    shapes = ("r{0}.f{1}.filed.vat", "r{0}.f{1}.*.vat", "*.f{1}.#", "r{0}.f{1}.#.paid")
    return [shape.format(firm % 50, firm) for firm in range(size // 4) for shape in shapes]


def firms(size: int) -> list[int]:
    return random.choices(range(size // 4), k=CALLS)


def key_of(firm: int) -> str:
    return f"r{firm % 50}.f{firm}.filed.vat"


async def on_a_trie(size: int, stack: AsyncExitStack) -> dict[str, Work]:
    trie = Trie[int]()
    for number, pattern in enumerate(patterns(size)):
        trie.add(pattern, number)

    async def match() -> None:
        for firm in firms(size):
            assert len(trie.find(key_of(firm))) == 3

    async def bind() -> None:
        for firm in firms(size):
            trie.add(pattern := f"{key_of(firm)}.late.*", 0)
            trie.remove(pattern, 0)

    return {"match": match, "bind and unbind": bind}


async def in_a_gateway(size: int, stack: AsyncExitStack) -> dict[str, Work]:
    gateway = await stack.enter_async_context(Gateway.open(":memory:"))
    owner = await gateway.register("owner")
    await owner.create("bus")
    await owner.enable(Exchanges, on="bus")
    client = await Client.join(owner, "bus")
    queues = [await Queue.declare(await gateway.register(f"queue {n}"), "bus") for n in range(size // 10)]
    for number, pattern in enumerate(patterns(size)):
        await queues[number % len(queues)].bind("amq.topic", pattern)

    async def match() -> None:
        for firm in firms(size):
            await client.publish("amq.topic", key_of(firm), b"")
            for number in range(4 * firm, 4 * firm + 3):
                await (await queues[number % len(queues)].receive()).ack()

    async def bind() -> None:
        """A message after each change makes the index follow it."""
        for firm in firms(size):
            for change in (queues[0].bind, queues[0].unbind):
                await change("amq.topic", f"{key_of(firm)}.late.*")
                await client.publish("amq.topic", "", b"", mandatory=False)

    return {"match": match, "bind and unbind": bind}


async def main() -> int:
    random.seed(0)
    worst = 0.0
    print(f"{'microseconds':32}{SIZES[0]:>10,}{SIZES[1]:>10,}{'ratio':>8}")
    for name, build in {"trie": on_a_trie, "gateway": in_a_gateway}.items():
        async with AsyncExitStack() as stack:
            works = [await build(size, stack) for size in SIZES]
            gc.collect()
            for task in works[0]:
                best = [float("inf")] * len(SIZES)
                for _ in range(ROUNDS):
                    for place, work in enumerate(works):
                        start = time.process_time()
                        await work[task]()
                        best[place] = min(best[place], (time.process_time() - start) / CALLS * 1e6)
                print(f"{f'{name}: {task}':32}{best[0]:10.2f}{best[1]:10.2f}{best[1] / best[0]:8.2f}")
                worst = max(worst, best[1] / best[0] if task == "match" else 0)
    return int(worst > MOST_SLOWDOWN)


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
