"""The states that a proof has to show on the Python classes: an initial one, or one from which a step fails."""

from collections.abc import Callable, Sequence
from itertools import islice, product
from typing import Any, NamedTuple, TypeAlias

from geeg.refine.engines.guard import no_start
from geeg.refine.engines.judge import Fault, Judge
from geeg.refine.engines.limits import Limits
from geeg.refine.engines.scope import Scope
from geeg.refine.ir.expressions import Const
from geeg.refine.ir.program import Program
from geeg.refine.results import Call, Result, Run, Verdict
from geeg.refine.smt.attempts import QUICK, Attempts
from geeg.refine.smt.terms import subterms
from geeg.spec.language import types as t
from geeg.spec.language.model import Model

SIZES = ((1, 1), (1, 2), (2, 2), (3, 3), (4, 4), (6, 6), (9, 9))
"""The numbers of values in each sort, and of items in each field's queues, at which the solver looks for a state."""

_LARGEST = 32

_LISTED, _FEW = 5000, 50
"""The most initial choices that are listed rather than left to the solver, and how many are tried before it."""

Search: TypeAlias = Callable[[Scope | None], Result | None]
"""Looks for a run that fails. It is given the scope at which the solver refuted a goal, or None for a doubt."""


class Start(NamedTuple):
    """The solver's choice of arguments for `__init__`, with the sizes and values that go with them."""

    arguments: tuple[Any, ...]
    sizes: dict[Any, int]
    values: set[int | str | bytes]

    def builds(self, model: Model, scope: Scope) -> bool:
        return _builds(model, Scope(self.sizes, scope.bound, scope.values | self.values), self.arguments)


def large_sizes(program: Program) -> list[tuple[int, int]]:
    """Sizes just past the numbers in the code, at which a count first exceeds them."""
    numbers = {e.value for e in program.expressions() if isinstance(e, Const) and e.type is t.INT}
    return sorted((n + 1, n + 1) for n in numbers if SIZES[-1][0] <= n <= _LARGEST)[:2]


def has_listed_start(model: Model, scope: Scope, *, quickly: bool = False) -> bool:
    if scope.count(t.tuple_of(parameter.type for parameter in model.parameters)) > _LISTED:
        return False
    choices = islice(scope.arguments(model.parameters), _FEW if quickly else None)
    return any(_builds(model, scope, arguments) for arguments in choices)


def _builds(model: Model, scope: Scope, arguments: tuple[object, ...]) -> bool:
    try:
        with scope.universe():
            return Judge(model, scope).build(arguments) is not None
    except Fault:
        return False


def solved_start(attempts: Attempts, scope: Scope) -> Start | Result | None:
    """An initial state that the solver finds, or None if only a listed one will do, or else the proof's result."""
    from geeg.refine.smt.finite import Size, find

    induction, model = attempts.induction, attempts.induction.program.model
    facts = induction.start.facts
    if attempts.contradict(facts, QUICK):
        return no_start(model)
    examples = (find(induction, induction.start, facts, (), Size(*size), attempts.solvers) for size in SIZES)
    for example in filter(None, examples):
        if (start := Start(example.arguments, example.sizes, example.values)).builds(model, scope):
            return start
    if has_listed_start(model, scope):
        return None
    message = "every obligation holds, but no initial state could be built, so there may be none"
    return Result(model.name, Verdict.UNKNOWN, message, hint="Give --size values at which one exists.")


def counterexample(
    attempts: Attempts, scope: Scope, sizes: Sequence[tuple[int, int]], seconds: float, search: Search
) -> Result | None:
    """A smallest step that breaks an open goal, once it has broken it on the Python classes too.

    If the solver's step does not replay, or is slow to come, `search` has a turn.
    """
    from geeg.refine.engines.replay import replay_run, replay_step
    from geeg.refine.smt.finite import Size, find

    induction, model, budget = attempts.induction, attempts.induction.program.model, Limits(seconds)
    for size, obligation in product(sizes, sorted(attempts.open, key=lambda o: len(subterms(o.goal.formula)))):
        if not budget.remaining:
            break
        step, (facts, arguments) = obligation.step, induction.denial(obligation.step, obligation.place)
        if example := find(induction, step, facts, arguments, Size(*size), attempts.solvers):
            there = Scope(example.sizes, scope.bound, scope.values | example.values)
            if step.state is None:
                found = replay_run(model, there, Run(example.arguments, ()))
            else:
                found = replay_step(model, there, example.state, Call(step.routine.name, example.arguments))
            if found is not None:
                obligation.is_broken = True
                return Result.failure(model.name, found, there)
            obligation.is_spurious = True
        if example or seconds - budget.remaining > QUICK:
            left = budget.remaining
            if run := search(there if example else None):
                return run
            budget = Limits(left)
    return None
