"""The durable gateway beside plain relays: on SQLite, and on a private RabbitMQ.

    python benchmarks/deployments.py [sqlite] [rabbitmq] [backlog]

Each relay takes 256-byte bodies from a sender, through an owner, to 3 subscribers. The rate is for 500 sends
outstanding, by the clock, from the first send to the last acknowledgement. The latency is from `send` to a subscriber,
with one message every 20 ms. On SQLite there is one process, and on RabbitMQ one for each of the five. The relays take
turns, and each is given its best round. A target is judged against the fastest peer; it exits with 1 if one is missed.
"""

import argparse
import asyncio
import multiprocessing
import os
import statistics
import struct
import sys
import time
import timeit
from collections.abc import Callable, Coroutine, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from threading import Barrier
from typing import Any, NamedTuple

from deployment_cases import OUTSTANDING, ROLES, SUBSCRIBERS, Party, backlog
from deployment_cases.gateway import gateway
from deployment_cases.plain_pika import plain_pika
from deployment_cases.plain_sqlite import plain_sqlite
from processes import add_names, add_rounds

BODY = struct.Struct("d248x")
"""It holds the time of its sending."""

PAUSE, SAMPLES = 0.02, 200
SPAWN = multiprocessing.get_context("spawn")


class Relay(NamedTuple):
    name: str
    open: Callable[[Sequence[str], Path, Mapping[str, str]], AbstractAsyncContextManager[Party]]
    share: float = 1
    """Of the messages, so that a slow relay takes no longer than the others."""
    is_peer: bool = True


ON_SQLITE = [
    Relay("gateway", gateway, is_peer=False),
    Relay("gateway, awaiting each ack", partial(gateway, unsaved_acks=1), 0.05, is_peer=False),
    Relay("a commit for each message", partial(plain_sqlite, commits_acks=False), 0.1),
    Relay("and for each ack", partial(plain_sqlite, commits_acks=True), 0.05),
]
ON_RABBITMQ = [
    Relay("gateway", gateway, is_peer=False),
    Relay("gateway, awaiting each ack", partial(gateway, unsaved_acks=1), 0.05, is_peer=False),
    Relay("pika, classic queues", partial(plain_pika, kind="classic"), 0.3),
    Relay("pika, quorum queues", partial(plain_pika, kind="quorum"), 0.3),
]


class Timings(NamedTuple):
    moments: list[float]
    """When the first send began, or a subscriber finished."""
    latencies: list[float]


async def play(
    relay: Relay, roles: Sequence[str], folder: Path, addresses: Mapping[str, str], messages: int, barrier: Barrier
) -> Timings:
    timings, numbers = Timings([], []), iter(range(messages))
    subscribers = [role for role in roles if role in SUBSCRIBERS]

    def note(body: bytes) -> None:
        timings.latencies.append(time.monotonic() - BODY.unpack(body)[0])

    async def trickle() -> None:
        for _ in range(SAMPLES):
            await asyncio.sleep(PAUSE)
            await party.send(BODY.pack(time.monotonic()))

    async def flood() -> None:
        timings.moments.append(time.monotonic())
        for _ in numbers:
            await party.send(BODY.pack(0))

    async def consume(subscriber: str) -> None:
        await party.consume(subscriber, messages, lambda body: None)
        timings.moments.append(time.monotonic())

    async with relay.open(roles, folder, addresses) as party:
        senders = "sender" in roles
        await asyncio.to_thread(barrier.wait)
        await asyncio.gather(
            *(trickle() for _ in range(senders)), *(party.consume(s, SAMPLES, note) for s in subscribers)
        )
        await asyncio.to_thread(barrier.wait)
        await asyncio.gather(*(flood() for _ in range(senders * OUTSTANDING)), *map(consume, subscribers))
        await asyncio.to_thread(barrier.wait)
    return timings


def run(work: Callable[..., Coroutine[Any, Any, Any]], *arguments: Any) -> Any:
    return asyncio.run(work(*arguments))


def measure(relay: Relay, addresses: Mapping[str, str], options: argparse.Namespace) -> tuple[float, float, float]:
    """Messages a second, and the median and the 99th percentile of the latency."""
    groups, messages = [[role] for role in ROLES] if addresses else [ROLES], int(options.messages * relay.share)
    with TemporaryDirectory(dir=options.folder) as folder, SPAWN.Manager() as manager, SPAWN.Pool(len(groups)) as pool:
        barrier = manager.Barrier(len(groups))
        jobs = [(play, relay, roles, Path(folder), addresses, messages, barrier) for roles in groups]
        results = list(pool.imap_unordered(_run_job, jobs))
    moments = [moment for result in results for moment in result.moments]
    percentiles = statistics.quantiles([latency for result in results for latency in result.latencies], n=100)
    return messages / (max(moments) - min(moments)), percentiles[49], percentiles[98]


def _run_job(job: tuple[Any, ...]) -> Any:
    return run(*job)


def compare(
    relays: list[Relay], target: int, addresses: Callable[[], Mapping[str, str]], options: argparse.Namespace
) -> bool:
    rounds = [[measure(relay, addresses(), options) for relay in relays] for _ in range(options.rounds)]
    rates = {}
    print(f"{'':30}{'messages/s':>12}{'median':>11}{'99th':>11}")
    for relay, results in zip(relays, zip(*rounds, strict=True), strict=True):
        speeds, medians, tails = zip(*results, strict=True)
        rates[relay.name] = max(speeds)
        print(f"{relay.name:30}{max(speeds):12,.0f}{min(medians) * 1e3:8.2f} ms{min(tails) * 1e3:8.2f} ms")
    ratios = {relay.name: rates["gateway"] / rates[relay.name] for relay in relays if relay.is_peer}
    for name, ratio in ratios.items():
        print(f"gateway against {name}: {ratio:.1f} (target: {target} or more)")
    return min(ratios.values()) >= target


def sqlite(options: argparse.Namespace) -> bool:
    """Committing in groups saves only `fsync`s, so the ratio depends on what one costs."""
    with TemporaryFile(dir=options.folder, buffering=0) as file:
        seconds = statistics.median(
            timeit.repeat(lambda: (file.write(bytes(4096)), os.fsync(file)), number=1, repeat=200)
        )
    print(f"appending 4 KiB with an fsync takes {seconds * 1e3:.2f} ms on this disk")
    return compare(ON_SQLITE, 20, dict, options)


def rabbitmq(options: argparse.Namespace) -> bool:
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    from rabbit import Rabbit

    with Rabbit() as broker:
        operator = broker.at.replace("//", f"//operator:{broker.operator_password}@")
        return compare(ON_RABBITMQ, 3, lambda: {**broker.addresses(*ROLES), "operator": operator}, options)


def large_backlog(options: argparse.Namespace) -> bool:
    messages = options.backlog
    with TemporaryDirectory(dir=options.folder) as folder, SPAWN.Pool(1, maxtasksperchild=1) as pool:
        early, full = pool.apply(run, (backlog.fill, Path(folder), messages, BODY.pack(0)))
        size = sum(file.stat().st_size for file in Path(folder).iterdir())
        seconds, draining = pool.apply(run, (backlog.drain, Path(folder), messages))
    print(f"memory: {early:.0f} MB with {messages // 10:,} unread by each of 3, and {full:.0f} MB with {messages:,}")
    print(f"reading them all: {draining:.0f} MB (target for both: within a tenth of the first figure)")
    print(f"reopening that file of {size / 1e6:,.0f} MB, up to the first message: {seconds:.3f} s (target: under 2)")
    return max(full, draining) <= 1.1 * early and seconds < 2


PARTS = {"sqlite": sqlite, "rabbitmq": rabbitmq, "backlog": large_backlog}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_names(parser, "part", PARTS)
    parser.add_argument("--messages", type=int, default=100_000)
    parser.add_argument("--backlog", type=int, default=1_000_000)
    add_rounds(parser, 3)
    parser.add_argument("--folder", help="for the SQLite files, on the disk to measure; default: the temporary folder")
    options = parser.parse_args()
    met = []
    for part in options.names:
        print(f"\n{part}", flush=True)
        met.append(PARTS[part](options))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
