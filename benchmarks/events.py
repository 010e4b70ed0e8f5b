"""The event service through its own interface: microseconds of processor time for each call, in both forms.

Each subscription is one equality on 1,000 symbols and a range, at one member. In the tree, the publisher is two links
away. `notify` includes routing the event and the callbacks for its matches. `first notify` is for the first
2,000 events, which also pay for drawing each symbol's bit sets at each server and at the mailbox. Run it with
`python benchmarks/events.py [--file] [SUBSCRIPTIONS...]`.
"""

import argparse
import asyncio
import random
import tempfile
import time
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from statistics import median
from typing import Any

from geeg import Gateway
from geeg.extensions import events

SPACE = events.EventSpace(symbol=str, price=float)
SYMBOLS, EVENTS, ROUNDS, AT_ONCE = 1000, 2000, 6, 200


async def timed(call: Callable[[Any], Awaitable[Any]], items: Sequence[Any]) -> tuple[float, list[Any]]:
    began, results = time.process_time(), []
    for start in range(0, len(items), AT_ONCE):
        results += await asyncio.gather(*map(call, items[start : start + AT_ONCE]))
    return time.process_time() - began, results


async def measure(address: str, form: str, count: int) -> str:
    chance = random.Random(0)
    wanted = [(chance.randrange(SYMBOLS), chance.uniform(0, 99)) for _ in range(count)]
    points = [(chance.randrange(SYMBOLS), chance.uniform(0, 100)) for _ in range(EVENTS)]
    lows: dict[int, list[float]] = {}
    for symbol, low in wanted:
        lows.setdefault(symbol, []).append(low)
    due = sum(low <= price < low + 1 for symbol, price in points for low in lows.get(symbol, ()))

    async with Gateway.open(address) as gateway:
        hub, ann, bob = [await gateway.register(name) for name in ("hub", "ann", "bob")]
        if form == "central":
            await events.serve(hub, "root", SPACE)
        else:
            await events.serve_broker(hub, "root", SPACE, children=["west", "east"])
            for side in ("west", "east"):
                await events.serve_broker(hub, side, SPACE, parent="root")
        reader = await events.connect(ann, "root" if form == "central" else "west")
        writer = await events.connect(bob, "root" if form == "central" else "east")
        got: list[events.Notification] = []
        filters = [f'symbol = "S{symbol}" and price >= {low} and price < {low + 1}' for symbol, low in wanted]
        subscribing, subscriptions = await timed(lambda filter: reader.subscribe(filter, got.append), filters)

        last = await reader.subscribe('symbol = "last"')

        async def notifying() -> float:
            got.clear()
            began = time.process_time()
            await timed(writer.notify, [{"symbol": f"S{symbol}", "price": price} for symbol, price in points])
            await writer.notify({"symbol": "last"})
            await anext(last)
            while len(got) < due:
                await asyncio.sleep(0.001)
            assert len(got) == due
            return time.process_time() - began

        first, *later = [await notifying() for _ in range(ROUNDS)]
        leaving, _ = await timed(reader.unsubscribe, some := subscriptions[:EVENTS])
    costs = (subscribing / count, first / EVENTS, median(later) / EVENTS, leaving / len(some))
    return " | ".join([f"| {form}", f"{count:,}", *(f"{cost * 1e6:,.0f}" for cost in costs), f"{due / EVENTS:.2f} |"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("counts", nargs="*", type=int, default=[1000, 100_000])
    parser.add_argument("--file", action="store_true", help="on SQLite, and not in memory")
    options = parser.parse_args()
    print("| Form | Subscriptions | subscribe | first notify | notify | unsubscribe | Matches |\n" + "|---" * 7 + "|")
    for count in options.counts:
        for form in ("central", "tree"):
            with tempfile.TemporaryDirectory() as folder:
                address = str(Path(folder) / "events.db") if options.file else ":memory:"
                print(asyncio.run(measure(address, form, count)), flush=True)


if __name__ == "__main__":
    main()
