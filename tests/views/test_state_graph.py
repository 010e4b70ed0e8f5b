from pathlib import Path

import networkx as nx
import pytest
from views.specimens import Id, Line, Peers, Tally

import geeg
from geeg import Machine, ModelError, action, invariant, shortest_run, state_graph
from geeg.loading import load_file

MODELS = Path(__file__).parents[1] / "models"


class Endless(Machine):
    count: int = 0

    @action
    def add(self) -> None:
        self.count += 1

    @action
    def divide(self) -> int:
        return 1 // (self.count - 1)

    @invariant
    def natural(self) -> bool:
        return self.count >= 0


def test_it_has_the_states_and_calls_of_a_search():
    cls = load_file(str(MODELS / "two_phase.py")).TwoPhase
    graph, result = state_graph(cls), geeg.explore(cls)
    assert isinstance(graph, nx.MultiDiGraph) and len(graph) == result.states == 288
    assert graph.number_of_edges() == sum(result.firings.values())
    assert nx.shortest_path_length(graph, 0) == dict(graph.nodes(data="depth"))


def test_each_edge_is_a_call_that_leads_there():
    graph = state_graph(Line, sizes={Id: 3})
    assert len(graph) == 16
    for a, b, edge in graph.edges(data=True):
        machine = Line()
        machine.line.extend(graph.nodes[a]["state"].line)
        getattr(machine, edge["action"])(*edge["arguments"])
        assert machine == graph.nodes[b]["state"] and edge["call"] == f"sit({edge['arguments'][0]})"


def test_it_goes_on_past_a_failure_and_leads_nowhere_from_one():
    graph = state_graph(Tally)
    failing = [node for node, claim in graph.nodes(data="fails") if claim == "within_the_limit"]
    assert [graph.nodes[node]["state"].count for node in failing] == [2, 3]
    assert len(graph) == 7 and not graph.out_edges(failing)


def test_a_call_that_raises_or_that_a_bound_blocks_has_no_edge():
    graph = state_graph(Endless, bound=2)
    assert [claim for _, claim in graph.nodes(data="fails")] == [None, "divide()", None]
    assert sorted(graph.edges()) == [(0, 0), (0, 1), (1, 2), (2, 2)]


def test_a_shortest_run_is_found_among_infinitely_many_states_and_no_more_are_seen():
    asked = []
    run = shortest_run(Endless, lambda machine: asked.append(machine.count) or machine.count == 4)
    assert [step.call for step in run.steps] == ["add()"] * 4 and run.state.count == 4
    assert asked == [0, 1, 2, 3, 4]
    assert geeg.Stepper(run).state == run.state


def test_a_run_may_be_empty_may_fail_or_may_not_exist():
    graph = state_graph(Tally)
    assert graph.shortest_run(lambda tally: tally.limit == 2).steps == ()
    assert graph.shortest_run(lambda tally: tally.count == 3).failure.claim == "within_the_limit"
    assert graph.shortest_run(lambda tally: tally.count == 3 and tally.limit == 1) is None


def test_a_predicate_ranges_over_the_given_sizes_and_its_errors_are_its_own():
    assert len(shortest_run(Line, lambda line: set(line.line) == set(Id), sizes={Id: 4}).steps) == 4
    with pytest.raises(AttributeError, match="queue"):
        shortest_run(Line, lambda line: line.queue)


def test_limits_are_refused():
    assert len(state_graph(Tally, limit=7)) == 7
    with pytest.raises(ModelError, match="Tally has more than 6 states"):
        state_graph(Tally, limit=6)
    with pytest.raises(ModelError, match="more than 10,000 states"):
        state_graph(Peers)
    with pytest.raises(ModelError, match="time limit"):
        shortest_run(Endless, lambda machine: False, timeout=0)
