"""What a channel's extensions make of one message at the owner, and how their answers combine.

Each is asked in turn about the message as the earlier ones left it. The first to reject or hold it decides.
"""

from functools import partial
from typing import TYPE_CHECKING, Any

from geeg.core.protocol.owner import Phase
from geeg.core.protocol.signals import Data
from geeg.core.runtime.extend import letters
from geeg.core.runtime.extend.clock import Alarm
from geeg.core.runtime.extend.records import Waiting
from geeg.core.runtime.extend.running import LOG, Running
from geeg.core.runtime.hooks import PASS
from geeg.core.runtime.message import CHANNEL_CLOSED
from geeg.spec import gateway as spec
from geeg.spec.extension.values import Drop, Hold, Message
from geeg.spec.gateway import Member, Reject
from geeg.spec.gateway.hooks import NOBODY
from geeg.spec.language import Oracle, Refused

if TYPE_CHECKING:
    from geeg.core.runtime.extend.channel import ChannelSite

_HOLD, _OPEN = spec.Hold(), Phase.OPEN


class Relaying:
    def __init__(self, site: "ChannelSite") -> None:
        self._site, self._having, self._host = site, site.having, site.host
        self.held = site.switching.held
        self._alarm = Alarm(site.host.clock, lambda: site.host.wake(self.retry))

    def retry(self) -> None:
        """Offer the channel's held messages again."""
        self._host.offer(self._site.owner.me, self._site.channel)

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
        answer: Any = None
        if self.held and arrived.id in self.held:
            message, first = self.held[arrived.id].message, None
        else:
            message = first = letters.opened(arrived)
            if is_current and self._having["screen"]:
                message, answer = self._screened(message)
                if isinstance(answer, Drop):
                    return self._drop(answer.reason)
                for running in site.stack:  # A screen may have set a timer that is due.
                    running.advance(now)
        if not is_open:
            answer = Reject(CHANNEL_CLOSED)
        elif answer is None:
            answer = self._decided(message, now, message is first)
        if self.held and answer is not _HOLD:
            self.held.pop(arrived.id, None)
        if answer is None:
            return site.owner.on_data(source, signal, PASS)
        if isinstance(answer, Reject):
            for running in site.stack:
                running.tell("bounced", message, answer.reason, first=partial(running.machine._settle, message.id))
        site.owner.on_data(source, signal, Oracle(answer))

    def _is_early(self, message: spec.Message) -> bool:
        return self._site.board.next is not None and message.content.value.epoch is self._site.board.next

    def _drop(self, reason: str) -> None:
        LOG.warning("a message on %r was dropped: %s", self._site.channel.value, reason)

    def _screened(self, message: Message) -> tuple[Message, Reject | Drop | None]:
        for running in reversed(self._having["screen"]):
            try:
                answer = running.ask("screen", message)
                if isinstance(answer, Reject | Drop):
                    return message, answer
                message = letters.changed(message, answer, self._host.roomy_limits) if answer else message
            except Refused as refusal:
                running.undo()
                return message, Reject(str(refusal))
            finally:
                running.commit()
        return message, None

    def _decided(self, given: Message, now: int, is_as_sent: bool) -> spec.Amend | Reject | spec.Hold | None:
        message, excluded, having, was_held = given, NOBODY, self._having, self.held and given.id in self.held
        told = self._site.stack if was_held else having["distributed"]
        try:
            for running in having["relay"]:
                if (answer := running.ask("relay", message)) is not None:
                    if isinstance(answer, Reject):
                        return answer
                    if isinstance(answer, Hold):
                        return self._hold(running, given, answer.until, now)
                    message, excluded = letters.changed(message, answer, self._host.limits), excluded | answer.excluded
            sealed = message
            for running in having["seal"]:
                if answer := running.ask("seal", sealed):
                    sealed = letters.changed(sealed, answer, self._host.roomy_limits)
            for running in told:
                if was_held:
                    running.machine._settle(message.id)
                running.ask("distributed", message)
        except Refused as refusal:
            for running in told:
                running.undo()
            return Reject(str(refusal))
        for running in told:
            running.commit()
        if sealed is given and is_as_sent and not excluded:
            return None
        return spec.Amend(letters.content(sealed.body, sealed.headers, self._site.board.epoch), excluded)

    def _hold(self, holder: Running, message: Message, until: int, now: int) -> Reject | spec.Hold:
        known = self.held.get(message.id)
        if (until := min(until, known.until) if known else until) <= now:
            return Reject(f"it was held by {holder.name} until its deadline")
        if known is None or until < known.until:
            self.held[message.id] = Waiting(message, until)
        self._alarm.set(until)
        for running in self._site.stack:
            if message.id not in running.machine.on_hold:
                running.tell("held", message, first=partial(running.machine._hold, message))
        return _HOLD
