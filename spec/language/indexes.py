"""Asking which entries of a container satisfy a predicate. That means a comprehension, which an index may answer."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from geeg.spec.language.containers import Entry, WatchedDict, WatchedSet
from geeg.spec.language.journal import Journal
from geeg.spec.language.marks import F
from geeg.spec.language.primitives import confined
from geeg.spec.language.state import ABSENT, is_frozen

K = TypeVar("K")
Predicate = Callable[..., object]

_MOST_STALE = 64
"""An index catches up unasked once it is so many keys behind, so that no question pays for many writes."""


class Index:
    """Answers one predicate quickly, for one container. It is any Python, and is tested and never proved."""

    def add(self, key: Any, item: Any) -> None:
        """The key is new. In a set, the key is the item."""
        raise NotImplementedError

    def remove(self, key: Any, item: Any) -> None:
        """The key was added with this item."""
        raise NotImplementedError

    find: Callable[..., Iterable[Any]]
    """Takes the predicate's other arguments, and gives each key whose item satisfies it, at least once."""


def indexed(index: Callable[[], Index]) -> Callable[[F], F]:
    """Names what makes an empty index for a predicate, whose first parameter is the item."""

    def mark(predicate: F) -> F:
        vars(predicate)["__geeg_index__"] = index
        return predicate

    return mark


def index_of(predicate: Predicate) -> Callable[[], Index] | None:
    return getattr(predicate, "__geeg_index__", None)


def matching(items: Iterable[K], predicate: Predicate, /, *arguments: object) -> set[K]:
    """The items of a set, or keys of a dict, for which `predicate(item, *arguments)` holds."""
    follower = _follower(items, predicate, False)
    return scan(items, predicate, *arguments) if follower is None else follower.find(items, arguments)


def keys_matching(entries: Mapping[K, Any], predicate: Predicate, /, *arguments: object) -> set[K]:
    """The keys of a dict for whose values, which are immutable, `predicate(value, *arguments)` holds."""
    follower = _follower(entries, predicate, True)
    return scan_values(entries, predicate, *arguments) if follower is None else follower.find(entries, arguments)


def scan(items: Iterable[K], predicate: Predicate, *arguments: object) -> set[K]:
    return {item for item in items if predicate(item, *arguments)}


def scan_values(entries: Mapping[K, Any], predicate: Predicate, *arguments: object) -> set[K]:
    return {key for key, value in entries.items() if predicate(value, *arguments)}


class IndexingJournal(Journal):
    """A journal whose containers answer from indexes. It tells each index which keys were written or undone."""

    _is_followed = False
    _told = 0
    """How many of its entries the indexes have heard of."""

    def watched(self, value: Any) -> Any:
        value = super().watched(value)
        if prepare := getattr(value, "prepare_indexes", None):
            with confined("`prepare_indexes`", value, (), guards=True):  # So that a query is a plain method.
                prepare()
        return value

    def undo(self, mark: int = 0) -> None:
        if self._told > mark:
            told = self[mark : self._told]
            super().undo(self._told)
            _tell_all((target, key, _held(target, key)) for target, key, _ in told if _followers(target))
            self._told = mark
        super().undo(mark)

    def commit(self) -> None:
        told, self._told = self._told, 0
        if self._is_followed:
            _tell_all(self[told:])
            for target, key, _ in self:
                for follower in _followers(target):
                    follower.settle(target, key)
        super().commit()

    def catch_up(self) -> None:
        _tell_all(self[self._told :])
        self._told = len(self)


def _tell_all(entries: Iterable[Entry]) -> None:
    for target, key, old in entries:
        for follower in _followers(target):
            follower.stale.setdefault(key, old if isinstance(target, dict) else key if old else ABSENT)


def _held(container: Any, key: Any) -> Any:
    """What a write to this key would record as its old value."""
    return container.get(key, ABSENT) if isinstance(container, dict) else key in container


class _Follower:
    """An index that catches up with its container when it is asked, or is far behind."""

    def __init__(self, index: Index, container: Any, reads_values: bool) -> None:
        self.index, self._reads_values = index, reads_values
        self.stale: dict[Any, Any] = dict.fromkeys(container, ABSENT)
        """The keys that may have changed since, each with what the index has for it."""

    def settle(self, container: Any, key: Any) -> None:
        """After a commit. A key that came and went costs the index nothing."""
        if self.stale.get(key) is ABSENT and key not in container:
            del self.stale[key]
        elif len(self.stale) > _MOST_STALE:
            try:
                self._update(container)
            except Exception:  # The next question builds it again, and meets the error.
                container._followers = {}

    def find(self, container: Any, arguments: tuple[object, ...]) -> set[Any]:
        try:
            if self.stale:
                self._update(container)
            return set(self.index.find(*arguments))
        except BaseException:
            del container._followers  # The index may be half changed.
            raise

    def _update(self, container: Any) -> None:
        stale, self.stale = self.stale, {}
        for key, old in stale.items():
            if self._reads_values:
                new = container.get(key, ABSENT)
                if new is not ABSENT and not is_frozen(new):
                    raise TypeError(f"keys_matching needs immutable values, and not a {type(new).__name__}")
            else:
                old, new = ABSENT if old is ABSENT else key, key if key in container else ABSENT
            if old is not new:
                if old is not ABSENT:
                    self.index.remove(key, old)
                if new is not ABSENT:
                    self.index.add(key, new)


def _followers(container: Any) -> Iterable[_Follower]:
    followers = getattr(container, "_followers", None) if isinstance(container, _FOLLOWED) else None
    return followers.values() if followers else ()


def _follower(container: Any, predicate: Predicate, reads_values: bool) -> _Follower | None:
    journal = getattr(container, "_journal", None)
    if not isinstance(journal, IndexingJournal):
        return None
    if len(journal) > journal._told:
        journal.catch_up()
    try:
        return container._followers[predicate, reads_values]  # type: ignore[no-any-return]
    except (AttributeError, KeyError):
        if (make := index_of(predicate)) is None or not isinstance(container, _FOLLOWED):
            return None
    follower = _Follower(make(), container, reads_values)
    container._followers = {**getattr(container, "_followers", {}), (predicate, reads_values): follower}
    journal._is_followed = True
    return follower


_FOLLOWED = (WatchedSet, WatchedDict)
