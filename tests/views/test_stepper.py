import json
import pickle

import pytest
from views.specimens import (
    Id,
    Line,
    LineIsSeats,
    Loose,
    Losing,
    LosingInOrder,
    Peers,
    Repeating,
    Shuffling,
    Tally,
)

import geeg
from geeg import Machine, ModelError, Refused, Stepper, action, invariant
from geeg.refine.results import Flight

A, B = Id(0), Id(1)


def enabled(stepper):
    return list(map(repr, stepper.enabled))


def test_it_takes_calls_and_takes_them_back():
    stepper = Stepper(Line)
    assert enabled(stepper) == ["sit(Id(0))", "sit(Id(1))"]
    stepper.take(1)
    assert enabled(stepper) == ["sit(Id(0))"]
    stepper.take(stepper.enabled[0])
    assert (list(stepper.state.line), list(stepper.previous.line), stepper.enabled) == ([B, A], [B], [])
    stepper.back(5)
    assert (stepper.position, stepper.length, stepper.state, stepper.previous) == (0, 2, Line(), None)
    stepper.forward(5)
    assert list(stepper.state.line) == [B, A]
    stepper.goto(0)
    stepper.take("sit", A)
    assert (stepper.position, stepper.length) == (1, 1)


def test_its_state_is_a_copy():
    stepper = Stepper(Line)
    stepper.state.line.append(A)
    assert len(stepper.enabled) == 2


def test_a_step_that_breaks_a_claim_ends_the_run():
    stepper = Stepper(Tally)
    assert stepper.starts == ["Tally(1)", "Tally(2)"]
    with pytest.raises(IndexError, match="there is no start 2"):
        stepper.restart(2)
    stepper.restart(1)
    for _ in range(3):
        assert stepper.violation is None
        stepper.take("add")
    assert (stepper.violation.verdict, stepper.violation.steps, stepper.enabled) == ("violated", 3, [])
    assert stepper.trace.failure.claim == "within_the_limit"
    with pytest.raises(Refused, match="go back"):
        stepper.take("clear")
    stepper.back()
    assert stepper.violation is None and enabled(stepper) == ["add()", "clear()"]


def test_a_call_that_raises_is_enabled_and_so_is_a_start_that_does():
    class Brittle(Machine):
        def __init__(self, whole: bool) -> None:
            assert whole

        @action
        def divide(self) -> int:
            return 1 // 0

    stepper = Stepper(Brittle)
    assert stepper.state is None and "`__init__` raised" in stepper.violation.message
    stepper.restart(1)
    stepper.take(0)
    assert "ZeroDivisionError" in stepper.violation.message


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (("sit", A), Refused, r"`sit\(Id\(0\)\)` is not enabled"),
        (("sit", Id(7)), ValueError, r"cannot be Id\(7\) at Id=2"),
        (("sit", "ann"), ValueError, "cannot be 'ann'"),
        (("sit", B, B), TypeError, r"takes \(who\)"),
        (("stand",), ValueError, "it has: sit"),
        ((1,), IndexError, "1 call is enabled"),
        ((None,), TypeError, "action's name"),
    ],
)
def test_a_wrong_call_changes_nothing(call, error, words):
    stepper = Stepper(Line)
    stepper.take("sit", A)
    with pytest.raises(error, match=words):
        stepper.take(*call)
    assert (stepper.length, list(stepper.state.line)) == (1, [A])


def test_it_starts_from_a_counterexample():
    stepper = Stepper(geeg.explore(Tally))
    assert (stepper.position, stepper.start, stepper.violation.verdict) == (2, 0, "violated")
    stepper.back()
    stepper.take("clear")
    assert stepper.state.count == 0


class Even(Machine):
    number: int = 0

    @action
    def add(self) -> None:
        self.number += 2

    @invariant
    def never_five(self) -> bool:
        return self.number != 5


def test_it_starts_from_the_state_of_a_failed_proof_which_pickles():
    result = geeg.prove(Even)
    assert pickle.loads(pickle.dumps(result.counterexample)) == result.counterexample
    stepper = Stepper(result)
    assert (stepper.violation.verdict, stepper.start) == ("not-inductive", None)
    stepper.back()
    assert stepper.state.number == 3
    stepper.take(0)
    assert stepper.violation.counterexample.start == {"number": "3"}
    stepper.restart()
    assert stepper.state.number == 0


def test_a_deadlock_is_a_violation_only_in_the_run_of_one():
    stepper = Stepper(geeg.explore(Line, deadlock=True))
    assert stepper.violation.message.startswith("deadlock")
    stepper.back()
    assert stepper.violation is None


def test_a_result_without_a_run_is_refused():
    with pytest.raises(ModelError, match="`exhausted` result has no run"):
        Stepper(geeg.explore(LineIsSeats))


def test_listing_calls_leaves_a_state_outside_the_language_as_it_was():
    stepper = Stepper(Loose)
    assert enabled(stepper) == ["see(Id(0))", "see(Id(1))"]
    stepper.take(1)
    assert stepper.state.seen == {B: 1} and stepper.enabled == []


def test_named_values_reach_the_pasted_test():
    ann, bob = Id("ann"), Id("bob")
    stepper = Stepper(Peers, sizes={Id: [ann, bob]})
    for _ in range(2):
        stepper.take("ping", ann, bob)
        stepper.take("hear")
    names = {}
    exec(stepper.violation.counterexample.python, names)
    with pytest.raises(AssertionError):
        names["test_peers"]()
    assert json.loads(json.dumps(geeg.as_json(stepper.violation)))["sizes"] == {"Id": 2}


def flights(network, *calls):
    stepper = Stepper(network)
    for call in calls:
        stepper.take(*call)
    return [(flight.sent, flight.ended, flight.is_lost) for flight in stepper.trace.traffic.flights]


PING, HEAR, LOSE = ("ping", A, B, "hi"), ("hear",), ("lose",)


@pytest.mark.parametrize(
    ("network", "calls", "expected"),
    [
        (Peers, [PING, PING, HEAR], [(1, 3, False), (2, 0, False)]),
        (Shuffling, [PING, ("ping", A, B, "a"), HEAR], [(1, 0, False), (2, 3, False)]),
        (Repeating, [PING, HEAR, HEAR], [(1, 2, False), (1, 3, False)]),
        (Repeating, [PING, HEAR, PING, HEAR], [(1, 2, False), (3, 4, False)]),
        (Losing, [PING, PING, LOSE, HEAR], [(1, 3, True), (2, 4, False)]),
        (LosingInOrder, [PING, PING, LOSE], [(1, 3, True), (2, 0, False)]),
    ],
)
def test_each_arrival_and_loss_is_matched_with_its_send(network, calls, expected):
    assert flights(network, *calls) == expected


def test_a_step_that_looks_at_the_earlier_network_is_not_disturbed_by_the_tap():
    from geeg.proofs.protocol import CoreRefinesChannels
    from geeg.spec.gateway import Member

    stepper, (one, two) = Stepper(CoreRefinesChannels), Member
    for call in [("register", one), ("register", two), ("create", one), ("subscribe", one), ("subscribe", two)]:
        stepper.take(*call)
        while arrivals := [call for call in stepper.enabled if call.action.startswith("on_")]:
            stepper.take(arrivals[0])
    for call in [("send", one), ("on_data",), ("on_deliver",), ("transfer", two)]:
        stepper.take(*call)
    assert stepper.violation is None
    assert stepper.trace.traffic.flights[0] == Flight("Member0", "administrator", "Register", 1, 2)
