"""A long search is compiled with its draws, so draws outside the language would make it refuse the machine."""

import pytest

from geeg.refine.lift import lift
from geeg.refine.lift.assembly import draws_of
from geeg.targets import find

SUITES = find([f"geeg.proofs.{name}" for name in ("exchanges", "order", "punctuality", "tracking")])


@pytest.mark.parametrize("suite", [each.cls for each in SUITES])
def test_the_draws_of_a_suite_are_in_the_language(suite):
    program = lift(suite)
    blocks = [draws_of(program, each) for each in program.actions if each.source.draws]
    assert blocks and all(blocks)
