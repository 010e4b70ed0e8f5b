"""A search with symmetry keeps one state of each class, and gives the verdict of one without."""

from pathlib import Path

import pytest
from generated import mining
from generated.reducing import check_reduced
from models.two_phase import TwoPhase
from native.searching import explorer
from native.test_compiled_search import lifted
from users import geeg as command
from users import results

import geeg
from geeg import action, invariant, require
from geeg.refine.engines import compiled, compiled_search
from geeg.refine.engines.explore import searched
from geeg.refine.engines.limits import Limits
from geeg.refine.engines.symmetry import Symmetry
from geeg.refine.ir.races import Races
from symmetry import machines
from symmetry.brute import compare_reduced
from symmetry.machines import Id


def reduced(cls, *, native=True, jobs=2, **sizes):
    return searched(*lifted(cls, **sizes), Limits(100), deadlock=False, jobs=jobs, native=native, symmetry=True)


@pytest.mark.parametrize(
    ("cls", "sizes", "count"),
    [
        (TwoPhase, {"Manager": 20}, 54_922),
        (machines.Graph, {"Id": 7}, 1044),  # The graphs on 7 vertices.
        (machines.Shuffle, {"Id": 12}, 77),  # The partitions of 12.
        (machines.Pairs, {"Id": 20}, 11),
    ],
)
def test_known_numbers_of_classes(cls, sizes, count):
    result = reduced(cls, **sizes)
    assert (result.verdict, result.states, result.classes, result.notes) == ("exhausted", count, count, [])


def test_the_count_survives_widening_and_threads(monkeypatch):
    monkeypatch.setattr(compiled, "_TRIES", 0)
    monkeypatch.setattr(compiled_search, "_CROWD", 2)
    assert compare_reduced(*lifted(machines.Tickets))[0] == "exhausted"


@pytest.mark.parametrize("cls", [machines.Village, machines.NoisyVillage])
def test_networks(cls):
    verdict, count = compare_reduced(*lifted(cls), most=300)
    assert verdict == "cut" and count > 50


def test_generated_models_keep_their_verdicts():
    reports = {seed: check_reduced(mining.generate(seed), seed) for seed in range(14)}
    assert {seed: report.disagreement for seed, report in reports.items() if report.disagreement} == {}
    assert {report.verdict for report in reports.values()} >= {"exhausted", "violated"}


class Crowded(machines.Pairs):
    @invariant
    def someone_is_single(self) -> bool:
        return len(self.partner) < len(Id)


class Divorces(machines.Pairs):
    @action
    def leave(self, a: Id, b: Id) -> None:
        require(len(self.partner) == 6 and a in self.partner)
        del self.partner[self.partner.pop(a)], self.partner[b]


@pytest.mark.parametrize("native", [False, True])
@pytest.mark.parametrize(("cls", "steps"), [(Crowded, 4), (Divorces, 4)])
def test_a_counterexample_is_a_shortest_real_run(cls, steps, native):
    result = reduced(cls, native=native, Id=8)
    assert (result.verdict, result.steps, result.shortest, result.notes) == ("violated", steps, True, [])


RACY = [
    machines.AnyLookup,
    machines.ReturningLookup,
    machines.ListedLookup,
    machines.TalliedLookup,
    machines.ReachableLookup,
]


@pytest.mark.parametrize("native", [False, True])
@pytest.mark.parametrize("cls", RACY)
def test_code_that_raises_in_only_some_orders_is_caught(cls, native):
    result, plain = reduced(cls, native=native), geeg.explore(cls)
    assert (result.verdict, result.steps) == (plain.verdict, plain.steps) and plain.verdict == "violated"


@pytest.mark.parametrize("cls", RACY)
def test_it_would_be_missed_if_races_were_ignored(cls, monkeypatch):
    monkeypatch.setattr(Races, "__bool__", lambda self: False)
    assert reduced(cls, native=False).verdict == "exhausted"


@pytest.mark.parametrize("cls", [machines.OpaqueLookup, machines.OpaqueReachableLookup])
def test_an_opaque_function_can_raise_in_a_model_that_is_proved(cls):
    assert geeg.prove(cls, jobs=1).verdict == "proved"
    result = geeg.verify(cls, jobs=1)
    assert (result.verdict, result.steps) == ("violated", 1)


def test_symmetry_is_given_up_if_only_another_order_raises():
    result = reduced(machines.LuckyLookup)
    assert (result.verdict, result.states, result.classes) == ("unknown", 6, None)
    assert (result.reduced, result.unreduced) == ([], {"Id": "the order of its values can decide whether code raises"})


def test_the_report_says_why_a_sort_is_left_alone():
    [result] = results("explore", f"{machines.__file__}::Mixed", "--symmetry")
    assert (result["states"], result["reduced"]) == (2 * (1 + 3 * 2), ["Alias", "Id"])
    assert result["unreduced"] == {
        "Name": "the opaque `is_first` takes or gives it",
        "Rank": "it is ordered",
        "Stop": "a Cycle goes through it",
    }


def test_an_f_string_tells_values_apart():
    result = geeg.explore(machines.Signed, symmetry=True)
    assert (result.verdict, result.unreduced) == ("violated", {"Id": "an f-string shows it"})


def test_too_many_values_are_left_alone():
    result = geeg.explore(machines.AnyLookup, sizes={Id: 257}, symmetry=True)
    assert (result.classes, result.unreduced) == (None, {"Id": "at most 256 values are renamed"})


@pytest.mark.parametrize(
    ("options", "searched"),
    [([], "288 states in 80 classes"), (["--symmetry"], "80 states"), (["--no-symmetry"], "288 states")],
)
def test_verify_counts_classes_as_states_only_if_asked(options, searched):
    code, report = command("verify", f"{Path(__file__).parents[1]}/models/two_phase.py::TwoPhase", "--jobs=1", *options)
    assert code == 0 and f"searched: {searched} to depth 10\n" in report


def test_a_sample_has_no_symmetry():
    result = geeg.explore(TwoPhase, sample=True, symmetry=True)
    assert (result.verdict, result.hint) == ("refused", "Leave out --sample or --symmetry.")


@pytest.mark.parametrize("native", [False, True])
def test_the_classes_of_permutations_add_up_to_all_of_them(native):
    program, scope = lifted(machines.Shuffle, Id=7)
    search, _ = explorer(program, scope, native=native, symmetry=Symmetry(program, scope))
    assert search.run(Limits(100)) is None
    assert (search.figures()[0], search.unreduced(Limits())) == (15, 5040)
