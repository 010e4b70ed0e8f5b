"""Each construct of the language means in the IR what it means on CPython."""

from random import Random

import pytest

from geeg import universe
from geeg.refine.engines.scope import Scope
from geeg.refine.lift import lift
from geeg.spec.language import types as t
from geeg.spec.language.state import restore
from lift.agreement import compare, compare_at_random, sample
from lift.bench import bench, snippets
from lift.wellformed import check_program

CASES = [case for name in ("values", "containers", "aliases", "control", "loops", "classes") for case in snippets(name)]
MOST = 400


@pytest.mark.parametrize("code", [pytest.param(code, id=title) for title, code in CASES])
def test_the_ir_agrees_with_cpython(code):
    program = lift(bench(code))
    check_program(program)
    rng, routine = Random(0), program.actions[-1]
    compare_at_random(program, program.initialiser, rng, 3)
    outcomes = compare_at_random(program, routine, rng, 120) + from_every_small_state(program, routine, rng)
    assert any(outcome != "either" for outcome in outcomes)
    assert "# raises" in code or any(isinstance(outcome, tuple) for outcome in outcomes), "it never ran to its end"


def from_every_small_state(program, routine, rng):
    """With two values in each sort, if there are few enough states."""
    scope, state = Scope(dict.fromkeys(program.sorts, 2)), program.model.type
    kinds = t.tuple_of([*state.parts, *routine.domains])
    with universe(scope.sizes):
        if scope.count(kinds) > MOST:
            rows = [tuple(sample(kind, rng) for kind in kinds.parts) for _ in range(60)]
        else:
            rows = scope.domain(kinds)
        machines = (restore(state.cls, dict(zip(state.names, row, strict=False))) for row in rows)
        return [compare(program, routine, m, row[len(state.parts) :]) for m, row in zip(machines, rows, strict=True)]
