"""What the runtime asks of a store, and the store that keeps nothing but what is in memory anyway."""

import sqlite3
from collections import deque
from collections.abc import Awaitable, Callable, Iterable, Iterator
from functools import cached_property
from itertools import count
from typing import Any, TypeVar

from geeg.core.runtime.codec import Packed
from geeg.core.runtime.store.cells import Name
from geeg.core.runtime.store.file import KEYS
from geeg.core.runtime.store.keys import Key, Keys
from geeg.spec.language import Journal, Refused
from geeg.spec.language import types as t
from geeg.spec.language.containers import Entry
from geeg.spec.language.state import State

M = TypeVar("M", bound=State)


class Unsaved(Refused):
    """A group of steps could not be written, and has been undone."""


class Store:
    """All that must outlast the process is in named machines and numbered queues."""

    is_durable = False

    def __init__(self) -> None:
        self.numbers: Iterator[int] = count(1)
        """None of them comes twice in the store's life."""

    # Machines

    def machine(self, name: Name, cls: type[M], *arguments: Any) -> M:
        """The one that was stored under a name, or else a new one. Its writes are stored from now on."""
        return cls(*arguments)

    def names(self, kind: str) -> list[Name]:
        """The names with this first part, less that part, of the machines that have yet to be asked for."""
        return []

    def drop(self, name: Name) -> None:
        pass

    # An extension's machine has a journal of its own, and may write what its types do not allow.

    def load(self, name: Name, cls: type[M], journal: Journal) -> M:
        raise LookupError(name)

    def keep(self, name: Name, machine: State) -> None:
        pass

    def check(self, entries: list[Entry]) -> None:
        """Raises `Misfit` unless these writes could be stored."""

    def check_whole(self, machine: State) -> None:
        """Likewise."""

    def note(self, entries: Iterable[Entry]) -> None:
        pass

    def packed(self, value: Any, kind: t.Type) -> Packed:
        """Raises `Misfit` unless it could be stored."""
        return Packed(value)

    # Queues and keys

    def queue(self, number: int, kind: t.Type) -> deque[Any]:
        return deque()

    @cached_property
    def keys(self) -> Keys:
        self._connection = sqlite3.connect(":memory:", isolation_level=None)
        self._connection.executescript(KEYS)
        return Keys(self._connection)

    def add_key(self, key: Key, id: str, now: int) -> None:
        self.keys.add(key, id, now)
        self.keys.save()

    # Groups of steps

    def then(self, done: Callable[[], object] | None, undone: Callable[[Unsaved], object] | None = None) -> None:
        """Call the first when the steps so far are saved, or else the second, latest first, as they are undone."""
        if done:
            done()

    def saved(self) -> Awaitable[None]:
        """Waits until the steps so far are saved. Raises `Unsaved`."""
        return nothing()

    def close(self) -> None:
        if "keys" in vars(self):
            self._connection.close()


async def nothing() -> None:
    pass
