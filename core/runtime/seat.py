"""One registration of a member: its node, what it has not acknowledged, and the calls that wait on it."""

import asyncio
from collections import deque
from typing import TYPE_CHECKING, Any, TypeVar

from geeg.core.protocol import MemberNode
from geeg.core.protocol.signals import Deliver, Reply, Signal
from geeg.core.runtime.errors import Ended
from geeg.core.runtime.waiting import Line, Obstacle, Pace, Waiter
from geeg.spec.gateway import Channel, Id, Item, Member

if TYPE_CHECKING:
    from geeg.core.runtime.extend.desk import Desk
    from geeg.core.runtime.extend.running import Running
    from geeg.core.runtime.message import Message

R = TypeVar("R", bound=Reply)


class Seat:
    def __init__(self, node: MemberNode, room: int, crowded: set[Member]) -> None:
        self.node = node
        self.name: str = node.me.value
        self.unacknowledged: dict[Id, Item] = {}
        self.room = room
        """How many more items it may be sent. A held message that is let go can take it below zero."""
        self._crowded = crowded
        """The gateway's members who may have no room for a new send. The others need no look."""
        self.ended: str | None = None
        """Why it takes no more calls."""

        self.desk: Desk | None = None
        self.agent: Running | None = None
        """The extension that takes its messages, if one does."""
        self.aside: deque[Message] = deque()
        """What an agent could not deal with."""

        self.for_item, self.for_aside = Line(), Line()
        self.for_room = Line()
        """Other members' calls, which would send to this one."""
        self.for_lane = Line()
        """This member's calls, which would send behind a held message."""
        self._calls = Line()
        """This member's calls in any of those lines, at any seat."""
        self.sending: dict[Channel, Line] = {}
        """This member's sends that have started and not yet gone."""
        self._replies: dict[tuple[type, Channel | None], asyncio.Future[Any]] = {}

    def hand_to(self, agent: "Running | None") -> None:
        if agent is not self.agent:
            self.agent = agent
            self._calls.wake_all()

    def set_aside(self, message: "Message") -> None:
        self.aside.append(message)
        self.for_aside.wake_first()
        self.for_item.wake_first()

    def check(self) -> None:
        if self.ended:
            raise Ended(self.ended)

    async def wait(self, obstacle: Obstacle) -> None:
        """Return once nothing is in the way, with no other task having run since."""
        self.check()
        line = obstacle(False)
        while line is not None:
            stood_in, waiter = line, Waiter()
            stood_in[waiter] = self._calls[waiter] = None
            try:
                while line is stood_in:
                    stood_in.stall()
                    await waiter.sleep()
                    self.check()
                    line = obstacle(True)
            finally:
                del self._calls[waiter]
                stood_in.leave(waiter)

    async def wait_to_send(self, channel: Channel, obstacle: Obstacle, pace: Pace) -> None:
        """Like `wait`, but behind this member's earlier sends on the channel."""
        waiter = Waiter()
        if (line := self.sending.get(channel)) is None:
            line = self.sending[channel] = Line()
        line[waiter] = None
        try:
            if len(line) == 1 and pace.due():
                await pace.pause()
            while line.first() is not waiter:
                await waiter.sleep()
            self.check()
            if obstacle(False) is not None:
                line.stall()
                await self.wait(obstacle)
        finally:
            line.leave(waiter)
            if not line:
                del self.sending[channel]

    def expect(self, kind: type[R], channel: Channel | None) -> asyncio.Future[R]:
        """The next such reply. The node's guards let only one request wait for it."""
        reply = self._replies[kind, channel] = asyncio.get_running_loop().create_future()
        return reply

    def observe(self, signal: Signal) -> None:
        """End the waits that a signal, just handled by the node, may have ended."""
        if type(signal) is Deliver:
            self.room -= 1
            if self.room <= len(self.for_room):
                self._crowded.add(self.node.me)
            if self.for_item and len(self.node.inbox) == 1:
                self.for_item.wake_first()
            return
        reply = self._replies.pop((type(signal), signal.channel), None)
        if reply is not None and not reply.cancelled():
            reply.set_result(signal)
        self.for_room.wake_all()
        self._calls.wake_all()

    def free(self) -> None:
        """An item has left for good."""
        self.room += 1
        if self.node.me in self._crowded:
            if self.room == 1:
                self.for_room.wake_first()
            if self.room > len(self.for_room):
                self._crowded.remove(self.node.me)

    def end(self, reason: str) -> None:
        self.ended = reason
        self._crowded.discard(self.node.me)
        self._calls.wake_all()
        while self._replies:
            _, reply = self._replies.popitem()
            if not reply.cancelled():
                reply.set_exception(Ended(reason))
