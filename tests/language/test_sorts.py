"""Sorts: one object for each value, however it is made, and an order only where one is declared."""

import gc
import operator
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import pytest

from geeg import Sort

COMPARISONS = [operator.lt, operator.le, operator.gt, operator.ge]


class Name(Sort): ...


class Rank(Sort, ordered=True): ...


@pytest.mark.parametrize("compare", COMPARISONS)
def test_only_an_ordered_sort_compares_and_only_with_itself(compare):
    assert all(compare(Rank(a), Rank(b)) is compare(a, b) for a, b in product(range(3), repeat=2))
    for pair in (Name(0), Name(0)), (Rank(0), Name(0)), (Rank(0), 0):
        with pytest.raises(TypeError):
            compare(*pair)


def test_a_value_is_kept_only_while_it_is_used():
    class Wrapped: ...

    name = Name(wrapped := Wrapped())
    assert Name(wrapped) is name
    watch = weakref.ref(wrapped)
    del name, wrapped
    assert watch() is None


def test_a_value_that_is_made_again_while_it_is_collected_stays_the_only_one():
    class Knot: ...

    knot, again = Knot(), []
    knot.knot, knot.name = knot, Name("reborn")
    watch = weakref.ref(knot, lambda _: again.append(Name("reborn")))
    del knot
    gc.collect()
    assert watch() is None and again == [Name("reborn")]


def test_threads_get_the_same_value():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            first, *others = pool.map(lambda _: [Name(n) for n in range(20_000)], range(4))
    finally:
        sys.setswitchinterval(interval)
    assert all(other == first for other in others)
