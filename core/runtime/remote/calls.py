"""Calls that another organisation answers: commands, queries, and whether a subscriber has an edge."""

import asyncio
from typing import TYPE_CHECKING, Any

from geeg.core.protocol.member import NOT_SUBSCRIBED
from geeg.core.protocol.signals import Address
from geeg.core.runtime.codec import Misfit, Packed
from geeg.core.runtime.extend import commands
from geeg.core.runtime.extend.catalogue import Kind
from geeg.core.runtime.extend.channel import lacking
from geeg.core.runtime.extend.commands import NOT_ENABLED, Command, commands_of
from geeg.core.runtime.remote.batches import MAX_SIGNAL, Invoke, Probe, Return
from geeg.core.runtime.remote.directory import Link
from geeg.core.runtime.replies import Replies
from geeg.spec.gateway import Channel, Member
from geeg.spec.language import Refused, refuse, require
from geeg.spec.language import types as t
from geeg.spec.language.primitives import conforms

if TYPE_CHECKING:
    from geeg.core.runtime.remote.border import Border


class Calls:
    """A call is carried once, as any signal is. If its caller has gone when the answer comes, nobody hears that."""

    def __init__(self, border: "Border") -> None:
        self._border, self.replies = border, Replies(border.store)
        self._probes: dict[tuple[str, int], Link] = {}
        """Those that a call is waiting for."""

    async def ask(self, caller: Member, channel: Channel | None, cls: Kind, command: Command, given: Any) -> Any:
        border, referral = self._border, self._border.directory.owners.get((caller, channel))  # type: ignore[arg-type]
        require(channel is None or (referral and referral.home != border.organisation), NOT_SUBSCRIBED)
        home, at = (referral.home, referral.owner) if referral else (border.administrator, None)
        name, arguments = border.host.catalogue.name(cls), self._packed(given, command.arguments, "its arguments")
        invoke = Invoke(next(border.store.numbers), channel, name, command.action.name, arguments)
        answer = await self._request(home, caller, at, invoke)
        if answer.refusal is not None or answer.result is None:
            refuse(answer.refusal or "")
        try:
            return answer.result.opened(command.result)
        except Misfit as misfit:
            refuse(f"it was carried out, but the result does not fit: {misfit}")

    async def probe(self, owner: Member, channel: Channel, members: set[Member], cls: Kind) -> None:
        """Refuses if one of them is still subscribed, and lacks the extension's edge."""
        border, name = self._border, self._border.host.catalogue.name(cls)

        def ask(member: Member) -> asyncio.Future[Return]:
            home, number = border.home_of(owner, channel, member), next(border.store.numbers)
            answer = self._request(home, owner, member, Probe(number, channel, name))
            self._probes[home, number] = owner, channel, member
            answer.add_done_callback(lambda _: self._probes.pop((home, number)))
            return answer

        for member, answer in zip(members, await asyncio.gather(*map(ask, members)), strict=True):
            site = border.host.site(owner, channel)
            if answer.refusal is not None and site and site.hears(member):
                refuse(lacking(member, cls))

    def excuse(self, owner: Member, channel: Channel, member: Member) -> None:
        """It has been evicted, so nobody waits to hear whether it has an edge."""
        for (home, number), link in self._probes.items():
            if link == (owner, channel, member):
                self.replies.answer((home, number), Return(number, None))

    def _request(self, home: str, source: Member, to: Address, signal: Invoke | Probe) -> asyncio.Future[Return]:
        self._border.check(home)
        self._border.outbox.add(home, source, to, signal)
        return self.replies.expect((home, signal.number))

    def take(self, home: str, source: Address, to: Address, signal: Invoke | Probe | Return) -> None:
        if isinstance(signal, Return):
            return self.replies.answer((home, signal.number), signal)
        try:
            answer = Return(signal.number, None, self._answer(home, source, to, signal))
        except Refused as refusal:
            answer = Return(signal.number, str(refusal))
        self._border.outbox.add(home, to, source, answer)

    def _answer(self, home: str, source: Any, to: Any, signal: Invoke | Probe) -> Packed | None:
        host, directory = self._border.host, self._border.directory
        if isinstance(signal, Probe):
            referral = directory.owners.get((to, signal.channel))
            require(referral and (referral.owner, referral.home) == (source, home), NOT_SUBSCRIBED)
            edge = getattr(host.catalogue.find(signal.extension), "edge", None)
            require(edge and host.desk(to).edge(edge), NOT_ENABLED)
            return None
        if to is None:
            require(directory.homes.get(source) == home, "the member is not registered")
        else:
            require(directory.subscribers.get((to, signal.channel, source)) == home, NOT_SUBSCRIBED)  # type: ignore[arg-type]
        site = host.site(to, signal.channel) or refuse(NOT_ENABLED)
        named = (
            each for each in (*site.stack, *site.kept.values()) if site.shelf.classes[each.serial] == signal.extension
        )
        running = next(named, None) or refuse(NOT_ENABLED)
        command = commands_of(running.cls).get(signal.command) or refuse("there it has no such command or query")
        commands.check(site, running, source, command)
        try:
            given = signal.arguments.opened(command.arguments)
        except Misfit as misfit:
            refuse(f"its arguments do not fit: {misfit}")
        require(conforms(given, command.arguments), "an argument is out of its range")
        return commands.perform(
            site, running, source, command, given, lambda result: self._packed(result, command.result, "its result")
        )

    def _packed(self, value: Any, kind: t.Type, what: str) -> Packed:
        try:
            packed = self._border.store.packed(value, kind)
        except Misfit as misfit:
            refuse(f"{what} cannot be sent to another organisation: {misfit}")
        require(len(packed.data or b"") <= MAX_SIGNAL, f"{what} would take more than {MAX_SIGNAL:,} bytes")
        return packed
