"""The alliance is proved, and seeded bugs in either part are caught."""

import pytest

import geeg
from geeg import Result, Verdict
from geeg.extensions import Amend, Channel, Flag, Member, Message, Reject, Send
from geeg.extensions.alliance import Alliance, Charter, Circle, Secret
from geeg.extensions.alliance.routing import Rebound, route_of
from geeg.extensions.alliance.whole import Allied
from geeg.proofs.alliance import AllianceRepresents, Represents


class Gossip(Circle):
    def inward(self, message: Message) -> Amend | Reject:
        if isinstance(route_of(message.headers), Rebound) and self.members & self.invited:
            return Amend(excluded=frozenset(self.members - self.invited))
        return super().inward(message)


class Trusting(Alliance):
    def received(self, message: Message) -> Send | Flag:
        if message.channel != self.config.inner:
            return Send(self.config.inner, message.body, message.headers)
        return super().received(message)


class Porous(Circle):
    def outward(self, message: Message) -> Amend | Reject:
        answer = super().outward(message)
        return answer if isinstance(answer, Reject) else Amend(headers=answer.headers)


def with_parts(agent_class, circle_class):
    class Faulty(Allied):
        agent: agent_class
        circle: circle_class

        def __init__(self, special: Member, inner: Channel, key: bytes) -> None:
            self.agent = agent_class(Charter(inner), special, 0)
            self.circle = circle_class(Secret(key), special, inner, 0)
            self.circle.members.add(special)

    class FaultyRepresents(Represents[Faulty]): ...

    return FaultyRepresents


def test_the_alliance_is_proved():
    result = geeg.prove(AllianceRepresents, timeout=120)
    assert (result.verdict, result.undecidable) == ("proved", 0), result.message


def test_the_alliance_survives_random_runs_with_outer_channels():
    result = geeg.test(AllianceRepresents, sizes={Channel: 2, Member: 3}, runs=50, seed=0)
    assert result.verdict == "tested", result.message


@pytest.mark.parametrize(
    ("agent", "circle", "action"),
    [(Alliance, Gossip, "bounce"), (Trusting, Circle, "hear"), (Alliance, Porous, "speak")],
    ids=["a bounce reaches all", "an outsider's routing headers pass", "allies overhear each other"],
)
def test_a_seeded_bug_fails_the_proof_and_comes_back_as_a_run(agent, circle, action, monkeypatch):
    unproved = set()

    def give_up(proof, attempts):
        """The solver's guesses at real headers and tickets do not replay, so spare its long search for one."""
        unproved.update(obligation.step.routine.name for obligation in attempts.open)
        return Result(proof.model.name, Verdict.UNKNOWN) if unproved else None

    monkeypatch.setattr("geeg.refine.engines.induction.Proof._failure", give_up)
    monkeypatch.setattr("geeg.refine.engines.verify._Chase.__call__", lambda chase, scope: None)
    result = geeg.verify(with_parts(agent, circle), sizes={Channel: 2, Member: 3}, timeout=120)
    assert action in unproved
    assert result.verdict == "violated", result.message
    assert result.counterexample.run.calls[-1].action == action
