"""How calls wait. A call waits before it does anything, so one that is cancelled has done nothing."""

import asyncio
from collections import OrderedDict
from collections.abc import Callable
from itertools import islice
from typing import TypeAlias

BURST = 256
"""How many calls may finish without waiting before other tasks get their turn."""


class Waiter:
    """One call, which may stand in several lines at once. Whoever wakes it promises nothing: it looks again."""

    __slots__ = ("_alarm", "asleep")

    def __init__(self) -> None:
        self.asleep = False

    def sleep(self) -> asyncio.Future[None]:
        self.asleep = True
        self._alarm: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        return self._alarm

    def wake(self) -> None:
        if self.asleep:
            self.asleep = False
            if not self._alarm.cancelled():
                self._alarm.set_result(None)


class Line(OrderedDict[Waiter, None]):
    """Calls that wait for the same thing, oldest first. Each wakes the next as it leaves, so waking one is enough."""

    _stride = 1
    """How many to wake at once. It doubles while they all get through, so a long line needs few turns of the loop."""

    def first(self) -> Waiter:
        return next(iter(self))

    def wake_first(self) -> None:
        if self:
            self._stride = 1
            self.first().wake()

    def wake_all(self) -> None:
        for waiter in self:
            waiter.wake()

    def stall(self) -> None:
        """The first cannot go yet."""
        self._stride = 1

    def leave(self, waiter: Waiter) -> None:
        del self[waiter]
        if self and self.first().asleep:
            for other in islice(self, self._stride):
                other.wake()
            self._stride = min(2 * self._stride, BURST)


Obstacle: TypeAlias = Callable[[bool], Line | None]
"""The line that a call must stand in, if any, given whether it has stood in one already."""


class Pace:
    """Keeps a loop of calls that never have to wait from starving other tasks."""

    def __init__(self) -> None:
        self._left = BURST

    def due(self) -> bool:
        self._left -= 1
        return self._left < 0

    async def pause(self) -> None:
        """Every call pauses until the first is back, so calls that were started together keep their order."""
        await asyncio.sleep(0)
        self._left = BURST
