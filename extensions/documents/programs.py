"""Runs schemas, stylesheets and expressions in a worker process.

A few lines of any of them can ask for years of work or all of the memory, and nothing interrupts the libraries that
run them. A process can be given limits, and replaced when it passes one.
"""

import atexit
import os
import pickle
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass
from typing import Final

from geeg.extensions.documents.limits import MAX_DOCUMENT, MAX_MEMORY, MAX_SECONDS, MAX_SOURCE, Unfit, check_size
from geeg.extensions.documents.wire import DONE, LOAD, RUN, receive, send
from geeg.spec.language import opaque

_KEPT: Final = 16 * 1024 * 1024
"""Bytes of source that a worker compiles before a new one takes over, so that unused programs do not pile up."""
_OVERHEAD: Final = 2048


@dataclass(frozen=True)
class Program:
    compiler: str
    """One of this package's modules, whose `compiled(source)` gives a function of a body. No configuration sets it."""
    source: bytes | str


@dataclass(frozen=True)
class Failure:
    reason: str


def load(program: Program) -> None:
    """Compile it for later runs. Raises `Unfit`."""
    source = program.source
    size = len(source if isinstance(source, bytes) else source.encode(errors="surrogatepass"))
    check_size("it", size, MAX_SOURCE)
    _runner.ask(program, None)


@opaque
def run(program: Program, body: bytes) -> bytes | Failure:
    try:
        check_size("the body", len(body), MAX_DOCUMENT)
        return _runner.ask(program, body)
    except Unfit as unfit:
        return Failure(str(unfit))


class _Worker:
    def __init__(self) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # A fixed seed, since the order of a set can decide which of a body's faults is found first.
            env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), "PYTHONHASHSEED": "0"},
            start_new_session=True,
        )
        assert self.process.stdin and self.process.stdout
        self._requests, self._replies = self.process.stdin, self.process.stdout
        self._loaded: dict[Program, int | Failure] = {}
        self.kept = 0

    def ask(self, program: Program, body: bytes | None) -> bytes:
        if (loaded := self._loaded.get(program)) is None:
            loaded = self._loaded[program] = self._load(program, len(self._loaded))
        if isinstance(loaded, Failure):
            raise Unfit(loaded.reason)
        return b"" if body is None else self._exchange(RUN, loaded, body)

    def _load(self, program: Program, number: int) -> int | Failure:
        self.kept += len(program.source) + _OVERHEAD
        try:
            self._exchange(LOAD, number, pickle.dumps((program.compiler, program.source)))
        except Unfit as unfit:
            return Failure(str(unfit))
        return number

    def _exchange(self, kind: int, number: int, content: bytes) -> bytes:
        send(self._requests, kind, number, content)
        outcome, _, reply = receive(self._replies)
        if outcome != DONE:
            raise Unfit(reply.decode())
        return reply

    def end(self) -> int:
        self.process.kill()
        with suppress(BrokenPipeError):
            self._requests.close()
        self._replies.close()
        return self.process.wait()


class _Runner:
    """Keeps one worker for the whole process, and starts it when it is first needed."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self._lock = threading.Lock()
        self.worker: _Worker | None = None

    def ask(self, program: Program, body: bytes | None) -> bytes:
        with self._lock:
            if self.worker and self.worker.kept > _KEPT:
                self.end()
            while True:
                is_new = self.worker is None
                try:
                    self.worker = self.worker or _Worker()
                    return self.worker.ask(program, body)
                except Unfit:
                    raise
                except (EOFError, BrokenPipeError):
                    if self.end() == -signal.SIGPROF:
                        raise Unfit(f"it needs more than {MAX_SECONDS} s of processor time") from None
                    if is_new:  # Otherwise earlier work may be to blame, so a new worker tries.
                        raise Unfit(f"it needs more than {MAX_MEMORY:,} bytes of memory, or its worker died") from None
                except BaseException:
                    self.end()  # Or the reply that is still to come would answer the next request.
                    raise

    def end(self) -> int | None:
        worker, self.worker = self.worker, None
        return worker.end() if worker else None


_runner = _Runner()
atexit.register(_runner.end)
os.register_at_fork(after_in_child=_runner.forget)
