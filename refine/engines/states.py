"""Questions about the states that a search has found, answered on the Python classes."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise, starmap
from typing import Any, NamedTuple

from geeg.refine.engines.limits import Limits
from geeg.refine.engines.search import Search
from geeg.refine.results import Call


class Trap(NamedTuple):
    """Some states that all lead to each other, and to no other. `first` is the nearest to the start."""

    first: int
    members: Sequence[int]


class States:
    """States are numbered level by level. It is out of date once the search goes on.

    Use it within the scope's universe. Whatever takes `limits` needs an exhausted search, and raises `LimitReached`.
    """

    def __init__(self, search: Search) -> None:
        self._search, self._keys, self._steps = search, list(search.parents), search.steps

    def __len__(self) -> int:
        return len(self._keys)

    @cached_property
    def _numbers(self) -> dict[Any, int]:
        return {key: number for number, key in enumerate(self._keys)}

    def machine(self, number: int) -> Any:
        """The next call may change it."""
        self._search.packer.load(self._keys[number])
        return self._search.packer.machine

    def lineage(self, number: int) -> list[int]:
        """The states on a shortest run to this one."""
        keys = [self._keys[number]]
        while (parent := self._search.parents[keys[-1]]) is not None:
            keys.append(parent)
        return [self._numbers[key] for key in reversed(keys)]

    def calls_to(self, number: int) -> tuple[Call, ...]:
        """Those of that run."""
        return tuple(
            next(Call(name, arguments) for name, arguments, key in self._steps[parent] if key == self._keys[child])
            for parent, child in pairwise(self.lineage(number))
        )

    def ends(self) -> tuple[int, Iterator[int]]:
        """How many states were seen to enable no call, and those states in order."""
        found = [number for number, steps in enumerate(self._steps) if not steps]
        return len(found), iter(found)

    def enabled(self, limits: Limits, among: Trap | None = None) -> set[Call]:
        """The calls that some state enables."""
        numbers = among.members if among else range(len(self))
        return set(starmap(Call, {step[:2] for number in numbers for step in self._steps[number]}))

    def highest(self, field: str, limits: Limits) -> tuple[dict[Any, int], int]:
        """For a dict of integers whose keys never change, the greatest value of each key, and of their sum."""
        tables = [dict(table) for table in self._values(field, limits)]
        tops = {key: max([table[key] for table in tables]) for key in tables[0]}
        return tops, max(sum(table.values()) for table in tables)

    def reaching(self, field: str, key: Any, least: int, limits: Limits) -> Iterator[int]:
        """In order, the states in which one value of such a dict is at least so much."""
        return (number for number, table in enumerate(self._values(field, limits)) if table[key] >= least)

    def _values(self, field: str, limits: Limits) -> Iterator[Any]:
        for number in range(len(self)):
            if not number % 256:
                limits.check()
            yield getattr(self.machine(number), field)

    def traps(self, limits: Limits) -> Iterable[Trap]:
        """All of them, nearest first."""
        import networkx

        graph = networkx.empty_graph(len(self), networkx.DiGraph)
        graph.add_edges_from((at, self._numbers[key]) for at, steps in enumerate(self._steps) for _, _, key in steps)
        limits.check()
        return sorted(Trap(min(members), list(members)) for members in networkx.attracting_components(graph))
