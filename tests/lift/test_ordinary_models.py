"""Everyday models lift, mean in the IR what they mean on CPython, and get the verdicts that they should."""

from random import Random

import pytest

from geeg import explore
from geeg.refine.lift import lift
from lift.agreement import compare_along_runs, compare_at_random
from lift.ordinary import locks, protocols, puzzles, stores
from lift.wellformed import check_program

CORRECT = [
    *(locks.Peterson, locks.ReadersWriters, locks.Philosophers, locks.Bakery, locks.QueueLockRefinesMutex),
    *(stores.Bank, stores.RingBufferRefinesBuffer, stores.CacheRefinesMemory, stores.Coherence),
    *(stores.Vending, stores.Topics),
    *(protocols.Voting, protocols.TokenRing, protocols.VectorClocks, protocols.Replication),
]
SOLUTIONS = {puzzles.River: 7, puzzles.Hanoi: 7, puzzles.LightsOut: 2, puzzles.Torch: 3}


@pytest.mark.parametrize("cls", [*CORRECT, *SOLUTIONS])
def test_the_ir_agrees_with_cpython(cls):
    program, rng = lift(cls), Random(0)
    check_program(program)
    for routine in program.routines():
        compare_at_random(program, routine, rng, 60)
    assert compare_along_runs(program, rng, tries=400)


@pytest.mark.parametrize("cls", CORRECT)
def test_a_correct_model_is_exhausted(cls):
    result = explore(cls)
    assert result.verdict == "exhausted", result.message
    assert result.states > 3


@pytest.mark.parametrize(("cls", "steps"), SOLUTIONS.items())
def test_a_puzzle_is_solved_in_the_fewest_steps(cls, steps):
    result = explore(cls)
    assert (result.verdict, result.steps) == ("violated", steps), result.message
