"""A publisher's and a consumer's side of a channel with exchanges. Neither holds any state."""

from collections.abc import Mapping
from typing import Any, Self

from geeg.core.runtime import Member, Message
from geeg.core.runtime.errors import Call, Gone, Refusal
from geeg.extensions.enabling import enabled_on
from geeg.extensions.exchanges.extension import Exchanges
from geeg.extensions.exchanges.own import OwnCopies
from geeg.extensions.exchanges.receiving import receive
from geeg.extensions.exchanges.terms import (
    EXCHANGE,
    MANDATORY,
    ROUTING_KEY,
    Binding,
    Exchange,
    Fault,
    Kind,
    fits,
)

Arguments = Mapping[str, str] | None


class Client:
    """A member's dealings with the exchanges of a channel."""

    def __init__(self, member: Member, channel: str) -> None:
        self.member, self.channel = member, channel

    @classmethod
    async def join(cls, member: Member, channel: str) -> Self:
        """Subscribe, unless the member is subscribed. It is refused unless the channel has exchanges."""
        client = cls(member, channel)
        if is_new := channel not in member.subscriptions:
            await member.subscribe(channel)
        try:
            await client._greet()
        except Refusal:
            if is_new and channel in member.subscriptions:
                await member.unsubscribe(channel)
            raise
        return client

    async def _greet(self) -> None:
        await self.bindings("")

    @property
    def _handle(self) -> Any:
        return self.member.extension(Exchanges, on=self.channel)

    async def publish(
        self,
        exchange: str,
        routing_key: str,
        body: bytes,
        headers: Mapping[str, str] | None = None,
        *,
        mandatory: bool = True,
        key: str | None = None,
    ) -> str:
        """Gives the message's id. One that reaches no queue bounces, unless it is not `mandatory`."""
        if isinstance(routing_key, str) and not fits(routing_key):
            raise Refusal(Call("publish on", self.member.name, self.channel), Fault.KEY_TOO_LONG.value)
        address = {**(headers or {}), EXCHANGE: exchange, ROUTING_KEY: routing_key, MANDATORY: "false"}
        if mandatory:
            del address[MANDATORY]
        return await self.member.send(self.channel, body, address, key=key)

    async def declare_exchange(
        self, name: str, kind: str | Kind = "direct", *, alternate: str | None = None, internal: bool = False
    ) -> None:
        if not isinstance(kind, Kind) and kind not in Kind.__members__:
            raise ValueError(f"an exchange is 'direct', 'fanout' or 'topic', not {kind!r:.80}")
        await self._handle.declare_exchange(name, kind, alternate, internal)

    async def delete_exchange(self, name: str) -> None:
        await self._handle.delete_exchange(name)

    async def bind_exchange(self, destination: str, source: str, key: str = "", arguments: Arguments = None) -> None:
        await self._handle.bind_exchange(destination, source, key, arguments or {})

    async def unbind_exchange(self, destination: str, source: str, key: str = "", arguments: Arguments = None) -> None:
        await self._handle.unbind_exchange(destination, source, key, arguments or {})

    async def exchanges(self) -> dict[str, Exchange]:
        return await self._handle.exchanges()  # type: ignore[no-any-return]

    async def queues(self) -> frozenset[str]:
        return await self._handle.queues()  # type: ignore[no-any-return]

    async def bindings(self, exchange: str) -> frozenset[Binding]:
        return await self._handle.bindings(exchange)  # type: ignore[no-any-return]


class Queue(Client):
    """A member whose inbox is a queue, which has the member's name."""

    @classmethod
    async def declare(cls, member: Member, channel: str) -> Self:
        """Declaring it again, as after a restart, changes nothing."""
        return await cls.join(member, channel)

    async def _greet(self) -> None:
        handle = self._handle
        copies = await enabled_on(self.member, OwnCopies)
        await copies.expect(self.channel)
        await handle.declare_queue()

    @property
    def name(self) -> str:
        return self.member.name

    async def bind(self, exchange: str, key: str = "", arguments: Arguments = None) -> None:
        await self._handle.bind_queue(self.name, exchange, key, arguments or {})

    async def unbind(self, exchange: str, key: str = "", arguments: Arguments = None) -> None:
        await self._handle.unbind_queue(self.name, exchange, key, arguments or {})

    async def delete(self) -> None:
        """Its bindings go too. What has been delivered stays readable."""
        if self.channel in self.member.subscriptions:
            await self.member.unsubscribe(self.channel)

    async def receive(self) -> Message:
        return await receive(self.member)

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Message:
        try:
            return await self.receive()
        except Gone:
            raise StopAsyncIteration from None
