"""Machine code stops within a state. Most of these states could not be finished in a day."""

from collections import Counter
from pathlib import Path
from threading import active_count
from typing import Annotated

import pytest
from annotated_types import Interval
from users import python

from geeg import Machine, action, invariant, require
from geeg.refine.engines.compiled_walks import CompiledWalks
from geeg.refine.engines.explore import searched
from geeg.refine.engines.findings import Sightings
from geeg.refine.engines.judge import Judge
from geeg.refine.engines.limits import LimitReached, Limits
from geeg.refine.engines.trails import Trails
from native.searching import explorer
from native.test_compiled_search import lifted

Digit = Annotated[int, Interval(ge=0, le=999)]


def is_rare(a, b, c, d, e, f):
    return (a * b + c * d + e * f) % 1009 * ((a + c + f) % 1013) == 1019  # A prime.


class Calm(Machine):
    is_set: bool = False

    @action
    def rest(self) -> None:
        self.is_set = False

    @invariant
    def is_never_set(self) -> bool:
        return not self.is_set


class Calls(Calm):
    @action
    def guess(self, a: Digit, b: Digit, c: Digit, d: Digit, e: Digit, f: Digit) -> None:
        require(is_rare(a, b, c, d, e, f))
        self.is_set = True


class Claim(Calm):
    @invariant
    def is_common(self, a: Digit, b: Digit, c: Digit, d: Digit, e: Digit, f: Digit) -> bool:
        return not is_rare(a, b, c, d, e, f)


class Loop(Calm):
    """The loop lies deeper than CPython goes before it compiles."""

    ticks: Digit = 0

    @action
    def tick(self) -> None:
        require(self.ticks < 999)
        self.ticks += 1

    @action
    def scan(self) -> None:
        require(self.ticks == 999)
        self.is_set = any(n % 1009 * (n % 1013) == 1019 for n in range(10**15))


class Far(Calm):
    """Machine code finds the call at once, and CPython would have to try all those before it."""

    @action
    def guess(self, a: Digit, b: Digit, c: Digit, d: Digit, e: Digit) -> None:
        require(a == 999)
        assert b + c + d + e > 0


def interrupt_at_work():
    """Ctrl-C, at the third report during one spell of a worker."""
    threads, reports = active_count(), []

    def report(status):
        reports[:] = [*reports, status] if active_count() > threads else []
        if len(reports) == 3:
            raise KeyboardInterrupt

    return Limits(progress=report)


def interrupt_each():
    for cls in (Calls, Claim, Loop):
        with pytest.raises(KeyboardInterrupt):
            searched(*lifted(cls), interrupt_at_work(), deadlock=False, jobs=1, native=True)
    program, scope = lifted(Calls)
    walks = CompiledWalks(program, Judge(program.model, scope), Sightings(program.model), seed=0, deadlock=False)
    with pytest.raises(KeyboardInterrupt):
        walks.run(interrupt_at_work(), 100, 100)
    print(active_count())


def test_ctrl_c_ends_every_worker(monkeypatch):
    """In a process of its own, since nothing could end a worker that ran on."""
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1]))
    done = python("-c", "from native.test_stopping import *; interrupt_each()")
    assert (done.returncode, done.stdout) == (0, "1\n"), done.stderr


def test_the_time_limit_ends_the_search_for_a_call_on_cpython(monkeypatch):
    limits, call_to = Limits(1000), Trails.call_to

    def out_of_time(*arguments):
        limits.deadline = 0
        return call_to(*arguments)

    monkeypatch.setattr(Trails, "call_to", out_of_time)
    result = searched(*lifted(Far), limits, deadlock=False, jobs=1, native=True)
    assert result.verdict == "unknown" and "time limit" in result.message


class Wheel(Machine):
    at: Annotated[int, Interval(ge=0, le=19)] = 0

    @action
    def turn(self, a: Digit, b: Digit, c: Annotated[int, Interval(ge=0, le=9)]) -> None:
        require((a + b + c + self.at) % 1000 == 999)
        self.at = (self.at + a // 999) % 20

    @invariant
    def stays(self) -> bool:
        return self.at < 20


def test_a_state_that_was_left_half_done_is_counted_once():
    (search, sightings), seconds = explorer(*lifted(Wheel), native=True, jobs=1), 0.001
    while not search.exhausted:
        try:
            search.run(Limits(1000).within(seconds))
        except LimitReached:
            seconds *= 1.5
    assert (search.figures(), sightings.firings) == ((20, 19), Counter(turn=20 * 10_000))
