"""The cache spares work, and never changes a verdict."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
from lift.agreement import load
from users import LAMP, WEAK

import geeg
from geeg.checking import check
from geeg.refine.cache import Cache, digest
from geeg.refine.engines import induction, record
from geeg.refine.engines.prove import prove_for_engine
from geeg.refine.smt import answers, attempts, solvers
from geeg.targets import find

FILES = {
    "limits.py": """\
import os
from pathlib import Path

TOP = 3
STRIDE = int(os.environ.get("STRIDE", "1"))
SLACK = int(Path(__file__).with_name("slack.txt").read_text())

def bumped(n: int) -> int:
    return n + STRIDE
""",
    "slack.txt": "0",
    "mask.txt": "5",
    "scramble.py": """\
from pathlib import Path

from geeg import law, opaque

def flipped(n):
    return n ^ 5

@opaque
def hide(n: int) -> int:
    return flipped(n)

@opaque
def show(n: int) -> int:
    return n ^ (5 if abs(n) < 10 else int(Path(__file__).with_name("mask.txt").read_text()))

@opaque
def is_fit(n: int) -> bool:
    return n == n

@law
def showing_undoes_hiding(n: int) -> bool:
    return show(hide(n)) == n
""",
    "base.py": """\
from geeg import Machine, action, require

import limits

class Base(Machine):
    n: int = 0

    @action
    def bump(self) -> None:
        require(self.n < limits.TOP + limits.SLACK)
        self.n = limits.bumped(self.n)

    def spoil(self) -> None:
        self.n = 9
""",
    "model.py": """\
from enum import Enum
from typing import Annotated, Final

from annotated_types import Interval
from geeg import action, assumption, invariant

from base import Base
from scramble import hide, is_fit, show

class Mode(Enum):
    ON = 1
    OFF = 2

class Model(Base):
    mode: Mode = Mode.ON
    level: int = 0
    seed: Final[int] = 0

    @action
    def switch(self, mode: Mode, level: Annotated[int, Interval(ge=0, le=2)]) -> None:
        self.mode, self.level = mode, level

    @action
    def echo(self, n: int) -> None:
        assert show(hide(n)) == n

    @assumption
    def fits(self) -> bool:
        return is_fit(self.seed)

    @invariant
    def small(self, most: bool = True) -> bool:
        return self.n <= 3 and self.level <= 2 and (self.mode is Mode.ON or self.mode is Mode.OFF)
""",
}

EDITS = {
    "a helper": ("limits.py", "n + STRIDE", "n + STRIDE + 1", "not-inductive"),
    "a constant": ("limits.py", "TOP = 3", "TOP = 4", "not-inductive"),
    "a constant from a data file": ("slack.txt", "0", "1", "not-inductive"),
    "a base class": ("base.py", "self.n < limits", "self.n <= limits", "not-inductive"),
    "a decorator": ("base.py", "    def spoil", "    @action\n    def spoil", "not-inductive"),
    "a default": ("base.py", "n: int = 0", "n: int = 4", "violated"),
    "a claim": ("model.py", "self.n <= 3", "self.n <= 2", "not-inductive"),
    "a range": ("model.py", "le=2", "le=3", "not-inductive"),
    "an enum": ("model.py", "    OFF = 2", "    OFF = 2\n    IDLE = 3", "not-inductive"),
    "a law that is now false": (
        "scramble.py",
        "show(hide(n)) == n\n",
        "show(hide(n)) == n and hide(n) > n\n",
        "violated",
    ),
    "a law that is now too weak": ("scramble.py", "show(hide(n)) == n\n", "show(hide(n)) >= n\n", "unknown"),
    "a law that is gone": ("scramble.py", "@law\n", "", "unknown"),
    "an opaque body's helper": ("scramble.py", "return n ^ 5", "return n ^ 6", "violated"),
    "a file that an opaque body reads, at large values only": ("mask.txt", "5", "6", "violated"),
    "an opaque body that now allows no start": ("scramble.py", "n == n\n\n@law", "n != n\n\n@law", "unknown"),
}


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(attempts, "PATIENT", 0.5)
    for name, text in FILES.items():
        Path(name).write_text(text)


@pytest.fixture
def asked(monkeypatch):
    """The questions that reach a solver."""
    questions, submit = [], solvers.Solvers.submit
    monkeypatch.setattr(solvers.Solvers, "submit", lambda s, p, q, t: questions.extend(q) or submit(s, p, q, t))
    return questions


def prove(**options):
    [result] = check("prove", ["model.py::Model"], options)
    return result


def edit(name, old, new):
    assert old in Path(name).read_text()
    Path(name).write_text(Path(name).read_text().replace(old, new))


def entries():
    return [path for path in Path(os.environ["GEEG_PROOF_CACHE"]).iterdir() if path.stat().st_size]


def process(*arguments, **environment):
    command = [sys.executable, "-m", "geeg", "prove", "--json", *arguments]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, env=os.environ | environment)


def report(started):
    output, errors = started.communicate(timeout=120)
    assert not errors
    return json.loads(output)["results"]


def test_an_unchanged_proof_asks_nothing_and_reports_the_same(project, asked):
    first = prove()
    assert (first.verdict, first.cached, bool(asked)) == ("proved", 0, True)
    asked.clear()
    edit("model.py", "class Mode(", "# A remark.\nclass Mode(")
    second = prove()
    assert (second.cached, asked) == (first.obligations, [])
    assert (geeg.as_text(second), second.matrix) == (geeg.as_text(first), first.matrix)


@pytest.mark.parametrize("change", EDITS)
def test_a_change_is_never_a_stale_proof(change, project):
    name, old, new, verdict = EDITS[change]
    assert [prove().verdict, prove().verdict] == ["proved", "proved"]
    edit(name, old, new)
    assert [prove().verdict, prove().verdict] == [verdict, verdict]
    Path(name).write_text(FILES[name])
    assert prove().verdict == "proved"


def test_nor_is_a_constant_from_the_environment(project, monkeypatch):
    assert prove().verdict == "proved"
    monkeypatch.setenv("STRIDE", "2")
    assert prove().verdict == "not-inductive"


def test_nor_is_a_change_to_a_loaded_module():
    module = load(FILES["base.py"].replace("import limits", "").replace("limits.", "") + INLINE)
    assert geeg.prove(module.Model).verdict == "proved"
    module.TOP = 4
    assert geeg.prove(module.Model).verdict == "not-inductive"


def test_nor_is_a_constant_that_is_worked_out_each_time_that_it_is_read(project):
    """No object differs between the two proofs."""
    top = "class Late(type):\n    @property\n    def TOP(cls): return int(Path('top.txt').read_text())\n"
    head = f"from pathlib import Path\n{top}class limits(metaclass=Late):\n    SLACK = 0\n"
    module = load(FILES["base.py"].replace("import limits", head).replace("limits.bumped", "bumped") + INLINE)
    for text, verdict in ("3", "proved"), ("4", "not-inductive"):
        Path("top.txt").write_text(text)
        assert geeg.prove(module.Model).verdict == verdict


INLINE = """
from geeg import invariant

TOP, SLACK = 3, 0

def bumped(n: int) -> int:
    return n + 1

class Model(Base):
    @invariant
    def small(self) -> bool:
        return self.n <= 3
"""


def test_only_the_changed_obligations_are_solved_again(project, asked):
    whole = prove().obligations
    asked.clear()
    edit("limits.py", "TOP = 3", "TOP = 2")
    result = prove()
    assert (result.verdict, result.obligations, result.cached) == ("proved", whole, whole - 1)
    assert sum("(+ " in question.denial for question in asked) == 1 and len(asked) <= 2  # One asks if the laws clash.


def test_the_facts_of_a_kept_answer_reach_the_next_question():
    got, cache = {}, Cache()

    def run(*texts):
        kept, local = answers.Answers(cache), solvers.Solvers(1, lambda: None)
        questions = [solvers.Question(*text, lambda a, text=text: got.update({text: a})) for text in texts]
        unknown = kept.sift("(declare-const x Int)", questions)
        local.submit("(declare-const x Int)", unknown, 5)
        local.close()
        kept.save()
        return [got[text] for text in texts], len(unknown)

    first, second = ("(assert (> x 5))", "(assert (< x 0))"), ("", "(assert (< x 3))")
    assert run(first) == (["unsat"], 1)
    assert run(first, second) == (["unsat", "unsat"], 1)
    assert run(second) == (["sat"], 1)


def test_another_process_in_another_folder_finds_every_answer(tmp_path):
    """Nothing in a key may depend on a path, on hashing, or on what the process proved before."""
    examples = Path(__file__).parents[2] / "examples"
    names = ["two_phase_commit.py", "ring_election.py", "quota.py"]
    first = report(process(*(str(examples / name) for name in names), "--jobs", "1", PYTHONHASHSEED="1"))
    for name in names:
        (tmp_path / name).write_text((examples / name).read_text())
    before = {path: path.read_bytes() for path in entries()}
    again = report(process(*(str(tmp_path / name) for name in reversed(names)), PYTHONHASHSEED="2"))
    assert {result["verdict"] for result in first + again} == {"proved"}
    assert {path: path.read_bytes() for path in entries()} == before
    written_again = []
    for found in find([str(tmp_path)]):
        with found.home.entered():
            written_again.append(prove_for_engine(found.cls, find_dead=True))
    assert all(result.cached == result.obligations for result in written_again)


def test_another_prover_writes_the_obligations_again(project, asked, monkeypatch):
    whole = prove().obligations
    monkeypatch.setattr(record, "_prover", lambda: b"a later one")
    monkeypatch.setattr(record.Record, "keep", lambda *given: asked.append("kept"))
    asked.clear()
    assert (prove().cached, "kept" in asked) == (whole, True)


def test_another_version_of_the_solver_is_asked_again(project, monkeypatch):
    prove()
    assert solvers.solver_version()[0].isdigit()
    monkeypatch.setattr(solvers, "solver_version", lambda: "99.0")
    assert (prove().cached, prove().cached > 0) == (0, True)


def test_an_answer_that_ran_out_of_time_is_not_kept(project, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(solvers.Solvers, "submit", lambda s, p, questions, t: [q.then("timeout") for q in questions])
        assert prove().verdict == "unknown"
    assert prove().verdict == "proved"


NEVER = {
    "reachable": "from geeg import reachable\nclass Never(Lamp):\n    @reachable\n    def two(self) -> bool:\n"
    "        return len(self.lit) > 1\n",
    "action": "class Never(Lamp):\n    @action\n    def fuse(self) -> None:\n        require(len(self.lit) > 1)\n",
}


@pytest.mark.parametrize("what, answer", [("reachable", "unknown"), ("reachable", "timeout"), ("action", "crashed")])
def test_a_vacuity_that_the_solver_missed_is_found_the_next_time(what, answer, monkeypatch):
    cls, submit = load(LAMP + NEVER[what]).Never, solvers.Solvers.submit

    def missing(self, prelude, questions, seconds):
        return submit(self, prelude, questions, seconds) if seconds > 1 else [q.then(answer) for q in questions]

    monkeypatch.setattr(induction, "_GLANCE", 1.0)
    with monkeypatch.context() as patch:
        patch.setattr(solvers.Solvers, "submit", missing)
        assert (first := prove_for_engine(cls, find_dead=True)).verdict == "proved" and not first.dead
    monkeypatch.setattr(induction, "_GLANCE", 30.0)
    assert prove_for_engine(cls, find_dead=True).dead == ["two" if what == "reachable" else "fuse"]


OMITTING = """
from geeg import Refinement, view

class Abstract(Lamp):
    @action
    def extra(self, room: Room) -> None:
        self.lit.{}

class Pair(Refinement[Abstract, Lamp]):
    omitted = ["extra"]

    @view
    def lit(self) -> set[Room]:
        return self.concrete.lit
"""


def test_an_edit_to_an_omitted_action_counts_as_it_does_without_the_cache():
    pairs = [load(LAMP + OMITTING.format(body)).Pair for body in ("discard(room)", "add(room)", "pop()")]
    found = [[(r.verdict, r.obligations) for r in (geeg.prove(p, cache=on) for p in pairs)] for on in (True, False)]
    assert found[0] == found[1] == [("proved", 3), ("proved", 2), ("refused", None)]


def test_a_constant_of_any_width_has_a_key():
    cls = load(WEAK.replace("+= 2", "= WIDE") + "WIDE = 1 << 20_000").Even
    assert [geeg.prove(cls).verdict, geeg.prove(cls).verdict] == ["proved", "proved"] and entries()


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:20],
        lambda data: data[:-1],
        lambda data: data.replace(b"\x03sat", b"\x05unsat"),
    ],
    ids=["emptied", "cut in its checksum", "cut at its end", "given another answer"],
)
def test_a_damaged_entry_is_harmless(damage, project):
    prove()
    edit("limits.py", "TOP = 3", "TOP = 4")
    prove()
    damaged = [path for path in entries() if damage(path.read_bytes()) != path.read_bytes()]
    for path in damaged:
        path.write_bytes(damage(path.read_bytes()))
    assert damaged and prove().verdict == "not-inductive"
    edit("limits.py", "TOP = 4", "TOP = 3")
    assert prove().verdict == "proved"


def test_an_entry_under_another_name_is_not_read():
    cache = Cache()
    cache.put(digest("a"), "of a")
    [path] = entries()
    path.with_name(digest("b").hex()).write_bytes(path.read_bytes())
    assert (cache.get(digest("a")), cache.get(digest("b"))) == ("of a", None)


def test_a_folder_that_cannot_be_written_is_harmless(project, asked, monkeypatch):
    whole = prove().obligations

    def refuse(*given, **options):
        raise PermissionError

    with monkeypatch.context() as patch:  # Modes do not stop the superuser.
        for name in ("makedirs", "replace", "utime"):
            patch.setattr(os, name, refuse)
        assert prove().cached == whole
        edit("limits.py", "TOP = 3", "TOP = 2")
        assert [prove().cached, prove().cached] == [whole - 1, whole - 1]
    monkeypatch.setenv("GEEG_PROOF_CACHE", "model.py/cache")
    assert (prove().verdict, prove().cached) == ("proved", 0)


def test_concurrent_runs_are_harmless(project):
    started = [process("model.py::Model", STRIDE=stride) for stride in "1212"]
    assert [report(each)[0]["verdict"] for each in started] == ["proved", "not-inductive"] * 2
    assert prove().cached == prove().obligations


def test_it_is_in_the_users_cache_folder_unless_it_is_off(project, tmp_path):
    where = {"XDG_CACHE_HOME": str(tmp_path / "home"), "GEEG_PROOF_CACHE": ""}
    Path("plain.py").write_text(FILES["base.py"] + "        assert self.n\n")
    edit("plain.py", "    def spoil", "    @action\n    def spoil")
    folder = tmp_path / "home" / "geeg" / "proofs"
    assert report(process("plain.py", "--no-cache", **where))[0]["verdict"] == "proved" and not folder.exists()
    assert report(process("plain.py", **where))[0]["verdict"] == "proved" and any(folder.iterdir())


def test_only_entries_that_have_gone_unused_are_removed():
    cache, folder = Cache(), Path(os.environ["GEEG_PROOF_CACHE"])
    for name in ("used", "unused"):
        cache.put(digest(name), name)
    (folder / "notes.txt").write_text("mine")
    for path in folder.iterdir():
        os.utime(path, (time.time() - 40 * 86400,) * 2) if path.stat().st_size else path.unlink()
    cache.get(digest("used"))
    cache.put(digest("new"), "new")
    assert [cache.get(digest(name)) for name in ("used", "unused", "new")] == ["used", None, "new"]
    assert (folder / "notes.txt").exists()
