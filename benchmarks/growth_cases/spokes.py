"""`geeg serve` as a process, through each spoke, on loopback. The time is the server's alone."""

import atexit
import json
import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import Any
from urllib.request import ProxyHandler, Request, build_opener

import psutil

from growth_cases import case, command, times, write

sys.path.append(str(Path(__file__).resolve().parents[2]))

FOLDER = '{ kind = "folder", inbox = "NAME/in", outboxes = { filings = "NAME/out" }, settle = 0 }'
HTTP = '{ kind = "http", listen = 0 }'


def used(served: Any) -> float:
    return sum(psutil.Process(served.process.pid).cpu_times()[:2])


@contextmanager
def serving(text: str, until: str = "serving") -> Iterator[Any]:
    from tests.spokes.served import process

    with process(Path.cwd(), write("geeg.toml", text), until=until) as served:
        yield served


@contextmanager
def timed(label: str, served: Any) -> Iterator[None]:
    before = used(served)
    yield
    times[label] = max(used(served) - before, 0.01)  # It is counted in ticks.


def call(served: Any, name: str, path: str, body: bytes | None = None) -> Any:
    with build_opener(ProxyHandler({})).open(Request(served.at(name) + path, body, served.authorization(name))) as got:
        return json.load(got)


def between(spoke: str) -> str:
    from tests.spokes.served import settings

    return settings(*(spoke.replace("NAME", name) for name in ("tax", "firm")))


@case(30, "members in geeg.toml, with HTTP and folder spokes by turns")
def config(size: int) -> None:
    def table(n: int) -> str:
        spoke = (HTTP, FOLDER.replace("NAME", f"m{n}").replace("filings", f"c{n}"))[n % 2]
        return f'[members.m{n}]\nowns = ["c{n}"]\nsubscribes = ["c{n}", "c0"]\nspoke = {spoke}\n'

    text = f'address = "gateway.db"\n{"".join(map(table, range(size)))}'
    with serving(text) as served:
        times["start"] = used(served)
    with serving(text) as served:
        times["start again"] = used(served)
        with timed("idle for a second", served):
            time.sleep(1)
        command("`geeg health`", "health")


def through_http(count: int, body: bytes) -> None:
    with serving(between(HTTP)) as served:
        with timed("send them", served):
            for _ in range(count):
                call(served, "firm", "/channels/filings/messages", body)
        with timed("lease them, 10 at a time", served):
            ids = []
            while len(ids) < count:
                ids += [message["id"] for message in call(served, "tax", "/messages?limit=10&lease=600")["messages"]]
        with timed("acknowledge them, 10 at a time", served):
            for first in range(0, count, 10):
                call(served, "tax", "/acks", json.dumps({"ids": ids[first : first + 10]}).encode())


@case(200, "messages by HTTP")
def http(size: int) -> None:
    through_http(size, bytes(256))


@case(100, "kB in each of 40 messages by HTTP")
def http_bodies(size: int) -> None:
    through_http(40, b"\xff" * 1000 * size)


@case(300, "files that wait in an outbox")
def folder(size: int) -> None:
    for n in range(size):
        write(f"firm/out/{n}", "x" * 256)
    with serving(between(FOLDER)) as served, timed("carry them to an inbox", served):
        while len(os.listdir("tax/in")) <= size:
            time.sleep(0.05)


@cache
def broker() -> Any:
    from tests.rabbit import Rabbit

    atexit.register((stack := ExitStack()).close)
    return stack.enter_context(Rabbit())


@case(500, "messages that wait in an AMQP queue")
def amqp(size: int) -> None:
    from tests.spokes.served import amqp_spoke, settings

    (sender, _, outbox), (receiver, inbox, _) = (amqp_spoke(Path.cwd(), broker()) for _ in range(2))
    sender = sender.replace(inbox, f"{inbox}.unused")
    receiver = receiver.replace(outbox, f"{outbox}.unused")
    with broker().channel() as channel:
        channel.queue_declare(outbox, durable=True)
        for _ in range(size):
            channel.basic_publish("", outbox, bytes(256))
        with serving(settings(receiver, sender)) as served, timed("carry them to another", served):
            while channel.queue_declare(inbox, passive=True).method.message_count < size:
                time.sleep(0.05)
