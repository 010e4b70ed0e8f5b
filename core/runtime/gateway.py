"""Where an application starts: open a gateway, and register members on it."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any, Self

from geeg.core.protocol.member import Status
from geeg.core.protocol.signals import Membership
from geeg.core.runtime.errors import Call
from geeg.core.runtime.extend.catalogue import class_of, name_of
from geeg.core.runtime.extend.clock import Clock
from geeg.core.runtime.extend.handle import Handle, handle_on
from geeg.core.runtime.hooks import Hooks
from geeg.core.runtime.host import Host
from geeg.core.runtime.limits import Limits
from geeg.core.runtime.member import Member
from geeg.spec import gateway as spec
from geeg.spec.language import refuse, require

MEMORY = ":memory:"


class Gateway:
    """Made by `Gateway.open`. It belongs to the event loop that opened it."""

    def __init__(self, host: Host) -> None:
        self._host = host

    @classmethod
    @asynccontextmanager
    async def open(
        cls,
        address: str,
        *,
        max_name: int = Limits.max_name,
        max_body: int = Limits.max_body,
        max_headers: int = Limits.max_headers,
        max_inbox: int = Limits.max_inbox,
        clock: Clock | None = None,
    ) -> AsyncIterator[Self]:
        """A gateway for the length of an `async with` block. Leaving the block ends every call that still waits."""
        if address != MEMORY:  # The address is not repeated, since it may hold a password.
            refuse(f"cannot open a gateway at that address: use {MEMORY!r}, as files and amqp:// are not supported")
        limits = Limits(max_name=max_name, max_body=max_body, max_headers=max_headers, max_inbox=max_inbox)
        host = Host(limits, Hooks(), clock)
        try:
            yield cls(host)
        finally:
            host.close()
            if host.agents:
                await asyncio.wait(host.agents)

    async def register(self, name: str, extensions: Mapping[Any, Any] | None = None) -> Member:
        """Add a member under a free name. It starts with these extensions, each with its configuration."""
        with Call("register", name):
            seat = self._host.seat(await self._begin(name))
            if extensions and seat.node.status is Status.OUT:
                try:
                    desk = self._host.desk(seat.node.me)
                    for extension, config in extensions.items():
                        await desk.enable(class_of(extension), config, None)
                    desk.request(seat.node.register, None)
                except BaseException:
                    self._host.vacate(seat)
                    raise
            else:
                seat.node.register()
            reply = await self._host.reply(seat, Membership)
            if reply.rejection:
                self._host.vacate(seat)
                refuse(reply.rejection.reason)
        member = Member(self._host, seat)
        member._start_agent()
        return member

    async def member(self, name: str) -> Member:
        """A handle on a member that is already registered."""
        with Call("be found", name):
            member = await self._begin(name)
            require(member in self._host.seats, "the member is not registered")
        return Member(self._host, self._host.seats[member])

    async def enable(self, extension: Any, config: Any = None, *, before: Any = None) -> Handle:
        """As the operator, enable an extension at the administrator."""
        with Call(f"enable {name_of(extension)}", None):
            self._host.check()
            running = await self._host.registry.enable(class_of(extension), config, before and class_of(before))
        self._host.post.run()
        return Handle(self._host.registry, running, None)

    def extension(self, extension: Any) -> Handle:
        """The operator's handle on one of its extensions."""
        with Call(f"find {name_of(extension)}", None):
            self._host.check()
            return handle_on(class_of(extension), [self._host.registry], None)

    async def _begin(self, name: str) -> spec.Member:
        member = spec.Member(self._host.limits.name(name))
        if self._host.pace.due():
            await self._host.pace.pause()
        self._host.check()
        return member
