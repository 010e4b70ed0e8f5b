"""Carries extensions' notes: in order between two addresses, and saved with the steps that send and take them."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any

from geeg.core.runtime.codec import Misfit
from geeg.core.runtime.extend.catalogue import Kind, path_of
from geeg.core.runtime.extend.running import LOG
from geeg.core.runtime.extend.site import Site
from geeg.core.runtime.signals import Memo, Name
from geeg.core.runtime.store.queues import Skipped
from geeg.spec.gateway import Channel, Member
from geeg.spec.language import Machine
from geeg.spec.language import types as t
from geeg.spec.language.annotations import type_of
from geeg.spec.language.node import handlers_of
from geeg.spec.language.primitives import conforms
from geeg.spec.language.state import model_of

if TYPE_CHECKING:
    from geeg.core.runtime.host import Host

BURST = 1000
"""The most notes in one turn of the event loop, so that extensions that answer each other starve nothing."""

_MEMO = type_of(Memo)


class Trays(Machine):
    number: int = 0
    """Of the queue of notes that are on their way."""
    unregistered: dict[Member, tuple[Memo, ...]]
    """Those of each member that has only asked to register. The name may be another's."""


class Memos:
    def __init__(self, host: "Host") -> None:
        self._host, store = host, host.store
        self._trays = store.machine(("memos",), Trays)
        if not self._trays.number:
            self._trays.number = next(store.numbers)
        self._queue = store.queue(self._trays.number, _MEMO)
        self.channels: dict[Channel, Site] = {}
        """This process's channels that have an extension on."""
        self._left, self._is_due = BURST, False

    def send(self, memo: Memo) -> None:
        seat = self._host.seats.get(memo.source)  # type: ignore[arg-type]
        if seat and not seat.was_in and not memo.is_returned:
            self._trays.unregistered[seat.me] = (*self._trays.unregistered.get(seat.me, ()), memo)
        else:
            self._queue.append(memo)
            self.resume()

    def registered(self, member: Member) -> None:
        for memo in self._trays.unregistered.pop(member, ()):
            self.send(memo)

    def forget(self, member: Member) -> None:
        self._trays.unregistered.pop(member, None)

    def resume(self) -> None:
        if self._queue:
            self._host.post.later(self._run)
            if not self._is_due:
                self._is_due = True
                asyncio.get_running_loop().call_soon(self._host.wake, self._next_turn)

    def _next_turn(self) -> None:
        self._left, self._is_due = BURST, False
        if self._host.memos is self:
            self.resume()

    def _run(self) -> None:
        border = self._host.border
        while self._queue and self._left:
            self._left -= 1
            with suppress(Skipped):
                memo = self._queue.popleft()
                if border and not self._site(memo.to):
                    border.addresses.send(memo)
                elif returned := self.hand_over(memo):
                    self.send(returned)

    def _site(self, name: Name) -> Site | None:
        if isinstance(name, Channel):
            return self.channels.get(name)
        seat = self._host.seats.get(name)
        return seat.desk if seat and seat.was_in else None

    def hand_over(self, memo: Memo) -> Memo | None:
        """Gives the memo that returns it, if nothing here takes it."""
        site = self._site(memo.to)
        for running in site.stack if site else ():
            for name, source, kind in _takers(running.cls).get((memo.kind, memo.is_returned), ()):
                try:
                    note = memo.note.opened(kind)
                except Misfit as misfit:
                    LOG.error("a note %s does not fit %s: %s", memo.kind, running.name, misfit)
                    break
                if conforms(memo.source, source) and conforms(note, kind):
                    running.tell(name, memo.source, note)
                    return None
        return returning(memo)


def returning(memo: Memo) -> Memo | None:
    return None if memo.is_returned else replace(memo, source=memo.to, to=memo.source, is_returned=True)


@cache
def _takers(cls: Kind) -> dict[tuple[str, bool], list[tuple[str, t.Type, t.Type]]]:
    """For a class of note, and whether it is one that comes back: each method, its addresses and the note's type."""
    found: dict[Any, list[Any]] = {}
    returns = [action for action in model_of(cls).actions if action.name == "undelivered"]
    for action in (*(handler.action for handler in handlers_of(cls)), *returns):
        address, note = (parameter.type for parameter in action.parameters)
        for kind in t.variants(note):
            found.setdefault((path_of(kind.cls), action.name == "undelivered"), []).append((action.name, address, kind))
    return found
