"""The HTTP spokes that share a port: who a request is from, how long it may wait, and how a refusal is answered."""

import asyncio
from collections.abc import Awaitable, Callable
from hashlib import blake2s
from math import inf
from time import monotonic
from typing import TYPE_CHECKING, Any

import msgspec
from aiohttp import HttpVersion11, web

from geeg.core.runtime import Gone, Refusal
from geeg.core.runtime.errors import Ended
from geeg.core.runtime.host import UNREGISTERED
from geeg.core.runtime.serve.logs import facts
from geeg.core.runtime.spokes.http import calls, extensions
from geeg.core.runtime.spokes.http.routes import ROUTES, Denied, Query, Route, description
from geeg.core.runtime.spokes.http.server import LOG, answer
from geeg.core.runtime.spokes.spoke import Unsendable, is_passing
from geeg.core.runtime.store.memory import Unsaved
from geeg.spec.language import Refused

if TYPE_CHECKING:
    from geeg.core.runtime.spokes.http.spoke import HttpSpoke

TICK = 0.05
"""Seconds between looks at the calls that wait. A timer for each call would cost a tenth of the request rate."""
LEAST_WAIT = 0.05

_DECLARED_IN = calls, extensions


def digest(token: str) -> bytes:
    """Tokens are looked up by this, so the time that it takes says nothing of them."""
    return blake2s(token.encode(errors="surrogateescape")).digest()


class Port:
    def __init__(self) -> None:
        self.spokes: dict[bytes, HttpSpoke] = {}
        """By the digest of each one's token."""
        self._calls: dict[asyncio.Task[Any], float] = {}
        """Each call that is under way, and when its wait is over."""
        self._overdue: set[asyncio.Task[Any]] = set()
        self._tick: asyncio.TimerHandle | None = None
        self._is_stopping = False

    def application(self) -> web.Application:
        self._is_stopping = False
        application, described = web.Application(), description()

        async def describe(request: web.Request) -> web.Response:
            return answer(described)

        async def stop(application: web.Application) -> None:
            self._is_stopping = True

        resources: dict[str, web.Resource] = {}
        for route in ROUTES:
            if route.path not in resources:  # aiohttp's own pattern for a part would leave out names with braces.
                resources[route.path] = application.router.add_resource(route.path.replace("}", ":[^/]+}"))
            resources[route.path].add_route(route.method, self._handler(route), expect_handler=self._expected)
        application.router.add_get("/openapi.json", describe)
        application.on_shutdown.append(stop)
        return application

    async def _expected(self, request: web.Request) -> web.Response | None:
        """A client that asks first is refused before it has sent its body."""
        try:
            self._check_size(request, self._admitted(request))
        except Denied:
            return None
        if request.version == HttpVersion11 and request.transport:
            request.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        return None

    def _handler(self, route: Route) -> Callable[[web.Request], Awaitable[web.StreamResponse]]:
        async def handle(request: web.Request) -> web.StreamResponse:
            spoke, task = None, asyncio.current_task()
            assert task
            try:
                spoke = self._admitted(request)
                query = _query(request, route) if request.query_string else route.query
                body = None if route.takes is None else await self._body(request, spoke, route.takes)
                request.protocol.is_heard()  # type: ignore[attr-defined]
                self._calls[task] = monotonic() + max(query.wait, LEAST_WAIT)
                if self._tick is None:
                    self._tick = asyncio.get_running_loop().call_later(TICK, self._end_waits)
                response = await route.handler(spoke, request, query, body)
            except asyncio.CancelledError:
                if task not in self._overdue or task.uncancel():
                    raise
                response = self._after_wait(request, route)
            except (Denied, Refused, TypeError, Unsendable, RecursionError) as error:
                response = _refusal(error)
                if not isinstance(error, Unsendable):
                    known = {"member": spoke and spoke.name, "call": route.handler.__name__, "status": response.status}
                    LOG.info("a request is refused", extra=facts(request.headers, **known, client=request.remote))
            finally:
                if self._calls.pop(task, None) == inf:
                    self._overdue.discard(task)
            if spoke:
                spoke._counts[response.status] += 1
            return response

        return handle

    def _admitted(self, request: web.Request) -> "HttpSpoke":
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not token:
            raise Denied(401, "it needs the member's token, as in `Authorization: Bearer TOKEN`")
        if (spoke := self.spokes.get(digest(token.strip()))) is None:
            raise Denied(401, "that is no member's token")
        if request.match_info["member"] != spoke.name:
            raise Denied(403, f"that is the token of {spoke.name!r}, and works only under that member's path")
        return spoke

    def _check_size(self, request: web.Request, spoke: "HttpSpoke", size: int = 0) -> None:
        if max(size, request.content_length or 0) > (most := spoke.member._host.limits.max_body):
            raise Denied(413, f"the body has more bytes than max_body, which is {most:,}")

    async def _body(self, request: web.Request, spoke: "HttpSpoke", kind: Any) -> Any:
        if request.headers.get("Content-Encoding", "identity") != "identity":
            raise Denied(415, "a body is carried as it is, so it cannot have a Content-Encoding")
        content = request.content
        try:
            body = content.read_nowait()
            if not content.at_eof() or len(body) > spoke.member._host.limits.max_body:
                parts, size = [body], len(body)
                self._check_size(request, spoke, size)
                async for part in content.iter_any():
                    parts.append(part)
                    self._check_size(request, spoke, size := size + len(part))
                body = b"".join(parts)
            return body if kind is bytes else msgspec.json.decode(body or b"{}", type=kind)
        except (msgspec.DecodeError, UnicodeError) as error:
            raise Denied(400, f"the body: {error}") from None
        except web.RequestPayloadError:
            raise Denied(400, "the body's chunks are malformed") from None

    def _end_waits(self) -> None:
        """When it is stopping, a call gets one more tick, which is time for any that waits only for a commit."""
        now = monotonic()
        for task, deadline in self._calls.items():
            if deadline <= now:
                self._calls[task] = inf
                self._overdue.add(task)
                task.cancel()
            elif self._is_stopping and deadline != inf:
                self._calls[task] = now
        self._tick = asyncio.get_running_loop().call_later(TICK, self._end_waits) if self._calls else None

    def _after_wait(self, request: web.Request, route: Route) -> web.StreamResponse:
        if calls.STREAM in request:
            return request[calls.STREAM]
        if route.otherwise is not None:
            return answer(route.otherwise)
        if self._is_stopping:
            return _refusal(Denied(503, "the gateway is stopping. The call may have taken effect"))
        return _refusal(Denied(429, "the call has waited for as long as it may, and may yet take effect. Repeat it"))


def _query(request: web.Request, route: Route) -> Query:
    try:
        return msgspec.convert(dict(request.query), type(route.query), strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise Denied(400, f"the query: {str(error).replace('`$.', '`')}") from None


def _refusal(error: BaseException) -> web.Response:
    error = error.__cause__ if isinstance(error, Unsendable) and error.__cause__ else error
    if isinstance(error, Denied):
        status = error.status
    elif isinstance(error, Gone | Ended):
        status = 410 if str(error).endswith(UNREGISTERED) else 503
    elif isinstance(error, Refused):
        status = 503 if isinstance(error, Unsaved) or (isinstance(error, Refusal) and is_passing(error)) else 409
    else:
        status = 400
    response = answer({"error": str(error).encode(errors="backslashreplace").decode()}, status)
    if status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    elif status in (429, 503):
        response.headers["Retry-After"] = "1"
    return response
