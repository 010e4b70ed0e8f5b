"""Breadth-first search in machine code, one level at a time, on every core."""

from collections.abc import Callable
from time import monotonic, process_time
from typing import TYPE_CHECKING

from geeg.refine.engines.compiled import Compiled, Path
from geeg.refine.engines.limits import LimitReached, Limits, status_of
from geeg.refine.engines.trails import Astray
from geeg.refine.native.crew import Worker
from geeg.refine.native.protocol import DEADLOCK, FAULT, WITNESS, Own, Shared
from geeg.refine.native.shapes import Unfit
from geeg.refine.native.store import MOST, Full, Store
from geeg.refine.results import Run

if TYPE_CHECKING:
    from geeg.refine.engines.states import States

_CROWD, _WORTH = 1024, 0.001
"""A level is worth the start of more threads if it has so many states, and takes so many seconds."""


class CompiledSearch:
    """It has the methods of `Search`, and starts from the initial states again.

    A level is always finished before a longer run counts, so the length of a failing run never depends on timing.
    """

    def __init__(self, compiled: Compiled, memory: int, *, surveyed: bool = False) -> None:
        self.compiled, self._crew, self._shared = compiled, compiled.crew, compiled.crew.shared
        self.store, self._surveyed = Store(self._crew, memory, notes_ends=surveyed), surveyed
        self._shared[Shared.DEPTH] = -1
        self.exhausted, self.firings = False, compiled.firings
        self._failing: Run | None = None
        self._longer: Run | None = None
        """A run whose last step fails. The rest of the level that it left may still hold a shorter one."""
        self._merged: tuple[int, int] | None = None
        self._rate = 0.0
        """How many states one worker has lately expanded in a second."""

    @property
    def blocked(self) -> bool:
        return bool(self._crew.total(Own.BLOCKED))

    @property
    def cleared(self) -> int:
        return max(self._shared[Shared.DEPTH] - (not self.exhausted), -1)

    @property
    def _depth(self) -> int:
        return max(self._shared[Shared.DEPTH], 0)

    def figures(self) -> tuple[int, int]:
        if self._merged:
            return self._merged
        return self._shared[Shared.END] if self._failing else len(self.store), self._depth

    def unreduced(self, limits: Limits) -> int:
        return self.store.unreduced(limits.check, merging=self._merged is not None)

    def states(self) -> "States":
        from geeg.refine.engines.compiled_states import CompiledStates

        return CompiledStates(self.compiled, self.store)

    def run(self, limits: Limits, *, most_steps: float) -> Run | None:
        started, before = monotonic(), len(self.store)

        def look(limits: Limits = limits) -> None:
            count = len(self.store)
            rate = (count - before) / max(monotonic() - started, 1e-9)
            limits.check(status_of(count, rate, self._depth))

        self.compiled.trails.look = limits.whole.check
        self._shared[Shared.DEEPEST] = int(min(most_steps, MOST))
        try:
            while self._failing is None and not self.exhausted and self.cleared < most_steps:
                look()
                self._work(look, lambda: look(limits.whole))
        except Full:
            if len(self.store) > MOST * 0.9:
                raise LimitReached("the limit of 4 billion states was reached") from None
            raise limits.no_memory from None
        finally:
            self.compiled.tally()
        return self._failing

    def _work(self, look: Callable[[], None], patiently: Callable[[], None]) -> None:
        """Work on this level until it is done, or until a worker needs something.

        `patiently` takes the place of `look` during work that would have to start again.
        """
        crew, shared = self._crew, self._shared
        changes = -1
        while changes != (changes := crew.steps.layout.changes):  # Each of the two can widen a shape.
            crew.compile(patiently, starting=shared[Shared.DEPTH] < 0)
            if self._surveyed and not all(map(crew.steps.rulebook.covers, crew.steps.program.actions)):
                raise Unfit("rules cannot hold a count")
            self.store.prepare(patiently)
        if shared[Shared.DEPTH] < 0:
            return self._begin(patiently)
        self.compiled.prime()
        is_open = any(worker.own[Own.PARENT] < worker.own[Own.END] for worker in crew.workers[1:])
        crowd = max(_CROWD, int(self._rate * _WORTH))
        is_crowded = is_open or (shared[Shared.END] - shared[Shared.NEXT] >= crowd and not crew.waits_for_python)
        shared[Shared.ALONE] = 0 if is_crowded else crowd
        search = self.store.kernel.function("search", 1)
        started, first = process_time(), shared[Shared.NEXT]
        workers = crew.run([search] * (len(crew.workers) if is_crowded else 1), look)
        self._rate = (min(shared[Shared.NEXT], shared[Shared.END]) - first) / max(process_time() - started, 1e-6)
        if not any(worker.status for worker in workers):
            return self._finish_level(patiently)
        awaited, was_probing = len(self.compiled.sightings.awaited), self._longer is not None
        for worker in sorted(workers, key=lambda worker: worker.status, reverse=True):
            if worker.status in (FAULT, DEADLOCK, WITNESS):
                if self._failing is None and len(self.compiled.sightings.awaited) == awaited:
                    self._examine(worker, was_probing=was_probing)
            elif self._failing is None:
                crew.make_room(worker)

    def _begin(self, look: Callable[[], None]) -> None:
        """Find the initial states. If that is stopped it starts again, and the table knows those that it has."""
        crew = self._crew
        crew.workers[0].own[Own.HELD] = crew.workers[0].own[Own.PARENT] = 0
        [worker] = crew.run([crew.start], look)
        if worker.status == FAULT:
            self._failing = self.compiled.failing_start(crew.steps.initial_arguments(worker.own[Own.PARENT]))
        elif worker.status:
            crew.make_room(worker)
        else:
            self.store.initial, worker.own[Own.PARENT] = len(self.store), 0
            self._finish_level(look)

    def _examine(self, worker: Worker, *, was_probing: bool) -> None:
        compiled, path = self.compiled, self.path_to(worker.own[Own.PARENT])
        if worker.status == DEADLOCK or compiled.breaks_claim(path):
            self._failing = compiled.run_along(path)
        elif worker.status == WITNESS:
            compiled.witness(path)
        elif was_probing:
            raise Astray
        elif self._longer is None:
            self._longer, self._shared[Shared.PROBING] = compiled.failing_step(path), 1

    def path_to(self, number: int) -> Path:
        numbers = self.store.lineage(number)
        initial = self._crew.steps.initial_arguments(self.store.parent(numbers[0]))
        return Path(initial, list(map(self.store.address, numbers)))

    def _finish_level(self, look: Callable[[], None]) -> None:
        shared, store = self._shared, self.store
        if self._longer is not None:
            self._failing = self._longer
        elif len(store) > shared[Shared.END]:
            shared[Shared.NEXT], shared[Shared.END] = shared[Shared.END], len(store)
            shared[Shared.DEPTH] += 1
        else:
            store.release()
            if self._crew.total(Own.ZERO):
                count, last = store.merged(look)
                self._merged = count, len(store.lineage(last)) - 1
            self.exhausted = True
