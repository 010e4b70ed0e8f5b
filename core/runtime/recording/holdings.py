"""A process's part of the channel level's state, for the lines that start and stop a log. No group is under way."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from geeg.core.protocol.owner import Phase
from geeg.core.protocol.signals import Data, Deliver
from geeg.core.runtime.recording import lines
from geeg.core.runtime.recording.watching import Watcher
from geeg.core.runtime.store.queues import Queue

if TYPE_CHECKING:
    from geeg.core.runtime.host import Host


def start(host: "Host", watcher: Watcher, recording: str, part: int) -> lines.Start:
    line = lines.Start(lines.VERSION, recording, part)
    if border := host.border:
        line.process = border.organisation
        for peer, position in border.positions().items():
            line.told[peer], line.heard[peer] = position.sent, position.expected
    line.members = sorted(member.value for member in host.administrator.members)
    line.owners = {channel.value: owner.value for channel, owner in host.administrator.owner.items()}
    for seat in host.seats.values():
        for channel, hosted in seat.node.owned.items():
            if hosted.phase is Phase.OPEN:
                line.open[channel.value] = sorted(member.value for member in hosted.linked)
        line.evicted += sorted((member.value, channel.value) for member, channel in seat.node.evicted)
        if seat.queue is not None:
            line.gate_out += [watcher.taking(seat.me, item) for item in seat.queue.stored(watcher.mark(seat))]
    for source, to, signal in _held(host):
        if isinstance(signal, Data):
            message, excluded = signal.outgoing.message, signal.outgoing.excluded
            line.gate_in.append(watcher.sending(source, message.channel, message.id, message.content, excluded))
        elif isinstance(signal, Deliver):
            line.gate_out.append(watcher.taking(to, signal.item))
    return line


def stop(host: "Host", watcher: Watcher) -> lines.Stop:
    gate_in, gate_out = Counter[str](), Counter[str]()
    for seat in host.seats.values():
        gate_out[seat.name] = len(seat.node.inbox) if seat.queue is None else seat.queue.count(watcher.mark(seat))
    for source, to, signal in _held(host):
        if isinstance(signal, Data):
            gate_in[source.value] += 1
        elif isinstance(signal, Deliver):
            gate_out[to.value] += 1
    return lines.Stop(dict(gate_in), dict(+gate_out))


def _held(host: "Host") -> Iterator[tuple[Any, Any, Any]]:
    for (source, to, _), signals in host.post.held.items():
        for signal in signals.stored() if isinstance(signals, Queue) else signals:
            yield source, to, signal
