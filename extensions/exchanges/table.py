"""The routing table: its rows, the two questions that are asked of it, and an index that answers each."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import Generic, TypeAlias, TypeVar

from geeg.extensions import Member
from geeg.extensions.exchanges.terms import Binding, Hop, Kind, matches, reaches
from geeg.extensions.exchanges.topics import Trie
from geeg.spec.language import Index, indexed

K = TypeVar("K")


@dataclass(frozen=True, slots=True)
class Rule:
    binding: Binding
    kind: Kind
    """That of the binding's source."""


@dataclass(frozen=True, slots=True)
class Fallback:
    source: str
    alternate: str


Row: TypeAlias = Rule | Fallback


class _Groups(Generic[K]):
    """Rules by a key. It has a trie's methods."""

    def __init__(self) -> None:
        self._groups: dict[K, set[Rule]] = defaultdict(set)

    def __bool__(self) -> bool:
        return bool(self._groups)

    def add(self, key: K, rule: Rule) -> None:
        self._groups[key].add(rule)

    def remove(self, key: K, rule: Rule) -> None:
        self._groups[key].remove(rule)
        if not self._groups[key]:
            del self._groups[key]

    def find(self, key: K) -> Collection[Rule]:
        return self._groups.get(key, ())


class _Fanout(set[Rule]):
    def add(self, key: str, rule: Rule) -> None:  # type: ignore[override]
        super().add(rule)

    def remove(self, key: str, rule: Rule) -> None:  # type: ignore[override]
        super().remove(rule)

    def find(self, key: str) -> Collection[Rule]:
        return self


_Matcher: TypeAlias = _Groups[str] | _Fanout | Trie[Rule]
_MATCHERS: dict[Kind, type[_Matcher]] = {Kind.direct: _Groups, Kind.fanout: _Fanout, Kind.topic: Trie}


class Router(Index):
    """It looks only at the exchanges that a message passes, and at each of those once."""

    def __init__(self) -> None:
        self._matchers: dict[str, dict[Kind, _Matcher]] = defaultdict(dict)
        """An exchange that was deleted and declared again has two kinds for a moment, and so two alternates."""
        self._alternates: dict[str, set[str]] = defaultdict(set)

    def add(self, key: Row, row: Row) -> None:
        if isinstance(row, Fallback):
            return self._alternates[row.source].add(row.alternate)
        matchers = self._matchers[row.binding.source]
        if (matcher := matchers.get(row.kind)) is None:
            matcher = matchers[row.kind] = _MATCHERS[row.kind]()
        matcher.add(row.binding.key, row)

    def remove(self, key: Row, row: Row) -> None:
        if isinstance(row, Fallback):
            self._alternates[row.source].remove(row.alternate)
            if not self._alternates[row.source]:
                del self._alternates[row.source]
            return
        matchers = self._matchers[row.binding.source]
        matchers[row.kind].remove(row.binding.key, row)
        if not matchers[row.kind]:
            del matchers[row.kind]
        if not matchers:
            del self._matchers[row.binding.source]

    def find(self, table: object, exchange: str, key: str) -> list[Rule]:
        found: list[Rule] = []
        reached, waiting = {exchange}, [exchange]
        while waiting:
            source, earlier = waiting.pop(), len(found)
            if source in self._matchers:
                for matcher in self._matchers[source].values():
                    found += matcher.find(key)
            if len(found) > earlier:
                onward = {to for rule in found[earlier:] if isinstance(to := rule.binding.destination, str)}
            else:
                onward = self._alternates.get(source, set())
            if onward:
                waiting += onward - reached
                reached |= onward
        return found


def accepts(rule: Rule, key: str) -> bool:
    return matches(rule.kind, rule.binding.key, key)


def hops_in(table: set[Row], key: str) -> frozenset[Hop]:
    taken = {row.binding for row in table if isinstance(row, Rule) and accepts(row, key)}
    bound = {(each.source, each.destination) for each in taken}
    spilt = {
        (row.source, row.alternate)
        for row in table
        if isinstance(row, Fallback) and all(each.source != row.source for each in taken)
    }
    return frozenset(bound | spilt)


@indexed(Router)
def is_taken(row: Row, table: set[Row], exchange: str, key: str) -> bool:
    """Whether a message takes this binding. `table` is the set that is searched."""
    return isinstance(row, Rule) and accepts(row, key) and reaches(hops_in(table, key), exchange, row.binding.source)


class Ends(Index):
    def __init__(self) -> None:
        self._rules = _Groups[Member | str]()

    def add(self, key: Row, row: Row) -> None:
        if isinstance(row, Rule):
            for end in {row.binding.source, row.binding.destination}:
                self._rules.add(end, row)

    def remove(self, key: Row, row: Row) -> None:
        if isinstance(row, Rule):
            for end in {row.binding.source, row.binding.destination}:
                self._rules.remove(end, row)

    def find(self, end: Member | str) -> Collection[Rule]:
        return self._rules.find(end)


@indexed(Ends)
def touches(row: Row, end: Member | str) -> bool:
    return isinstance(row, Rule) and (row.binding.source == end or row.binding.destination == end)
