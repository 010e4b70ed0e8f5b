"""Seeded nets, and the definitions written out as plainly as can be, for tests to compare with."""

import random
from itertools import combinations

import networkx as nx

from geeg.spec.nets import Marking, Net


def random_net(seed, most=6):
    """Mostly with few arcs and as many tokens put as taken, so that many are bounded, and some are live."""
    chance = random.Random(seed)
    places = [f"p{n}" for n in range(chance.randint(1, most))]
    sides = []
    for _ in range(chance.randint(0, most)):
        size = chance.choice([0, 1, 1, 1, 1, 1, 1, 2, 2, 3])
        other = chance.choice([size] * 6 + [0, 1, 2])
        takes, puts = chance.choices(places, k=size), chance.choices(places, k=other)
        sides += [(takes, puts), (puts, takes)][: chance.randint(1, 2)]
    initial = chance.choices(places, k=chance.randint(0, 4))
    return Net({f"t{n}": pair for n, pair in enumerate(sides)}, initial, places=places)


def graph_of(net):
    """The reachable markings, or None if there is no end to them."""
    graph, waiting = nx.MultiDiGraph(), [(net.initial, ())]
    graph.add_node(net.initial)
    for marking, earlier in waiting:
        if any(marking.covers(each) for each in earlier):
            return None
        for transition, after in successors(net, marking):
            if after not in graph:
                waiting.append((after, (*earlier, marking)))
            graph.add_edge(marking, after, transition)
    return graph


def successors(net, marking):
    for t in net.transitions:
        if marking.covers(net.inputs[t]):
            yield t, Marking({p: marking[p] - net.inputs[t][p] + net.outputs[t][p] for p in net.places})


def some_markings(net, most=300):
    """All of them, unless there are more."""
    found = [net.initial]
    for marking in found:
        found += {after: None for _, after in successors(net, marking) if after not in found}
        if len(found) > most:
            break
    return found


def is_live(net, graph):
    ends = nx.attracting_components(graph)
    return all({t for _, _, t in graph.edges(end, keys=True)} == set(net.transitions) for end in ends)


def minimal_sets(names, qualifies):
    found = []
    for size in range(1, len(names) + 1):
        found += [c for c in combinations(names, size) if not any(set(f) <= set(c) for f in found) and qualifies(c)]
    return set(found)
