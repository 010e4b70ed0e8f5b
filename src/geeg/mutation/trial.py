"""Decides one mutant, by the cheapest means that will do."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import cycle, islice
from random import Random
from time import monotonic, thread_time
from typing import Any

from geeg.mutation.corpus import Corpus, Probe
from geeg.mutation.differences import difference
from geeg.mutation.equivalence import is_equivalent
from geeg.mutation.mutants import Mutant
from geeg.mutation.results import Fate, Finding
from geeg.refine.engines.explore import explore
from geeg.refine.engines.findings import Sightings
from geeg.refine.engines.judge import Fault, Judge
from geeg.refine.engines.limits import LimitReached, Limits
from geeg.refine.engines.literals import literals_of
from geeg.refine.engines.prove import prove_for_engine
from geeg.refine.engines.replay import replay_run, written
from geeg.refine.engines.sampling import Sampled
from geeg.refine.engines.scope import Scope, parameters_in
from geeg.refine.engines.search import Search
from geeg.refine.engines.starts import widened
from geeg.refine.engines.verify import verify
from geeg.refine.engines.walk import Walk
from geeg.refine.ir.program import Program
from geeg.refine.lift import lift
from geeg.refine.results import Result, Run, Verdict
from geeg.spec.language import ModelError
from geeg.traces.recording import Recording

_INFECTIONS = 60
"""How many probes on which a mutant differs are followed up."""

_FEW_RUNS, _MANY_RUNS, _STEPS = 30, 400, 25
"""The runs from those probes before the proof is tried and after it has failed, and the steps in each."""

_BATCH = 200
"""How many new probes are made on the unchanged code, before the mutant is seeded to repeat them."""

_FEW_STATES, _MORE_FRESH = 1000, 4


class Court:
    """What the trials of one machine share. `options` are for `verify`, and `patience` is the seconds that it gets."""

    def __init__(
        self,
        program: Program,
        unchanged: Result,
        files: set[str],
        options: dict[str, Any],
        patience: float,
        limits: Limits,
    ) -> None:
        self.program, self.model, self.options = program, program.model, options
        self.cls: Any = program.model.cls
        self._files = files
        self.is_proved = (unchanged.safety or unchanged.verdict) is Verdict.PROVED
        """Whether the machine's invariants hold at every size."""
        self.is_only_searched = False
        """Whether its proof fails, so that `explore` takes the place of `verify`."""
        self.traces: list[Recording] = []
        """Saved runs, which the unchanged machine passes."""
        began, used = monotonic(), thread_time()
        self.home = self._corpus(options["sizes"], limits)
        self.patience = patience * max(1, (monotonic() - began) / (thread_time() - used + 0.05))
        """By the clock, which engines go by. It is stretched as much as other work on this computer slows this."""
        self._larger: dict[int, Corpus] = {}
        self.killers: list[tuple[Scope, Run]] = []
        """The runs that were hard to find. One often catches several mutants."""

    def larger(self) -> Iterator[Corpus]:
        """With more Fresh values, for longer runs; and then with one more of everything. Each is made when needed."""
        sizes = self.home.scope.sizes
        fresh = {each.type.cls for each in parameters_in(self.model) if each.fresh}
        for place, (sorts, more) in enumerate([(fresh, _MORE_FRESH), (set(sizes), 1)]):
            if sorts and place not in self._larger:
                grown = {sort: size + more * (sort in sorts) for sort, size in sizes.items()}
                self._larger[place] = self._corpus(grown, Limits())
            yield from [self._larger[place]] if sorts else []

    @cached_property
    def unwitnessed(self) -> list[str]:
        """What the unchanged machine is not seen to reach at the home sizes. No mutant may be seeded."""
        sightings = Sightings(self.model)
        search = Search(self.program, Judge(self.model, self.home.scope), sightings)
        sightings.firings = search.firings
        with suppress(LimitReached):
            search.run(Limits(self.patience), until=lambda: not sightings.unwitnessed)
        return sightings.unwitnessed

    def _corpus(self, sizes: Any, limits: Limits) -> Corpus:
        program, seed = self.program, self.options["seed"]
        scope = Scope.of(self.model, sizes, self.options["bound"], program.sorts, program.literals)
        scope = widened(self.model, Sampled(scope, literals_of(self.model), seed), limits, program)
        with scope.universe():
            return Corpus(program, scope, self._files, limits, seed)

    def decide(self, mutant: Mutant, *, thoroughly: bool) -> Finding | None:
        """Unless it goes about it thoroughly, it only makes a few runs, and gives None if they do not fail."""
        trial = _Trial(self, mutant)
        try:
            return trial.thorough() if thoroughly else trial.quick()
        except ModelError as error:
            return trial.found(Fate.REFUSED, error.message)


class _Trial:
    def __init__(self, court: Court, mutant: Mutant) -> None:
        self._court, self._mutant = court, mutant
        self._home = _Comparison(court, court.home, mutant)

    def quick(self) -> Finding | None:
        result = self._by_a_trace() or self._home.probed() or self._home.walked(_FEW_RUNS)
        return self._caught(result) if result else None

    def thorough(self) -> Finding:
        court, comparisons = self._court, [self._home]
        result = self._home.probed() or self._by_a_killer()
        if result is None and not self._home.differs and self._is_equivalent():
            return self.found(Fate.EQUIVALENT, "Z3 shows that no call differs, at any size")
        if result:
            return self._caught(result)
        proof = None if court.is_only_searched or (court.home.is_whole and self._home.differs) else self._proof()
        is_in_doubt = proof is not None and proof.verdict in (Verdict.UNKNOWN, Verdict.NOT_INDUCTIVE)
        for corpus in court.larger() if is_in_doubt or not self._home.differs else ():
            comparisons.append(larger := _Comparison(court, corpus, self._mutant))
            if result := larger.probed() or larger.walked(_FEW_RUNS):
                break
        for comparison in comparisons if is_in_doubt else ():
            result = result or comparison.probed_afresh() or comparison.walked(_MANY_RUNS)
        with self._mutant.seeded():
            if result is None and proof and proof.verdict is Verdict.PROVED and not self._may_yet_fail(proof):
                result = proof
            if result is None and court.is_only_searched:
                result = searched(court.cls, court.options, court.patience)
            result = result or verify(court.cls, timeout=court.patience, jobs=1, **court.options)
        if result.verdict is Verdict.VIOLATED:
            return self._caught(result)
        if result.verdict in (Verdict.VACUOUS, Verdict.REFUSED):
            return self.found(Fate(result.verdict.value), result.message)
        return self._unnoticed(result, comparisons)

    def found(self, fate: Fate, detail: str, run: Run | None = None) -> Finding:
        calls, mutant = written(self._court.model, run) if run else (), self._mutant
        return Finding(mutant.name, mutant.span, fate, detail, calls, tuple(mutant.diff()))

    def _by_a_trace(self) -> Result | None:
        with self._mutant.seeded():
            return next((found for trace in self._court.traces if (found := trace.replayed()).counterexample), None)

    def _by_a_killer(self) -> Result | None:
        with self._mutant.seeded():
            return _first_failure(self._court, self._court.killers)

    def _is_equivalent(self) -> bool:
        court = self._court
        with self._mutant.seeded():
            mutated = lift(court.cls)
        with suppress(LimitReached):
            return court.is_proved and is_equivalent(court.program, mutated, court.home.scope, Limits(court.patience))
        return False

    def _proof(self) -> Result:
        """It gives up where `verify` would begin to search. The cache spares `verify` the same work."""
        court, doubt = self._court, Result("", Verdict.UNKNOWN)
        options: Any = {"timeout": court.patience, "cache": court.options["cache"], "search": lambda scope: doubt}
        with self._mutant.seeded():
            return prove_for_engine(court.cls, jobs=1, find_dead=True, **options)

    def _may_yet_fail(self, proof: Result) -> bool:
        """Whether `verify` has more to say than a proof. To show an action dead, it must soon see every state."""
        court, corpus = self._court, self._court.home
        if proof.dead or court.model.promises or court.options["deadlock"]:
            return True
        if not all(corpus.scope.is_complete(parameter.type) for parameter in parameters_in(court.model)):
            return False
        search = Search(court.program, corpus.judge, Sightings(corpus.judge.model))
        with suppress(LimitReached):
            search.run(Limits(court.patience), until=lambda: search.effort[0] > _FEW_STATES)
        return search.exhausted

    def _caught(self, result: Result) -> Finding:
        found = result.counterexample
        if found is None or found.run is None or result.scope is None:
            return self.found(Fate.UNDECIDED, f"there is no run, but {result.message}")
        killer = result.scope, found.run
        if _first_failure(self._court, [killer]):
            return self.found(Fate.UNDECIDED, f"a run fails without it too: {result.message}", found.run)
        if result.scope is not self._court.home.scope and killer not in self._court.killers:
            self._court.killers.append(killer)
        return self.found(Fate.CAUGHT, result.message, found.run)

    def _unnoticed(self, result: Result, comparisons: list["_Comparison"]) -> Finding:
        home, passes = self._court.home, result.verdict.exit_code == 0
        how = f"it is {result.verdict}" + ("" if passes else ", but no run that was tried fails")
        unseen = result.unwitnessed if not passes and repr(home.scope) in result.exhausted_at else []
        if lost := [name for name in unseen if name not in self._court.unwitnessed]:
            return self.found(Fate.VACUOUS, f"{how}; an exhausted search never reaches `{lost[0]}`")
        for comparison in (each for each in comparisons if each.differs):
            if told := comparison.difference():
                run, words = told
                passes = passes or repr(comparison.corpus.scope) in result.exhausted_at
                calls = written(self._court.model, run)
                steps = f"after {len(calls) - 2} step{'s' * (len(calls) != 3)}, " if len(calls) > 2 else ""
                return self.found(
                    Fate.SURVIVED if passes else Fate.UNDECIDED, f"{how}; {steps}{calls[-1]} {words}", run
                )
        if not any(next(each.corpus.through(self._mutant.lines), None) for each in comparisons):
            return self.found(Fate.UNDECIDED, f"{how}; no call that was tried runs that line")
        if home.is_whole and not any(each.differs for each in comparisons):
            return self.found(Fate.EQUIVALENT, f"{how}; no call differs in any of {home.states:,} states")
        return self.found(Fate.UNDECIDED, f"{how}; no call that was tried differs")


class _Comparison:
    """A mutant beside one corpus."""

    def __init__(self, court: Court, corpus: Corpus, mutant: Mutant) -> None:
        self._court, self.corpus, self._mutant = court, corpus, mutant
        self._judge, self._random = Judge(court.model, corpus.scope), Random(f"{court.options['seed']} {mutant.name}")
        self._infections: list[Probe] = []
        """Probes that the mutant takes, and with another outcome."""
        self._refusals: list[Probe] = []
        """Those that it alone refuses."""

    @property
    def differs(self) -> bool:
        return bool(self._infections or self._refusals)

    def probed(self) -> Result | None:
        """Find where the mutant differs, and give the violation if it fails in that very step."""
        return self._replayed(self._failing(self.corpus.through(self._mutant.lines)))

    def probed_afresh(self) -> Result | None:
        """The same with new calls, unless or until there is one to follow up."""
        probes, limits = self.corpus.afresh(self._mutant.lines, self._random), Limits(self._court.patience / 2)
        while not (self._infections or limits.reached):
            with self.corpus.scope.universe():
                batch = list(islice(probes, _BATCH))
            if (result := self._replayed(self._failing(batch))) or not batch:
                return result
        return None

    def walked(self, runs: int) -> Result | None:
        """Make random runs onward from there."""
        return self._replayed(self._walks(runs))

    def difference(self) -> tuple[Run, str] | None:
        runs = map(self.corpus.run_through, self._infections or self._refusals)
        with self.corpus.scope.universe():
            return difference(self.corpus, self._mutant, min(runs, key=lambda run: len(run.calls)))

    def _replayed(self, suspects: Iterator[Run]) -> Result | None:
        with self.corpus.scope.universe(), self._mutant.seeded():
            return _first_failure(self._court, ((self.corpus.scope, run) for run in suspects))

    def _failing(self, probes: Iterable[Probe]) -> Iterator[Run]:
        for probe in probes:
            try:
                outcome, machine = self.corpus.take(probe.state, probe.call)
                if outcome and outcome != probe.outcome:
                    self._judge.check(machine)
            except (Fault, TypeError, KeyError, AttributeError):  # The others are the packer's, at a wrong type.
                self._infections.append(probe)
                yield self.corpus.run_through(probe)
            else:
                if outcome != probe.outcome:
                    (self._infections if outcome else self._refusals).append(probe)
            if len(self._infections) >= _INFECTIONS:
                return

    def _walks(self, runs: int) -> Iterator[Run]:
        limits, deadlock = Limits(self._court.patience / 2), self._court.options["deadlock"]
        walk = Walk(self._judge, Sightings(self._court.model), self.corpus.odds, deadlock=deadlock)
        probes = self._infections + (self._refusals[:_INFECTIONS] if deadlock else [])
        for opening in map(self.corpus.run_through, islice(cycle(probes), runs)):
            with suppress(Fault):
                if limits.reached or self._judge.build(opening.initial) is None:
                    continue
            try:
                walk.begin(opening, self._random)
                all(walk.step(self._random) for _ in range(_STEPS))
            except Fault:
                yield walk.run()


def searched(cls: Any, options: dict[str, Any], seconds: float) -> Result:
    return explore(cls, timeout=seconds, jobs=1, **{name: options[name] for name in ("sizes", "bound", "deadlock")})


def _first_failure(court: Court, runs: Iterable[tuple[Scope, Run]]) -> Result | None:
    for scope, run in runs:
        if found := replay_run(court.model, scope, run, deadlock=court.options["deadlock"]):
            return Result.failure(court.model.name, found, scope)
    return None
