from itertools import accumulate, chain
from random import Random

import networkx
import pytest

from geeg.refine.native.components import Components, all_reach_first
from geeg.refine.native.memory import Words


def spans_of(successors):
    targets, ends = Words(sum(map(len, successors)) // 2 + 1), list(accumulate(map(len, successors), initial=0))
    for place, node in enumerate(chain(*successors)):
        targets.view("I", ends[-1])[place] = node
    spans = Words.of([targets.address + 4 * ends[node + side] for node in range(len(successors)) for side in (0, 1)])
    return spans, targets


@pytest.mark.parametrize("count", [1, 2, 5, 12, 60])
def test_components_are_those_of_networkx(count):
    random = Random(count)
    for _ in range(100):
        successors = [random.choices(range(count), k=random.choice([0, 1, 1, 2, 2, 3])) for _ in range(count)]
        graph, (spans, _targets) = networkx.DiGraph(dict(enumerate(successors))), spans_of(successors)
        found, do_all_reach = Components(spans, count, bool), len(networkx.ancestors(graph, 0)) == count - 1
        assert all_reach_first(spans, count, bool) in ({do_all_reach} if count <= 12 else {do_all_reach, False})
        groups = networkx.utils.groups({node: found.of(node) for node in graph})
        assert sorted(map(sorted, groups.values())) == sorted(
            map(sorted, networkx.strongly_connected_components(graph))
        )
        assert all(found.of(source) >= found.of(target) for source, target in graph.edges)
        closed = sorted((min(members), sorted(members)) for members in networkx.attracting_components(graph))
        assert [(least, sorted(members)) for least, members in found.closed()] == closed
