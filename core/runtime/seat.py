"""One registration of a member: its node, what it has not acknowledged, and the calls that wait on it."""

import asyncio
from collections import deque
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from geeg.core.protocol import MemberNode
from geeg.core.protocol.member import Status
from geeg.core.protocol.signals import Data, Deliver, Membership, Reply, Signal
from geeg.core.runtime.errors import Ended
from geeg.core.runtime.replies import Replies
from geeg.core.runtime.store.durable import Durable
from geeg.core.runtime.store.queues import Queue
from geeg.core.runtime.waiting import Line, Obstacle, Pace, Waiter
from geeg.spec.extension.values import Send
from geeg.spec.gateway import Channel, Item, Member
from geeg.spec.language import Machine
from geeg.spec.language.annotations import type_of
from geeg.spec.language.primitives import lend

if TYPE_CHECKING:
    from geeg.core.runtime.extend.desk import Desk
    from geeg.core.runtime.extend.running import Running
    from geeg.core.runtime.host import Host

R = TypeVar("R", bound=Reply)

MAX_UNSAVED = 1024
"""After this many acknowledgements that are not yet saved, `receive` lets the commit and other tasks run."""

_ITEM = type_of(Item)


@dataclass(frozen=True)
class Errand:
    """What an agent has decided to send, for the item at this position."""

    position: int
    send: Send
    is_last: bool
    """Whether the agent is not to be asked again if the send is refused."""


class Standing(Machine):
    number: int = 0
    """Of the registration, and of its inbox."""
    taken: dict[int, Item | None]
    """In a file, each unacknowledged item that is past the hooks: as they left it, or None if unchanged."""
    errand: Errand | None = None
    outbox: deque[Send]
    """What an agent has put in its own, and is yet to be sent."""


class Seat:
    """Each item in its inbox has a position. A later one has a greater position."""

    def __init__(self, host: "Host", member: Member) -> None:
        self._host, self.store = host, host.store
        self.me, self.name = member, str(member.value)
        self.unacknowledged: dict[int, Item] = {}
        self.acknowledged: dict[int, Item] = {}
        """Those whose acknowledgements are not yet saved."""
        self.aside: deque[int] = deque()
        """Unacknowledged, and waiting for `receive`: an agent could not deal with them, or the gateway restarted."""
        self.ended: str | None = None
        """Why it takes no more calls."""
        self.standing = Standing()
        self.is_ahead = False
        """Whether a failed write would put an item back. Until it cannot, no later one is handed out."""
        self._crowded = host.crowded
        """The gateway's members who may have no room for a new send. The others need no look."""

        self.desk: Desk | None = None
        self.agent: Running | None = None
        """The extension that takes its messages, if one does."""

        self.for_item, self.for_aside = Line(), Line()
        self.for_room = Line()
        """Other members' calls, which would send to this one."""
        self.for_lane = Line()
        """This member's calls, which would send behind a held message."""
        self.calls = Line()
        """This member's calls in any of those lines, at any seat."""
        self.sending: dict[Channel, Line] = {}
        """This member's sends that have started and not yet gone."""
        self.replies = Replies(host.store)
        self.load()

    def load(self) -> None:
        """Take its state from the store. What the application has been handed stays handed out."""
        store, errand = self.store, self.standing.errand
        for position in (*self.aside, *([errand.position] if errand else [])):
            self.unacknowledged.pop(position, None)
        self.node = store.machine(("member", self.name), MemberNode, self.me)
        self.standing = store.machine(("standing", self.name), Standing)
        if not self.standing.number:
            self.standing.number = next(store.numbers)
        self.desk = self.agent = None
        self.was_in = self.node.status in (Status.IN, Status.EXITING)
        """Whether the name has been this seat's."""
        self.queue: Queue | None = None
        self._read = 0
        if isinstance(store, Durable):
            self._load_inbox(store)
        self.ready = len(self.node.inbox)
        """How many unread items are saved, and so can be handed out."""
        self.room = self._host.limits.max_inbox - self.ready - len(self.unacknowledged)
        """How many more items it may be sent. A held message that is let go can take it below zero."""
        if self.room <= len(self.for_room):
            self._crowded.add(self.me)

    def _load_inbox(self, store: Durable) -> None:
        taken = self.standing.taken
        self.queue = queue = store.inbox(self.standing.number, _ITEM, {*taken, *self.unacknowledged})
        queue.on_saved, queue.on_lost = self._saved, lambda: self.free(self.advance())
        lend(self.node, "inbox", queue)
        again = sorted(taken.keys() - self.unacknowledged.keys())
        self.unacknowledged.update({position: taken[position] or queue.at(position) for position in again})
        self.aside = deque(position for position in again if not self.has_errand_for(position))

    # The inbox

    @property
    def first(self) -> int:
        """The position of the first unread item, or of any that is yet to come."""
        if self.queue is None:
            return self._read + 1
        return self.queue.first if self.queue else self.queue.last + 1

    @property
    def last(self) -> int:
        """The position of the latest item."""
        return self._read + len(self.node.inbox) if self.queue is None else self.queue.last

    @property
    def backlog(self) -> int:
        """How many items are not acknowledged, read or not."""
        return len(self.node.inbox) + len(self.unacknowledged)

    def has_errand_for(self, position: int) -> bool:
        """Whether its agent has answered that item, and the answer is yet to be sent."""
        return self.standing.errand is not None and self.standing.errand.position == position

    def advance(self) -> int:
        """The node has popped its inbox. Gives that item's position."""
        self.ready -= 1
        self._read = self._read + 1 if self.queue is None else self.queue.popped
        return self._read

    def run_ahead(self) -> None:
        """The item that was just popped is gone only once the steps so far are saved."""
        if not self.is_ahead:
            self.is_ahead = True
            self.store.then(self._level, self._level)

    def _level(self, failure: Exception | None = None) -> None:
        self.is_ahead = False

    def remember(self, position: int, changed: Item | None = None) -> None:
        """After a restart the item comes again as it is now, and no hook sees it twice."""
        if self.queue is not None:
            self.standing.taken[position] = changed

    def remember_all(self) -> None:
        """So that none of those already handed out comes again behind a later one that is remembered."""
        for position in self.unacknowledged.keys() - self.standing.taken.keys():
            self.remember(position, self.unacknowledged[position])

    def set_aside(self, position: int, *, first: bool = False) -> None:
        (self.aside.appendleft if first else self.aside.append)(position)
        self.for_aside.wake_first()
        self.for_item.wake_first()

    def acknowledge(self, position: int) -> None:
        """For the application. If this step is undone, the item is still in its hands."""
        if (item := self.unacknowledged.pop(position, None)) is not None:
            if self.queue is not None:
                if not (acknowledged := self.acknowledged):
                    self.store.then(acknowledged.clear, self._take_back)
                acknowledged[position] = item
            self.free(position)

    def _take_back(self, failure: Exception) -> None:
        self.unacknowledged |= self.acknowledged
        self.acknowledged.clear()

    def free(self, position: int) -> None:
        """An item has left for good."""
        if self.queue is not None:
            self.queue.remove(position)
            if self.standing.taken:
                self.standing.taken.pop(position, None)
        self.room += 1
        if self.me in self._crowded:
            if self.room == 1:
                self.for_room.wake_first()
            if self.room > len(self.for_room):
                self._crowded.remove(self.me)

    def _saved(self) -> None:
        self.ready = len(self.node.inbox)
        self.for_item.wake_first()

    # Waiting

    def check(self) -> None:
        if self.ended:
            raise Ended(self.ended)

    async def wait(self, obstacle: Obstacle) -> None:
        """Return once nothing is in the way, with no other task having run since."""
        self.check()
        line = obstacle(False)
        while line is not None:
            stood_in, waiter = line, Waiter()
            stood_in[waiter] = self.calls[waiter] = None
            try:
                while line is stood_in:
                    stood_in.stall()
                    await waiter.sleep()
                    self.check()
                    line = obstacle(True)
            finally:
                del self.calls[waiter]
                stood_in.leave(waiter)

    async def wait_to_send(self, channel: Channel, obstacle: Obstacle, pace: Pace) -> None:
        """Like `wait`, but behind this member's earlier sends on the channel."""
        waiter = Waiter()
        if (line := self.sending.get(channel)) is None:
            line = self.sending[channel] = Line()
        line[waiter] = None
        try:
            if len(line) == 1 and self.queue is None and pace.due():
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
        return self.replies.expect((kind, channel))

    def observe(self, signal: Signal) -> None:
        """End the waits that a signal, just handled by the node, may have ended."""
        if type(signal) is Deliver:
            self.room -= 1
            if self.room <= len(self.for_room):
                self._crowded.add(self.me)
            if self.queue is None:
                self.ready += 1
                if self.for_item and self.ready == 1:
                    self.for_item.wake_first()
            return
        if type(signal) is Data:  # Relaying changes nothing here. Each delivery is a signal of its own.
            return
        self.replies.answer((type(signal), signal.channel), signal)
        self.for_room.wake_all()
        self.calls.wake_all()
        if type(signal) is Membership:
            self._host.announce()
            self.was_in = self.was_in or signal.registered
            if signal.registered:
                self._host.memos.registered(self.me)
            else:
                self._host.vacate(self)

    def end(self, reason: str) -> None:
        self.ended = reason
        self.calls.wake_all()
        self.replies.end(reason)
