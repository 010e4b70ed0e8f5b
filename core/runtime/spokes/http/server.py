"""Listens for HTTP, so that no client can hold up another or keep a connection without using it."""

import asyncio
import logging
import re
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from email.utils import formatdate
from functools import lru_cache
from http import HTTPStatus
from math import inf
from resource import RLIMIT_NOFILE, getrlimit
from time import monotonic, time
from typing import Any

from aiohttp import HttpVersion11, web
from msgspec import json

from geeg.core.runtime.serve.logs import facts
from geeg.spec.language import refuse

LOG = logging.getLogger("geeg.spokes")

PATIENCE, SLOWEST = 10.0, 16 * 1024
"""A request, or an answer, may take this many seconds and one more for each so many bytes."""
IDLE = 75.0
"""Seconds for which a connection stays open between requests."""

Handler = Callable[[web.BaseRequest], Awaitable[web.StreamResponse]]


class Answer(web.StreamResponse):
    """A whole answer, in JSON unless it is bytes. Its head is a template, which takes a third of the time that
    aiohttp's general way does."""

    keep_alive = True
    """Whether the connection may be used again."""

    def __init__(self, value: Any, status: int = 200, more: bytes = b"", kind: bytes = b"application/json") -> None:
        super().__init__(status=status)
        self.content = value if type(value) is bytes else b"" if value is None else json.encode(value) + b"\n"
        self.more = (
            more if value is None else b"%sContent-Type: %s\r\nContent-Length: %d\r\n" % (more, kind, len(self.content))
        )

    def force_close(self) -> None:
        self.keep_alive = False

    def head(self) -> bytes:
        ending = b"" if self.keep_alive else b"Connection: close\r\n"
        return b"%s%s%s\r\n" % (_opening(self.status, int(time())), self.more, ending)

    async def prepare(self, request: web.BaseRequest) -> None:
        if not request.keep_alive or request.version != HttpVersion11:
            self.force_close()
        if (transport := request.transport) is None or transport.is_closing():
            raise ConnectionResetError("the client has gone")
        transport.write(self.head() if request.method == "HEAD" else self.head() + self.content)
        if request.protocol.writing_paused:
            await request.writer.drain()

    async def write_eof(self, data: bytes = b"") -> None:
        pass


@lru_cache(maxsize=64)
def _opening(status: int, second: int) -> bytes:
    date = formatdate(second, usegmt=True)
    return f"HTTP/1.1 {status} {HTTPStatus(status).phrase}\r\nDate: {date}\r\nCache-Control: no-store\r\n".encode()


def place_of(listen: str) -> tuple[str, int]:
    """A port alone is on loopback."""
    parts = re.fullmatch(r"(?:(?:\[([0-9a-fA-F:.]+)\]|([\w.-]+))?:)?([0-9]{1,5})", listen)
    if parts is None or int(parts[3]) > 65535:
        refuse("an address to listen on is PORT or HOST:PORT")
    return parts[1] or parts[2] or "127.0.0.1", int(parts[3])


class Connection(web.RequestHandler):
    """It is hung up on at its deadline. A handler that has read its request lifts that, with `is_heard`."""

    __slots__ = ("_has_paused", "_is_idle", "_is_speaking", "_wire", "deadline")

    def connection_made(self, transport: Any) -> None:
        self._wire: asyncio.Transport = transport
        self._has_paused = False
        self.deadline, self._is_idle, self._is_speaking = monotonic() + PATIENCE, False, True
        super().connection_made(transport)

    def data_received(self, data: bytes) -> None:
        if self._is_idle and data:
            self.deadline, self._is_idle, self._is_speaking = monotonic() + PATIENCE, False, True
        if self._is_speaking:
            self.deadline += len(data) / SLOWEST
        super().data_received(data)

    def pause_reading(self) -> None:
        self._has_paused = True
        super().pause_reading()

    def resume_reading(self, resume_parser: bool = True) -> None:
        """Each read of a body asks for this, and aiohttp's own runs the parser even if nothing was paused."""
        if self._has_paused:
            self._has_paused = False
            super().resume_reading(resume_parser)

    def is_heard(self) -> None:
        self.deadline, self._is_idle, self._is_speaking = inf, False, False

    def must_take(self, size: int) -> None:
        """So many bytes are about to be written."""
        self.deadline, self._is_idle, self._is_speaking = monotonic() + PATIENCE + size / SLOWEST, False, False

    async def finish_response(
        self, request: web.BaseRequest, resp: web.StreamResponse, start_time: float | None
    ) -> tuple[web.StreamResponse, bool]:
        self.must_take(len(resp.content) if type(resp) is Answer else 0)
        try:
            return await super().finish_response(request, resp, start_time)
        finally:
            self.deadline, self._is_idle = monotonic() + IDLE, True

    def handle_error(
        self, request: web.BaseRequest, status: int = 500, exc: BaseException | None = None, message: str | None = None
    ) -> web.StreamResponse:
        """aiohttp's own would repeat a bad line of the request, which may have a token, in the log and the answer."""
        if status >= 500:
            LOG.error("a request has failed", exc_info=exc)
        if request.writer.output_size:
            raise ConnectionError("the answer has begun")
        cause = "the gateway's log has the cause" if status >= 500 else "it is not HTTP, or a line of it is too long"
        response = Answer({"error": f"the request has failed: {cause}"}, status)
        response.force_close()
        return response

    def hang_up(self) -> None:
        if self._is_speaking and not self._wire.is_closing():
            LOG.info("a request came too slowly", extra=facts(status=408))
            refusal = Answer({"error": "the request came too slowly"}, 408)
            refusal.force_close()
            self._wire.write(refusal.head() + refusal.content)
        (self._wire.abort if self._wire.get_write_buffer_size() else self._wire.close)()


@asynccontextmanager
async def listening(
    handler: Handler, listen: str, tls: ssl.SSLContext | None = None, longest_line: int = 8190
) -> AsyncIterator[str]:
    """Gives its address. On leaving, requests that are under way get two seconds to end."""
    (host, port), loop = place_of(listen), asyncio.get_running_loop()
    runner = web.ServerRunner(manager := web.Server(handler, handler_cancellation=True), shutdown_timeout=1.0)
    await runner.setup()
    options: dict[str, Any] = {"max_line_size": longest_line, "max_field_size": longest_line, "max_headers": 64}
    options |= {"access_log": None, "auto_decompress": False}
    try:
        server = await loop.create_server(
            lambda: Connection(manager, loop=loop, **options),
            host,
            port,
            backlog=1024,
            ssl=tls,
            ssl_handshake_timeout=PATIENCE if tls else None,
        )
    except OSError as error:
        refuse(f"cannot listen on {listen}: {error.strerror}")
    sweeper = asyncio.create_task(_sweep(manager))
    try:
        name = f"[{host}]" if ":" in host else host
        yield f"{'https' if tls else 'http'}://{name}:{server.sockets[0].getsockname()[1]}"
    finally:
        sweeper.cancel()
        server.close()
        await runner.cleanup()


async def _sweep(manager: web.Server) -> None:
    """With too many connections, those nearest their deadlines go early, so that new clients can be accepted."""
    most = min(abs(getrlimit(RLIMIT_NOFILE)[0]) // 2 or 10_000, 10_000)
    while True:
        await asyncio.sleep(0.25)
        connections = [each for each in manager.connections if isinstance(each, Connection)]
        now, excess = monotonic(), len(connections) - most
        for rank, connection in enumerate(sorted(connections, key=lambda each: each.deadline)):
            if connection.deadline == inf or (connection.deadline > now and rank >= excess):
                break
            connection.hang_up()
