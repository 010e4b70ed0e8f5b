"""A file with a great many unread messages. Each function is run in a process of its own."""

import asyncio
import resource
import sys
import time
from pathlib import Path

from deployment_cases import OUTSTANDING, ROLES, SUBSCRIBERS
from deployment_cases.gateway import Members, gateway
from geeg import Gateway


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


async def fill(folder: Path, messages: int, body: bytes) -> tuple[float, float]:
    """The peak of memory after a tenth of the messages, and after all."""
    async with gateway(ROLES, folder, {}) as party:

        async def send(count: int) -> float:
            async def one_by_one() -> None:
                for _ in numbers:
                    await party.send(body)

            numbers = iter(range(count))
            await asyncio.gather(*(one_by_one() for _ in range(OUTSTANDING)))
            return peak_megabytes()

        return await send(messages // 10), await send(messages - messages // 10)


async def drain(folder: Path, messages: int) -> tuple[float, float]:
    """The seconds from opening the file to having a message, and the peak of memory once one member has read all."""
    start, name = time.perf_counter(), SUBSCRIBERS[0]
    async with Gateway.open(folder / f"{ROLES[0]}.db") as opened:
        member = await opened.member(name)
        first = await member.receive()
        seconds = time.perf_counter() - start
        await first.ack()
        await Members({name: member}, OUTSTANDING).consume(name, messages - 1, lambda body: None)
    return seconds, peak_megabytes()
