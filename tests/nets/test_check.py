import csv
import json
import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import jsonschema
import pytest

import geeg
from geeg.nets import (
    Net,
    PlaceInvariant,
    as_pnml,
    check_net,
    machine_of,
    parse_pnml,
    read_pnml,
    with_invariants,
    write_pnml,
)

PUBLIC = Path(__file__).parents[3] / "shared/public/pnml"
SCHEMA = json.loads((Path(geeg.__file__).parent / "report.schema.json").read_text())
MOST_STATES = int(os.environ.get("GEEG_TEST_STATES", 1_000_000))

SOUND = Net({"split": ("i", ["a", "b"]), "join": (["a", "b"], "o")}, "i")
STUCK = Net({"left": ("i", "a"), "right": ("i", "b"), "join": (["a", "b"], "o")}, "i")
PUMP = Net({"start": ("i", "a"), "make": ("a", ["a", "b"]), "end": ("a", "o"), "drop": ("b", "o")}, "i")


def rows(table):
    if not (PUBLIC / table).exists():
        reason = f"{PUBLIC / table} is absent"
        return [pytest.param(reason, marks=() if os.environ.get("GEEG_TEST_EVERYTHING") else pytest.mark.skip(reason))]
    listed = csv.DictReader((PUBLIC / table).read_text().splitlines(), delimiter="\t")
    return [
        pytest.param(r, id=r["file"]) for r in listed if not r["states"].isdigit() or int(r["states"]) < MOST_STATES
    ]


def published(row):
    assert isinstance(row, dict), row
    net = read_pnml(PUBLIC / row["file"])
    assert parse_pnml(as_pnml(net)) == net
    return geeg.as_json(check_net(net, jobs=1 if MOST_STATES == 1_000_000 else None))


@pytest.mark.parametrize("row", rows("mcc.tsv"))
def test_the_contests_results(row):
    found = published(row)
    most = max(found["bounds"].values())
    ours = [found["states"], found["edges"], most, found["most_tokens"], found["deadlock"], found["live"]]
    assert [*ours, not found["dead_transitions"], most <= 1] == [json.loads(value) for value in [*row.values()][1:]]
    assert found["verdict"] == ("violated" if found["deadlock"] else "exhausted")


@pytest.mark.parametrize("row", rows("exports.tsv"))
def test_what_tools_export(row):
    found = published(row)
    if row["states"].isdigit():
        assert (found["states"], found["edges"]) == (int(row["states"]), int(row["edges"]))
        assert found.get("sound") == {"sound": True, "unsound": False, "not a workflow net": None}[row["soundness"]]
        assert found["verdict"] == ("violated" if row["soundness"] == "unsound" else "exhausted")
    elif row["states"].startswith(">"):
        assert (found["verdict"], found["bounded"], found["states"]) == ("violated", False, None)
    else:  # Between the start and the end, one branch has 2 places, and the other 5 with its subprocesses.
        assert (found["sound"], found["states"]) == (True, 2 + 2 * 5)


def command(folder, *words):
    line = [sys.executable, "-m", "geeg", "workflow", *words]
    return subprocess.run(line, cwd=folder, capture_output=True, text=True, env=os.environ | {"GITHUB_ACTIONS": ""})


def test_the_command_reports_each_file_in_every_form(tmp_path):
    for name, net in {"sound": SOUND, "stuck": STUCK.replace(labels={"a": "<b>\n::x"}), "pump": PUMP}.items():
        write_pnml(net, tmp_path / f"{name}.pnml")
    (tmp_path / "bad.pnml").write_text('<pnml><net>\n<arc id="x" source="a" target="b"/></net></pnml>')
    files = [f"{name}.pnml" for name in ("sound", "stuck", "pump", "bad", "absent")]
    done = command(tmp_path, "check", *files, "--report", "r.json", "--junit", "r.xml", "--html", "r.html", "--jobs=1")
    report = json.loads((tmp_path / "r.json").read_text())
    jsonschema.validate(report, SCHEMA)
    sound, stuck, pump, bad, absent = report["results"]
    assert [(r["verdict"], r["states"], r["edges"], r["deadlock"]) for r in (sound, stuck)] == [
        ("exhausted", 3, 2, False),
        ("violated", 3, 2, True),
    ]
    assert [(f["kind"], f.get("run"), f.get("nodes")) for f in stuck["faults"]] == [
        ("deadlock", ["left"], None),
        ("dead transitions", None, ["join"]),
    ]
    assert (pump["verdict"], pump["states"], pump["faults"][0]["loop"]) == ("violated", None, ["make"])
    assert (bad["verdict"], bad["place"]["line"], absent["verdict"], done.returncode) == ("refused", 2, "refused", 2)
    assert "i + a + o = 1" in done.stdout and "after: left" in done.stdout and "\n::x" not in done.stdout
    assert ElementTree.parse(tmp_path / "r.xml").getroot().get("failures") == "2"
    assert "&lt;b&gt;" in (page := (tmp_path / "r.html").read_text()) and "<img" in page


def test_exit_codes(tmp_path):
    switches = {f"{w}{n}": (f"{a}{n}", f"{b}{n}") for n in range(60) for w, a, b in ("uab", "dba")}
    for name, net in {"sound": SOUND, "stuck": STUCK, "vast": Net(switches, [f"a{n}" for n in range(60)])}.items():
        write_pnml(net, tmp_path / f"{name}.pnml")
    assert command(tmp_path, "check", "sound.pnml", "--effort", "0").returncode == 0
    assert command(tmp_path, "check", "stuck.pnml", "--effort", "0", "--memory", "1G").returncode == 1
    assert command(tmp_path, "check", "stuck.pnml", "--report", "sound.pnml").returncode == 2
    assert read_pnml(tmp_path / "sound.pnml") == SOUND
    assert command(tmp_path, "sound.pnml").returncode == 2
    done = command(tmp_path, "check", "vast.pnml", "--timeout", "0.2", "--jobs", "1", "--json")
    [result] = json.loads(done.stdout)["results"]
    assert (done.returncode, result["states"], result["deadlock"]) == (3, None, None)
    assert result["structure"]["classes"]["state_machine"]


@pytest.mark.parametrize(
    ("net", "kinds"),
    [
        (Net({"t": ("a", "b")}, {"a": 2}, finals=[{"b": 2}]), []),
        (Net({"t": ("a", "b")}, {"a": 2}), ["deadlock"]),
        (Net({"s": ("i", ["a", "b"]), "t": ("a", "o"), "u": ("b", "o")}, "i"), ["improper completion", "deadlock"]),
        (
            Net({"ok": ("i", "o"), "in": ("i", "a"), "spin": ("a", "a"), "out": ({"a": 2}, "o")}, "i"),
            ["no option to complete", "dead transitions"],
        ),
    ],
)
def test_each_failure_is_a_fault(net, kinds):
    result = check_net(net)
    assert ([fault.kind for fault in result.faults], result.verdict) == (kinds, "violated" if kinds else "exhausted")


def readers(key):
    """A million readers, or one writer."""
    return Net(
        {
            "read": ("key", "reading"),
            "done": ("reading", "key"),
            "write": ({"key": key}, "writing"),
            "saved": ("writing", {"key": key}),
        },
        {"key": 1_000_000},
    )


def exclusive(base):
    class Exclusive(base):
        @geeg.invariant
        def writer_is_alone(self) -> bool:
            return self.marking["writing"] == 0 or self.marking["reading"] == 0

    return Exclusive


def test_place_invariants_carry_a_proof():
    net = readers(1_000_000)
    assert geeg.prove(exclusive(machine_of(net))).verdict == "not-inductive"
    assert geeg.prove(exclusive(with_invariants(net))).verdict == "proved"


def test_a_wrong_invariant_or_a_wrong_net_is_not_proved():
    wrong = PlaceInvariant({"key": 1, "reading": 1, "writing": 999_999}, 1_000_000)
    result = geeg.prove(with_invariants(readers(1_000_000), [wrong]))
    assert (result.verdict, result.counterexample.failure.claim) == ("not-inductive", "place_invariant_1")
    assert geeg.prove(exclusive(with_invariants(readers(999_999)))).verdict == "not-inductive"
