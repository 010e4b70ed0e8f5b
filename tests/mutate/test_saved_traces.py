"""A trace in `also_checked_by` is replayed on every mutant."""

import json
from pathlib import Path

import pytest
from users import LAMP, WEAK, geeg, results, write

SAFE = """\
from geeg import Machine, action, invariant, opaque, require

@opaque
def is_the_code(number: int) -> bool:
    return str(number)[::-1] == "27315"

class Safe(Machine):
    is_armed: bool = True
    is_open: bool = False

    @action
    def dial(self, number: int) -> None:
        require(is_the_code(number))
        self.is_armed = False
        self.is_open = True

    @invariant
    def no_alarm(self) -> bool:
        return not (self.is_armed and self.is_open)
"""
SHIFT = """\
from typing import Annotated
from annotated_types import Interval
from geeg import Machine, action, invariant, leads_to, require

class Shift(Machine):
    done: int = 0

    @action
    def work(self) -> None:
        require(self.done < 2)
        self.done += 1

    @invariant
    def counts_up(self) -> bool:
        return self.done >= 0
"""
REACHES = """
    @leads_to
    def reaches(self, goal: Annotated[int, Interval(ge=0, le=0)]) -> tuple[bool, bool]:
        return self.done == 2, goal <= self.done
"""
MUTANT = "drop self.is_armed = False"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(text, *command):
    write({"models/old.py": text})
    geeg(*command, "models/old.py", "--traces", "models/saved runs")
    [path] = Path("models/saved runs").iterdir()
    return path


def mutated(text, *paths, only=MUTANT, options=()):
    names = tuple(str(Path(path).relative_to("models")) for path in paths)
    write({"models/model.py": f"{text}\n    also_checked_by = {names!r}\n"})
    [result] = results("mutate", "models/model.py", "--jobs", "1", "--only", only, "--patience", "1", *options)
    return result


def test_it_catches_a_bug_that_no_search_finds():
    old = SAFE.replace("        self.is_armed = False\n", "").replace("27315", "1")
    path = saved(old, "explore")
    data = json.loads(path.read_text())
    data["calls"][0]["arguments"]["number"] = 51372
    path.write_text(json.dumps(data))
    assert mutated(SAFE)["verdict"] == "unknown"
    [caught] = mutated(SAFE, path)["caught"]
    assert caught["run"] == ["Safe()", "dial(51372)"]


def test_one_that_the_mutant_passes_catches_nothing():
    path = saved(LAMP.replace("< 1", "< 2"), "explore")
    assert mutated(LAMP, path, only="drop self.lit.add")["verdict"] == "vacuous"


def test_one_that_is_missing_or_stale_is_refused_at_the_class():
    stale = saved(LAMP.replace("< 1", "< 2").replace("def light", "def switch"), "explore")
    for path, words in [(stale, "no longer has the action `switch`"), ("models/no.geeg-trace.json", "cannot be read")]:
        result = mutated(LAMP, path, only="drop")
        assert result["verdict"] == "refused" and words in result["message"] and Path(path).name in result["message"]
        assert result["place"]["line"] == 5


def test_a_step_from_a_state_that_may_be_unreachable_is_refused():
    path = saved(WEAK, "prove")
    result = mutated(WEAK.replace("!= 7", ">= 0"), path, only="drop")
    assert result["verdict"] == "refused" and "not a run from an initial state" in result["message"]


def test_one_that_fails_with_no_bug_seeded_is_refused():
    result = mutated(SHIFT, saved(SHIFT, "explore", "--deadlock"), only="1 -> 2")
    assert result["verdict"] == "refused" and "it fails with no bug seeded: deadlock" in result["message"]


def test_that_of_a_deadlock_counts_only_where_a_deadlock_is_a_violation():
    path = saved(SHIFT.replace("< 2", "< 1"), "explore", "--deadlock")
    assert len(mutated(SHIFT, path, only="1 -> 2")["survivors"]) == 1
    endless = f"{SHIFT}\n    @action\n    def rest(self) -> None:\n        require(self.done == 2)\n"
    [caught] = mutated(endless, path, only="2 -> self.done >= 2", options=["--deadlock"])["caught"]
    assert caught["detail"] == "deadlock: no action is enabled"


def test_a_progress_claims_argument_that_is_now_out_of_range_breaks_nothing():
    path = saved(SHIFT + REACHES.replace("le=0", "le=3"), "explore")
    write({"models/old.py": SHIFT + REACHES})
    [replayed] = results("replay", str(path))
    assert replayed["verdict"] == "tested" and replayed["message"].endswith("`reaches` has `goal` outside its range")
    result = mutated(SHIFT + REACHES, path, only="1 -> 2")
    assert result["verdict"] == "refused" and "`reaches` has `goal` outside its range" in result["message"]


def test_a_value_outside_the_default_sizes_is_refused():
    path = saved(LAMP.replace("< 1", "< 2"), "explore")
    path.write_text(json.dumps(json.loads(path.read_text().replace('"value": 1', '"value": 7')) | {"sizes": {}}))
    result = mutated(LAMP, path, only="drop")
    assert result["verdict"] == "refused" and "`calls` has a value outside its sizes" in result["message"]


def test_a_path_object_names_one_too():
    path = saved(LAMP.replace("< 1", "< 2"), "explore").absolute()
    write({"model.py": f"from pathlib import Path\n{LAMP}\n    also_checked_by = (Path({str(path)!r}),)\n"})
    [result] = results("mutate", "model.py", "--jobs", "1", "--only", "drop require")
    assert result["verdict"] == "tested"
