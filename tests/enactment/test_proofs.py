"""The spaces and the sites are proved. Each seeded bug has a run that breaks the claim itself."""

import types

import pytest

import geeg
from geeg import action, handler, require
from geeg.extensions import Member
from geeg.extensions.spaces.keeper import Claim, Close, Keeper, Offer
from geeg.extensions.spaces.spec import Number
from geeg.extensions.workflows.site import Move, Site
from geeg.extensions.workflows.spec import Arc, Binding, Mark, Transition, is_occurrence
from geeg.proofs import enactment, spaces
from geeg.proofs.enactment import Data
from geeg.refine.engines.replay import replay_run
from geeg.spec.language.state import model_of


class LendsTwice(Keeper):
    @action
    def lend(self, claim: Claim, numbers: frozenset[Number]) -> None:
        require(claim in self.waiting and numbers <= self.tuples.keys())
        for number in numbers:
            self.lent.pop(number, None)
        self.waiting.pop(claim)
        self.loans[claim] = numbers
        for number in numbers:
            self.lent[number] = claim
        self.out.send(claim[0], Offer(claim[1], frozenset((number, self.tuples[number]) for number in numbers)))


class LosesWhatWasCancelled(Keeper):
    @handler
    def on_close(self, source: Member, close: Close) -> None:
        super().on_close(source, Close(close.ticket, is_kept=True))


class GivesBackWhatWasKept(Keeper):
    @handler
    def on_close(self, source: Member, close: Close) -> None:
        super().on_close(source, Close(close.ticket, is_kept=False))


class CancelsInSilence(Keeper):
    @action
    def cancel(self, ticket: Number) -> None:
        require(ticket in self.asked)
        self.offers.pop(ticket, None)
        del self.asked[ticket]


class SendsACopy(Site[Data]):
    @action
    def send(self, mark: Mark, to: Member) -> None:
        require(mark in self.tokens)
        self.out.send(to, Move(mark, self.tokens[mark]))


class DropsAnArrival(Site[Data]):
    @handler
    def arrive(self, source: Member, move: Move[Data]) -> None:
        if not self.tokens:
            super().arrive(source, move)


class TakesWhatItCan(Site[Data]):
    @action
    def fire(self, transition: Transition, taken: Binding, made: dict[Arc, Data]) -> None:
        require(transition in self.transitions and is_occurrence(transition, taken, made))
        for mark in taken:
            self.tokens.pop(mark, None)
        for arc, colour in made.items():
            self.tokens[self.me, self.fired, arc] = colour
        self.fired += 1


class IgnoresTheArcs(Site[Data]):
    @action
    def fire(self, transition: Transition, taken: Binding, made: dict[Arc, Data]) -> None:
        require(transition in self.transitions and not taken)
        for arc, colour in made.items():
            self.tokens[self.me, self.fired, arc] = colour
        self.fired += 1


def spaces_with(keeper):
    network = spaces.Keepers[keeper]
    return spaces.Reasons[network], spaces.Keeps[network]


def sites_with(site):
    network = enactment.Sites[site]
    return enactment.Reasons[network], enactment.Enacts[network]


BUGS = {
    **{
        bug.__name__: spaces_with(bug)
        for bug in (LendsTwice, LosesWhatWasCancelled, GivesBackWhatWasKept, CancelsInSilence)
    },
    **{bug.__name__: sites_with(bug) for bug in (SendsACopy, DropsAnArrival, TakesWhatItCan, IgnoresTheArcs)},
}


@pytest.mark.parametrize("suite", [spaces.SpacesLoseNothing, enactment.SitesKeepTheFiringRule])
def test_it_is_proved(suite):
    result = geeg.verify(suite, timeout=300)
    assert (result.verdict, result.unwitnessed, result.laws) == ("proved", [], []), result.message


@pytest.mark.parametrize("name", ["GivesBackWhatWasKept", "SendsACopy"])
def test_a_seeded_bug_fails_the_proof(name):
    assert geeg.prove(types.new_class(name, BUGS[name][:1]), timeout=300).verdict in ("not-inductive", "violated")


@pytest.mark.parametrize("name", BUGS)
def test_a_seeded_bug_breaks_the_claim_itself(name):
    claim = types.new_class(name, BUGS[name][1:])
    result = geeg.explore(claim, sizes={Member: 1}, timeout=300)
    assert result.verdict == "violated", result.message
    assert replay_run(model_of(claim), result.scope, result.counterexample.run) is not None
