"""A queue is its member's inbox together with the copies of its own messages. This takes the next from either."""

import asyncio
from collections.abc import Coroutine, Mapping
from contextlib import suppress
from types import MappingProxyType
from typing import Any
from weakref import WeakKeyDictionary

from geeg.core.runtime import Member, Message, Refusal
from geeg.extensions.exchanges.own import OwnCopies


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


class _Lookout:
    """Waits for a member's next copy, and then interrupts its waits for the inbox. It ends with the member."""

    def __init__(self) -> None:
        self.alarms: set[asyncio.Timeout] = set()
        self.found: tuple[int, Any] | None = None
        self._next = 0
        self._task: asyncio.Task[None] | None = None

    def watch(self, member: Member) -> None:
        if self.found is None and (self._task is None or self._task.done()):
            self._task = asyncio.create_task(self._look(member))

    async def _look(self, member: Member) -> None:
        try:
            copies = member.extension(OwnCopies)
        except Refusal:  # The member has none, or has gone, which `member.receive` reports.
            return
        with suppress(Refusal):  # Such as a write that failed. `receive` then looks again.
            self.found = found = await copies.first_from(self._next)
            self._next = found[0] + 1
        for alarm in self.alarms:
            if not alarm.expired():
                alarm.reschedule(0)


_lookouts = WeakKeyDictionary[object, _Lookout]()
"""By registration, so that all of a member's handles share one, and a restart starts afresh."""


async def receive(member: Member) -> Message:
    """The inbox comes first. Nothing is taken from either until the call returns, so cancelling it loses nothing."""
    lookout = _lookouts.get(member._seat) or _lookouts.setdefault(member._seat, _Lookout())
    while True:
        lookout.watch(member)
        with suppress(TimeoutError):
            async with asyncio.timeout(0 if lookout.found else None) as alarm:
                lookout.alarms.add(alarm)
                try:
                    return await member.receive()
                finally:
                    lookout.alarms.remove(alarm)
        if found := lookout.found:
            message, lookout.found = OwnMessage(member.name, member.extension(OwnCopies), *found), None
            lookout.watch(member)
            return message
