import random
from collections import Counter

import pytest
from nets.random_nets import graph_of, is_live, minimal_sets, random_net, some_markings
from sympy import Matrix

from geeg.nets import algebra
from geeg.nets.invariants import place_invariants, transition_invariants
from geeg.nets.place_sets import has_marked_trap, siphons, traps
from geeg.nets.reductions import Rule, reduced
from geeg.nets.shapes import classes
from geeg.nets.structure import structure
from geeg.spec.nets import Net

MUTEX = Net(
    {
        "enter1": (["idle1", "key"], "busy1"),
        "leave1": ("busy1", ["idle1", "key"]),
        "enter2": (["idle2", "key"], "busy2"),
        "leave2": ("busy2", ["idle2", "key"]),
    },
    ["idle1", "idle2", "key"],
)


def ring(size):
    return Net({f"t{n}": (f"p{n}", f"p{(n + 1) % size}") for n in range(size)}, "p0")


def forks(count):
    """A ring of splits and joins, with 2**count minimal invariants, siphons and traps."""
    return Net({f"t{n}": ([f"a{n}", f"b{n}"], [f"{x}{(n + 1) % count}" for x in "ab"]) for n in range(count)})


def incidence(net):
    effects = [net.effect(t) for t in net.transitions]
    return Matrix(len(net.places), len(effects), lambda p, t: effects[t].get(net.places[p], 0))


def test_invariants_print_as_equations():
    assert list(map(str, place_invariants(MUTEX).items)) == [
        "idle1 + busy1 = 1",
        "key + busy1 + busy2 = 1",
        "idle2 + busy2 = 1",
    ]
    assert list(map(str, transition_invariants(MUTEX).items)) == ["enter1 + leave1 = 0", "enter2 + leave2 = 0"]
    assert list(map(str, place_invariants(Net({"t": ((), {"a": 1, "b": 3})}, {"a": 2})).items)) == ["b - 3*a = -6"]


def test_weights_are_exact():
    heavy = Net({f"t{n}": (f"p{n}", {f"p{n + 1}": 10**17 + 1}) for n in range(3)}, "p0")
    [found] = place_invariants(heavy).items
    assert found == ({f"p{n}": (10**17 + 1) ** (3 - n) for n in range(4)}, (10**17 + 1) ** 3)


def test_what_is_computed_holds_in_every_reachable_marking():
    checked = Counter()
    for seed in range(400):
        net = random_net(seed)
        found, markings = structure(net), some_markings(net, 100)
        for invariant in found.place_invariants.items:
            assert all(map(invariant.holds, markings)), (seed, invariant)
            checked["places"] += len(markings) > 1
        for invariant in found.transition_invariants.items:
            for place in net.places:
                assert sum(n * net.effect(t).get(place, 0) for t, n in invariant.weights.items()) == 0, seed
                checked["transitions"] += 1
        for trap in found.traps.items:
            if any(net.initial[place] for place in trap):
                assert all(any(marking[place] for place in trap) for marking in markings), seed
                checked["traps"] += 1
        for siphon in found.siphons.items:
            is_marked = {any(marking[place] for place in siphon) for marking in markings}
            if not any(net.initial[place] for place in siphon):
                assert is_marked == {False}, seed
                checked["empty"] += 1
            if siphon not in found.unguarded:
                assert is_marked == {True}, seed
                checked["guarded"] += 1
    assert len(checked) == 5 and min(checked.values()) > 100


@pytest.mark.parametrize("block", [2, 32])
def test_invariants_span_all_others_and_include_every_minimal_one(block, monkeypatch):
    monkeypatch.setattr(algebra, "_BLOCK", block)
    for seed in range(block * 100, block * 100 + 50):
        net = random_net(seed, most=5)
        for names, matrix, found in (
            (net.places, incidence(net).T, place_invariants(net)),
            (net.transitions, incidence(net), transition_invariants(net)),
        ):
            vectors = Matrix([[each.weights.get(name, 0) for name in names] for each in found.items])
            assert not found.stopped and vectors.rank() == len(names) - matrix.rank(), seed

            def is_positive(part, names=names, matrix=matrix):
                space = matrix[:, [names.index(name) for name in part]].nullspace()
                return len(space) == 1 and min(space[0]) > 0

            if len(names) <= 6:
                positive = [tuple(each.weights) for each in found.items if min(each.weights.values()) > 0]
                assert sorted(positive) == sorted(minimal_sets(names, is_positive)), seed


def test_siphons_and_traps_are_exactly_the_minimal_ones():
    for seed in range(400):
        chance, places = random.Random(seed), [f"p{n}" for n in range(7)]
        sides = [[chance.sample(places, chance.randint(1, 3)) for _ in "io"] for _ in range(chance.randint(4, 9))]
        net = Net({f"t{n}": pair for n, pair in enumerate(sides)}, places=places) if seed % 2 else random_net(seed)

        def around(part, arcs):
            return {transition for place in part for transition in arcs[place]}

        for search, into, out in ((siphons, net.producers, net.consumers), (traps, net.consumers, net.producers)):
            expected = minimal_sets(net.places, lambda part, a=into, b=out: around(part, a) <= around(part, b))
            assert (sorted(search(net).items), search(net).stopped) == (sorted(expected), ""), seed


def test_a_siphon_is_guarded_by_a_marked_trap():
    assert has_marked_trap(MUTEX, ["key", "busy1", "busy2"])
    assert not has_marked_trap(MUTEX.replace(initial=["idle1", "idle2"]), ["key", "busy1", "busy2"])
    assert not has_marked_trap(MUTEX, ["key", "busy1"])


@pytest.mark.parametrize(
    ("transitions", "expected"),
    [
        ({"t": ("a", "b"), "u": ("b", "a")}, "ordinary state_machine marked_graph free_choice extended_free_choice"),
        ({"t": ("a", "b"), "u": ("a", "c")}, "ordinary state_machine free_choice extended_free_choice"),
        ({"t": ("a", ["b", "c"]), "u": (["b", "c"], "a")}, "ordinary marked_graph free_choice extended_free_choice"),
        ({"t": (["a", "b"], "c"), "u": (["a", "b"], "d")}, "ordinary extended_free_choice"),
        ({"t": (["a", "b"], "c"), "u": ("a", "d")}, "ordinary"),
        ({"t": ({"a": 2}, "b"), "u": ("b", "a")}, ""),
    ],
)
def test_classes(transitions, expected):
    assert [name for name, holds in classes(Net(transitions))._asdict().items() if holds] == expected.split()


def fate(net):
    graph = graph_of(net)
    return "unbounded" if graph is None else "live" if is_live(net, graph) else "not live"


@pytest.mark.parametrize("rules", [*([rule] for rule in Rule), list(Rule)], ids=lambda rules: "+".join(rules))
def test_reductions_keep_liveness_and_boundedness(rules):
    fates = Counter()
    for seed in range(1500):
        net = random_net(seed, most=4)
        smaller, steps, stopped = reduced(net, rules)
        if steps:
            expected = fate(net)
            assert (fate(smaller), stopped) == (expected, ""), (seed, steps)
            assert sorted([*smaller.labels, *(node for step in steps for node in step.nodes)]) == sorted(net.labels)
            assert not reduced(smaller, rules).steps
            fates[expected] += 1
    assert len(fates) == 3, fates


@pytest.mark.parametrize(
    "net",
    [
        Net({"once": ("a", "b"), "spin": ("b", "b")}, "a"),
        Net({"make": ("a", ["a", "b"]), "drop": ("b", ())}, "a"),
        Net({"spin": ("a", "a"), "never": ("b", "b")}, "a"),
        Net({"spin": ("a", "a"), "never": ({"a": 2}, {"a": 2})}, "a"),
        Net({"t": (["a", "b"], "c"), "u": ("c", ["a", "b"])}, "a"),
    ],
)
def test_a_rule_does_not_hide_a_fault(net):
    assert fate(reduced(net).net) == fate(net) != "live"


def test_a_ring_reduces_to_one_transition():
    smaller = reduced(ring(500)).net
    assert (len(smaller.places), len(smaller.transitions)) == (0, 1)


def test_long_nets_are_analysed_in_full():
    found = structure(ring(1000))
    assert [len(each.items) for each in (found.place_invariants, found.siphons, found.traps)] == [1, 1, 1]
    assert not (found.place_invariants.stopped or found.siphons.stopped or found.traps.stopped)


def test_an_analysis_that_is_cut_short_says_so_and_holds_nothing_back():
    found = structure(forks(40), effort=0.2)
    assert "a basis" in found.place_invariants.stopped and len(found.place_invariants.items) == 41
    assert "effort" in found.siphons.stopped and {len(each) for each in found.siphons.items} == {40}
    assert "effort" in found.traps.stopped
    assert found.classes.marked_graph and not found.reduction.stopped
    assert (len(found.transition_invariants.items), found.transition_invariants.stopped) == (1, "")
    assert len(place_invariants(forks(7), effort=10).items) == len(siphons(forks(7), effort=10).items) == 2**7


def test_the_time_limit_stops_an_analysis_whatever_its_effort():
    assert siphons(forks(60), effort=1e9, timeout=0.05).stopped == "the time limit was reached"


def test_numbers_that_explode_are_cut_short():
    heavy = Net({f"t{n}": (f"p{n}", {f"p{n + 1}": 10**18}) for n in range(200)}, "p0")
    assert place_invariants(heavy, effort=1000) == ((), "a weight has more than 4,096 bits")
