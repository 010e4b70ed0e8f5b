"""Spreads numbered tasks over forked processes, which so have every class that this one has loaded."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import NamedTuple

from geeg.refine.engines import limits

_FORK = multiprocessing.get_context("fork")


class Lost(NamedTuple):
    """In place of an outcome, when the process that had the task ended."""

    exit_code: int | None


class Crew:
    """`work` takes a task's number, in another process, and gives its outcome."""

    def __init__(self, work: Callable[[int], bytes], size: int) -> None:
        self._work, self._size = work, size
        self._processes: dict[Connection, BaseProcess] = {}
        self._tasks: dict[Connection, int] = {}
        self._busy, self._awaited = _FORK.RawValue("i", size), _FORK.RawValue("i", 0)

    def is_awaited(self, task: int) -> bool:
        """Whether every earlier outcome has been dealt with. Any of the processes can ask."""
        return bool(self._awaited.value == task)

    def outcomes(self, count: int) -> Iterator[tuple[int, bytes | Lost]]:
        """In order. After Ctrl-C it still gives those that are ready, and then raises."""
        waiting, ready = list(reversed(range(count))), dict[int, bytes | Lost]()
        try:
            for task in range(count):
                self._awaited.value = task
                while task not in ready:
                    self._assign(waiting)
                    ready |= self._collect()
                self._assign(waiting)
                yield task, ready.pop(task)
        except KeyboardInterrupt:
            self._dismiss(*self._processes)
            yield from sorted(ready.items())
            raise
        finally:
            self._dismiss(*self._processes)

    def _assign(self, waiting: list[int]) -> None:
        while waiting and len(self._tasks) < self._size:
            line = next((line for line in self._processes if line not in self._tasks), None) or self._hire()
            self._tasks[line] = waiting.pop()
            with suppress(OSError):  # It has ended, as reading will show.
                line.send(self._tasks[line])
        self._busy.value = max(1, len(self._tasks))

    def _collect(self) -> dict[int, bytes | Lost]:
        found: dict[int, bytes | Lost] = {}
        ready = wait([*self._tasks, *(self._processes[line].sentinel for line in self._tasks)])
        for line in [line for line in self._tasks if line in ready or self._processes[line].sentinel in ready]:
            task, process = self._tasks.pop(line), self._processes[line]
            with suppress(EOFError, OSError):
                if line.poll():
                    found[task] = line.recv_bytes()
            if task not in found:
                process.join(1)
                found[task] = Lost(process.exitcode)
                self._dismiss(line)
        return found

    def _hire(self) -> Connection:
        ours, theirs = _FORK.Pipe()
        process = _FORK.Process(target=self._serve, args=(theirs,))
        held = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGTERM])
        try:
            process.start()
            self._processes[ours] = process
        finally:
            theirs.close()
            signal.pthread_sigmask(signal.SIG_SETMASK, held)
        return ours

    def _serve(self, line: Connection) -> None:
        """Only the parent acts on Ctrl-C."""
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT, signal.SIGTERM])
        threading.Thread(target=_end_with_parent, daemon=True).start()
        limits.sharers = lambda: self._busy.value
        while True:
            outcome = self._work(line.recv())
            for stream in (sys.stdout, sys.stderr):  # It will be killed, and what a model has printed would be lost.
                with suppress(OSError):
                    stream.flush()
            line.send_bytes(outcome)

    def _dismiss(self, *lines: Connection) -> None:
        for line in lines:
            self._processes[line].kill()
        for line in lines:
            self._processes.pop(line).join()
            line.close()


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
