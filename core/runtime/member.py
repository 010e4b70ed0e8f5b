"""The calls that an application makes as a member. Each waits until it can go ahead, then takes one step."""

import asyncio
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Self

from geeg.core.protocol.signals import Membership, Ownership, Subscription
from geeg.core.runtime.errors import Call, Gone
from geeg.core.runtime.extend.agent import serve
from geeg.core.runtime.extend.catalogue import class_of, name_of
from geeg.core.runtime.extend.handle import Handle, handle_on
from geeg.core.runtime.extend.running import Running
from geeg.core.runtime.host import Host
from geeg.core.runtime.message import Bounce, Message
from geeg.core.runtime.seat import R, Seat
from geeg.core.runtime.waiting import Line
from geeg.spec import gateway as spec
from geeg.spec.extension.values import Send, headers_in
from geeg.spec.gateway import Channel, Content, Id
from geeg.spec.gateway.hooks import NOBODY
from geeg.spec.language import Refused, refuse, require


class Member:
    """A handle on one registration. Any number of tasks may share it."""

    def __init__(self, host: Host, seat: Seat) -> None:
        self._host, self._seat, self._node = host, seat, seat.node

    @property
    def name(self) -> str:
        return self._seat.name

    def __repr__(self) -> str:
        return f"<Member {self.name!r}>"

    # Channels

    async def create(self, channel: str) -> None:
        """Open a channel under a free name, and own it. An owner subscribes like anyone else."""
        with self._call("create", channel):
            reply = await self._ask(self._node.create, channel, Ownership)
            require(reply.owned, "the channel already exists")

    async def destroy(self, channel: str) -> None:
        """End every subscription to one's own channel, and free its name. What was delivered stays readable."""
        with self._call("destroy", channel):
            await self._ask(self._node.destroy, channel, Ownership)

    async def subscribe(self, channel: str) -> None:
        with self._call("subscribe to", channel):
            reply = await self._ask(self._subscribe, channel, Subscription)
            require(reply.linked, reply.rejection.reason if reply.rejection else "no open channel has that name")

    async def unsubscribe(self, channel: str) -> None:
        """Leave a channel. What was delivered stays readable."""
        with self._call("unsubscribe from", channel):
            await self._ask(self._node.unsubscribe, channel, Subscription)

    async def unregister(self) -> None:
        """Give up the name. The member must own nothing, be subscribed to nothing and have acknowledged everything."""
        with self._call("unregister"):
            await self._begin()
            require(not self._seat.unacknowledged, "the member has unacknowledged messages")
            if self._seat.desk and (kept := self._seat.desk.histories()):
                refuse(f"the member still has the state of {kept[0].name}, which must be deleted first")
            self._node.unregister()
            await self._host.reply(self._seat, Membership)
            self._host.vacate(self._seat)

    # Messages

    async def send(
        self,
        channel: str,
        body: bytes | bytearray | memoryview,
        headers: Mapping[str, str] | None = None,
        *,
        _excluded: frozenset[spec.Member] = NOBODY,
    ) -> str:
        """Send to the channel's other subscribers, once they all have room, and return the message's id."""
        host, seat, node = self._host, self._seat, self._node
        try:
            to, content = Channel(host.limits.name(channel)), Content(host.limits.payload(body, headers))
            if to in seat.sending or seat.ended or host.congestion(node, to) is not None or host.pace.due():
                await seat.wait_to_send(to, partial(host.congestion, node, to), host.pace)
            require(seat.room >= 0, "its own inbox is over max_inbox, and has no room for a bounce")
            id = next(host.ids)
            if seat.desk is not None and seat.desk.acts:
                seat.desk.send(to, Id(id), content, _excluded)
            else:
                node.send(to, Id(id), content, host.hooks.pre_deliver)
        except (Refused, TypeError) as error:  # Not `with`, which every message would pay for.
            raise self._call("send on", channel).failure(error) from None
        host.post.run()
        return id

    async def receive(self) -> Message:
        """Wait for the next message or bounce, on any channel."""
        seat, node = self._seat, self._node
        if seat.ended or not node.inbox or seat.agent:
            try:
                await seat.wait(self._lack_of_message)
            except Refused as error:
                raise self._call("receive").failure(error) from None
        return seat.aside.popleft() if seat.aside else self._take()

    def _lack_of_message(self, has_waited: bool) -> Line | None:
        seat = self._seat
        if seat.aside:
            return None
        return seat.for_aside if seat.agent else None if self._node.inbox else seat.for_item

    def _take(self) -> Message:
        seat = self._seat
        if seat.desk is not None and seat.desk.acts:
            item = seat.desk.receive()
            self._host.post.run()
        else:
            item = self._node.receive(self._host.hooks.post_deliver)
        seat.unacknowledged[item.id] = item
        return Message(seat, item) if isinstance(item, spec.Message) else Bounce(seat, item)

    async def transfer(self, to_channel: str) -> str:
        """Wait for the next message, and in one step take it and send it on. Return its new id."""
        host, seat, node = self._host, self._seat, self._node

        def obstacle(has_waited: bool) -> Line | None:
            require(to in node.joined, "the member is not subscribed to the channel")  # Or it would wait in vain.
            require(not seat.agent and not seat.aside, "an agent runs the member, or has set messages aside")
            return host.congestion(node, to, has_waited) if node.inbox else seat.for_item

        with self._call("transfer to", to_channel):
            to = Channel(host.limits.name(to_channel))
            await self._begin()
            await seat.wait(obstacle)
            id = next(host.ids)
            if seat.desk is not None and seat.desk.acts:
                seat.desk.transfer(to, Id(id))
            else:
                node.transfer(to, Id(id), host.hooks.post_deliver, host.hooks.pre_deliver)
        seat.free()
        host.post.run()
        return id

    # Extensions

    async def enable(self, extension: Any, config: Any = None, *, on: str | None = None, before: Any = None) -> Handle:
        """Enable an extension on a channel that it owns, or else on itself. It goes last, or `before` another."""
        host = self._host
        with self._call(f"enable {name_of(extension)}{'' if on is None else ' on'}", on):
            await self._begin()
            desk = host.desk(self._node.me)
            site = desk if on is None else desk.site(Channel(host.limits.name(on)))
            running = await site.enable(class_of(extension), config, before and class_of(before))
        host.post.run()
        if running is self._seat.agent:
            self._start_agent()
        return Handle(site, running, self._seat)

    def extension(self, extension: Any, *, on: str | None = None) -> Handle:
        """A handle on an extension of a channel, or else on one of this member's or the gateway's."""
        host = self._host
        with self._call(f"find {name_of(extension)}{'' if on is None else ' on'}", on):
            self._seat.check()
            if on is None:
                return handle_on(class_of(extension), [self._seat.desk, host.registry], self._seat)
            channel = Channel(host.limits.name(on))
            desks = [host.seats[member].desk for member in (self._node.me, self._node.joined.get(channel)) if member]
            return handle_on(class_of(extension), [desk and desk.channels.get(channel) for desk in desks], self._seat)

    def _start_agent(self) -> None:
        host, seat = self._host, self._seat

        async def take(agent: Running) -> Message | None:
            with self._call("receive"):
                await seat.wait(lambda _: None if self._node.inbox or seat.agent is not agent else seat.for_item)
            return self._take() if seat.agent is agent else None

        async def put(send: Send) -> None:
            await self.send(send.channel.value, send.body, headers_in(send.headers), _excluded=send.excluded)

        if seat.agent:
            host.agents.add(task := asyncio.create_task(serve(host, seat, seat.agent, take, put)))
            task.add_done_callback(host.agents.discard)

    def _subscribe(self, channel: Channel) -> None:
        if self._seat.desk:
            self._seat.desk.request(partial(self._node.subscribe, channel), channel)
        else:
            self._node.subscribe(channel)

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Message:
        """Iteration ends when the gateway closes or the member unregisters."""
        try:
            return await self.receive()
        except Gone:
            raise StopAsyncIteration from None

    def _call(self, verb: str, channel: str | None = None) -> Call:
        return Call(verb, self.name, channel)

    async def _begin(self) -> None:
        if self._host.pace.due():
            await self._host.pace.pause()
        self._seat.check()

    async def _ask(self, request: Callable[[Channel], None], name: str, reply: type[R]) -> R:
        channel = Channel(self._host.limits.name(name))
        await self._begin()
        request(channel)
        return await self._host.reply(self._seat, reply, channel)
