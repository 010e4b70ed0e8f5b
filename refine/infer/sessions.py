"""Long conversations with the solver, in which candidates come and go."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import ExitStack
from functools import cached_property, partial

from geeg.refine.infer.clauses import Clause
from geeg.refine.infer.lifting import lifted
from geeg.refine.infer.wording import method
from geeg.refine.smt import terms as m
from geeg.refine.smt.claims import Claim, Fact, Goal
from geeg.refine.smt.normal import witnessed
from geeg.refine.smt.obligations import Induction, Step
from geeg.refine.smt.query import Effort, Query
from geeg.refine.smt.solvers import Solvers
from geeg.refine.smt.switches import WITH_CORES, core_of
from geeg.refine.smt.terms import BOOL, Symbol, Term, neg
from geeg.refine.smt.values import Value
from geeg.spec.language.declarations import parameters_of


class Candidate:
    """A clause, lifted from the text that would be printed."""

    def __init__(self, clause: Clause, induction: Induction) -> None:
        self.clause, self._induction = clause, induction
        function = clause.names.define(method(clause, "candidate"), "candidate")
        routine = lifted(induction.program.state, function, parameters_of(function, {}))
        self.claim = Claim(routine, induction.program.state, arrays=induction.arrays)
        self.switch = Symbol("assumed", BOOL)()

    @cached_property
    def before(self) -> Term:
        return self.claim.holds(self._induction.state)

    def after(self, step: Step) -> Term | None:
        """What a step has to show, unless it cannot affect the clause."""
        if step.state is not None and not self.claim.can_tell(step.state, step.after):
            return None
        formula = self.claim.holds(step.after)
        return None if formula is m.TRUE or (step.state is not None and formula is self.before) else formula


def closes_a_cycle(induction: Induction, candidate: Candidate, others: Iterable[Candidate]) -> bool:
    """Whether it would take the proof out of the decidable fragment."""
    query = Query(induction.laws, Effort.WHOLE)
    query.add([*induction.hypotheses, *(Fact(each.before, "candidate") for each in others)])
    cycles = len(query.strata.refused)
    query.add([Fact(candidate.before, "candidate")])
    return len(query.strata.refused) > cycles


class Session:
    """The solver has the hypotheses, above them the candidates, and above those the facts of one step."""

    def __init__(self, induction: Induction, solvers: Solvers) -> None:
        self.induction, self.solvers = induction, solvers
        self._loaded: dict[Candidate, None] = {}
        self._has_state: bool | None = None
        """Whether it has the hypotheses. None if it has to start afresh."""
        self._top: tuple[int, int] | None = None
        self._scopes, self._unsent, self._asked = ExitStack(), "", 0

    def _new_query(self) -> Query:
        raise NotImplementedError

    def _assumed(self, candidate: Candidate) -> Term:
        return candidate.before

    def _background(self, values: Sequence[Value]) -> list[Fact]:
        return []

    def _prepare(self, step: Step, place: int, candidates: Collection[Candidate]) -> None:
        has_state = step.state is not None
        candidates = candidates if has_state else ()
        facts = [line for line in step.lines[:place] if not isinstance(line, Goal)]
        if self._has_state is not has_state or any(each not in candidates for each in self._loaded):
            self._restart(step)
        new = [each for each in candidates if each not in self._loaded]
        if new or self._top != (id(step), len(facts)):
            self._scopes.close()
            self._unsent += "(pop)" if self._top else ""
            self._unsent += self.query.add(Fact(self._assumed(each), "candidate") for each in new)
            self._loaded |= dict.fromkeys(new)
            self._scopes.enter_context(self.query.scope())
            self._unsent += "(push)" + self.query.add([*facts, *self._background([*step.arguments, step.after])])
            self._top = id(step), len(facts)

    def _restart(self, step: Step) -> None:
        self._scopes.close()
        if self._has_state is None:
            self.solvers.reset()
            self._unsent = f"{WITH_CORES}(push)"
        else:
            self._unsent += f"(pop {1 + bool(self._top)})(push)"
        self.query, self._loaded, self._top, self._has_state = self._new_query(), {}, None, step.state is not None
        self._unsent += self.query.add(
            [*self.induction.hypotheses, *self._background([step.state])] if step.state else []
        )

    def _ask(self, commands: str, seconds: float) -> str:
        text, self._unsent = self._unsent + commands, ""
        answer, self._asked = self.solvers.ask(text, seconds), self._asked + 1
        if answer.startswith(("timeout", "crashed")):
            self._has_state = None
        return answer


class Unbounded(Session):
    """Proves goals for every size, and says which candidates that took."""

    def __init__(self, induction: Induction, solvers: Solvers, effort: Effort) -> None:
        super().__init__(induction, solvers)
        self._effort, self._answer = effort, ""
        self.is_cut = self.is_unsure = False
        """Whether the last goal's query was weakened, and whether the solver gave up on it."""

    def _new_query(self) -> Query:
        return Query(self.induction.laws, self._effort)

    def _assumed(self, candidate: Candidate) -> Term:
        return m.implies(candidate.switch, candidate.before)

    def core(
        self,
        step: Step,
        place: int,
        goal: Term,
        candidates: Collection[Candidate],
        seconds: float,
        *,
        free: Collection[Candidate],
        without: Collection[Candidate] = (),
    ) -> set[Candidate] | None:
        """Candidates from which the goal follows, with few that are not `free`. None if it was not proved."""
        self._prepare(step, place, candidates)
        with self.query.scope():
            self._unsent += "(push)" + self.query.add([Fact(witnessed(neg(goal)), "goal")])
            self.is_cut = self.query.is_cut
        core = self._check([each for each in self._loaded if each not in without], seconds)
        self.is_unsure = core is None and self._answer != "sat"
        if self.is_unsure and not without:  # Z3 stays slow after a hard query.
            self._has_state = None
        for each in sorted(
            (c for c in self._loaded if c in (core or ()) and c not in free), key=lambda c: -c.clause.cost
        ):
            if core and each in core and self._has_state is not None:
                rest = [c for c in self._loaded if c is not each and (c in core or c in free) and c not in without]
                smaller = self._check(rest, seconds / 4)
                core = core if smaller is None else smaller
        self._unsent += "(pop)"
        return core

    def _check(self, assumed: Iterable[Candidate], seconds: float) -> set[Candidate] | None:
        known = self.query.writer.known
        switches = {known[each.switch]: each for each in assumed if each.switch in known}
        self._answer, core = core_of(partial(self._ask, seconds=seconds), switches)
        return core
