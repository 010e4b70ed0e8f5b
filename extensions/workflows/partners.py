"""Runs a member's Python partners: each call that waits is made, and its answer takes its token."""

import asyncio
import inspect
import logging
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from contextvars import ContextVar
from typing import Any

from geeg.core.runtime.errors import Gone, Refusal
from geeg.core.runtime.extend.commands import NOT_ENABLED
from geeg.core.runtime.extend.handle import Handle
from geeg.extensions.workflows.plan import FAULT, MAX_DATA, Fault, pack, unpack

LOG = logging.getLogger("geeg.extensions")

_TASKS: set[asyncio.Task[None]] = set()
_CALL: ContextVar[tuple[str, int]] = ContextVar("call")


def current_call() -> tuple[str, int]:
    """Within a partner: the instance, and a number that is the same if this call is made again after a crash."""
    return _CALL.get()


def in_background(work: Coroutine[Any, Any, None], tasks: set[asyncio.Task[None]] = _TASKS) -> None:
    tasks.add(task := asyncio.create_task(work))
    task.add_done_callback(tasks.discard)


class Server:
    """It ends with its gateway, or when the member is given partners anew. Those make its unanswered calls again."""

    def __init__(self, handle: Handle, process: tuple[str, str], partners: Mapping[str, Any]) -> None:
        self._handle, self._process, self._partners = handle, process, dict(partners)
        self._running: set[asyncio.Task[None]] = set()

    async def run(self, server: int) -> None:
        after = 0
        try:
            while calls := await _patiently(self._handle.calls, self._process, server, after):
                for after, partner, operation, instance, data in calls:
                    if partner in self._partners:
                        in_background(self._make(after, partner, operation, instance, data), self._running)
                    else:
                        LOG.warning("in %s, a call waits for %r, which has no callable here", self._process[1], partner)
        finally:
            for task in self._running:
                task.cancel()

    async def _make(self, number: int, partner: str, operation: str, instance: str, data: bytes) -> None:
        _CALL.set((instance, number))
        try:
            result = _called(self._partners[partner], operation, unpack(data))
            tag, answer = "", pack(await result if inspect.isawaitable(result) else result)
            if len(answer) > MAX_DATA:
                raise ValueError(f"its answer has {len(answer):,} bytes, and the limit is {MAX_DATA:,}")
        except (Exception, asyncio.CancelledError) as error:
            if (task := asyncio.current_task()) and task.cancelling():  # Else it awaited something that was cancelled.
                raise
            tag, answer = FAULT, _fault_for(error)
        await _patiently(self._handle.answer_call, self._process, number, tag, answer)


async def _patiently(call: Callable[..., Awaitable[Any]], *arguments: Any) -> Any:
    """Tries again while the gateway's file cannot be written. Gives None once the extension has gone."""
    while True:
        try:
            return await call(*arguments)
        except Refusal as refusal:
            if isinstance(refusal, Gone) or refusal.reason == NOT_ENABLED:
                return None
            LOG.warning("%s", refusal)
        await asyncio.sleep(1)


def _called(partner: Any, operation: str, value: Any) -> Any:
    if callable(partner):
        return partner(operation, value)
    if isinstance(partner, Mapping):
        method = partner.get(operation)
    else:
        method = None if operation.startswith("_") else getattr(partner, operation, None)
    if method is None:
        raise Fault("unknownOperation", operation)
    return method(value)


def _fault_for(error: BaseException) -> bytes:
    if isinstance(error, Fault):
        try:
            return pack([error.name, error.value])
        except (TypeError, ValueError, OverflowError) as unpackable:
            error = unpackable
    LOG.warning("a partner raised, which is a fault for its process", exc_info=error)
    return pack([type(error).__name__, str(error).encode(errors="replace").decode()])
