"""Every suite is proved, and every proof can fail: a seeded bug comes back as a run that breaks it."""

import protocol_bugs
import pytest
import spec_bugs
from thorough import IS_THOROUGH

import geeg
from geeg.proofs import ChannelsRefineGates, CoreRefinesChannels
from geeg.refine.engines.prove import prove_for_engine
from geeg.refine.engines.replay import replay_run
from geeg.spec.gateway import Channels, Gates
from geeg.spec.language.state import model_of
from geeg.targets import find

BUGS = {
    Gates: [spec_bugs.LeavesAReceivedItemInItsGate, spec_bugs.SettlesWithoutDelivering],
    Channels: [spec_bugs.UnregistersASubscriber, spec_bugs.TakesTheNewestItemFirst],
    ChannelsRefineGates: [spec_bugs.ReachesWhomTheSenderRuledOut, spec_bugs.SkipsPostDeliver],
    CoreRefinesChannels: [
        protocol_bugs.LinksAreNotFifo,
        protocol_bugs.UnregistersWhileJoining,
        protocol_bugs.UnregistersWithUnreadMessages,
        protocol_bugs.ReleasesBeforeAllHaveLeft,
        protocol_bugs.LeavesWithoutWaitingForTheReply,
        protocol_bugs.ReadsTheNewestMessageFirst,
        protocol_bugs.JoinsWhileClosing,
        protocol_bugs.EchoesToTheSender,
        protocol_bugs.DropsInPlaceOfBouncing,
    ],
}

SLOW = set(BUGS[CoreRefinesChannels]) - {protocol_bugs.UnregistersWhileJoining, protocol_bugs.JoinsWhileClosing}
"""Each takes 15 to 40 s. test_bugs_are_real.py always replays a run for each."""


def test_the_bundled_suites_cover_the_core_the_switch_and_each_extension():
    suites = [found.cls for found in find(["geeg.proofs"])]
    assert {ChannelsRefineGates, CoreRefinesChannels} <= set(suites)
    subjects = "Link Switching Audit Validation Transformation Encryption Authentication Discovery Alliance"
    subjects += " Order Punctuality Composition Tracking Exchange Broker Spaces"
    assert [name for name in subjects.split() if not any(name in suite.__name__ for suite in suites)] == []


@pytest.mark.parametrize("suite", BUGS)
def test_a_suite_survives_random_runs(suite):
    result = geeg.test(suite, runs=20, seed=0)
    assert result.verdict == "tested", result.message


@pytest.mark.parametrize("suite", BUGS)
def test_a_suite_is_proved_within_the_decidable_fragment(suite):
    result = geeg.prove(suite)
    assert (result.verdict, result.undecidable) == ("proved", 0), result.message


def test_a_seeded_bug_in_eviction_fails_the_proof():
    """Its run is long to search for. test_bugs_are_real.py spells it out, and one for a bug in the protocol's part."""
    result = geeg.prove(spec_bugs.LetsAnEvictedMemberLeaveItsMessagesBehind)
    assert result.verdict == "not-inductive", result.message


@pytest.mark.parametrize("bug", [bug for bugs in BUGS.values() for bug in bugs if IS_THOROUGH or bug not in SLOW])
def test_a_seeded_bug_fails_the_proof_and_comes_back_as_a_run(bug, monkeypatch):
    proofs = []

    def prove(cls, **options):
        proofs.append(prove_for_engine(cls, **options | {"search": None}))  # Or a run could end the proof early.
        return proofs[-1]

    monkeypatch.setattr("geeg.refine.engines.verify.prove_for_engine", prove)
    result = geeg.verify(bug, timeout=400)
    assert [proof.verdict for proof in proofs] == ["not-inductive"], proofs[0].message
    assert result.verdict == "violated", result.message
    assert replay_run(model_of(bug), result.scope, result.counterexample.run) is not None
