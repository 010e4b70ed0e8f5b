"""The calls that an application makes as a member. Each waits until it can go ahead, then takes one step."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Self

from geeg.core.protocol.member import NOT_SUBSCRIBED, Status
from geeg.core.protocol.owner import Phase
from geeg.core.protocol.signals import ADMINISTRATOR, Membership, Ownership, Subscription
from geeg.core.runtime.errors import Call, Gone
from geeg.core.runtime.extend.catalogue import Kind, class_of, name_of
from geeg.core.runtime.extend.handle import Handle, enabled, handle_on
from geeg.core.runtime.extend.site import Site
from geeg.core.runtime.host import Host
from geeg.core.runtime.message import Bounce, Message, handed_out
from geeg.core.runtime.seat import MAX_UNSAVED, R, Seat
from geeg.core.runtime.store.keys import key_for
from geeg.core.runtime.store.memory import Unsaved
from geeg.core.runtime.waiting import Line
from geeg.spec import gateway as spec
from geeg.spec.gateway import Channel, Content, Id
from geeg.spec.language import Refused, refuse, require


class Member:
    """A handle on one registration. Any number of tasks may share it."""

    def __init__(self, host: Host, seat: Seat) -> None:
        self._host, self._seat = host, seat

    @property
    def name(self) -> str:
        return self._seat.name

    @property
    def channels(self) -> frozenset[str]:
        """The open channels that it owns."""
        return frozenset(channel.value for channel in self._seat.node.owned if self._phase(channel) is Phase.OPEN)

    @property
    def subscriptions(self) -> frozenset[str]:
        return frozenset(channel.value for channel in self._seat.node.joined)

    def __repr__(self) -> str:
        return f"<Member {self.name!r}>"

    # Channels

    async def create(self, channel: str) -> None:
        """Open a channel under a free name, and own it. An owner subscribes like anyone else."""
        with self._call("create", channel):
            to = await self._begin_on(channel)
            reply = await self._ask(self._seat.node.create, to, Ownership, self._phase(to) is Phase.CREATING)
            require(reply.owned, "the channel already exists")

    async def destroy(self, channel: str) -> None:
        """End every subscription to one's own channel, and free its name. What was delivered stays readable."""
        with self._call("destroy", channel):
            to = await self._begin_on(channel)
            await self._ask(self._seat.node.destroy, to, Ownership, self._phase(to) in (Phase.CLOSING, Phase.RELEASING))

    async def subscribe(self, channel: str) -> None:
        with self._call("subscribe to", channel):
            to = await self._begin_on(channel)
            reply = await self._ask(self._subscribe, to, Subscription, to in self._seat.node.joining)
            require(reply.linked, reply.rejection.reason if reply.rejection else "no open channel has that name")

    async def unsubscribe(self, channel: str) -> None:
        """Leave a channel. What was delivered stays readable."""
        with self._call("unsubscribe from", channel):
            to = await self._begin_on(channel)
            await self._ask(self._seat.node.unsubscribe, to, Subscription, to in self._seat.node.leaving)

    async def evict(self, channel: str, member: str) -> None:
        """End another member's subscription to one's own channel, and wait for it no more. It is no ban."""
        host, seat = self._host, self._seat
        with self._call("evict from", channel):
            name = spec.Member(host.limits.name(member))
            to = await self._begin_on(channel)
            seat.node.evict(to, name)
            if seat.desk and (site := seat.desk.channels.get(to)):
                site.evicted(name)
            if host.border:
                host.border.calls.excuse(seat.me, to, name)
            host.offer(seat.me, to)
            host.post.run()
            await host.store.saved()

    async def unregister(self) -> None:
        """Give up the name. The member must own nothing, be subscribed to nothing and have acknowledged everything."""
        seat = self._seat
        with self._call("unregister"):
            await self._begin()
            require(not seat.unacknowledged, "the member has unacknowledged messages")
            if seat.desk and (kept := seat.desk.histories()):
                refuse(f"the member still has the state of {kept[0].name}, which must be deleted first")
            await self._ask(lambda _: seat.node.unregister(), None, Membership, seat.node.status is Status.EXITING)

    # Messages

    async def send(
        self,
        channel: str,
        body: bytes | bytearray | memoryview,
        headers: Mapping[str, str] | None = None,
        *,
        key: str | None = None,
    ) -> str:
        """Send to the channel's other subscribers, once they all have room, and return the message's id.

        A send with the `key` of an earlier one by this member sends nothing, and returns that one's id.
        """
        host, seat = self._host, self._seat
        try:
            to, content = Channel(host.limits.name(channel)), Content(host.limits.payload(body, headers))
            if key is not None:
                id = await self._send_once(to, content, key)
            else:
                is_due = seat.queue is None and host.pace.due()  # A send that is saved always lets others run.
                if is_due or to in seat.sending or seat.ended or host.congestion(seat, to) is not None:
                    await seat.wait_to_send(to, partial(host.congestion, seat, to), host.pace)
                id = host.send(seat, to, content)
            host.post.run()
            if seat.queue is not None:
                await host.store.saved()
        except (Refused, TypeError) as error:  # Not `with`, which every message would pay for.
            raise self._call("send on", channel).failure(error) from None
        return id

    async def _send_once(self, to: Channel, content: Content, text: str) -> str:
        host, seat = self._host, self._seat
        key = key_for(seat.standing.number, host.limits.name(text, "key"), to, content.value)
        earlier: str | None = None

        def obstacle(has_waited: bool) -> Line | None:
            nonlocal earlier
            earlier = host.store.keys.find(key, host.clock.now())
            return None if earlier else host.congestion(seat, to, has_waited)

        await seat.wait_to_send(to, obstacle, host.pace)
        if earlier:
            return earlier
        host.store.add_key(key, id := host.send(seat, to, content), host.clock.now())
        return id

    async def receive(self) -> Message:
        """Wait for the next message or bounce, on any channel."""
        seat = self._seat
        try:
            if seat.acknowledged and len(seat.acknowledged) >= MAX_UNSAVED:
                await self._host.pace.pause()
            if seat.ended or not seat.ready or seat.agent:
                await seat.wait(self._lack_of_message)
            if seat.aside:
                return await self._hand_out(seat.aside.popleft(), must_wait=True)
            if seat.desk is not None and seat.desk.acts:
                position = seat.desk.receive()
                self._host.post.run()
                return await self._hand_out(position, must_wait=seat.desk.has_written or seat.is_ahead)
            item = seat.node.receive(self._host.hooks.post_deliver)
            seat.unacknowledged[position := seat.advance()] = item
            if seat.is_ahead:
                return await self._hand_out(position, must_wait=True)
        except Refused as error:
            raise self._call("receive").failure(error) from None
        return Message(seat, position, item) if isinstance(item, spec.Message) else Bounce(seat, position, item)

    def _lack_of_message(self, has_waited: bool) -> Line | None:
        seat = self._seat
        if seat.aside:
            return None
        if seat.agent:
            return seat.for_aside
        return None if seat.ready else seat.for_item

    async def _hand_out(self, position: int, *, must_wait: bool) -> Message:
        """What hooks wrote about a message is saved before the application sees it."""
        seat, item = self._seat, self._seat.unacknowledged[position]
        if must_wait and seat.queue is not None:
            standing = seat.standing
            seat.run_ahead()
            seat.store.then(None, lambda _: seat.unacknowledged.pop(position, None))
            try:
                await seat.store.saved()
            except BaseException as error:
                if not isinstance(error, Unsaved) and seat.standing is standing:
                    seat.set_aside(position, first=True)
                raise
        return handed_out(seat, position, item)

    async def transfer(self, to_channel: str) -> str:
        """Wait for the next message, and in one step take it and send it on. Return its new id."""
        host, seat = self._host, self._seat

        def obstacle(has_waited: bool) -> Line | None:
            require(to in seat.node.joined, NOT_SUBSCRIBED)  # Or it would wait in vain.
            require(not seat.agent, "an agent runs the member")
            require(not seat.aside, "the next message has been through extensions already, so it can only be received")
            return host.congestion(seat, to, has_waited) if seat.ready else seat.for_item

        with self._call("transfer to", to_channel):
            to = await self._begin_on(to_channel)
            await seat.wait(obstacle)
            id = next(host.ids)
            if seat.desk is not None and seat.desk.acts:
                position = seat.desk.transfer(to, Id(id))
            else:
                seat.node.transfer(to, Id(id), host.hooks.post_deliver, host.hooks.pre_deliver)
                position = seat.advance()
            seat.free(position)
            seat.run_ahead()
            host.post.run()
            await host.store.saved()
        return id

    # Extensions

    async def enable(self, extension: Any, config: Any = None, *, on: str | None = None, before: Any = None) -> Handle:
        """Enable an extension on a channel that it owns, or else on itself. It goes last, or `before` another."""
        with self._call_about("enable", extension, on):
            site = await self._begin_at(on)
            return await enabled(site, self._seat, class_of(extension), config, before and class_of(before))

    async def _try_out(self, cls: Kind, config: Any, on: str | None) -> None:
        """Raises as `enable` or `configure` would, and changes nothing. It is for a set-up of several extensions."""
        with self._call_about("enable", cls, on):
            site = await self._begin_at(on)
            if site.enabled(cls):
                site.checked(cls, config)
            else:
                site.prepare(cls, config, None)

    def extension(self, extension: Any, *, on: str | None = None) -> Handle:
        """A handle on an extension of a channel, or else on one of this member's or the gateway's."""
        host, seat = self._host, self._seat
        with self._call_about("find", extension, on):
            seat.check()
            channel = None if on is None else Channel(host.limits.name(on))
            other = ADMINISTRATOR if channel is None else seat.node.joined.get(channel, seat.me)
            return handle_on(host, seat, class_of(extension), [seat.me, other], channel)

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Message:
        """Iteration ends when the gateway closes or the member unregisters."""
        try:
            return await self.receive()
        except Gone:
            raise StopAsyncIteration from None

    def _subscribe(self, channel: Channel) -> None:
        if self._seat.desk:
            self._seat.desk.request(partial(self._seat.node.subscribe, channel), channel)
        else:
            self._seat.node.subscribe(channel)

    def _phase(self, channel: Channel) -> Phase | None:
        hosted = self._seat.node.owned.get(channel)
        return hosted.phase if hosted else None

    def _call(self, verb: str, channel: str | None = None) -> Call:
        return Call(verb, self.name, channel)

    def _call_about(self, verb: str, extension: Any, on: str | None) -> Call:
        return self._call(f"{verb} {name_of(extension)}{'' if on is None else ' on'}", on)

    async def _begin(self) -> None:
        if self._host.pace.due():
            await self._host.pace.pause()
        self._seat.check()

    async def _begin_on(self, name: str) -> Channel:
        channel = Channel(self._host.limits.name(name))
        await self._begin()
        return channel

    async def _begin_at(self, channel: str | None) -> Site:
        """Gives the site of a channel's extensions, or else of the member's own."""
        await self._begin()
        desk = self._host.desk(self._seat.me)
        return desk if channel is None else desk.site(Channel(self._host.limits.name(channel)))

    async def _ask(self, request: Callable[[Any], None], channel: Channel | None, reply: type[R], is_made: bool) -> R:
        """A request whose caller has gone, by a timeout or a restart, goes on. The same call then waits for it."""
        if not is_made or self._seat.replies.is_awaited((reply, channel)):
            request(channel)
        return await self._host.reply(self._seat, reply, channel)
