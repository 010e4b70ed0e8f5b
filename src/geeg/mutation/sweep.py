"""The mutants of one machine, in two passes: a few runs for each, and then all that it takes for the rest."""

from collections.abc import Callable, Sequence
from functools import partial
from time import monotonic
from typing import Any

from geeg.mutation.allies import allies_of, traces_of
from geeg.mutation.mutants import Mutant, mutants_of
from geeg.mutation.results import Fate, Finding, MutationResult, names_match
from geeg.mutation.spreading import Task, outcomes
from geeg.mutation.subjects import subjects_of
from geeg.mutation.trial import Court, searched
from geeg.mutation.unneeded import candidates, unneeded
from geeg.refine.engines.limits import Limits
from geeg.refine.engines.verify import verify
from geeg.refine.lift import lift
from geeg.refine.results import Result, Verdict
from geeg.spec.language import Machine, ModelError
from geeg.spec.language.errors import Span, span_of_class
from geeg.spec.language.model import Model
from geeg.spec.language.state import model_of

_PATIENCE, _PATIENCE_EACH = 5.0, 2.0
"""By default, a mutant's proof and each search for a run get these seconds, and so many more for each action."""

_STAGES = 6
"""A process is ended when one mutant has taken this many times the patience."""


class Known:
    """What the machines of one command know of mutants, by place and name."""

    def __init__(self) -> None:
        self.noticed: dict[tuple[Span, str], Finding] = {}
        self.reasons: dict[tuple[Span, str], str] = {}
        self.machines: set[type] = set()
        """Those that have a sweep of their own."""


class Sweep:
    """`options` are for `verify`. Machines that share `known` spare each other what they catch or explain."""

    def __init__(
        self, cls: type[Machine], only: Sequence[str], options: dict[str, Any], jobs: int | None, known: Known
    ) -> None:
        self._cls, self._only, self._options, self._jobs, self._known = cls, only, options, jobs, known
        self._program = lift(cls)
        self._model = model = self._program.model
        self._explanations, self._subjects = _explanations(model), subjects_of(model)
        self._every = mutants_of(model, self._subjects.own)
        self.mutants = [m for m in self._every if not only or any(names_match(f"*{text}*", m.name) for text in only)]
        self._findings: dict[Mutant, Finding] = {}
        self._unneeded: list[str] | str = []
        self._spent = 0.0
        self._allies: list[Sweep] = []
        self._is_ally = False
        """Whether it only tries what another machine has left."""

    @property
    def functions(self) -> list[str]:
        return list(dict.fromkeys(each.name.partition(":")[0] for each in self._every))

    def begin(self, patience: float | None, limits: Limits) -> Result | None:
        """The first pass. Gives a result if there is to be no other."""
        model, began, is_only_searched = self._model, monotonic(), False
        share = None if limits.timeout is None else limits.remaining / 2
        self._unchanged = verify(self._cls, timeout=share, progress=limits.progress, jobs=self._jobs, **self._options)
        seconds = patience or _PATIENCE + _PATIENCE_EACH * len(model.actions)
        if self._unchanged.verdict is Verdict.NOT_INDUCTIVE:
            search = searched(self._cls, self._options, min(seconds, limits.remaining / 2))
            if is_only_searched := search.verdict is Verdict.EXHAUSTED:
                self._unchanged = search
        if self._unchanged.verdict.exit_code:
            self._unchanged.notes.append("Nothing was mutated, since the machine does not pass `geeg verify` as it is.")
            return self._unchanged
        if not self.mutants:
            hint = "Give it an action with a guard or a write that its spec does not share."
            return Result(model.name, Verdict.VACUOUS, "there is nothing to mutate", span_of_class(self._cls), hint)
        files, traces = {each.file for each in self.mutants}, traces_of(model, deadlock=self._options["deadlock"])
        self._court = Court(self._program, self._unchanged, files, self._options, seconds, limits)
        self._court.is_only_searched, self._court.traces = is_only_searched, traces
        self._known.reasons |= {each.key: reason for each in self.mutants if (reason := self._reason(each))}
        self._try([each for each in self.mutants if self._is_open(each)], limits, thoroughly=False)
        for cls in () if self._is_ally else allies_of(model):
            if cls not in self._known.machines and (failure := self._enlist(cls, patience, limits)):
                return failure
        self._spent = monotonic() - began
        return None

    def _enlist(self, cls: type[Machine], patience: float | None, limits: Limits) -> Result | None:
        """Give another machine what the first pass has left. Gives its result if it does not pass."""
        ally = Sweep(cls, self._only, self._options | {"sizes": None}, self._jobs, self._known)
        left = {each.key for each in self.mutants if each not in self._findings}
        ally.mutants, ally._is_ally = [each for each in ally.mutants if each.key in left], True
        if not ally.mutants:
            return None
        self._allies.append(ally)
        return ally.begin(patience, limits)

    def finish(self, timeout: float | None, progress: Callable[[str], None] | None) -> None:
        """The second pass. `timeout` is for both."""
        court, limits = self._court, Limits(timeout and timeout - self._spent, progress)
        left = [m for m in self.mutants if m not in self._findings and m.key not in self._known.noticed]
        left = [m for m in left if self._only or m.name in self._explanations or m.key not in self._known.reasons]
        trims = (
            0
            if self._only or self._is_ally or not court.is_proved or self._unchanged.complete
            else len(candidates(self._program))
        )
        seconds, cache = court.patience * (trims + 1), self._options["cache"]
        trim = Task(lambda: unneeded(self._program, court.home.scope, Limits(seconds), cache), 2 * seconds)
        [self._unneeded] = self._try(left, limits, thoroughly=True, first=[trim] if trims else []) or [[]]
        for ally in self._allies:
            settled = {mutant.key for mutant, finding in self._findings.items() if finding.fate is Fate.EQUIVALENT}
            ally.mutants, ally._spent = [each for each in ally.mutants if each.key not in settled], 0
            ally.finish(timeout and max(limits.remaining, 1e-3), progress)

    def result(self) -> MutationResult:
        model, scope = self._model, self._court.home.scope
        result = MutationResult(model.name, Verdict.UNKNOWN, scope=scope, limits=scope.limits(model), cls=self._cls)
        result.safety, result.progress = self._unchanged.safety, self._unchanged.progress
        result.mutants = list(map(self._finding, self.mutants))
        noticed = {mutant for mutant, finding in self._findings.items() if finding.fate.is_noticed}
        left = [each.name for each in self._every if each not in noticed]
        own = vars(self._cls).get("survivors", ()) if "survivors" not in model.fields else ()
        result.stale = [key for key in own if not any(names_match(key, name) for name in left)]
        result.span = span_of_class(self._cls) if result.stale else None
        if isinstance(self._unneeded, list):
            result.unneeded = self._unneeded
        else:
            result.notes.append(f"It is not known which invariants are needed: {self._unneeded}")
        if self._court.is_only_searched:
            result.notes.append("It is not proved, so it and its mutants were judged by `geeg explore` at these sizes.")
        if shared := ", ".join(function.__qualname__ for function in self._subjects.shared):
            result.notes.append(f"not mutated, since the spec calls them too: {shared}")
        result.conclude()
        return result

    def _try(self, mutants: list[Mutant], limits: Limits, *, thoroughly: bool, first: Sequence[Task] = ()) -> list[Any]:
        """Gives the outcomes of the tasks that go `first`."""
        court = self._court
        tasks = [
            Task(
                partial(court.decide, mutant, thoroughly=thoroughly), court.patience * self._stages(mutant, thoroughly)
            )
            for mutant in mutants
        ]
        given = outcomes([*first, *tasks], limits, self._jobs)
        others = [next(given) for _ in first]
        for count, (mutant, outcome) in enumerate(zip(mutants, given, strict=True), 1):
            if isinstance(outcome, str) and thoroughly:
                outcome = _undecided(mutant, outcome)
            if isinstance(outcome, Finding):
                self._findings[mutant] = outcome
                if outcome.fate in (Fate.CAUGHT, Fate.VACUOUS):
                    detail = f"in {self._model.name}, {outcome.detail}"
                    self._known.noticed.setdefault(mutant.key, outcome._replace(detail=detail))
            if limits.progress:
                limits.progress(f"{count} of {len(mutants)} {'stubborn ' * thoroughly}mutants")
        return others

    def _stages(self, mutant: Mutant, thoroughly: bool) -> int:
        """One that is explained has been through them all before."""
        return _STAGES if thoroughly and (self._only or mutant.key not in self._known.reasons) else 1

    def _finding(self, mutant: Mutant) -> Finding:
        own = self._findings.get(mutant)
        finding = own if own and own.fate.is_noticed else self._known.noticed.get(mutant.key, own)
        finding = finding or _undecided(mutant, "it was given only a few runs, and none fails")
        needs_one = finding.fate in (Fate.SURVIVED, Fate.UNDECIDED)
        return (
            finding._replace(reason=self._reason(mutant) or self._known.reasons.get(mutant.key, ""))
            if needs_one
            else finding
        )

    def _is_open(self, mutant: Mutant) -> bool:
        """One that another machine has caught is tried only to see whether this one's explanation is stale."""
        return mutant.key not in self._known.noticed or bool(self._reason(mutant))

    def _reason(self, mutant: Mutant) -> str:
        return next((reason for key, reason in self._explanations.items() if names_match(key, mutant.name)), "")


def _undecided(mutant: Mutant, why: str) -> Finding:
    return Finding(mutant.name, mutant.span, Fate.UNDECIDED, why, (), tuple(mutant.diff()))


def _explanations(model: Model) -> dict[str, str]:
    """With those of a refinement's concrete side."""
    given = {} if "survivors" in model.fields else getattr(model.cls, "survivors", {})
    texts = [*given, *given.values()] if isinstance(given, dict) else [None]
    if not all(isinstance(text, str) and text.strip() for text in texts):
        hint = "Give a dict from the name of each mutant to the reason why no claim should catch it."
        raise ModelError(f"{model.name}.survivors is {given!r:.60}", span_of_class(model.cls), hint)
    return (_explanations(model_of(model.sides["concrete"])) if model.sides else {}) | given
