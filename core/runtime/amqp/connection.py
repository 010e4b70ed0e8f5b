"""One connection to one broker, from its opening to its first fault. The AMQP spoke has a subclass."""

import asyncio
import logging
import re
import ssl
from collections.abc import Callable
from contextlib import suppress
from enum import Enum, auto
from functools import partial
from typing import Any, NamedTuple

import pika
from pika.adapters.asyncio_connection import AsyncioConnection

from geeg.core.runtime.amqp.address import Address, Host
from geeg.core.runtime.amqp.queues import INBOX_ARGUMENTS, LOCK_ARGUMENTS, inbox_of, lock_of

PREFETCH = 128
OPENING, CONSUMING, CLOSING, RENEWAL = 30.0, 5.0, 1.0, 1.0
"""Seconds: to open a connection, for its queue to answer, to close it, and from a refused frame to a new channel."""

log = logging.getLogger("geeg.broker")


class Cause(Enum):
    PASSING = auto()
    REFUSED = auto()
    """Trying again will not help until somebody changes something."""
    LOCKED = auto()
    DEAD_QUEUE = auto()
    """A broker that is killed just after it declares a quorum queue comes back with one that never answers."""


class Lost(Exception):
    def __init__(self, reason: str, cause: Cause = Cause.PASSING) -> None:
        super().__init__(reason)
        self.cause = cause


class Arrival(NamedTuple):
    user: str | None
    """The broker refuses a message whose `user_id` is not its publisher's."""
    body: bytes
    acknowledge: Callable[[], None]
    """Has the broker forget this frame and those before it. It does nothing once its connection has gone."""


class Connection:
    def __init__(self, address: Address, arrived: Callable[[Arrival], None]) -> None:
        self._address, self._arrived, self._loop = address, arrived, asyncio.get_running_loop()
        self.lost: asyncio.Future[Lost] = self._loop.create_future()
        self._closed, self._all_confirmed = asyncio.Event(), asyncio.Event()
        self._pika: Any = None
        self._in: Any = None
        self._out: Any = None
        self._published = self._acknowledged = 0
        self._unconfirmed: dict[int, None] = {}
        self._renewal: asyncio.Task[None] | None = None
        self._lasting = pika.BasicProperties(user_id=address.organisation, delivery_mode=2)
        self._fleeting = pika.BasicProperties(user_id=address.organisation, expiration="60000")

    async def open(self, host: Host, tls: ssl.SSLContext | None, *, new_queue: bool) -> None:
        """Raises `Lost`. Call `close` whatever happens."""
        try:
            async with asyncio.timeout(OPENING):
                await self._call(partial(self._connect, host, tls), "on_open_callback")
                await self._set_up(self._address.organisation, new_queue)
        except TimeoutError:
            raise Lost(f"it did not answer within {OPENING:.0f} s") from None
        except pika.exceptions.AMQPError as error:
            raise _explained(error) from None

    def _connect(self, host: Host, tls: ssl.SSLContext | None, on_open_callback: Callable[[Any], None]) -> None:
        address = self._address
        parameters = pika.ConnectionParameters(
            host.name,
            host.port,
            address.vhost,
            pika.PlainCredentials(address.organisation, address.password),
            heartbeat=address.heartbeat,
            ssl_options=pika.SSLOptions(tls, host.name) if tls else None,
            socket_timeout=5.0,
            stack_timeout=10.0,
            client_properties={"connection_name": f"geeg {address.organisation}"},
        )
        # Past this limit pika drops the connection, and the same message would come again for ever.
        parameters.max_inbound_message_body_size = parameters.MAX_INBOUND_MESSAGE_BODY_SIZE_LIMIT
        self._pika = AsyncioConnection(parameters, on_open_callback, self._on_closed, self._on_closed, self._loop)
        self._pika.add_on_connection_blocked_callback(
            lambda _, frame: log.warning("%s takes no frames for now: %s", host, frame.method.reason)
        )

    async def _set_up(self, me: str, new_queue: bool) -> None:
        channel = self._in = await self._channel()
        channel.add_on_cancel_callback(lambda _: self._lose(Lost(f"the queue {inbox_of(me)} was deleted")))
        await self._call(partial(channel.queue_declare, lock_of(me), exclusive=True, arguments=LOCK_ARGUMENTS))
        if new_queue:
            await self._call(partial(channel.queue_delete, inbox_of(me)))
        await self._call(partial(channel.queue_declare, inbox_of(me), durable=True, arguments=INBOX_ARGUMENTS))
        await self._call(partial(channel.basic_qos, prefetch_count=PREFETCH))
        await self._open_way_out()
        try:
            await asyncio.wait_for(
                self._call(partial(channel.basic_consume, inbox_of(me), self._on_message)), CONSUMING
            )
        except (TimeoutError, Lost) as error:
            if isinstance(error, Lost) and "INTERNAL_ERROR" not in str(error):
                raise
            raise Lost(f"the queue {inbox_of(me)} does not answer", Cause.DEAD_QUEUE) from None

    async def _channel(self) -> Any:
        channel = await self._call(self._pika.channel, "on_open_callback")
        channel.add_on_close_callback(self._on_channel_closed)
        return channel

    async def _open_way_out(self) -> None:
        channel = await self._channel()
        await self._call(partial(channel.confirm_delivery, partial(self._on_confirm, channel)))
        old, self._out, self._published = self._out, channel, 0
        self._unconfirmed.clear()
        self._all_confirmed.set()
        if old is not None:
            old.close()

    async def _call(self, method: Callable[..., object], callback: str = "callback") -> Any:
        answer = self._loop.create_future()
        if not self.lost.done():
            method(**{callback: answer.set_result})
            await asyncio.wait([answer, self.lost], return_when=asyncio.FIRST_COMPLETED)
        if self.lost.done():
            raise self.lost.result()
        return answer.result()

    def publish(self, to: str, body: bytes, *, fleeting: bool) -> None:
        if self._out.is_open:
            self._out.basic_publish("", inbox_of(to), body, self._fleeting if fleeting else self._lasting)
            self._published += 1
            self._unconfirmed[self._published] = None
            self._all_confirmed.clear()

    def _on_confirm(self, channel: Any, frame: Any) -> None:
        if channel is not self._out:
            return
        method, waiting = frame.method, self._unconfirmed
        for tag in [tag for tag in waiting if tag <= method.delivery_tag] if method.multiple else [method.delivery_tag]:
            waiting.pop(tag, None)
        if not waiting:
            self._all_confirmed.set()
        if isinstance(method, pika.spec.Basic.Nack) and (self._renewal is None or self._renewal.done()):
            self._renewal = self._loop.create_task(self._renew())

    async def _renew(self) -> None:
        """After a queue's leader has failed over, RabbitMQ 3.10 refuses all that the old channel sends to it."""
        with suppress(Lost, pika.exceptions.AMQPError):
            await asyncio.sleep(RENEWAL)
            await self._open_way_out()

    def _on_message(self, channel: Any, method: Any, properties: Any, body: bytes) -> None:
        user = properties.user_id if isinstance(properties.user_id, str) else None
        self._arrived(Arrival(user, body, partial(self._acknowledge, method.delivery_tag)))

    def _acknowledge(self, tag: int) -> None:
        if tag > self._acknowledged and self._in.is_open:  # A second acknowledgement would close the channel.
            self._acknowledged = tag
            self._in.basic_ack(tag, multiple=True)

    def _on_channel_closed(self, channel: Any, error: BaseException) -> None:
        if not isinstance(error, pika.exceptions.ChannelClosedByClient):
            self._lose(_explained(error))

    def _on_closed(self, connection: Any, error: BaseException) -> None:
        self._lose(_explained(error))
        self._closed.set()

    def _lose(self, reason: Lost) -> None:
        if not self.lost.done():
            self.lost.set_result(reason)
        self._all_confirmed.set()

    async def confirmed(self) -> None:
        """Wait until the broker has answered for every frame, or has gone."""
        await self._all_confirmed.wait()

    async def close(self) -> None:
        self._lose(Lost("it was closed"))
        if self._renewal is not None:
            self._renewal.cancel()
        if self._pika is None or self._pika.is_closed:
            return
        if not self._pika.is_closing:
            self._pika.close()
        try:
            await asyncio.wait_for(self._closed.wait(), CLOSING)
        except TimeoutError:
            pass
        finally:
            if not self._pika.is_closed and self._in is not None:  # pika has no public way to hang up.
                self._pika._terminate_stream(pika.exceptions.ConnectionClosedByClient(200, "closed"))


def _explained(error: BaseException) -> Lost:
    """pika wraps the first cause in several errors, and keeps a broker's refusal of a connection only as text."""
    while isinstance(inner := _within(error), BaseException):
        error = inner
    if isinstance(error, ssl.SSLCertVerificationError):
        return Lost(f"its certificate is not trusted: {error.verify_message}", Cause.REFUSED)
    if isinstance(error, ssl.SSLError) and (alert := re.search(r"\w*(ALERT|WRONG_VERSION)\w*", str(error))):
        return Lost(f"it refuses the TLS connection ({alert[0]})", Cause.REFUSED)
    text = getattr(error, "reply_text", None) or str(error) or type(error).__name__
    if "RESOURCE_LOCKED" in text:
        return Lost("another process is connected as this organisation", Cause.LOCKED)
    if refusal := re.search("(ACCESS_REFUSED|NOT_ALLOWED|PRECONDITION_FAILED) - (.*)", text):
        is_login = "Login was refused" in text
        return Lost("it refuses this organisation and password" if is_login else refusal[2], Cause.REFUSED)
    return Lost(text)


def _within(error: BaseException) -> object:
    if attempts := getattr(error, "exceptions", None):
        return attempts[-1]
    return getattr(error, "exception", None) or error.__cause__ or next(iter(error.args), None)
