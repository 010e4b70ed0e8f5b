"""The files and annotations that a run writes, however it ends."""

import json
import os
import re
import signal
import subprocess
import sys
from importlib.resources import files
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest
from jsonschema import Draft202012Validator
from users import BROKEN, ENDLESS, IDLE, LAMP, WEAK, geeg, python, write

from geeg import Verdict

ROOT = Path(__file__).parents[2]
SCHEMA = json.loads(files("geeg").joinpath("report.schema.json").read_text())
STRICT = json.loads(
    json.dumps(SCHEMA).replace('"object", "required"', '"object", "additionalProperties": false, "required"')
)
ALL = ["--junit", "out/r.xml", "--report", "out/r.json", "--html", "out/r.html"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("GITHUB_ACTIONS", "GITHUB_WORKSPACE"):
        monkeypatch.delenv(name, raising=False)


def reported(code):
    """The verdicts, once the three files are seen to agree with each other and with the exit code."""
    document = json.loads(Path("out/r.json").read_text())
    Draft202012Validator(STRICT).validate(document)
    verdicts = [result["verdict"] for result in document["results"]]
    suite = ElementTree.parse("out/r.xml").find("testsuite")
    failing = [verdict for verdict in verdicts if Verdict(verdict).exit_code]
    assert [child.get("type") for case in suite for child in case if child.tag in ("failure", "error")] == failing
    assert (int(suite.get("tests")), int(suite.get("failures")) + int(suite.get("errors"))) == (
        len(verdicts),
        len(failing),
    )
    assert all(verdict in Path("out/r.html").read_text() for verdict in verdicts)
    assert document["exit_code"] == code and bool(code) == bool(failing)
    return verdicts


CASES = [
    ("proved", LAMP, ["verify"]),
    ("exhausted", LAMP, ["explore"]),
    ("tested", LAMP, ["test", "--runs", "2"]),
    ("violated", BROKEN, ["verify"]),
    ("not-inductive", WEAK, ["prove"]),
    ("vacuous", IDLE, ["verify"]),
    ("refused", "class (", ["verify"]),
    ("unknown", WEAK, ["explore", "--timeout", "0.1"]),
]


@pytest.mark.parametrize(("verdict", "model", "command"), CASES, ids=[case[0] for case in CASES])
def test_each_verdict_is_in_each_report(verdict, model, command):
    write({"model.py": model})
    code, printed = geeg(*command, "model.py", "--json", *ALL)
    assert (reported(code), code) == ([verdict], Verdict(verdict).exit_code)
    assert printed == Path("out/r.json").read_text()


def test_the_schema_and_the_docs_cover_every_verdict_and_key():
    Draft202012Validator.check_schema(SCHEMA)
    keys = SCHEMA["$defs"]["result"]["properties"]
    assert keys["verdict"]["enum"] == [case[0] for case in CASES] == list(Verdict)
    page = (ROOT / "docs/commands.md").read_text().partition("\n## JSON")[2] + (ROOT / "docs/nets.md").read_text()
    assert [key for key in [*keys, *SCHEMA["properties"]] if f"`{key}`" not in page] == []
    result = {"machine": "Lamp", "verdict": "violated", "seconds": 0}
    assert not Draft202012Validator(SCHEMA).is_valid({"version": 1, "exit_code": 1, "results": [result]})


def test_refinements_and_networks_meet_the_schema():
    targets = [str(ROOT / "examples" / name) for name in ("quota.py", "ring_election.py", "lock_service.py")]
    assert set(reported(geeg("verify", *targets, *ALL)[0])) == {"proved"}


def test_the_matrix_shows_the_broken_goal():
    write({"even.py": WEAK})
    [result] = json.loads(geeg("prove", "even.py", "--json")[1])["results"]
    assert result["matrix"]["add"]["never_seven"] == "broken"


@pytest.mark.parametrize(
    ("arguments", "verdicts"),
    [
        (["lamp.py", "nowhere.py"], ["exhausted", "refused"]),
        (["lamp.py", "--fast"], ["refused"]),
        (["lamp.py", "--size", "Room=0"], ["refused"]),
        (["lamp.py", "leaves.py"], ["unknown"]),
    ],
)
def test_no_older_report_outlives_a_run_that_goes_wrong(arguments, verdicts):
    write({"lamp.py": LAMP, "leaves.py": "raise GeneratorExit"})
    assert reported(geeg("explore", "lamp.py", *ALL)[0]) == ["exhausted"]
    assert reported(geeg("explore", *arguments, *ALL)[0]) == verdicts


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_reports_are_written_after_an_interrupt(stop):
    write({"a.py": BROKEN, "b.py": ENDLESS})
    command = [sys.executable, "-m", "geeg", "test", "a.py", "b.py", *ALL]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdout.readline().startswith(b"Lamp: violated")
        process.send_signal(stop)
        process.communicate(timeout=60)
    assert (process.returncode, reported(130)) == (130, ["violated", "unknown"])


@pytest.mark.parametrize(
    "output",
    [
        ["--report", "lamp.py/r"],
        ["--html", "."],
        ["--traces", "lamp.py"],
        ["--report", "lamp.py"],
        ["--report", "./r"],
    ],
)
def test_an_unwritable_path_is_refused_before_anything_runs(output):
    write({"lamp.py": (model := "open('ran', 'w').close()\n" + LAMP)})
    code, text = geeg("explore", "lamp.py", "--junit", "r", *output)
    assert code == 2 and f"{output[0]} cannot write to {output[1]}" in text
    assert ElementTree.parse("r").getroot().get("errors") == "1"
    assert Path("lamp.py").read_text() == model and not os.path.exists("ran")


def test_a_full_disk_is_no_success_and_spares_the_other_reports():
    write({"lamp.py": LAMP})
    code, text = geeg("explore", "lamp.py", "--junit", "/dev/full", "--report", "r.json")
    assert code == json.loads(Path("r.json").read_text())["exit_code"] == 2 and "No space left" in text


def test_machines_of_one_name_are_distinct_cases():
    write({"a/lamp.py": LAMP, "b/lamp.py": BROKEN})
    geeg("explore", "a", "b", "no", "no", "--junit", "r.xml")
    cases = [(case.get("classname"), case.get("name")) for case in ElementTree.parse("r.xml").iter("testcase")]
    assert cases == [("a.lamp", "Lamp"), ("b.lamp", "Lamp"), ("geeg", "no"), ("geeg", "no (2)")]


def commands(text):
    """The lines that GitHub's runner would obey."""
    return [line for line in re.split("[\r\n]", text) if line.lstrip().startswith("::") or "##[" in line]


def annotations(text):
    found = [re.fullmatch(r"::error ([^:]*)::(.*)", line).groups() for line in commands(text)]
    return [({k: unquote(v) for k, v in (p.split("=", 1) for p in given.split(","))}, unquote(m)) for given, m in found]


def test_annotations_are_on_under_github_and_mark_the_failing_line(monkeypatch, capsys):
    write({"work/a,b:%.py": BROKEN, "work/good.py": LAMP, "work/even.py": WEAK})
    monkeypatch.setenv("GITHUB_WORKSPACE", os.getcwd())
    os.chdir("work")
    assert commands(geeg("explore", "a,b:%.py")[1]) == []
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    assert commands(geeg("explore", "a,b:%.py", "--no-annotations")[1]) == []
    found = annotations(geeg("explore", "a,b:%.py", "good.py", "even.py", "no.py", "--timeout", "0.5")[1])
    assert [properties for properties, _ in found] == [
        {"file": "work/a,b:%.py", "line": "15", "col": "16", "endColumn": "33", "title": "Lamp: violated"},
        {"file": "work/even.py", "line": "3", "col": "1", "endColumn": "20", "title": "Even: unknown"},
        {"title": "no.py: refused"},
    ]
    assert json.loads(geeg("explore", "a,b:%.py", "--json")[1])["exit_code"] == 1
    assert annotations(capsys.readouterr().err) == found[:1]
    monkeypatch.setenv("GITHUB_WORKSPACE", os.path.abspath("elsewhere"))
    assert annotations(geeg("explore", "a,b:%.py")[1])[0][0] == {"title": "Lamp: violated"}


PLAIN = '<script>alert("\'&amp;")</script> ]]> 100%0A a::b, Привет 税'
NASTY = f"{PLAIN}\n::error::one\r::add-mask::two\n \xa0::warning::three ##[error]four \x00\x1b[2J\x85\udcff\uffff"
NAME = "::error::" + NASTY.replace("\x00", "").replace("\udcff", "")  # No class can have those in its name.
SHOUTING = f"""\
from geeg import Machine, action

class Shout(Machine):
    said: str = ""

    @action
    def say(self, text: str) -> None:
        self.said = text
        assert text != {NASTY!r}, {NASTY!r}  # ##[error]five

Shout.__name__ = {NAME!r}
"""


def test_a_models_text_stays_text():
    write({"shout.py": SHOUTING})
    done = python("-m", "geeg", "explore", "shout.py", "--annotations", *ALL, "--traces", "t")
    assert reported(done.returncode) == ["violated"]
    [(properties, message)] = annotations(done.stdout + done.stderr)
    case = ElementTree.parse("out/r.xml").find(".//testcase")
    for text in (done.stdout, message, properties["title"], case.get("name"), case[0].get("message"), case[0].text):
        assert PLAIN in text and "\\x1b[2J" in text
    assert "<script>alert" not in Path("out/r.html").read_text()
    printed = geeg("explore", "shout.py", "--json")[1]
    assert commands(printed) == [] and json.loads(printed)["results"][0]["machine"] == NAME


def test_a_pasted_test_keeps_the_text_that_was_escaped():
    write({"shout.py": SHOUTING.partition("Shout.__name__")[0]})
    pasted = re.sub(r"(?m)^    ", "", geeg("explore", "shout.py")[1].partition("As a test:\n")[2])
    done = python("-c", f"import sys; sys.path.append('.')\n{pasted}\ntest_shout()")
    assert "##[" not in pasted and "AssertionError: <script>" in done.stderr


def test_a_plain_proof_imports_no_reporter():
    write({"lamp.py": LAMP})
    loaded = re.findall(
        r"\| +(\S+)$", python("-X", "importtime", "-m", "geeg", "prove", "lamp.py").stderr, re.MULTILINE
    )
    unwanted = {"argparse", "xml", "geeg.outputs", "geeg.traces", "geeg.views", "watchfiles", "pytest"}
    assert "geeg.report" in loaded and not unwanted & set(loaded)
