"""Each everyday machine is proved, and its bug comes back as a step that was replayed."""

import pytest

import geeg
from prover.everyday import BUGS


@pytest.mark.parametrize("cls", BUGS)
def test_a_correct_machine_is_proved(cls):
    result = geeg.prove(cls)
    assert result.verdict == "proved", result.message


@pytest.mark.parametrize("cls", BUGS.values())
def test_its_bug_is_found(cls):
    result = geeg.prove(cls)
    assert (result.verdict, result.steps) == ("not-inductive", 1), result.message


def test_a_counterexample_is_as_small_as_can_be():
    found = geeg.prove(BUGS[next(cls for cls in BUGS if cls.__name__ == "Pipe")])
    assert repr(found.scope) == "Job=2"
    assert set(found.counterexample.start) == {"sent", "under_way"}
    assert found.counterexample.start["sent"] in ("[Job(0), Job(1)]", "[Job(1), Job(0)]")
