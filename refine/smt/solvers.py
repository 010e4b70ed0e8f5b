"""Z3, in worker processes that can be killed. This module is quick to import, so that they can start early."""

import os
import select
import signal
import sys
from collections import deque
from collections.abc import Callable
from functools import cache
from importlib.machinery import PathFinder
from time import monotonic
from typing import Any, NamedTuple

OPTIONS = "(set-option :smt.auto_config false)(set-option :smt.mbqi.max_cexs 10)"

_GRACE = 2.0
"""Seconds for which Z3 may overrun a query's limit before it is killed."""

_spare: list["Worker"] = []


class SolversLost(Exception):
    """No more questions can be answered."""


@cache
def _package() -> str:
    z3 = PathFinder.find_spec("z3")
    if z3 is None or z3.origin is None:
        raise ModuleNotFoundError("the z3-solver package is not installed")
    return os.path.dirname(z3.origin)


def _library() -> str:
    return os.path.join(_package(), "lib", "libz3.dylib" if sys.platform == "darwin" else "libz3.so")


@cache
def solver_version() -> str:
    """From the name of its package's metadata, since reading that, or asking Z3, takes a third of a small proof."""
    names = sorted(name for name in os.listdir(os.path.dirname(_package())) if name.startswith("z3_solver-"))
    return " ".join(name.removeprefix("z3_solver-").removesuffix(".dist-info") for name in names)


def solver_identity() -> tuple[str, int, str]:
    """All that an answer depends on, besides the question. The size tells one build from another."""
    return solver_version(), os.path.getsize(_library()), OPTIONS


class Process:
    """Answers each line that it is sent with one line."""

    def __init__(self, command: list[str]) -> None:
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


class Worker(Process):
    patience = 4
    """It takes another job while it has no more than this many lines to answer."""
    options, check = OPTIONS, "(check-sat)"

    def __init__(self) -> None:
        super().__init__([sys.executable, "-I", "-S", os.path.join(os.path.dirname(__file__), "worker.py"), _library()])
        self.send(self.options + "(push)(check-sat)", 60, lambda answer: None)  # Z3 sets itself up meanwhile.

    def loading(self, prelude: str | None) -> str:
        """The commands after which it has asserted this and no more. None starts afresh, now and the next time."""
        loaded, self._prelude = self._prelude, prelude
        if loaded is None or prelude is None:
            return f"(reset){self.options}(push){prelude or ''}"
        return "" if loaded == prelude else f"(set-option :timeout 0)(pop)(push){prelude}"

    def give(self, prelude: str, questions: list["Question"], seconds: float) -> None:
        opening = f"{self.loading(prelude)}(set-option :timeout {int(seconds * 1000)})(push)"
        for place, (facts, denial, then) in enumerate(questions):
            before, after = opening if place == 0 else "", "(pop)" if place == len(questions) - 1 else ""
            self.send(f"{before}{facts}(push){denial}{self.check}(pop){after}", seconds, then)


def start_early() -> None:
    """Starts a worker now, for the next proof to take over."""
    _spare.append(Worker())


def stop_early() -> None:
    """Ends a worker that no proof has taken over. A forked process could not."""
    while _spare:
        _spare.pop().kill()


class Question(NamedTuple):
    """Whether `denial` can hold with `facts`, which also stand for the later questions of its job."""

    facts: str
    denial: str
    then: Callable[[str], None]
    """Gets the answer. If the solver is lost, that is `timeout` or `crashed`."""


class Solvers:
    """Runs jobs on up to `most` workers. `tick` is called while it waits, and may raise to end the wait.

    With one, the caller waits for each job, so that the two of them use one core.
    """

    def __init__(self, most: int, tick: Callable[[], None], kind: type[Worker] = Worker) -> None:
        self.most, self._tick, self._kind = most, tick, kind
        self.last_resort: Callable[[list[Any]], None] | None = None
        """Puts obligations on which these solvers have given up to another."""
        self._workers = [_spare.pop()] if _spare and kind is Worker else []
        self._jobs: deque[tuple[str, list[Question], float]] = deque()
        self._busy_since = monotonic()
        self._partner: Worker | None = None

    def warm_up(self) -> None:
        """Has a worker ready for a question that is likely to come."""
        self._workers = self._workers or [self._kind()]

    def close(self) -> None:
        while self._workers:
            self._workers.pop().kill()

    def submit(self, prelude: str, questions: list[Question], seconds: float) -> None:
        """One worker gets these in order, on top of the prelude, and they leave its assertions as they were."""
        self._jobs.append((prelude, questions, seconds))
        self.poll(0)
        if self.most == 1:
            self.finish()

    @property
    def is_busy(self) -> bool:
        return bool(self._jobs) or any(worker.awaited for worker in self._workers)

    def finish(self) -> None:
        while self.is_busy:
            self.poll(0.1)

    def ask(self, commands: str, seconds: float) -> str:
        """Talks to the worker that `reset` chose. Whatever is asserted stays."""
        answers: list[str] = []
        if self._partner is None or self._partner not in self._workers:
            return "crashed"
        self._partner.send(f"(set-option :timeout {int(seconds * 1000)}){commands}", seconds, answers.append)
        self.finish()
        return answers[0]

    def reset(self, options: str = "") -> None:
        """`options` are commands that set more of Z3's, for as long as the worker lives."""
        self.warm_up()
        self._partner = self._workers[0]
        self._partner.send(self._partner.loading(None).replace(OPTIONS, OPTIONS + options), 60, lambda answer: None)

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
            if not self._workers or (len(self._workers) < self.most and monotonic() > self._busy_since + _PATIENCE):
                self._workers.append(self._kind())
            worker = min(self._workers, key=lambda worker: len(worker.awaited))
            if len(worker.awaited) > worker.patience:
                return
            worker.give(*self._jobs.popleft())


_PATIENCE = 0.1
"""A proof that ends within this many seconds is quicker with one worker."""
