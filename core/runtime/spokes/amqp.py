"""The AMQP spoke. Each side lets go of a message only when the other has stored it."""

import asyncio
import json
from dataclasses import dataclass, field
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

import pika

from geeg.core.runtime import Message
from geeg.core.runtime.amqp.address import Address, BrokerError
from geeg.core.runtime.amqp.connection import PREFETCH, Cause, Connection, Lost
from geeg.core.runtime.codec import encode
from geeg.core.runtime.opening import is_url
from geeg.core.runtime.spokes.envelopes import envelope, fault_in
from geeg.core.runtime.spokes.spoke import Spoke, Unsendable, together
from geeg.core.runtime.store.keys import TRACING

PROPERTIES = {
    name.replace("_", "-"): name for name in ("content_type", "content_encoding", "correlation_id", "reply_to")
}
"""Headers that are properties in AMQP."""
OURS = {"geeg-sender", "geeg-channel", "geeg-reason", "geeg-headers"}
_BROKERS = {"CC", "BCC", "x-death", "x-delivery-count"}
"""RabbitMQ acts on these, or sets them."""
_FRAME = 120_000
"""Bytes of properties that fit in one of RabbitMQ's frames."""


@dataclass(frozen=True)
class AmqpSettings:
    address_file: Path
    inbox: str
    outboxes: dict[str, str] = field(default_factory=dict)
    rejects: str | None = None


class Delivery(NamedTuple):
    tag: int
    properties: Any
    body: bytes


class Session(Connection):
    """A connection for plain queues. `_in` consumes, and `_out` publishes."""

    def __init__(self, address: Address, queues: list[str]) -> None:
        super().__init__(address, lambda arrival: None)
        self._queues = queues

    async def _set_up(self, me: str, new_queue: bool) -> None:
        for queue in self._queues:
            await self._declare(queue)
        self._in = await self._channel()
        self._in.add_on_cancel_callback(lambda _: self._lose(Lost("an outbox queue was deleted")))
        await self._call(partial(self._in.basic_qos, prefetch_count=PREFETCH))
        await self._open_way_out()
        self._out.add_on_return_callback(lambda *_: self._lose(Lost("a queue was deleted")))

    async def _declare(self, queue: str) -> None:
        """One that exists is taken as it is, whatever its type."""
        trial, is_there = await self._call(self._pika.channel, "on_open_callback"), self._loop.create_future()
        trial.add_on_close_callback(lambda *_: None if is_there.done() else is_there.set_result(False))
        trial.queue_declare(queue, passive=True, callback=lambda _: is_there.set_result(True))
        if not await is_there:
            trial = await self._channel()
            await self._call(partial(trial.queue_declare, queue, durable=True))
        trial.close()

    def _on_confirm(self, channel: Any, frame: Any) -> None:
        if isinstance(frame.method, pika.spec.Basic.Nack):
            self._lose(Lost("the broker does not take a message. A queue may be full"))
        else:
            super()._on_confirm(channel, frame)

    async def consume(self, queue: str) -> asyncio.Queue[Delivery]:
        deliveries = asyncio.Queue[Delivery]()

        def arrived(channel: Any, method: Any, properties: Any, body: bytes) -> None:
            deliveries.put_nowait(Delivery(method.delivery_tag, properties, body))

        await self._call(partial(self._in.basic_consume, queue, arrived))
        return deliveries

    async def store(self, publications: list[tuple[str, bytes, Any]]) -> None:
        """Returns once the broker has them all."""
        for queue, body, properties in publications:
            self.check()
            self._out.basic_publish("", queue, body, properties, mandatory=True)
            self._published += 1
            self._unconfirmed[self._published] = None
            self._all_confirmed.clear()
        await self.confirmed()
        self.check()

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


class AmqpSpoke(Spoke[AmqpSettings]):
    def check(self) -> None:
        config = self.config
        if is_url(config.address_file):
            raise ValueError("`address_file` is the path of a file that holds the broker's address")
        self._address = Address.parse(config.address_file.read_text(encoding="utf-8-sig", errors="replace"))
        self._rejects = config.rejects or f"{config.inbox}.rejects"
        self._queues = [config.inbox, self._rejects, *config.outboxes.values()]
        for queue in self._queues:
            if not 0 < len(queue.encode()) < 256 or queue.startswith("amq."):
                raise ValueError("a queue's name has 1 to 255 bytes, and does not start with `amq.`")
            if (place := (AmqpSpoke, self._address.hosts, self._address.vhost, queue)) in self.shared:
                raise ValueError(f"the queue {queue!r} has another use already, for {self.shared[place]!r}")
            self.shared[place] = self.name

    async def run(self) -> None:
        address = self._address
        host = address.hosts[self._counts["restarts"] % len(address.hosts)]
        session = Session(address, self._queues)
        try:
            await session.open(host, address.tls_context(), new_queue=False)
            outboxes = {channel: await session.consume(queue) for channel, queue in self.config.outboxes.items()}
            self.ready(f"the queue {self.config.inbox} of {address}")
            sending = [self._send_from(session, channel, deliveries) for channel, deliveries in outboxes.items()]
            await together(session.watch(), self._deliver(session), *sending)
        except Lost as lost:
            raise (BrokerError if lost.cause is Cause.REFUSED else ConnectionError)(f"{host}: {lost}") from None
        finally:
            await session.close()

    # From the application

    async def _send_from(self, session: Session, channel: str, deliveries: asyncio.Queue[Delivery]) -> None:
        while True:
            batch = [await deliveries.get()]
            await self.subscribed(channel)
            batch += [deliveries.get_nowait() for _ in range(deliveries.qsize())]
            await self.finish(self._send_all(session, channel, batch))

    async def _send_all(self, session: Session, channel: str, batch: list[Delivery]) -> None:
        """Sends that start together keep their order, and share a commit."""
        outcomes = await asyncio.gather(*(self._send(session, channel, each) for each in batch), return_exceptions=True)
        await session.flush()
        for outcome in outcomes:
            if outcome is not None:
                raise outcome

    async def _send(self, session: Session, channel: str, delivery: Delivery) -> None:
        _, properties, body = delivery
        headers, key = _headers_in(properties), None
        if properties.message_id:
            lasting = sorted(item for item in headers.items() if item[0] not in TRACING)
            same = (_text(properties.message_id), channel, lasting, body)
            key = sha256(encode(same)).hexdigest()[: min(32, self.member._host.limits.max_name)]
        try:
            await self.send(channel, body, headers, key=key)
        except Unsendable as fault:
            ours = {"geeg-channel": channel, "geeg-reason": f"it was refused: {fault}"[:2000]}
            await session.store([(self._rejects, body, _properties(properties.message_id, headers, ours))])
        session.acknowledge(delivery)

    # To the application

    async def _deliver(self, session: Session) -> None:
        while True:
            await self.finish(self._publish(session, await self.receive(limit=256)))

    async def _publish(self, session: Session, messages: list[Message]) -> None:
        await session.store([self._publication(message) for message in messages])
        await asyncio.gather(*[message.ack() for message in messages])

    def _publication(self, message: Message) -> tuple[str, bytes, Any]:
        ours, fault = {"geeg-sender": message.sender, "geeg-channel": message.channel}, fault_in(message)
        if fault is not None:
            ours["geeg-reason"] = fault[:2000]
        properties = _properties(message.id, dict(message.headers), ours)
        if "geeg-headers" in properties.headers and not properties.headers["geeg-headers"]:
            ours["geeg-reason"] = "its headers are too long for AMQP, so the body is the whole message as JSON"
            return self._rejects, json.dumps(envelope(message)).encode(), _properties(message.id, {}, ours)
        return self.config.inbox if fault is None else self._rejects, message.body, properties


def _text(value: Any) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, dict):
        value = {_text(name): item for name, item in value.items()}
    if isinstance(value, dict | list | bool | None):
        return json.dumps(value, default=_text, skipkeys=True)
    return str(value)


def _headers_in(properties: Any) -> dict[str, str]:
    given = {_text(name): _text(value) for name, value in (properties.headers or {}).items()}
    headers = {name: text for name, text in given.items() if name not in OURS and name not in _BROKERS}
    for header, name in PROPERTIES.items():
        if (value := getattr(properties, name)) is not None:
            headers[header] = _text(value)
    return headers


def _properties(id: str | bytes | None, headers: dict[str, str], ours: dict[str, str]) -> Any:
    """`geeg-headers` has, as JSON, the headers that AMQP cannot. It is empty if they all are too long for a frame."""
    known, plain, awkward = dict[str, Any](), {}, {}
    for name, text in headers.items():
        if name in PROPERTIES and len(text.encode()) < 256:
            known[PROPERTIES[name]] = text
        elif name in OURS or name in _BROKERS or not 0 < len(name.encode()) <= 128:
            awkward[name] = text
        else:
            plain[name] = text
    table = plain | ours | ({"geeg-headers": json.dumps(awkward, ensure_ascii=False)} if awkward else {})
    if sum(6 + len(name.encode()) + len(text.encode()) for name, text in table.items()) > _FRAME:
        table = ours | {"geeg-headers": ""}
    return pika.BasicProperties(message_id=id, headers=table, delivery_mode=2, **known)
