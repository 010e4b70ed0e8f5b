"""What a member makes of a hook's answer is proved, and a bug in it comes back as a run."""

import geeg
from geeg.proofs.hooks import HooksAreHeeded


def test_it_is_proved():
    result = geeg.prove(HooksAreHeeded)
    assert (result.verdict, result.undecidable) == ("proved", 0), result.message


def test_a_rejection_that_is_ignored_is_caught():
    [bug] = geeg.mutate(HooksAreHeeded, only="pre_delivered: drop refuse", jobs=1).mutants
    assert bug.fate.value == "caught"
