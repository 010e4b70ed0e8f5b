"""What `geeg conform` says of logs, right and wrong."""

import json
import tracemalloc
from importlib.resources import files
from itertools import permutations

import jsonschema
import pytest
from conform.logs import SETUP, bounce, checked, distribute, line, on, receive, send, start, text
from users import geeg

from geeg import as_text, conform
from geeg.spec.gateway import Channels
from geeg.spec.language import refuse
from geeg.spec.language.state import model_of

TWO = [send(1), send(2), distribute(1), distribute(2)]
HI, HO = {"content": {"body": "aGk="}}, {"content": {"body": "aG8="}}
EVICT = line("evict", owner="a", channel="c", member="b")
TRANSFER = line("transfer", taken=receive(1), sent=send(1, "b"))


@pytest.mark.parametrize(
    "steps",
    [
        [*TWO, receive(1), receive(1, "d"), receive(2), line("stop", gate_out={"d": 1})],
        [send(1, excluded=["b"]), send(2), distribute(1), distribute(2, only=["b"]), receive(2), receive(1, "d")],
        [send(1, **HI), distribute(1, **HO), receive(1, **HO), receive(1, "d")],
        [send(1, **HI), distribute(1, excluded=[]), receive(1, **HO)],
        [send(1), bounce(1, rejected=True), receive(1, "a", bounced=True), line("stop")],
        [on("destroy", "a"), send(1), bounce(1), line("release", channel="c"), on("create", "x")],
        [EVICT, on("destroy", "a"), send(1, "b"), line("release", channel="c"), send(2, "b")],
        [*TWO, TRANSFER, distribute(1, "b"), receive(1, "a", "b")],
        [on("unsubscribe", "b"), line("unregister", member="b"), line("register", member="b", time="any")],
    ],
)
def test_a_right_log_conforms(steps, tmp_path):
    result = checked(tmp_path, SETUP + steps)
    assert result.verdict == "tested" and all("still wait" in note for note in result.notes)
    assert result.conforming == sum(each["step"] not in ("start", "stop") for each in SETUP + steps)


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        ([*TWO, receive(2)], "'a-1' is ahead of it in its gate-out on 'c'"),
        ([send(1), send(2), distribute(2)], "'a-1' is ahead of it in the gate-in of 'a'"),
        ([*TWO, receive(1), receive(2), line("stop", gate_out={"d": 1})], "gate-out of 'd' holds 1, and in the spec"),
        ([send(1), line("stop")], "gate-in of 'a' holds 0"),
        ([line("stop", gate_out={"x": 1})], "repeated or misdelivered"),
        ([*TWO, receive(1), receive(1)], "It is repeated"),
        ([*TWO, distribute(2)], "It is repeated"),
        ([*TWO, receive(1), receive(2), send(1)], "not a new id"),
        ([send("x"), distribute("x"), send("x")], "not a new id"),
        ([distribute(1)], "never sent"),
        ([*TWO, receive(1, "x")], "misdelivered"),
        ([*TWO, receive(1, "a")], "misdelivered"),
        ([*TWO, receive(1, channel="other")], "misdelivered"),
        ([send(1, excluded=["b"]), distribute(1), receive(1)], "misdelivered"),
        ([send(1), distribute(1, only=["d"]), receive(1)], "misdelivered"),
        ([*TWO, on("subscribe", "x"), receive(1, "x")], "misdelivered"),
        ([*TWO, receive(1) | {"sender": "d"}], "its sender is 'a'"),
        ([*TWO, receive(1, bounced=True)], "it was distributed"),
        ([send(1, **HI), distribute(1), receive(1, **HO)], "another body"),
        ([send(1), bounce(1)], "channel not in self.open"),
        ([*TWO, TRANSFER, TRANSFER], "It is repeated"),
        ([*TWO, TRANSFER | {"sent": send(3)}], "One member does both"),
        ([send(1, "x"), distribute(1, "x")], "does not allow this distribute"),
        ([send(1, "stranger")], "does not allow this send"),
        ([line("unregister", member="b")], "does not allow this unregister"),
        ([*TWO, on("unsubscribe", "b"), line("unregister", member="b")], "self.gate_out[member, channel]"),
        ([send(1), on("destroy", "a"), line("release", channel="c")], "self.gate_in[member, channel]"),
        ([EVICT, *TWO, receive(1)], "misdelivered"),
        ([EVICT, send(1, "b"), distribute(1, "b")], "does not allow this distribute"),
        ([EVICT, line("unregister", member="b")], "does not allow this unregister"),
        ([on("destroy", "b")], "does not allow this destroy"),
    ],
)
def test_the_first_forbidden_step_is_named(steps, words, tmp_path):
    result = checked(tmp_path, [*SETUP, *steps, line("register", member="a")])
    assert result.verdict == "violated" and result.span[:2] == (str(tmp_path / "0.log"), len(SETUP + steps))
    assert words in as_text(result) and json.dumps(steps[-1]) in as_text(result)


def test_it_is_the_spec_itself_that_judges(tmp_path, monkeypatch):
    actions = model_of(Channels).actions
    stricter = [each._replace(function=lambda *_: refuse()) if each.name == "distribute" else each for each in actions]
    monkeypatch.setattr(model_of(Channels), "actions", stricter)
    assert checked(tmp_path, SETUP + TWO).message == "the spec does not allow this distribute"


def tell(to, count):
    return line("tell", to=to, count=count)


def hear(source, count):
    return line("hear", source=source, count=count)


HUB = [start(process="hub"), *SETUP[1:], tell("A", 1), hear("A", 1), distribute(1), tell("B", 1), line("stop")]
A = [start(process="A"), hear("hub", 1), send(1), tell("hub", 1), line("stop")]
B = [start(process="B"), hear("hub", 1), receive(1), receive(1, "d"), line("stop")]


def test_logs_merge_in_whatever_order_they_are_given(tmp_path):
    for logs in permutations([HUB, A, B]):
        assert checked(tmp_path, *logs).message == "12 steps conform"
    assert checked(tmp_path, HUB, A, [*B[:3], receive(1)]).span[:2] == (str(tmp_path / "2.log"), 4)
    assert "gate-out of 'd' holds 0" in checked(tmp_path, HUB, A, [*B[:3], B[4]]).message


@pytest.mark.parametrize(
    ("logs", "verdict", "words"),
    [
        ([HUB, B], "refused", "the log of 'A' is missing"),
        ([HUB, A[:3], B], "unknown", "more than the log of 'A' has"),
        ([HUB, [A[0], hear("hub", 2), *A[2:]], B], "unknown", "each log waits"),
        ([HUB, [A[0] | {"told": {"hub": 3}}], B], "unknown", "do not start at the same point"),
        ([HUB, [*A[:2], A[0]], B], "unknown", "'A' has started a new recording"),
        ([HUB, SETUP], "refused", "no broker"),
        ([HUB + A], "refused", "the log of 'A' is missing"),
        ([[start()]], "vacuous", "no step"),
        ([[]], "refused", "is not a log"),
        ([SETUP[1:]], "refused", "is not a log"),
        ([[line("start", version=2, members=7)]], "refused", "format 2"),
        ([[*SETUP, line("send", member="a")]], "refused", "missing required field `channel`"),
        ([[*SETUP, line("teleport")]], "refused", "teleport"),
    ],
)
def test_logs_that_cannot_be_judged_never_pass(logs, verdict, words, tmp_path):
    result = checked(tmp_path, *logs)
    assert result.verdict == verdict and words in result.message


def test_a_log_cut_anywhere_in_its_last_line_is_checked_up_to_there(tmp_path):
    whole, last = text(SETUP + TWO).encode(), json.dumps(line("register", member="żółw"), ensure_ascii=False).encode()
    for cut in range(1, len(last)):
        for end in (b"", b"\r\n\r\n", b"\0\0"):
            (log := tmp_path / "cut.log").write_bytes(whole + last[:cut] + end)
            result = conform(log)
            assert (result.verdict, result.conforming) == ("tested", 12), (cut, end)
            assert result.notes == [f"{log} is cut off in line 14, and is checked up to there"]
    log.write_bytes(whole + last[:9] + b"\n" + last)
    assert (conform(log).verdict, conform(log).span.line) == ("refused", 14)


def test_what_needs_the_part_that_is_cut_off_is_left_and_named(tmp_path):
    checked(tmp_path, HUB, A, B)
    (tmp_path / "1.log").write_text(text(A[:4])[:-5])
    result = conform(*sorted(tmp_path.glob("*.log")))
    assert result.verdict == "tested" and len(result.notes) == 3 and "0.log is checked up to line 11" in result.notes[1]


@pytest.mark.parametrize("steps", [TWO, [*TWO, receive(2)]])
def test_a_log_as_an_editor_saves_it_gives_the_same_report(steps, tmp_path):
    report, log = as_text(checked(tmp_path, SETUP + steps)), tmp_path / "0.log"
    for saved in (text(SETUP + steps) + "\n", text(SETUP + steps).rstrip()):
        log.write_text(saved, encoding="utf-8-sig", newline="\r\n")
        assert as_text(conform(log)) == report


def test_the_command_reports_as_the_others_do(tmp_path):
    schema = json.loads((files("geeg") / "report.schema.json").read_text())
    for lines, code in ((SETUP, 0), ([*SETUP, receive(1)], 1), (SETUP[1:], 2)):
        checked(tmp_path, lines)
        reports = ["--junit", str(tmp_path / "junit.xml"), "--html", str(tmp_path / "page.html")]
        exit_code, out = geeg("conform", str(tmp_path / "0.log"), "--json", *reports)
        jsonschema.validate(report := json.loads(out), schema)
        assert exit_code == report["exit_code"] == code
    assert geeg("conform")[0] == geeg("conform", str(tmp_path))[0] == geeg("conform", str(tmp_path / "no.log"))[0] == 2


def steady(rounds):
    """A sender that never hears, and an owner whose members and channels come and go."""
    sender, hub = [start(process="A"), hear("hub", 1)], [start(process="hub"), *SETUP[1:], tell("A", 1)]
    for n in range(1, rounds):
        sender += [send(n), tell("hub", n)]
        guest, party = f"guest {n}", f"party {n}"
        hub += [hear("A", n), distribute(n), receive(n), receive(n, "d"), line("register", member=guest)]
        hub += [on(step, guest, party) for step in ("create", "subscribe", "destroy")]
        hub += [line("release", channel=party), line("unregister", member=guest)]
    return sender, hub


def test_memory_does_not_grow_with_a_steady_system(tmp_path):
    peaks = []
    for rounds in (600, 2400):
        for name, lines in zip("ab", steady(rounds), strict=True):
            (tmp_path / name).write_text(text(lines))
        tracemalloc.start()
        result = conform(tmp_path / "a", tmp_path / "b")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert (result.verdict, result.conforming) == ("tested", 10 * rounds - 2)
    assert peaks[1] < peaks[0] + 100_000


def test_forgetting_keeps_what_the_guards_read(tmp_path):
    churn = [on(step, "x") for _ in range(600) for step in ("subscribe", "unsubscribe")]
    for first in ([], [EVICT]):
        assert checked(tmp_path, [*SETUP, *first, *churn, line("unregister", member="b")]).verdict == "violated"
    left = [*SETUP, *TWO, on("unsubscribe", "b"), *churn]
    assert checked(tmp_path, [*left, line("unregister", member="b")]).verdict == "violated"
    assert checked(tmp_path, [*left, receive(1), receive(2), line("unregister", member="b")]).verdict == "tested"


@pytest.mark.parametrize(("part", "words"), [(3, "part 2 is missing"), (1, "part 1 comes twice")])
def test_a_recording_with_a_gap_or_a_repeat_is_refused(tmp_path, part, words):
    result = checked(tmp_path, *([start(recording="r", part=each), *SETUP[1:]] for each in (1, part)))
    assert result.verdict == "refused" and words in result.message


def test_a_log_with_no_stop_says_what_it_cannot_account_for(tmp_path):
    steps = [*SETUP, send(1), distribute(1), receive(1)]
    assert checked(tmp_path, steps).notes[0].startswith("messages that still wait: 1.")
    assert checked(tmp_path, [*steps, receive(1, "d")]).notes == []
