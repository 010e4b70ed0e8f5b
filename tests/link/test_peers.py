"""The proved nodes as they are hosted, with frames, tags and a ledger, over a wire that is as bad as the proof's."""

import random
from contextlib import suppress

import pytest
from linking import Memory, numbered

from geeg.core.runtime.amqp import Position
from geeg.core.runtime.amqp.frames import Kind, Malformed
from geeg.core.runtime.amqp.peer import WINDOW, WINDOW_BYTES, Peer, Superseded


class Side:
    def __init__(self, file=None):
        self.file, self.frames = file or Memory(), []
        self.restart()

    def restart(self):
        position = self.file.positions().get("peer", Position())
        self.peer = Peer("peer", self.file, position, random.SystemRandom().randrange(1, 2**63))

    @property
    def received(self):
        return self.file.received["peer"]

    def round(self, frames=(), payloads=()):
        for frame in frames:
            with suppress(Malformed):
                if (payload := self.peer.take(frame)) is not None:
                    self.received.append(payload)
        for payload in payloads:
            self.peer.enqueue(payload)
        self.peer.transmit()
        self.frames += (sealed := self.peer.seal())
        return sealed


def settle(a, b):
    a.peer.must_probe = b.peer.must_probe = True
    frames = a.round()
    for _ in range(100):
        frames = a.round(b.round(frames))
    assert frames == []


@pytest.mark.parametrize("seed", range(100))
def test_nothing_is_lost_repeated_reordered_or_wrongly_fenced(seed):
    chance, sides, sent = random.Random(seed), (Side(), Side()), [0, 0]
    for _ in range(150):
        index = chance.randrange(2)
        side, wire, count = sides[index], sides[1 - index].frames, chance.choice([0, 0, 1, 3])
        frames = chance.choice([wire[-4:], chance.sample(wire, min(3, len(wire))), []])
        side.peer.must_probe |= chance.random() < 0.2
        before, released = side.file.copy(), len(side.frames)
        side.round(frames, numbered(sent[index], sent[index] + count))
        if chance.random() < 0.1:  # It was killed before the commit.
            side.file, side.frames[released:], count = before, [], 0
            side.restart()
        elif chance.random() < 0.1:
            side.restart()
        sent[index] += count
    settle(*sides)
    assert [side.received for side in sides] == [numbered(0, sent[1]), numbered(0, sent[0])]
    assert [side.file.backlog for side in sides] == [{}, {}]


@pytest.mark.parametrize(("size", "fit"), [(1, WINDOW), (WINDOW_BYTES // 4, 4)])
def test_only_a_window_is_on_its_way(size, fit):
    a, b = Side(), Side()
    first = a.round(payloads=[bytes(size)] * (fit + 3))
    assert (len(first), a.round()) == (fit, [])
    assert [frame.number for frame in a.round(b.round(first[:2]))] == [fit, fit + 1]


def test_an_acknowledgement_rides_on_data_and_covers_many_frames():
    a, b = Side(), Side()
    data = a.round(payloads=numbered(0, 5))
    assert [(frame.kind, frame.stored) for frame in b.round(data[:3])] == [(Kind.ACK, 3)]
    assert [(frame.kind, frame.stored) for frame in b.round(data[3:], [b"reply"])] == [(Kind.DATA, 5)]


@pytest.mark.parametrize("new", [0, 1, 2, 3])
@pytest.mark.parametrize(("missed_sending", "missed_receiving"), [(2, 0), (0, 2), (2, 2)])
def test_an_older_file_gets_nothing_through_and_is_told(missed_sending, missed_receiving, new):
    a, b = Side(), Side()
    a.round(payloads=[b"shared"])
    settle(a, b)
    old = Side(a.file.copy())
    a.round(payloads=numbered(0, missed_sending))
    b.round(payloads=numbered(0, missed_receiving))
    settle(a, b)
    old.round(payloads=[b"from the old file"] * new)
    b.round(old.frames)
    with pytest.raises(Superseded):
        settle(old, b)
    a.round(payloads=[b"last"])
    settle(a, b)
    assert b.received == [b"shared", *numbered(0, missed_sending), b"last"]
    assert len(old.file.backlog) == new


def test_frames_left_over_from_two_deleted_files_fence_nobody():
    a, b = Side(), Side()
    a.round(payloads=[b"old"])
    settle(a, b)
    left_over = b.frames[-1:]
    a, b = Side(), Side()
    a.round(left_over, [b"new"])
    settle(a, b)
    assert b.received == [b"new"]
