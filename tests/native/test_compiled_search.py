"""A search in machine code gives what one on CPython gives, on any number of threads."""

import subprocess
import sys
from pathlib import Path

import pytest
from lift.test_ordinary_models import CORRECT, SOLUTIONS
from models.two_phase import TwoPhase

import geeg
from geeg.proofs.protocol import CoreRefinesChannels
from geeg.refine.engines import compiled, compiled_search, limits
from geeg.refine.engines.explore import searched
from geeg.refine.engines.limits import LimitReached, Limits
from geeg.refine.engines.scope import Scope
from geeg.refine.lift import lift
from geeg.refine.native import choices, jit, storing
from geeg.refine.native.layout import Layout
from geeg.refine.native.operations import Operations
from native import machines
from native.searching import compare_searches, explorer

LINKS = ["Fifo", "LossyFifo", "Unordered", "Lossy", "Duplicating", "Overtaking"]
SLOW = """
import gc, threading, time
from native import machines
from native.test_compiled_search import lifted, searched, Limits
answered = threading.Event()
def slow(n):
    if threading.current_thread() is not threading.main_thread():
        answered.wait()
    return 1
machines.collatz.__code__ = slow.__code__
vars(machines).update(threading=threading, answered=answered)
print(searched(*lifted(machines.Notary), Limits(1), deadlock=False, jobs=2, native=True).verdict)
gc.collect()
answered.set()
time.sleep(0.3)
"""


def lifted(cls, bound=None, **sizes):
    program = lift(cls)
    return program, Scope.of(program.model, sizes, bound, program.sorts, program.literals)


def natively(cls, *, deadlock=False, jobs=2, **sizes):
    return searched(*lifted(cls, **sizes), Limits(100), deadlock=deadlock, jobs=jobs, native=True)


@pytest.mark.parametrize("cls", [*CORRECT, *SOLUTIONS])
def test_everyday_models(cls):
    verdict, _ = compare_searches(*lifted(cls), most=3000)
    assert verdict in (["violated"] if cls in SOLUTIONS else ["exhausted", "cut"])


@pytest.mark.parametrize("name", ["Hoard", "Tally", "Notary", "Relay", "Stray", "Market", *(f"Over{k}" for k in LINKS)])
@pytest.mark.parametrize("effort", list(jit.Effort))
def test_each_feature_at_each_effort(name, effort, monkeypatch):
    monkeypatch.setattr(jit, "effort_for", lambda lines, spent: effort)
    assert compare_searches(*lifted(getattr(machines, name)), deepest=400)[0] == "exhausted"


def test_the_gateways_core():
    assert compare_searches(*lifted(CoreRefinesChannels, Member=1, Id=1, Content=1)) == ("exhausted", 1804)


def test_a_link_that_offers_more_has_more_runs():
    assert geeg.explore(machines.OverOvertaking).firings["hit"] > geeg.explore(machines.OverFifo).firings["hit"]


def test_a_field_that_overflows_is_widened(monkeypatch):
    widenings, widen = [], Layout.widen
    monkeypatch.setattr(Layout, "widen", lambda *given: widenings.append(widen(*given)))
    result = natively(machines.Odometer)
    assert (result.verdict, result.states, result.depth, result.notes) == ("exhausted", 70_001, 70_000, [])
    assert 2 <= len(widenings) <= 6


def test_an_integer_too_large_for_a_word_goes_back_to_cpython():
    result = natively(machines.Doubler)
    assert (result.verdict, result.states) == ("exhausted", 71)
    assert result.notes == ["the search ran on CPython, since an integer needs more than 60 bits"]


def test_an_opaque_function_that_raises_is_a_violation():
    result = natively(machines.Divider)
    assert (result.verdict, result.steps, result.notes) == ("violated", 50, [])
    assert result.counterexample.failure.claim == "ZeroDivisionError"


@pytest.mark.parametrize(
    ("name", "steps", "is_compiled"),
    [
        ("CallsForNothing", 50, True),
        ("RaisesBeforeItsGuard", 51, True),
        ("RaisesAfterItsWitness", 50, True),
        ("GetsAFloat", 51, False),
        ("GetsASubclass", 50, False),
    ],
)
def test_nothing_that_fails_on_cpython_is_compiled_away(name, steps, is_compiled, monkeypatch):
    monkeypatch.setattr(compiled, "_TRIES", 0)
    result, plain = natively(getattr(machines, name)), geeg.explore(getattr(machines, name))
    assert (result.verdict, result.steps, plain.steps, not result.notes) == ("violated", steps, steps, is_compiled)


def test_a_step_to_a_known_state_beyond_the_limits_is_blocked():
    assert compare_searches(*lifted(machines.Outsider)) == ("exhausted", 2)
    assert not geeg.explore(machines.Outsider).complete


def test_a_counter_of_texts_is_read_back():
    assert compare_searches(*lifted(machines.WordCount))[0] == "violated"


def test_a_range_below_zero_under_a_bound(monkeypatch):
    monkeypatch.setattr(compiled, "_TRIES", 0)
    assert compare_searches(*lifted(machines.Cellar, bound=6)) == ("exhausted", 7)


def test_a_parameter_is_drawn_from_its_set(monkeypatch):
    drawn, draw = [], choices._draw
    monkeypatch.setattr(
        choices, "_draw", lambda w, step, *rest: draw(w, step, *rest) and not drawn.append(step.var.name)
    )
    assert compare_searches(*lifted(machines.Journaller, Id=2))[0] == "exhausted"
    assert set(drawn) == {"batch"}


def test_a_lossy_link_can_lose_any_value():
    assert natively(machines.LosesAnything).steps == geeg.explore(machines.LosesAnything).steps == 2


def test_a_worker_that_is_left_in_an_opaque_function_does_no_harm():
    done = subprocess.run([sys.executable, "-c", SLOW], capture_output=True, text=True, cwd=Path(__file__).parents[1])
    assert (done.returncode, done.stdout) == (0, "unknown\n"), done.stderr


def test_running_out_of_fresh_values_is_no_deadlock():
    assert compare_searches(*lifted(machines.Tickets), deadlock=True) == ("exhausted", 16)


@pytest.mark.parametrize("jobs", [1, 2, 7])
@pytest.mark.parametrize(("cls", "claim"), [(machines.Cliff, "wavers"), (machines.Trap, "deadlock")])
def test_a_failing_step_does_not_hide_a_shorter_run(cls, claim, jobs):
    result = natively(cls, deadlock=True, jobs=jobs, Id=5)
    assert (result.steps, result.counterexample.failure.claim, result.notes) == (6, claim, [])


@pytest.mark.parametrize("jobs", [1, 2, 7])
def test_threads_lose_and_repeat_nothing(jobs):
    narrow, wide = natively(TwoPhase, jobs=jobs, Manager=7), natively(machines.OverUnordered, jobs=jobs, Id=5)
    assert (narrow.states, narrow.depth, sum(narrow.firings.values())) == (296_448, 22, 2_744_705)
    assert (wide.verdict, wide.notes) == ("exhausted", [])
    assert wide.states == natively(machines.OverUnordered, jobs=1, Id=5).states > 100_000


def test_a_search_that_is_stopped_often_resumes(monkeypatch):
    (search, sightings), stops = explorer(*lifted(TwoPhase, Manager=7), native=True), 0
    monkeypatch.setattr("geeg.refine.native.crew._LOOK", 0.0005)
    while not search.exhausted:
        try:
            search.run(Limits(100).within(0.002))
        except LimitReached:
            stops += 1
    assert stops > 1 and (search.figures(), sightings.firings.total()) == ((296_448, 22), 2_744_705)


def test_two_phase_takes_one_word():
    search, _ = explorer(*lifted(TwoPhase, Manager=15), native=True)
    search.run(Limits(100), most_steps=2)
    assert search._compiled._crew.shape.width == 15 * 4 + 3


def test_the_memory_limit_gives_unknown_and_the_depth():
    result = geeg.explore(TwoPhase, sizes={"Manager": 12}, memory=100 << 20)
    assert result.verdict == "unknown" and result.states < (100 << 20) // 20
    assert result.message == f"the memory limit of 100 MB was reached, and no run of up to {result.depth} steps fails"


def test_a_containers_memory_limit_counts(tmp_path, monkeypatch):
    (tmp_path / "none").write_text("max\n")
    (tmp_path / "some").write_text(f"{1 << 28}\n")
    monkeypatch.setattr(limits, "CONTAINER_LIMITS", [tmp_path / name for name in ("missing", "none", "some")])
    assert Limits().memory == 1 << 27


def test_the_comparison_catches_a_wrong_operation(monkeypatch):
    monkeypatch.setattr(Operations, "_less", lambda self, op, a, b: a <= b)
    with pytest.raises(AssertionError, match="machine code"):
        compare_searches(*lifted(machines.Tally))


def test_the_comparison_catches_a_field_that_wraps(monkeypatch):
    monkeypatch.setattr(storing.Storer, "_demand", lambda *given: None)
    monkeypatch.setattr(compiled, "_TRIES", 0)
    monkeypatch.setattr(compiled_search, "_CROWD", 1 << 30)
    with pytest.raises(AssertionError, match="machine code"):
        compare_searches(*lifted(machines.Hoard), deepest=50)
