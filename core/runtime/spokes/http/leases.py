"""The messages that an HTTP client has been given and has not acknowledged. It names them by their ids."""

import asyncio
from collections import OrderedDict
from collections.abc import Iterable
from typing import Any

from geeg.core.runtime import Message
from geeg.core.runtime.serve import inboxes
from geeg.core.runtime.spokes.spoke import Spoke

MOST, MOST_BYTES = 10_000, 64 * 1024 * 1024
"""No more is handed out while this much is out, since it is all in memory."""
REMEMBERED = 10_000
"""How many acknowledgements can be repeated."""


class Lease:
    """Of the messages of one answer, or of one stream."""

    def __init__(self, window: int = MOST) -> None:
        self.window = window
        self.messages: dict[str, Message] = {}
        self.timer: asyncio.TimerHandle | None = None


class Leases:
    def __init__(self, spoke: Spoke[Any]) -> None:
        self._spoke = spoke
        self._out: dict[str, Lease] = {}
        self._bytes = 0
        self._returned: dict[str, Message] = {}
        """Those that have been given back. The client may still acknowledge them."""
        self._acknowledged: OrderedDict[str, None] = OrderedDict()
        self._freed = asyncio.Event()

    def can_take(self, lease: Lease) -> bool:
        return self._room(lease) > 0 and inboxes.has_message(self._spoke.member._seat)

    async def take(self, lease: Lease, limit: int) -> list[Message]:
        while (room := self._room(lease)) <= 0:
            self._freed.clear()
            await self._freed.wait()
        messages = await self._spoke.receive(min(limit, room))
        for message in messages:
            self._returned.pop(id := message.id, None)
            self._leave(id)
            lease.messages[id], self._out[id] = message, lease
            self._bytes += len(message.body)
        return messages

    def _room(self, lease: Lease) -> int:
        return 0 if self._bytes >= MOST_BYTES else min(MOST - len(self._out), lease.window - len(lease.messages))

    def end(self, lease: Lease) -> None:
        self.release(list(lease.messages))

    def release(self, ids: Iterable[str]) -> None:
        returned = {id: message for id in ids if (message := self._leave(id))}
        self._returned |= returned
        self._spoke.give_back(*returned.values())

    def knows(self, id: str) -> bool:
        return id in self._out or id in self._returned or id in self._acknowledged

    async def acknowledge(self, ids: list[str]) -> list[str]:
        """Gives those that it does not know. They have been acknowledged long ago, or will come again."""
        seat, known = self._spoke.member._seat, dict[str, Message]()
        for id in ids:
            if message := self._leave(id):
                known[id] = message
            elif (message := self._returned.get(id)) and inboxes.withdraw(seat, message._position):
                known[id] = self._returned.pop(id)
        for message in known.values():
            seat.acknowledge(message._position)
        unknown = [id for id in ids if id not in known and id not in self._acknowledged]
        self._acknowledged.update(dict.fromkeys(known))
        while len(self._acknowledged) > REMEMBERED:
            self._acknowledged.popitem(last=False)
        if known:  # If the write fails, the seat takes them back first.
            seat.store.then(None, lambda _: asyncio.get_running_loop().call_soon(self._undo, known))
        await seat.store.saved()
        return unknown

    def _undo(self, messages: dict[str, Message]) -> None:
        for id in messages:
            self._acknowledged.pop(id, None)
        self._returned |= messages
        self._spoke.give_back(*messages.values())

    def _leave(self, id: str) -> Message | None:
        if (lease := self._out.pop(id, None)) is None:
            return None
        message = lease.messages.pop(id)
        self._bytes -= len(message.body)
        if lease.timer and not lease.messages:
            lease.timer.cancel()
        self._freed.set()
        return message
