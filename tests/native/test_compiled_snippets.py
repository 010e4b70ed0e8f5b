"""Each construct of the language does in machine code what it does on CPython."""

from random import Random

import pytest
from lift.agreement import sample
from lift.bench import bench, snippets

from geeg.refine.engines.scope import Scope
from geeg.refine.lift import lift
from geeg.refine.native.jit import Effort
from native.stepping import compare_steps

CASES = [case for name in ("values", "containers", "aliases", "control", "loops", "classes") for case in snippets(name)]


@pytest.mark.parametrize("code", [pytest.param(code, id=title) for title, code in CASES])
def test_machine_code_agrees_with_cpython(code):
    program, rng = lift(bench(code)), Random(code)
    scope = Scope.of(program.model, None, None, program.sorts, program.literals)
    with scope.universe():
        states = [sample(program.model.type, rng) for _ in range(12)]
        compare_steps(program, scope, states)
        compare_steps(program, scope, states, rng, rng.choice([Effort.ROUGH, Effort.QUICK]))
