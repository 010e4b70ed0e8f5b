"""Puts the goals of some steps to the solvers, and keeps their answers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby

from geeg.refine.smt.binders import Sum
from geeg.refine.smt.claims import Fact, Goal
from geeg.refine.smt.normal import witnessed
from geeg.refine.smt.obligations import Induction, Step
from geeg.refine.smt.query import Effort, Query
from geeg.refine.smt.solvers import Request, Solvers
from geeg.refine.smt.strata import Edge
from geeg.refine.smt.terms import neg, subterms


@dataclass(eq=False)
class Obligation:
    """One goal of a step, and how the last attempt at it went."""

    step: Step
    place: int
    answer: str = ""
    effort: Effort = Effort.NEAR
    is_cut: bool = False
    """Whether the query was weakened, so that `sat` does not show that the goal is false."""
    is_decidable: bool = True
    edges: dict[Edge, Fact] | None = None
    """If the query had a cycle of sorts, its whole sort graph."""
    arithmetic: Fact | None = None
    is_spurious: bool = False
    """Whether the solver found a counterexample that did not replay."""

    @property
    def goal(self) -> Fact:
        return self.step.lines[self.place]

    @property
    def is_proved(self) -> bool:
        return self.answer == "unsat"


def obligations_of(step: Step) -> list[Obligation]:
    return [Obligation(step, place) for place, line in enumerate(step.lines) if isinstance(line, Goal)]


def _helps(goal: Fact, effort: Effort) -> bool:
    """An earlier goal may be assumed, since the proof needs it too. One about a sum brings that sum's facts."""
    return effort is not Effort.NEAR and any(isinstance(term.op, Sum) for term in subterms(goal.formula))


class Attempts:
    """The hypotheses are written once for each effort, and each step is one job for an incremental solver."""

    def __init__(self, induction: Induction, solvers: Solvers) -> None:
        self._induction, self._solvers = induction, solvers
        self._preludes: dict[tuple[Effort, bool], tuple[Query, str]] = {}

    def submit(self, obligations: Sequence[Obligation], effort: Effort, seconds: float) -> None:
        for _, group in groupby(obligations, key=lambda obligation: id(obligation.step)):
            own = list(group)
            query, prelude = self._prelude(effort, own[0].step.state is not None)
            with query.scope():
                self._solvers.submit(prelude, list(self._requests(query, own)), seconds)

    def _prelude(self, effort: Effort, has_state: bool) -> tuple[Query, str]:
        if (effort, has_state) not in self._preludes:
            query = Query(self._induction.laws, effort)
            self._preludes[effort, has_state] = query, query.add(self._induction.hypotheses if has_state else ())
        return self._preludes[effort, has_state]

    def _requests(self, query: Query, obligations: Sequence[Obligation]) -> Iterator[Request]:
        start = 0
        for obligation in obligations:
            earlier = obligation.step.lines[start : obligation.place]
            facts = query.add(line for line in earlier if not isinstance(line, Goal) or _helps(line, query.effort))
            with query.scope():
                denial = query.add([Fact(witnessed(neg(obligation.goal.formula)), *obligation.goal[1:])])
                obligation.is_cut, obligation.is_decidable = query.is_cut, query.is_decidable
                obligation.arithmetic = next(iter(query.arithmetic.values()), None)
                obligation.edges = query.strata.edges | query.strata.refused if query.strata.refused else None
            start, obligation.answer, obligation.effort = obligation.place, "", query.effort
            yield f"{facts}(push){denial}(check-sat)(pop)", partial(setattr, obligation, "answer")
            self._solvers.poll(0)
