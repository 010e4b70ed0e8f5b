"""Equal states can have their dicts in different orders, and a search keeps only one of them."""

import linecache

import pytest
from native.test_compiled_search import lifted

import geeg
from geeg import Machine, action, invariant, require
from geeg.refine.engines.explore import searched
from geeg.refine.engines.limits import Limits
from geeg.refine.ir.races import unordered_races
from geeg.refine.ir.statements import walk


class Shelf(Machine):
    """`look` raises after `stock(True)` and then `stock(False)`, but not after the same two in the other order."""

    stocked: dict[bool, int]
    prices: dict[bool, int]

    @action
    def stock(self, item: bool) -> None:
        self.stocked[item] = 1
        self.prices[False] = 1

    @action
    def look(self) -> bool:
        require(len(self.stocked) == 2)
        return any(self.prices[item] for item in self.stocked)

    @invariant
    def nothing_is_free(self) -> bool:
        return 0 not in self.prices.values()


class Priced(Shelf):
    @action
    def stock(self, item: bool) -> None:
        self.stocked[item] = self.prices[item] = 1


class GivesAway(Shelf):
    looks: int = 0

    @action
    def give(self) -> None:
        require(len(self.stocked) == 2)
        self.looks += 1
        self.prices[False] = 3 - self.looks


class Claims(Priced):
    @invariant
    def all_have_a_price(self) -> bool:
        return all(self.prices[item] for item in self.stocked)

    @invariant
    def one_has_a_price(self) -> bool:
        return not self.stocked or any(self.prices[item] for item in self.stocked)

    @invariant
    def each_has_a_match(self) -> bool:
        return all(any(self.prices[b] == self.prices[a] for b in self.stocked) for a in self.stocked)


def test_no_order_matters_to_the_all_that_a_true_invariant_has_finished():
    program, _ = lifted(Claims)
    races = unordered_races(program)
    counts = {claim.name: sum(each in races for each in walk(claim.body)) for claim in program.invariants}
    assert counts == {"nothing_is_free": 0, "all_have_a_price": 0, "one_has_a_price": 1, "each_has_a_match": 1}


def test_a_run_can_raise():
    shelf = Shelf()
    shelf.stock(True)
    shelf.stock(False)
    with pytest.raises(KeyError):
        shelf.look()


@pytest.mark.parametrize("native", [None, True])
def test_a_search_that_kept_the_other_order_is_not_exhausted(native):
    result = searched(*lifted(Shelf), Limits(100), deadlock=False, jobs=1, native=native)
    assert (result.verdict, result.complete) == ("unknown", False)
    assert "self.prices[item] for" in linecache.getline(result.span.file, result.span.line)


def test_it_is_no_proof():
    assert geeg.verify(Shelf, jobs=1, timeout=20).verdict.exit_code


def test_a_model_that_raises_in_no_order_passes():
    assert geeg.explore(Priced, jobs=1).verdict == "exhausted"
    result = geeg.verify(Priced, jobs=1)
    assert (result.verdict, result.complete) == ("proved", True)


def test_a_failure_that_replays_is_still_found():
    result = geeg.explore(GivesAway, jobs=1)
    assert (result.verdict, result.steps) == ("violated", 5)
