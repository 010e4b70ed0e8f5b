"""A short share of `python -m tests.faults`."""

from faults.cast import SUBSCRIPTIONS
from faults.checker import Checker
from faults.conductor import Conductor, events_in
from geeg import conform


def survives(folder, broker, messages, kills):
    outcome = Conductor(folder, broker, seed=0).run(messages, kills)
    assert outcome.faults == []
    assert outcome.kills.total() == kills and outcome.in_flight and outcome.tally["switched"]
    assert outcome.conforming > 4 * messages
    return outcome


def test_one_file_survives_kills_and_its_diaries_are_really_checked(tmp_path):
    survives(tmp_path, None, 2000, 6)
    checker = Checker()
    for member in SUBSCRIPTIONS:
        for event in events_in((tmp_path / f"{member}.diary").read_bytes()):
            if member == "court" and event[:4] == ["got", "cargo", "firm", 7]:
                event[3] = 8
            checker.read(member, event)
    assert "lost: court lacks 1 of firm's on cargo, from 7" in checker.verdict(500)
    steps = (log := tmp_path / "gateway.steps").read_text().splitlines(keepends=True)
    del steps[max(at for at, line in enumerate(steps) if line.startswith('{"step":"receive"'))]
    log.write_text("".join(steps))
    assert "A message was dropped" in conform(log).hint


def test_organisations_survive_a_kill_of_each_and_of_the_broker(tmp_path, broker):
    assert len(survives(tmp_path, broker, 2000, 7).kills) == 7
