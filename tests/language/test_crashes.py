"""`Volatile` fields and the step `crash`, on CPython and in every engine."""

from collections import Counter, deque
from dataclasses import dataclass
from typing import Annotated, Final

import pytest
from annotated_types import Interval

import geeg
from geeg import (
    Fifo,
    Journal,
    Machine,
    ModelError,
    Network,
    Node,
    Port,
    Refinement,
    Refused,
    Sort,
    Violation,
    Volatile,
    action,
    handler,
    invariant,
    require,
    step,
    view,
)
from geeg.spec.language.state import model_of, state_of


class Id(Sort, size=2): ...


Small = Annotated[int, Interval(ge=0, le=2)]


class Page(Machine):
    stored: bool = False
    cached: Volatile[bool] = False

    def fill(self) -> None:
        self.stored = self.cached = True


class Everything(Machine):
    kept: Small = 0
    number: Volatile[Small] = 1
    chosen: Volatile[Id | None] = None
    members: Volatile[set[Id]]
    counts: Volatile[Counter[Id]]
    line: Volatile[deque[Id]]
    listed: Volatile[list[bool]] = [True]
    whole: Volatile[Page]
    page: Page
    pages: dict[Id, Page]
    is_full: Volatile[bool] = False

    def __init__(self) -> None:
        self.pages = {id: Page() for id in Id}

    @action
    def fill(self, id: Id) -> None:
        require(not self.is_full)
        self.kept, self.number, self.chosen, self.is_full = 2, 2, id, True
        self.members.add(id)
        self.counts[id] += 1
        self.line.append(id)
        self.listed.append(False)
        self.whole.fill()
        self.page.fill()
        self.pages[id].fill()

    @invariant
    def a_crash_loses_all_that_is_volatile(self) -> bool:
        plain = self.number == 1 and self.chosen is None and self.listed == [True]
        containers = not (self.members or self.counts or self.line)
        parts = not (self.whole.stored or self.page.cached or any(page.cached for page in self.pages.values()))
        return self.is_full or (plain and containers and parts)


class NothingSurvives(Everything):
    @invariant
    def wrongly(self) -> bool:
        return self.is_full or not self.page.stored


class KeepsEveryKey(Machine):
    """The prover must not take it for a dict that always has every key."""

    marks: Volatile[dict[Id, bool]]

    def __init__(self) -> None:
        self.marks = {id: False for id in Id}

    @action
    def flip(self, id: Id) -> None:
        self.marks[id] = not self.marks[id]


def test_a_crash_puts_back_defaults_empties_containers_and_keeps_the_rest():
    machine, expected = Everything(), Everything()
    expected.kept, expected.page.stored, expected.pages[Id(0)].stored = 2, True, True
    for _ in range(2):
        machine.fill(Id(0))
        machine.crash()
        assert state_of(machine) == state_of(expected)


def test_a_journal_takes_a_crash_back():
    machine, expected = Everything(), Everything()
    machine.fill(Id(0))
    expected.fill(Id(0))
    journal = Journal(machine)
    machine.crash()
    journal.undo()
    assert machine == expected


def test_a_volatile_field_keeps_its_range():
    with pytest.raises(Violation, match="leaves its declared range"):
        Everything().number = 3


@pytest.mark.parametrize(("engine", "holds"), [("test", "tested"), ("explore", "exhausted"), ("verify", "proved")])
def test_every_engine_takes_the_step(engine, holds):
    result = getattr(geeg, engine)(Everything)
    assert result.verdict == holds, result.message
    for wrong in NothingSurvives, KeepsEveryKey:
        result = getattr(geeg, engine)(wrong)
        assert result.verdict == "violated", result.message
        assert "crash" in [call.action for call in result.counterexample.run.calls]


@pytest.mark.parametrize("wrong", [NothingSurvives, KeepsEveryKey])
def test_the_prover_alone_takes_the_step(wrong):
    assert geeg.prove(wrong).verdict == "not-inductive"


def test_machines_crash_however_deep_they_are_held():
    class Shelf(Machine):
        rows: dict[Id, list[Page]]
        spare: Page | None = None

    shelf = Shelf()
    shelf.crash()
    shelf.rows[Id(0)], shelf.spare = [Page()], Page()
    for page in (pages := [shelf.rows[Id(0)][0], shelf.spare]):
        page.fill()
    shelf.crash()
    assert [(page.stored, page.cached) for page in pages] == [(True, False)] * 2


class Peer(Node[Id]):
    out: Port[Id, bool]
    heard: Volatile[bool] = False

    @action
    def call(self, to: Id) -> None:
        self.out.send(to, True)

    @handler
    def hear(self, source: Id, message: bool) -> None:
        self.heard = message


class Peers(Network):
    peers: dict[Id, Peer]
    wire: Fifo[Id, bool]


def test_a_node_crashes_alone_and_its_packets_stay_in_flight():
    network, a, b = Peers(), Id(0), Id(1)
    for source, to in (a, b), (b, a):
        network.call(source, to)
        network.hear(to, source, True)
    network.call(a, b)
    network.crash(a)
    assert ([peer.heard for peer in network.peers.values()], len(network.wire)) == ([False, True], 1)
    assert [action.name for action in model_of(Peers).actions] == ["call", "crash", "hear"]


class Buffered(Machine):
    stored: bool = False
    buffer: Volatile[bool] = False
    crashed: bool = False

    @action
    def write(self) -> None:
        self.buffer = True

    @action
    def flush(self) -> None:
        self.stored = self.stored or self.buffer

    @action
    def crash(self) -> None:
        require(not self.crashed)
        self.crashed = True


class Register(Machine):
    value: bool = False

    @action
    def write(self) -> None:
        self.value = True


class Forgetful(Register):
    @action
    def forget(self, value: bool) -> None:
        self.value = self.value and value


class NeverForgets(Refinement[Register, Buffered]):
    @view
    def value(self) -> bool:
        return self.concrete.stored or self.concrete.buffer


class MayForget(Refinement[Forgetful, Buffered]):
    value = NeverForgets.value

    @step(Buffered.crash)
    def crash(self) -> None:
        self.abstract.forget(self.concrete.stored)


def test_an_action_called_crash_guards_the_step():
    machine = Buffered()
    machine.write()
    machine.crash()
    assert (machine.buffer, machine.crashed) == (False, True)
    machine.write()
    with pytest.raises(Refused):
        machine.crash()
    assert machine.buffer


def test_a_refinement_must_account_for_a_crash():
    assert [geeg.verify(claim).verdict for claim in (NeverForgets, MayForget)] == ["violated", "proved"]


def test_a_machine_with_nothing_to_lose_has_no_crash():
    assert [action.name for action in model_of(Register).actions] == ["write"]


@dataclass(frozen=True)
class Record:
    part: Volatile[int]


@pytest.mark.parametrize(
    ("annotation", "words"),
    [
        (Volatile[int], "with no value"),
        (Final[Volatile[int]], "only a whole field"),
        (Volatile[int] | None, "only a whole field"),
        (dict[Id, Volatile[int]], "only a whole field"),
        (set[Record], "only a whole field"),
    ],
)
def test_a_misplaced_volatile_is_refused(annotation, words):
    class Wrong(Machine):
        field: annotation

    with pytest.raises(ModelError, match=words) as caught:
        model_of(Wrong)
    assert caught.value.span is not None


def test_a_helper_called_crash_is_refused():
    class Wrong(Page):
        def crash(self) -> None: ...

    with pytest.raises(ModelError, match="can only be an @action"):
        model_of(Wrong)


def test_a_refinement_has_no_volatile_field():
    class Wrong(NeverForgets):
        seen: Volatile[bool] = False

    with pytest.raises(ModelError, match="own field cannot be Volatile"):
        model_of(Wrong)
