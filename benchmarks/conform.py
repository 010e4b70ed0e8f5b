"""How fast `geeg conform` replays logs, how much memory it takes, and what recording costs a gateway.

Each case is the whole command, start-up included, in processor time. It runs at two lengths, to show whether memory
grows. Run it with `python benchmarks/conform.py`; it exits with 1 if a target is missed.
"""

import argparse
import asyncio
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.json import encode

from geeg import Gateway
from geeg.core.runtime.recording import lines

TARGET = 100_000
"""Steps a second."""
GROWTH = 1.1
BODY = bytes(256)


async def relay(address: str | Path, messages: int, subscribers: int, **options: Any) -> float:
    """Gives the processor time."""
    async with Gateway.open(address, **options) as gateway:
        sender, *receivers = members = [await gateway.register(f"member {n}") for n in range(subscribers + 1)]
        await sender.create("filings")
        for member in members:
            await member.subscribe("filings")
        start = time.process_time()
        for _ in range(messages // 100):
            await asyncio.gather(*(sender.send("filings", BODY) for _ in range(100)))
            await asyncio.gather(*[(await member.receive()).ack() for member in receivers for _ in range(100)])
        return time.process_time() - start


def recorded(subscribers: int, has_bodies: bool, folder: Path, steps: int) -> None:
    options = {"record": folder / "gateway.log", "record_bodies": has_bodies}
    asyncio.run(relay(":memory:", steps // (2 + subscribers), subscribers, **options))


def organisations(count: int, batch: int, folder: Path, steps: int) -> None:
    """Each sends to the next through a hub, `batch` messages at a time."""
    names = [f"firm {n}" for n in range(count)]

    def traffic() -> Iterator[tuple[str, lines.Line]]:
        yield from ((name, lines.Start(lines.VERSION, process=name)) for name in ("hub", *names))
        yield from (("hub", lines.Register(name)) for name in ("hub", *names))
        for name, following in zip(names, [*names[1:], names[0]], strict=True):
            yield from (("hub", line) for line in (lines.Create("hub", name), lines.Subscribe(name, name)))
            yield from (("hub", lines.Subscribe(following, name)), ("hub", lines.Tell(name, 1)))
            yield name, lines.Hear("hub", 1)
        for turn in range(1, steps // (3 * batch * count) + 1):
            for name, following in zip(names, [*names[1:], names[0]], strict=True):
                ids = [f"{name}-{turn * batch + n}" for n in range(batch)]
                yield from ((name, lines.Send(name, name, id)) for id in ids)
                yield from ((name, lines.Tell("hub", turn)), ("hub", lines.Hear(name, turn)))
                yield from (("hub", lines.Distribute(name, name, id)) for id in ids)
                yield from (("hub", lines.Tell(following, turn + 1)), (following, lines.Hear("hub", turn + 1)))
                yield from ((following, lines.Receive(following, name, id, name)) for id in ids)

    with ExitStack() as stack:
        files = {name: stack.enter_context(open(folder / f"{name}.log", "wb")) for name in ("hub", *names)}
        for name, line in traffic():
            files[name].write(encode(line) + b"\n")


CASES: dict[str, Callable[[Path, int], None]] = {
    "1 subscriber": partial(recorded, 1, False),
    "3 subscribers": partial(recorded, 3, False),
    "3 subscribers, with bodies": partial(recorded, 3, True),
    "6 organisations, batches of 20": partial(organisations, 6, 20),
    "6 organisations, batches of 1": partial(organisations, 6, 1),
    "100 organisations, batches of 1": partial(organisations, 100, 1),
}


def replayed(write: Callable[[Path, int], None], steps: int) -> tuple[float, float]:
    """Steps a second, and the peak of memory in MB."""
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder), steps)
        command = [sys.executable, "-m", "geeg", "conform", "--json", *Path(folder).glob("*.log")]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            assert process.stdout
            [result] = json.load(process.stdout)["results"]
            usage = os.wait4(process.pid, 0)[2]
    assert result["verdict"] == "tested", result
    return result["conforming"] / (usage.ru_utime + usage.ru_stime), usage.ru_maxrss / 1024


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1_000_000)
    steps, is_missed = parser.parse_args().steps, False
    print(f"{'log':34}{'steps/s':>10}{'MB':>6}{'MB at 1/5':>11}")
    for name, write in CASES.items():
        (_, short), (rate, memory) = replayed(write, steps // 5), replayed(write, steps)
        print(f"{name:34}{rate:10,.0f}{memory:6.0f}{short:11.0f}", flush=True)
        is_missed |= rate < TARGET or memory > GROWTH * short
    print(f"\n{'messages/s to 3 subscribers':34}{'plain':>10}{'recorded':>10}")
    for kind in ("memory", "file"):
        with tempfile.TemporaryDirectory() as folder:
            rates = []
            for log in (None, Path(folder, "gateway.log")):
                address = Path(folder, f"{len(rates)}.db") if kind == "file" else ":memory:"
                rates.append(steps // 50 / asyncio.run(relay(address, steps // 50, 3, record=log)))
        print(f"{kind:34}{rates[0]:10,.0f}{rates[1]:10,.0f}")
    return is_missed


if __name__ == "__main__":
    sys.exit(main())
