"""The threads that run compiled code, and the memory through which they are steered."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from contextvars import copy_context
from threading import Thread
from time import monotonic
from typing import Any

from geeg.refine.native import jit
from geeg.refine.native.assembly import Function
from geeg.refine.native.bits import SLACK
from geeg.refine.native.jit import Effort, Library
from geeg.refine.native.memory import Words, read_bits
from geeg.refine.native.protocol import BATCH, GROWN, HUGE, LACKS, SPILL, STRAY, Own, Shared
from geeg.refine.native.shapes import Unfit, words_in
from geeg.refine.native.steps import Steps

_LOOK = 0.05
"""Seconds between two looks at the limits."""

_CALL = 5e-5
"""Threads lose if they call Python more often than once in so many seconds."""

_GRACE = 1.0
"""How long a worker that is in an opaque function gets to stop."""


class Worker:
    def __init__(self, shared: Words, lengths: Sequence[int]) -> None:
        self.own, self._lists = Words(len(Own)), [Words(length) for length in lengths]
        self.firings, self.pending, self.taken, self.awaited, self.choices = self._lists
        self.own[Own.SHARED], self.status = shared.address, 0
        for at, words in zip((Own.FIRINGS, Own.PENDING, Own.TAKEN, Own.AWAITED, Own.CHOICES), self._lists, strict=True):
            self.own[at] = words.address
        self._memory: dict[Own, Words] = {}

    def give(self, at: Own, words: int) -> None:
        self._memory[at] = Words(words + SLACK)
        self.own[at] = self._memory[at].address


class Crew:
    """`is_stuck` says whether a machine in which no call fires is in deadlock. Without it, none is."""

    def __init__(self, steps: Steps, jobs: int, is_stuck: Callable[[Any], bool] | None) -> None:
        self.steps, self.shared, program = steps, Words(64), steps.program
        actions = self.shared[Shared.ACTION_COUNT] = len(program.actions)
        lengths = [actions, actions, len(steps.marks), len(program.reachables), len(program.initialiser.parameters)]
        self.workers = [Worker(self.shared, lengths) for _ in range(jobs)]
        self.shape = steps.layout.state
        """That of the states in memory."""
        self._actions, self._written, self._spent = Words(actions), -1, 0.0
        self._functions: list[Function] = []
        self._compiled: Effort | None = None
        self.shared[Shared.ACTIONS] = self._actions.address
        self._threads: list[Thread] = []
        self.waits_for_python = False
        """Whether calls to Python took much of the last search. Threads would then only queue for it."""
        self.is_hasty = program.is_all_rules
        """Whether the little code that there is, kernels included, is rough, since the search may be short."""
        if is_stuck:
            self.shared[Shared.STUCK] = steps.calls.callback(lambda address, _: is_stuck(self.machine_at(address)))

    @property
    def words(self) -> int:
        return words_in(self.shape)

    @property
    def is_dismissed(self) -> bool:
        return bool(self.shared[Shared.DISMISSED])

    @property
    def kernel_effort(self) -> Effort:
        return Effort.ROUGH if self.is_hasty else Effort.QUICK

    def _effort(self) -> Effort:
        self.is_hasty &= self._spent < _LOOK / 2
        return Effort.ROUGH if self.is_hasty else jit.effort_for(sum(map(len, self._functions)), self._spent)

    def compile(self, pause: Callable[[], None], *, starting: bool = False) -> None:
        """If a shape has grown since the last time, or if the code has run for long enough to deserve more care."""
        if self._written != self.steps.layout.changes:
            self._functions, self._compiled = self.steps.functions(pause, starting=starting), None
            self._written, self._spent = self.steps.layout.changes, self._spent / 2
        if self._compiled is not (effort := self._effort()):
            self._library, self._compiled = Library(self._functions, effort, pause), effort
            self.shared[Shared.CHECK] = self._library.address("check")
            self.shared[Shared.START] = self._library.address("start")
            for index in range(len(self.steps.program.actions)):
                self._actions[index] = self._library.address(f"action{index}")

    def start(self, own: int) -> int:
        return self._library.function("start", 2)(own, 0)

    def equip(self, flush: int, words: int) -> None:
        for worker in self.workers:
            worker.own[Own.FLUSH], worker.own[Own.HELD] = flush, 0
            worker.give(Own.BATCH, BATCH * (words + 1))

    def machine_at(self, address: int) -> Any:
        return self.steps.codec.decode(self.steps.program.state.type, self.shape, read_bits(address, self.shape.width))

    def await_only(self, names: Sequence[str]) -> None:
        for index, claim in enumerate(self.steps.program.reachables):
            for worker in self.workers:
                worker.awaited[index] = claim.name in names

    def run(self, tasks: Sequence[Callable[[int], int]], look: Callable[[], None]) -> list[Worker]:
        """Give each task to a worker, until all end or one gives a status. `look` is called often, and may raise."""
        if any(thread.is_alive() for thread in self._threads):
            raise Unfit("an opaque function has not returned")
        self.shared[Shared.STOP], workers = 0, self.workers[: len(tasks)]
        pairs = zip(workers, tasks, strict=True)
        self._threads = [Thread(target=copy_context().run, args=(self._work, *pair), daemon=True) for pair in pairs]
        calls, spent = self.steps.calls.count, self._spent
        try:
            self.shared[Shared.DISMISSED] = 0
            for thread in self._threads:
                thread.start()
            for thread in self._threads:
                while thread.is_alive():
                    started = monotonic()
                    thread.join(_LOOK)
                    self._spent += monotonic() - started
                    if thread.is_alive():
                        look()
                        if self._compiled is not self._effort():
                            self.shared[Shared.STOP] = 1
        finally:
            self.shared[Shared.STOP] = self.shared[Shared.DISMISSED] = 1
            self._wait_for_all()
        if self._spent - spent > _LOOK / 10:
            self.waits_for_python = (self.steps.calls.count - calls) * _CALL > self._spent - spent
        if error := self.steps.calls.error:
            self.steps.calls.error = None
            raise error
        return workers

    def share(
        self,
        work: Callable[[int, int, int], int],
        parts: Sequence[tuple[int, int]],
        look: Callable[[], None],
        through: Callable[[Iterator[tuple[int, int]]], Iterator[tuple[int, int]]] = iter,
    ) -> None:
        """Call `work` with a worker's block and the start and length of each part, which the workers share out."""
        left = iter(parts)

        def task(own: int) -> int:
            for part in through(left):
                if self.is_dismissed:
                    break
                work(own, *part)
            return 0

        self.run([task] * min(len(self.workers), len(parts)), look)

    def _work(self, worker: Worker, task: Callable[[int], int]) -> None:
        worker.status = task(worker.own.address)
        if worker.status:
            self.shared[Shared.STOP] = 1

    def _wait_for_all(self) -> None:
        """No worker may outlive the memory that it uses, so not even a second Ctrl-C ends this wait."""
        deadline = monotonic() + _GRACE
        while alive := list(filter(Thread.is_alive, self._threads)):
            if monotonic() > deadline and self.steps.calls.abandon(thread.ident for thread in alive):
                return
            with suppress(BaseException):
                alive[0].join(_LOOK)

    def make_room(self, worker: Worker) -> bool:
        """Widen whatever made a worker stop. False if it stopped for another reason."""
        if worker.status == HUGE:
            raise Unfit("an integer needs more than 60 bits")
        if worker.status == STRAY:
            self.steps.expect_strays()
        if worker.status <= LACKS:
            self.steps.layout.widen(LACKS - worker.status, worker.own[Own.WORD], worker.own[Own.ROW])
        if worker.status == SPILL:
            self.steps.rulebook.make_room(worker.own[Own.WORD], read_bits(worker.own[Own.ROW], self.shape.width))
        return worker.status <= LACKS or worker.status in (GROWN, STRAY, SPILL)

    def total(self, at: Own) -> int:
        return sum(worker.own[at] for worker in self.workers)

    def firings(self) -> dict[str, int]:
        """How often each action has fired since this was last asked."""
        counts = {}
        for index, action in enumerate(self.steps.program.actions):
            counts[action.name] = sum(worker.firings[index] for worker in self.workers)
            for worker in self.workers:
                worker.firings[index] = 0
        return counts

    def taken(self) -> list[str]:
        return [name for at, name in enumerate(self.steps.marks) if any(worker.taken[at] for worker in self.workers)]
