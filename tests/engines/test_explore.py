from copy import deepcopy
from cProfile import Profile

import pytest
import specimens as s
from jugs import Jugs
from post import PostRefinesMailbox
from traps import DependsOnSetOrder, LifoRefinesFifo
from two_phase import Manager, TwoPhase

import geeg
from geeg.refine.engines.judge import REFUSED, Judge
from geeg.refine.engines.scope import Scope
from geeg.spec.language.state import model_of


def plain_search(cls, sizes):
    """States and depth by copying whole machines and comparing them with `==`."""
    scope = Scope.of(model_of(cls), sizes)
    judge = Judge(model_of(cls), scope)
    with scope.universe():
        seen, level, depth = [cls()], [cls()], -1
        while level:
            depth, earlier, level = depth + 1, level, []
            for machine in earlier:
                for action in judge.model.actions:
                    for arguments in judge.calls(machine, action):
                        if (
                            judge.take(after := deepcopy(machine), action, arguments) is not REFUSED
                            and after not in seen
                        ):
                            seen.append(after)
                            level.append(after)
    return len(seen), depth


@pytest.mark.parametrize(
    ("cls", "sizes"),
    [
        (s.Shelves, {"Item": 1}),
        (s.Tokens, {}),
        (s.TokensSeeZeros, {}),
        (s.Issuer, {}),
        (PostRefinesMailbox, {"Stamp": 2}),
        (TwoPhase, {"Manager": 2}),
    ],
)
def test_it_counts_what_a_plain_search_does(cls, sizes):
    result = geeg.explore(cls, sizes=sizes)
    assert (result.verdict, result.states, result.depth) == ("exhausted", *plain_search(cls, sizes))


def test_two_phase_commit_has_its_published_count():
    assert geeg.explore(TwoPhase, sizes={Manager: 5}).states == 8832


def test_states_that_only_a_zero_count_tells_apart_are_both_searched():
    assert geeg.explore(s.TokensTripOverZeros).steps == 2


@pytest.mark.parametrize(
    ("cls", "bound", "states"), [(s.ExploredClock, None, 5), (s.Clock, 3, 4), (s.LateBug, 99, 5), (s.Line, None, 28)]
)
def test_bounds_block_steps_and_are_reported(cls, bound, states):
    result = geeg.explore(cls, bound=bound, deadlock=True)
    assert (result.verdict, result.states, result.complete) == ("exhausted", states, False)
    assert result.limits


def test_a_limit_names_the_field_within_the_machines_that_hold_it():
    class Station(geeg.Machine):
        clock: s.Clock
        spares: dict[Manager, s.Clock]

    [name], limit = model_of(s.Clock).fields, "integers in -2..2"
    limits = Scope.of(model_of(Station), bound=2).limits(model_of(Station))
    assert limits == [f"clock.{name}: {limit}", f"spares[...].{name}: {limit}"]


def test_a_bound_does_not_hide_a_range_that_is_left():
    assert geeg.explore(s.Overflows, bound=1).steps == 3


def test_an_endless_search_is_unknown():
    result = geeg.explore(s.Clock, timeout=0.2)
    assert result.verdict == "unknown" and "--bound" in result.hint


def test_deadlock_counts_only_when_asked_for():
    assert geeg.explore(s.Collector).verdict == "exhausted"
    result = geeg.explore(s.Collector, deadlock=True)
    assert (result.counterexample.failure.claim, result.steps) == ("deadlock", 3)


def test_a_deadlock_beats_a_longer_failure():
    assert (geeg.explore(s.Once).steps, geeg.explore(s.Once, deadlock=True).steps) == (2, 1)


def test_running_out_of_fresh_values_is_no_deadlock():
    assert geeg.explore(s.Issuer, deadlock=True).verdict == "exhausted"


def test_a_reachable_has_a_shortest_witness():
    assert geeg.explore(s.Collector).witnesses == {"two": ("Collector()", "add(Item(0))", "add(Item(1))")}


def test_an_unreachable_reachable_is_vacuous_and_an_idle_action_is_listed():
    assert geeg.explore(s.Hopeful).verdict == "vacuous"
    result = geeg.explore(s.Idle)
    assert (result.verdict, result.unwitnessed) == ("exhausted", ["ring"])


def test_only_a_search_without_sorts_or_limits_is_complete():
    assert geeg.explore(s.WeakAndFinite).complete
    assert not geeg.explore(s.Weak).complete


@pytest.mark.parametrize(
    ("cls", "verdict", "steps"),
    [
        (s.Unchecked, "vacuous", None),
        (s.BadStart, "violated", 0),
        (s.Password, "violated", 1),
        (DependsOnSetOrder, "refused", None),
    ],
)
def test_verdicts(cls, verdict, steps):
    result = geeg.explore(cls)
    assert (result.verdict, result.steps) == (verdict, steps)


@pytest.mark.parametrize("cls", [s.Overflows, s.Once, s.BadStart, s.Password, s.Collector, LifoRefinesFifo])
def test_a_pasted_counterexample_fails(cls):
    names = {}
    exec(geeg.explore(cls, deadlock=True).counterexample.python, names)
    [pasted] = (value for name, value in names.items() if name.startswith("test_"))
    with pytest.raises(AssertionError):
        pasted()


def test_example_values_are_tried():
    class Lock(geeg.Machine):
        example_values = ("sesame",)

        @geeg.action
        def say(self, word: str) -> None:
            assert not _is_long(word)

    assert geeg.explore(Lock).verdict == "violated"
    Lock.example_values = "sesame"
    assert geeg.explore(Lock).verdict == "refused"


@geeg.opaque
def _is_long(word: str) -> bool:
    return len(word) > 5


def test_a_violation_is_explained_under_a_profiler():
    with Profile():
        result = geeg.explore(Jugs)
    assert result.counterexample.failure.conjunct == "self.big != 4"


def test_a_deadlock_says_when_not_every_argument_was_tried():
    class Dial(geeg.Machine):
        want: int = 30

        @geeg.action
        def dial(self, number: int) -> None:
            geeg.require(number == self.want * self.want)

    result = geeg.explore(Dial, deadlock=True)
    assert result.message == "deadlock: no action is enabled with the arguments that were tried"
