"""Keeps one connection open, to whichever of the brokers answers. It may lose, repeat and reorder frames."""

import asyncio
import logging
import random
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from time import monotonic

from geeg.core.runtime.amqp.address import Address, BrokerError, Host
from geeg.core.runtime.amqp.connection import Arrival, Cause, Connection, Lost

FIRST_WAIT, LAST_WAIT = 0.05, 4.0
"""Seconds before all the brokers are tried again. The wait doubles until a connection has outlasted the longest."""

LOCK_WAIT = 3.0
"""Seconds for the broker to notice that the organisation's last process has ended."""

QUEUE_WAIT = 10.0
"""Seconds for a queue that does not answer to recover. Then it is replaced, and its frames are sent again."""

FLUSH_WAIT = 2.0
"""Seconds for the broker to confirm the last frames, on closing."""

log = logging.getLogger("geeg.broker")


class Transport:
    def __init__(self, address: Address, *, arrived: Callable[[], None], connected: Callable[[], None]) -> None:
        self._address, self._arrived, self._connected = address, arrived, connected
        self._arrivals: list[Arrival] = []
        self._connection: Connection | None = None
        self._keeper: asyncio.Task[None] | None = None
        self._faults: dict[Host, str] = {}
        self._since: dict[Cause, float] = {}
        """When each kind of fault was first seen, after the last connection."""

    @property
    def connected(self) -> bool:
        return self._connection is not None and not self._connection.lost.done()

    async def open(self, patience: float | None) -> None:
        """Only the first connection can fail. After that there is no end to the attempts."""
        opened = asyncio.get_running_loop().create_future()
        keeper = self._keeper = asyncio.create_task(self._keep_connected(opened))
        try:
            await asyncio.wait([opened, keeper], timeout=patience, return_when=asyncio.FIRST_COMPLETED)
            if keeper.done():
                keeper.result()
            if not opened.done():
                faults = "; ".join(f"{host}: {self._faults.get(host, 'no answer')}" for host in self._address.hosts)
                raise BrokerError(f"cannot reach {self._address} within {patience:g} s ({faults})")
        except BaseException:
            await self.close()
            raise

    async def close(self) -> None:
        try:
            if self._connection is not None:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._connection.confirmed(), FLUSH_WAIT)
        finally:
            if self._keeper is not None and self._keeper.cancel():
                await asyncio.wait([self._keeper])

    def publish(self, to: str, body: bytes, *, fleeting: bool = False) -> None:
        """A fleeting frame is not worth keeping for a recipient that is away."""
        if self._connection is not None:
            self._connection.publish(to, body, fleeting=fleeting)

    def peek(self, start: int) -> list[Arrival]:
        return self._arrivals[start:]

    def take(self) -> list[Arrival]:
        arrivals, self._arrivals = self._arrivals, []
        return arrivals

    def _on_arrival(self, arrival: Arrival) -> None:
        self._arrivals.append(arrival)
        self._arrived()

    async def _keep_connected(self, opened: asyncio.Future[None]) -> None:
        hosts, wait = self._address.hosts, FIRST_WAIT
        for attempt in count():
            host, began = hosts[attempt % len(hosts)], monotonic()
            lost = await self._use(host, opened)
            self._since.setdefault(lost.cause, monotonic())
            if not opened.done() and self._is_final(lost.cause):
                raise BrokerError(f"cannot use {self._address}: {lost}")
            if self._faults.get(host) != str(lost):
                log.warning("%r has no connection to %s: %s", self._address.organisation, host, lost)
                self._faults[host] = str(lost)
            if monotonic() - began > LAST_WAIT:
                wait = FIRST_WAIT
            if (attempt + 1) % len(hosts) == 0:
                await asyncio.sleep(random.uniform(wait / 2, wait))
                wait = min(2 * wait, LOCK_WAIT / 6 if lost.cause is Cause.LOCKED and not opened.done() else LAST_WAIT)

    def _is_final(self, cause: Cause) -> bool:
        return cause is Cause.REFUSED or (cause is Cause.LOCKED and self._lasted(cause) > LOCK_WAIT)

    def _lasted(self, cause: Cause) -> float:
        return monotonic() - self._since[cause] if cause in self._since else 0.0

    async def _use(self, host: Host, opened: asyncio.Future[None]) -> Lost:
        connection = Connection(self._address, self._on_arrival)
        try:
            tls = self._address.tls_context()  # Read each time, as certificates are renewed.
            await connection.open(host, tls, new_queue=self._lasted(Cause.DEAD_QUEUE) > QUEUE_WAIT)
            self._since.clear()
            log.info("%r is connected to %s", self._address.organisation, host)
            self._faults.clear()
            self._connection = connection
            self._connected()
            if not opened.done():
                opened.set_result(None)
            return await asyncio.shield(connection.lost)
        except Lost as lost:
            return lost
        except BrokerError as error:
            return Lost(str(error), Cause.REFUSED)
        except Exception:
            if not opened.done():
                raise
            log.exception("the connection to %s failed", host)  # Nobody awaits this task, so it must go on.
            return Lost("see the error above")
        finally:
            self._connection = None
            await connection.close()
