"""An exit stops everything, and no size of value stalls an instance."""

import pytest
from workflows.token_game import Game

from geeg.extensions.workflows import Fault, Process
from geeg.extensions.workflows import activities as a
from geeg.extensions.workflows.plan import MAX_DATA
from geeg.nets import check_net

LATE = a.Sequence(a.Wait(100), a.Invoke("p", "late"))
SOON = a.Sequence(a.Wait(1), a.Exit())
FAILING = a.Sequence(a.Wait(1), a.Throw("selectionFailure"))
HANDLING = a.Scope(a.Throw("f"), catch=[a.Catch(None, LATE)])
EXITS = {
    "a fault handler": a.Flow(HANDLING, SOON),
    "a handler's handler": a.Flow(a.Scope(a.Throw("f"), catch=[a.Catch(None, a.Flow(HANDLING, LATE))]), SOON),
    "compensation": a.Flow(a.Scope(a.Sequence(a.Scope(a.Empty(), compensation=LATE), a.Throw("f"))), SOON),
    "termination": a.Flow(a.Scope(a.Wait(9), termination=LATE), a.Scope(a.Wait(9), termination=SOON), FAILING),
    "a standard fault": a.Scope(
        a.Flow(a.Scope(a.Wait(9), termination=a.Invoke("p", "stopped")), HANDLING, FAILING), exit_on_standard_fault=True
    ),
}


def answering(*steps, value="x"):
    return Process("p", a.Sequence(a.Receive("go", into="x", start=True), *steps, a.Reply("go", value)))


@pytest.mark.parametrize("name", EXITS)
def test_an_exit_stops_handlers_too(name):
    process, calls = answering(EXITS[name]), []
    for seed in range(5):
        game = Game(process, lambda *call: calls.append(call), seed)
        assert game.call(1).name == "exited" and not calls and not game.left()


def test_a_fault_lets_a_handler_finish_though_the_process_could_exit():
    process, calls = answering(a.Flow(HANDLING, FAILING), a.Exit()), []
    game = Game(process, lambda *call: calls.append(call))
    assert game.call(1).name == "selectionFailure" and len(calls) == 1 and not game.left()
    assert check_net(process.net, effort=0, jobs=1).message == "it is sound"


class Strict(Game):
    def fire(self, component, taken):
        assert all(len(token.data) <= MAX_DATA for token in taken.values())
        super().fire(component, taken)


BIG = a.Flow(*(a.Assign({name: lambda x: "." * x}) for name in "uvw"))
SHARED = a.Flow(a.Invoke("p", "op", "x", into="u"), a.Assign(u=1))
UNDOABLE = a.Scope(a.Assign(u=lambda x: "." * x), variables=["u"], compensation=a.Assign(v="u"))


@pytest.mark.parametrize(
    "step, value, size, answer",
    [
        (BIG, lambda u, v, w: len(u + v + w), 1_000_000, 3_000_000),
        (BIG, lambda u, v, w: len(u + v + w), 1_450_000, "tooLarge"),
        (BIG, "x", 1_450_000, 1_450_000),
        (SHARED, "x", MAX_DATA - 9, "tooLarge"),
        (a.Sequence(a.Flow(UNDOABLE, UNDOABLE, UNDOABLE), a.Throw("f")), "x", 1_450_000, "tooLarge"),
    ],
    ids=["fits", "needed", "not needed", "an answer", "compensation"],
)
def test_what_does_not_fit_in_a_token_is_a_fault(step, value, size, answer):
    game = Strict(answering(step, value=value), lambda partner, operation, size: "." * size)
    found = game.call(size)
    assert (found.name if isinstance(found, Fault) else found) == answer and not game.left()
