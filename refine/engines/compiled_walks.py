"""Random runs in machine code, on every core. Each depends only on the seed and its own number."""

from time import monotonic

from geeg.refine.engines.compiled import Compiled, Path
from geeg.refine.engines.findings import Sightings
from geeg.refine.engines.judge import Judge
from geeg.refine.engines.limits import Limits, megabytes
from geeg.refine.engines.packing import Packer
from geeg.refine.ir.program import Program
from geeg.refine.native import kernels
from geeg.refine.native.crew import Worker
from geeg.refine.native.protocol import DEADLOCK, FAULT, WITNESS, Own, Shared
from geeg.refine.native.shapes import Shape, Unfit, words_in
from geeg.refine.results import Run

_WANDER = 0.1


class CompiledWalks:
    """Use it within the scope's universe. A run that grows too large for machine code just ends."""

    def __init__(
        self,
        program: Program,
        judge: Judge,
        sightings: Sightings,
        *,
        seed: int,
        deadlock: bool,
        bounded: bool = True,
        jobs: int | None = None,
    ) -> None:
        packer = Packer(judge.model, zeros=program.sees_zero_counts, bounds=judge.scope if bounded else None)
        self._compiled = Compiled(
            program, judge, sightings, packer, [], deadlock=deadlock, jobs=jobs, seconds=_WANDER, lavish=True
        )
        self._crew, self._shared = self._compiled.crew, self._compiled.crew.shared
        self._shared[Shared.SEED] = seed % (1 << 63)
        self._laid_out: tuple[Shape, int] | None = None
        self.outgrown = ""
        """Why some runs ended early, if any did."""

    @property
    def runs(self) -> int:
        """How many have found an initial state, and ended."""
        claimed = min(self._shared[Shared.NEXT], self._shared[Shared.END])
        unfinished = sum(worker.own[Own.END] and worker.own[Own.PARENT] < claimed for worker in self._crew.workers)
        return max(claimed - unfinished - self._crew.total(Own.BARREN), 0)

    @property
    def steps(self) -> int:
        return self._crew.total(Own.WALKED)

    def run(self, limits: Limits, runs: int, steps: int) -> Run | None:
        """Go on until there have been so many runs, and give the first that fails. Raises `LimitReached`."""
        crew, shared, failing = self._crew, self._shared, None
        started, before = monotonic(), self.steps
        shared[Shared.NEXT], shared[Shared.END] = min(shared[Shared.NEXT], shared[Shared.END]), runs

        def look(limits: Limits = limits) -> None:
            rate = (self.steps - before) / max(monotonic() - started, 1e-9)
            if failing is None:
                limits.check(f"{self.runs:,} runs, {self.steps:,} steps, {rate:,.0f} a second, {megabytes():,} MB")

        self._compiled.trails.look = lambda: look(limits.whole)
        try:
            while True:
                look()
                crew.compile(lambda: look(limits.whole), starting=True)
                self._lay_out(limits, steps)
                self._compiled.prime()
                workers = crew.run([kernels.walking(crew.words).function("walk", 1)] * len(crew.workers), look)
                if not any(worker.status for worker in workers):
                    return failing
                awaited = len(self._compiled.sightings.awaited)
                for worker in sorted(workers, key=lambda worker: worker.own[Own.PARENT]):
                    is_current = len(self._compiled.sightings.awaited) == awaited
                    if is_current and worker.own[Own.PARENT] < shared[Shared.END] and (found := self._examine(worker)):
                        failing, shared[Shared.END] = found, worker.own[Own.PARENT]  # An earlier run may yet fail.
        finally:
            self._compiled.tally()
            self._compiled.sightings.firings.update(self._compiled.firings)
            self._compiled.firings.clear()

    def _lay_out(self, limits: Limits, steps: int) -> None:
        crew = self._crew
        if self._laid_out != (crew.steps.layout.state, steps):
            crew.shape, words = crew.steps.layout.state, words_in(crew.steps.layout.state)
            scratch = (steps + 1) * words + 2 * self._shared[Shared.ACTION_COUNT]
            if 8 * scratch * len(crew.workers) > limits.memory:
                raise limits.no_memory
            crew.equip(kernels.walking(words).address("pick"), words)
            for worker in crew.workers:
                worker.give(Own.SCRATCH, scratch)
            self._laid_out, self._shared[Shared.DEEPEST] = (crew.shape, steps), steps

    def _examine(self, worker: Worker) -> Run | None:
        compiled, own = self._compiled, worker.own
        states = [own[Own.SCRATCH] + 8 * self._crew.words * step for step in range(own[Own.STEPS] + 1)]
        if worker.status not in (FAULT, DEADLOCK, WITNESS):
            try:
                self._crew.make_room(worker)
                return None
            except Unfit as reason:
                if not states:
                    raise
                self._give_up(worker, str(reason))
        path = Path(self._crew.steps.initial_arguments(worker.choices), states)
        if not states:
            return compiled.failing_start(path.initial)
        if worker.status == DEADLOCK or compiled.breaks_claim(path):
            return compiled.run_along(path)
        if worker.status == FAULT:
            return compiled.failing_step(path)
        if worker.status == WITNESS:
            compiled.witness(path)
        return None

    def _give_up(self, worker: Worker, reason: str) -> None:
        """End a run. Python still checks its last state."""
        self.outgrown, worker.own[Own.END] = reason, 0
        worker.own[Own.WALKED] += worker.own[Own.STEPS]
        for action in range(self._shared[Shared.ACTION_COUNT]):
            worker.firings[action] += worker.pending[action]
