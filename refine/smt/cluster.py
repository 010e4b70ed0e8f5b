"""Sends a proof's questions to a Dask cluster. Each of its threads puts them to a solver process of its own."""

import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from time import monotonic
from typing import Any

from geeg.refine.smt.solvers import Question, Solvers, SolversLost, solver_version
from geeg.spec.language import ModelError

_CONNECTING = 10.0
"""Seconds for reaching the scheduler."""

_DESERTED = 60.0
"""Seconds for which a cluster may have no worker while questions wait."""

_clients: dict[str, Any] = {}
_thread = threading.local()


class Cluster(Solvers):
    """A search for a counterexample is a dialogue with one solver, so it stays on this machine."""

    def __init__(self, address: str, tick: Callable[[], None]) -> None:
        self._client = _client(address)
        super().__init__(1, tick)
        self._sent: dict[Any, list[Question]] = {}
        self._done: SimpleQueue[Any] = SimpleQueue()
        self._looked = self._staffed = monotonic()

    def close(self) -> None:
        super().close()
        self._sent.clear()  # Dask cancels a task whose future is dropped.

    def submit(self, prelude: str, questions: list[Question], seconds: float) -> None:
        texts = [(facts, denial) for facts, denial, _ in questions]
        self._check_scheduler()
        future = self._client.submit(solve, solver_version(), prelude, texts, seconds, pure=False)
        self._sent[future] = questions
        future.add_done_callback(self._done.put)

    @property
    def is_busy(self) -> bool:
        return bool(self._sent) or super().is_busy

    def poll(self, seconds: float) -> None:
        super().poll(0 if self._sent else seconds)
        with suppress(Empty):
            while self._sent:
                self._take(self._done.get(timeout=seconds))
                seconds = 0
        if self._sent:
            self._check_scheduler()
            self._check_workers()

    def _take(self, future: Any) -> None:
        try:
            answers = future.result(timeout=1)
        except TimeoutError:  # The worker that had the answers has gone since, and another is finding them again.
            future.add_done_callback(self._done.put)
            return
        except Exception as error:
            self._check_scheduler()
            raise SolversLost(f"the cluster failed, with {type(error).__name__}: {error}") from None
        for question, answer in zip(self._sent.pop(future), answers, strict=True):
            question.then(answer)
        self._staffed = monotonic()

    def _check_scheduler(self) -> None:
        if self._client.status != "running":
            raise SolversLost("the connection to the cluster's scheduler was lost")

    def _check_workers(self) -> None:
        if (now := monotonic()) > max(self._looked, self._staffed) + _DESERTED / 10:
            with suppress(OSError):
                self._staffed = now if self._client.nthreads() else self._staffed
            self._looked = now
            if now > self._staffed + _DESERTED:
                raise SolversLost(f"the cluster has had no worker for {_DESERTED:g} s")


def solve(version: str, prelude: str, texts: list[tuple[str, str]], seconds: float) -> list[str]:
    """A task for a Dask worker."""
    if solver_version() != version:
        raise RuntimeError(f"a worker has Z3 {solver_version()}, and this machine has {version}")
    if not hasattr(_thread, "solvers"):
        _thread.solvers = Solvers(1, lambda: None)
    answers: list[str] = []
    _thread.solvers.submit(prelude, [Question(*text, answers.append) for text in texts], seconds)
    _thread.solvers.finish()
    return answers


def reach(address: str) -> None:
    """Refuses at once if nothing listens at an address, where Dask would keep trying."""
    try:
        from distributed.comm.addressing import get_address_host_port, parse_address
    except ModuleNotFoundError:
        raise ModelError("--scheduler needs Dask", None, "Install it with `pip install distributed`.") from None
    try:
        if parse_address(address)[0] != "inproc":
            socket.create_connection(get_address_host_port(address), _CONNECTING).close()
    except (OSError, ValueError, OverflowError) as error:
        raise _unreachable(address, error) from None


def _client(address: str) -> Any:
    """A process keeps one for each address."""
    if address not in _clients or _clients[address].status != "running":
        reach(address)
        from distributed import Client

        try:
            _clients[address] = Client(address, timeout=_CONNECTING, set_as_default=False, name="geeg")  # type: ignore[no-untyped-call]
        except OSError as error:
            raise _unreachable(address, error) from None
    return _clients[address]


def _unreachable(address: str, error: Exception) -> ModelError:
    hint = "Give the address that `dask scheduler` prints, such as tcp://127.0.0.1:8786."
    return ModelError(f"no Dask scheduler answers at {address!r}: {error}", None, hint)
