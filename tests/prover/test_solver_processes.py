"""However a proof ends, it leaves no solver behind; and one that cannot be decided says why."""

import os
import signal
import subprocess
import sys
import time

import pytest
from lift.agreement import load

import geeg
from geeg.refine.smt import attempts

HARD = """
from geeg import Machine, action, require

class Cubes(Machine):
    @action
    def check(self, x: int, y: int, z: int) -> None:
        require(x > 0 and y > 0 and z > 0)
        assert x**3 + y**3 != z**3
"""

ENDLESS = """
from typing import Final

from geeg import Machine, Sort, action, assumption

class Rank(Sort, ordered=True): ...

class Ladder(Machine):
    rungs: Final[set[Rank]]

    def __init__(self, rungs: set[Rank]) -> None:
        self.rungs = rungs

    @assumption
    def has_no_top(self) -> bool:
        return all(any(higher > rung for higher in self.rungs) for rung in self.rungs)

    @action
    def check(self) -> None:
        assert not self.rungs  # True only because a sort is finite, which the solver cannot use.
"""


def children(pid):
    table = subprocess.run(["ps", "-Aww", "-o", "pid=,ppid=,args="], capture_output=True, text=True, check=True).stdout
    rows = (line.split(None, 2) for line in table.splitlines())
    return [int(row[0]) for row in rows if int(row[1]) == pid and "worker.py" in row[2]]


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")


def eventually(condition):
    deadline = time.monotonic() + 20
    while not (value := condition()) and time.monotonic() < deadline:
        time.sleep(0.05)
    return value


def test_a_time_limit_leaves_no_worker():
    before, seen = children(os.getpid()), set()
    result = geeg.prove(load(HARD).Cubes, timeout=1, progress=lambda status: seen.update(children(os.getpid())))
    assert (result.verdict, "time limit" in result.message) == ("unknown", True)
    assert seen - set(before)
    assert children(os.getpid()) == before


@pytest.mark.parametrize(("ending", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 130), (signal.SIGKILL, -9)])
def test_a_signal_leaves_no_worker(ending, code, tmp_path):
    (tmp_path / "hard.py").write_text(HARD)
    command = [sys.executable, "-m", "geeg", "prove", str(tmp_path / "hard.py")]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        assert eventually(lambda: children(process.pid))
        time.sleep(1)
        workers = children(process.pid)
        process.send_signal(ending)
        _, errors = process.communicate(timeout=20)
    assert (process.returncode, "Traceback" in errors) == (code, False)
    assert workers and eventually(lambda: not any(map(is_running, workers)))


@pytest.mark.parametrize(
    ("source", "name", "said"),
    [(ENDLESS, "Ladder", "for each Rank there is a Rank, by `has_no_top`"), (HARD, "Cubes", "multiplies variables")],
    ids=["a cycle of sorts", "arithmetic"],
)
def test_an_undecided_goal_names_its_cause(source, name, said, monkeypatch):
    monkeypatch.setattr(attempts, "QUICK", 0.3)
    monkeypatch.setattr(attempts, "PATIENT", 0.3)
    monkeypatch.setattr("geeg.refine.engines.induction.SIZES", ((1, 1), (2, 2)))
    monkeypatch.setattr("geeg.refine.smt.finite._SEARCH", 0.3)
    result = geeg.prove(getattr(load(source), name))
    assert result.verdict == "unknown"
    assert any(said in note and " at <model_" in note for note in result.notes), geeg.as_text(result)
