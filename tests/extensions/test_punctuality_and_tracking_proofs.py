"""Punctuality and Tracking are proved. Seeded bugs fail the proofs, and break the claims in real runs."""

import pytest

import geeg
from geeg import Result, Verdict, handler
from geeg.extensions import Channel, Headers, Id, Member, Message
from geeg.extensions.punctuality import (
    Fault,
    Messages,
    Policy,
    Punctuality,
    PunctualityCoordinator,
    Reply,
    Watch,
    Window,
)
from geeg.extensions.punctuality.notes import Passed, Ruling
from geeg.extensions.punctuality.rules import Deadline, Name, Sighting
from geeg.extensions.punctuality.whole import Watched
from geeg.extensions.tracking import Records, TrackingCoordinator
from geeg.extensions.tracking.events import Event, Report, What
from geeg.extensions.tracking.spec import Fate
from geeg.extensions.tracking.whole import Tracked
from geeg.proofs import punctuality as p
from geeg.proofs import tracking as t
from geeg.refine.engines.replay import replay_run
from geeg.refine.engines.scope import Scope
from geeg.refine.results import Call, Run
from geeg.spec.language.state import model_of


class Hasty(PunctualityCoordinator):
    @handler
    def passed(self, source: Channel, note: Passed) -> None:
        super().passed(source, note)
        for name in self.rules:
            if (deadline := Deadline(name, note.seen)) in self.timers:
                self.timers[deadline] -= 1


class Lenient(PunctualityCoordinator):
    def report(self, name: Name, seen: Sighting, *, bounced: bool) -> None:
        if self.fault(name, seen) is not Fault.SHUT:
            super().report(name, seen, bounced=bounced)


class Mute(Punctuality):
    def distributed(self, message: Message) -> None:
        self.forget(message.id)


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


def judged(coordinator):
    return coordinator, p.Judges, p.WhyItJudges


def watched(part):
    class Faulty(Watched):
        parts: dict[Channel, part]

        def new_part(self, channel: Channel, watch: Watch):
            return part(watch, self.coordinator.me, channel, 0)

    return Faulty, p.Hears, p.WhyItHears


def tracked(coordinator_class):
    class Faulty(Tracked):
        coordinator: coordinator_class

        def new_coordinator(self, records: Records, me: Member):
            return coordinator_class(records, me, 0)

    return Faulty, t.Tracks, t.WhyItTracks


A, B, C, X, PLAIN = Member(0), Member(1), Channel(0), Id(0), Headers(0)
MESSAGE, SEEN, ALL = Message(X, A, C, b"", PLAIN), Sighting(X, C, A, "", ""), Messages(C)
SENT, READ = Event(What.DISTRIBUTED, X, C, A, 0), Event(What.RECEIVED, X, C, B, 0)
DISTRIBUTE = [("distribute", X, 0), ("arrive", SENT, True)]


def under(rule):
    return Policy(frozenset({C}), (rule,)), A, 0


def sent_to(*recipients):
    return A, frozenset({C}), {X: Fate(C, A, frozenset(recipients))}, PLAIN


BUGS = {
    "a deadline is reported a moment too soon": (
        judged(Hasty),
        under(Reply(Name(0), ALL, ALL, 1)),
        [("passed", C, Passed(SEEN, 0)), ("tick", 1), ("timer", Deadline(Name(0), SEEN))],
        "only a breach is reported",
    ),
    "a message outside its window is not reported": (
        judged(Lenient),
        under(Window(Name(0), ALL, opens=1)),
        [("passed", C, Passed(SEEN, 0))],
        "view unread",
    ),
    "the coordinator is not told": (
        watched(Mute),
        (A, Watch(A)),
        [("distribute", MESSAGE, PLAIN)],
        "what_is_unheard_is_on_its_way_once",
    ),
    "a stranger's ruling is taken": (
        watched(Gullible),
        (A, Watch(A, bounce=True)),
        [("hold", MESSAGE), ("forge", B, C, Ruling(X, None)), ("distribute", MESSAGE, PLAIN)],
        "passes only with leave",
    ),
    "an outsider's report is shown": (
        tracked(Credulous),
        sent_to(),
        [*DISTRIBUTE, ("forge", B, Report(READ)), ("ask", A, X, None)],
        "it is part of the true route",
    ),
    "anyone who names a parent is answered": (
        tracked(Indiscreet),
        sent_to(),
        [*DISTRIBUTE, ("ask", B, X, X)],
        "only those who are entitled",
    ),
    "receipts are left out": (
        tracked(Selective),
        sent_to(B),
        [*DISTRIBUTE, ("receive", B, X, 0), ("arrive", READ, True), ("ask", A, X, None)],
        "it is whole",
    ),
}


@pytest.mark.parametrize(
    "suite", [p.PunctualityReportsEachBreachOnce, p.PunctualityHearsOfEachMessageOnce, t.TrackingReportsTheTrueRoute]
)
def test_it_is_proved(suite):
    result = geeg.prove(suite, timeout=300, jobs=1)
    assert result.verdict == "proved", result.message


@pytest.mark.parametrize(("machines", "start", "calls", "words"), BUGS.values(), ids=BUGS)
def test_a_seeded_bug_breaks_the_claim_in_a_real_run(machines, start, calls, words):
    faulty, matching, _ = machines

    class Claim(matching[faulty]): ...

    model = model_of(Claim)
    found = replay_run(model, Scope.of(model), Run(start, tuple(Call(name, tuple(rest)) for name, *rest in calls)))
    assert len(found.steps) == len(calls) and words in f"{found.failure.claim}: {found.failure.message}"


@pytest.mark.parametrize(
    ("machines", "action"),
    [
        (judged(Hasty), "passed"),
        (watched(Gullible), "forge"),
        (tracked(Indiscreet), "ask"),
        (tracked(Selective), "ask"),
    ],
    ids=["Hasty", "Gullible", "Indiscreet", "Selective"],
)
def test_a_seeded_bug_fails_the_proof(machines, action, monkeypatch):
    faulty, _, reasons = machines

    class Proof(reasons[faulty]): ...

    def name_the_open_goals(proof, attempts):
        """The run is known, so spare the solver its search for a state."""
        return Result(proof.model.name, Verdict.UNKNOWN, " ".join({each.step.routine.name for each in attempts.open}))

    monkeypatch.setattr("geeg.refine.engines.induction.Proof._failure", name_the_open_goals)
    assert action in geeg.prove(Proof, timeout=300, jobs=1).message.split()
