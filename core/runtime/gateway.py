"""Where an application starts: open a gateway, and register members on it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Self

from geeg.core.protocol.signals import Membership
from geeg.core.runtime.errors import Call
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
    ) -> AsyncIterator[Self]:
        """A gateway for the length of an `async with` block. Leaving the block ends every call that still waits."""
        if address != MEMORY:  # The address is not repeated, since it may hold a password.
            refuse(f"cannot open a gateway at that address: use {MEMORY!r}, as files and amqp:// are not supported")
        host = Host(Limits(max_name=max_name, max_body=max_body, max_headers=max_headers, max_inbox=max_inbox), Hooks())
        try:
            yield cls(host)
        finally:
            host.close()

    async def register(self, name: str) -> Member:
        """Add a member under a free name."""
        with Call("register", name):
            seat = self._host.seat(await self._begin(name))
            seat.node.register()
            reply = await self._host.reply(seat, Membership)
            if reply.rejection:
                self._host.vacate(seat)
                refuse(reply.rejection.reason)
        return Member(self._host, seat)

    async def member(self, name: str) -> Member:
        """A handle on a member that is already registered."""
        with Call("be found", name):
            member = await self._begin(name)
            require(member in self._host.seats, "the member is not registered")
        return Member(self._host, self._host.seats[member])

    async def _begin(self, name: str) -> spec.Member:
        member = spec.Member(self._host.limits.name(name))
        if self._host.pace.due():
            await self._host.pace.pause()
        self._host.check()
        return member
