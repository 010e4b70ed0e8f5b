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
MUTANT = "drop self.is_armed = False"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(text, *command):
    write({"models/old.py": text})
    geeg(*command, "models/old.py", "--traces", "models/saved runs")
    [path] = Path("models/saved runs").iterdir()
    return path


def mutated(text, *paths, only=MUTANT):
    names = tuple(str(Path(path).relative_to("models")) for path in paths)
    write({"models/model.py": f"{text}\n    also_checked_by = {names!r}\n"})
    [result] = results("mutate", "models/model.py", "--jobs", "1", "--only", only, "--patience", "1")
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
