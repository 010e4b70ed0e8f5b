"""How far the finite engines look before they call something impossible, and where they stop."""

from collections import Counter, deque
from dataclasses import dataclass
from fractions import Fraction
from typing import Annotated, Final

import pytest
from annotated_types import Interval
from specimens import Item

import geeg
from geeg import Explore, Machine, Refinement, action, assumption, invariant, opaque, reachable, require, step, view


def capped(allows, kind=int):
    class Capped(Machine):
        cap: Final[int]
        n: int = 0

        def __init__(self, cap: kind) -> None:
            self.cap = cap

        @assumption
        def allowed(self) -> bool:
            return allows(self.cap)

        @action
        def count(self) -> None:
            require(self.n < self.cap)
            self.n += 1

        @invariant
        def within(self) -> bool:
            return self.n <= self.cap

    return Capped


def positive(cap):
    return cap >= 1


def large(cap):
    return cap >= 100


def half(cap):
    return cap * 2 == 1


def root(cap):
    return cap * cap == 2500


@pytest.mark.parametrize(
    ("cls", "explored", "states", "tested"),
    [
        (capped(positive), "exhausted", 2 + 3, "tested"),
        (capped(large), "exhausted", 101 + 102, "tested"),
        (capped(root), "unknown", None, "unknown"),
        (capped(large, Annotated[int, Explore(0, 5)]), "unknown", None, "unknown"),
        (capped(large, Annotated[int, Interval(ge=0, le=5)]), "vacuous", None, "vacuous"),
    ],
)
def test_limited_choices_alone_never_show_that_there_is_no_start(cls, explored, states, tested):
    result = geeg.explore(cls)
    assert (result.verdict, result.states, geeg.test(cls, runs=3).verdict) == (explored, states, tested)


def test_verify_finds_witnesses_from_a_widened_start():
    result = geeg.verify(capped(large))
    assert (result.verdict, result.states, result.unwitnessed) == ("proved", 101 + 102, [])


class Lamp(Machine):
    lit: bool = False

    @action
    def light(self) -> None:
        self.lit = True


class Dud(Machine):
    lit: bool = False

    @action
    def press(self) -> None:
        self.lit = False


class Bulb(Dud):
    @action
    def press(self) -> None:
        self.lit = True


class NeverLights(Refinement[Lamp, Dud]):
    @step(Dud.press)
    def press(self) -> None:
        if self.concrete.lit:
            self.abstract.light()

    @view
    def lit(self) -> bool:
        return self.concrete.lit


class Lights(NeverLights):
    concrete: Bulb


class NeedNotLight(NeverLights):
    omitted = (Lamp.light,)


class Chained(Refinement[Dud, NeverLights]): ...


class Tray(Machine):
    items: set[Item]

    @action
    def put(self, item: Item) -> None:
        self.items.add(item)


class Crate(Machine):
    items: set[Item]

    @action
    def fill(self) -> None:
        self.items = set(Item)


class FillsInALoop(Refinement[Tray, Crate]):
    @step(Crate.fill)
    def fill(self) -> None:
        for item in Item:
            self.abstract.put(item)

    @view
    def items(self) -> set[Item]:
        return self.concrete.items


@pytest.mark.parametrize(
    ("cls", "dead"),
    [
        (NeverLights, "abstract.light"),
        (Chained, "concrete.abstract.light"),
        (Lights, None),
        (NeedNotLight, None),
        (FillsInALoop, None),
    ],
)
def test_an_abstract_action_must_fire(cls, dead):
    result = geeg.verify(cls)
    assert (result.verdict, result.unwitnessed) == ("vacuous" if dead else "proved", []), result.message
    assert not dead or result.message == f"`{dead}` can never happen"
    assert geeg.explore(cls).unwitnessed == geeg.test(cls, runs=2).unwitnessed == ([dead] if dead else [])


class Square(Machine):
    n: int = 2

    @action
    def square(self) -> None:
        self.n = self.n * self.n

    @invariant
    def positive(self) -> bool:
        return self.n > 0


@dataclass(frozen=True)
class Box:
    n: int


class SquareInAQueue(Machine):
    boxes: deque[Box]

    @action
    def square(self) -> None:
        n = self.boxes.popleft().n if self.boxes else 2
        self.boxes.append(Box(n * n))


class SquareInACounter(Machine):
    counts: Counter[bool]

    @action
    def square(self) -> None:
        self.counts[True] = self.counts[True] * self.counts[True] + 2

    @invariant
    def counted(self) -> bool:
        return self.counts[True] >= 0


class SquareOfAFraction(Square):
    n: Fraction = Fraction(1, 2)


class FailsWhenWide(Square):
    @action
    def square(self) -> None:
        self.n = self.n**8

    @invariant
    def positive(self) -> bool:
        return self.n < 1 << 4097


@pytest.mark.parametrize("cls", [Square, SquareInAQueue, SquareInACounter])
def test_a_wide_integer_ends_a_search(cls):
    result = geeg.explore(cls)
    assert (result.verdict, result.message.partition(", and")[0]) == ("unknown", "an integer grew past 4,096 bits")
    assert geeg.verify(cls).verdict == "proved"


@pytest.mark.parametrize("cls", [Square, SquareInAQueue, SquareInACounter, SquareOfAFraction])
def test_a_wide_integer_ends_a_run(cls):
    result = geeg.test(cls, runs=3)
    assert (result.verdict, result.notes) == ("tested", ["some runs ended early, at an integer of over 4,096 bits"])


def test_a_wide_state_is_still_checked_and_shown():
    class Wider(FailsWhenWide):
        n: int = 1 << 4000

    result = geeg.test(Wider)
    assert (result.verdict, result.counterexample.end) == ("violated", {"n": hex(1 << 32000)})


@opaque
def is_marked(body: bytes) -> bool:
    return body.startswith(b"<ok>")


@opaque
def is_signed(body: bytes) -> bool:
    return body.decode("latin-1").endswith("-- tax office")


@pytest.mark.parametrize("is_valid", [is_marked, is_signed])
def test_verify_finds_a_bug_behind_a_validator(is_valid):
    class Validating(Machine):
        senders: set[Item]

        @action
        def accept(self, sender: Item, body: bytes) -> None:
            require(is_valid(body))
            self.senders.add(sender)

        @invariant
        def empty(self) -> bool:
            return not self.senders

    result = geeg.verify(Validating)
    assert (result.verdict, result.steps) == ("violated", 1)


class NeedsSeven(Tray):
    @action
    def clear(self) -> None:
        require(len(self.items) >= 7)
        self.items.clear()

    @invariant
    def counted(self) -> bool:
        return len(self.items) >= 0


class NeedsTwenty(Tray):
    @reachable
    def full(self) -> bool:
        return len(self.items) > 19


@pytest.mark.parametrize("cls", [NeedsSeven, NeedsTwenty])
def test_verify_tries_the_sizes_that_the_code_suggests(cls):
    result = geeg.verify(cls)
    assert (result.verdict, result.unwitnessed) == ("proved", []), result.message


@pytest.mark.parametrize("engine", [geeg.test, geeg.explore])
def test_an_assumption_that_no_integer_meets_is_vacuous(engine):
    assert engine(capped(half)).verdict == "vacuous"
