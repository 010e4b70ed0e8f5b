"""Our ends of the two links with one organisation: the proved nodes, fed with frames.

All that this adds to the nodes is to drop some of their signals, which the proof allows of any wire. It drops those
that a later one makes needless, and those between two files that do not share a history.
"""

from collections import deque
from secrets import randbits

from geeg.core.link import Ack, Data, End, Gap, Probe, Receiver, Sender
from geeg.core.runtime.amqp.frames import TAGS, Frame, Kind, Malformed
from geeg.core.runtime.amqp.ledger import Backlog, Ledger, Position
from geeg.spec.language import Port
from geeg.spec.language.primitives import lend

WINDOW, WINDOW_BYTES = 1024, 8 * 1024 * 1024
"""No more is transmitted while this many payloads, or bytes, are not yet acknowledged."""


class _Sender(Sender[bytes]): ...


class _Receiver(Receiver[bytes]): ...


class Superseded(Exception):
    """The peer has been talking to another file than ours, or to a later state of it."""


class Peer:
    def __init__(self, name: str, ledger: Ledger, position: Position, run: int) -> None:
        self.name, self._ledger, self._saved, self._run, self._echo = name, ledger, position, run, 0
        self.sender, self.receiver = _Sender(End.SENDER), _Receiver(End.RECEIVER)
        self.sender.sent, self.sender.acknowledged, self.receiver.expected, self._sent_tag, self._stored_tag = position
        lend(self.sender, "backlog", Backlog(ledger, name))
        lend(self.sender, "forth", Port(self, End.SENDER))
        lend(self.receiver, "back", Port(self, End.RECEIVER))
        self._signals: list[Data[bytes] | Probe | Ack | Gap] = []
        self._sizes: deque[int] = deque()
        """Of the payloads on their way, the newest last."""
        self._bytes = 0
        self.must_probe = False

    @property
    def backlog(self) -> int:
        return self.sender.sent - self.sender.acknowledged

    def send(self, source: End, to: End, signal: Data[bytes] | Probe | Ack | Gap, /) -> None:
        """For the nodes' ports."""
        self._signals.append(signal)

    def enqueue(self, payload: bytes) -> None:
        previous, self._sent_tag = self._sent_tag, randbits(63)
        self.sender.send(TAGS.pack(previous, self._sent_tag) + payload)

    def take(self, frame: Frame) -> bytes | None:
        """Its payload, if that is the next."""
        self._echo = frame.run
        if reason := self.disagreement(frame):
            if frame.echo == self._run:
                raise Superseded(reason)
            self.must_probe = True  # It may have lain in the queue since both files were replaced, so ask.
            return None
        if frame.kind is Kind.GAP:
            self.sender.on_gap(End.RECEIVER, Gap(frame.stored))
            return None
        self.sender.on_ack(End.RECEIVER, Ack(frame.stored))
        if frame.kind is Kind.PROBE:
            self.receiver.on_probe(End.SENDER, Probe(frame.number))
        return self._take_data(frame) if frame.kind is Kind.DATA else None

    def disagreement(self, frame: Frame) -> str | None:
        sent, expected = self.sender.sent, self.receiver.expected
        if frame.stored > sent:
            return f"has stored {frame.stored:,} of our batches, and this file has sent {sent:,}"
        if frame.acknowledged > expected:
            return f"was told that we had stored {frame.acknowledged:,} of its batches, and this file has {expected:,}"
        if frame.stored >= self.sender.acknowledged:
            tag = self._sent_tag if frame.stored == sent else TAGS.unpack_from(self.sender.backlog[frame.stored])[0]
            if tag != frame.stored_tag:
                return "has stored a batch of ours that this file never sent"
        return None

    def _take_data(self, frame: Frame) -> bytes | None:
        previous, tag = TAGS.unpack_from(frame.entry)
        if frame.stored < self.sender.acknowledged:
            self.must_probe = True  # Either it was overtaken, or its author has forgotten what it stored.
            return None
        if frame.number == self.receiver.expected and (previous != self._stored_tag or tag < 0):
            self.must_probe = True
            raise Malformed("it does not follow the last batch stored, so its sender has another or an older file")
        entry = self.receiver.on_data(End.SENDER, Data(frame.number, frame.entry))
        if entry is None:
            return None
        self._stored_tag = tag
        return entry[TAGS.size :]

    def transmit(self) -> None:
        sender, sizes = self.sender, self._sizes
        while len(sizes) > sender.next_number() - sender.acknowledged:
            self._bytes -= sizes.popleft()
        while self._bytes < WINDOW_BYTES and sender.can_transmit(WINDOW):
            sender.transmit(WINDOW)
            data = self._signals[-1]
            assert isinstance(data, Data)
            sizes.append(len(data.payload))
            self._bytes += sizes[-1]
        if self.must_probe:
            self.must_probe = False
            sender.probe()

    def seal(self) -> list[Frame]:
        """Save where the nodes are, and give the frames that may go out once that is on disk."""
        sent, acknowledged, stored = self.sender.sent, self.sender.acknowledged, self.receiver.expected
        position = Position(sent, acknowledged, stored, self._sent_tag, self._stored_tag)
        if position != self._saved:
            self._ledger.save(self.name, position)
            self._saved = position

        def frame(kind: Kind, number: int = 0, entry: bytes = b"") -> Frame:
            return Frame(kind, self._run, self._echo, stored, self._stored_tag, acknowledged, number, self.name, entry)

        signals, self._signals = self._signals, []
        frames = [
            frame(Kind.DATA, signal.number, signal.payload)
            if isinstance(signal, Data)
            else frame(Kind.PROBE, signal.count)
            for signal in signals
            if isinstance(signal, Data | Probe)
        ]
        if Gap(stored) in signals:
            frames.append(frame(Kind.GAP))
        return frames or ([frame(Kind.ACK)] if signals else [])
