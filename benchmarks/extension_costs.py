"""What each extension adds to a message, beside the library calls that it has to make.

One task sends, and three receive and acknowledge, on an in-memory gateway. A cost is the time for each message with
the extension, less that without. It is elapsed time, since some extensions wait for a worker process.
The contenders take turns, and each is given its best round. Run it with
`python benchmarks/extension_costs.py [NAME...]`; it exits with 1 if an extension that does nothing costs over 20%.
"""

import argparse
import asyncio
import pkgutil
import sys
import time
from importlib import import_module

import extension_cases
from extension_cases import Case
from processes import add_names, add_rounds
from relay import BODY, SUBSCRIBERS, timed

from geeg import Gateway
from geeg.core.runtime import Member
from geeg.extensions import Extension, Message

MOST_SLOWDOWN = 1.2


class Idle(Extension[None]):
    """It is asked about every message, and lets it pass."""

    def relay(self, message: Message) -> None:
        return None


async def _nothing(*given: object) -> None:
    pass


PLAIN = Case("No extension", BODY, _nothing)
IDLE = Case("A `relay` that does nothing", BODY, lambda gateway, owner, *rest: owner.enable(Idle, on=rest[-1]))


async def relayed(case: Case, messages: int) -> float:
    async with Gateway.open(":memory:") as gateway:
        owner, sender, *receivers = [await gateway.register(f"member {n}") for n in range(2 + SUBSCRIBERS)]
        await owner.create("channel")
        for member in (sender, *receivers):
            await member.subscribe("channel")
        send = await case.enable(gateway, owner, sender, receivers, "channel")

        async def send_all() -> None:
            for _ in range(messages):
                await (send(case.body) if callable(send) else sender.send("channel", case.body))

        async def receive(member: Member) -> None:
            for _ in range(messages):
                message = await member.receive()
                assert not message.flags, message.flags
                await message.ack()

        async with asyncio.timeout(600):  # A case whose messages bounce would never end.
            return await timed(send_all(), *map(receive, receivers), clock=time.perf_counter) / messages


def bare(case: Case, calls: int) -> float:
    start = time.perf_counter()
    for _ in range(calls if case.bare else 0):
        case.bare()
    return (time.perf_counter() - start) / calls


def main() -> int:
    names = [module.name for module in pkgutil.iter_modules(extension_cases.__path__)]
    parser = argparse.ArgumentParser(description=__doc__)
    add_names(parser, "extension", names)
    parser.add_argument("--messages", type=int, default=5000)
    add_rounds(parser, 7)
    options = parser.parse_args()

    chosen = [case for name in options.names for case in import_module(f"extension_cases.{name}").cases()]
    cases = [PLAIN, IDLE, *chosen]
    rounds = [
        [(asyncio.run(relayed(case, options.messages)), bare(case, options.messages)) for case in cases]
        for _ in range(options.rounds)
    ]
    best = [[min(times) for times in zip(*turns, strict=True)] for turns in zip(*rounds, strict=True)]
    plain, idle = best[0][0], best[1][0]
    print("| Extension | A message takes | It adds | Its library calls alone |\n|---|---|---|---|")
    for case, (whole, library) in zip(cases, best, strict=True):
        added = "" if case is PLAIN else f"{(whole - plain) * 1e6:.1f} µs"
        print(f"| {case.name} | {whole * 1e6:.1f} µs | {added} | {f'{library * 1e6:.1f} µs' if case.bare else ''} |")
    print(f"\nAn extension that does nothing: {idle / plain:.2f} (target: {MOST_SLOWDOWN} or less)")
    return 0 if idle / plain <= MOST_SLOWDOWN else 1


if __name__ == "__main__":
    sys.exit(main())
