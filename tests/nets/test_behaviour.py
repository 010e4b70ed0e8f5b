"""A net's behaviour on each back end, against a naive definition."""

from random import Random

import pytest

from geeg.nets.behaviour import behaviour
from geeg.refine.engines.findings import Sightings
from geeg.refine.engines.judge import Judge
from geeg.refine.engines.limits import Limits
from geeg.refine.engines.scope import Scope
from geeg.refine.engines.search import Search
from geeg.refine.engines.states import States
from geeg.refine.lift.assembly import outline
from geeg.spec.nets import Marking, Net
from geeg.spec.nets.machine import game_of

BOTH = pytest.mark.parametrize("native", [False, True], ids=["cpython", "native"])


@pytest.fixture(autouse=True, scope="module")
def llvm_is_loaded():
    """So that it does not count against a limit on memory."""
    behaviour(Net({"t": ("a", "b")}), native=True)


def after(net, marking, transition):
    if marking.covers(net.inputs[transition]):
        return Marking({p: marking[p] - net.inputs[transition][p] + net.outputs[transition][p] for p in net.places})
    return None


def graph_of(net, most=120):
    """Each marking's successors and depth, or None if there are too many."""
    graph, depths, waiting = {}, {net.initial: 0}, [net.initial]
    for marking in waiting:
        graph[marking] = {t: m for t in net.transitions if (m := after(net, marking, t)) is not None}
        for new in set(graph[marking].values()) - depths.keys():
            depths[new] = depths[marking] + 1
            waiting.append(new)
        if len(waiting) > most:
            return None, None
    return graph, depths


def future(graph, marking):
    seen, waiting = {marking}, [marking]
    for each in waiting:
        waiting += set(graph[each].values()) - seen
        seen.update(graph[each].values())
    return seen


def played(net, run):
    marking = net.initial
    for transition in run:
        marking = after(net, marking, transition)
        assert marking is not None
    return marking


def check_pump(net, pump):
    first, second = played(net, pump.run), played(net, pump.run + pump.loop)
    assert second.covers(first)
    assert () != pump.places == tuple(place for place in net.places if second[place] > first[place])


def check_shortest(net, witness, depths, markings):
    assert bool(witness) == bool(markings)
    if witness:
        assert witness.marking == played(net, witness.run)
        assert witness.marking in markings
        assert len(witness.run) == min(map(depths.get, markings))


def check(net, native):
    """Gives the kinds of case that it met."""
    (graph, depths), found = graph_of(net), behaviour(net, native=native, jobs=2, timeout=120)
    assert not found.stopped
    if found.pump:
        check_pump(net, found.pump)
        assert (graph, found.bounded, found.states) == (None, False, None)
        assert found.sound is (False if net.is_workflow else None)
        return {"unbounded"}
    if graph is None:
        assert found.states > 120
        return set()
    assert (found.states, found.edges) == (len(graph), sum(map(len, graph.values())))
    assert (found.bounded, found.depth) == (True, max(depths.values()))
    assert found.bounds == {place: max(marking[place] for marking in graph) for place in net.places}
    assert found.most_tokens == max(sum(marking.values()) for marking in graph)
    assert found.dead_markings == sum(not steps for steps in graph.values())
    check_shortest(net, found.deadlock, depths, [m for m in graph if not graph[m] and m not in net.finals])
    futures = {marking: future(graph, marking) for marking in graph}
    firing = {marking: {t for later in futures[marking] for t in graph[later]} for marking in graph}
    assert found.dead_transitions == tuple(t for t in net.transitions if t not in firing[net.initial])
    assert found.live == all(each == set(net.transitions) for each in firing.values()) == (not found.starved)
    if found.starved:
        assert found.starved[1] not in firing[played(net, found.starved[0].run)]
    cases = {"deadlock": found.deadlock, "dead": found.dead_transitions, "live": found.live and len(graph) > 1}
    cases["starves"] = found.starved and not (found.dead_markings or found.dead_transitions)
    if net.is_workflow:
        lost = [marking for marking in graph if net.finals[0] not in futures[marking]]
        check_shortest(net, found.improper, depths, [m for m in graph if m[net.sink] and m != net.finals[0]])
        assert played(net, found.cannot_complete.run) in lost if lost else found.cannot_complete is None
        assert found.sound == (not lost and not found.improper and not found.dead_transitions)
        cases |= {"sound": found.sound, "improper": found.improper, "livelock": lost and not found.deadlock}
    else:
        assert (found.sound, found.improper, found.cannot_complete) == (None, None, None)
    return {name for name, holds in cases.items() if holds}


def random_net(random):
    """Most keep their number of tokens. Some have so many idle places that a state takes several words."""
    places = [f"p{n}" for n in range(random.randint(2, 5))]
    sides = []
    for _ in range(random.randint(2, 7)):
        takes = random.choices(places, k=random.choice([1, 1, 1, 2, 3]))
        sides.append((takes, random.choices(places, k=len(takes) + random.choice([0] * 12 + [-1, 1]))))
    idle = {f"p{random.randrange(5)}-{n}": random.randrange(9) for n in range(random.choice([0, 0, 20, 200]))}
    initial = Marking(random.choices(places, k=random.randint(1, 6))) | idle
    return Net({f"t{n}": pair for n, pair in enumerate(sides)}, initial, places=[*places, *idle])


def random_workflow(random):
    while True:
        inner = [f"p{n}" for n in range(random.randint(1, 4))]
        sides = [
            [random.sample(inner + ends, random.choice([1, 1, 1, 2])) for ends in (["in"], ["out"])]
            for _ in range(random.randint(2, 6))
        ]
        if (net := Net({f"t{n}": pair for n, pair in enumerate(sides)}, places=["in"], initial="in")).is_workflow:
            return net


@BOTH
def test_random_nets_behave_as_defined(native):
    seeds = range(40 if native else 100)
    met = set().union(*(check(random_net(Random(seed)), native) for seed in seeds))
    assert met >= {"unbounded", "deadlock", "dead", "live", "starves"}


@BOTH
def test_random_workflows_are_sound_as_defined(native):
    seeds = range(40 if native else 200)
    met = set().union(*(check(random_workflow(Random(seed)), native) for seed in seeds))
    assert met >= {"unbounded", "deadlock", "dead", "sound", "improper"}


SPINNING = {
    "go": ("in", "a"),
    "stay": ("a", "b"),
    "back": ("b", "a"),
    "end": (["a", "b"], "out"),
    "skip": ("in", "out"),
}


@BOTH
@pytest.mark.parametrize(
    "net",
    [
        Net({}),
        Net({}, initial="p", places=["p"]),
        Net({"idle": ((), ())}),
        Net({"look": ("p", "p")}, initial="p"),
        Net({"source": ((), "p")}),
        Net({"sink": ("p", ())}, initial={"p": 3}, finals=[()]),
        Net({"heavy": ({"a": 10**17}, {"b": 10**18})}, initial={"a": 10**18}),
        Net({"heavy": ({"a": 2**40}, {"b": 2**50}), "light": ({"b": 2**51}, "c")}, initial={"a": 2**43}),
        Net({"fire": ("marking", "it's"), "é\n": ("it's", "marking")}, initial="marking"),
        Net({"t": ("a", "b")}, initial={"a": 2, "idle": 10**18}, places=["idle"]),
        Net(SPINNING, initial="in"),
    ],
)
def test_odd_nets(net, native):
    check(net, native)


def switches(count):
    return {f"{verb}{n}": (f"{a}{n}", f"{b}{n}") for n in range(count) for verb, a, b in ("+01", "-10")}


def test_a_long_thin_search_with_counts_that_outgrow_their_bits():
    found = behaviour(Net({"split": ("a", {"b": 3}), "drain": ({"b": 300_000}, "c")}, initial={"a": 100_000}))
    assert (found.bounded, found.states, found.depth) == (True, 100_002, 100_001)
    assert (found.bounds, found.most_tokens) == ({"a": 100_000, "b": 300_000, "c": 1}, 300_000)
    assert found.deadlock == (("split",) * 100_000 + ("drain",), {"c": 1})


def test_a_ring_of_thousands_of_transitions_is_live():
    found = behaviour(Net({f"t{n}": (f"p{n % 300}", f"p{(n + 1) % 300}") for n in range(3000)}, initial={"p0": 2}))
    assert (found.states, found.edges, found.live) == (300 * 301 // 2, 10 * 300 * 300, True)
    assert set(found.bounds.values()) == {2}


def test_each_of_several_large_traps_is_looked_at():
    choice = {"left": ("start", "l"), "right": ("start", "r"), "again": ("l", "start"), "spin": ("r", "r")}
    net = Net(switches(14) | choice, initial=["start", *(f"0{n}" for n in range(14))])
    found = behaviour(net, jobs=2)
    assert (found.states, found.dead_markings, found.dead_transitions, found.live) == (3 << 14, 0, (), False)
    assert (found.starved[0].run, found.starved[1]) == (("right",), "left")


def test_a_net_can_be_live_and_never_return_to_its_start():
    moves = {"take": (["a", "a"], ["a", "b"]), "give": (["b", "b", "a"], ["b", "a", "a"])}
    found = behaviour(Net(switches(13) | moves, initial=["a", "a", "a", *(f"0{n}" for n in range(13))]), jobs=2)
    assert (found.states, found.live, found.bounds["b"]) == (3 << 13, True, 2)


def test_a_pump_is_found_behind_more_markings_than_could_be_searched():
    chain = {f"c{n}": (f"s{n}", f"s{n + 1}") for n in range(30)}
    net = Net(switches(40) | chain | {"pump": ("s30", ["s30", "heap"])}, initial=["s0", *(f"0{n}" for n in range(40))])
    found = behaviour(net, timeout=120)
    check_pump(net, found.pump)
    assert found.pump.places == ("heap",)


def test_a_pump_with_a_long_loop():
    moves = {
        "down": (["a", "full"], ["a", "empty"]),
        "refill": (["a", *["empty"] * 500], {"a": 1, "full": 500, "heap": 1}),
    }
    found = behaviour(net := Net(moves, initial={"a": 1, "full": 500}), timeout=120)
    check_pump(net, found.pump)
    assert len(found.pump.loop) == 501


def test_a_pump_whose_loop_goes_through_many_places():
    chain = {f"t{n}": (f"p{n}", f"p{n + 1}") for n in range(1000)}
    found = behaviour(net := Net(chain | {"again": ("p1000", ["p0", "heap"])}, initial="p0"), timeout=120)
    check_pump(net, found.pump)
    assert len(found.pump.loop) == 1001 < found.seen


@pytest.mark.parametrize("limit", [{"timeout": 0.3}, {"memory": 32 << 20}])
def test_a_limit_leaves_unknown_what_it_hides(limit):
    starts = [f"0{n}" for n in range(40)]
    found = behaviour(Net(switches(40) | {"late": ([f"1{n}" for n in range(40)], "end")}, initial=starts), **limit)
    assert "limit" in found.stopped
    assert {name for name, value in vars(found).items() if value is not None} == {"seen", "stopped"}


def test_a_deadlock_is_known_even_if_the_search_is_cut():
    starts = [f"0{n}" for n in range(40)]
    found = behaviour(Net(switches(40) | {"stop": (starts, "end")}, initial=starts), memory=64 << 20, native=True)
    assert (found.deadlock, found.live) == ((("stop",), {"end": 1}), False)
    assert (found.states, found.bounded, found.dead_markings, found.dead_transitions) == (None,) * 4


def test_liveness_is_unknown_if_the_edges_do_not_fit():
    found = behaviour(Net(switches(20), initial=[f"0{n}" for n in range(20)]), memory=120 << 20, jobs=2)
    assert (found.states, found.dead_markings, found.live) == (1 << 20, 0, None)
    assert found.stopped == "the memory limit of 120 MB was reached"


def test_a_search_can_stop_and_go_on_among_the_steps_of_one_state():
    program = outline(game_of(Net({f"t{n}": ("hub", f"p{n}") for n in range(300)}, initial="hub")))
    search = Search(program, Judge(program.model, Scope()), Sightings(program.model), bounded=False, surveyed=True)
    search.run(Limits(), until=lambda: len(search.parents) > 1)
    assert 1 < len(search.parents) < 300
    states = States(search)
    [call] = states.calls_to(len(states) - 1)
    assert states.machine(len(states) - 1).marking[call.arguments[0].replace("t", "p")] == 1
    search.run(Limits())
    assert (search.figures(), search.firings["fire"], len(search.steps[0])) == ((301, 1), 300, 300)
