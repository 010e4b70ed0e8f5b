"""The nodes of one gateway. The host chooses when each step is taken, and never what it does."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from itertools import count
from secrets import token_hex

from geeg.core.protocol import Administrator, MemberNode
from geeg.core.protocol.signals import ADMINISTRATOR
from geeg.core.runtime.errors import Ended
from geeg.core.runtime.extend.clock import Clock
from geeg.core.runtime.extend.desk import Desk
from geeg.core.runtime.extend.letters import NONE as NO_HEADERS
from geeg.core.runtime.extend.letters import SPARE
from geeg.core.runtime.extend.registry import Registry
from geeg.core.runtime.hooks import Hooks
from geeg.core.runtime.limits import Limits
from geeg.core.runtime.post import Lane, Post
from geeg.core.runtime.seat import R, Seat
from geeg.core.runtime.waiting import Line, Pace
from geeg.spec.extension.values import Headers
from geeg.spec.gateway import Channel, Member

CLOSED = "the gateway is closed"


class Host:
    def __init__(self, limits: Limits, hooks: Hooks, clock: Clock | None = None) -> None:
        self.limits, self.hooks, self.clock = limits, hooks, clock or Clock()
        self.roomy_limits = replace(limits, max_body=limits.max_body + SPARE, max_headers=limits.max_headers + SPARE)
        self.post, self.pace = Post(hooks), Pace()
        self.administrator = Administrator(ADMINISTRATOR)
        self.post.attach(self.administrator)
        self.seats: dict[Member, Seat] = {}
        """A node that has no seat is in its initial state, so it need not exist."""
        self.crowded: set[Member] = set()
        self.ids = map(f"{token_hex(8)}-%d".__mod__, count(1))
        self.registry = Registry(self)
        self.agents: set[asyncio.Task[None]] = set()
        self._closed = False

    def check(self) -> None:
        if self._closed:
            raise Ended(CLOSED)

    def seat(self, member: Member) -> Seat:
        if member not in self.seats:
            seat = self.seats[member] = Seat(MemberNode(member), self.limits.max_inbox, self.crowded)
            self.post.attach(seat.node, seat.observe)
        return self.seats[member]

    def vacate(self, seat: Seat) -> None:
        if seat.desk:
            seat.desk.close()
        seat.end("the member has unregistered")
        del self.seats[seat.node.me]
        self.post.detach(seat.node.me)

    def desk(self, member: Member) -> Desk:
        seat = self.seats[member]
        if seat.desk is None:
            seat.desk = Desk(self, seat)
            self.post.desks[member] = seat.desk.handle
        return seat.desk

    def credentials(self, member: Member, channel: Channel | None) -> Headers:
        """The headers of a request that is under way."""
        desk = self.seats[member].desk
        return desk.credentials.get(channel, NO_HEADERS) if desk else NO_HEADERS

    def wake(self, work: Callable[[], None]) -> None:
        """For an alarm."""
        if not self._closed:
            work()
            self.post.run()

    async def reply(self, seat: Seat, kind: type[R], channel: Channel | None = None) -> R:
        """Carry the request that a node has just made, and wait for its answer. Only a hold makes that take time."""
        reply = seat.expect(kind, channel)
        # The request changed the node, which may no longer hold what it held on that channel.
        self.offer(seat.node.me, channel)
        self.post.run()
        return await reply

    def congestion(self, sender: MemberNode, channel: Channel, has_waited: bool = False) -> Line | None:
        """Where a message must wait before it is sent: behind one that is held, or for room at a recipient.

        A newcomer leaves room for the calls that already wait, so that it cannot starve them.
        """
        if not self.crowded and not self.post.held:
            return None
        owner = sender.joined.get(channel)
        if owner is None:
            return None  # The node will refuse it.
        if (sender.me, owner, channel) in self.post.held:
            return self.seats[sender.me].for_lane
        if len(self.post.held.get((owner, owner, channel), ())) > max(self.seats[owner].room, 0):
            return self.seats[owner].for_lane  # What reaches the owner queues behind its own held message.
        for member in self.crowded & self.seats[owner].node.owned[channel].linked:
            seat = self.seats[member]
            if member is not sender.me and seat.room <= (0 if has_waited else len(seat.for_room)):
                return seat.for_room
        return None

    def resume(self) -> None:
        """Offer every held signal again. Whoever changes a hook's answer calls this."""
        self._offer(list(self.post.held))
        self.post.run()

    def offer(self, to: Member, channel: Channel | None) -> None:
        """Offer again what a node holds on a channel."""
        self._offer([lane for lane in self.post.held if lane[1:] == (to, channel)])

    def _offer(self, lanes: list[Lane]) -> None:
        for lane in lanes:
            self.post.retry(lane)
            if (sender := lane[0]) is not ADMINISTRATOR:
                self.seats[sender].for_lane.wake_all()

    def close(self) -> None:
        self._closed = True
        self.registry.close()
        for seat in self.seats.values():
            if seat.desk:
                seat.desk.close()
            seat.end(CLOSED)
