"""A channel's extensions at its owner: which are on, and how they are switched while messages flow."""

import asyncio
from collections.abc import Callable, Collection
from itertools import count
from typing import TYPE_CHECKING, Any, NamedTuple

from geeg.core.protocol import MemberNode
from geeg.core.protocol.epochs import OWNER, Answer, Epoch, Notice, Switchboard
from geeg.core.protocol.owner import Phase
from geeg.core.protocol.signals import ADMINISTRATOR, Join
from geeg.core.runtime.extend.relaying import Relaying
from geeg.core.runtime.extend.running import LOG, Running
from geeg.core.runtime.extend.site import Gate, Kind
from geeg.spec.extension.kinds import Extension
from geeg.spec.extension.values import Request
from geeg.spec.gateway import Channel, Member, Reject
from geeg.spec.language import Port, Refused, refuse, require
from geeg.spec.language.primitives import lend
from geeg.spec.language.state import model_of

if TYPE_CHECKING:
    from geeg.core.runtime.host import Host

Brief = tuple[tuple[Kind, Any], ...]
"""What one subscriber is told of an epoch: each edge that is to act, in order, with its notice."""

Plan = list[tuple[Any, Any]]
"""An epoch: each extension that has an edge, in order, with its configuration."""


class Briefed(NamedTuple):
    """A notice on its way to a subscriber."""

    channel: Channel
    notice: Notice
    brief: Brief


class Answered(NamedTuple):
    channel: Channel
    answer: Answer


class ChannelSite(Gate):
    """A change to an extension that has an edge starts an epoch, and takes effect when every subscriber has heard."""

    takes, where = Extension, "a channel"

    def __init__(self, host: "Host", owner: MemberNode, channel: Channel) -> None:
        super().__init__(host, owner.me, owner.me, channel)
        self.owner, self.channel, self.preposition, self.label = owner, channel, " on", channel.value
        self.board = Switchboard(OWNER)
        lend(self.board, "out", Port(self, OWNER))
        self.relaying = Relaying(self)
        self._epochs = map(Epoch, count())
        self._plans: dict[Epoch, Plan] = {}
        self._briefs: dict[tuple[Epoch, Member], Brief] = {}
        """Those that are about to be sent."""
        self._change: Callable[[], None] = lambda: None
        self._switching: Running | None = None
        self._is_closed = False
        """Whether its channel is gone, whatever has that name now."""
        self._leavers: set[Member] = set()
        """Those who have left since the last switch began."""
        self._waiting: list[asyncio.Future[None]] = []

    def members(self) -> Collection[Member]:
        hosted = self.owner.owned.get(self.channel)
        return hosted.linked if hosted else ()

    def hears(self, caller: Member | None) -> bool:
        return caller is self.owner.me or caller in self.members()

    @property
    def is_open(self) -> bool:
        hosted = self.owner.owned.get(self.channel)
        return hosted is not None and hosted.phase is Phase.OPEN and not self._is_closed

    # Switching

    async def enable(self, cls: Any, config: Any, before: Kind | None) -> Running:
        await self._turn(cls)
        running = self.prepare(cls, config, before)
        later = self.position(before)
        plan = [*self._plan(self.stack[:later]), *self._plan([running], running), *self._plan(self.stack[later:])]
        followers = self.stack[later:]  # By the time of the change, some of them may be off.

        def change() -> None:
            self.insert(running, next((each.cls for each in followers if each.is_on), None))
            for member in self._leavers if _needs_epoch(cls) else ():
                if member not in running.machine.members:  # It has had a notice, so the extension must hear of it.
                    self.joined(member, [running])
                    self.left(member, [running])

        await self._switch(running, plan, change)
        return running

    async def configure(self, running: Running, config: Any) -> None:
        await self._turn(running.cls)
        require(running.is_on, "it is not enabled")
        self.start_configuring(running, self.checked(running.cls, config))
        await self._done(running)

    async def disable(self, running: Running) -> None:
        await self._turn(running.cls)
        require(running.is_on, "it is not enabled")
        plan = self._plan([each for each in self.stack if each is not running])
        await self._switch(running, plan, lambda: self.remove(running))

    def start_configuring(self, running: Running, config: Any) -> None:
        if not _needs_epoch(running.cls):
            return running.configure(config)
        running.configure(config, trial=True)
        running.wanted = config
        self._begin(running, self._plan(self.stack, running), lambda: self.impose(running, config))

    def can_renew(self, running: Running) -> bool:
        return self.is_open and not (self._switching and _needs_epoch(running.cls))

    def _plan(self, stack: list[Running], changing: Running | None = None) -> Plan:
        edged = (each for each in stack if getattr(each.cls, "edge", None))
        return [(each.cls, each.wanted if each is changing else each.machine.config) for each in edged]

    async def _turn(self, cls: Kind) -> None:
        while self._switching and _needs_epoch(cls):
            await self._next_switch()
        self.host.check()
        require(self.is_open, "the channel is not open")

    async def _switch(self, running: Running, plan: Plan, change: Callable[[], None]) -> None:
        if _needs_epoch(running.cls):
            self._begin(running, plan, change)
        else:
            change()
        await self._done(running)

    async def _done(self, running: Running) -> None:
        epoch = self.board.next if self._switching is running else None
        self.host.post.run()
        if epoch is not None and self.board.next is epoch:
            await self._next_switch()
            self.host.check()
            require(self.is_open, "the channel is not open")

    async def _next_switch(self) -> None:
        self._waiting.append(switched := asyncio.get_running_loop().create_future())
        await switched

    def _begin(self, running: Running, plan: Plan, change: Callable[[], None]) -> None:
        epoch, members = next(self._epochs), set(self.members())
        self._briefs = {(epoch, member): self._brief(plan, member) for member in members}
        self._plans[epoch], self._change, self._switching, self._leavers = plan, change, running, set()
        running.is_switching = True
        self.board.begin(epoch, members)
        self._commit_if_ready()

    def _brief(self, plan: Plan, member: Member) -> Brief:
        """Refuses if the member cannot take part."""
        brief = []
        for cls, config in plan:
            if not self.host.desk(member).edge(cls.edge):
                refuse(f"{member.value!r} has not enabled {cls.edge.__name__}, which {cls.__name__} needs")
            try:
                brief.append((cls.edge, cls.notice(config, self.channel, member)))
            except Refused:
                raise
            except Exception:
                LOG.exception("`notice` of %s failed", cls.__name__)
                refuse(f"the extension {cls.__name__} failed")
        return tuple(brief)

    def send(self, source: None, to: Member, notice: Notice, /) -> None:
        """For the switchboard's port."""
        self.host.desk(to)
        self.host.post.send(self.owner.me, to, Briefed(self.channel, notice, self._briefs.pop((notice.epoch, to))))  # type: ignore[arg-type]

    def answered(self, source: Member, answer: Answer) -> None:
        self.board.on_answer(source, answer)
        self._commit_if_ready()

    def _commit_if_ready(self) -> None:
        if self.board.is_ready():
            self._plans.pop(self.board.epoch, None)  # type: ignore[arg-type]
            self.board.commit()
            assert self._switching is not None
            self._switching.is_switching, self._switching = False, None
            self._change()
            self.host.post.later(self.relaying.retry)
            self.host.post.later(self.renew)
            self.wake_waiting()

    def wake_waiting(self) -> None:
        while self._waiting:
            if not (switched := self._waiting.pop(0)).done():
                switched.set_result(None)

    def rearranged(self) -> None:
        super().rearranged()
        self.host.post.later(self.relaying.retry)

    def changed(self, running: Running, is_configured: bool) -> None:
        super().changed(running, is_configured)
        if self.relaying.held:
            self.host.post.later(self.relaying.retry)

    def close(self) -> None:
        self._is_closed = True
        super().close()
        self.relaying.close()
        self.wake_waiting()

    # Subscribers

    def join(self, signal: Join) -> None:
        def admit(member: Member, channel: Channel) -> Reject | None:
            if rejection := self.verdict(Request(member, channel, self.host.credentials(member, channel))):
                return rejection
            try:
                self._briefs = {(epoch, member): self._brief(plan, member) for epoch, plan in self._plans.items()}
            except Refused as refusal:
                return Reject(str(refusal))
            self.board.welcome(member)
            self.joined(member)
            return None

        self.owner.on_join(ADMINISTRATOR, signal, admit)  # type: ignore[arg-type]

    def leave(self, member: Member) -> None:
        self.left(member)
        self.board.forget(member)
        if self._switching:
            self._leavers.add(member)
        self._commit_if_ready()


def _needs_epoch(cls: Kind) -> bool:
    """One that screens messages does too, since a message that it has screened may still be held."""
    model_of(cls)
    return getattr(cls, "edge", None) is not None or ("screen" in cls._terms and not cls._terms["screen"].is_default)
