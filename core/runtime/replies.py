"""The calls that wait for an answer. None hears it before the step that brought it is saved."""

import asyncio
from functools import partial
from typing import Any

from geeg.core.runtime.errors import Ended
from geeg.core.runtime.store.memory import Store


class Replies:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._waiting: dict[tuple[Any, Any], asyncio.Future[Any]] = {}

    def is_awaited(self, key: tuple[Any, Any]) -> bool:
        return key in self._waiting and not self._waiting[key].done()

    def expect(self, key: tuple[Any, Any]) -> asyncio.Future[Any]:
        """Call it in the step that asks. It fails if that step is undone."""
        reply = self._waiting[key] = asyncio.get_running_loop().create_future()
        self._store.then(None, partial(_fail, reply))
        return reply

    def answer(self, key: tuple[Any, Any], value: object) -> None:
        if (reply := self._waiting.pop(key, None)) is not None:
            self._store.then(
                lambda: None if reply.done() else reply.set_result(value), lambda _: self._waiting.update({key: reply})
            )

    def end(self, reason: str) -> None:
        while self._waiting:
            _fail(self._waiting.popitem()[1], Ended(reason))


def _fail(reply: asyncio.Future[Any], error: Exception) -> None:
    if not reply.done():
        reply.set_exception(type(error)(*error.args))
