"""What Python code can give a process, and must not stall it."""

import asyncio

import numpy
import pytest
from workflows.test_exits_and_sizes import answering
from workflows.token_game import Game

from geeg import Gateway
from geeg.extensions.workflows import Fault, Process, ProcessError, deploy
from geeg.extensions.workflows import activities as a


@pytest.mark.parametrize(
    "first, later, is_same",
    [
        ({"a": 1, "b": [2]}, {"b": [2.0], "a": 1}, True),
        ("\0" * 1_000_000, "\0" * 1_000_000, True),
        ("." * 99 + "a", "." * 99 + "b", False),
        (1, "1", False),
        ({"a": 1}, [["a", 1]], False),
    ],
    ids=range(5),
)
def test_equal_values_correlate(first, later, is_same):
    def case(initiate):
        return a.Correlation("case", "message", initiate)

    start = a.Receive("go", start=True, correlations=case("yes"))
    game = Game(Process("p", a.Sequence(start, a.Receive("more", correlations=case("no")))))
    game.put(first, "go")
    game.put(later, "more")
    game.play()
    assert bool(game.left()) != is_same


def failing(x):
    raise Fault("\udc80")


@pytest.mark.parametrize(
    "step, fault",
    [(a.If(lambda x: numpy.ones(2), a.Empty()), "invalidExpressionValue"), (a.Assign(x=failing), "?")],
)
def test_an_odd_result_is_a_fault(step, fault):
    assert Game(answering(step)).call(1).name == fault


def test_a_partner_that_awaits_something_cancelled_has_failed():
    async def partner(operation, value):
        (future := asyncio.Future()).cancel()
        await future

    async def run():
        async with Gateway.open(":memory:") as gateway:
            owner = await gateway.register("owner")
            await (await deploy(owner, answering(a.Invoke("p", "op")), partners={"p": partner})).call(1)

    with pytest.raises(Fault, match="CancelledError"):
        asyncio.run(run())


@pytest.mark.parametrize(
    "step", [a.Throw(ValueError), a.Scope(a.Empty(), catch=a.Catch(KeyError, a.Empty())), a.Invoke(print, "op")]
)
def test_a_name_that_is_no_string_is_refused_with_its_line(step):
    with pytest.raises(ProcessError, match=r"test_odd_values.py:\d+: the \w+ of \w+ is a string, not <"):
        answering(step)
