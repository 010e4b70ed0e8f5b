"""The commands and queries that wait for an extension to write something."""

from collections.abc import Iterable
from typing import Any

from geeg.core.runtime.waiting import Line, Waiter
from geeg.spec.language.containers import Entry


class Watchers:
    def __init__(self) -> None:
        self.lines: dict[int, dict[Any, Line]] = {}
        """By the identity of a container, and then by a key of it, or None for all."""

    async def wait(self, container: Any, key: Any) -> None:
        """It may return early. The call keeps the container alive meanwhile, and so its identity."""
        keys, waiter = self.lines.setdefault(id(container), {}), Waiter()
        line = keys.setdefault(key, Line())
        line[waiter] = None
        try:
            await waiter.sleep()
        finally:
            del line[waiter]
            if not line:
                del keys[key]
            if not keys:
                del self.lines[id(container)]

    def written(self, entries: Iterable[Entry]) -> None:
        for target, key, old in entries:
            if keys := self.lines.get(id(target)):
                for line in (keys.get(None), keys.get(key)):
                    if line:
                        line.wake_all()
            self._replaced(old)

    def _replaced(self, old: Any) -> None:
        """A container that has left the state will not be written again, nor will those inside it."""
        for line in self.lines.get(id(old), {}).values():
            line.wake_all()
        if isinstance(old, dict):
            for inner in old.values():
                self._replaced(inner)

    def wake_all(self) -> None:
        for keys in self.lines.values():
            for line in keys.values():
                line.wake_all()
