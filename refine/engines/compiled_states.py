"""The questions of `States`, answered by passes in machine code over the states that a compiled search has stored."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import starmap
from typing import Any

from geeg.refine.engines.compiled import Compiled, Path
from geeg.refine.engines.limits import Limits
from geeg.refine.engines.states import States, Trap
from geeg.refine.ir.rules import Count
from geeg.refine.native import components, edges, tallies
from geeg.refine.native.counts import Run
from geeg.refine.native.layout import COUNT_BITS
from geeg.refine.native.memory import read_bits
from geeg.refine.native.store import Store
from geeg.refine.results import Call


class CompiledStates(States):
    """Only rules tell which of their calls have fired, so `enabled` needs a model whose actions all have them."""

    def __init__(self, compiled: Compiled, store: Store) -> None:
        self._compiled, self._crew, self._store = compiled, compiled.crew, store
        self._program, self._rulebook = self._crew.steps.program, self._crew.steps.rulebook
        self._enabled: set[Call] | None = None

    def __len__(self) -> int:
        return len(self._store)

    def machine(self, number: int) -> Any:
        return self._crew.machine_at(self._store.address(number))

    def lineage(self, number: int) -> list[int]:
        return self._store.lineage(number)

    def calls_to(self, number: int) -> tuple[Call, ...]:
        addresses, shape = list(map(self._store.address, self.lineage(number))), self._crew.shape
        if shape != self._crew.steps.layout.state:
            return self._compiled.run_along(Path((), addresses)).calls
        return tuple(starmap(Call, self._rulebook.calls_along(read_bits(each, shape.width) for each in addresses)))

    def ends(self) -> tuple[int, Iterator[int]]:
        marks = int.from_bytes(self._store.ends.view("B", len(self) // 8 + 1), "little")
        return marks.bit_count(), _ones(marks)

    def enabled(self, limits: Limits, among: Trap | None = None) -> set[Call]:
        if self._enabled is None:
            self._enabled = self._fired()
        if among is None or len(among.members) == len(self):
            return self._enabled
        self._rulebook.forget()
        start, members = 0, among.members
        assert isinstance(members, memoryview)
        while start < len(members) and (not start or self._fired() != self._enabled):
            edges.revisit(self._crew, members[start : (start := 4 * start + 4096)], limits.check)
        return self._fired()

    def _fired(self) -> set[Call]:
        names = (action.name for action in self._program.actions)
        return {Call(name, arguments) for name in names for arguments in self._rulebook.fired(name)}

    def _run(self, field: str, key: Any) -> Run:
        return self._rulebook.counts.run(Count((list(self._program.model.fields).index(field),), (key,)))

    def highest(self, field: str, limits: Limits) -> tuple[dict[Any, int], int]:
        runs = {key: self._run(field, key) for key in getattr(self.machine(0), field)}
        widths = [run.width for run in runs.values()]
        if max(widths) > COUNT_BITS or sum(1 << width for width in widths) >> 62:
            return super().highest(field, limits)
        tops, total = tallies.highest(self._crew, list(runs.values()), limits.check)
        return dict(zip(runs, tops, strict=True)), total

    def reaching(self, field: str, key: Any, least: int, limits: Limits) -> Iterator[int]:
        return tallies.reaching(self._crew, self._run(field, key), least)

    def traps(self, limits: Limits) -> Iterable[Trap]:
        count, most = len(self), self._compiled.firings.total()
        if self._store.size + edges.Edges.cost(count, most) > limits.memory:
            raise limits.no_memory
        graph = edges.Edges(self._crew, most, partial(limits.check, f"{count:,} states: finding their edges"))
        look = partial(limits.check, f"{count:,} states: finding their components")
        if self._store.initial == 1 and components.all_reach_first(graph.spans, count, look):
            return [Trap(0, range(count))]
        return (Trap(*closed) for closed in components.Components(graph.spans, count, look).closed())


def _ones(marks: int) -> Iterator[int]:
    while marks:
        yield (marks & -marks).bit_length() - 1
        marks &= marks - 1
