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
from geeg.refine.smt import attempts, solvers
from prover.false_claims import FALSE_CLAIMS, UNDECIDED

HEADER = """
from collections import Counter, deque
from dataclasses import dataclass
from enum import Enum
from itertools import chain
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
    monkeypatch.setattr(attempts, "QUICK", 0.2)
    monkeypatch.setattr(attempts, "PATIENT", 0.2)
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
    assert geeg.prove(counter(), cache=False).verdict == "proved"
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


@pytest.mark.parametrize("name", FALSE_CLAIMS)
def test_a_false_claim_fails(name):
    result = geeg.prove(model(FALSE_CLAIMS[name]), bound=2)
    assert result.verdict in FAILING, result.message


@pytest.mark.parametrize(("source", "verdict"), UNDECIDED.values(), ids=UNDECIDED)
def test_what_the_prover_cannot_follow_is_not_proved(source, verdict):
    assert geeg.test(model(source), runs=20).verdict == "violated"
    assert geeg.prove(model(source)).verdict in (verdict, *FAILING)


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
