"""The quick test of whether one filter covers another, and indexes that find coverers and the covered."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain, count
from math import inf, nan, nextafter
from operator import itemgetter
from typing import Any

from sortedcontainers import SortedList  # type: ignore[import-untyped]

from geeg.extensions.events.matcher import Matcher
from geeg.extensions.events.regions import (
    MISSING,
    NAN,
    NO,
    NUMBERS,
    YES,
    Box,
    Cuts,
    Point,
    Region,
    is_inside,
    region_of,
)
from geeg.extensions.events.values import Event, Value, is_float
from geeg.spec.language import Index

_OTHERS: dict[Point, Value] = {NO: False, YES: True, NAN: nan}


def encloses(wide: Region, narrow: Region) -> bool:
    """Whether each box of the narrow one is inside a box of the wide one, whose boxes must be exact."""
    outers = wide.boxes if wide.residue is None else []
    return all(any(is_inside(box, outer) for outer in outers) for box in narrow.boxes)


class _Regions(Index):
    def __init__(self) -> None:
        self.regions: dict[Any, Region] = {}
        self.inexact: dict[str, set[Any]] = {}
        """The keys of each text that covers itself only by being the same."""

    def add(self, key: Any, item: str) -> None:
        region = self.regions[key] = region_of(item)
        if region.residue is not None:
            self.inexact.setdefault(item, set()).add(key)

    def remove(self, key: Any, item: str) -> None:
        if self.regions.pop(key).residue is not None:
            self.inexact[item].remove(key)
            if not self.inexact[item]:
                del self.inexact[item]


class Coverers(_Regions):
    """Whatever covers a filter matches two opposite corners of its first box."""

    def __init__(self) -> None:
        super().__init__()
        self._matcher = Matcher()

    def add(self, key: Any, item: str) -> None:
        super().add(key, item)
        self._matcher.place(key, self.regions[key])

    def remove(self, key: Any, item: str) -> None:
        super().remove(key, item)
        self._matcher.remove(key)

    def find(self, narrow: str) -> Iterable[Any]:
        if not (region := region_of(narrow)).boxes:
            return self.regions
        box = region.boxes[0]
        keys = set(self._matcher.match(_event({name: cuts[0] for name, cuts in box.items()})))
        keys.intersection_update(self._matcher.match(_event({name: _late_point(cuts) for name, cuts in box.items()})))
        return [*(key for key in keys if encloses(self.regions[key], region)), *self.inexact.get(narrow, ())]


def _late_point(cuts: Cuts) -> Point:
    rank, end = cuts[-1]
    if rank == NUMBERS and is_float(end):
        return max(cuts[-2], (NUMBERS, nextafter(end, -inf)))
    return max(cuts[-2], (NUMBERS, inf)) if cuts[-2][0] == NUMBERS != rank else cuts[-2]


def _event(points: dict[str, Point]) -> Event:
    return {
        name: _OTHERS[point] if point in _OTHERS else point[1] for name, point in points.items() if point != MISSING
    }


class Covered(_Regions):
    """Whatever a filter covers has the least corner of its first box in one of that filter's boxes."""

    def __init__(self) -> None:
        super().__init__()
        self._corners: dict[str, SortedList] = defaultdict(SortedList)
        """For each attribute, `(*point, serial, key)`. The serial spares keys from being compared."""
        self._serials: dict[Any, int] = {}
        self._counter = count()
        self._empty: set[Any] = set()

    def add(self, key: Any, item: str) -> None:
        super().add(key, item)
        serial = self._serials[key] = next(self._counter)
        if not (boxes := self.regions[key].boxes):
            self._empty.add(key)
        for name, cuts in boxes[0].items() if boxes else ():
            self._corners[name].add((*cuts[0], serial, key))

    def remove(self, key: Any, item: str) -> None:
        boxes, serial = self.regions[key].boxes, self._serials.pop(key)
        super().remove(key, item)
        self._empty.discard(key)
        for name, cuts in boxes[0].items() if boxes else ():
            self._corners[name].remove((*cuts[0], serial, key))
            if not self._corners[name]:
                del self._corners[name]

    def find(self, wide: str) -> Iterable[Any]:
        if (region := region_of(wide)).residue is not None:
            return [*self._empty, *self.inexact.get(wide, ())]
        keys = set().union(*map(self._starting_in, region.boxes))
        return [*self._empty, *(key for key in keys if encloses(region, self.regions[key]))]

    def _starting_in(self, box: Box) -> Iterable[Any]:
        """At least those. It skips an attribute that would cost more than it could save."""
        if not box.keys() <= self._corners.keys():
            return ()
        lines = []
        for name, cuts in box.items():
            places = [self._corners[name].bisect_left(cut) for cut in cuts]
            spans = list(zip(places[::2], places[1::2], strict=True))
            lines.append((sum(stop - start for start, stop in spans), name, spans))
        keys: set[Any] | None = None
        for size, name, spans in sorted(lines):
            if keys is None or size < 10 * len(keys):
                rows = chain.from_iterable(self._corners[name].islice(*span) for span in spans)
                keys = set(map(_KEY, rows)) if keys is None else keys.intersection(map(_KEY, rows))
        return self.regions if keys is None else keys


_KEY = itemgetter(3)
