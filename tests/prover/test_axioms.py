"""The built-in facts about order, size, sums, majorities, rings and equal queues are true of real Python objects.

Each case uses several of them at once, so that the facts about two of them together come into play too. If one were
false, the solver would rule out something that CPython has just done.
"""

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from lift.agreement import compare, sample
from lift.bench import bench

from geeg import universe
from geeg.refine.lift import lift
from geeg.refine.smt import binders, matching, sequences
from geeg.refine.smt import terms as m
from geeg.refine.smt.query import Effort
from prover.pinning import Trial

CASES = {
    "order": "return i < j, j <= i, min(Id), max(self.s | {i}), sorted(self.s)",
    "size": "return len(self.s) + n, len(self.t) - n, len(self.s | {i}) * 2, len(self.s - {j}) + 1, len(Id) + n",
    "size of parts": "return len(self.s | self.t) + n, len(self.s - self.t) + n, len(self.s ^ self.t) + n",
    "small size": "return len(self.s) < 2, len(self.s | self.t) == 2, len(self.q) > 1, len(self.s) + len(self.t) <= 3",
    "sum": "old = sum(self.d.values())\nself.d[i] = n\nself.d.pop(j, 0)\nreturn old, sum(self.d.values()), len(self.d)",
    "queue size": "old = len(self.q)\nself.q.append(n)\nself.q.popleft()\nreturn old, len(self.q), sum(self.q)",
    "majority": "return majority(self.s), majority(self.t), majority(self.s | {i}), majority(set(Id) - self.s)",
    "ring": "return ring.after(i), ring.after(ring.after(j)), [ring.between(i, x, j) for x in sorted(Id)]",
    "ends": "self.ids.append(i)\nself.ids.append(j)\nreturn self.ids[0], self.ids[-1], self.ids[1], self.ids.pop(0)",
    "equal queues": "self.ids.append(i)\nwas = self.ids[:]\nself.ids.append(self.ids.pop(0))\nreturn was == self.ids",
}


def check(code, solvers, examples=25):
    program = lift(bench(code))
    routine = program.actions[-1]

    @settings(
        max_examples=examples,
        derandomize=True,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(st.randoms(use_true_random=True), st.integers(1, 4), st.sampled_from(Effort))
    def allows_what_happens(rng, size, effort):
        with universe(dict.fromkeys(program.sorts, size)):
            state, arguments = sample(program.model.type, rng), tuple(sample(kind, rng) for kind in routine.domains)
            trial = Trial(program, routine, state, arguments, compare(program, routine, state, arguments), arrays=False)
            answers.append(trial.answer(solvers, trial.real, effort, seconds=0.3))
            assert answers[-1] != "unsat", (state, arguments)

    answers = []
    m.shared.clear()
    allows_what_happens()
    return answers


@pytest.mark.parametrize("name", CASES)
def test_the_facts_hold_of_real_objects(name, solvers):
    assert "sat" in check(CASES[name], solvers)


def one_of_any_two(self, args, other):
    return m.disj(self(*args), other)


@pytest.mark.parametrize(
    ("name", "owner", "attribute", "false_fact"),
    [
        ("majority", binders.Majority, "beside", one_of_any_two),
        ("size", binders.Sum, "beside", lambda self, args, other: m.at_most(self(*args), other)),
        ("sum", binders, "_split", lambda variables, guard, weight, budget: m.integer(0)),
        ("equal queues", matching, "before", lambda a, b: m.FALSE),
        ("ends", sequences.Listing, "reversed", lambda self: self),
    ],
)
def test_a_false_fact_is_caught(name, owner, attribute, false_fact, solvers, monkeypatch):
    monkeypatch.setattr(owner, attribute, false_fact)
    with pytest.raises(AssertionError):
        check(CASES[name], solvers, examples=60)
