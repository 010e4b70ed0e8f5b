"""Finds the invariants without which the other claims are still proved."""

from collections.abc import Collection
from copy import copy
from functools import partial

from geeg.refine.cache import Cache
from geeg.refine.engines.induction import Proof
from geeg.refine.engines.limits import Limits
from geeg.refine.engines.scope import Scope
from geeg.refine.ir.program import Program, Routine
from geeg.refine.lift.assembly import deep_stack
from geeg.refine.smt.attempts import QUICK, Obligation, obligations_of
from geeg.refine.smt.claims import Fact, Goal, Guess
from geeg.refine.smt.normal import witnessed
from geeg.refine.smt.obligations import Induction, needs_indices
from geeg.refine.smt.outline import Outline
from geeg.refine.smt.query import Effort, Query
from geeg.refine.smt.switches import WITH_CORES, core_of
from geeg.refine.smt.terms import BOOL, Symbol, implies, neg


def candidates(program: Program) -> list[Routine]:
    """A refinement's own invariants. A plain machine's, but for the first, which is taken to be its goal."""
    written = [each for each in program.invariants if each.source.origin is not None]
    if not program.model.sides:
        return written[1:]
    return [each for each in written if not each.name.startswith(("view ", "concrete.", "abstract."))]


def unneeded(program: Program, scope: Scope, limits: Limits, cache: bool) -> list[str]:
    """They can all go together. Unsatisfiable cores make a short list, and a proof without them has the last word."""

    def can_go(names: list[str]) -> bool:
        lesser = copy(program)
        lesser.invariants = [each for each in program.invariants if each.name not in names]
        with Proof(lesser, scope, limits, 1, Cache() if cache else None) as proof:
            return not proof.first_attempts().open

    with deep_stack(program.model):
        with _Survey(program, scope, limits, 1) as survey:
            short_list = survey.seem_unneeded()
        if not short_list or can_go(short_list):
            return short_list[::-1]
        gone: list[str] = []
        for name in short_list if len(short_list) > 1 else ():
            gone = [name, *gone] if can_go([name, *gone]) else gone
        return gone


class _Survey(Proof):
    def seem_unneeded(self) -> list[str]:
        """The last is tried first, since helpers follow what they help."""
        program, gone = self.program, list[str]()
        lemmas = [each.name for each in program.invariants if each.name.startswith(("concrete.", "abstract."))]
        induction = Induction(program, needs_indices(program), lemmas if program.model.sides else (), ())
        self._switches = {each.name: Symbol("assumed", BOOL)() for each in candidates(program)}
        self._query, self._outline = Query(induction.laws, Effort.NEAR), Outline(program.model.cls)
        self._solvers.reset()
        self._solvers.ask(WITH_CORES, QUICK)
        self._solvers.ask(self._query.add(map(self._switched, induction.hypotheses)), QUICK)
        goals = [goal for step in induction.steps() for goal in obligations_of(step) if type(goal.goal) is not Guess]
        cores = {goal: self._core(goal, ()) or set() for goal in goals}
        for name in reversed(self._switches):
            without = [*gone, name]
            users = (goal for goal in goals if name in cores[goal] and goal.goal.name not in without)
            for goal in sorted(users, key=lambda goal: len(cores[goal])):
                if (core := self._core(goal, without)) is None:
                    break
                cores[goal] = core
            else:
                gone = without
        return gone

    def _switched(self, fact: Fact) -> Fact:
        switch = self._switches.get(fact.name)
        return fact if switch is None else fact._replace(formula=implies(switch, fact.formula))

    def _core(self, goal: Obligation, without: Collection[str]) -> set[str] | None:
        """Some candidates from which a goal follows, or None if it was not proved. An outline is taken at its word."""
        if premises := self._outline.premises(goal.step, goal.goal):
            return None if premises.names.intersection(without) else set(premises.names)
        query, ask = self._query, partial(self._solvers.ask, seconds=QUICK)
        known = query.writer.known
        names = {known[switch]: name for name, switch in self._switches.items() if switch in known}
        with query.scope():
            facts = [line for line in goal.step.lines[: goal.place] if not isinstance(line, Goal)]
            text = query.add([*facts, Fact(witnessed(neg(goal.goal.formula)), *goal.goal[1:])])
        ask(f"(push){text}")
        _, core = core_of(ask, {switch: name for switch, name in names.items() if name not in without})
        ask("(pop)")
        return core
