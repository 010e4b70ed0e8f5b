"""Random runs in machine code, on every core. Each depends only on the seed and its own number."""

from time import monotonic

from geeg.refine.engines.compiled import Compiled, Path
from geeg.refine.engines.findings import Sightings
from geeg.refine.engines.judge import Arguments, Judge
from geeg.refine.engines.limits import Limits, megabytes
from geeg.refine.engines.packing import Packer
from geeg.refine.ir.program import Program
from geeg.refine.native import kernels
from geeg.refine.native.crew import Worker
from geeg.refine.native.memory import Words, write_bits
from geeg.refine.native.protocol import DEADLOCK, FAULT, WITNESS, Own, Shared
from geeg.refine.native.shapes import Shape, Unfit, words_in
from geeg.refine.results import Run


class CompiledWalks:
    """`starts` are arguments of `__init__` that are allowed. Call it within the scope's universe.

    It raises `Unfit` if an initial state is too large for machine code. A run that grows too large just ends.
    """

    def __init__(
        self,
        program: Program,
        judge: Judge,
        sightings: Sightings,
        starts: list[Arguments],
        *,
        seed: int,
        deadlock: bool,
        bounded: bool = True,
        jobs: int | None = None,
    ) -> None:
        packer = Packer(judge.model, zeros=program.sees_zero_counts, bounds=judge.scope if bounded else None)
        keys = self._initials = {packer.pack(judge.build(initial)): initial for initial in starts}
        self._compiled = Compiled(
            program, judge, sightings, packer, list(keys), deadlock=deadlock, jobs=jobs, lavish=True
        )
        self._crew, self._shared = self._compiled.crew, self._compiled.crew.shared
        self._shared[Shared.SEED], self._shared[Shared.COUNT] = seed % (1 << 63), len(keys)
        if not all(map(packer.fits, keys)):
            self._crew.steps.expect_strays()
        self._laid_out: tuple[Shape, int] | None = None
        self.outgrown = ""
        """Why some runs ended early, if any did."""

    @property
    def runs(self) -> int:
        """How many have ended."""
        claimed = min(self._shared[Shared.NEXT], self._shared[Shared.END])
        return claimed - sum(worker.own[Own.END] and worker.own[Own.PARENT] < claimed for worker in self._crew.workers)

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

        try:
            while True:
                look()
                crew.compile(lambda: look(limits.whole))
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
            self._starts = Words(self._shared[Shared.COUNT] * words)
            for number, code in enumerate(map(self._compiled.code_of, self._initials)):
                write_bits(self._starts.address + 8 * words * number, words, code)
            self._shared[Shared.STATES] = self._starts.address
            crew.equip(kernels.walking(words).address("pick"), words)
            for worker in crew.workers:
                worker.give(Own.SCRATCH, scratch)
            self._laid_out, self._shared[Shared.DEEPEST] = (crew.shape, steps), steps

    def _examine(self, worker: Worker) -> Run | None:
        compiled = self._compiled
        if worker.status not in (FAULT, DEADLOCK, WITNESS):
            try:
                self._crew.make_room(worker)
            except Unfit as reason:
                self.outgrown, worker.own[Own.END] = str(reason), 0
                worker.own[Own.WALKED] += worker.own[Own.STEPS]
            return None
        states = [worker.own[Own.SCRATCH] + 8 * self._crew.words * step for step in range(worker.own[Own.STEPS] + 1)]
        path = Path(self._initials[compiled.key_at(states[0])], states)
        if worker.status == DEADLOCK or compiled.breaks_claim(states[-1]):
            return compiled.run_along(path)
        if worker.status == FAULT:
            return compiled.failing_step(path)
        compiled.witness(path)
        return None
