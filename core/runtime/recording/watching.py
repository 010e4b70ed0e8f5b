"""Stands in for the nodes' methods, and gives a line for each step. `proofs/protocol/matching.py` has the same pairing.

A line has what the node was given and what its hooks answered. What must follow from that is for the spec to say.
"""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from geeg.core.protocol import Administrator, MemberNode
from geeg.core.protocol.owner import Phase
from geeg.core.protocol.signals import Create, Data, Join, Register, Release, Unregister, Unsubscribe
from geeg.core.runtime.extend.all_but import AllBut
from geeg.core.runtime.recording import lines
from geeg.core.runtime.seat import Seat
from geeg.spec.gateway import Amend, Bounce, Channel, Content, Id, Item, Member, Message, Reject
from geeg.spec.gateway.hooks import NOBODY
from geeg.spec.language.primitives import lend

if TYPE_CHECKING:
    from geeg.core.runtime.host import Host

_AT_MEMBERS = ("on_join", "on_unsubscribe", "on_data", "destroy", "evict", "send", "receive", "transfer")
_AT_THE_ADMINISTRATOR = ("on_register", "on_unregister", "on_create", "on_release")


class _Overheard:
    """An oracle that remembers its answer."""

    __slots__ = ("_oracle", "answer")

    def __init__(self, oracle: Callable[..., Any]) -> None:
        self._oracle = oracle
        self.answer: Any = None

    def __call__(self, *question: object) -> Any:
        self.answer = self._oracle(*question)
        return self.answer


class Watcher:
    def __init__(
        self, host: "Host", add: Callable[[lines.Line], None], has_bodies: bool, marks: dict[int, int]
    ) -> None:
        self._host, self._add, self._has_bodies = host, add, has_bodies
        self._marks, self._moved = marks, set[int]()
        """`Recording.received`, and the inboxes for which that is behind."""
        self._taken: lines.Receive | None = None
        """In a transfer."""

    def stand_ins(self, cls: type) -> dict[str, Callable[..., Any]]:
        """By name. Each takes the node first."""
        return {name: getattr(self, name) for name in (_AT_MEMBERS if cls is MemberNode else _AT_THE_ADMINISTRATOR)}

    def watch(self, node: Administrator | MemberNode) -> None:
        for name, stand_in in self.stand_ins(type(node)._model.cls).items():
            lend(node, name, partial(stand_in, node))

    # Members and channels

    def on_register(self, node: Administrator, source: Member, signal: Register, admit: Any) -> None:
        type(node).on_register(node, source, signal, admit)
        if source in node.members:
            self._add(lines.Register(source.value))

    def on_unregister(self, node: Administrator, source: Member, signal: Unregister) -> None:
        type(node).on_unregister(node, source, signal)
        self._add(lines.Unregister(source.value))

    def on_create(self, node: Administrator, source: Member, signal: Create) -> None:
        type(node).on_create(node, source, signal)
        if node.owner[signal.channel] is source:
            self._add(lines.Create(source.value, signal.channel.value))

    def on_release(self, node: Administrator, source: Member, signal: Release) -> None:
        type(node).on_release(node, source, signal)
        self._add(lines.Release(signal.channel.value))

    def on_join(self, node: MemberNode, source: None, signal: Join, admit: Any) -> None:
        type(node).on_join(node, source, signal, admit)
        if signal.member in node.owned[signal.channel].linked:
            self._add(lines.Subscribe(signal.member.value, signal.channel.value))

    def on_unsubscribe(self, node: MemberNode, source: Member, signal: Unsubscribe) -> None:
        was_evicted = (source, signal.channel) in node.evicted
        type(node).on_unsubscribe(node, source, signal)
        if was_evicted or node.owned[signal.channel].phase is Phase.OPEN:
            self._add(lines.Unsubscribe(source.value, signal.channel.value))

    def destroy(self, node: MemberNode, channel: Channel) -> None:
        type(node).destroy(node, channel)
        self._add(lines.Destroy(node.me.value, channel.value))

    def evict(self, node: MemberNode, channel: Channel, member: Member) -> None:
        type(node).evict(node, channel, member)
        self._add(lines.Evict(node.me.value, channel.value, member.value))

    # Messages

    def send(self, node: MemberNode, channel: Channel, id: Id, content: Content, pre_deliver: Any) -> None:
        hook: Any = _Overheard(pre_deliver)
        type(node).send(node, channel, id, content, hook)
        content, excluded = (hook.answer.content, hook.answer.excluded) if hook.answer else (content, NOBODY)
        sent = self.sending(node.me, channel, id, content, excluded)
        self._add(lines.Transfer(self._taken, sent) if self._taken else sent)

    def on_data(self, node: MemberNode, source: Member, signal: Data, relay: Any) -> None:
        hook: Any = _Overheard(relay)
        type(node).on_data(node, source, signal, hook)
        message, answer = signal.outgoing.message, hook.answer
        names = source.value, message.channel.value, message.id.value
        if isinstance(answer, Reject) or (source, message.channel) in node.evicted:
            self._add(lines.Bounce(*names, rejected=True))
        elif node.owned[message.channel].phase is not Phase.OPEN:
            self._add(lines.Bounce(*names))
        elif isinstance(answer, Amend):
            self._add(lines.Distribute(*names, self._content(answer.content), *_narrowing(answer.excluded)))
        else:
            self._add(lines.Distribute(*names))

    def dropped(self, message: Message) -> None:
        """An extension has screened it out, which is to narrow it to nobody."""
        self._add(lines.Distribute(message.sender.value, message.channel.value, message.id.value, only=[]))

    def receive(self, node: MemberNode, post_deliver: Any) -> Item:
        seat = self._host.seats[node.me]
        taken, position = self._next_at(seat)
        item = type(node).receive(node, post_deliver)
        if taken:
            self._add(taken)
            self._move_mark(seat, position)
        return item

    def transfer(self, node: MemberNode, to: Channel, id: Id, post_deliver: Any, pre_deliver: Any) -> None:
        """The node calls `send`, which gives the line."""
        seat = self._host.seats[node.me]
        self._taken, position = self._next_at(seat)
        try:
            type(node).transfer(node, to, id, post_deliver, pre_deliver)
            if self._taken:
                self._move_mark(seat, position)
        finally:
            self._taken = None

    def _next_at(self, seat: Seat) -> tuple[lines.Receive | None, int]:
        """There is no line for an item that was taken before a restart, and has come again."""
        if not seat.node.inbox or (position := seat.first) <= self.mark(seat):
            return None, 0
        return self.taking(seat.me, seat.node.inbox[0]), position

    def sending(self, sender: Member, channel: Channel, id: Id, content: Content, excluded: Any) -> lines.Send:
        narrowing = _narrowing(excluded) if excluded else (None, None)
        return lines.Send(sender.value, channel.value, id.value, self._content(content), *narrowing)

    def taking(self, member: Member, item: Item) -> lines.Receive:
        message = item.message if isinstance(item, Bounce) else item
        names = member.value, message.channel.value, message.id.value, message.sender.value
        return lines.Receive(*names, self._content(message.content), bounced=message is not item)

    def _content(self, content: Content) -> lines.Content | None:
        return lines.Content(content.value.body, dict(content.value.headers)) if self._has_bodies else None

    # How far each inbox is recorded as read. In memory nothing comes again, so no mark is kept.

    def mark(self, seat: Seat) -> int:
        return self._marks.get(seat.standing.number, 0)

    def _move_mark(self, seat: Seat, position: int) -> None:
        if seat.queue is not None:
            self._marks[seat.standing.number] = position
            self._moved.add(seat.standing.number)

    def forget(self, seat: Seat) -> None:
        if self._marks.pop(seat.standing.number, None):
            self._moved.add(seat.standing.number)

    def save_marks(self, saved: dict[int, int]) -> None:
        while self._moved:
            if (number := self._moved.pop()) in self._marks:
                saved[number] = self._marks[number]
            else:
                saved.pop(number, None)

    def begin_anew(self) -> None:
        self._marks.clear()
        for seat in self._host.seats.values():
            if seat.unacknowledged:
                self._move_mark(seat, max(seat.unacknowledged))

    def catch_up(self) -> None:
        """What the application was handed in a group that failed stays in its hands, though the lines were undone."""
        for seat in self._host.seats.values():
            for position in sorted(seat.unacknowledged):
                if seat.queue is not None and position > self.mark(seat):
                    self._add(self.taking(seat.me, seat.queue.at(position)))
                    self._move_mark(seat, position)


def _narrowing(excluded: frozenset[Member] | AllBut) -> tuple[list[str] | None, list[str] | None]:
    if isinstance(excluded, AllBut):
        return None, sorted(member.value for member in excluded.spared)
    return sorted(member.value for member in excluded), None
