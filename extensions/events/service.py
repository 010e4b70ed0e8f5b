"""The one interface to both forms: `subscribe`, `unsubscribe` and `notify`."""

import asyncio
import inspect
import logging
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Self
from weakref import WeakValueDictionary

from geeg.extensions.events.encoding import read_event
from geeg.extensions.events.filters import Filter
from geeg.extensions.events.mailbox import Mailbox
from geeg.extensions.events.spaces import EventSpace
from geeg.spec.language import Refused

if TYPE_CHECKING:
    from geeg.core.runtime import Member

LOG = logging.getLogger("geeg.extensions")

MOST_SUBSCRIPTIONS = 200_000
"""Of one member on one channel. Their keys must fit in one note."""

Callback = Callable[["Notification"], object]

_claimed: "WeakValueDictionary[str, Subscription]" = WeakValueDictionary()
"""By key, those that `subscribe` has given out, so that a member's second `Service` takes none from its first."""


class Notification(Mapping[str, Any]):
    """An event's values, by name."""

    def __init__(self, subscription: "Subscription", id: str, publisher: str, event: bytes) -> None:
        self.subscription, self.id, self.publisher, self._values = subscription, id, publisher, read_event(event)

    async def ack(self) -> None:
        """It will not come again after a restart. Asking for the next does this too."""
        await self.subscription._ack(self.id)

    def __getitem__(self, name: str) -> Any:
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return f"<Notification {self._values!r} from {self.publisher!r}>"


class Subscription:
    """One filter's subscription. Iterating gives its notifications, until it ends or the gateway closes."""

    def __init__(self, service: "Service", key: str, filter: str) -> None:
        self._service, self.key, self.filter = service, key, filter
        self._handed_out: str | None = None
        self._turn, self._has_ended = asyncio.Lock(), False
        self._calling: asyncio.Task[None] | None = None
        self._is_wanted = True

    def __repr__(self) -> str:
        return f"<Subscription to {self.filter!r}>"

    def __aiter__(self) -> Self:
        if self._calling:
            raise TypeError("a subscription that has a callback cannot be iterated")
        return self

    async def __anext__(self) -> Notification:
        from geeg.core.runtime.errors import Gone  # Only here, so that a proof loads no runtime.

        mailbox, channel = self._service._mailbox, self._service.channel
        try:
            async with self._turn:
                if self._handed_out is not None:
                    await self._ack(self._handed_out)
                oldest = None if self._has_ended else await mailbox.oldest(channel, self.key)
                if oldest is None or self._has_ended:
                    await self._forget()
                    raise StopAsyncIteration
                self._handed_out = oldest.id
        except Gone:
            raise StopAsyncIteration from None
        return Notification(self, oldest.id, oldest.publisher, oldest.event)

    async def _ack(self, id: str) -> None:
        await self._service._mailbox.ack(self._service.channel, self.key, id)
        if self._handed_out == id:
            self._handed_out = None

    async def _forget(self) -> None:
        self._has_ended = True
        self._service._all.pop(self.key, None)
        await self._service._mailbox.forget(self._service.channel, self.key)

    async def _call(self, callback: Callback) -> None:
        while True:
            try:
                notification = await anext(self)
            except StopAsyncIteration:
                if self._has_ended and self._is_wanted:
                    LOG.warning("%r was ended by its server on %r", self, self._service.channel)
                return
            except Refused:  # A write failed, and has had no effect.
                LOG.exception("%r could not read its next event", self)
                await asyncio.sleep(1)
                continue
            try:
                if inspect.isawaitable(result := callback(notification)):
                    await result
            except Exception:
                LOG.exception("the callback of %r failed on %r", self, notification)


class Service:
    """One member's use of the service on one channel."""

    def __init__(
        self, member: "Member", channel: str, space: EventSpace, server: Any, mailbox: Any, filters: Mapping[str, str]
    ) -> None:
        self.channel, self.space = channel, space
        self._member, self._server, self._mailbox = member, server, mailbox
        self._all: dict[str, Subscription] = {}
        self._unclaimed: dict[str, list[Subscription]] = {}
        """By filter, those from before `connect`, with the oldest last."""
        for key in sorted(filters, key=lambda key: (len(key), key), reverse=True):
            self._keep(Subscription(self, key, filters[key]))

    def __repr__(self) -> str:
        return f"<Service of {self._member.name!r} on {self.channel!r}>"

    @property
    def subscriptions(self) -> list[Subscription]:
        """All that the member has on this channel, also from before a restart."""
        return list(self._all.values())

    async def subscribe(self, filter: str | Filter, callback: Callback | None = None) -> Subscription:
        """Every matching event that is published after this returns will come.

        It takes up a subscription with the same filter from before `connect`, if one is left.
        """
        text = self.space.filter(filter).text
        if callback is not None and not callable(callback):
            raise TypeError(f"a callback is a function, not {type(callback).__name__}")
        subscription = self._claim(text) or await self._ask_for(text)
        _claimed[subscription.key] = subscription
        try:
            if not await self._mailbox.is_in_force(self.channel, subscription.key):
                await subscription._forget()
                raise self._refusal("subscribe on", "the subscription ended before it was in force")
        except asyncio.CancelledError:
            del _claimed[subscription.key]
            self._keep(subscription)
            raise
        if callback is not None:
            subscription._calling = asyncio.create_task(subscription._call(callback))
        return subscription

    async def unsubscribe(self, subscription: Subscription) -> None:
        """Its unread notifications are dropped. A second call does nothing."""
        if not isinstance(subscription, Subscription):
            raise TypeError(f"give what `subscribe` returned, not {type(subscription).__name__}")
        if (subscription._service._member.name, subscription._service.channel) != (self._member.name, self.channel):
            raise self._refusal("unsubscribe on", "the subscription is another member's, or on another channel")
        if subscription._has_ended:
            return
        subscription._is_wanted = False
        try:
            if self.channel in self._member.subscriptions:
                await self._server.unsubscribe(subscription.key)
        except Refused:  # A server that is disabled has ended it already.
            if await self._mailbox.is_in_force(self.channel, subscription.key):
                subscription._is_wanted = True
                raise
        await subscription._forget()

    async def notify(self, event: Mapping[str, Any], *, key: str | None = None) -> str:
        """Publish an event, and give its id. `key` is as for `send`."""
        return await self._member.send(self.channel, self.space.event(event), key=key)

    def _claim(self, filter: str) -> Subscription | None:
        while self._unclaimed.get(filter):
            subscription = self._unclaimed[filter].pop()
            earlier = _claimed.get(subscription.key)
            if not subscription._has_ended and not (earlier and earlier._service._mailbox_is_on()):
                return subscription
        return None

    def _mailbox_is_on(self) -> bool:
        """False once its gateway has closed."""
        try:
            return bool(self._member.extension(Mailbox))
        except Refused:
            return False

    async def _ask_for(self, filter: str) -> Subscription:
        """If the caller is cancelled, the subscription is still made, and the next such call takes it up."""
        if len(self._all) >= MOST_SUBSCRIPTIONS:
            raise self._refusal("subscribe on", f"a member has at most {MOST_SUBSCRIPTIONS:,} subscriptions there")

        async def ask() -> Subscription:
            key = await self._server.subscribe(filter)
            self._all[key] = Subscription(self, key, filter)
            return self._all[key]

        def keep(task: asyncio.Task[Subscription]) -> None:
            if not task.cancelled() and not task.exception():
                self._keep(task.result())

        asking = asyncio.create_task(ask())
        try:
            return await asyncio.shield(asking)
        except asyncio.CancelledError:
            asking.add_done_callback(keep)
            raise

    def _keep(self, subscription: Subscription) -> None:
        self._all[subscription.key] = subscription
        self._unclaimed.setdefault(subscription.filter, []).append(subscription)

    def _refusal(self, verb: str, reason: str) -> Exception:
        from geeg.core.runtime.errors import Call

        return Call(verb, self._member.name, self.channel).failure(Refused(reason))
