"""A long search is compiled with its draws, so draws outside the language would make it refuse the machine."""

import pytest

from geeg.refine.lift import lift
from geeg.refine.lift.assembly import draws_of
from geeg.spec.language.state import model_of
from geeg.targets import find

SUITES = [each.cls for each in find(["geeg.proofs"]) if any(action.draws for action in model_of(each.cls).actions)]


@pytest.mark.parametrize("suite", SUITES)
def test_the_draws_of_a_suite_are_in_the_language(suite):
    program = lift(suite)
    blocks = [draws_of(program, each) for each in program.actions if each.source.draws]
    assert blocks and all(blocks)
