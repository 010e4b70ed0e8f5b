"""The fault test's checker passes what the gateway promises, and finds each way to break that."""

import pytest

from faults.cast import SENDERS, STREAMS
from faults.checker import Checker

START = ["start"]


def got(*numbers, origin="firm", id=""):
    return [["got", "cargo", origin, number, f"{origin} {number}{id}"] for number in numbers]


def acked(count):
    return [["acking", count], ["acked", count]]


def faults_in(diary):
    """The diary is the court's, for `firm` on `cargo`. Every other stream is faultless, and `firm` comes first."""
    checker = Checker()
    for member, channel, origin in sorted(STREAMS, key=lambda stream: SENDERS.index(stream[2])):
        events = [["got", channel, origin, number, f"{origin} {number}"] for number in range(3)] + acked(3)
        if (member, channel) == ("court", "cargo"):
            events = diary if origin == "firm" else [] if got(0, origin=origin)[0] in diary else events
        for event in [START, *events]:
            checker.read(member, event)
    return checker.verdict(3)


@pytest.mark.parametrize(
    "diary",
    [
        [*got(0, 1, 2), *acked(3)],
        [*got(0, 1), *acked(1), START, *got(1, 2), *acked(2)],
        [*got(0, 1), ["acking", 2], START, *got(0, 1, 2), *acked(3)],
        [*got(0, 1), ["acking", 2], START, *got(2), *acked(1)],
    ],
)
def test_a_right_history_passes(diary):
    assert faults_in(diary) == []


@pytest.mark.parametrize(
    ("diary", "words"),
    [
        ([*got(0, 1), *acked(2)], "lost: court lacks 1 of firm's on cargo, from 2"),
        ([*got(0, 1), *acked(1), START, *got(2), *acked(1)], "lost: court lacks 1 of firm's on cargo, from 1"),
        ([*got(0, 1), *acked(2), START, *got(1, 2), *acked(2)], "1 on cargo after its acknowledgement"),
        ([*got(0, 1, 1, 2), *acked(4)], "twice in one process"),
        ([*got(0, 1), START, *got(0), *got(1, id="b"), *got(2), *acked(3)], "under a second id"),
        ([*got(0, 2, 1), *acked(3)], "reordered: court got firm's 2 on cargo after 0"),
        ([*got(0, 1), START, *got(1, 0, 2), *acked(3)], "reordered: court got firm's 0 on cargo after 1"),
        ([*got(0, 1, 2, origin="shipper"), *got(0, 1, 2), *acked(6)], "on cargo in different orders"),
        ([*got(0, origin="court"), *got(0, 1, 2), *acked(4)], "misdelivered"),
        ([["wrong", "a bounce"], *got(0, 1, 2), *acked(3)], "wrong: court got a bounce"),
    ],
)
def test_a_wrong_history_fails(diary, words):
    assert words in faults_in(diary)[0]
