"""A relay on pika's asyncio connection: durable queues, persistent messages, confirms and acknowledgements.

The owner acknowledges a message once the broker has confirmed its three copies. Unlike the gateway, it repeats
messages after a crash, and a sender can do nothing while the broker is down.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Any

import pika
from pika.adapters.asyncio_connection import AsyncioConnection

from deployment_cases import OUTSTANDING, SUBSCRIBERS

PERSISTENT = pika.BasicProperties(delivery_mode=2)


async def answer(method: Callable[..., object], callback: str = "callback") -> Any:
    future = asyncio.get_running_loop().create_future()
    method(**{callback: lambda result, *rest: future.set_result(result)})
    return await future


class Channel:
    def __init__(self, channel: Any, kind: str) -> None:
        self.channel, self.kind, self.published = channel, kind, 0
        self.unconfirmed: dict[int, Callable[[], None]] = {}

    def publish(self, to: str, body: bytes, confirmed: Callable[[], None]) -> None:
        self.channel.basic_publish("", f"{self.kind}.{to}", body, PERSISTENT)
        self.published += 1
        self.unconfirmed[self.published] = confirmed

    def on_confirm(self, frame: Any) -> None:
        method, waiting = frame.method, self.unconfirmed
        assert isinstance(method, pika.spec.Basic.Ack)
        waiting.pop(method.delivery_tag)()
        while method.multiple and waiting and (first := next(iter(waiting))) < method.delivery_tag:
            waiting.pop(first)()

    async def send(self, body: bytes) -> None:
        future = asyncio.get_running_loop().create_future()
        self.publish("owner", body, partial(future.set_result, None))
        await future

    def relay(self, channel: Any, method: Any, properties: Any, body: bytes) -> None:
        left = len(SUBSCRIBERS)

        def confirmed() -> None:
            nonlocal left
            if not (left := left - 1):
                channel.basic_ack(method.delivery_tag)

        for subscriber in SUBSCRIBERS:
            self.publish(subscriber, body, confirmed)

    async def consume(self, subscriber: str, messages: int, see: Callable[[bytes], None]) -> None:
        done = asyncio.Event()

        def take(channel: Any, method: Any, properties: Any, body: bytes) -> None:
            nonlocal messages
            see(body)
            channel.basic_ack(method.delivery_tag)
            if not (messages := messages - 1):
                done.set()

        tag = self.channel.basic_consume(f"{self.kind}.{subscriber}", take)
        await done.wait()
        self.channel.basic_cancel(tag)


@asynccontextmanager
async def plain_pika(
    roles: Sequence[str], folder: Path, addresses: Mapping[str, str], kind: str
) -> AsyncIterator[Channel]:
    [role], closed = roles, asyncio.Event()
    parameters = pika.URLParameters(addresses["operator"])
    connection = await answer(
        partial(AsyncioConnection, parameters, on_close_callback=lambda *_: closed.set()), "on_open_callback"
    )
    party = Channel(channel := await answer(connection.channel, "on_open_callback"), kind)
    await answer(partial(channel.queue_declare, f"{kind}.{role}", durable=True, arguments={"x-queue-type": kind}))
    await answer(partial(channel.basic_qos, prefetch_count=OUTSTANDING))
    await answer(partial(channel.confirm_delivery, party.on_confirm))
    if role == "owner":
        await answer(partial(channel.basic_consume, f"{kind}.owner", party.relay))
    yield party
    while party.unconfirmed:
        await asyncio.sleep(0.01)
    connection.close()
    await closed.wait()
