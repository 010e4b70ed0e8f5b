"""A queue is its member's inbox together with the copies of its own messages. This takes the next from either."""

import asyncio
from collections.abc import Coroutine, Mapping
from contextlib import suppress
from types import MappingProxyType
from typing import Any
from weakref import WeakKeyDictionary

from geeg.core.runtime import Member, Message, Refusal
from geeg.extensions.exchanges.own import OwnCopies

_turns = WeakKeyDictionary[object, int]()
"""For each member that runs, the number after that of the last copy that was handed out."""


class OwnMessage(Message):
    """One that the receiver published itself."""

    __slots__ = ("_copies", "_copy", "_number", "_sender")

    def __init__(self, sender: str, copies: Any, number: int, copy: Any) -> None:
        self._sender, self._copies, self._number, self._copy = sender, copies, number, copy

    id = property(lambda self: self._copy.id)
    sender = property(lambda self: self._sender)
    channel = property(lambda self: self._copy.channel)
    body = property(lambda self: self._copy.body)
    flags = property(lambda self: ())

    @property
    def headers(self) -> Mapping[str, str]:
        return MappingProxyType(self._copy.headers)

    def ack(self) -> Coroutine[Any, Any, None]:
        return self._copies.ack(self._number)  # type: ignore[no-any-return]


async def receive(member: Member) -> Message:
    """The inbox comes first. Nothing is taken from either until the call returns, so cancelling it loses nothing."""
    loop, seat = asyncio.get_running_loop(), member._seat
    while True:
        watch = _Watch(member)
        with suppress(TimeoutError):
            async with watch.alarm:
                start = loop.call_soon(watch.start)  # So a message that is ready costs no task.
                try:
                    return await member.receive()
                finally:
                    start.cancel()
                    watch.stop()
        if watch.found and watch.found._number >= _turns.get(seat, 0):
            _turns[seat] = watch.found._number + 1
            return watch.found


class _Watch:
    """Waits for the next copy, and then interrupts a wait for the inbox."""

    def __init__(self, member: Member) -> None:
        self._member, self.alarm = member, asyncio.timeout(None)
        self._task: asyncio.Task[None] | None = None
        self.found: OwnMessage | None = None

    def start(self) -> None:
        self._task = asyncio.create_task(self._look())

    def stop(self) -> None:
        if self._task:
            self._task.cancel()

    async def _look(self) -> None:
        member = self._member
        try:
            copies = member.extension(OwnCopies)
        except Refusal:  # The member has none, or has gone, which `member.receive` reports.
            return
        with suppress(Refusal):  # Such as a write that failed. `receive` then starts again.
            self.found = OwnMessage(member.name, copies, *await copies.first_from(_turns.get(member._seat, 0)))
        self.alarm.reschedule(0)
