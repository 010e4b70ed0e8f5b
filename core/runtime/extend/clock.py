"""The time that extensions see: whole milliseconds since 1970, which never go back."""

import asyncio
from collections.abc import Callable
from itertools import count
from time import time_ns

Cancel = Callable[[], object]


class Clock:
    """The machine's clock."""

    _latest = 0

    def now(self) -> int:
        if (now := time_ns() // 1_000_000) > self._latest:
            self._latest = now
        return self._latest

    def start_from(self, time: int) -> None:
        """The latest time that a stored gateway has seen."""
        self._latest = max(self._latest, time)

    def call_at(self, due: int, ring: Callable[[], None]) -> Cancel:
        """It may ring early, so that a far date or a change to the machine's clock does no harm."""
        return asyncio.get_running_loop().call_later(min(max(due - self.now(), 0), 60_000) / 1000, ring).cancel


class ManualClock(Clock):
    """A clock for tests, which moves only when it is told to."""

    def __init__(self, now: int = 0) -> None:
        self._latest, self._serial = now, count()
        self._alarms: dict[tuple[int, int], Callable[[], None]] = {}

    def now(self) -> int:
        return self._latest

    def call_at(self, due: int, ring: Callable[[], None]) -> Cancel:
        self._alarms[key := (due, next(self._serial))] = ring
        if due <= self._latest:
            asyncio.get_running_loop().call_soon(lambda: self._alarms.pop(key, lambda: None)())
        return lambda: self._alarms.pop(key, None)

    def advance(self, milliseconds: int) -> None:
        """Each timer and deadline on the way has its turn, at its own time."""
        if type(milliseconds) is not int or milliseconds < 0:
            raise ValueError(f"time advances by a whole number of milliseconds, not by {milliseconds!r}")
        end = self._latest + milliseconds
        while self._alarms and (key := min(self._alarms))[0] <= end:
            self._latest = max(self._latest, key[0])
            self._alarms.pop(key)()
        self._latest = end


class Alarm:
    """It rings at the earliest time for which it has been set since it last rang."""

    def __init__(self, clock: Clock, ring: Callable[[], None]) -> None:
        self._clock, self._ring = clock, ring
        self._due: int | None = None

    def set(self, due: int) -> None:
        if self._due is None or due < self._due:
            self.cancel()
            self._due, self._cancel = due, self._clock.call_at(due, self._go_off)

    def cancel(self) -> None:
        if self._due is not None:
            self._due = None
            self._cancel()

    def _go_off(self) -> None:
        self._due = None
        self._ring()
