"""Several machines at once, each in a process of its own."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from prover.test_solver_processes import HARD, eventually, is_running

import geeg
from geeg.checking import check

MODELS = Path(__file__).parents[1] / "models"

LAMP = """
from geeg import Machine, Sort, action, invariant, opaque, law

def lamp(most):
    class Room(Sort): ...

    class Lamp(Machine):
        lit: int = 0

        @action
        def light(self, room: Room) -> None:
            self.lit = min(self.lit + 1, 3)

        @invariant
        def few(self) -> bool:
            return self.lit <= most

    return Lamp

class Good(lamp(3)): ...
class Bad(lamp(2)): ...
"""

FATAL = """
import os
from geeg import Machine, action, law, opaque

@opaque
def same(n: int) -> int:
    print("last words", flush=True)
    os._exit(0)

@law
def keeps(n: int) -> bool:
    return same(n) == n

class Fatal(Machine):
    @action
    def check(self, n: int) -> None:
        assert same(n) == n
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {"lamp.py": LAMP, "hard.py": HARD, "harder.py": HARD, "fatal.py": FATAL}.items():
        Path(name).write_text(text)


def descendants(pid):
    rows = [line.split() for line in subprocess.check_output(["ps", "-Ao", "pid=,ppid="], text=True).splitlines()]
    return [each for child, parent in rows if int(parent) == pid for each in (int(child), *descendants(int(child)))]


def test_the_results_are_those_of_one_process_and_in_its_order():
    targets = [str(MODELS / "two_phase.py"), "nowhere.py", "lamp.py", str(MODELS / "post.py")]
    alone, together = (list(check("prove", targets, {"jobs": jobs, "cache": False})) for jobs in (1, 3))
    assert {result.verdict for result in alone} >= {"proved", "refused", "not-inductive"}
    assert list(map(geeg.as_text, together)) == list(map(geeg.as_text, alone))


@pytest.mark.parametrize("target", ["lamp.py", str(MODELS / "jugs.py")], ids=["local classes", "named classes"])
def test_a_run_comes_back_in_the_callers_own_classes(target):
    results = list(check("verify", ["lamp.py::Good", target], {"jobs": 2}))
    [bad] = [result for result in results if result.verdict == "violated"]
    machine = bad.cls(*bad.counterexample.run.initial)
    with bad.scope.universe():
        for action, arguments in bad.counterexample.run.calls:
            getattr(machine, action)(*arguments)
        assert not getattr(machine, bad.counterexample.failure.claim)()


def test_a_process_that_ends_proves_nothing_and_stops_no_other():
    command = [sys.executable, "-m", "geeg", "prove", "--jobs", "2", "--json", "fatal.py", "lamp.py"]
    done = subprocess.run(command, capture_output=True, text=True)
    results = json.loads(done.stdout)["results"]
    assert [result["verdict"] for result in results] == ["unknown", "proved", "not-inductive"]
    assert ("ended with code 0" in results[0]["message"], done.stderr) == (True, "last words\n")


@pytest.mark.parametrize(("ending", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 130), (signal.SIGKILL, -9)])
def test_a_signal_leaves_no_process_and_loses_no_result(ending, code):
    Path("harder.py").write_text(MARKED)
    command = [sys.executable, "-m", "geeg", "prove", "--jobs", "2", "hard.py", "lamp.py::Good", "harder.py"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        assert eventually(lambda: os.path.exists("begun"))
        family = descendants(process.pid)
        process.send_signal(ending)
        output, errors = process.communicate(timeout=20)
    assert (process.returncode, "Traceback" in errors) == (code, False)
    assert ending == signal.SIGKILL or "Good: proved" in output
    assert len(family) >= 3 and eventually(lambda: not any(map(is_running, family)))


MARKED = FATAL.replace(
    'print("last words", flush=True)\n    os._exit(0)', 'open("begun", "w").close()\n    while True: pass'
)
