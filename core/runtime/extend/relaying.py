"""A message's way through a channel's extensions at its owner. `AtOwner` combines their answers."""

from heapq import heapify, heappop, heappush
from typing import TYPE_CHECKING, Any

from geeg.core.protocol.owner import Phase
from geeg.core.protocol.signals import Data
from geeg.core.runtime.extend import letters
from geeg.core.runtime.extend.all_but import AllBut
from geeg.core.runtime.extend.clock import Alarm
from geeg.core.runtime.extend.outlet import Outlet
from geeg.core.runtime.extend.running import LOG, Running
from geeg.core.runtime.hooks import PASS
from geeg.core.runtime.message import CHANNEL_CLOSED
from geeg.spec import gateway as spec
from geeg.spec.extension.combining import AtOwner, Fate, overdue, stopped
from geeg.spec.extension.values import Amend, Drop, Hold, Message, Rewrite
from geeg.spec.gateway import EVICTED, Id, Member, Reject
from geeg.spec.gateway.hooks import NOBODY
from geeg.spec.language import Oracle, Refused

if TYPE_CHECKING:
    from geeg.core.runtime.extend.channel import ChannelSite

_HOLD, _OPEN, _CLOSED = spec.Hold(), Phase.OPEN, Reject(CHANNEL_CLOSED)


class Relaying(AtOwner):
    def __init__(self, site: "ChannelSite") -> None:
        self._site, self._host = site, site.host
        self._having, self._ask, self._tell = site.having.__getitem__, Running.ask, Running.tell
        self.held = site.switching.held
        self._alarm = Alarm(site.host.clock, lambda: site.host.wake(self._ring))
        self._stirred: dict[Id, None] = {}
        """Held messages that are about to be offered again."""
        self._list_deadlines()

    def retry(self) -> None:
        """Offer the channel's held messages again."""
        self._host.offer(self._site.owner.me, self._site.channel)

    def reconsider(self, running: Running) -> None:
        """After a step that wrote, offer again the held messages about which its `relay` may now say otherwise."""
        if not self.held or "relay" not in running.hooks:
            return
        keys = [key for target, key, _ in running.written if type(target) is not Outlet]
        if running.machine.holds_by_id and all(type(key) is Id for key in keys):
            self._stirred.update(dict.fromkeys(keys))
            self._host.post.later(self._offer_stirred)
        else:
            self._host.post.later(self.retry)

    def _offer_stirred(self) -> None:
        ids, self._stirred, site = self._stirred, {}, self._site
        self._host.offer_lanes(
            [(self.held[id].message.sender, site.owner.me, site.channel) for id in ids if id in self.held]
        )

    def _list_deadlines(self) -> None:
        """A heap, which comes to have some of messages that have gone."""
        self._deadlines = [(waiting.until, id.value) for id, waiting in self.held.items()]
        heapify(self._deadlines)

    def _ring(self) -> None:
        now, deadlines = self._host.clock.now(), self._deadlines
        while deadlines and deadlines[0][0] <= now:
            self._stirred[Id(heappop(deadlines)[1])] = None
        if deadlines:
            self._alarm.set(deadlines[0][0])
        self._offer_stirred()

    def stop(self) -> None:
        self._alarm.cancel()

    def carry(self, source: Member, signal: Data) -> None:
        """Hand a message to the core, with the answer of the extensions. The core raises `Held`."""
        site, arrived = self._site, signal.outgoing.message
        is_current, is_open = (
            site.board.takes(arrived.content.value.epoch),
            site.owner.owned[site.channel].phase is _OPEN,
        )
        if source is not arrived.sender or not (is_current or self._is_early(arrived)):
            return self._drop("no subscriber sends such a message now")
        if not is_current and is_open:
            return site.owner.on_data(source, signal, Oracle(_HOLD))
        now = self._host.clock.now()
        for running in site.stack:
            running.advance(now)
        refusal: Any = None
        if known := self.held.get(arrived.id) if self.held else None:
            message, first = known.message, None
        else:
            message = first = letters.opened(arrived)
            if is_current and self._having("screen"):
                message, refusal = self.screened(message)
                if isinstance(refusal, Drop) and not is_open:  # The spec has a closed channel bounce everything.
                    return site.owner.on_data(source, signal, PASS)
                if isinstance(refusal, Drop):
                    if self._host.recorder:
                        self._host.recorder.watcher.dropped(arrived)
                    return self._drop(refusal.reason)
                for running in site.stack:  # A screen may have set a timer that is due.
                    running.advance(now)
        answer, _, sealed, excluded = self.decided(
            message, signal.outgoing.excluded, refusal if is_open else _CLOSED, now
        )
        if answer is None:
            if sealed is first and not excluded:
                return site.owner.on_data(source, signal, PASS)
            content = letters.content(sealed.body, sealed.headers, site.board.epoch)
            return site.owner.on_data(source, signal, Oracle(spec.Amend(content, excluded)))
        if isinstance(answer, Hold):
            if not known or answer.until < known.until:
                heappush(self._deadlines, (answer.until, arrived.id.value))
                if len(self._deadlines) > 2 * len(self.held) + 64:
                    self._list_deadlines()
            self._alarm.set(answer.until)
        site.owner.on_data(source, signal, Oracle(answer if isinstance(answer, Reject) else _HOLD))

    def give_up(self, sender: Member) -> None:
        """Tell the extensions that the message which they hold of an evicted member's bounces, as it is about to."""
        for waiting in [each for each in self.held.values() if each.message.sender is sender]:
            self.decided(waiting.message, NOBODY, EVICTED, self._host.clock.now())

    def _is_early(self, message: spec.Message) -> bool:
        return self._site.board.next is not None and message.content.value.epoch is self._site.board.next

    def _drop(self, reason: str) -> None:
        LOG.warning("a message on %r was dropped: %s", self._site.channel.value, reason)

    # What `AtOwner` needs. A layer is a `Running`.

    def _screen(self, running: Running, message: Message) -> Rewrite | Reject | Drop | None:
        try:
            answer: Rewrite | Reject | Drop | None = running.ask("screen", message)
            if isinstance(answer, Rewrite):
                letters.check(answer, self._host.roomy_limits)
            return answer
        except Refused as refusal:
            running.undo()
            return Reject(str(refusal))
        finally:
            running.commit()

    def _relayed(self, given: Message, narrowed: frozenset[Member], now: int) -> Fate:
        """If any hook fails, what all of them wrote is undone."""
        try:
            fate = AtOwner._relayed(self, given, narrowed, now)
        except Refused as refusal:
            for running in self._site.stack:
                running.undo()
            return stopped(Reject(str(refusal)), given)
        for running in self._site.stack:
            running.commit()
        return fate

    def _changed(self, message: Message, change: Amend | Rewrite, is_seal: bool) -> Message:
        return letters.changed(message, change, self._host.roomy_limits if is_seal else self._host.limits)

    def _all_but(self, layer: Running, recipients: frozenset[Member]) -> AllBut:
        return AllBut(recipients)

    def _layers(self) -> list[Running]:
        return self._site.stack

    def _machine(self, running: Running) -> Any:
        return running.machine

    def _overdue(self, running: Running) -> str:
        return overdue(running.name)
