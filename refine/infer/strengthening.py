"""Strengthens a machine's claims until they are inductive.

A goal that fails gives a state, and clauses that rule it out become candidates. Those are only assumed, until the
proof of some goal needs one: then it is a goal too. If no clause rules the state out, no invariant of such clauses
can rule out its successor either, so the candidates which that breaks are dropped. If it breaks one of the machine's
own claims, larger clauses are needed.
"""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache

from geeg.refine.engines.limits import Limits
from geeg.refine.engines.scope import Scope
from geeg.refine.infer.counterexamples import Direct, Finite
from geeg.refine.infer.ledger import Duty, Ledger
from geeg.refine.infer.names import Names
from geeg.refine.infer.sampler import Sampler
from geeg.refine.infer.samples import Sample
from geeg.refine.infer.separating import Ceiling, Separator
from geeg.refine.infer.sessions import Candidate, Unbounded, closes_a_cycle
from geeg.refine.infer.vocabulary import Vocabulary
from geeg.refine.infer.wording import Tangled
from geeg.refine.smt.attempts import PATIENT, QUICK, Attempts
from geeg.refine.smt.decoding import Lost
from geeg.refine.smt.query import Effort
from geeg.refine.smt.solvers import Solvers
from geeg.spec.language import ModelError
from geeg.spec.language import types as t

_CEILINGS = (Ceiling(5.8, 9.5), Ceiling(6.9, 11), Ceiling(8, 13.5), Ceiling(9.1, 15.5), Ceiling(10.2, 19))
"""The clauses that are allowed, in turn. After the first turn, an `any` may close a cycle of sorts."""

_FIRST_STEPS, _MORE_STEPS, _GROWTH = 400, 60, 12
"""The steps of random runs at first, and after each counterexample, besides one in this many of those so far."""

_DIRECT = 0

_LADDER = ((_DIRECT, 1), (2, 1), (3, 2), (4, 3), (6, 3))
"""The sizes at which counterexamples are sought, and how many efforts a proof gets once there is none."""

_LARGE = 60
"""A machine with texts, or with more types than this in its state, has its counterexamples read directly first."""


class Strengthening(ExitStack):
    """Owns some solvers, so use it in a `with` block. `doubt` is called whenever it has to try larger clauses."""

    def __init__(
        self, attempts: Attempts, names: Names, scope: Scope, limits: Limits, seed: int, doubt: Callable[[Scope], None]
    ) -> None:
        super().__init__()
        self._induction, program = attempts.induction, attempts.induction.program
        self._limits, self._doubt, self._spare = limits, doubt, [attempts.solvers]
        self.ledger = Ledger(attempts)
        self._candidates = self.ledger.candidates
        self._separator = Separator(Vocabulary(self._induction, names), limits)
        self._sampler = Sampler(program.model, program.state.type, scope, limits, seed)
        self._turn = 0
        self._unbounded = cache(lambda effort: Unbounded(self._induction, self._solvers(), effort))
        self._source = cache(self._new_source)
        kinds = (kind for routine in program.routines() for p in routine.parameters for kind in t.within(p.type))
        self._is_large = len(list(t.within(program.state.type))) > _LARGE or any(k in (t.STR, t.BYTES) for k in kinds)
        self._ladder = _LADDER[not self._is_large :]

    def _solvers(self) -> Solvers:
        if self._spare:
            return self._spare.pop()
        self.callback((solvers := Solvers(1, self._limits.check)).close)
        return solvers

    def _new_source(self, size: int) -> Finite | Direct:
        solvers = self._solvers()
        return Direct(self._induction, solvers) if size == _DIRECT else Finite(self._induction, solvers, size)

    def run(self) -> bool:
        """Whether every goal is proved."""
        self._separator.widen(_CEILINGS[0])
        while duty := self.ledger.next_open():
            self._limits.check(f"{len(self._candidates)} candidates, of which {len(self.ledger.needed())} are needed")
            self._settle(duty)
        return not self.ledger.unmet()

    def prune(self) -> None:
        """Do without each candidate that the proof can spare, dearest first."""
        for candidate in sorted(self.ledger.needed(), key=lambda each: -each.clause.cost):
            unused = self._candidates.keys() - self.ledger.needed().keys() | {candidate}
            for duty in self.ledger.duties():
                if candidate in (duty.core or ()) and duty.candidate is not candidate:
                    if (core := self._core(duty, duty.effort, QUICK / 4, unused)) is None:
                        break
                    duty.core = core

    def _core(self, duty: Duty, effort: Effort, seconds: float, without: set[Candidate]) -> set[Candidate] | None:
        session, needed = self._unbounded(effort), self.ledger.needed()
        return session.core(duty.step, duty.place, duty.goal, self._candidates, seconds, free=needed, without=without)

    def _is_proved(self, duty: Duty, efforts: list[Effort]) -> bool:
        for effort in efforts:
            duty.core, duty.effort = self._core(duty, effort, QUICK, set()), effort
            duty.is_doubtful = False
            if duty.core is not None or not self._unbounded(effort).is_cut:
                break
        return duty.core is not None

    def _settle(self, duty: Duty) -> None:
        """Proves it, or drops some candidate, or finds it hopeless."""
        if self._is_proved(duty, [Effort.NEAR]):
            return
        tried = 1
        for size, efforts in self._ladder[: -1 if duty.candidate else None]:
            while self._learn(duty, size):
                tried = 0
                if duty.is_hopeless or (duty.candidate and duty.candidate not in self._candidates):
                    return
                if self._is_large and self._is_proved(duty, [Effort.NEAR]):
                    return
            is_worth_it = not tried or self._unbounded(Effort.NEAR).is_cut
            if is_worth_it and self._is_proved(duty, list(Effort)[tried:efforts]):
                return
            tried = efforts
        if duty.candidate is None and self._unbounded(Effort.NEAR).is_unsure:
            duty.core, duty.is_doubtful = set(self.ledger.needed()), True
            return
        # What counts can rule out each small counterexample, and yet be of no use to a proof.
        heavy = [each for each in self._candidates if any(literal.is_heavy for literal in each.clause.literals)]
        suspects = [each for each in heavy if each not in self.ledger.needed()] or ([] if duty.candidate else heavy)
        for suspect in suspects:
            self.ledger.drop(suspect)
        if not suspects:
            self._give_up(duty)

    def _learn(self, duty: Duty, size: int) -> bool:
        """Whether there was a counterexample of this size to learn from."""
        with suppress(Lost):
            read = (source := self._source(size)).counterexample(duty, self._candidates, QUICK)
            if source.is_unsure and size == _LADDER[1][0]:  # If the smallest is slow, a larger one is no use.
                read = source.counterexample(duty, self._candidates, PATIENT)
            if not read:
                return False
            if duty.step.state is None:
                self._give_up(duty)
                return True
            before = read(duty.step.state)
            if size == _DIRECT and self._broken_by([[before]]):  # The model was misread.
                return False
            self._sample(_MORE_STEPS + self._sampler.steps // _GROWTH if self._sampler.steps else _FIRST_STEPS)
            if duty.candidate is None:
                self._insist(duty, before)
            elif duty.candidate in self._candidates and not self._rule_out(before, duty):
                self._grant(duty.candidate, read(duty.step.after))
            return True
        return False

    def _insist(self, duty: Duty, state: Sample) -> None:
        """Allows larger clauses, until one rules out a state from which the machine's own goal fails."""
        while not self._rule_out(state, duty):
            self._doubt(state.scope)
            if self._turn + 1 == len(_CEILINGS):
                return self._give_up(duty)
            self._turn += 1
            self._separator.widen(_CEILINGS[self._turn])
            self._sample(self._sampler.steps)

    def _rule_out(self, state: Sample, duty: Duty) -> bool:
        """Whether it found a new candidate that does."""
        focus, with_any = duty.focus(self._induction.program.state), True
        while clause := self._separator.against(state, focus, with_any=with_any):
            try:
                candidate = Candidate(clause, self._induction)
            except (ModelError, Tangled):
                self._separator.spent.add(clause.key)
                continue
            is_cyclic = clause.has_any and closes_a_cycle(self._induction, candidate, self.ledger.needed())
            if is_cyclic and not self._turn and with_any:
                with_any = False
                continue
            self._separator.spent.add(clause.key)
            if not is_cyclic or len(clause.literals) > 1:  # With no premise, it is true only since sorts are finite.
                self._candidates[candidate] = None
                return True
        return False

    def _grant(self, candidate: Candidate, state: Sample) -> None:
        self._separator.grant(state)
        self._refute([[state]])
        if candidate in self._candidates:  # The solver and CPython see it differently, as with an opaque function.
            self.ledger.drop(candidate)

    def _give_up(self, duty: Duty) -> None:
        if duty.candidate:
            self.ledger.drop(duty.candidate)
        duty.is_hopeless = True

    def _sample(self, steps: int) -> None:
        self._refute(self._separator.reach(self._sampler.more(steps)))

    def _broken_by(self, batches: list[list[Sample]]) -> list[Candidate]:
        return [each for each in self._candidates if each.clause.counterexample(batches) is not None]

    def _refute(self, batches: list[list[Sample]]) -> None:
        for candidate in self._broken_by(batches):
            self._separator.spent.discard(candidate.clause.key)
            self.ledger.drop(candidate)
