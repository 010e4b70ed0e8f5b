"""Actions that constant tables drive: their rules, in machine code and for the prover, against CPython."""

from enum import Enum
from itertools import product
from random import Random
from typing import Annotated, Literal

import pytest
from lift.agreement import on_cpython, on_ir

import geeg
from geeg import Explore, Machine, Refinement, action, invariant, reachable, require
from geeg.refine.engines.scope import Scope
from geeg.refine.lift import lift
from geeg.spec.language.state import restore
from native.searching import compare_searches
from native.stepping import compare_steps


class Good(Enum):
    WOOD, PLANK, CHAIR = range(3)


class Job(Enum):
    SAW, JOIN, BURN, LOOK = range(4)


RECIPES = {
    Job.SAW: {Good.WOOD: -1, Good.PLANK: 5},
    Job.JOIN: {Good.PLANK: -3, Good.CHAIR: 1},
    Job.BURN: {Good.CHAIR: -2},
    Job.LOOK: {},
}
WAGES = {Job.SAW: 2, Job.JOIN: -1, Job.BURN: 7, Job.LOOK: 0}


class Workshop(Machine):
    """Its cash goes below zero, and comes before the dict in a state."""

    cash: int = 3
    stock: dict[Good, int]

    def __init__(self) -> None:
        self.stock = {Good.WOOD: 9, Good.PLANK: 0, Good.CHAIR: 0}

    @action
    def work(self, job: Job, times: Literal[1, 2]) -> None:
        require(all(self.stock[good] + times * more >= 0 for good, more in RECIPES[job].items()))
        require(self.cash > -20 and self.stock[Good.CHAIR] <= 6)
        for good, more in RECIPES[job].items():
            self.stock[good] += times * more
        self.cash -= WAGES[job]

    @invariant
    def nothing_is_made_from_nothing(self) -> bool:
        wood, planks, chairs = self.stock[Good.WOOD], self.stock[Good.PLANK], self.stock[Good.CHAIR]
        return 5 * wood + planks + 3 * chairs <= 45 and min(wood, planks, chairs) >= 0


class Busy(Workshop):
    """Ordinary code reads and writes the same dict."""

    @action
    def tidy(self, good: Good) -> None:
        require(self.stock != {Good.WOOD: 9, Good.PLANK: 0, Good.CHAIR: 0} and sum(self.stock.values()) < 4)
        self.stock[good] = self.stock[good] // 2

    @reachable
    def full(self, good: Good) -> bool:
        return self.stock[good] == 45


class Thief(Workshop):
    @action
    def steal(self) -> None:
        require(self.cash < -3)
        self.stock.pop(Good.CHAIR)


class Debtor(Workshop):
    @action
    def borrow(self, job: Job) -> None:
        require(self.stock[Good.WOOD] == 0)
        self.stock[Good.WOOD] -= WAGES[job]


COINS = {-3: 1, 0: 0, 1: 2, 50: 9}


class Purse(Machine):
    """Not every key of the table is tried, and a limit blocks steps."""

    total: Annotated[int, Explore(0, 11)] = 0

    @action
    def add(self, coin: int) -> None:
        require(coin in COINS)
        self.total += COINS[coin]

    @invariant
    def is_even(self) -> bool:
        return self.total % 2 == 0


def program_and_scope(cls, bound=None):
    program = lift(cls)
    return program, Scope.of(program.model, None, bound, program.sorts, program.literals)


@pytest.mark.parametrize(
    ("cls", "bound", "ruled", "verdict"),
    [
        (Workshop, None, ["work"], "exhausted"),
        (Workshop, 10, ["work"], "exhausted"),
        (Busy, None, ["work"], "exhausted"),
        (Thief, None, ["work"], "violated"),
        (Debtor, None, ["work", "borrow"], "violated"),
        (Purse, None, ["add"], "exhausted"),
        (Purse, 3, ["add"], "violated"),
    ],
)
def test_a_search_by_rules_agrees_with_cpython(cls, bound, ruled, verdict):
    program, scope = program_and_scope(cls, bound)
    assert list(program.rules) == ruled
    assert compare_searches(program, scope)[0] == verdict


def workshops(cls, random, count):
    numbers = [-21, -20, -19, -1, 0, 0, 1, 2, 3, 5, 6, 7, 63, 64, 2**31]
    stocks = ({good: random.choice(numbers) for good in Good} for _ in range(count))
    return [restore(cls, {"cash": random.choice(numbers), "stock": stock}) for stock in stocks]


@pytest.mark.parametrize("seed", range(3))
def test_compiled_rules_agree_with_cpython_in_any_state(seed):
    program, scope = program_and_scope(Debtor)
    assert compare_steps(program, scope, workshops(Debtor, Random(seed), 60), Random(seed)) > 60


def test_what_the_prover_gets_agrees_with_cpython_in_any_state():
    program, scope = program_and_scope(Debtor)
    for routine, state in product(program.actions, workshops(Debtor, Random(0), 60)):
        plain = program.without_tables(routine)
        assert plain.body is not routine.body
        for arguments in scope.arguments(routine.source.parameters):
            assert on_ir(program, plain, state, arguments) == on_cpython(routine.source.function, state, arguments)


def test_rules_are_proved_and_a_wrong_one_is_not():
    assert geeg.prove(Workshop).verdict == "proved"
    assert geeg.prove(Debtor).verdict == "not-inductive"
    assert geeg.prove(Thief).verdict == "not-inductive"


MAKES = {False: Good.WOOD, True: Good.CHAIR}
FEES = {False: 0, True: 1}


class Apprentice(Machine):
    """It never has the licence for chairs, so it never misses their count."""

    licence: int = 0
    stock: dict[Good, int]

    def __init__(self) -> None:
        self.stock = {Good.WOOD: 0}

    @action
    def make(self, fine: bool) -> None:
        require(self.licence >= FEES[fine])
        self.stock[MAKES[fine]] += 1

    @invariant
    def has_only_wood(self) -> bool:
        return self.licence == 0 and Good.WOOD in self.stock and Good.CHAIR not in self.stock


class Boaster(Apprentice):
    @invariant
    def makes_little(self) -> bool:
        return self.stock[Good.WOOD] < 3


class Maker(Machine):
    made: int = 0

    @action
    def make(self, fine: bool) -> None:
        self.made += 1


class BoasterMakes(Refinement[Maker, Boaster]):
    @invariant
    def agree(self) -> bool:
        return self.abstract.made == self.concrete.stock[Good.WOOD]


def test_a_key_that_only_a_refused_call_needs_may_be_missing():
    assert list(lift(Apprentice).rules) == ["make"]
    assert geeg.prove(Apprentice).verdict == "proved"
    assert geeg.prove(Boaster).verdict == "not-inductive"


def test_a_side_is_not_assumed_to_have_every_key_of_its_rules():
    assert geeg.explore(BoasterMakes).verdict == "violated"
    assert geeg.prove(BoasterMakes).verdict == "not-inductive"


def test_a_kept_proof_is_not_used_once_a_table_changes(monkeypatch):
    assert [bool(geeg.prove(Workshop).cached) for _ in range(2)] == [False, True]
    monkeypatch.setitem(RECIPES[Job.SAW], Good.PLANK, 6)
    assert geeg.prove(Workshop).verdict == "not-inductive"


class Unruly(Machine):
    a: int = 0
    b: int = 0

    @action
    def sets(self, job: Job) -> None:
        self.a = WAGES[job]

    @action
    def moves(self, job: Job) -> None:
        self.a = self.b + WAGES[job]

    @action
    def either(self, job: Job) -> None:
        require(self.a > WAGES[job] or self.b > 0)

    @action
    def differs(self, job: Job) -> None:
        require(self.a != WAGES[job])

    @action
    def branches(self, job: Job) -> None:
        if self.a > WAGES[job]:
            self.b += 1

    @action
    def asserts(self, job: Job) -> None:
        assert self.a > WAGES[job]

    @action
    def lacks_a_key(self, coin: Literal[0, 1, 2]) -> None:
        self.a += COINS[coin]

    @action
    def guards_too_late(self, coin: int) -> None:
        more = COINS[coin]
        require(coin in COINS)
        self.a += more

    @action
    def changes_its_table(self, job: Job) -> None:
        wages = {Job.SAW: 1, Job.JOIN: 1, Job.BURN: 1, Job.LOOK: 1}
        self.a += wages[job]
        wages[Job.SAW] = 2

    @action
    def returns(self, job: Job) -> int:
        self.a += WAGES[job]
        return self.a


def test_an_action_that_rules_cannot_express_gets_none():
    assert lift(Unruly).rules == {}
