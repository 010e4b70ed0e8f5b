import pytest
import specimens as s
from two_phase import TwoPhaseRefinesCommit

import geeg
from geeg.refine.results import Result, Verdict


@pytest.mark.parametrize(
    ("cls", "verdict", "steps"),
    [
        (s.Weak, "not-inductive", 1),
        (s.WeakAndFinite, "proved", None),
        (s.LateBug, "violated", 40),
        (s.BadStart, "violated", 0),
        (s.Password, "violated", 1),
        (s.Idle, "vacuous", None),
        (s.Hopeful, "vacuous", None),
        (s.Unchecked, "vacuous", None),
        (s.NeedsFour, "proved", None),
        (s.Clock, "proved", None),
    ],
)
def test_verdicts(cls, verdict, steps):
    result = geeg.verify(cls)
    assert (result.verdict, result.steps) == (verdict, steps), geeg.as_text(result)


def test_a_proof_comes_with_its_witnesses():
    result = geeg.verify(TwoPhaseRefinesCommit)
    assert (result.verdict, result.states, result.classes, result.unwitnessed) == ("proved", 288, 80, [])


def test_an_action_is_dead_at_every_size_only_if_z3_says_so():
    assert geeg.verify(s.Disarmed).message == "`ring` can never happen"
    assert geeg.verify(s.Idle).message == "`ring` can never happen at Item=3"


def test_deadlock_is_never_called_proved_on_the_strength_of_induction():
    assert geeg.verify(s.Issuer, deadlock=True).verdict == "exhausted"
    assert geeg.verify(s.Collector, deadlock=True).verdict == "violated"


@pytest.mark.parametrize(
    ("cls", "answer", "verdict"),
    [
        (s.Overflows, Verdict.PROVED, "violated"),
        (s.Overflows, Verdict.UNKNOWN, "violated"),
        (s.Collector, Verdict.UNKNOWN, "unknown"),
    ],
)
def test_a_real_run_overrides_the_prover_and_a_clean_search_does_not(monkeypatch, cls, answer, verdict):
    monkeypatch.setattr(
        "geeg.refine.engines.verify.prove_for_engine", lambda cls, **options: Result(cls.__name__, answer)
    )
    assert geeg.verify(cls).verdict == verdict
