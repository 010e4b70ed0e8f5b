"""Enabled steps a second: `geeg test` beside hand-written Hypothesis state machines, on two-phase commit.

Every side runs the same `TwoPhase` class and checks all of its invariants after each step. A call whose guard
fails is not counted. Usage: python benchmarks/random_runs.py [MANAGERS...]
"""

import sys
from pathlib import Path
from time import process_time

from hypothesis import HealthCheck, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

import geeg

sys.path.insert(0, str(Path(__file__).parent.parent / "tests" / "models"))
from two_phase import Manager, Phase, TwoPhase

RUNS, STEPS, ROUNDS = 60, 100, 3
managers = st.integers(0, 2**16).map(lambda n: Manager(n % len(Manager)))


class ByHand(RuleBasedStateMachine):
    steps = 0

    def __init__(self):
        super().__init__()
        self.model, self.changed = TwoPhase(), True

    def take(self, action, *arguments):
        try:
            action(*arguments)
        except geeg.Refused:
            return
        ByHand.steps += 1
        self.changed = True

    @invariant()
    def holds(self):
        if self.changed:
            model, everyone, self.changed = self.model, list(Manager), False
            assert all(model.consistent(a, b) for a in everyone for b in everyone)
            assert all(model.commit_needs_every_vote(m) and model.only_the_coordinator_commits(m) for m in everyone)
            assert model.counted_votes_were_sent() and model.voters_wait() and model.outcome_is_final()


class Guarded(ByHand):
    """Draws any manager, and skips the call if its guard fails."""

    @rule(m=managers)
    def prepare(self, m):
        self.take(self.model.prepare, m)

    @rule(m=managers)
    def abort(self, m):
        self.take(self.model.abort, m)

    @precondition(lambda self: self.model.outcome is None)
    @rule(m=managers)
    def count_vote(self, m):
        self.take(self.model.count_vote, m)

    @precondition(lambda self: self.model.outcome is None)
    @rule()
    def announce_commit(self):
        self.take(self.model.announce_commit)

    @precondition(lambda self: self.model.outcome is None)
    @rule()
    def announce_abort(self):
        self.take(self.model.announce_abort)

    @precondition(lambda self: self.model.outcome is not None)
    @rule(m=managers)
    def learn(self, m):
        self.take(self.model.learn, m)


class Enabled(ByHand):
    """Repeats the guards, so that every draw is an enabled call."""

    @rule(choice=st.integers(0, 2**16))
    def step(self, choice):
        model = self.model
        calls = [(act, m) for m in Manager if model.phase[m] is Phase.WORKING for act in (model.prepare, model.abort)]
        if model.outcome is None:
            calls += [(model.count_vote, m) for m in model.votes_sent] + [(model.announce_abort,)]
            calls += [(model.announce_commit,)] * (len(model.votes_counted) == len(Manager))
        else:
            calls += [(model.learn, m) for m in Manager]
        self.take(*calls[choice % len(calls)])


def by_hand(machine, size):
    ByHand.steps = 0
    chosen = settings(
        max_examples=RUNS,
        stateful_step_count=STEPS,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    with geeg.universe({Manager: size}):
        run_state_machine_as_test(seed(0)(machine), settings=chosen)
    return ByHand.steps


def by_geeg(size):
    result = geeg.test(TwoPhase, sizes={Manager: size}, runs=RUNS, steps=STEPS)
    assert result.verdict == "tested", result.message
    return sum(result.firings.values())


def rate(side, *arguments):
    started = process_time()
    return side(*arguments) / (process_time() - started)


def main():
    print(f"{'managers':>8} {'guarded':>9} {'enabled':>9} {'geeg':>9} {'ratio':>6}")
    for size in map(int, sys.argv[1:] or (3, 7)):
        sides = [(by_hand, Guarded, size), (by_hand, Enabled, size), (by_geeg, size)]
        rounds = [[rate(*side) for side in sides] for _ in range(ROUNDS)]
        guarded, enabled, ours = map(max, zip(*rounds, strict=True))
        print(f"{size:8} {guarded:9,.0f} {enabled:9,.0f} {ours:9,.0f} {ours / max(guarded, enabled):6.1f}")


if __name__ == "__main__":
    main()
