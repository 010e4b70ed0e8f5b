"""Finds the filters that an event matches, among many.

Boxes are kept in a tree. A node sends each box down the first of its routers that will take it, and keeps the rest on
sheets. An event follows every router, to one child each. A node is divided, and its sheets are drawn, only when an
event reaches it, so adding a filter is cheap and many additions share the work.
"""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

from geeg.extensions.events.regions import OTHERS, Box, Point, Region, after, point_of, region_of
from geeg.extensions.events.sheets import MOST_SLOTS, Entry, Sheet
from geeg.extensions.events.values import Value

_FEW = 2
"""So many boxes never get a sheet of their own."""
_RENT = 24
_CROWD = 256
"""More are divided by value, if they can be."""
_THRONG = 2048
"""More are divided by range, if they can be."""
_SAMPLE = 256
_DEEPEST, _MOST_SLABS_ABOVE = 12, 4


class Matcher:
    """Holds filters, as text, under any keys. A text that is no filter matches nothing."""

    def __init__(self) -> None:
        self._root = _Node(frozenset(), 0)
        self._entries: dict[Hashable, tuple[Entry, ...]] = {}
        self._unions = 0
        """How many filters have several boxes, and so could be found twice."""

    def __len__(self) -> int:
        return len(self._entries)

    def add(self, key: Hashable, filter: str) -> None:
        """It replaces any filter with that key."""
        self.place(key, region_of(filter))

    def place(self, key: Hashable, region: Region) -> None:
        if key in self._entries:
            self.remove(key)
        entries = self._entries[key] = tuple([Entry(key, box, region.residue) for box in region.boxes])
        self._unions += len(entries) > 1
        for entry in entries:
            self._root.add(entry)

    def remove(self, key: Hashable) -> None:
        entries = self._entries.pop(key)
        self._unions -= len(entries) > 1
        for entry in entries:
            self._root.remove(entry)

    def match(self, event: Mapping[str, Value]) -> list[Any]:
        """The keys, each once, in no order. The event's values have exactly the built-in types."""
        found: list[Any] = []
        nodes = [self._root]
        for node in nodes:
            if node.has_waiting:
                node.collect_waiting(event, found)
            for sheet in node.sheets:
                sheet.collect(event, found)
            for router in node.routers:
                value = event.get(router.name)
                if router.bounds is not None:
                    child = router.children.get(bisect_right(router.bounds, point_of(value)))
                else:
                    child = None if type(value) is bool else router.children.get(value)
                if child is not None:
                    nodes.append(child)
        return list(set(found)) if self._unions else found


class _Router:
    """Divides boxes by one attribute: by its value, or with `bounds`, by the slab between two of them."""

    __slots__ = ("bounds", "children", "lease", "name", "settled")

    def __init__(self, name: str, settled: frozenset[str], bounds: list[Point] | None = None) -> None:
        self.name, self.settled, self.bounds = name, settled, bounds
        self.children: dict[Any, _Node] = {}
        self.lease = 0
        """How many more boxes may come before the slabs are chosen again."""

    def places(self, box: Box) -> Sequence[Any]:
        """The children that a box belongs in, if any. It is in at most two slabs, and is copied for only one set."""
        if (cuts := box.get(self.name)) is None:
            return ()
        if self.bounds is not None:
            first, last = bisect_right(self.bounds, cuts[0]), bisect_left(self.bounds, cuts[-1])
            return range(first, last + 1) if last - first < 2 else ()
        if len(cuts) == 2:
            return (cuts[0][1],) if cuts[0][0] != OTHERS and after(cuts[0]) == cuts[1] else ()
        if cuts[-2][0] == OTHERS or any(len(box[name]) > 2 for name in self.settled):
            return ()
        return [value for _, value in cuts[::2]] if tuple(map(after, cuts[::2])) == cuts[1::2] else ()

    def saving(self, sample: list[Entry]) -> float:
        """The share of these boxes that an event would be spared."""
        places = [each for entry in sample if (each := self.places(entry.box))]
        sizes = Counter(place for each in places for place in each)
        if not places or (self.bounds is not None and sizes.total() > 1.5 * len(places)):
            return 0
        return (len(places) - sum(size * size for size in sizes.values()) / sizes.total()) / len(sample)


class _Node:
    __slots__ = ("has_waiting", "patience", "rent", "routers", "settled", "sheets", "slabs", "waiting")

    def __init__(self, settled: frozenset[str], slabs: int) -> None:
        self.settled, self.slabs = settled, slabs
        """The attributes that routers above have matched exactly, and how many routers above have slabs."""
        self.routers: tuple[_Router, ...] = ()
        self.sheets: tuple[Sheet, ...] = ()
        self.waiting: dict[Entry, None] = {}
        """Its own boxes that are on no sheet."""
        self.has_waiting = False
        """False only if there are none. It spares each event a look at the dict."""
        self.rent = 0
        """How many tests of waiting boxes it has made."""
        self.patience = _CROWD
        """How many more boxes it takes before it next tries to divide them."""

    def add(self, entry: Entry) -> None:
        for router in self.routers:
            if self._send(router, entry):
                router.lease -= 1
                if router.lease < 0 and router.bounds is not None:
                    self._dissolve(router)
                return
        self.waiting[entry], self.has_waiting = None, True
        self.patience -= 1

    def _send(self, router: _Router, entry: Entry) -> bool:
        places, children = router.places(entry.box), router.children
        for place in places:
            if (child := children.get(place)) is None:
                by_value = router.bounds is None
                settled = self.settled | {router.name} if by_value else self.settled
                child = children[place] = _Node(settled, self.slabs + (not by_value))
            child.add(entry)
        return bool(places)

    def remove(self, entry: Entry) -> None:
        for router in self.routers:
            if places := router.places(entry.box):
                for place in places:
                    (child := router.children[place]).remove(entry)
                    if not (child.sheets or child.waiting or child.routers):
                        del router.children[place]
                if not router.children:
                    self._dissolve(router)
                return
        if self.waiting.pop(entry, True) is None:
            return
        for sheet in self.sheets:
            if entry in sheet.slots:
                sheet.remove(entry)
                if 3 * len(sheet.slots) < len(sheet.entries):
                    self._take_back([sheet])
                return

    def collect_waiting(self, event: Mapping[str, Value], found: list[Any]) -> None:
        """Test the waiting boxes one by one, until that has cost about as much as putting them in their places."""
        self.rent += len(self.waiting)
        if self.waiting and (self.rent < _RENT or (len(self.waiting) <= _FEW and not self.sheets)):
            found += [entry.key for entry in self.waiting if entry.holds(event)]
            return
        if self.patience < 0:
            self._divide()
        if self.sheets and self.sheets[-1].room >= len(self.waiting) > 0:
            self.sheets[-1].extend(list(self.waiting))
        elif self.waiting:
            self._take_back([sheet for sheet in self.sheets if 2 * len(sheet.slots) < MOST_SLOTS])
            entries = list(self.waiting)
            starts = range(0, len(entries), MOST_SLOTS)
            self.sheets += tuple(Sheet(entries[start : start + MOST_SLOTS], self.settled) for start in starts)
        self.waiting, self.has_waiting, self.rent = {}, False, 0

    def _take_back(self, sheets: Sequence[Sheet]) -> None:
        self.waiting.update((entry, None) for sheet in sheets for entry in sheet.slots)
        self.sheets, self.has_waiting = tuple(sheet for sheet in self.sheets if sheet not in sheets), True

    def _dissolve(self, router: _Router) -> None:
        self.routers = tuple(other for other in self.routers if other is not router)
        for entry in dict.fromkeys(entry for child in router.children.values() for entry in child._everything()):
            self.add(entry)

    def _own(self) -> list[Entry]:
        return [*(entry for sheet in self.sheets for entry in sheet.slots), *self.waiting]

    def _everything(self) -> Iterator[Entry]:
        yield from self._own()
        for router in self.routers:
            for child in router.children.values():
                yield from child._everything()

    def _divide(self) -> None:
        own = self._own()
        left = dict.fromkeys(own)
        if len(own) > _CROWD and len(self.settled) + self.slabs < _DEEPEST:
            naming: dict[str, list[Entry]] = defaultdict(list)
            for entry in own:
                for name in entry.box:
                    naming[name].append(entry)
            offers = [self._offer(name, entries) for name, entries in naming.items() if name not in self.settled]
            for _, router in sorted(filter(None, offers), key=lambda offer: -offer[0]):
                entries = [entry for entry in naming[router.name] if entry in left]
                if len(left) > _CROWD and self._is_worth(router, entries):
                    self.routers += (router,)
                    router.lease = 3 * len(entries)
                    for entry in entries:
                        if self._send(router, entry):
                            del left[entry]
        if len(left) < len(own):
            self.sheets, self.waiting = (), left
        self.patience = max(_CROWD, len(left))

    def _offer(self, name: str, entries: list[Entry]) -> tuple[float, _Router] | None:
        """The best router for the boxes that name an attribute, and how many of them it spares an event."""
        sample, routers = _sample(entries), [_Router(name, self.settled)]
        if len(entries) > _THRONG and self.slabs < _MOST_SLABS_ABOVE:
            starts = sorted(entry.box[name][0] for entry in sample)
            steps = {-(-len(starts) // count) for count in (4, 6, 8, 12, 16, 32, 64) if count * _CROWD < len(entries)}
            routers += [_Router(name, self.settled, sorted(set(starts[step::step]))) for step in sorted(steps)]
        saving, router = max(((router.saving(sample), router) for router in routers), key=lambda pair: pair[0])
        return (saving * len(entries), router) if saving else None

    def _is_worth(self, router: _Router, entries: list[Entry]) -> bool:
        saving = router.saving(_sample(entries)) * len(entries)
        return saving > (_CROWD / 8 if router.bounds is None else max(_THRONG, len(entries)) / 2)


def _sample(entries: list[Entry]) -> list[Entry]:
    """Spread by the golden ratio, which no period in the order of subscribing can fall in with."""
    count = len(entries)
    return entries if count <= _SAMPLE else [entries[int(n * 0.6180339887 % 1 * count)] for n in range(_SAMPLE)]
