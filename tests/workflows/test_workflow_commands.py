"""`geeg workflow check` and `run`, on the real enactment, with the public files if they are there."""

import csv
import os
import re
from pathlib import Path

import pytest
from users import geeg, python, results
from workflows.bpel_files import LINE, REPLY, answering, correlated, receive, say, write

from geeg.extensions.workflows.command import main

PUBLIC = Path(__file__).parents[3] / "shared/public/bpel"

BANK = """
from geeg.extensions.workflows import Fault

def approve(request):
    if request["amount"] > 20000:
        raise Fault("loanProcessFault", request["amount"])
    return "Evaluated and Approved"

partners = {"assessor": lambda operation, request: print("noise") or "low", "approver": {"approve": approve}}
"""


def rows(wanted):
    if not (table := PUBLIC / "expected.tsv").exists():
        reason = f"{table} is absent"
        return [pytest.param(reason, marks=() if os.environ.get("GEEG_TEST_EVERYTHING") else pytest.mark.skip(reason))]
    listed = csv.DictReader(table.read_text().splitlines(), delimiter="\t")
    return [pytest.param(row, id=row["file"]) for row in listed if re.match(wanted, row["expected"])]


@pytest.fixture
def run(capsys):
    return lambda *arguments: (main(list(map(str, arguments))), *capsys.readouterr())


def gives(result, expected):
    code, out, error = result
    if expected[-1].startswith("fault:"):
        name, value = re.fullmatch(r"fault:(\w+)(?:\((.*)\))?", expected[-1]).groups()
        return (code, out) == (1, "") and error.endswith(f": fault: {name}{f': {value}' if value else ''}\n")
    return (code, out.splitlines(), error) == (0, expected, "")


@pytest.mark.parametrize("row", rows(r"\d"))
def test_a_public_process_gives_its_answers(row, run):
    for case in row["expected"].split(" | "):
        first, *later = steps = [step.partition("->") for step in case.split(", ")]
        then = [
            f"--then=startProcess{'Sync' if arrow else 'Async'}={v.removeprefix('oneway:')}" for v, arrow, _ in later
        ]
        result = run(PUBLIC / row["file"], "--input", first[0], *then)
        assert gives(result, [answer for _, arrow, answer in steps if arrow]), result


@pytest.mark.parametrize("row", rows("amount"))
def test_the_public_loan_process_gives_its_answers(row, run, tmp_path):
    path, bank = PUBLIC / row["file"], tmp_path / "bank.py"
    bank.write_text(BANK)
    cases = row["expected"].removeprefix("amount ").partition(";")[0].split(" | ")
    for number, (amount, answer) in enumerate((case.split("->") for case in cases), 1):
        for given in (f"@{path.parent}/loanreq{number}.xml", f'{{"firstName": "", "name": "", "amount": {amount}}}'):
            code, out, error = run(path, "--input", given, "--partners", bank)
            assert gives((code, out, error.replace("noise\n", "")), [answer])


@pytest.mark.parametrize("row", rows(r"\d|amount"))
def test_a_public_process_is_sound(row):
    [result] = results("workflow", "check", str(PUBLIC / row["file"]), "--effort=0", "--jobs=1")
    assert result["verdict"] == "exhausted" and result["message"] == "it is sound"


@pytest.mark.parametrize("row", rows("reject"))
def test_a_public_invalid_file_is_refused_by_its_rule(row, run):
    path, rule = str(PUBLIC / row["file"]), row["expected"].split()[-1]
    code, out = geeg("workflow", "check", path)
    assert code == 2 and f": refused: {rule}: " in out
    code, out, error = run(path, "--input", "1")
    assert (code, out) == (2, "") and re.match(rf"{re.escape(path)}:\d+: {rule}: ", error)


def test_the_program_prints_the_reply_alone_and_loads_no_verifier(tmp_path):
    path = write(tmp_path, answering(say("$in.n + 1")))
    done = python("-X", "importtime", "-m", "geeg", "workflow", "run", str(path), "--input", "-5")
    assert (done.returncode, done.stdout) == (0, "-4\n")
    assert "geeg.extensions.workflows" in done.stderr
    assert not re.search(r"\b(z3|hypothesis|llvmlite|sympy|networkx|geeg\.refine)\b", done.stderr)


INVOKE = '<invoke partnerLink="them" operation="tell" inputVariable="in"/>'
WAITS, ASKED = receive("tell", correlated()), receive("ask", correlated())
PICK = f"""<pick><onMessage partnerLink="me" operation="tell">{correlated()}<empty/></onMessage>
  <onAlarm><for>'PT60S'</for><exit/></onAlarm></pick>"""


@pytest.mark.parametrize(
    "fragment, arguments, code, out, error",
    [
        (say("1"), "--input x", 2, "", "the input is refused: 'x' is not an xsd:int"),
        (say("1"), "", 2, "", "the input is refused"),
        (say("1"), "--input {", 2, "", "the input cannot be read"),
        (say("1"), "--input @gone.xml", 2, "", "gone.xml: it cannot be read"),
        (say("1"), "--input 1 --operation tell", 2, "", "'tell' does not start it: give go"),
        (say("1"), "--input 1 --partners gone.py", 2, "", "gone.py cannot be loaded"),
        (INVOKE, "--input 1", 2, "", "it invokes 'them'"),
        ("<forEach/>", "--input 1", 2, "", f"p.bpel:{LINE}: <forEach> is not supported"),
        (say("1") + REPLY, "--input 1", 1, "1\n", "fault: missingRequest"),
        (WAITS + say("1"), "--input 1", 3, "", "add --then"),
        (WAITS + say("1"), "--input 1 --then tell=1", 0, "1\n", ""),
        (say("1") + REPLY + WAITS, "--input 1", 0, "1\n", "It still waits for a message"),
        ("<wait><for>'PT0.3S'</for></wait>" + say("1"), "--input 1", 0, "1\n", ""),
        (PICK + say("1"), "--input 1 --then tell=1", 0, "1\n", ""),
        (say("1") + REPLY + f"<flow>{ASKED * 2}</flow>", "--input 1 --then ask=1", 1, "1\n", "conflictingReceive"),
    ],
    ids=range(15),
)
def test_how_a_run_ends(fragment, arguments, code, out, error, run, tmp_path):
    result = run(write(tmp_path, answering(fragment)), *arguments.split())
    assert result[:2] == (code, out) and error in result[2] and bool(error) == bool(result[2])


def test_a_wide_process_is_checked_without_its_interleavings(tmp_path):
    path = write(tmp_path, answering(f"<flow>{INVOKE * 12}</flow>"))
    [result] = results("workflow", "check", str(path), "--effort=0")
    assert (result["verdict"], result["sound"], result["states"]) == ("exhausted", True, None)
    assert result["message"] == "it is sound, with its stop tokens and shared variables left out"


def test_a_refusal_points_into_the_file_that_has_the_fault(tmp_path):
    path = write(tmp_path, answering(""))
    (tmp_path / "t.wsdl").write_text("<definitions>\n<oops>\n</definitions>")
    code, out = geeg("workflow", "check", str(path))
    assert code == 2 and "t.wsdl:3" in out


def test_the_page_shows_what_its_commands_print(run, monkeypatch):
    monkeypatch.chdir(root := Path(__file__).parents[2])
    shown = re.findall(r"^\$ geeg workflow (\w+) (.*)\n(.*\n)", (root / "docs/bpel.md").read_text(), re.MULTILINE)
    assert len(shown) == 3
    for verb, arguments, line in shown:
        printed = run(*arguments.split()) if verb == "run" else geeg("workflow", verb, arguments)
        assert "".join(printed[1:]).startswith(line)
