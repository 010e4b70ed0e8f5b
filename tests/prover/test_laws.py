"""A query leaves out a wide law that it cannot anchor. That must lose no proof that needs one, and make none."""

import pytest

import geeg
from geeg import Machine, Sort, action, invariant, law, opaque


class Item(Sort): ...


class Parcel(Sort): ...


@opaque
def packed(a: Item, b: Item, c: Item, d: Item, e: Item) -> Parcel:
    return Parcel((a.value, b.value, c.value, d.value, e.value))


@opaque
def first(parcel: Parcel) -> Item:
    return Item(parcel.value[0] if isinstance(parcel.value, tuple) else 0)


@law
def the_first_reads_back(a: Item, b: Item, c: Item, d: Item, e: Item) -> bool:
    return first(packed(a, b, c, d, e)) == a


class Depot(Machine):
    last: tuple[Item, Parcel] | None = None

    @action
    def pack(self, item: Item, other: Item) -> None:
        self.last = (item, packed(item, other, other, other, other))

    @invariant
    def it_is_first(self) -> bool:
        return self.last is None or first(self.last[1]) == self.last[0]


class Muddled(Depot):
    @action
    def pack(self, item: Item, other: Item) -> None:
        self.last = (item, packed(other, item, item, item, item))


class Trusting(Depot):
    @action
    def accept(self, item: Item, parcel: Parcel) -> None:
        """Its query applies `first` and not `packed`."""
        self.last = (item, parcel)


class Lawless(Machine):
    last: Item | None = None

    @action
    def accept(self, parcel: Parcel) -> None:
        self.last = first(parcel)

    @invariant
    def it_is_an_item(self) -> bool:
        return self.last is None or any(self.last == item for item in Item)

    @law
    def the_last_reads_back(self, a: Item, b: Item, c: Item, d: Item, e: Item) -> bool:
        return first(packed(a, b, c, d, e)) == e


def test_a_wide_law_is_used_where_its_function_is_applied():
    assert geeg.prove(Depot).verdict == "proved"


def test_a_false_law_is_caught_though_no_query_has_it():
    result = geeg.prove(Lawless)
    assert result.verdict == "violated" and "the_last_reads_back" in result.message


@pytest.mark.parametrize("cls", [Muddled, Trusting])
def test_a_bug_under_a_law_is_searched_for_before_the_solver_guesses_at_one(cls, monkeypatch):
    monkeypatch.setattr("geeg.refine.smt.finite.find", lambda *_: pytest.fail("the solver was asked"))
    result = geeg.verify(cls)
    assert (result.verdict, result.steps, result.laws) == ("violated", 1, ["the_first_reads_back"])
