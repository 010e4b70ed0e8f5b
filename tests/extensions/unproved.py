"""Which steps of a faulty machine the prover cannot prove, without its long search for a counterexample."""

import pytest

import geeg
from geeg import Result, Verdict


def unproved_steps(machine):
    steps = set()

    def give_up(proof, attempts):
        steps.update(each.step.routine.name for each in attempts.open)
        return Result(proof.model.name, Verdict.REFUSED) if attempts.open else None

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("geeg.refine.engines.induction.Proof._failure", give_up)
        patch.setattr("geeg.refine.smt.attempts.Attempts.deepen", lambda attempts, effort: None)
        geeg.prove(machine, timeout=120)
    return steps
