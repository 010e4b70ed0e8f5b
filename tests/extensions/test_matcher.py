"""The matcher and the covering indexes give what their few-line definitions do."""

from math import nan
from random import Random

import pytest
from hypothesis import strategies as st

import geeg
from geeg.extensions.events import matcher, sheets
from geeg.extensions.events.matcher import Matcher
from geeg.extensions.events.predicates import covers, is_covered_by, matches
from geeg.extensions.events.regions import region_of
from geeg.extensions.events.syntax import parse
from geeg.extensions.events.trees import holds
from geeg.spec.language.indexes import IndexingJournal
from tests.extensions.filters_support import SPACE, random_event, random_filter, random_test, tangled_filter

ODD = ["true", "false", "not a filter (", "x > 1 and x < 1"]


def any_filter(random):
    return tangled_filter(random) if random.random() < 0.05 else random_filter(random, random.randint(0, 2))


def box_filter(random):
    """What routers divide: equalities, sets and narrow ranges."""
    x, y = random.randrange(40), random.randrange(40)
    tests = [
        f'(s = "{x % 5}")',
        f"n in {{{x % 7}, {y % 7}, 1}}",
        f"x between {x} and {x + random.choice([1, 1, 1, 30])}",
        f"{y} < y < {y + 1.5}",
        random_test(random),
    ]
    return " and ".join(random.sample(tests, random.randint(1, 3)))


def box_event(random):
    x, y, n = random.randrange(80) / 2, random.randrange(40), random.choice([*range(7), 1.0, True, nan, "1"])
    return random_event(random) | {"s": str(y % 6), "n": n} | ({"x": x, "y": y} if random.random() < 0.9 else {})


@pytest.fixture(params=["as shipped", "tiny"])
def thresholds(request, monkeypatch):
    """Tiny ones give a few hundred filters the tree, the many sheets and the coarse grids of a million."""
    if request.param == "tiny":
        for name, value in {"_RENT": 2, "_CROWD": 4, "_THRONG": 16, "MOST_SLOTS": 32}.items():
            monkeypatch.setattr(matcher, name, value)
        monkeypatch.setattr(sheets, "MOST_SLOTS", 32)
        monkeypatch.setattr(sheets, "_MOST_LINES", 6)


@pytest.mark.parametrize(("draw", "point"), [(any_filter, random_event), (box_filter, box_event)])
def test_it_agrees_with_the_definition_as_filters_come_and_go(thresholds, draw, point):
    random, index, trees, found = Random(1), Matcher(), {}, 0
    for adds, removes in [(1, 0), (1, 0), (100, 0), *[(9, 2)] * 40, (300, 0), *[(5, 40)] * 20]:
        for _ in range(adds):
            index.add(key := random.randrange(2000), text := draw(random))
            trees[key] = parse(text)
        for key in random.sample(sorted(trees), min(removes, len(trees))):
            index.remove(key)
            del trees[key]
        for event in (point(random) for _ in range(4)):
            keys = sorted(index.match(event))
            assert keys == sorted(key for key, tree in trees.items() if holds(tree, event)), event
            found += len(keys)
    assert found > 1000
    assert len(index) == len(trees) == 0
    assert not (index._root.routers or index._root.sheets or index._root.waiting)


def test_ranges_that_drift_are_divided_again(thresholds):
    index = Matcher()
    for start in range(3000):
        index.add(start, f"t >= {2**60 + start} and t < {2**60 + start + 2}")
        if start % 50 == 49:
            assert sorted(index.match({"t": 2**60 + start - 7})) == [start - 8, start - 7]
    assert index._root.routers or matcher._THRONG > 16


def test_each_single_filter_has_the_right_boxes():
    random, inexact = Random(2), 0
    for _ in range(600):
        (index := Matcher()).add(0, text := any_filter(random))
        inexact += region_of(text).residue is not None
        tree = parse(text)
        for event in (random_event(random) for _ in range(15)):
            assert index.match(event) == [0] * holds(tree, event), (text, event)
    assert inexact > 3


def test_an_and_of_many_ors_is_not_multiplied_out():
    text = " and ".join(f"(a{n} = 1 or b{n} = 1)" for n in range(500))
    assert len(region_of(text).boxes) < 100
    (index := Matcher()).add("all", text)
    event = {f"{'ab'[n % 2]}{n}": 1 for n in range(500)}
    assert index.match(event) == ["all"]
    assert index.match(event | {"b499": 2}) == []


def test_two_large_sets_are_not_multiplied_out(thresholds):
    index, values = Matcher(), ", ".join(map(str, range(50)))
    for key in range(40):
        index.add(key, f"a in {{{values}}} and b in {{{values}}}")
    for value in range(50):
        assert len(index.match({"a": value, "b": value})) == 40
    assert sum(1 for _ in index._root._everything()) <= 40 * 50 * 2


FILTERS = [*ODD, *(any_filter(Random(seed)) for seed in range(60)), *(tangled_filter(Random(n)) for n in range(2))]


def test_the_indexes_pass_an_authors_check():
    events = [b"", b"\x81\xa1x\xc0", *(SPACE.event(random_event(Random(seed))) for seed in range(40))]
    geeg.check_index(matches, FILTERS, st.sampled_from(events), examples=25)
    geeg.check_index(covers, FILTERS, FILTERS, examples=25)
    geeg.check_index(is_covered_by, FILTERS, FILTERS, examples=25)


@pytest.mark.parametrize("predicate", [covers, is_covered_by])
def test_the_covering_indexes_find_what_a_scan_does(thresholds, predicate):
    random = Random(3)
    texts = [*FILTERS, *(box_filter(random) for _ in range(120))]
    table = IndexingJournal().watched(dict(enumerate(texts)))
    for key, text in enumerate(texts):
        assert geeg.keys_matching(table, predicate, text) == {k for k, each in table.items() if predicate(each, text)}
        if key % 2:
            del table[key]
