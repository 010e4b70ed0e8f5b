"""What a message costs under an extension that spans channels, with few open cases and with many.

Each case takes two messages, on channels with different owners. The contenders are all set up first and then take
turns, and each is given its best round, in processor time. Run it with `python benchmarks/cases.py [NAME...]`; it exits
with 1 if a message costs over twice as much with many as with few.
"""

import argparse
import asyncio
import sys
import time
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from processes import add_names, add_rounds

from geeg import Gateway, Net
from geeg.core.runtime import Member
from geeg.extensions import DAY, order, punctuality, tracking
from geeg.extensions.punctuality import Messages, Reply

FEW, MOST_SLOWDOWN = 10, 2.0
REQUESTS, REPLIES, EARLY = "requests", "replies", "early replies"


class Contender(NamedTuple):
    """To time another extension, add one to `CONTENDERS`."""

    name: str
    coordinate: Callable[[Member, dict[str, Member]], Awaitable[object]]
    """Is given the coordinator, and each channel with its owner."""
    holds: bool = False
    """Whether each of the other cases is an early reply that is held, and not a request that is unanswered."""


async def _order(clerk: Member, owners: dict[str, Member]) -> None:
    net = Net({REQUESTS: ("start", "asked"), REPLIES: ("asked", "end")}, initial="start")
    await order.coordinate(clerk, owners, net, [order.Step(REPLIES, REPLIES), order.Step(REPLIES, EARLY)], deadline=DAY)


async def _punctuality(clerk: Member, owners: dict[str, Member], *, bounce: bool = False) -> None:
    rule = Reply("reply", Messages(REQUESTS), Messages(REPLIES), within=DAY, bounce=bounce)
    await punctuality.coordinate(clerk, owners, [rule])


async def _all(clerk: Member, owners: dict[str, Member]) -> None:
    await _punctuality(clerk, owners)
    await _order(clerk, owners)
    await tracking.coordinate(clerk, owners)


CONTENDERS = [
    Contender("order", _order),
    Contender("order-held", _order, holds=True),
    Contender("punctuality", _punctuality),
    Contender("punctuality-bounce", partial(_punctuality, bounce=True)),
    Contender("tracking", tracking.coordinate),
    Contender("all-three", _all),
]


class Office:
    """A gateway with some cases that stay open."""

    async def open(self, gateway: Gateway, contender: Contender, cases: int) -> "Office":
        clerk, self.asker, self.answerer = [await gateway.register(name) for name in ("clerk", "asker", "answerer")]
        self.owners, self.names = {REQUESTS: self.asker, REPLIES: self.answerer, EARLY: clerk}, map(str, count())
        for channel, owner in self.owners.items():
            await owner.create(channel)
            await self.asker.subscribe(channel)
            await self.answerer.subscribe(channel)
        if not contender.holds:
            await contender.coordinate(clerk, self.owners)
            for done in range(0, cases, 500):
                await asyncio.gather(*(self.carry(REQUESTS, next(self.names)) for _ in range(min(500, cases - done))))
            return self

        async def newcomer(number: int) -> Member:
            member = await gateway.register(f"early {number}")
            await member.subscribe(EARLY)
            return member

        # Each held message needs a subscriber of its own. They have a channel apart, or fan-out would be timed.
        crowd = await asyncio.gather(*map(newcomer, range(cases)))
        await contender.coordinate(clerk, self.owners)
        await asyncio.gather(*(member.send(EARLY, b"", {"case": next(self.names)}) for member in crowd))
        return self

    async def carry(self, channel: str, case: str) -> None:
        sender, receiver = (self.asker, self.answerer) if channel == REQUESTS else (self.answerer, self.asker)
        await sender.send(channel, b"body", {"case": case})
        message = await receiver.receive()
        assert message.sender == sender.name, message
        await message.ack()

    async def timed(self, cases: int) -> float:
        """Seconds for each message, as whole cases come and go."""
        start = time.process_time()
        for _ in range(cases):
            await self.carry(REQUESTS, case := next(self.names))
            await self.carry(REPLIES, case)
        return (time.process_time() - start) / (2 * cases)


async def compared(contender: Contender, folder: Path | None, options: argparse.Namespace) -> list[float]:
    async with AsyncExitStack() as stack:
        offices = []
        for cases in (FEW, options.cases):
            gateway = await stack.enter_async_context(Gateway.open(folder / f"{cases}.db" if folder else ":memory:"))
            offices.append(await Office().open(gateway, contender, cases))
        rounds = [[await office.timed(options.messages // 2) for office in offices] for _ in range(options.rounds)]
    return [min(times) for times in zip(*rounds, strict=True)]


def main() -> int:
    names = [contender.name for contender in CONTENDERS]
    parser = argparse.ArgumentParser(description=__doc__)
    add_names(parser, "contender", names)
    parser.add_argument("--cases", type=int, default=10_000)
    parser.add_argument("--messages", type=int, default=400)
    add_rounds(parser, 5)
    options, worst = parser.parse_args(), 0.0

    print(f"| Extension | Gateway | With {FEW} cases | With {options.cases:,} | Ratio |\n|---|---|---|---|---|")
    for contender in (each for each in CONTENDERS if each.name in options.names):
        for kind in ("memory", "file"):
            with TemporaryDirectory() as folder:
                few, many = asyncio.run(compared(contender, Path(folder) if kind == "file" else None, options))
            worst = max(worst, many / few)
            print(
                f"| {contender.name} | {kind} | {few * 1e6:.0f} µs | {many * 1e6:.0f} µs | {many / few:.2f} |",
                flush=True,
            )
    print(f"\nThe worst ratio: {worst:.2f} (target: {MOST_SLOWDOWN} or less)")
    return 0 if worst <= MOST_SLOWDOWN else 1


if __name__ == "__main__":
    sys.exit(main())
