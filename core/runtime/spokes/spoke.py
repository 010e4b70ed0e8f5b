"""The interface that every spoke has."""

import asyncio
import logging
from collections import Counter
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Mapping
from pathlib import Path
from typing import Any, Generic, TypeVar

from geeg.core.protocol.member import NOT_SUBSCRIBED
from geeg.core.runtime import Bounce, Gone, Member, Message, Refusal
from geeg.core.runtime.errors import OVERFULL, UNWRITTEN
from geeg.core.runtime.limits import Limits
from geeg.core.runtime.serve import bounces, inboxes
from geeg.core.runtime.serve.logs import facts, facts_of
from geeg.core.runtime.spokes.envelopes import in_utf8
from geeg.spec import gateway as spec

LOG = logging.getLogger("geeg.spokes")

Config = TypeVar("Config", covariant=True)
T = TypeVar("T")

BATCH_BYTES = 4 * 1024 * 1024
GRACE = 5.0
"""Seconds for work that is under way to end, when the gateway stops."""


class Unsendable(Exception):
    """The gateway will never take this message. The text says why."""


def is_passing(refusal: Refusal) -> bool:
    """Whether it is the gateway's fault and not the call's."""
    return isinstance(refusal, Gone) or refusal.reason.startswith((UNWRITTEN, OVERFULL))


class Spoke(Generic[Config]):
    """Acts as one member, for one application. Subclass `Spoke[C]`, where the dataclass `C` has its settings."""

    member: Member
    """It is there once `run` is called."""

    def __init__(self, name: str, config: Config, folder: Path, shared: dict[Any, Any]) -> None:
        self.name, self.config = name, config
        self.folder = folder
        """That of the TOML file."""
        self.shared = shared
        """The same for all the spokes of a process, such as those on one port."""
        self._counts: Counter[str | int] = Counter()
        self._troubles: dict[object, str] = {}
        self._has_been_ready, self._has_tried = False, asyncio.Event()
        self._say: Callable[[str], None] = LOG.info
        self._register: Callable[[], Awaitable[Member]]

    # What a spoke writes

    def check(self) -> None:
        """Before the gateway opens. It may raise `ValueError` or `OSError` to refuse its settings."""

    async def run(self) -> None:
        """Carry messages until it is cancelled.

        If it raises, what it has not acknowledged is given back, and it is run again after a pause. A `Refused`
        before its first `ready` stops `geeg serve` instead.
        """
        raise NotImplementedError

    # What it calls

    @property
    def limits(self) -> Limits:
        """The gateway's `max_name`, `max_body`, `max_headers` and `max_inbox`, once `run` is called."""
        return self.member._host.limits

    def saved(self) -> Awaitable[None]:
        """Wait until all that the gateway has done so far is in its file."""
        return self.member._host.store.saved()

    def ready(self, where: str) -> None:
        """It works. The first time, `geeg serve` prints "NAME is at WHERE"."""
        if not self._has_been_ready:
            self._say(f"{self.name} is at {where}")
        self._has_been_ready = True
        self._has_tried.set()
        self.trouble(None, about=Spoke)

    def trouble(self, reason: str | None, about: object = None) -> None:
        """Log a fault, and show it in the gateway's health until this is called about the same thing with None."""
        if reason is None:
            if (earlier := self._troubles.pop(about, None)) is not None:
                LOG.info("the spoke's trouble is over: %s", earlier, extra=facts(member=self.name))
        elif self._troubles.get(about) != reason:
            self._troubles[about] = reason
            LOG.warning("the spoke is in trouble: %s", reason, extra=facts(member=self.name))

    async def subscribed(self, channel: str) -> None:
        """Wait until the member is, since an owner may be away when the gateway starts."""
        while spec.Channel(channel) not in self.member._seat.node.joined:
            self.trouble(f"it is not subscribed to {channel!r}, so what is to go there waits", about=(Spoke, channel))
            await asyncio.sleep(0.1)
        self.trouble(None, about=(Spoke, channel))

    async def send(
        self, channel: str, body: bytes, headers: Mapping[str, str] | None = None, *, key: str | None = None
    ) -> str:
        """As `member.send`, counted and logged. Raises `Unsendable`, or a `Refusal` that trying again may get past."""
        try:
            id = await self.member.send(channel, body, headers, key=key)
        except Refusal as refusal:
            fault = self._refused(refusal.reason, channel, headers)
            if is_passing(refusal) or refusal.reason == NOT_SUBSCRIBED:
                raise
            raise fault from refusal
        self._counts["sent"] += 1
        if LOG.isEnabledFor(logging.DEBUG):
            LOG.debug("sent", extra=facts(headers, member=self.name, id=id, channel=channel))
        return id

    async def receive(self, limit: int = 1) -> list[Message]:
        """Wait for a message, and take with it up to `limit` in all of those that are there."""
        messages, size, seat = list[Message](), 0, self.member._seat
        try:
            while not messages or (len(messages) < limit and size < BATCH_BYTES and inboxes.has_message(seat)):
                messages.append(message := await self.member.receive())
                size += len(message.body)
                if type(message) is Bounce:
                    self._bounced(message)
                elif LOG.isEnabledFor(logging.DEBUG):
                    LOG.debug("received", extra=facts_of(message, self.name))
        except BaseException:
            self.give_back(*messages)
            raise
        self._counts["received"] += len(messages)
        return messages

    def give_back(self, *messages: Message) -> None:
        """They come again, ahead of the unread ones. Do not acknowledge them until they have."""
        inboxes.give_back(self.member._seat, (message._position for message in messages))

    async def finish(self, work: Coroutine[Any, Any, T]) -> T:
        """Await work that should not be cut short. When the spoke is cancelled, it gets 5 seconds to end."""
        task = asyncio.create_task(work)
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError:
            await asyncio.wait([task], timeout=GRACE)
            raise
        finally:
            if not task.cancel() and not task.cancelled():
                task.exception()
        return task.result()

    def _key_from(self, digest: str) -> str:
        """As much of a digest as a key needs, and can have."""
        return digest[: min(32, self.limits.max_name)]

    def _refused(self, reason: str, channel: str, headers: Mapping[str, str] | None = None) -> Unsendable:
        self._counts["refused"] += 1
        LOG.info("a send is refused", extra=facts(headers, member=self.name, channel=channel[:300]))
        return Unsendable(in_utf8(reason))

    def _bounced(self, bounce: Bounce) -> None:
        item = self.member._seat.unacknowledged.get(bounce._position)
        if isinstance(item, spec.Bounce) and bounces.keep_copy(self.member._host, bounce.id, item):
            self._counts["bounced"] += 1
            LOG.warning("a message bounced", extra=facts_of(bounce, self.name))  # Its reason may quote the body.


async def in_order(send: Callable[[T], Awaitable[None]], batch: Iterable[T]) -> None:
    """Sends that start together keep their order, and share a commit. None may pass one that is refused for now."""

    async def attempt(place: int, item: T) -> None:
        try:
            await send(item)
        except Refusal:
            for later in tasks[place + 1 :]:
                later.cancel()
            raise

    tasks = [asyncio.create_task(attempt(*each)) for each in enumerate(batch)]
    for outcome in await asyncio.gather(*tasks, return_exceptions=True):
        if outcome is not None:
            raise outcome


async def together(*work: Coroutine[Any, Any, Any]) -> None:
    """Until one of them ends. Then the others are cancelled, and its error is raised."""
    tasks = [asyncio.create_task(each) for each in work]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    for task in done:
        task.result()
