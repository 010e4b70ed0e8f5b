import itertools
import re
from collections import defaultdict
from fractions import Fraction
from typing import Annotated, Final

import pytest
import specimens as s
from annotated_types import Interval
from hypothesis.stateful import RuleBasedStateMachine, run_state_machine_as_test
from jugs import Jugs
from traps import ImpossibleAssumption, LifoRefinesFifo
from two_phase import TwoPhaseRefinesCommit

import geeg
from geeg import Machine, ModelError, action, assumption, invariant, require

TestTwoPhase = geeg.state_machine(TwoPhaseRefinesCommit, runs=10).TestCase


def calls(result):
    return [step.call for step in result.counterexample.steps]


def test_every_action_fires_and_a_seed_repeats():
    first, again, other = (geeg.test(TwoPhaseRefinesCommit, runs=40, seed=seed) for seed in (1, 1, 2))
    assert (first.verdict, first.runs, first.unwitnessed) == ("tested", 40, [])
    assert first.firings == again.firings != other.firings


def test_a_failure_is_shrunk():
    assert calls(geeg.test(LifoRefinesFifo)) in (
        ["put(Item(0))", "put(Item(1))", "take()"],
        ["put(Item(1))", "put(Item(0))", "take()"],
    )
    assert geeg.test(Jugs).steps in (6, 8)


def test_final_states_are_a_violation_only_under_deadlock():
    result = geeg.test(s.Collector, runs=5)
    assert result.verdict == "tested" and "two" in result.witnesses
    assert geeg.test(s.Collector, deadlock=True).steps == 3
    assert geeg.test(s.Issuer, deadlock=True, runs=5).verdict == "tested"


def test_an_action_that_never_fires_is_listed():
    assert geeg.test(s.Hopeful, runs=5).unwitnessed == ["ring", "alarm"]


@pytest.mark.parametrize("cls", [ImpossibleAssumption, s.Unchecked])
def test_a_test_of_nothing_is_vacuous(cls):
    assert geeg.test(cls).verdict == "vacuous"


@pytest.mark.parametrize("seed", range(8))
def test_a_time_limit_is_no_success_wherever_it_falls(seed):
    result = geeg.test(s.Clock, runs=10**6, timeout=0.05, seed=seed)
    assert result.verdict == "unknown" and "time limit" in result.message


class Ledger(Machine):
    """Far outside the language."""

    entries: defaultdict[str, list[Fraction]]

    def __init__(self) -> None:
        self.entries = defaultdict(list)

    @action
    def book(self, account: str, amount: Fraction) -> None:
        self.entries[re.sub(r"\W", "", account)].append(amount)

    @invariant
    def one_entry_or_whole(self) -> bool:
        return all(len(amounts) < 2 or sum(amounts).denominator == 1 for amounts in self.entries.values())


class Threshold(Machine):
    @action
    def pay(self, amount: int) -> None:
        assert amount <= 1000


class Wide(Machine):
    """Too many initial states to list."""

    links: Final[set[tuple[s.Item, s.Item, s.Item]]]

    def __init__(self, links: set[tuple[s.Item, s.Item, s.Item]]) -> None:
        self.links = links

    @assumption
    def dense(self) -> bool:
        return len(self.links) > 20

    @invariant
    def not_full(self) -> bool:
        return len(self.links) < 27


class LateGuard(s.Clock):
    @action
    def cheat(self) -> None:
        self.time += 1
        require(False)


ticks = itertools.count()


class Flaky(Machine):
    @action
    def look(self) -> None:
        assert next(ticks) != 5


class Gauntlet(Machine):
    """At even odds, a step gets further once in 600 tries."""

    stage: int = 0

    @action
    def give_up(self) -> None:
        self.stage = 0

    @action
    def advance(self, objection: Annotated[int, Interval(ge=1, le=300)] | None) -> None:
        self.stage = self.stage + 1 if objection is None else 0
        assert self.stage < 25


def test_it_reaches_what_even_odds_would_miss():
    assert calls(geeg.test(Gauntlet)) == ["advance(None)"] * 25


def test_it_runs_any_python():
    assert geeg.test(Ledger).steps == 2


def test_it_tries_the_constants_in_the_code():
    assert calls(geeg.test(Threshold)) == ["pay(1001)"]
    assert calls(geeg.test(s.Password)) == ["say('sesame')"]
    assert geeg.test(Threshold, bound=5, runs=5).verdict == "tested"


def test_it_samples_what_it_cannot_list():
    assert geeg.test(Wide).steps == 0


def test_a_guard_after_a_write_is_refused():
    assert geeg.test(LateGuard).verdict == "refused"


def test_a_failure_that_does_not_replay_is_unknown():
    assert geeg.test(Flaky).verdict == "unknown"


def test_a_state_machine_fails_with_the_shrunk_run():
    machine = geeg.state_machine(LifoRefinesFifo)
    assert issubclass(machine, RuleBasedStateMachine)
    with pytest.raises(AssertionError, match=r"LifoRefinesFifo\(\)\s+(machine.put\S+\s+){2}machine.take\(\)"):
        run_state_machine_as_test(machine)


def test_a_state_machine_that_would_test_nothing_is_refused():
    with pytest.raises(ModelError, match="no initial state"):
        geeg.state_machine(ImpossibleAssumption)
