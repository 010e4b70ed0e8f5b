"""Machines whose classes are known, or in which something can tell a sort's values apart."""

from collections import Counter, deque
from dataclasses import dataclass
from typing import Annotated, ClassVar, Final

from geeg import (
    Cycle,
    Explore,
    Fresh,
    Lanes,
    Lossy,
    Machine,
    Network,
    Node,
    Oracle,
    Port,
    Sort,
    action,
    assumption,
    handler,
    invariant,
    opaque,
    reachable,
    require,
)


class Id(Sort): ...


class Colour(Sort, size=2): ...


class Graph(Machine):
    edges: set[frozenset[Id]]

    @action
    def join(self, a: Id, b: Id) -> None:
        require(a != b)
        self.edges.add(frozenset({a, b}))

    @invariant
    def edges_have_two_ends(self) -> bool:
        return all(len(edge) == 2 for edge in self.edges)


class Shuffle(Machine):
    after: dict[Id, Id]

    def __init__(self) -> None:
        self.after = {a: a for a in Id}

    @action
    def swap(self, a: Id, b: Id) -> None:
        self.after[a], self.after[b] = self.after[b], self.after[a]

    @invariant
    def is_a_permutation(self) -> bool:
        return set(self.after.values()) == set(Id)


class Pairs(Machine):
    partner: dict[Id, Id]

    @action
    def pair(self, a: Id, b: Id) -> None:
        require(a != b and a not in self.partner and b not in self.partner)
        self.partner[a], self.partner[b] = b, a

    @invariant
    def is_mutual(self, a: Id) -> bool:
        return a not in self.partner or self.partner.get(self.partner[a]) == a


@dataclass(frozen=True)
class Note:
    STYLES: ClassVar[dict[str, int]] = {"plain": 0}
    author: Id | None
    readers: frozenset[Id]
    route: tuple[Colour, ...]


class Attic(Machine):
    """It has a sort's values in each kind of place."""

    keeper: Final[Id]
    notes: set[Note]
    shelves: dict[Colour, dict[Id, deque[Id | Colour | int]]]
    stock: Counter[tuple[Id, Colour]]
    piles: list[set[Id]]
    spare: set[Id] | None
    labels: dict[frozenset[frozenset[Id]], str]

    def __init__(self, keeper: Id) -> None:
        self.keeper, self.spare = keeper, None

    @invariant
    def stock_is_listed(self) -> bool:
        return len(self.stock) >= 0


class Tickets(Machine):
    """Its counts outgrow their first shapes, and are left at zero."""

    boss: Final[Id]
    deputy: Final[Id]
    held: Counter[Id]
    line: Annotated[deque[Colour], Explore(0, 2)]

    def __init__(self, boss: Id, deputy: Id) -> None:
        self.boss, self.deputy = boss, deputy

    @assumption
    def the_two_differ(self) -> bool:
        return self.boss != self.deputy

    @action
    def issue(self, colour: Fresh[Colour]) -> None:
        self.line.append(colour)

    @action
    def give(self, pick: Oracle[Id]) -> None:
        require(self.held.total() < 6)
        self.held[pick()] += 3

    @action
    def take(self, holder: Id) -> None:
        require(self.held[holder] > 0 and holder != self.boss)
        self.held[holder] -= 3

    @invariant
    def few_are_listed(self) -> bool:
        return len(self.held) <= len(Id)

    @reachable
    def the_deputy_has_all(self) -> bool:
        return self.held[self.deputy] == 6 and len(self.line) == 2


class Gossip(Node[Id]):
    out: Port[Id, Id]
    has_told: bool = False
    heard: Id | None = None

    @action
    def tell(self, to: Id, about: Id) -> None:
        require(not self.has_told and to != self.me)
        self.has_told = True
        self.out.send(to, about)

    @handler
    def hear(self, source: Id, about: Id) -> None:
        self.heard = about


class BySubject(Lanes[Id, Id, Id]):
    @staticmethod
    def lane(message: Id) -> Id:
        return message


class Village(Network):
    gossips: dict[Id, Gossip]
    wire: BySubject

    @reachable
    def one_hears_of_itself(self, a: Id) -> bool:
        return self.gossips[a].heard == a


class NoisyVillage(Village):
    wire: Lossy[Id, Id]


class Lookup(Machine):
    """If only the first value is listed, each loop below stops before the key that is missing."""

    ready: dict[Id, bool]

    @action
    def enter(self, a: Id) -> None:
        require(not self.ready)
        self.ready[a] = True


class AnyLookup(Lookup):
    @invariant
    def one_is_ready(self) -> bool:
        return not self.ready or any(self.ready[a] for a in Id)


class ReturningLookup(Lookup):
    @action
    def poll(self) -> bool:
        require(self.ready)
        for a in Id:  # noqa: SIM110
            if self.ready[a]:
                return True
        return False


class ListedLookup(Lookup):
    @invariant
    def one_is_ready(self) -> bool:
        flags = [int(a in self.ready) for a in Id]
        return not self.ready or any(1 // flag for flag in flags)


class TalliedLookup(Lookup):
    @invariant
    def one_is_ready(self) -> bool:
        tally = Counter(int(a in self.ready) for a in Id)
        return not self.ready or any(1 // flag for flag in tally)


class ReachableLookup(Lookup):
    @reachable
    def one_is_ready(self, a: Id) -> bool:
        return bool(self.ready) and self.ready[a]


@opaque
def inverse(n: int) -> int:
    return 1 // n


class OpaqueLookup(Lookup):
    @invariant
    def one_is_ready(self) -> bool:
        return not self.ready or any(inverse(1 if a in self.ready else 0) > 0 or a in self.ready for a in Id)


class OpaqueReachableLookup(Lookup):
    @reachable
    def one_is_ready(self, a: Id) -> bool:
        return bool(self.ready) and inverse(1 if a in self.ready else 0) > 0


class LuckyLookup(Machine):
    """A dict's own order is that of its insertions, so the key that would raise is never reached on CPython."""

    ready: dict[Id, int]

    def __init__(self, a: Id, b: Id) -> None:
        require(a != b)
        self.ready = {a: 1, b: 0}
        assert any(1 // flag for flag in self.ready.values())


class Stop(Sort): ...


class Rank(Sort, ordered=True): ...


class Name(Sort): ...


class Alias(Name): ...


@opaque
def is_first(names: tuple[Name, ...]) -> bool:
    return names[0].value == 0


@opaque
def doubled(n: int) -> int:
    return 2 * n


class Signed(Machine):
    ids: set[Id]

    @action
    def add(self, a: Id) -> None:
        self.ids.add(a)

    @invariant
    def the_last_is_left_out(self) -> bool:
        return all(f"{a}" != "Id(2)" for a in self.ids)


class Mixed(Machine):
    ring: Final[Cycle[Stop]]
    ranks: set[Rank]
    names: set[Name]
    aliases: set[Alias]
    ids: set[Id]

    def __init__(self, ring: Cycle[Stop]) -> None:
        self.ring = ring

    @action
    def add(self, rank: Rank, name: Name, alias: Alias, a: Id) -> None:
        require(not self.ids and not is_first((name,)))
        self.ranks.add(rank)
        self.names.add(name)
        self.aliases.add(alias)
        self.ids.add(a)

    @invariant
    def few_are_added(self) -> bool:
        return doubled(len(self.ids)) <= 2
