"""A counterexample is saved, fails again while its bug is there, and passes once it is gone."""

import json
import os
import shutil
from pathlib import Path

import pytest
from users import BROKEN, LAMP, WEAK, geeg, results, write

from geeg import ModelError, as_itf, explore, replay, save_trace
from geeg.targets import find

HERE = Path(__file__).parent
RELEASED = sorted(HERE.glob("version_*/*.geeg-trace.json"))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(model, *command):
    write({"model.py": model})
    [result] = results(*command, "model.py", "--traces", "traces")
    [path] = Path("traces").iterdir()
    assert f"saved as {path}" in result["notes"]
    return result, path


def replayed(model):
    write({"model.py": model})
    [result] = results("replay", "traces")
    return result


LAW = """\
from geeg import Machine, action, invariant, law, opaque

@opaque
def double(n: int) -> int:
    return n + 2

@law
def is_even(n: int) -> bool:
    return double(n) % 2 == 0

class Doubling(Machine):
    n: int = 0

    @action
    def go(self) -> None:
        self.n = double(self.n)

    @invariant
    def even(self) -> bool:
        return self.n % 2 == 0
"""
STARTING = WEAK.replace(
    "    n: int = 0\n", "    n: int\n    def __init__(self, n: bool) -> None:\n        self.n = 8 // n\n"
)
CODE_ONLY = WEAK.replace("class", "from geeg import Sort\nclass Seat(Sort): ...\nclass").replace("7", "len(Seat) - 1")
FOREIGN = WEAK.replace("add(self)", "add(self, by: list[float])").replace("+= 2", "= 7 * (len(by) > 1)")
RELEASING = LAMP.replace(
    "    @invariant", "    @action\n    def dim(self) -> None:\n        self.lit.clear()\n\n    @invariant"
)


@pytest.mark.parametrize(
    ("command", "bug", "fix", "why"),
    [
        (["verify"], BROKEN, LAMP, "step 2, light(Room(1)), is not enabled"),
        (["test"], BROKEN, BROKEN.replace("self.lit.add(room)", "self.lit = {room}"), "all 2 steps pass"),
        (["explore", "--deadlock"], LAMP, RELEASING, "pass"),
        (["prove"], WEAK, WEAK.replace("!= 7", "% 2 == 0"), "`never_seven` rules out its first state"),
        (["prove"], LAW, LAW.replace("n + 2", "n * 2"), "the law holds"),
        (["explore"], STARTING, STARTING.replace("8 // n", "8"), "pass"),
        (["explore", "--size", "Seat=5"], CODE_ONLY, CODE_ONLY.replace("- 1", "+ 2"), "all 2 steps pass"),
        (["test"], FOREIGN, FOREIGN.replace("7 *", "6 *"), "pass"),
    ],
    ids=["guard", "effect", "deadlock", "not-inductive", "law", "init", "sort in code", "foreign type"],
)
def test_a_trace_fails_until_the_bug_is_fixed(command, bug, fix, why):
    found, _ = saved(bug, *command)
    again = replayed(bug)
    assert all(again[key] == found[key] for key in ("verdict", "message", "start", "trace", "end"))
    fixed = replayed(fix)
    assert fixed["verdict"] == "tested" and why in fixed["message"]
    assert geeg("replay", "traces")[0] == 0


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("def light", "def lighten", "no longer has the action `light`, which step 1 takes"),
        ("Room", "Hall", "step 1, `light`: the sort Room is not of the type Hall"),
        ("room: Room)", "room: Room, level: int)", "it took (room), and now takes (room, level)"),
        ("def few(self) -> bool:\n        return len(self.lit) <= 1", "def any(self): return True", "invariant `few`"),
        ("Lamp", "Light", "has no machine `Lamp`"),
        ("class Lamp", "class (", "syntax error"),
    ],
)
def test_a_trace_that_no_longer_fits_is_refused(old, new, words):
    saved(BROKEN, "explore")
    result = replayed(BROKEN.replace(old, new))
    assert result["verdict"] == "refused" and words in result["message"] and result["hint"]


def test_a_state_that_no_longer_fits_is_refused():
    saved(WEAK, "prove")
    assert (
        "had the fields (n), and now has (m, n)"
        in replayed(WEAK.replace("    n:", "    m: int = 0\n    n:"))["message"]
    )


def test_a_trace_survives_harmless_changes():
    saved(BROKEN, "explore")
    assert replayed(BROKEN.replace("room: Room)", "room: Room, level: int = 0)"))["verdict"] == "violated"
    assert replayed(BROKEN.replace("def few", "def scarce"))["claim"] == "scarce"
    write({"other.py": BROKEN.replace("Lamp", "Light")})
    assert results("replay", "traces", "--machine", "other.py")[0]["machine"] == "Light"


def test_an_argument_outside_a_narrowed_range_is_no_failure():
    model = "from typing import Literal\n" + WEAK.replace("add(self)", "add(self, by: Literal[6, 7])").replace(
        "+= 2", "= by"
    )
    saved(model, "explore")
    assert "step 1, add(7), has `by` outside its range" in replayed(model.replace("6, 7", "5, 6"))["message"]


def test_a_trace_moves_with_its_project_and_never_replaces_another():
    os.mkdir("old")
    os.chdir("old")
    _, path = saved(BROKEN, "explore")
    for size in (3, 3, 4):
        geeg("explore", "model.py", "--size", f"Room={size}", "--traces", "traces")
    assert len(os.listdir("traces")) == 2
    os.chdir("..")
    shutil.move("old", "new")
    path = Path("new", path)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert replay(path).verdict == "violated"


def test_from_python_on_a_class_with_no_file():
    from geeg import Machine, action

    class Fuse(Machine):
        @action
        def blow(self, hard: bool) -> None:
            assert not hard

    class Mended(Fuse):
        @action
        def blow(self, hard: bool) -> None: ...

    path = save_trace(explore(Fuse), "traces")
    assert [replay(path, cls).verdict for cls in (Fuse, Mended, None)] == ["violated", "tested", "refused"]
    with pytest.raises(ModelError, match="has no counterexample"):
        save_trace(explore(Mended), "traces")


def test_a_counterexample_that_cannot_be_saved_is_still_reported():
    model = "from datetime import date\n" + WEAK.replace("add(self)", "add(self, day: date)").replace("+= 2", "= 7")
    write({"model.py": model})
    [result] = results("test", "model.py", "--traces", "traces")
    assert (result["verdict"], os.listdir("traces")) == ("violated", [])
    assert "not saved for --traces: a date cannot be stored as data" in result["notes"]


def test_a_damaged_trace_is_refused():
    _, path = saved(BROKEN, "explore")
    text, data = path.read_text(), json.loads(path.read_text())
    damaged = [text[:200], "", "[]", "[" * 100_000, text.replace('"value": 1', '"value": "__import__(\'os\')"')]
    damaged += [json.dumps(data | {key: [[]]}) for key in data.keys() - {"message"}]
    damaged += [json.dumps(data | change) for change in ({"seed": None}, {"sizes": {"Room": 0}}, {"kind": "wish"})]
    for text in [*damaged, json.dumps(data | {"version": 2})]:
        path.write_text(text)
        assert (result := replay(path)).verdict == "refused", text
    assert "of version 2" in result.message
    os.mkdir("empty")
    assert [result["verdict"] for result in results("replay", "empty", "nowhere")] == ["refused", "refused"]


@pytest.mark.parametrize("path", RELEASED, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_a_trace_of_each_format_version_still_fails_in_its_own_way(path):
    result = replay(path)
    assert result.verdict in ("violated", "not-inductive") and result.message == json.loads(path.read_text())["message"]


def test_a_networks_step_and_a_refinements_run_come_back():
    text = (HERE.parents[1] / "examples/chang_roberts.py").read_text()
    write({"ring.py": text.replace("@invariant", "@staticmethod").replace("@staticmethod", "@invariant", 1)})
    geeg("new", "pause")
    file = Path("pause/geeg_pause/implementation.py")
    file.write_text(file.read_text().replace("self.now <", "self.now <="))
    options = ["--traces", "traces", "--itf", "itf"]
    found = [*results("explore", "pause", "--bound", "1", *options), *results("prove", "ring.py", *options)]
    assert [result["verdict"] for result in found] == ["violated", "not-inductive"]
    assert sorted(r["python"] for r in results("replay", "traces")) == sorted(r["python"] for r in found)
    assert len(os.listdir("itf")) == 2 and not any("#unserializable" in f.read_text() for f in Path("itf").iterdir())


def test_itf_has_a_form_for_each_type():
    data = as_itf(replay(next(path for path in RELEASED if path.name == "run.geeg-trace.json")))
    first, last = data["states"][0], data["states"][-1]
    assert all(list(state) == ["#meta", *data["vars"]] for state in data["states"])
    assert (first["mbt::actionTaken"], last["mbt::actionTaken"], last["#meta"]["index"]) == ("init", "post", 1)
    one = {"#bigint": "1"}
    letter = {"tag_": "RED", "body": "ff", "to": {"tag": "Room", "value": {"value": "0_OF_ROOM"}}}
    assert last["#meta"]["arguments"] == {"letter": letter, "room": "0_OF_ROOM", "word": "é"}
    assert {name: last[name] for name in data["vars"][:-1]} == {
        "ring": ["0_OF_ROOM"],
        "queue": [letter],
        "counts": {"#map": [["é", one]]},
        "seen": {"#set": [{"#tup": [True, {"#bigint": str(2**70)}]}]},
        "last": {"tag": "NoneType", "value": {}},
        "parts": {"#map": [["0_OF_ROOM", {"marks": [one], "path": []}]]},
    }


def test_itf_keeps_a_value_that_broke_its_range():
    write(
        {
            "m.py": "from typing import Literal\n"
            + BROKEN.replace("set[Room]", "set[Room]\n    log: list[Literal[0, 1] | None]").replace(
                "self.lit.add(room)", "self.log.append(len(self.log) + 1)"
            )
        }
    )
    [found] = find(["m.py"])
    with found.home.entered():
        result = explore(found.cls)
    assert as_itf(result)["states"][-1]["log"][-1] == {"tag": "Int", "value": {"value": {"#bigint": "2"}}}
