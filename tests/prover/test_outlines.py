"""An outline only takes hypotheses away, and a class can give its own sizes."""

import pytest

import geeg
from geeg import Machine, Sort, action, invariant, require
from geeg.refine.engines.prove import prove_for_engine
from geeg.refine.smt.attempts import Attempts


class Guest(Sort): ...


class Hotel(Machine):
    booked: set[Guest]
    paid: set[Guest]
    inside: set[Guest]

    @action
    def book(self, guest: Guest) -> None:
        self.booked.add(guest)

    @action
    def pay(self, guest: Guest) -> None:
        require(guest in self.booked)
        self.paid.add(guest)

    @action
    def enter(self, guest: Guest) -> None:
        require(guest in self.paid)
        self.inside.add(guest)

    @invariant
    def payers_have_booked(self) -> bool:
        return self.paid <= self.booked

    @invariant
    def guests_have_booked(self) -> bool:
        return self.inside <= self.booked


ENOUGH = {(Hotel.guests_have_booked,): (Hotel.payers_have_booked,)}
TOO_LITTLE = {(Hotel.guests_have_booked,): ()}


@pytest.mark.parametrize(
    ("given", "again"),
    [(ENOUGH, []), (TOO_LITTLE, ["enter"]), (ENOUGH | {(Hotel.guests_have_booked, Hotel.enter): ()}, ["enter"])],
)
def test_a_goal_that_its_premises_leave_open_is_tried_again_with_everything(given, again, monkeypatch):
    class Outlined(Hotel):
        outline = given

    retried, submit = [], Attempts.submit

    def spy(self, obligations, *options):
        retried.extend(each.step.routine.name for each in obligations if each.answer == "sat")
        submit(self, obligations, *options)

    monkeypatch.setattr(Attempts, "submit", spy)
    assert (geeg.prove(Outlined).verdict, retried) == ("proved", again)


def test_a_hasty_proof_stops_where_the_outline_fails():
    class Outlined(Hotel):
        outline = TOO_LITTLE

    assert prove_for_engine(Outlined, hasty=True).verdict == "unknown"


def test_a_premise_is_still_a_goal():
    class Lax(Hotel):
        outline = ENOUGH

        @action
        def pay(self, guest: Guest) -> None:
            self.paid.add(guest)

    result = geeg.prove(Lax)
    assert result.verdict != "proved" and "payers_have_booked" in result.message


def test_an_outline_of_names_is_refused():
    class Named(Hotel):
        outline = {"guests_have_booked": "payers_have_booked"}

    result = geeg.prove(Named)
    assert result.verdict == "refused" and "Named.outline" in result.message


def test_a_class_gives_its_own_sizes_and_the_caller_overrides_them():
    class Small(Hotel):
        example_sizes = {Guest: 1}

    assert (geeg.explore(Small).states, geeg.explore(Small, sizes={Guest: 2}).scope.sizes) == (4, {Guest: 2})


def test_the_empty_key_stands_for_every_goal_that_no_other_has():
    class Bare(Hotel):
        outline = {(): ()}

    class Enough(Hotel):
        outline = ENOUGH | {(): (Hotel.payers_have_booked,)}

    assert [prove_for_engine(cls, hasty=True).verdict for cls in (Bare, Enough)] == ["unknown", "proved"]


@pytest.mark.parametrize(("premises", "dead"), [((Hotel.payers_have_booked,), ["refund"]), ((), [])])
def test_a_dead_action_is_sought_with_the_empty_keys_premises(premises, dead):
    class Refunding(Hotel):
        outline = {(): premises}

        @action
        def refund(self, guest: Guest) -> None:
            require(guest in self.paid and guest not in self.booked)

    assert prove_for_engine(Refunding, find_dead=True).dead == dead
    assert geeg.verify(Refunding).verdict == "vacuous"
