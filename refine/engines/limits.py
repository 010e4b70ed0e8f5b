"""How long an engine may run, how much it may hold, and whom it tells of its progress."""

import os
import resource
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from math import inf
from time import monotonic

WIDEST = 4096
"""The most bits in an integer of a state from which an engine goes on."""

CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


sharers: Callable[[], int] = lambda: 1  # noqa: E731
"""How many engines are now sharing the cores and the memory, each in a process of its own."""


class LimitReached(BaseException):
    """The engine must stop without an answer. A model's own `except Exception` cannot swallow it."""


class MemoryReached(LimitReached):
    """The limit is that on memory."""


class Limits:
    """`timeout` counts seconds from now. `memory` is how many more bytes it may take: by default, half of all."""

    def __init__(
        self, timeout: float | None = None, progress: Callable[[str], None] | None = None, memory: int | None = None
    ) -> None:
        self.timeout, self.progress = timeout, progress
        self.deadline = inf if timeout is None else monotonic() + timeout
        self._memory, self._sharers = memory, sharers()
        self._peak = _peak_memory()
        self._whole: Limits | None = None

    @cached_property
    def memory(self) -> int:
        return self._memory or _all_memory() // (2 * self._sharers)

    @property
    def remaining(self) -> float:
        """Seconds until the deadline; infinite if there is none."""
        return max(0.0, self.deadline - monotonic())

    @property
    def reached(self) -> bool:
        """Whether time or memory has run out."""
        return not self.remaining or 0 < _peak_memory() - self._peak > self.memory

    @property
    def whole(self) -> "Limits":
        """The limits of which these are a part, for work that cannot be done in parts."""
        return self._whole or self

    @property
    def no_memory(self) -> MemoryReached:
        return MemoryReached(f"the memory limit of {self.memory >> 20:,} MB was reached")

    def within(self, seconds: float) -> "Limits":
        """The limits for one part of the work, which ends no later than the whole."""
        part = Limits(min(seconds, self.remaining), self.progress, self._memory)
        part._peak, part._sharers, part._whole = self._peak, self._sharers, self
        return part

    def check(self, status: str = "") -> None:
        """Report progress, and raise `LimitReached` if time or memory has run out."""
        if status and self.progress is not None:
            self.progress(status)
        if self.reached:
            if self.remaining:
                raise self.no_memory
            raise LimitReached(f"the time limit of {self.timeout:.3g} s was reached")


def status_of(states: int, rate: float, depth: int) -> str:
    """How a search is getting on."""
    return f"{states:,} states, {rate:,.0f} a second, depth {depth}, {megabytes():,} MB"


def megabytes() -> int:
    return _peak_memory() >> 20


def cores(jobs: int | None) -> int:
    """This engine's share of that many, or else of all."""
    every = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return max(1, (jobs or every) // sharers())


def _all_memory() -> int:
    """The machine's, or a container's share of it."""
    sizes = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for path in CONTAINER_LIMITS:
        with suppress(OSError, ValueError), open(path) as file:
            sizes.append(int(file.read()))
    return min(sizes)


def _peak_memory() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
