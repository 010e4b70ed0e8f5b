"""What machines, sorts and refinements mean on CPython."""

from collections import deque
from typing import Annotated, Final, Generic, TypeVar

import pytest
from annotated_types import Interval

from geeg import (
    Cycle,
    Fresh,
    Machine,
    ModelError,
    Refinement,
    Refused,
    Sort,
    Violation,
    action,
    distinct,
    invariant,
    majority,
    require,
    step,
    universe,
    view,
)
from geeg.spec.language.state import model_of

T = TypeVar("T")


class Key(Sort): ...


class Rank(Sort, size=2, ordered=True): ...


class Store(Machine):
    keys: set[Key]
    level: Annotated[int, Interval(ge=0, le=1)] = 0
    limit: Final[int]

    def __init__(self, limit: int = 2) -> None:
        self.limit = limit

    @action
    def add(self, key: Fresh[Key]) -> None:
        require(len(self.keys) < self.limit, "full")
        self.keys.add(key)

    @action
    def drop(self, key: Key) -> None:
        self.keys.discard(key)

    @action
    def climb(self) -> None:
        self.level += 1


class Box(Machine, Generic[T]):
    items: deque[T]


class KeyBox(Box[Key]): ...


def test_instances_share_no_container_and_compare_by_state():
    a, b = Store(), Store()
    a.add(Key(0))
    assert b.keys == set() and a != b
    b.add(Key(0))
    assert a == b


def test_a_refused_call_gives_its_reason():
    with pytest.raises(Refused, match="full"):
        Store(0).add(Key(0))


def test_a_fresh_value_is_never_accepted_twice():
    store = Store()
    store.add(Key(0))
    store.drop(Key(0))
    with pytest.raises(Refused, match="Fresh"):
        store.add(key=Key(0))


def test_ranges_and_constants_are_enforced():
    store = Store()
    store.climb()
    with pytest.raises(Violation, match="range"):
        store.climb()
    with pytest.raises(Violation, match="Final"):
        store.limit = 3


def test_a_generic_machine_knows_its_arguments():
    assert repr(model_of(KeyBox).fields["items"].type) == "deque[Key]"


def test_sorts_range_over_the_universe():
    with universe({Key: 2}):
        assert list(Key) == [Key(0), Key(1)]
        assert majority([Key(0), Key(1)]) and not majority([Key(0)])
    assert len(Key) == 3
    assert Rank(0) < Rank(1) and Rank(0) != Key(0)
    with pytest.raises(TypeError, match="ordered=True"):
        sorted(Key)


def test_the_prelude():
    a, b, c = Key
    ring = Cycle([b, c, a])
    assert ring == Cycle([a, b, c]) != Cycle([a, c, b])
    assert ring.after(c) == a and ring.between(c, a, b) and not ring.between(a, c, b)
    assert distinct([a, b]) and not distinct([a, b, a])


def test_an_override_keeps_its_role():
    class Base(Machine):
        @invariant
        def fine(self) -> bool:
            return True

    class Derived(Base):
        def fine(self) -> bool:
            return False

    [claim] = model_of(Derived).invariants
    assert claim.function(Derived()) is False


class Unset(Machine):
    n: int


class Untyped(Machine):
    @action
    def put(self, n) -> None: ...


class FreshNumber(Machine):
    @action
    def put(self, n: Fresh[int]) -> None: ...


class Awaited(Machine):
    @action
    async def put(self) -> None: ...


class Yielding(Machine):
    @invariant
    def fine(self):
        yield False


class Dangling(Machine):
    n: "Nowhere"  # noqa: F821


@pytest.mark.parametrize(
    ("cls", "words"),
    [
        (Unset, "no initial value"),
        (Untyped, "type of its own"),
        (FreshNumber, "Fresh"),
        (Dangling, "Nowhere"),
        (Awaited, "async"),
        (Yielding, "generator"),
    ],
)
def test_a_wrong_declaration_is_refused_at_its_place(cls, words):
    with pytest.raises(ModelError, match=words) as caught:
        cls()
    assert caught.value.span.file == __file__ and caught.value.hint


class Tally(Machine):
    n: int = 0

    @action
    def bump(self) -> int:
        require(self.n < 2)
        self.n += 1
        return self.n


class Marks(Machine):
    marks: list[bool]

    @action
    def mark(self) -> int:
        self.marks.append(True)
        return len(self.marks)

    @action
    def peek(self) -> int:
        return len(self.marks)

    @action
    def rest(self) -> None:
        pass


class MarksRefineTally(Refinement[Tally, Marks]):
    @view
    def n(self) -> int:
        return len(self.concrete.marks)

    @step(Marks.mark)
    def mark(self, *, result: int) -> None:
        assert len(self.before.marks) + 1 == result
        self.abstract.bump()


def test_a_refinement_steps_both_machines():
    pair = MarksRefineTally()
    assert (pair.mark(), pair.rest(), pair.abstract.n) == (1, None, 1)
    pairings = [tuple(pairing) for pairing in model_of(MarksRefineTally).pairings]
    assert pairings == [("mark", ("bump",), "mark"), ("peek", (), None), ("rest", (), None)]


def test_an_abstract_guard_is_an_obligation():
    pair = MarksRefineTally()
    pair.mark(), pair.mark()
    with pytest.raises(Violation, match="guard"):
        pair.mark()


def test_a_stutter_returns_nothing():
    with pytest.raises(Violation, match="result"):
        MarksRefineTally().peek()
