"""Puts several processes' steps in one order. It reads no clock.

Processes affect each other only by their batches. So any order that keeps each log's own, and has a batch told before
it is heard, is one in which the steps could have happened, and a right system conforms in all of them.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from heapq import heapify, heappop, heappush
from itertools import count

from geeg.conformance.reading import Reader
from geeg.conformance.replaying import Replay
from geeg.core.runtime.recording.lines import Hear, Line, Start, Stop, Tell
from geeg.spec.language import ModelError
from geeg.spec.language.errors import Span

_TOGETHER = "Stop every organisation while no message is on its way, move their logs aside, and start them again."


class Stuck(Exception):
    """The logs do not say enough to go on. Its arguments are a message and a hint."""


class Process:
    def __init__(self, readers: list[Reader], notes: list[str]) -> None:
        self.name, self.reader = readers[0].start.process, readers[0]
        self.lines = self._read(readers, notes)
        self.start = readers[0].start
        self.told: Counter[str | None] = Counter()
        self.heard: Counter[str | None] = Counter()
        self.lead = 0
        """How many of its batches are yet to be heard. Whoever has least goes next, so that nothing piles up."""
        self.awaits: Hear | None = None
        self.stop: Stop | None = None
        """If that is its latest line."""
        self.is_done = False
        """Whether its recording has ended."""
        self.next: Start | None = self.start
        """Of the recording that follows."""

    def _read(self, readers: list[Reader], notes: list[str]) -> Iterator[Line]:
        for reader in readers:
            if reader is not self.reader:
                self.reader, was_cut = reader, self.reader.is_cut
                if was_cut:
                    self.start.recording = ""  # Nothing can take up where it stopped.
                yield reader.start
            yield from reader.lines
            if reader.is_cut:
                notes.append(f"{reader.path} is cut off in line {reader.number}, and is checked up to there")

    def goes_on_with(self, start: Start) -> bool:
        return bool(start.recording) and (start.recording, start.part) == (self.start.recording, self.start.part + 1)


class _Turns:
    """The processes that can go on, by their leads. Of equals, the one that has waited longest is first."""

    def __init__(self) -> None:
        self._heap: list[tuple[int, int, Process]] = []
        self._latest: dict[Process, tuple[int, int, Process]] = {}
        self._tickets = count()

    def __contains__(self, process: Process) -> bool:
        return process in self._latest

    def add(self, process: Process) -> None:
        """Again, if its lead has changed."""
        self._latest[process] = turn = process.lead, next(self._tickets), process
        heappush(self._heap, turn)
        if len(self._heap) > 2 * len(self._latest) + 64:
            self._heap = list(self._latest.values())
            heapify(self._heap)

    def take(self) -> Process | None:
        while self._heap:
            if self._latest.get(process := (turn := heappop(self._heap))[2]) is turn:
                del self._latest[process]
                return process
        return None


class Merge:
    def __init__(self) -> None:
        self.steps = 0
        self.notes: list[str] = []
        self._processes: dict[str | None, Process] = {}
        self._turns = _Turns()

    def place(self) -> Span:
        """The line at which it stopped."""
        return self._current.reader.place()

    def run(self, readers: list[Reader]) -> None:
        """Raises `Forbidden`, `Stuck` or `ModelError`."""
        by_process = defaultdict(list)
        for reader in readers:
            by_process[reader.start.process].append(reader)
        if None in by_process and len(by_process) > 1:
            path = by_process[None][0].path
            raise ModelError(f"{path} is the log of a gateway that has no broker", None, "Check it by itself.")
        self._processes = {name: Process(_in_order(own), self.notes) for name, own in by_process.items()}
        while starting := [process for process in self._processes.values() if process.next]:
            self._start(starting)
            while process := self._turns.take():
                self._advance(process)
            if waiting := [process for process in starting if not process.is_done]:
                return self._give_up(waiting)
            is_cut = any(process.reader.is_cut for process in starting)
            if not self._check_what_is_left(starting) and not is_cut and (left := self._replay.left()):
                self.notes.append(f"messages that still wait: {left:,}. Only a `stop` can show that none is lost")
            if again := next((process for process in starting if process.next), None):
                self.notes.append(f"a new recording starts in {again.reader.path}, at line {again.reader.number}")

    def _start(self, processes: list[Process]) -> None:
        for process in self._processes.values():
            process.told.clear()
            process.heard.clear()
        for process in processes:
            assert process.next
            process.start, process.next, process.stop, process.is_done, process.lead = (
                process.next,
                None,
                None,
                False,
                0,
            )
            process.told.update(process.start.told)
            process.heard.update(process.start.heard)
            self._turns.add(process)
        for self._current in processes:
            for name in sorted(map(str, self._current.told + self._current.heard)):
                if not self._is_level(self._current, peer := self._peer(name)):
                    raise Stuck(f"its recording and that of {peer.name!r} do not start at the same point", _TOGETHER)
        self._replay = Replay([process.start for process in processes])

    def _peer(self, name: str) -> Process:
        if name not in self._processes:
            message = f"the log of {name!r} is missing, and what follows depends on it"
            raise ModelError(message, self.place(), "Give the log of every organisation.")
        return self._processes[name]

    def _is_level(self, one: Process, other: Process) -> bool:
        return one.told[other.name] == other.heard[one.name] and other.told[one.name] == one.heard[other.name]

    def _advance(self, process: Process) -> None:
        """Until it tells another, must wait for one, or ends."""
        self._current, takers, steps = process, self._replay.takers, 0
        if process.awaits:
            self._hear(process, process.awaits)
        try:
            for line in process.lines:
                if take := takers.get(type(line)):
                    take(line)
                    steps, process.stop = steps + 1, None
                elif not self._goes_past(process, line):
                    return
            self._end(process)
        finally:
            self.steps += steps

    def _goes_past(self, process: Process, line: Line) -> bool:
        match line:
            case Tell():
                self._tell(process, line)
                return False
            case Hear():
                process.awaits, process.stop = line, None
                if self._peer(line.source).told[process.name] < line.count:
                    return False
                self._hear(process, line)
            case Stop():
                process.stop = line
                if process.name is None:
                    self._check_what_is_left([process])
            case Start() if process.goes_on_with(line):
                process.start = line
            case Start() if line.process != process.name:
                raise ModelError("this is another process's log", self.place(), "Keep each in a file of its own.")
            case Start() if line.recording and line.recording == process.start.recording:
                due = process.start.part + 1
                fault = f"part {due} is missing" if line.part > due else f"part {line.part} comes twice"
                raise ModelError(f"{fault} in this recording", self.place(), "Give each of its logs once.")
            case Start():
                process.next = line
                self._end(process)
                return False
        return True

    def _tell(self, process: Process, line: Tell) -> None:
        if (peer := self._processes.get(line.to)) and not peer.is_done:
            process.lead += line.count - process.told[line.to]
            if peer.awaits and peer.awaits.source == process.name and peer.awaits.count <= line.count:
                self._turns.add(peer)
        process.told[line.to], process.stop = max(line.count, process.told[line.to]), None
        self._turns.add(process)

    def _shorten_lead(self, process: Process, batches: int) -> None:
        process.lead -= batches
        if process in self._turns:
            self._turns.add(process)

    def _hear(self, process: Process, line: Hear) -> None:
        self._shorten_lead(self._processes[line.source], line.count - process.heard[line.source])
        process.heard[line.source], process.awaits = line.count, None

    def _end(self, process: Process) -> None:
        process.is_done = True
        for other in self._processes.values():
            self._shorten_lead(other, other.told[process.name] - process.heard[other.name])

    def _check_what_is_left(self, processes: list[Process]) -> bool:
        """Once all have stopped with nothing on its way, what they hold must be all that the spec's gates do."""
        for process in processes:
            peers = [self._processes.get(name) for name in +process.told]
            if not process.stop or not all(peer and self._is_level(process, peer) for peer in peers):
                return False
        self._replay.check_left([process.stop for process in processes if process.stop])
        return True

    def _give_up(self, waiting: list[Process]) -> None:
        """Each waits for a batch that another log does not have."""
        needs = [(process, self._processes[process.awaits.source]) for process in waiting if process.awaits]
        for self._current, source in needs:
            if source.next:
                raise Stuck(f"{source.name!r} has started a new recording, and this process has not", _TOGETHER)
            if source.is_done and not source.reader.is_cut:
                hint = "Stop the organisations before you copy their logs. One that was killed must first start again."
                raise Stuck(f"it hears of more than the log of {source.name!r} has", hint)
        if not any(source.is_done for _, source in needs):
            raise Stuck("each log waits for another to go first", "Check that they are whole, and are of one system.")
        for process in waiting:
            reader = process.reader
            self.notes.append(f"{reader.path} is checked up to line {reader.number}, which needs what is cut off")


def _in_order(readers: list[Reader]) -> list[Reader]:
    """The parts of a recording go by their numbers. Recordings stay as they were given."""
    recordings = [reader.start.recording for reader in readers]
    return sorted(readers, key=lambda reader: (recordings.index(reader.start.recording), reader.start.part))
