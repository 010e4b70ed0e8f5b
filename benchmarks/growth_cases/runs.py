"""Long counterexamples and large states: finding, reporting, saving, replaying and showing them."""

from typing import Any

import geeg
from growth_cases import case, timed
from growth_cases.models import LEVEL, action, invariant, loaded, machine, method


def through_reports(model: Any, **options: Any) -> None:
    from geeg.outputs.junit import as_junit
    from geeg.views.things import bundle_of

    with timed("`explore`"):
        result = geeg.explore(model, jobs=1, **options)
    assert result.verdict == "violated", geeg.as_text(result)
    with timed("text, JSON and JUnit"):
        geeg.as_text(result), geeg.as_json(result), as_junit([result])
    with timed("HTML, and a notebook's view"):
        geeg.as_html([result]), bundle_of(result, is_rich=True)
    with timed("save and replay"):
        assert geeg.replay(geeg.save_trace(result, "traces"), model).verdict == "violated"
    with timed("open in the stepper, and go back"):
        geeg.Stepper(result).back()


@case(300, "steps in a counterexample")
def steps(size: int) -> None:
    model = loaded(machine(LEVEL, action("add", "self.level += 1"), invariant("low", f"self.level < {size}")), size)
    through_reports(model)
    with timed("`test`, with shrinking"):
        assert geeg.test(model, steps=2 * size).verdict == "violated"


@case(100, "steps, each of which adds to the state")
def growing(size: int) -> None:
    add = action("add", "self.seen.add(self.level)", "self.level += 1")
    through_reports(loaded(machine(LEVEL, "seen: set[int]", add, invariant("low", f"self.level < {size}")), size))


@case(100, "entries in the state, for ten steps")
def state(size: int) -> None:
    start = method("", "__init__(self) -> None", "self.balance = {account: 0 for account in Account}")
    pay = action("pay", "self.level += 1", "for account in Account:", "    self.balance[account] += 1")
    model = machine(LEVEL, "balance: dict[Account, int]", start, pay, invariant("low", "self.level < 10"))
    through_reports(loaded(f"class Account(Sort, size={size}): ...\n{model}", size))


@case(100, "messages in a network's counterexample")
def chart(size: int) -> None:
    serve = action("serve", "require(self.level == 0)", "self.level = 1", "self.out.send(to, 1)", parameters="to: Id")
    hit = method("@handler", "hit(self, source: Id, n: int) -> None", "self.level = n", "self.out.send(source, n + 1)")
    peer = machine("out: Port[Id, int]", LEVEL, serve, hit, name="Peer", base="Node[Id]")
    claim = invariant("low", f"all(peer.level < {size} for peer in self.peers.values())")
    network = machine("peers: dict[Id, Peer]", "wire: Fifo[Id, int]", claim, base="Network")
    through_reports(loaded(f"class Id(Sort, size=1): ...\n{peer}{network}", size))


@case(500, "states in a graph")
def graph(size: int) -> None:
    from geeg.views.things import bundle_of

    moves = (action(f"add{n}", f"self.level = (self.level + {n}) % {size}") for n in (1, 7, 50))
    model = loaded(machine(LEVEL, *moves, invariant("low", f"self.level < {size}")), size)
    with timed("`state_graph`"):
        states = geeg.state_graph(model)
    with timed("show it"):
        bundle_of(states, is_rich=True)
    with timed("`shortest_run`"):
        assert geeg.shortest_run(model, lambda machine: machine.level == size - 1)
