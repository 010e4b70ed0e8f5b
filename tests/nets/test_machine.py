"""A net's machine, in each engine."""

import pytest
from native.searching import compare_searches

import geeg
from geeg import invariant
from geeg.refine.engines.scope import Scope
from geeg.refine.lift import lift
from geeg.spec.language.errors import Refused
from geeg.spec.nets import Net
from geeg.spec.nets.machine import machine_of

NET = Net(
    {"split": ("start", ["a", "b"]), "check it": ("a", {"c": 2}), "join": ({"b": 1, "c": 2}, "start")},
    initial={"start": 3},
    name="3 orders",
)


class Conserving(machine_of(NET)):
    @invariant
    def orders_are_kept(self) -> bool:
        return 2 * self.marking["start"] + 2 * self.marking["a"] + self.marking["c"] == 6


class Hasty(machine_of(NET)):
    @invariant
    def few_are_checked(self) -> bool:
        return self.marking["c"] < 3


class Misspelt(machine_of(NET)):
    @invariant
    def is_empty(self) -> bool:
        return self.marking["d"] == 0


class Remembering(Conserving):
    """Rules cannot say what its action does."""

    last: str = ""

    def fire(self, transition: str) -> None:
        super().fire(transition)
        self.last = transition


@pytest.mark.parametrize(
    "cls", [Conserving, Remembering, machine_of(Net({"t": ({"a": 2**56}, "b"), "u": ((), ())}, {"a": 2**58}))]
)
@pytest.mark.parametrize("bound", [None, 3])
def test_machine_code_agrees_with_cpython(cls, bound):
    program = lift(cls)
    assert compare_searches(program, Scope.of(program.model, None, bound, (), program.literals))[0] == "exhausted"


def test_it_plays_the_token_game():
    game = machine_of(NET)()
    game.fire("split")
    game.fire("check it")
    assert (type(game).__name__, game.marking) == ("Net3Orders", {"start": 2, "a": 0, "b": 1, "c": 2})
    assert sorted(game.enabled()) == ["join", "split"]
    for transition in ("check it", "start", ""):
        with pytest.raises(Refused):
            game.fire(transition)


def test_each_engine_confirms_a_place_invariant():
    assert geeg.test(Conserving, runs=10).verdict == "tested"
    assert geeg.explore(Conserving, sample=True, runs=100).verdict == "tested"
    assert geeg.prove(Conserving).verdict == "proved"
    result = geeg.explore(Conserving)
    assert (result.verdict, result.states, result.firings, result.complete) == ("exhausted", 10, {"fire": 18}, True)


def test_a_counterexample_names_transitions_and_places():
    steps = geeg.explore(Hasty).counterexample.steps
    assert sorted(step.call for step in steps) == ["fire('check it')"] * 2 + ["fire('split')"] * 2
    assert steps[-1].changes == {"marking['a']": "0", "marking['c']": "4"}
    assert geeg.explore(Hasty, sample=True).verdict == "violated"
    assert geeg.prove(Hasty).counterexample.steps[0].call == "fire('check it')"


@pytest.mark.parametrize("engine", [geeg.explore, geeg.prove])
def test_a_place_that_the_net_lacks_is_an_error(engine):
    assert engine(Misspelt).counterexample.failure.message.count("KeyError")


def test_the_stepper_offers_the_enabled_transitions():
    stepper = geeg.Stepper(Conserving)
    stepper.take("fire", "split")
    assert [choice.arguments for choice in stepper.enabled] == [("check it",), ("split",)]
