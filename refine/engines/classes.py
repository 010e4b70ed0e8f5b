"""Gives the states of one class the same form, on CPython. docs/explorer.md describes the method.

A state is taken apart into *facts*, in which the values to be renamed are numbered from 0, one sort after another.
"""

from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import fields, is_dataclass
from functools import cache, partial
from itertools import groupby
from math import factorial, prod
from typing import Any, NamedTuple, TypeAlias

from geeg.refine.engines.packing import Key, Packer
from geeg.refine.ir.races import holds
from geeg.spec.language import Sort
from geeg.spec.language.state import State, state_of

Fact: TypeAlias = tuple[int, tuple[int, ...], tuple[tuple["Fact", ...], ...]]
"""A number for all that renaming leaves alone, the values that it renames, and any sets that lie within a key."""

Cells: TypeAlias = list[list[int]]
"""All the values, in an order that does not depend on their names. Those in one cell are still tied."""

_HOLE, _SET = object(), object()


class _Leaf(NamedTuple):
    form: list[Fact]
    order: list[int]
    fixers: int = 1
    """How many renamings, within the cells that it came from, leave the state as it is."""


class Classes:
    """The classes of a packer's states. Without `zeros`, a Counter's zero is the same as a missing key."""

    def __init__(self, packer: Packer, sizes: Mapping[type[Sort], int], *, zeros: bool = True) -> None:
        self._packer, self._sizes, self._zeros = packer, sizes, zeros
        values = [sort(index) for sort, size in sizes.items() for index in range(size)]
        self._numbers = {value: number for number, value in enumerate(values)}
        self._sorts = [[self._numbers[value] for value in group] for _, group in groupby(values, type)]
        self._moving = [place for place, kind in enumerate(packer.kinds) if holds(kind, sizes) or not zeros]
        self._fixed = [place for place in range(len(packer.kinds)) if place not in self._moving]
        self._labels: dict[Hashable, int] = {}
        self._facts: dict[Fact, int] = {}
        self._forms: dict[tuple[int, ...], int] = {}
        self._fixers: dict[int, int] = {}
        self._in_slot, self._form_of = cache(self._take_apart), cache(self._number_form)

    def form(self, key: Key) -> Key:
        """Two states have the same one just when some renaming makes one into the other."""
        return self._form_of(tuple([key[place] for place in self._moving])), *[key[place] for place in self._fixed]

    def size(self, key: Key) -> int:
        """How many states are in its class."""
        return prod(map(factorial, self._sizes.values())) // self._fixers[self.form(key)[0]]

    def are_alike(self, a: Key, b: Key) -> bool:
        """Whether they have the same form. Most that do not are quickly told apart."""
        return a == b or (self._outline(a) == self._outline(b) and self.form(a) == self.form(b))

    def without_zeros(self) -> "Classes":
        return Classes(self._packer, self._sizes, zeros=False)

    def _outline(self, key: Key) -> object:
        facts = self._all_facts([key[place] for place in self._moving])
        marks = _marks(facts, [0] * len(self._numbers))
        return [key[place] for place in self._fixed], sorted(marks)

    def _all_facts(self, numbers: Sequence[int]) -> list[Fact]:
        return [fact for facts in map(self._in_slot, self._moving, numbers) for fact in facts]

    def _number_form(self, numbers: tuple[int, ...]) -> int:
        count, known = len(self._numbers), self._facts
        leaf = _Labelling(self._all_facts(numbers), count).least(self._sorts, list(range(count)))
        form = tuple([known.setdefault(fact, len(known)) for fact in leaf.form])
        self._fixers[number := self._forms.setdefault(form, len(self._forms))] = leaf.fixers
        return number

    def _take_apart(self, place: int, number: int) -> list[Fact]:
        return list(self._facts_of((place,), self._packer.value(place, number)))

    def _facts_of(self, path: tuple[Any, ...], value: Any) -> Iterator[Fact]:
        """One for each entry, and for each value that is not a container, with the path that leads to it."""
        if isinstance(value, State):
            for name, part in state_of(value).items():
                yield from self._facts_of((*path, type(value), name), part)
            yield from () if state_of(value) else [self._fact((path, type(value)))]
        elif isinstance(value, dict):
            drops = isinstance(value, Counter) and not self._zeros
            entries = [(key, part) for key, part in value.items() if part or not drops]
            for key, part in entries:
                yield from self._facts_of((*path, dict, key), part)
            yield from () if entries else [self._fact((path, dict))]
        elif isinstance(value, set | frozenset) and value:
            yield from (self._fact((path, set, item)) for item in value)
        elif isinstance(value, list | deque):
            for index, item in enumerate(value):
                yield from self._facts_of((*path, type(value), index), item)
            yield from () if value else [self._fact((path, type(value)))]
        else:
            yield self._fact((path, frozenset() if isinstance(value, set) else value))

    def _fact(self, whole: Any) -> Fact:
        values: list[int] = []
        sets: list[tuple[Fact, ...]] = []

        def blanked(part: Any) -> Any:
            if isinstance(part, tuple):
                return tuple(map(blanked, part))
            if type(part) in self._sizes:
                values.append(self._numbers[part])
                return _HOLE, type(part)
            if type(part) is frozenset and part:
                sets.append(tuple(sorted(map(self._fact, part))))
                return _SET
            if is_dataclass(part):
                return type(part), *[blanked(getattr(part, field.name)) for field in fields(part)]
            return part

        return self._labels.setdefault(blanked(whole), len(self._labels)), tuple(values), tuple(sets)


def _renamed(facts: Sequence[Fact], names: Sequence[int]) -> list[Fact]:
    name = names.__getitem__
    made = [
        (label, tuple(map(name, values)), sets and tuple([tuple(_renamed(each, names)) for each in sets]))
        for label, values, sets in facts
    ]
    made.sort()
    return made


def _digest(fact: Fact, colours: Sequence[int]) -> int:
    label, values, sets = fact
    inner = [sum(_mixed(_digest(each, colours)) for each in members) for members in sets]
    return hash((label, *map(colours.__getitem__, values), *inner))


def _mixed(number: int) -> int:
    """A tuple's hash is so nearly linear that sums of them would often be equal."""
    return number * number >> 32


def _marks(facts: Sequence[Fact], colours: Sequence[int]) -> list[int]:
    """For each value, a hash of the facts that it is in, which sees only the colours of the others."""
    marks = [0] * len(colours)

    def credit(facts: Sequence[Fact], context: int) -> None:
        for fact in facts:
            digest = context + _digest(fact, colours)
            for value in fact[1]:
                marks[value] += (digest := digest * digest >> 32 & 0xFFFFFFFFFFFF | 1 << 48)
            for place, members in enumerate(fact[2]):
                credit(members, hash((digest, place)))

    credit(facts, 0)
    return marks


def _orders(cells: Cells) -> int:
    return prod(map(factorial, map(len, cells)))


def _split(cell: list[int], mark: Callable[[int], Any]) -> Cells:
    return [list(tied) for _, tied in groupby(sorted(cell, key=mark), mark)]


def _led(cells: Cells, tie: int, value: int) -> Cells:
    """The same, with one value of a cell put before the others."""
    return [*cells[:tie], [value], [other for other in cells[tie] if other != value], *cells[tie + 1 :]]


class _Labelling:
    """Finds an order for the values of one state that does not depend on their names."""

    def __init__(self, facts: list[Fact], count: int) -> None:
        self._facts, self._count = sorted(facts), count

    def least(self, cells: Cells, orbits: list[int], *, hasty: bool = False) -> _Leaf:
        """The least renaming that keeps to these cells, or if `hasty` the first.

        Two values get the same number in `orbits` once they are known to lead to the same renamings.
        """
        orders = 1
        while True:
            finer, marks = self._refined(cells)
            is_stable, (cells, tie) = len(finer) == len(cells), self._without_twins(finer, marks)
            orders *= _orders(finer) // _orders(cells)
            if tie is None:
                order = [value for cell in cells for value in cell]
                return _Leaf(_renamed(self._facts, sorted(range(self._count), key=order.__getitem__)), order, orders)
            if is_stable:
                probes = {value: self._probe(_led(cells, tie, value)) for value in cells[tie]}
                if len(parts := _split(cells[tie], probes.__getitem__)) == 1:
                    form, order, fixers = self._break_tie(cells, tie, orbits, hasty=hasty)
                    return _Leaf(form, order, fixers * orders)
                cells = [*cells[:tie], *parts, *cells[tie + 1 :]]

    def _break_tie(self, cells: Cells, tie: int, orbits: list[int], *, hasty: bool) -> _Leaf:
        leaders, led_by = cells[tie], partial(_led, cells, tie)
        best = self.least(led_by(leaders[0]), orbits, hasty=hasty)
        for place, value in enumerate(() if hasty else leaders):
            if not place or any(orbits[value] == orbits[other] for other in leaders[:place]):
                continue
            leaf = self.least(led_by(value), orbits, hasty=True)
            if leaf.form != best.form:
                leaf = self.least(led_by(value), list(range(self._count)))
            if leaf.form == best.form:
                for a, b in zip(leaf.order, best.order, strict=True):
                    orbits[:] = [orbits[a] if orbit == orbits[b] else orbit for orbit in orbits]
            elif leaf.form < best.form:
                best = leaf
        leader = next(value for value in best.order if value in leaders)
        return best._replace(fixers=best.fixers * orbits.count(orbits[leader]))

    def _refined(self, cells: Cells) -> tuple[Cells, list[int]]:
        colours = [0] * self._count
        for colour, cell in enumerate(cells):
            for value in cell:
                colours[value] = colour
        marks = _marks(self._facts, colours)
        return [tied for cell in cells for tied in _split(cell, marks.__getitem__)], marks

    def _probe(self, cells: Cells) -> list[int]:
        while True:
            finer, marks = self._refined(cells)
            if len(finer) in (len(cells), self._count):
                return [marks[value] for cell in finer for value in cell]
            cells = finer

    def _without_twins(self, cells: Cells, marks: list[int]) -> tuple[Cells, int | None]:
        """Splits cells whose order cannot matter. Also gives the place of the smallest that is left, if any is."""
        split: Cells = []
        tie = None
        for cell in cells:
            if len(cell) == 1 or (tie is not None and len(cell) >= len(split[tie])):
                split.append(cell)
            elif not marks[cell[0]] or (self._turns(cell[:2]) and (len(cell) == 2 or self._turns(cell))):
                split += ([value] for value in cell)
            else:
                tie = len(split)
                split.append(cell)
        return split, tie

    def _turns(self, cycle: list[int]) -> bool:
        """Whether the state stays the same when each of these values takes the next one's name."""
        names = list(range(self._count))
        for place, value in enumerate(cycle):
            names[cycle[place - 1]] = value
        return _renamed(self._facts, names) == self._facts
