"""The edges of a member's channels: which of them act on each message, and with what notice."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from math import inf
from typing import TYPE_CHECKING, Any, NamedTuple

from geeg.core.protocol.epochs import Answer, Epoch, Terminal
from geeg.core.runtime.codec import Misfit, Packed
from geeg.core.runtime.extend.catalogue import Kind
from geeg.core.runtime.extend.records import Heard, Hearing
from geeg.core.runtime.extend.running import Running
from geeg.core.runtime.signals import Answered, Briefed, Note
from geeg.spec import gateway as spec
from geeg.spec.extension.kinds import Edge, Notice
from geeg.spec.gateway import Channel, Member
from geeg.spec.language import Port, refuse
from geeg.spec.language import types as t
from geeg.spec.language.annotations import bindings_of, type_of
from geeg.spec.language.primitives import lend

if TYPE_CHECKING:
    from geeg.core.runtime.extend.desk import Desk

Layer = tuple[Running, tuple[Any, ...]]
"""An extension that acts on a message here, with its notice if it is an edge."""


@cache
def notice_type(edge: Kind) -> t.Type:
    return type_of(bindings_of(edge)[Edge].get(Notice))


class _Uplink(NamedTuple):
    """What a terminal's port sends into."""

    desk: "Desk"
    channel: Channel

    def send(self, source: Member, to: None, answer: Answer, /) -> None:
        self.desk.host.post.send(source, self.desk.node.joined[self.channel], Answered(self.channel, answer))


class Edges:
    """An edge lasts as long as an unread message needs it, even if it is disabled."""

    def __init__(self, desk: "Desk") -> None:
        self._desk, self._seat = desk, desk.seat
        self._state = desk.host.store.machine(("hearing", desk.seat.name), Hearing)
        self.terminals, self.heard = self._state.terminals, self._state.heard
        self._layers: dict[int, list[Layer]] = {}
        """By the identity of a `Heard` that is in the state."""
        self._expiry: float = 0
        """The least `until`."""

    def hear(self, signal: Briefed) -> None:
        channel, desk = signal.channel, self._desk
        if channel not in self.terminals:
            self.terminals[channel] = Terminal(desk.seat.me)
        terminal = self.terminals[channel]
        lend(terminal, "out", Port(_Uplink(desk, channel), desk.seat.me))
        self._retire(channel, terminal.previous)
        terminal.hear(signal.notice, channel in desk.node.joined)
        edges = [self._edge_for(note) for note in signal.notes]
        notes = tuple((note, edge.serial if edge else None) for note, edge in zip(signal.notes, edges, strict=True))
        self._retire(*(key := (channel, signal.notice.epoch)))
        self.heard[key] = (*self.heard.get(key, ()), Heard(notes))
        self.prune()

    def hang_up(self, channel: Channel) -> None:
        if terminal := self.terminals.pop(channel, None):
            for epoch in (terminal.previous, terminal.latest):
                self._retire(channel, epoch)
            self.prune()

    def _retire(self, channel: Channel, epoch: Epoch | None) -> None:
        if epoch and (heard := self.heard.get((channel, epoch))) and heard[-1].until is None:
            self.heard[channel, epoch] = (*heard[:-1], replace(heard[-1], until=self._seat.last))
            self._expiry = min(self._expiry, self._seat.last)
            self.refresh()

    def prune(self) -> None:
        """Forget the epochs of which nothing is unread."""
        if self._expiry is inf or self._expiry >= (first := self._seat.first):
            return
        for key, heard in list(self.heard.items()):
            if not (live := tuple(each for each in heard if each.until is None or each.until >= first)):
                del self.heard[key]
            elif live != heard:
                self.heard[key] = live
        ends = (each.until for heard in self.heard.values() for each in heard if each.until is not None)
        self._expiry = min(ends, default=inf)
        self.refresh()
        self._desk.sweep()

    def refresh(self) -> None:
        self._layers.clear()

    def needed(self) -> set[int]:
        return {edge for heard in self.heard.values() for each in heard for _, edge in each.notes if edge}

    def notices(self, serial: int, cls: Kind) -> list[Packed]:
        """All that are kept for one edge."""
        notes = (pair for heard in self.heard.values() for each in heard for pair in each.notes)
        return [note.notice for note, edge in notes if self._is_for(note, edge, serial, cls)]

    def replace_notices(self, serial: int, cls: Kind, notices: Iterator[Packed]) -> None:
        def renewed(note: Note, edge: int | None) -> tuple[Note, int | None]:
            return (Note(note.extension, next(notices)) if self._is_for(note, edge, serial, cls) else note), edge

        for key, heard in list(self.heard.items()):
            self.heard[key] = tuple(replace(each, notes=tuple(renewed(*pair) for pair in each.notes)) for each in heard)

    def _is_for(self, note: Note, edge: int | None, serial: int, cls: Kind) -> bool:
        return edge == serial or (edge is None and self._class_of(note) is cls)

    def channel_needing(self, running: Running) -> Channel | None:
        for channel, terminal in self.terminals.items():
            notes = self.heard[channel, terminal.latest][-1].notes  # type: ignore[index]
            if any(edge == running.serial or self._class_of(note) is running.cls for note, edge in notes):
                return channel
        return None

    def outward(self, channel: Channel) -> tuple[Epoch | None, list[Layer]]:
        """The stamp and the edges for a new message. Refuses if an edge is missing."""
        if (terminal := self.terminals.get(channel)) is None or terminal.latest is None:
            return None, []
        return terminal.latest, self._resolved(self.heard[channel, terminal.latest][-1])

    def inward(self, message: spec.Message, position: int) -> list[Layer]:
        """The edges for an unread message. Refuses if one is missing."""
        for heard in self.heard.get((message.channel, message.content.value.epoch), ()):
            if heard.until is None or position <= heard.until:
                return self._resolved(heard)
        return []

    def _resolved(self, heard: Heard) -> list[Layer]:
        if (layers := self._layers.get(id(heard))) is None:
            layers = self._layers[id(heard)] = [self._layer(note, edge) for note, edge in heard.notes]
        return layers

    def _layer(self, note: Note, serial: int | None) -> Layer:
        """Another organisation may lack an edge, or have another version of it. Then nothing passes unprotected."""
        if (edge := self._desk.all[serial] if serial else self._edge_for(note)) is None:
            refuse(f"the member has not enabled the edge of the channel's extension {note.extension!r:.80}")
        try:
            return edge, (note.notice.opened(notice_type(edge.cls)),)
        except Misfit as misfit:
            refuse(f"the channel's notice does not fit {edge.name}: {misfit}")

    def _class_of(self, note: Note) -> Kind | None:
        return getattr(self._desk.host.catalogue.find(note.extension), "edge", None)

    def _edge_for(self, note: Note) -> Running | None:
        cls = self._class_of(note)
        return self._desk.edge(cls) if cls else None
