"""The AMQP spoke's connection, for plain queues."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import pika

from geeg.core.runtime.amqp.address import Address
from geeg.core.runtime.amqp.connection import PREFETCH, Connection, Lost


class Delivery(NamedTuple):
    tag: int
    properties: Any
    """None if they cannot be read."""
    body: bytes


class Publication(NamedTuple):
    queue: str
    body: bytes
    properties: Any


class Session(Connection):
    """`_in` consumes, and `_out` publishes."""

    def __init__(self, address: Address, queues: list[str], limited: set[str]) -> None:
        super().__init__(address, lambda arrival: None)
        self._queues = queues
        self._limited = limited
        """The queues that may refuse a message. It adds to them."""
        self._answers: dict[int, asyncio.Future[bool]] = {}
        self._publishing = asyncio.Lock()

    async def _set_up(self, me: str, new_queue: bool) -> None:
        for queue in self._queues:
            await self._declare(queue)
        self._in = await self._channel()
        self._in.add_on_cancel_callback(lambda _: self._lose(Lost("an outbox queue was deleted")))
        self._in._on_deliver = partial(_keep_unreadable, self._in._on_deliver)
        await self._call(partial(self._in.basic_qos, prefetch_count=PREFETCH))
        await self._open_way_out()

    async def _open_way_out(self) -> None:
        await super()._open_way_out()
        self._out.add_on_return_callback(lambda *_: self._lose(Lost("a queue was deleted")))

    async def _declare(self, queue: str) -> None:
        """One that exists is taken as it is. AMQP shows its arguments only by refusing a declaration with others."""
        for arguments in None, {"x-queue-type": "quorum"}:
            if await self._can_declare(queue, durable=True, arguments=arguments):
                return
        if not await self._can_declare(queue, passive=True):  # For the broker's reason.
            await self._call(partial((await self._channel()).queue_declare, queue, durable=True))
        self._limited.add(queue)

    async def _can_declare(self, queue: str, **options: Any) -> bool:
        trial, answer = await self._call(self._pika.channel, "on_open_callback"), self._loop.create_future()
        trial.add_on_close_callback(lambda *_: None if answer.done() else answer.set_result(False))
        trial.queue_declare(queue, callback=lambda _: answer.set_result(True), **options)
        if is_declared := bool(await answer):
            trial.close()
        return is_declared

    async def consume(self, queue: str) -> asyncio.Queue[Delivery]:
        deliveries = asyncio.Queue[Delivery]()

        def arrived(channel: Any, method: Any, properties: Any, body: bytes) -> None:
            deliveries.put_nowait(Delivery(method.delivery_tag, properties, body))

        await self._call(partial(self._in.basic_consume, queue, arrived))
        return deliveries

    async def store(self, publications: list[Publication]) -> list[bool]:
        """Gives whether the broker has each. None follows an unanswered one to a queue that may refuse it."""
        answers = []
        async with self._publishing:
            for queue, body, properties in publications:
                self.check()
                self._out.basic_publish("", queue, body, properties, mandatory=True)
                self._published += 1
                answers.append(answer := self._loop.create_future())
                self._answers[self._published] = answer
                if queue in self._limited and not await asyncio.shield(answer):
                    break
            await asyncio.wait(answers)
        self.check()
        taken = [answer.result() for answer in answers]
        self._limited.update(each.queue for each, is_taken in zip(publications, taken, strict=False) if not is_taken)
        return taken + [False] * (len(publications) - len(taken))

    def _on_confirm(self, channel: Any, frame: Any) -> None:
        method, last = frame.method, frame.method.delivery_tag
        for tag in [tag for tag in self._answers if tag <= last] if method.multiple else [last]:
            if answer := self._answers.pop(tag, None):
                answer.set_result(isinstance(method, pika.spec.Basic.Ack))

    def _lose(self, reason: Lost) -> None:
        super()._lose(reason)
        while self._answers:
            self._answers.popitem()[1].set_result(False)

    async def renew(self) -> None:
        """After a queue's leader has failed over, RabbitMQ 3.10 refuses all that the old channel sends to it."""
        async with self._publishing:
            await self._open_way_out()

    def acknowledge(self, delivery: Delivery) -> None:
        self.check()
        self._in.basic_ack(delivery.tag)

    def check(self) -> None:
        if self.lost.done():
            raise self.lost.result()

    async def watch(self) -> None:
        raise await asyncio.shield(self.lost)

    async def flush(self) -> None:
        """The broker has then dealt with every acknowledgement."""
        await self._call(partial(self._in.basic_qos, prefetch_count=PREFETCH))


def _keep_unreadable(deliver: Callable[..., None], method: Any, header: Any, body: bytes) -> None:
    """pika discards a message whose headers are nested too deeply, and has no public way to keep it."""
    if header.decode_error is not None:
        header.decode_error = header.properties = None
    deliver(method, header, body)
