"""The link is proved, and each seeded bug fails the proof and has a run that breaks the claim itself."""

import random
from contextlib import suppress

import pytest

import geeg
from geeg import Refused, Volatile
from geeg.core.link import Ack, Data, End, Gap, Receiver, Sender
from geeg.core.link.ends import Count
from geeg.proofs.link import LinkRefinesFifo, Matching, Payload, Reasons, Unreliable
from geeg.refine.engines.replay import replay_run
from geeg.spec.language.state import model_of


class ForgetsHowManyItSent(Sender[Payload]):
    sent: Volatile[Count] = 0


class ForgetsItsBacklog(Sender[Payload]):
    backlog: Volatile[dict[Count, Payload]]


class DropsOnceTheBrokerConfirms(Sender[Payload]):
    def transmit(self, window: Count) -> None:
        super().transmit(window)
        self.forget(self.transmitted)


class TakesAGapForAnAckOfAll(Sender[Payload]):
    def on_gap(self, source: End, gap: Gap) -> None:
        self.forget(self.next_number())


class ForgetsWhatItExpects(Receiver[Payload]):
    expected: Volatile[Count] = 0


class AcksBeforeAccepting(Receiver[Payload]):
    def on_data(self, source: End, data: Data[Payload]) -> Payload | None:
        self.back.send(End.SENDER, Ack(data.number + 1))
        return super().on_data(source, data)


class AcceptsOutOfOrder(Receiver[Payload]):
    def on_data(self, source: End, data: Data[Payload]) -> Payload | None:
        return super().on_data(source, Data(min(data.number, self.expected), data.payload))


class AcceptsARepeat(Receiver[Payload]):
    def on_data(self, source: End, data: Data[Payload]) -> Payload | None:
        return super().on_data(source, Data(max(data.number, self.expected), data.payload))


BUGS = {
    ForgetsHowManyItSent: "crash",
    ForgetsItsBacklog: "crash",
    DropsOnceTheBrokerConfirms: "transmit",
    TakesAGapForAnAckOfAll: "on_gap",
    ForgetsWhatItExpects: "receiver_crash",
    AcksBeforeAccepting: "on_ack",
    AcceptsOutOfOrder: "on_data",
    AcceptsARepeat: "on_data",
}
"""Each with the last step of the shortest run that shows it."""


def network_with(bug):
    return Unreliable[bug, Receiver[Payload]] if issubclass(bug, Sender) else Unreliable[Sender[Payload], bug]


def test_the_link_is_proved_with_crashes():
    result = geeg.verify(LinkRefinesFifo, timeout=300)
    assert (result.verdict, result.dead) == ("proved", []), result.message
    assert "crash" in [pairing.concrete for pairing in model_of(LinkRefinesFifo).pairings]


@pytest.mark.parametrize("bug", BUGS)
def test_a_seeded_bug_fails_the_proof(bug):
    class Proof(Reasons[network_with(bug)]): ...

    result = geeg.prove(Proof, timeout=300)
    assert result.verdict == "not-inductive", result.message


@pytest.mark.parametrize("bug", BUGS)
def test_a_seeded_bug_breaks_the_claim_itself(bug):
    class Claim(Matching[network_with(bug)]): ...

    result = geeg.explore(Claim, timeout=300)
    assert result.verdict == "violated", result.message
    assert result.counterexample.run.calls[-1].action == BUGS[bug]
    assert replay_run(model_of(Claim), result.scope, result.counterexample.run) is not None


class Link(Unreliable[Sender[Payload], Receiver[Payload]]):
    def hand_over(self, packet):
        getattr(self, f"on_{type(packet.message).__name__.lower()}")(packet.source, packet.message)

    def carry(self, wire):
        packets = sorted(wire, key=lambda packet: getattr(packet.message, "number", 0))
        for packet in packets:
            self.hand_over(packet)
        wire.packets.clear()


@pytest.mark.parametrize("seed", range(50))
def test_after_any_faults_one_probe_gets_everything_through(seed):
    """The proof is about safety, so progress is tested."""
    link, chance, window = Link(), random.Random(seed), 3
    for _ in range(60):
        packets = sorted([*link.forth, *link.back], key=repr)
        steps = [
            (link.send, Payload(0)),
            (link.transmit, window),
            (link.transmit, window),
            (link.probe,),
            (link.crash,),
        ]
        step, *arguments = chance.choice(steps + [(link.hand_over, packet) for packet in packets[-4:]])
        with suppress(Refused):
            step(*arguments)
    link.forth.packets.clear()
    link.back.packets.clear()
    link.probe()
    for _ in range(link.sender.sent + 1):
        link.carry(link.forth)
        link.carry(link.back)
        while link.sender.can_transmit(window):
            link.transmit(window)
        assert len(link.forth) <= window
    assert link.receiver.expected == link.sender.acknowledged == link.sender.sent > 0
    assert link.sender.backlog == {}
