"""Founding an alliance and speaking through one, with a member's ordinary calls."""

from collections.abc import Iterable, Mapping
from secrets import token_bytes
from typing import TYPE_CHECKING, Any, NamedTuple

from geeg.extensions.alliance.parts import KEY_SIZE, Alliance, Circle, Secret
from geeg.extensions.alliance.routing import RESERVED, TO, Inbound, Rebound, id_on, route_in, without_route

if TYPE_CHECKING:
    from geeg.core.runtime import Member, Message


async def found(special: "Member", inner: str, invited: Iterable[str] = ()) -> Any:
    """Make a member stand for others, on a new inner channel. The handle has `invite`, `dismiss` and `allies`."""
    if isinstance(invited, str):
        raise TypeError(f"invited must be a collection of names, such as [{invited!r}]")
    await special.create(inner)
    try:
        circle = await special.enable(Circle, Secret(token_bytes(KEY_SIZE)), on=inner)
        for name in invited:
            await circle.invite(name)
        await special.subscribe(inner)
        await special.enable(Alliance, {"inner": inner})
    except BaseException:
        await special.destroy(inner)
        raise
    return circle


class Letter(NamedTuple):
    """A message as it was on the outer channel."""

    sender: str
    channel: str
    body: bytes
    headers: dict[str, str]


class Undelivered(NamedTuple):
    """An ally's own message, which bounced. `id` is what `send` returned."""

    id: str
    channel: str | None
    body: bytes
    headers: dict[str, str]
    reason: str


class Ally:
    """A member's dealings with the alliance that has this inner channel."""

    def __init__(self, member: "Member", inner: str) -> None:
        self.member, self.inner = member, inner

    async def join(self) -> None:
        await self.member.subscribe(self.inner)

    async def leave(self) -> None:
        await self.member.unsubscribe(self.inner)

    async def send(self, channel: str, body: bytes, headers: Mapping[str, str] | None = None) -> str:
        """Send on an outer channel in the special member's name."""
        if taken := RESERVED.intersection(headers or ()):
            raise ValueError(f"the header {min(taken)!r} is the alliance's own")
        return await self.member.send(self.inner, body, {**(headers or {}), TO: channel})

    def read(self, message: "Message") -> Letter | Undelivered | None:
        """What a message that the member received stands for. None if it did not come through this alliance."""
        if message.channel != self.inner:
            return None
        route, headers = route_in(message.headers), without_route(message.headers)
        if (reason := getattr(message, "reason", None)) is not None:
            return Undelivered(message.id, message.headers.get(TO), message.body, headers, reason)
        if isinstance(route, Rebound):
            return Undelivered(id_on(route.ticket), route.channel, message.body, headers, route.reason)
        if isinstance(route, Inbound):
            return Letter(route.sender, route.channel, message.body, headers)
        return Letter(message.sender, self.inner, message.body, headers)
