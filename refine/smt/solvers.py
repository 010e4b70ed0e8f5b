"""Z3, in worker processes that can be killed. This module is quick to import, so that they can start early."""

import os
import select
import signal
import sys
from collections import deque
from collections.abc import Callable
from importlib.machinery import PathFinder
from time import monotonic

_OPTIONS = "(set-option :smt.auto_config false)(set-option :smt.mbqi.max_cexs 10)"

_GRACE = 2.0
"""Seconds for which Z3 may overrun a query's limit before it is killed."""

_spare: list["Worker"] = []


class Worker:
    def __init__(self) -> None:
        z3 = PathFinder.find_spec("z3")
        if z3 is None or z3.origin is None:
            raise ModuleNotFoundError("the z3-solver package is not installed")
        library = os.path.join(
            os.path.dirname(z3.origin), "lib", "libz3.dylib" if sys.platform == "darwin" else "libz3.so"
        )
        command = [sys.executable, "-I", "-S", os.path.join(os.path.dirname(__file__), "worker.py"), library]
        (theirs_in, self._input), (self.output, theirs_out) = os.pipe(), os.pipe()
        streams = [(os.POSIX_SPAWN_DUP2, theirs_in, 0), (os.POSIX_SPAWN_DUP2, theirs_out, 1)]
        self.pid = os.posix_spawn(command[0], command, os.environ, file_actions=streams, setsigmask=[signal.SIGINT])
        os.close(theirs_in)
        os.close(theirs_out)
        self._prelude: str | None = ""
        """What it has asserted, above one `push`. None if it has to start afresh."""
        self.awaited: deque[tuple[Callable[[str], None], float]] = deque()
        """For each line that it has yet to answer: who wants the answer, and how long it may take."""
        self.since, self._unread, self.last_words = monotonic(), b"", "crashed"
        self.send(_OPTIONS + "(push)(check-sat)", 60, lambda answer: None)  # Z3 sets itself up meanwhile.

    def loading(self, prelude: str | None) -> str:
        """The commands after which it has asserted this and no more. None starts afresh, now and the next time."""
        loaded, self._prelude = self._prelude, prelude
        if loaded is None or prelude is None:
            return f"(reset){_OPTIONS}(push){prelude or ''}"
        return "" if loaded == prelude else f"(set-option :timeout 0)(pop)(push){prelude}"

    def send(self, line: str, seconds: float, then: Callable[[str], None]) -> None:
        self.since = self.since if self.awaited else monotonic()
        self.awaited.append((then, seconds))
        data = memoryview(f"{line}\n".encode())
        try:
            while data:
                data = data[os.write(self._input, data) :]
        except BrokenPipeError:
            pass  # It has died, as its output will show.

    def receive(self) -> bool:
        """Passes on the answers that have come. False if the process has ended or failed."""
        data = os.read(self.output, 1 << 16)
        *lines, self._unread = (self._unread + data).split(b"\n")
        for line in lines:
            if b"(error" in line:  # Its assertions may no longer be what they should.
                self.last_words = f"crashed: {line.decode()[:200]}"
                return False
            self.since, self._prelude = monotonic(), None if line == b"unknown" else self._prelude
            self.awaited.popleft()[0](line.decode())
        return bool(data)

    @property
    def is_overdue(self) -> bool:
        return bool(self.awaited) and monotonic() > self.since + self.awaited[0][1] + _GRACE

    def kill(self) -> None:
        os.kill(self.pid, signal.SIGKILL)
        os.waitpid(self.pid, 0)
        os.close(self._input)
        os.close(self.output)


def start_early() -> None:
    """Starts a worker now, for the next proof to take over."""
    _spare.append(Worker())


Request = tuple[str, Callable[[str], None]]
"""Some commands, and who wants their answer. If the solver is lost, the answer is `timeout` or `crashed`."""


class Solvers:
    """Runs jobs on up to `most` workers. `tick` is called while it waits, and may raise to end the wait."""

    def __init__(self, most: int, tick: Callable[[], None]) -> None:
        self._most, self._tick = most, tick
        self._workers = [_spare.pop()] if _spare else [Worker()]
        self._jobs: deque[tuple[str, list[Request], float]] = deque()
        self._busy_since, self._partner = monotonic(), self._workers[0]

    def close(self) -> None:
        while self._workers:
            self._workers.pop().kill()

    def submit(self, prelude: str, requests: list[Request], seconds: float) -> None:
        """One worker gets these in order, on top of the prelude, and they leave its assertions as they were."""
        self._jobs.append((prelude, requests, seconds))
        self.poll(0)

    def finish(self) -> None:
        while self._jobs or any(worker.awaited for worker in self._workers):
            self.poll(0.1)

    def ask(self, commands: str, seconds: float) -> str:
        """Talks to the worker that `reset` chose. Whatever is asserted stays."""
        answers: list[str] = []
        if self._partner not in self._workers:
            return "crashed"
        self._partner.send(f"(set-option :timeout {int(seconds * 1000)}){commands}", seconds, answers.append)
        self.finish()
        return answers[0]

    def reset(self) -> None:
        self._workers = self._workers or [Worker()]
        self._partner = self._workers[0]
        self._partner.send(self._partner.loading(None), 60, lambda answer: None)

    def poll(self, seconds: float) -> None:
        self._tick()
        self._assign()
        watched = select.poll()
        for worker in self._workers:
            watched.register(worker.output, select.POLLIN)
        ready = {descriptor for descriptor, _ in watched.poll(seconds * 1000)}
        for worker in list(self._workers):
            has_died = worker.output in ready and not worker.receive()
            if has_died or worker.is_overdue:
                self._workers.remove(worker)
                worker.kill()
                for then, _ in worker.awaited:
                    then(worker.last_words if has_died else "timeout")
        self._assign()

    def _assign(self) -> None:
        while self._jobs:
            if not self._workers or (len(self._workers) < self._most and monotonic() > self._busy_since + _PATIENCE):
                self._workers.append(Worker())
            worker = min(self._workers, key=lambda worker: len(worker.awaited))
            if len(worker.awaited) > _QUEUED:
                return
            prelude, requests, seconds = self._jobs.popleft()
            opening = f"{worker.loading(prelude)}(set-option :timeout {int(seconds * 1000)})(push)"
            for place, (commands, then) in enumerate(requests):
                closing = "(pop)" if place == len(requests) - 1 else ""
                worker.send((opening if place == 0 else "") + commands + closing, seconds, then)


_PATIENCE = 0.1
"""A proof that ends within this many seconds is quicker with one worker."""

_QUEUED = 4
