"""One test for each way in which a verifier has said `proved` of something false."""

import json
import os
import signal
import subprocess
import sys
from textwrap import dedent

import pytest
from lift.agreement import load

import geeg
from geeg.refine.engines import induction
from geeg.refine.smt import solvers

HEADER = """
from collections import deque
from dataclasses import dataclass
from enum import Enum
from typing import Annotated, Final

from annotated_types import Interval

from geeg import *

class Item(Sort): ...
"""

COUNTER = """
LIMIT = {limit}

def bumped(n: int) -> int:
    return n + {stride}

class Model(Machine):
    n: int = 0

    {decorator}
    def spoil(self) -> None:
        self.n = 9

    @action
    def bump(self) -> None:
        require(self.n < LIMIT)
        self.n = bumped(self.n)

    @invariant
    def small(self) -> bool:
        return self.n <= 3
"""
SOUND = {"limit": 3, "stride": 1, "decorator": ""}
FAILING = ("not-inductive", "violated")


def model(source):
    return load(HEADER + dedent(source)).Model


def counter(**changes):
    return model(COUNTER.format(**SOUND | changes))


def command(*arguments):
    done = subprocess.run([sys.executable, "-m", "geeg", *map(str, arguments)], capture_output=True, text=True)
    return done.returncode, done.stdout


def tampering(monkeypatch, tamper):
    """Has each goal's query pass through `tamper(worker, line)` on its way to the solver."""
    send = solvers.Worker.send
    monkeypatch.setattr(induction, "_QUICK", 0.2)
    monkeypatch.setattr(induction, "_PATIENT", 0.2)
    monkeypatch.setattr(solvers, "_GRACE", 0.3)

    def tampered(worker, line, seconds, then):
        send(worker, tamper(worker, line) if "(assert" in line else line, min(seconds, 0.2), then)

    monkeypatch.setattr(solvers.Worker, "send", tampered)


@pytest.mark.parametrize(
    "tamper",
    [
        pytest.param(lambda worker, line: os.kill(worker.pid, signal.SIGKILL) or line, id="crashes"),
        pytest.param(lambda worker, line: os.kill(worker.pid, signal.SIGSTOP) or line, id="hangs"),
        pytest.param(lambda worker, line: line.replace("(check-sat)", ""), id="says nothing"),
        pytest.param(lambda worker, line: f"(assert nonsense)(assert false){line}", id="errs, and then says unsat"),
    ],
)
def test_a_solver_that_fails_proves_nothing(tamper, monkeypatch):
    assert geeg.prove(counter()).verdict == "proved"
    tampering(monkeypatch, tamper)
    result = geeg.prove(counter())
    assert result.verdict == "unknown"
    assert "geeg itself failed" not in result.message


def test_a_time_limit_proves_nothing():
    assert geeg.prove(counter(), timeout=1e-6).verdict == "unknown"


@pytest.mark.parametrize("engine", ["prove", "verify"])
def test_a_failure_reaches_the_report_and_the_exit_code(engine, tmp_path):
    (tmp_path / "a.py").write_text(HEADER + COUNTER.format(**SOUND | {"limit": 4}))
    (tmp_path / "b.py").write_text(HEADER + COUNTER.format(**SOUND))
    code, output = command(engine, tmp_path, "--json")
    first, second = (result["verdict"] for result in json.loads(output)["results"])
    assert (code, first in FAILING, second) == (1, True, "proved")
    code, output = command(engine, tmp_path)
    assert (code, output.startswith(f"Model: {first}")) == (1, True)


@pytest.mark.parametrize("change", [{"limit": 4}, {"stride": 2}, {"decorator": "@action"}], ids=str)
def test_a_changed_constant_helper_or_decorator_is_seen(change, tmp_path):
    file = tmp_path / "model.py"
    for settings, verdicts in [({}, ("proved",)), (change, FAILING)] * 2:
        assert geeg.prove(counter(**settings)).verdict in verdicts
        file.write_text(HEADER + COUNTER.format(**SOUND | settings))
        os.utime(file, (0, 0))
        assert json.loads(command("prove", file, "--json")[1])["results"][0]["verdict"] in verdicts


def test_a_constant_that_changes_in_place_is_seen():
    cls = counter()
    assert geeg.prove(cls).verdict == "proved"
    sys.modules[cls.__module__].LIMIT = 4
    assert geeg.prove(cls).verdict in FAILING


FALSE_CLAIMS = {
    "a captured variable": """
        class Model(Machine):
            items: set[Item]

            def has_other(self, item: Item) -> bool:
                return any(x != item for x in self.items)

            @action
            def add(self, item: Item) -> None:
                self.items.add(item)

            @invariant
            def at_most_one(self) -> bool:
                return not any(self.has_other(x) for x in self.items)
        """,
    "one loop's variable in two copies of its result": """
        class Model(Machine):
            edges: set[tuple[Item, Item]]

            def after(self, items: set[Item]) -> set[Item]:
                return {b for a, b in self.edges if a in items}

            @action
            def add(self, a: Item, b: Item) -> None:
                require(a != b)
                self.edges.add((a, b))

            @invariant
            def no_way_back(self, a: Item) -> bool:
                return a not in self.after(self.after({a}))
        """,
    "the state before read as the state after": """
        class Model(Machine):
            items: set[Item]
            was_there: bool = False

            @action
            def add(self, item: Item) -> None:
                require(item not in self.items)
                self.items.add(item)
                self.was_there = item in self.items

            @invariant
            def never(self) -> bool:
                return not self.was_there
        """,
    "the state after read as the state before": """
        class Lamp(Machine):
            lit: bool = False

            @action
            def light(self) -> None:
                self.lit = True

        class Model(Refinement[Lamp, Lamp]):
            @step(Lamp.light)
            def light(self) -> None:
                if self.before.lit:
                    self.abstract.light()

            @view
            def lit(self) -> bool:
                return self.concrete.lit
        """,
    "x // 0 given a value": """
        class Model(Machine):
            @action
            def divide(self, n: int, d: int) -> None:
                assert n // d == n // d
        """,
    "x % 0 given a value": """
        class Model(Machine):
            zero: int = 0

            @invariant
            def trivial(self) -> bool:
                return (1 % self.zero) * 0 == 0
        """,
    "equal hashes taken for equal values": """
        class Model(Machine):
            n: int = -1

            @action
            def lower(self) -> None:
                self.n = -2  # On CPython, hash(-1) == hash(-2).

            @invariant
            def unmoved(self) -> bool:
                return self.n == -1
        """,
    "texts that look alike taken for equal": """
        class Model(Machine):
            text: str = "a b"

            @action
            def spoil(self) -> None:
                self.text = "a_b"

            @invariant
            def unmoved(self) -> bool:
                return self.text in ("a b", ")(assert false)(")
        """,
    "a refinement that drops the steps that fail": """
        class Once(Machine):
            done: bool = False

            @action
            def go(self) -> None:
                require(not self.done)
                self.done = True

        class Often(Machine):
            @action
            def go(self) -> None:
                pass

        class Model(Refinement[Once, Often]): ...
        """,
    "a side's invariant taken on trust": """
        class Spec(Machine):
            n: int = 0

            @action
            def go(self) -> None:
                self.n += 1

            @invariant
            def small(self) -> bool:
                return self.n < 2

        class Model(Refinement[Spec, Spec]): ...
        """,
    "a side that raises taken on trust": """
        class Spec(Machine):
            n: int = 0

            @action
            def go(self) -> None:
                self.n += 1
                assert self.n < 2

            @invariant
            def small(self) -> bool:
                return self.n < 2

        class Model(Refinement[Spec, Spec]): ...
        """,
    "a side's assumption taken on trust": """
        class Any(Machine):
            n: Final[int]

            def __init__(self, n: int) -> None:
                self.n = n

            @action
            def go(self) -> None:
                pass

        class Positive(Any):
            @assumption
            def assumed(self) -> bool:
                return self.n > 0

            @invariant
            def follows(self) -> bool:
                return self.n >= 0

        class Model(Refinement[Positive, Any]): ...
        """,
    "a declared range skipped": """
        class Model(Machine):
            levels: list[Annotated[int, Interval(ge=0, le=1)]]

            @action
            def note(self, level: Annotated[int, Interval(ge=0, le=2)]) -> None:
                self.levels.append(level)
        """,
    "the initial state skipped": """
        class Model(Machine):
            n: int = 1

            @invariant
            def zero(self) -> bool:
                return self.n == 0
        """,
    "an invariant's far argument skipped": """
        class Model(Machine):
            n: int = 300

            @invariant
            def differs(self, other: int, text: str) -> bool:
                return self.n != other or text != "far"
        """,
    "an invariant that raises skipped": """
        class Model(Machine):
            seen: dict[Item, bool]

            @invariant
            def either(self, item: Item) -> bool:
                return self.seen[item] or not self.seen[item]
        """,
    "a result skipped": """
        class Yes(Machine):
            @action
            def ask(self) -> bool:
                return True

        class No(Machine):
            @action
            def ask(self) -> bool:
                return False

        class Model(Refinement[Yes, No]): ...
        """,
    "a false law assumed": """
        @opaque
        def double(n: int) -> int:
            return 2 * n

        @law
        def grows(n: int) -> bool:
            return double(n) >= n

        class Model(Machine):
            @action
            def check(self, n: int) -> None:
                assert double(n) >= n
        """,
    "a search limit used in a proof": """
        class Model(Machine):
            n: Annotated[int, Explore(0, 3)] = 0

            @action
            def bump(self) -> None:
                self.n += 1

            @invariant
            def small(self) -> bool:
                return self.n < 1000
        """,
    "small sizes taken for all": """
        class Model(Machine):
            items: set[Item]

            @action
            def add(self, item: Item) -> None:
                self.items.add(item)

            @invariant
            def few(self) -> bool:
                return len(self.items) <= 5
        """,
}


@pytest.mark.parametrize("name", FALSE_CLAIMS)
def test_a_false_claim_fails(name):
    result = geeg.prove(model(FALSE_CLAIMS[name]), bound=2)
    assert result.verdict in FAILING, result.message


@pytest.mark.parametrize(("n", "d"), [(7, 2), (-7, 2), (7, -2), (-7, -2), (-8, 2), (8, -2)])
def test_division_rounds_as_python_does(n, d):
    source = """
        class Model(Machine):
            @action
            def divide(self, n: int, d: int) -> None:
                require(n == {} and d == {})
                assert (n // d, n % d) == {}
        """
    quotient, remainder = divmod(n, d)
    assert geeg.prove(model(source.format(n, d, (quotient, remainder)))).verdict == "proved"
    assert geeg.prove(model(source.format(n, d, (quotient + 1, remainder - d)))).verdict in FAILING


def test_a_search_tells_states_with_equal_hashes_apart():
    assert geeg.explore(model(FALSE_CLAIMS["equal hashes taken for equal values"])).verdict == "violated"


@pytest.mark.parametrize("name", ["a search limit used in a proof", "small sizes taken for all"])
def test_sampling_and_searching_are_never_reported_as_proof(name):
    cls = model(FALSE_CLAIMS[name])
    assert (geeg.test(cls, runs=5).verdict, geeg.explore(cls).verdict) == ("tested", "exhausted")
    assert geeg.verify(cls, timeout=5).verdict in FAILING


def test_a_goal_too_large_to_refute_is_unknown():
    result = geeg.prove(model(FALSE_CLAIMS["small sizes taken for all"].replace("<= 5", "<= 100")))
    assert result.verdict == "unknown"


@pytest.mark.parametrize("engine", [geeg.prove, geeg.verify, geeg.explore])
def test_a_reachable_is_not_skipped(engine):
    claim = "\n    @reachable\n    def large(self) -> bool:\n        return self.n > 3\n"
    assert engine(model(COUNTER.format(**SOUND) + claim)).verdict == "vacuous"


def test_laws_that_contradict_each_other_are_vacuous():
    source = FALSE_CLAIMS["a false law assumed"].replace("return double(n) >= n", "return double(n) > double(0)")
    assert geeg.prove(model(source)).verdict == "vacuous"


def test_no_search_is_reduced_by_symmetry_so_none_can_lose_a_run():
    source = FALSE_CLAIMS["small sizes taken for all"]
    assert geeg.explore(model(source), sizes={"Item": 4}).states == 2**4
