"""The plugin, through pytest as a process."""

import os
import py_compile
import re
from pathlib import Path
from textwrap import indent
from xml.etree import ElementTree

import pytest
from users import BROKEN, ENDLESS, IDLE, LAMP, WEAK, geeg, python, write

TOP = "from base import Lamp\nclass Top(Lamp): ...\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("PYTEST_ADDOPTS", "PYTHONDONTWRITEBYTECODE", "PYTHONPYCACHEPREFIX", "PYTEST_XDIST_WORKER"):
        monkeypatch.delenv(name, raising=False)
    write({"pytest.ini": "[pytest]\nfilterwarnings = error\n"})


def pytest_(*arguments):
    """Each test's outcome, and the output."""
    done = python("-m", "pytest", "-q", "-rA", "-p", "no:anyio", "-p", "no:hypothesispytest", *arguments)
    found = re.findall(r"^(PASSED|FAILED|ERROR|XFAIL) (\S+)", done.stdout, re.MULTILINE)
    assert len(found) == len(dict.fromkeys(found)), done.stdout
    return {name: outcome.lower() for outcome, name in found}, done.stdout + done.stderr


def collected(*arguments):
    return re.findall(r"^\S+::\S+$", pytest_("--collect-only", *arguments)[1], re.MULTILINE)


def test_what_counts_as_a_proof_file():
    proofs = ["a/proof.py", "b/proof.py", "lamp_proof.py", "proof_lamp.py", "proofs/deep/lamp.v2.py", "test_lamp.py"]
    write(dict.fromkeys([*proofs, "lamp.py", "waterproof.py", "proofs/setup.py"], LAMP))
    write({"proofs/plot.py": "raise SystemExit('a script')", "proofs/imported.py": "from geeg import Machine"})
    assert sorted(collected()) == sorted(f"{file}::Lamp" for file in proofs)
    assert collected("-o", "geeg_files=lamp.py a/") == ["a/proof.py::Lamp", "lamp.py::Lamp"]


def test_a_folder_above_the_root_makes_no_proof_file():
    write({"proofs/project/pytest.ini": "", "proofs/project/lamp.py": LAMP})
    assert collected("proofs/project") == []


def test_a_named_file_gives_its_machines_and_its_tests():
    write({"random.py": LAMP, "mixed.py": BROKEN + "def test_it(): pass\n", "plain.py": "def test_it(): pass\n"})
    write({"test_fixtures.py": BROKEN + "def test_it(): pass\n"})
    assert pytest_("random.py", "mixed.py", "plain.py", "test_fixtures.py", "-o", "geeg_files=")[0] == {
        "random.py::Lamp": "passed",
        "mixed.py::Lamp": "failed",
        "mixed.py::test_it": "passed",
        "plain.py::test_it": "passed",
        "test_fixtures.py::test_it": "passed",
    }


def test_it_collects_what_a_target_gives():
    geeg("new", "pause")
    write({"proofs/parts.py": f"{IDLE}\nclass Part(Machine):\n    on: bool\nclass Whole(Lamp):\n    part: Part\n"})
    names = [name.rpartition("::")[2] for name in collected("-o", "geeg_files=geeg_pause/ proofs/")]
    assert names == ["PauseMeetsSpec", "test_it_runs_on_a_channel", "Lamp", "Whole"]


def test_selecting_stopping_rerunning_and_distributing():
    write({"proofs/a.py": BROKEN, "proofs/b.py": LAMP + "class Other(Lamp): ...\n", "test_c.py": BROKEN})
    failed = dict.fromkeys(["proofs/a.py::Lamp", "test_c.py::Lamp"], "failed")
    passed = dict.fromkeys(["proofs/b.py::Lamp", "proofs/b.py::Other"], "passed")
    assert pytest_("-n", "2", "--junitxml", "out.xml")[0] == failed | passed
    cases = {(case.get("classname"), case.get("name")): case for case in ElementTree.parse("out.xml").iter("testcase")}
    assert len(cases) == 4 and "2. light(Room(" in cases["proofs.a", "Lamp"].find("failure").text
    assert pytest_("--lf")[0] == failed
    assert pytest_("-k", "Other")[0] == pytest_("proofs/b.py::Other")[0] == {"proofs/b.py::Other": "passed"}
    outcomes, output = pytest_("-x")
    assert outcomes == {"proofs/a.py::Lamp": "failed"}
    assert "Lamp: violated: `few` does not hold\n  proofs/a.py:15" in output
    assert not re.search(r"Traceback|^E |_pytest|items\.py", output, re.MULTILINE)


def test_every_verdict_short_of_a_pass_fails():
    endless = ENDLESS.replace("class", "from geeg import expect\n@expect(engine='test', timeout=0.1)\nclass")
    refused = LAMP.replace("add(room)", "pop()")
    write({"proofs/a.py": IDLE, "proofs/b.py": refused, "proofs/c.py": endless, "proofs/d.py": "import geeg\nclass ("})
    outcomes, output = pytest_("--continue-on-collection-errors")
    assert sorted(outcomes.values()) == ["error", "failed", "failed", "failed"]
    for words in ("Lamp: vacuous", "Lamp: refused", "Even: unknown", "proofs/d.py: refused: syntax error"):
        assert words in output
    assert "Traceback" not in output


EXPECTING = f"""\
import pytest
from geeg import assert_verdict, expect
{BROKEN}
Lamp.__test__ = False

@expect("violated", claim="few", engine="explore")
class Seeded(Lamp): ...

class Heir(Seeded): ...

@expect("exhausted", engine="explore", sizes={{Room: 1}})
@expect("not-inductive", engine="prove")
class Twice(Lamp): ...

@expect("proved")
class Hopeful(Lamp): ...

@expect("violated", claim="many", engine="explore")
class Misread(Lamp): ...

@expect("refused", engine="prove", deadlock=True)
class Misspelt(Lamp): ...

@pytest.mark.xfail(strict=True)
class Known(Lamp): ...

class TestHeir(Known): ...
"""
TESTS = """
def test_right():
    assert assert_verdict(Seeded, "exhausted", engine="explore", sizes={Room: 1}, timeout=60).states == 2

def test_wrong():
    assert_verdict(Seeded, engine="explore")
"""


@pytest.mark.parametrize("file", ["proof.py", "test_lamp.py"])
def test_expectations(file):
    write({file: EXPECTING + TESTS})
    outcomes, output = pytest_()
    expected = dict.fromkeys(["Seeded", "Twice[explore]", "Twice[prove]"], "passed") | {"Known": "xfail"}
    expected |= dict.fromkeys(["Heir", "Hopeful", "Misread", "Misspelt", "TestHeir"], "failed")
    expected |= {"test_right": "passed", "test_wrong": "failed"} if file == "test_lamp.py" else {}
    assert outcomes == {f"{file}::{name}": outcome for name, outcome in expected.items()}
    assert "expected proved, but got Hopeful: violated" in output and "`prove` has no option `deadlock`" in output


def test_a_machine_that_a_function_made_or_a_test_class_holds_is_not_passed_over():
    head, _, body = BROKEN.partition("class Lamp")
    factory = f"{head}def make():\n{indent(f'class Lamp{body}', '    ')}    return Lamp\nKept = make()\n"
    inner = "class TestIt:\n    @geeg.expect('proved', progress=print)\n    class Held(Kept): ...\n"
    imports = "import geeg\nfrom factory import Kept, make\n"
    write({"factory.py": factory, "a_proof.py": f"{imports}Made = make()\nFine = geeg.expect('violated')(make())"})
    write({"test_b.py": f"{imports}{inner}    class Fixture(Kept): ..."})
    write({"lamp.py": BROKEN, "c_proof.py": "import geeg\nfrom lamp import Lamp\ngeeg.expect('proved')(Lamp)"})
    outcomes, output = pytest_("--continue-on-collection-errors")
    assert outcomes == {
        "a_proof.py::Made": "failed",
        "a_proof.py::Fine": "passed",
        "test_b.py::TestIt::Held": "failed",
        "c_proof.py": "error",
    }
    assert "but got Held: violated" in output and "Put @expect on a subclass" in output
    assert geeg("explore", "a_proof.py")[1].count("Lamp: violated") == 2


def test_a_wrong_expectation_is_refused():
    from geeg import Machine, expect

    for arguments, options in [(["true"], {}), ([], {"engine": "new"}), (["proved"], {"claim": "few"})]:
        with pytest.raises(ValueError):
            expect(*arguments, **options)
    for decorate, target in [(expect, Machine), (expect("violated"), collected)]:
        with pytest.raises(TypeError, match="assert_verdict"):
            decorate(target)


def test_a_neighbour_is_never_taken_from_another_folder_or_an_installed_copy(monkeypatch):
    write({"a/base.py": LAMP, "a/test_a.py": "import base", "b/base.py": BROKEN, "b/proof.py": TOP, "a/proof.py": TOP})
    write({"site-packages/shade.py": LAMP, "conftest.py": "import shade"})
    write({"c/shade.py": BROKEN, "c/proof.py": TOP.replace("base", "shade")})
    monkeypatch.setenv("PYTHONPATH", os.path.abspath("site-packages"))
    assert pytest_()[0] == {"a/proof.py::Top": "passed", "b/proof.py::Top": "failed", "c/proof.py::Top": "failed"}


def quickly_edit(file, old, new):
    status = os.stat(file)
    write({file: Path(file).read_text().replace(old, new)})
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))


LIMITED = LAMP.replace("< 1", "< LIMIT")
PROVING = "import geeg\ndef test_it():\n    assert geeg.prove(Lamp).verdict == 'proved'\n"


@pytest.mark.parametrize("mode", py_compile.PycInvalidationMode, ids=lambda mode: mode.name)
def test_a_stale_constant_is_never_proved(mode):
    model = f"from limits import LIMIT\n{LIMITED}"
    write({"limits.py": "LIMIT = 1", "conftest.py": "import limits", "proof.py": model, "test_it.py": model + PROVING})
    py_compile.compile("limits.py", invalidation_mode=mode)
    quickly_edit("limits.py", "1", "2")
    outcomes, output = pytest_()
    assert outcomes == dict.fromkeys(["proof.py::Lamp", "test_it.py::Lamp", "test_it.py::test_it"], "failed")
    assert output.count("\nLamp: violated") == 2
    assert ("limits.py was imported from a .pyc" in output) == (mode.name != "CHECKED_HASH")


def test_a_stale_rewritten_module_is_never_proved():
    asserting = LIMITED.replace("self.lit.add(room)", "self.lit.add(room); assert len(self.lit) < 9")
    write({"test_it.py": f"import odd\nLIMIT = 1\n{asserting}{PROVING}", "odd.py": "NAN = 1e999 * 0"})
    names = ["test_it.py::Lamp", "test_it.py::test_it"]
    assert pytest_()[0] == pytest_()[0] == dict.fromkeys(names, "passed")
    quickly_edit("test_it.py", "LIMIT = 1", "LIMIT = 2")
    assert pytest_()[0] == dict.fromkeys(names, "failed")


def test_a_rewritten_module_that_is_saved_during_the_run_is_never_proved():
    model = LAMP.replace("require(len(self.lit) < 1)", "require(len(self.lit) < 2); assert len(self.lit) < 9")
    mending = "    file = pathlib.Path(__file__); file.write_text(file.read_text().replace('< 2', '< 1', 1))\n"
    test = PROVING.replace("    assert", f"{mending}    import linecache; linecache.checkcache()\n    assert")
    write({"test_it.py": f"import pathlib\n{model}{test}"})
    outcomes, output = pytest_("-k", "not Lamp")
    assert outcomes == {"test_it.py::test_it": "failed"} and "'refused'" in output


@pytest.mark.parametrize("hook", ["false", "true"])
def test_a_machine_whose_asserts_pytest_rewrote_is_proved_from_its_own_text(hook):
    inner = "def check() -> None:\n            assert len(self.lit) < 9, 'é'\n        check()"
    write({"test_it.py": LAMP.replace("self.lit.add(room)", f"{inner}\n        self.lit.add(room)") + PROVING})
    assert pytest_("-k", "not Lamp", "-o", f"enable_assertion_pass_hook={hook}")[0] == {"test_it.py::test_it": "passed"}


def test_an_installed_suite_is_collected_by_its_package(monkeypatch):
    counting = "import builtins\nbuiltins.loads = getattr(builtins, 'loads', 0) + 1\nassert builtins.loads == 1"
    write({"site-packages/suite/__init__.py": "", "site-packages/once.py": counting, "conftest.py": "import once"})
    write({"site-packages/suite/proof.py": f"import once\n{LAMP}"})
    monkeypatch.setenv("PYTHONPATH", os.path.abspath("site-packages"))
    assert list(pytest_("--pyargs", "suite", "--import-mode=importlib")[0].values()) == ["passed"]


def test_a_trace_is_a_test():
    write({"lamp.py": BROKEN, "even.py": WEAK, "other.trace.json": "{}"})
    geeg("explore", "lamp.py", "--traces", "traces")
    geeg("prove", "even.py", "--traces", "traces")
    outcomes, output = pytest_()
    assert list(outcomes.values()) == ["failed", "failed"] and "Lamp: violated" in output
    write({"lamp.py": LAMP, "even.py": WEAK.replace("def add", "def grow")})
    outcomes, output = pytest_()
    assert {name.partition("-")[0]: how for name, how in outcomes.items()} == {
        "traces/Lamp": "passed",
        "traces/Even": "failed",
    }
    assert "no longer has the action `add`" in output


def test_without_models_it_loads_nothing_and_it_never_has_geeg_rewritten():
    test = """
import sys

def test_it():
    assert sorted(name for name in sys.modules if name.startswith("geeg")) == ["geeg", "geeg.plugin"]
    import geeg.spec.language.primitives as module
    assert "@pytest_ar" not in vars(module)
"""
    marking = "import pytest\npytest.register_assert_rewrite('geeg.spec')"  # As pytest does for an installed wheel.
    write({"conftest.py": marking, "test_it.py": test, "proofs/script.py": "print(1)"})
    assert pytest_()[0] == {"test_it.py::test_it": "passed"}


def test_an_object_that_poses_as_a_module_is_not_the_users():
    from geeg.plugin.isolation import source_of

    assert source_of(type("Lib", (), {"__class__": type(pytest), "__slots__": ()})()) is None
