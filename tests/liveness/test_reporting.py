"""What each engine says of progress claims, and how a loop is shown, saved and replayed."""

import json
from importlib.resources import files
from inspect import getsource
from xml.etree import ElementTree

import jsonschema
import pytest
from alternating_bit import Sender
from fair_alternating_bit import FairAlternatingBit
from fair_lock import Client, FairLock
from users import python, results, write

import geeg
from geeg import Machine, Weak, action, eventually, invariant
from geeg.refine.engines import lassos, liveness, starts
from geeg.refine.engines.explorer import Explorer
from geeg.refine.engines.limits import LimitReached
from geeg.report import as_document


class Starves(FairLock):
    fairness = Weak(FairLock.grant, FairLock.release)


class Stops(FairLock):
    fairness = ()


class LosesAll(FairAlternatingBit):
    fairness = Weak(Sender.transmit, "frames", "acks")


class Switch(Machine):
    is_on: bool = False

    @action
    def press(self) -> None:
        self.is_on = True

    fairness = Weak(press)

    @eventually
    def comes_on(self) -> bool:
        return self.is_on


@pytest.fixture(scope="module", params=[Starves, Stops, LosesAll])
def broken(request):
    return geeg.explore(request.param)


def strengths(result):
    return result.verdict, result.safety, *result.progress.values()


def test_the_verdict_is_the_weaker():
    assert strengths(geeg.verify(FairLock, jobs=1)) == ("exhausted", "proved", "exhausted")
    assert strengths(geeg.verify(Starves, jobs=1, timeout=600)) == ("violated", "proved", "violated")
    assert strengths(geeg.verify(Switch, jobs=1)) == ("proved", "proved", "proved")
    assert strengths(geeg.explore(Switch)) == ("exhausted", "exhausted", "exhausted")


def test_no_engine_passes_what_it_has_not_checked():
    for _ in ("cold", "cached"):
        assert strengths(geeg.prove(Starves, jobs=1)) == ("unknown", "proved", "unknown")
    assert strengths(geeg.test(Starves, runs=3)) == ("unknown", "tested", "unknown")
    assert strengths(geeg.explore(Starves, sample=True, runs=3)) == ("unknown", "tested", "unknown")
    with pytest.raises(geeg.ModelError, match="random runs cannot check"):
        geeg.state_machine(Starves)


def test_an_engine_that_runs_within_another_passes_no_other_machine(monkeypatch):
    found, lasso = [], liveness.lasso
    monkeypatch.setattr(liveness, "lasso", lambda *given: found.append(geeg.test(Starves, runs=1)) or lasso(*given))
    assert geeg.explore(Switch).verdict == "exhausted"
    assert list(map(strengths, found)) == [("unknown", "tested", "unknown")]


QUOTA = """
from geeg import eventually, invariant
from geeg.extensions import Extension, Message

class Used(Extension):
    is_used: bool = False

    def distributed(self, message: Message) -> None:
        self.is_used = True

    @invariant
    def is_a_flag(self) -> bool:
        return self.is_used in (False, True)

class Stuck(Used):
    @eventually
    def is_spent(self) -> bool:
        return self.is_used

class Undecided(Used):
    @eventually
    def is_new(self) -> bool:
        return not self.is_used
"""


def test_the_manifest_leaves_out_what_may_not_progress(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write({"used_once.py": QUOTA})
    sizes = [f"--size={sort}=1" for sort in ("Headers", "Id", "Member")]
    found = results("verify", "used_once.py", *sizes, "--jobs=1", "--manifest=proved.json")
    assert [(each["verdict"], each["safety"]) for each in found[1:]] == [("violated", "proved"), ("unknown", "proved")]
    assert [entry["name"] for entry in json.loads((tmp_path / "proved.json").read_text())["extensions"]] == ["Used"]


def test_pytest_checks_progress(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    stops = "class Stops(Switch):\n    fairness = []\n"
    write({"switch_proof.py": f"from geeg import Machine, Weak, action, eventually\n{getsource(Switch)}{stops}"})
    out = python("-m", "pytest", "-q", "-rA", "-p", "no:anyio", "-p", "no:hypothesispytest").stdout
    assert "PASSED switch_proof.py::Switch" in out and "FAILED switch_proof.py::Stops" in out
    assert "progress: comes_on violated" in out


def test_symmetry_never_applies_to_progress():
    result = geeg.explore(Starves, symmetry=True)
    assert (result.verdict, result.states, result.steps) == ("violated", 7, 4)
    assert geeg.explore(FairLock, symmetry=True).verdict == "exhausted"


def test_the_states_of_progress_are_not_reported_with_the_classes_of_a_search_that_was_cut_short(monkeypatch):
    whole = geeg.verify(FairLock)
    monkeypatch.setattr(Explorer, "unreduced", lambda self, limits: None)
    cut = geeg.verify(FairLock)
    assert whole.classes < whole.states == cut.states and cut.classes is None


def test_a_wrong_option_still_raises():
    with pytest.raises(TypeError):
        geeg.verify(FairLock, size=2)


def test_a_failure_of_safety_comes_first():
    class Unsafe(Starves):
        @invariant
        def nobody_holds(self) -> bool:
            return not self.holders

    assert strengths(geeg.explore(Unsafe)) == ("violated", "violated", "unknown")


def test_a_limit_leaves_progress_unknown(monkeypatch):
    def stop(*given):
        raise LimitReached("time ran out")

    monkeypatch.setattr(liveness, "lasso", stop)
    assert strengths(geeg.explore(Starves)) == ("unknown", "exhausted", "unknown")
    monkeypatch.setattr(starts, "widened", stop)
    assert strengths(geeg.verify(Starves, jobs=1)) == ("unknown", "proved", "unknown")


def test_a_loop_that_is_unfair_on_the_python_classes_is_not_reported(monkeypatch):
    monkeypatch.setattr(lassos, "_loop", lambda *given: [])
    result = geeg.explore(Starves)
    assert result.verdict == "unknown" and "grant(Client(0)) is weakly fair, and the loop never" in result.message


def test_the_json_follows_the_schema(broken):
    document = json.loads(as_document([broken], 1))
    jsonschema.validate(document, json.loads(files("geeg").joinpath("report.schema.json").read_text()))
    [entry], loop = document["results"], broken.counterexample.loop
    assert (entry["loop"], entry["safety"]) == ({"start": loop.start, "fairness": list(loop.fairness)}, "exhausted")


def pasted(result, **replaced):
    names = {}
    exec(result.counterexample.python.replace(f"from {__name__} import", "#"), names)
    names.update(globals() | replaced)
    return next(value for name, value in names.items() if name.startswith("test_") and name not in globals())


def test_the_pasted_test_fails(broken):
    with pytest.raises(AssertionError):
        pasted(broken)()


def test_the_pasted_test_passes_once_the_loop_is_unfair():
    pasted(geeg.explore(Starves), Starves=FairLock)()


def test_a_saved_trace_fails_until_the_loop_is_unfair(broken, tmp_path):
    path = geeg.save_trace(broken, tmp_path)
    again, mended = (geeg.replay(path, cls) for cls in (broken.cls, broken.cls.__base__))
    assert (again.verdict, again.counterexample.loop) == ("violated", broken.counterexample.loop)
    assert mended.verdict == "tested" and "is strongly fair, and the loop never takes it" in mended.message


@pytest.mark.parametrize(
    ("edit", "verdict", "said"),
    [
        (lambda data: data["loop"].update(start=2), "tested", "does not lead back"),
        (lambda data: data["loop"]["arguments"]["client"].update(value=1), "tested", "holds of it"),
        (lambda data: data["loop"]["arguments"]["client"].update(value=7), "refused", "outside its sizes, Client=3"),
        (lambda data: data["loop"].update(start=9), "refused", "`loop` is missing or damaged"),
        (lambda data: data.pop("loop"), "refused", "`loop` is missing or damaged"),
        (lambda data: data.update(claim="other"), "refused", "no longer has the progress claim"),
    ],
)
def test_an_edited_trace(edit, verdict, said, tmp_path):
    path = geeg.save_trace(geeg.explore(Starves), tmp_path)
    edit(data := json.loads(path.read_text()))
    path.write_text(json.dumps(data))
    result = geeg.replay(path, Starves)
    assert result.verdict == verdict and said in result.message


def test_itf_says_where_the_loop_starts(broken):
    trace = geeg.as_itf(broken)
    first, last = ({k: v for k, v in trace["states"][at].items() if k.isidentifier()} for at in (trace["loop"], -1))
    assert first == last and trace["loop"] == broken.counterexample.loop.start


def test_a_loop_is_drawn(broken):
    drawing, page = ElementTree.fromstring(geeg.as_svg(broken)), geeg.as_html([broken])
    assert any(group.get("class") == "arrow bad" for group in drawing)
    assert page.count("↻") == broken.steps - broken.counterexample.loop.start
    assert "✗" not in page and all(line.partition("(")[0] in page for line in broken.counterexample.loop.fairness)


def test_the_stepper_takes_a_loop():
    stepper = geeg.Stepper(geeg.explore(Starves))
    assert (stepper.position, stepper.state.waiting) == (4, {Client(0)})
