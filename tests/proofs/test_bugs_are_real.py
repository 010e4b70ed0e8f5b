"""Each seeded bug has a run that breaks the claim itself, and not merely an invariant that helps to prove it."""

from types import new_class

import protocol_bugs
import pytest
import spec_bugs

from geeg import Oracle
from geeg.core.protocol import Core
from geeg.core.protocol.signals import (
    ADMINISTRATOR,
    Create,
    Data,
    Deliver,
    Join,
    Membership,
    Ownership,
    Register,
    Release,
    Subscribe,
    Subscription,
    Unregister,
    Unsubscribe,
)
from geeg.proofs.protocol.matching import Matching
from geeg.refine.engines.replay import replay_run
from geeg.refine.engines.scope import Scope
from geeg.refine.results import Call, Run
from geeg.spec.gateway import Amend, Bounce, Channel, Content, Id, Member, Message, Outgoing, Reject
from geeg.spec.gateway.hooks import NOBODY
from geeg.spec.language.state import model_of

A, B, NEWS, TEXT = Member(0), Member(1), Channel(0), Content(0)
FIRST, SECOND = (Message(Id(n), A, NEWS, TEXT) for n in range(2))
PASS, NO = Oracle(None), Reject("no")


def call(action, *arguments):
    return [Call(action, arguments)]


def failure(cls, calls):
    """What the last call breaks, or None if the run breaks nothing."""
    model = model_of(cls)
    found = replay_run(model, Scope.of(model), Run((), tuple(calls)))
    assert found is None or len(found.steps) == len(calls), found.failure
    return found and f"{found.failure.claim}: {found.failure.message}"


def registers(member):
    return (
        call("register", member)
        + call("on_register", member, Register(), PASS)
        + call("on_membership", member, ADMINISTRATOR, Membership(registered=True))
    )


def hosts(owner):
    return (
        registers(owner)
        + call("create", owner, NEWS)
        + call("on_create", owner, Create(NEWS))
        + call("on_ownership", owner, ADMINISTRATOR, Ownership(NEWS, owned=True))
    )


def asks_to_join(member):
    return call("subscribe", member, NEWS) + call("on_subscribe", member, Subscribe(NEWS))


def admits(owner, member):
    return call("on_join", owner, ADMINISTRATOR, Join(NEWS, member), PASS)


def joins(member, owner):
    reply = call("on_subscription", member, owner, Subscription(NEWS, linked=True))
    return asks_to_join(member) + admits(owner, member) + reply


def unregisters(member):
    return call("unregister", member) + call("on_unregister", member, Unregister())


def sends(message):
    return call("send", message.sender, message.channel, message.id, message.content, PASS)


def relays(owner, message, answer=None):
    return call("on_data", owner, message.sender, Data(Outgoing(message, NOBODY)), Oracle(answer))


def rejects(owner, message):
    return relays(owner, message, NO) + call("on_deliver", message.sender, owner, Deliver(Bounce(message, NO)))


ALONE = hosts(A) + joins(A, A)

PROTOCOL_RUNS = {
    protocol_bugs.LinksAreNotFifo: (
        ALONE
        + sends(FIRST)
        + call("unsubscribe", A, NEWS)
        + call("overtake", A, A, NEWS)
        + call("on_unsubscribe", A, A, Unsubscribe(NEWS)),
        "the abstract step for `on_unsubscribe` reached a guard",
    ),
    protocol_bugs.UnregistersWhileJoining: (
        hosts(B) + registers(A) + asks_to_join(A) + unregisters(A) + admits(B, A),
        "the abstract step for `on_join` reached a guard",
    ),
    protocol_bugs.UnregistersWithUnreadMessages: (
        hosts(B)
        + registers(A)
        + joins(A, B)
        + sends(FIRST)
        + rejects(B, FIRST)
        + call("unsubscribe", A, NEWS)
        + call("on_unsubscribe", B, A, Unsubscribe(NEWS))
        + call("on_subscription", A, B, Subscription(NEWS, linked=False))
        + unregisters(A),
        "the abstract step for `on_unregister` reached a guard",
    ),
    protocol_bugs.ReleasesBeforeAllHaveLeft: (
        ALONE + sends(FIRST) + call("destroy", A, NEWS) + call("on_release", A, Release(NEWS)),
        "the abstract step for `on_release` reached a guard",
    ),
    protocol_bugs.LeavesWithoutWaitingForTheReply: (
        ALONE + call("unsubscribe", A, NEWS) + asks_to_join(A) + admits(A, A),
        "the abstract step for `on_join` reached a guard",
    ),
    protocol_bugs.ReadsTheNewestMessageFirst: (
        ALONE + sends(FIRST) + rejects(A, FIRST) + sends(SECOND) + rejects(A, SECOND) + call("receive", A, PASS),
        "the concrete result is",
    ),
    protocol_bugs.JoinsWhileClosing: (
        ALONE + registers(B) + asks_to_join(B) + call("destroy", A, NEWS) + admits(A, B),
        "the abstract step for `on_join` reached a guard",
    ),
    protocol_bugs.EchoesToTheSender: (ALONE + sends(FIRST) + relays(A, FIRST), "view gate_out"),
    protocol_bugs.DropsInPlaceOfBouncing: (
        ALONE + sends(FIRST) + call("destroy", A, NEWS) + relays(A, FIRST),
        "view gate_out",
    ),
    protocol_bugs.ForgetsEvictionsWhenANameIsReused: (
        hosts(B)
        + registers(A)
        + joins(A, B)
        + call("evict", B, NEWS, A)
        + call("destroy", B, NEWS)
        + call("on_release", B, Release(NEWS))
        + call("on_ownership", B, ADMINISTRATOR, Ownership(NEWS, owned=False))
        + hosts(B)[len(registers(B)) :],
        "view evicted",
    ),
}


def only_the_claim(core):
    return new_class("OnlyTheClaim", (Matching[core],))


@pytest.mark.parametrize("bug", PROTOCOL_RUNS)
def test_a_protocol_bug_breaks_the_views_and_steps_alone(bug):
    calls, broken = PROTOCOL_RUNS[bug]
    assert broken in failure(only_the_claim(bug.__annotations__["concrete"]), calls)


@pytest.mark.parametrize("bug", [bug for bug in PROTOCOL_RUNS if bug is not protocol_bugs.LinksAreNotFifo])
def test_the_real_protocol_refuses_that_run_or_survives_it(bug):
    assert failure(only_the_claim(Core), PROTOCOL_RUNS[bug][0]) is None


OUTGOING = Outgoing(FIRST, NOBODY)
DISTRIBUTED = call("send", A, NEWS, FIRST.id, TEXT, PASS, None) + call("distribute", OUTGOING, TEXT, frozenset({B}))
BOTH_SUBSCRIBED = (
    call("register", A)
    + call("register", B)
    + call("create", A, NEWS)
    + call("subscribe", A, NEWS)
    + call("subscribe", B, NEWS)
)
DISTRIBUTES = call("distribute", A, NEWS, None)

SPEC_RUNS = {
    spec_bugs.LeavesAReceivedItemInItsGate: (DISTRIBUTED + call("receive", B, FIRST, PASS, None), "only_once"),
    spec_bugs.SettlesWithoutDelivering: (DISTRIBUTED, "exactly_its_audience_gets_a_message"),
    spec_bugs.UnregistersASubscriber: (BOTH_SUBSCRIBED + call("unregister", B), "owners_and_subscribers_are_members"),
    spec_bugs.TakesTheNewestItemFirst: (
        BOTH_SUBSCRIBED + sends(FIRST) + sends(SECOND) + 2 * DISTRIBUTES + call("receive", B, NEWS, PASS),
        "each_senders_order_is_kept",
    ),
    spec_bugs.LetsAnEvictedMemberLeaveItsMessagesBehind: (
        BOTH_SUBSCRIBED
        + call("evict", A, NEWS, B)
        + sends(Message(Id(0), B, NEWS, TEXT))
        + call("unsubscribe", B, NEWS),
        "cut_off_just_if_its_sender_is_evicted",
    ),
    spec_bugs.ReachesWhomTheSenderRuledOut: (
        BOTH_SUBSCRIBED + call("send", A, NEWS, FIRST.id, TEXT, Oracle(Amend(TEXT, frozenset({B})))) + DISTRIBUTES,
        "the abstract step for `distribute` reached a guard",
    ),
    spec_bugs.SkipsPostDeliver: (
        BOTH_SUBSCRIBED + sends(FIRST) + DISTRIBUTES + call("receive", B, NEWS, Oracle(Content(1))),
        "the concrete result is",
    ),
}


@pytest.mark.parametrize("bug", SPEC_RUNS)
def test_a_spec_bug_has_a_run_that_the_real_class_survives(bug):
    calls, broken = SPEC_RUNS[bug]
    assert broken in failure(bug, calls)
    assert failure(bug.__base__, calls) is None
