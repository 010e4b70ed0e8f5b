"""What progress claims and fairness mean, on CPython and in machine code."""

from collections import Counter
from typing import Literal

import pytest
from alternating_bit import AlternatingBitIsReliable, End, Frame, Receiver, Sender, Stream
from fair_alternating_bit import FairAlternatingBit
from fair_lock import Client, FairLock
from fair_termination import FairTermination
from liveness.checking import Dial, Id, checked, under

import geeg
from geeg import (
    Fifo,
    Finite,
    Machine,
    Network,
    Node,
    Port,
    Strong,
    Weak,
    action,
    eventually,
    handler,
    infinitely_often,
    leads_to,
    require,
)
from geeg.refine.engines import explorer


@pytest.mark.parametrize("native", [False, True])
def test_each_claim_has_its_own_verdict(native):
    result = checked(Dial, native)
    assert (result.verdict, result.safety) == ("violated", "exhausted")
    assert result.progress == {
        "starts": "exhausted",
        "starts_again": "violated",
        "reaches_two": "exhausted",
        "is_met_at_once": "exhausted",
        "is_met_too_early": "violated",
        "is_never_asked": "vacuous",
    }
    assert (result.counterexample.loop.start, result.steps) == (1, 3)


def test_a_run_may_stop_where_only_a_call_that_changes_nothing_is_fair():
    result = checked(under(Dial, Strong("wait")))
    assert result.progress["reaches_two"] == "violated"
    assert result.counterexample.loop.start == result.steps == 1
    assert result.hint.endswith("These are not fair: turn.")


def test_fairness_that_no_run_can_meet_is_vacuous():
    result = checked(under(Dial, Weak("turn"), Finite("turn")))
    assert set(result.progress.values()) == {"vacuous"}
    assert result.message == "no run can meet the fairness after Dial(); turn()"


@pytest.mark.parametrize(
    ("cls", "verdict"),
    [
        (FairLock, "exhausted"),
        (under(FairLock, Weak("grant", "release")), "violated"),
        (under(FairLock, Strong("grant", per=()), Weak("release")), "violated"),
        (under(FairLock, Weak("grant", "release", per=()), Finite("request")), "exhausted"),
        (FairTermination, "exhausted"),
        (under(FairTermination, Weak("pass_the_token")), "violated"),
        (FairAlternatingBit, "exhausted"),
        (under(FairAlternatingBit, Weak(Sender.transmit, "frames", "acks")), "violated"),
        (under(FairAlternatingBit, Strong("frames", "acks")), "violated"),
        (
            under(FairAlternatingBit, Weak("transmit", "frames", "acks"), Finite("frames_lose", "acks_lose")),
            "exhausted",
        ),
    ],
)
def test_the_examples_need_their_fairness(cls, verdict):
    assert checked(cls).verdict == verdict


def test_a_lost_reply_gives_a_loop_in_machine_code():
    class Silent(Receiver):
        @handler
        def receive(self, source: End, frame: Frame) -> None:
            if frame.bit == self.expected:
                super().receive(source, frame)

    class LosesAReply(FairAlternatingBit):
        receiver: Silent

    found = checked(LosesAReply, native=True).counterexample
    assert [step.call.partition("(")[0] for step in found.steps[found.loop.start :]] == ["transmit", "receive"]


class Corridor(Machine):
    """A fair loop cannot visit the last room, and so not the one before it either."""

    room: Literal[0, 1, 2, 3] = 3
    is_out: bool = False

    @action
    def walk(self, to: Literal[0, 1, 2, 3]) -> None:
        require(abs(to - self.room) == 1)
        self.room = to

    @action
    def leave(self) -> None:
        require(self.room == 3)
        self.is_out = True

    @action
    def go_last(self) -> None:
        require(self.room == 2)
        self.room = 3

    fairness = Weak(walk, per=()), Strong(leave, go_last)

    @eventually
    def gets_out(self) -> bool:
        return self.is_out


def test_a_fair_loop_is_found_deep_inside_unfair_ones():
    found = checked(Corridor).counterexample
    assert [step.call for step in found.steps[found.loop.start :]] == ["walk(0)", "walk(1)"]
    assert checked(under(Corridor, *Corridor.fairness, Strong("walk"))).verdict == "exhausted"


def test_many_states_are_shared_out():
    assert checked(FairLock, native=True, Client=12).verdict == "exhausted"
    assert checked(under(FairLock, Weak("grant", "release")), native=True, Client=12).steps == 4


class Asker(Node[Id]):
    out: Port[Id, bool]
    is_waiting: bool = False

    @action
    def ask(self, other: Id) -> None:
        require(not self.is_waiting)
        self.is_waiting = True
        self.out.send(other, True)

    @handler
    def hear(self, source: Id, is_question: bool) -> None:
        if is_question:
            self.out.send(source, False)
        else:
            self.is_waiting = False

    @leads_to
    def is_answered(self) -> tuple[bool, bool]:
        return self.is_waiting, not self.is_waiting


class Asking(Network):
    askers: dict[Id, Asker]
    wire: Fifo[Id, bool]


class Listener(Asker):
    fairness = Weak(Asker.hear, per="source")


class Listening(Asking):
    askers: dict[Id, Listener]


def test_a_node_has_claims_and_fairness_of_its_own():
    assert checked(Asking).progress == {"askers.is_answered": "violated"}
    assert checked(under(Asking, Weak(Asker.hear, per=()))).verdict == "violated"
    assert checked(under(Asking, Weak("wire")), native=True).verdict == "exhausted"
    result = checked(Listening)
    assert (result.verdict, result.fairness) == ("exhausted", ["weakly fair hear(me, source)"])


class FairStream(Stream):
    fairness = Weak(Stream.read)

    @infinitely_often
    def is_read(self) -> bool:
        return self.unread is None


class Reliable(AlternatingBitIsReliable):
    abstract: FairStream
    concrete: FairAlternatingBit


class Unreliable(Reliable):
    concrete: under(FairAlternatingBit, Strong("frames", "acks"))


def test_a_refinement_checks_both_sides_under_the_concrete_fairness():
    claims = ["concrete.an_item_is_confirmed", "abstract.is_read"]
    assert checked(Reliable).progress == dict.fromkeys(claims, "exhausted")
    assert checked(Unreliable).progress == dict.fromkeys(claims, "violated")
    assert checked(under(Unreliable, Weak(Sender.transmit))).verdict == "exhausted"


@pytest.mark.parametrize("native", [False, True])
def test_a_claim_that_raises_is_a_violation(native):
    class Raises(FairLock):
        @eventually
        def divides(self, client: Client) -> bool:
            return 1 // (2 - len(self.waiting)) > 5

    result = checked(Raises, native)
    assert (result.verdict, result.steps, result.counterexample.loop) == ("violated", 2, None)
    assert "ZeroDivisionError" in result.message


@pytest.mark.parametrize("native", [False, True])
def test_fairness_per_a_container(native):
    class Picks(Machine):
        picked: Counter[Id]

        @action
        def pick(self, ids: set[Id]) -> None:
            self.picked = Counter(ids)

        fairness = Weak(pick)

        @infinitely_often
        def picks_all(self) -> bool:
            return len(self.picked) == len(Id)

    assert checked(Picks, native).verdict == "exhausted"
    assert checked(under(Picks, Weak("pick", per=())), native).verdict == "violated"


def test_a_claim_that_machine_code_cannot_hold_is_checked_on_cpython(monkeypatch):
    class Huge(FairLock):
        @eventually
        def is_huge(self) -> bool:
            return (len(self.waiting) + 1) * 2**40 * (len(self.holders) + 2**30) % 7 < 7

    monkeypatch.setattr(explorer, "_MOST_CALLS", 0)
    result = geeg.explore(Huge)
    assert result.verdict == "exhausted"
    assert result.notes == ["progress was checked on CPython, since an integer needs more than 60 bits"]


@pytest.mark.parametrize(
    ("fairness", "said"),
    [
        (Weak("grunt"), "`grunt` is not an action or a link of FairLock"),
        (Weak(FairLock.mutual_exclusion), "`mutual_exclusion` is not an action"),
        (Weak(""), "is not an action"),
        (Weak(["grant"]), "is not an action"),
        (Weak("grant", per="who"), "`grant` cannot be fair per `who`"),
        (Weak(), "does not say what is fair"),
        (FairLock.grant, "does not say what is fair"),
    ],
)
def test_wrong_fairness_is_refused(fairness, said):
    for cls in under(FairLock, fairness), type("FairLock", (FairLock,), {"fairness": fairness, "__module__": __name__}):
        result = geeg.explore(cls)
        assert result.verdict == "refused" and said in result.message


class OneAnswer(FairLock):
    @leads_to
    def claim(self) -> bool:
        return not self.waiting


class OneHiddenAnswer(FairLock):
    @leads_to
    def claim(self) -> bool:
        return bool(self.waiting)


class TwoAnswers(FairLock):
    @eventually
    def claim(self) -> tuple[bool, bool]:
        return not self.waiting, not self.holders


class Writes(FairLock):
    @eventually
    def claim(self) -> bool:
        self.waiting.clear()
        return True


@pytest.mark.parametrize("cls", [OneAnswer, OneHiddenAnswer, TwoAnswers, Writes])
def test_a_wrong_claim_is_refused(cls):
    result = geeg.explore(cls)
    assert (result.verdict, result.span.file) == ("refused", __file__), result.message
