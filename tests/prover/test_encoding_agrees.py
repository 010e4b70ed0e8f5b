"""Each construct of the language means to the solver what it means on CPython."""

from random import Random

import pytest
from lift.agreement import compare, sample
from lift.bench import bench, snippets

from geeg.refine.lift import lift
from geeg.refine.smt.obligations import needs_indices
from geeg.refine.smt.terms import neg
from prover.pinning import Trial

FILES = ("values", "containers", "aliases", "control", "loops", "classes")
CASES = [(title, code) for name in FILES for title, code in snippets(name) if "* 70" not in code]


def a_call(program, routine, rng):
    """From a random state, and if possible one that runs to its end."""
    for _ in range(8):
        state, arguments = sample(program.model.type, rng), tuple(sample(kind, rng) for kind in routine.domains)
        outcome = compare(program, routine, state, arguments)
        if isinstance(outcome, tuple):
            break
    return state, arguments, outcome


@pytest.mark.parametrize("code", [pytest.param(code, id=title) for title, code in CASES])
def test_the_solver_allows_what_cpython_does_and_at_finite_sizes_nothing_else(code, solvers):
    program = lift(bench(code))
    routine = program.actions[-1]
    state, arguments, outcome = a_call(program, routine, Random(code))
    if outcome == "either":
        pytest.skip("the order of a set decides")
    trial = Trial(program, routine, state, arguments, outcome, arrays=needs_indices(program))
    assert trial.answer(solvers, trial.real, seconds=0.2) in ("sat", "unknown", "timeout")
    if not program.opaque and trial.answer(solvers, neg(trial.real), seconds=0.2) != "unsat":
        assert trial.answer(solvers, neg(trial.real), finite=True, seconds=0.5) in ("unsat", "unknown", "timeout")
