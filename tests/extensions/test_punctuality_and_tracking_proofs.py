"""Punctuality and Tracking are proved, and seeded bugs in each of their parts are caught."""

import pytest

import geeg
from geeg import Result, Verdict, handler
from geeg.extensions import Channel, Headers, Id, Member, Message
from geeg.extensions.punctuality import Punctuality, PunctualityCoordinator, Watch
from geeg.extensions.punctuality.notes import Passed, Ruling
from geeg.extensions.punctuality.rules import Fault, Name, Sighting, Thread
from geeg.extensions.punctuality.whole import Watched
from geeg.extensions.tracking import Records, TrackingCoordinator
from geeg.extensions.tracking.whole import Tracked
from geeg.proofs.punctuality import Hears, Judges, PunctualityHearsOfEachMessageOnce, PunctualityReportsEachBreachOnce
from geeg.proofs.tracking import TrackingReportsTheTrueRoute, Tracks


class Grudging(PunctualityCoordinator):
    def stop_waiting(self, thread: Thread) -> None:
        """An answered request's timer runs on."""
        self.waiting.pop(thread, None)


class Lenient(PunctualityCoordinator):
    def report(self, name: Name, seen: Sighting, *, bounced: bool) -> None:
        if self.fault(name, seen) is not Fault.SHUT:
            super().report(name, seen, bounced=bounced)


class Tattling(Punctuality):
    def bounced(self, message: Message, reason: str) -> None:
        super().bounced(message, reason)
        self.out.send(self.config.coordinator, Passed(self.sighting(message)))


class Gullible(Punctuality):
    @handler
    def ruled(self, source: Member, note: Ruling) -> None:
        self.timers.pop(note.id, None)


class Credulous(TrackingCoordinator):
    def is_party(self, member: Member, id: Id) -> bool:
        return True


class Indiscreet(TrackingCoordinator):
    def may_see(self, member: Member, id: Id, parent: Id | None) -> bool:
        return parent is not None or super().may_see(member, id, parent)


class Selective(TrackingCoordinator):
    def is_party(self, member: Member, id: Id) -> bool:
        """What recipients did is left out."""
        return self.senders[id] == member


def judging(coordinator):
    class Claim(Judges[coordinator]): ...

    return Claim


def hearing(part):
    class Faulty(Watched):
        parts: dict[Channel, part]

        def new_part(self, channel: Channel, watch: Watch):
            return part(watch, self.coordinator.me, channel, 0)

    class Claim(Hears[Faulty]): ...

    return Claim


def tracking(coordinator_class):
    class Faulty(Tracked):
        coordinator: coordinator_class

        def new_coordinator(self, records: Records, me: Member):
            return coordinator_class(records, me, 0)

    class Claim(Tracks[Faulty]): ...

    return Claim


@pytest.mark.parametrize(
    "suite", [PunctualityReportsEachBreachOnce, PunctualityHearsOfEachMessageOnce, TrackingReportsTheTrueRoute]
)
def test_it_is_proved(suite):
    result = geeg.prove(suite, timeout=300, jobs=1)
    assert result.verdict == "proved", result.message


BUGS = {
    "an answered request keeps its timer": (judging, Grudging, "passed"),
    "a message outside its window is not reported": (judging, Lenient, "passed"),
    "a bounce counts as a distribution": (hearing, Tattling, "bounce"),
    "a stranger's ruling is taken": (hearing, Gullible, "forge"),
    "an outsider's report is shown": (tracking, Credulous, "ask"),
    "anyone who names a parent is answered": (tracking, Indiscreet, "ask"),
    "receipts are left out": (tracking, Selective, "ask"),
}


@pytest.mark.parametrize(("claim", "bug", "action"), BUGS.values(), ids=BUGS)
def test_a_seeded_bug_fails_the_proof_and_comes_back_as_a_run(claim, bug, action, monkeypatch):
    unproved = set()

    def give_up(proof, attempts):
        """Spare the solver its search for a state, since a run is wanted."""
        unproved.update(obligation.step.routine.name for obligation in attempts.open)
        return Result(proof.model.name, Verdict.UNKNOWN) if unproved else None

    monkeypatch.setattr("geeg.refine.engines.induction.Proof._failure", give_up)
    result = geeg.verify(claim(bug), sizes={Id: 1, Headers: 1}, timeout=60, jobs=1)
    assert action in unproved
    assert result.verdict == "violated", result.message
    print(result.message, [c.action for c in result.counterexample.run.calls], __import__("os").times()[:3])
