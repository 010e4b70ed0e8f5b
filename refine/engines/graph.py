"""The states that a search sees as a networkx graph, and a shortest run to a state that meets a predicate."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import networkx as nx

from geeg.refine.engines.findings import Sightings
from geeg.refine.engines.guard import checked_model, no_start
from geeg.refine.engines.judge import REFUSED, Arguments, Fault, Judge
from geeg.refine.engines.limits import LimitReached, Limits
from geeg.refine.engines.replay import Replay
from geeg.refine.engines.scope import Scope, Sizes
from geeg.refine.engines.search import Search
from geeg.refine.engines.source import Writer
from geeg.refine.engines.starts import widened
from geeg.refine.engines.trails import Trails
from geeg.refine.lift import lift
from geeg.refine.results import Trace
from geeg.spec.language import Machine, ModelError
from geeg.spec.language.model import Action, Claim
from geeg.spec.language.state import clone

Predicate = Callable[[Any], object]
Progress = Callable[[str], None] | None

GRAPH_LIMIT, RUN_LIMIT, PATIENCE = 10_000, 200_000, 60.0
"""By default, the most states in a graph and in a search for a run, and the most seconds for either."""

_Graph = nx.MultiDiGraph[int] if TYPE_CHECKING else nx.MultiDiGraph


class StateGraph(_Graph):  # type: ignore[valid-type, misc]
    """Nodes are numbered from 0, nearest first. Each has `state`, `depth` and `fails`: what fails there, or None.

    Each enabled call is an edge, with `action`, `arguments`, and `call` as Python. One that raises has no edge.
    """

    def shortest_run(self, predicate: Predicate) -> Trace | None:
        """As `geeg.shortest_run`, with the options of this graph."""
        return shortest_run(self.graph["machine"], predicate, **self.graph["options"])


class _Lenient(Judge):
    """No step fails. Instead, a call that raises is refused, and a state that breaks an invariant leads nowhere."""

    _is_broken = False

    def check(self, machine: Any) -> None:
        pass

    def broken(self, machine: Any) -> str | None:
        try:
            super().check(machine)
        except Fault as fault:
            return fault.claim.name if fault.claim else None
        return None

    def calls(self, machine: Any, action: Action) -> Iterator[Arguments]:
        if action is self.model.actions[0]:  # A search tries the actions in order.
            self._is_broken = self.broken(machine) is not None
        return iter(()) if self._is_broken else super().calls(machine, action)

    def take(self, machine: Any, action: Action, arguments: Arguments) -> Any:
        try:
            return super().take(machine, action, arguments)
        except Fault:
            machine._journal.undo()
            return REFUSED


class _Survey:
    """A search that goes on past failures."""

    def __init__(self, cls: type[Machine], sizes: Sizes | None, bound: int | None, limits: Limits) -> None:
        self.model, self.limits = checked_model(cls), limits
        program = lift(cls)
        scope = Scope.of(self.model, sizes, bound, program.sorts, program.literals)
        self.scope = widened(self.model, scope, limits, program)
        self.judge, self.sightings = _Lenient(self.model, self.scope), Sightings(self.model)
        self.search = Search(program, self.judge, self.sightings)

    def run(self, limit: int, wanted: list[Claim]) -> None:
        """Until every state has been seen, or the claim that is wanted has a witness."""
        search, found = self.search, self.sightings.witnesses
        self.sightings.awaited = wanted
        if search.run(self.limits, until=lambda: bool(found) or len(search.parents) > limit):
            hint = "`geeg.explore` shows how."
            raise ModelError(f"the `__init__` or a @reachable of {self.model.name} raises", None, hint)
        if not found and len(search.parents) > limit:
            raise LimitReached(f"{self.model.name} has more than {limit:,} states")
        if not search.parents:
            vacuous = no_start(self.model)
            raise ModelError(vacuous.message, vacuous.span, vacuous.hint)


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except LimitReached as limit:
        hint = "Give smaller `sizes` or a `bound`, or raise `limit` and `timeout`."
        raise ModelError(str(limit), None, hint) from None


def state_graph(
    cls: type[Machine],
    /,
    *,
    sizes: Sizes | None = None,
    bound: int | None = None,
    limit: int = GRAPH_LIMIT,
    timeout: float | None = PATIENCE,
    progress: Progress = None,
) -> StateGraph:
    """Every state that `explore` can reach without a failure on the way. Past a limit, it raises `ModelError`."""
    with _refusing():
        survey = _Survey(cls, sizes, bound, Limits(timeout, progress))
        survey.run(limit, [])
        options = {"sizes": sizes, "bound": bound, "limit": limit, "timeout": timeout}
        graph = StateGraph(name=survey.model.name, machine=cls, scope=survey.scope, options=options)
        with survey.scope.universe():
            _fill(graph, survey)
    return graph


def _fill(graph: StateGraph, survey: _Survey) -> None:
    packer, actions = survey.search.packer, survey.judge.actions
    trails = Trails(Judge(survey.model, survey.scope), packer)
    numbers = {key: number for number, key in enumerate(survey.search.parents)}
    graph.add_nodes_from(numbers.values())
    texts: dict[tuple[str, str], str] = {}
    for key, parent in survey.search.parents.items():
        survey.limits.check(f"the calls from {numbers[key]:,} of {len(numbers):,} states")
        packer.load(key)
        node, broken = graph.nodes[numbers[key]], survey.judge.broken(packer.machine)
        depth = 0 if parent is None else graph.nodes[numbers[parent]]["depth"] + 1
        node.update(state=clone(packer.machine), depth=depth, fails=broken)
        for (name, given), successor in () if broken else trails.outcomes(key):
            if (known := (name, repr(given))) not in texts:
                texts[known] = Writer().call(actions[name].method, actions[name].parameters, given)
            if successor is None:
                node["fails"] = node["fails"] or texts[known]
            elif successor in numbers:  # Otherwise a bound blocks it.
                graph.add_edge(numbers[key], numbers[successor], action=name, arguments=given, call=texts[known])


def shortest_run(
    cls: type[Machine],
    predicate: Predicate,
    /,
    *,
    sizes: Sizes | None = None,
    bound: int | None = None,
    limit: int = RUN_LIMIT,
    timeout: float | None = PATIENCE,
    progress: Progress = None,
) -> Trace | None:
    """A shortest run to a state of which `predicate(machine)` is true, or None if the state graph has none.

    It stops at the first. Past a limit, it raises `ModelError`.
    """
    errors: list[Exception] = []

    def is_met(machine: Any) -> bool:
        try:
            return bool(predicate(machine))
        except Exception as error:  # A judge would blame the model.
            errors.append(error)
            return True

    with _refusing():
        survey = _Survey(cls, sizes, bound, Limits(timeout, progress))
        survey.run(limit, [Claim("wanted", is_met, (), None)])
    if errors:
        raise errors[0]
    if (run := survey.sightings.witnesses.get("wanted")) is None:
        return None
    with survey.scope.universe():
        replay = Replay(Judge(survey.model, survey.scope), run.initial)
        try:
            replay.build()
            replay.follow(run.calls)
        except Fault as fault:
            return replay.trace(replay.counterexample(fault).failure)
        return replay.trace()
