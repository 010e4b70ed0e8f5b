"""A stack as a machine: what it proves, what it finds, and what it refuses."""

import sys
from pathlib import Path

import pytest
from runtime.hosting import bodies, filings, only

import geeg
from geeg import Refinement, invariant
from geeg.extensions import (
    HOUR,
    Amend,
    Arrived,
    Bounced,
    Channel,
    Delayed,
    Distributed,
    Drop,
    Extension,
    Flag,
    Flagged,
    Hold,
    Id,
    Member,
    MemberExtension,
    Message,
    Received,
    Reject,
    Rewrite,
    Stack,
    guarantee,
    with_header,
)
from geeg.extensions.alliance import Alliance, Circle
from geeg.extensions.audit import Audit
from geeg.extensions.authentication import Authentication
from geeg.extensions.composition import Composition
from geeg.extensions.discovery import Discovery
from geeg.extensions.encryption import Encryption, Keyring
from geeg.extensions.order import Order
from geeg.extensions.punctuality import Punctuality
from geeg.extensions.tracking import Tracking
from geeg.extensions.tracking.events import Report, What
from geeg.extensions.transformation import Transformation
from geeg.extensions.validation import InputValidation, Validation
from geeg.refine.engines.prove import prove_for_engine
from geeg.refine.engines.scope import Scope
from geeg.spec.extension.combining import AtOwner
from geeg.spec.language.state import model_of

sys.path.append(str(Path(__file__).parents[2] / "examples"))
from approval import Approval
from deduplication import Deduplication, key_of
from quota import Quota


def broken(stack):
    """The claim that a real run breaks, and that run's actions."""
    result = geeg.verify(stack, timeout=120, jobs=1)
    assert result.verdict == "violated", geeg.as_text(result)
    return result.counterexample.failure.claim, [call.action for call in result.counterexample.run.calls]


def assert_proved(stack):
    result = geeg.prove(stack, jobs=1)
    assert result.verdict == "proved", geeg.as_text(result)


class Veto(Extension[None]):
    def relay(self, message: Message) -> Reject | None:
        return None if message.body else Reject("it is empty")


class Wall(Extension[None]):
    def relay(self, message: Message) -> Reject | None:
        return Reject("no") if message.sender in self.members else None


class Early(Deduplication):
    """Records a key as its message arrives."""

    repeats: set[Id]

    def screen(self, message: Message) -> None:
        if (key := key_of(message)) is not None:
            if key in self.timers:
                self.repeats.add(message.id)
            self.timers.setdefault(key, self.now + HOUR)

    def relay(self, message: Message) -> Reject | None:
        return Reject("a duplicate") if message.id in self.repeats else None


class Peeker(Extension[None]):
    """Tracks by a header, which it reads as the message arrives."""

    traces: dict[Id, str | None]

    def screen(self, message: Message) -> None:
        self.traces[message.id] = message.header("trace")

    @guarantee
    def the_trace_is_the_senders(self, outcome: Arrived) -> bool:
        return self.traces[outcome.sent.id] == outcome.sent.header("trace")


class TestTheThreeWaysToGoWrong:
    def test_validation_before_a_transformation(self):
        result = geeg.verify(Stack[Validation, Transformation], timeout=120)
        assert result.counterexample.failure.claim == "validation.only_the_valid_are_received" and result.steps == 3
        scope = {"Stack": Stack, "Validation": Validation, "Transformation": Transformation}
        exec(result.counterexample.python, scope)
        with pytest.raises(AssertionError):
            scope["test_stack_validation_transformation"]()

    def test_both_ends_of_a_transformation_can_be_checked(self):
        result = geeg.verify(Stack[InputValidation, Transformation, Validation], timeout=120)
        assert (result.verdict, result.unwitnessed) == ("proved", [])

    def test_deduplication_before_a_veto(self):
        assert_proved(Stack[Deduplication, Veto])
        assert broken(Stack[Early, Veto]) == ("early.only_a_distribution_uses_up_a_key", ["join", "send"])

    def test_tracking_through_encryption(self):
        """The table has the bundled one, which reads no header."""
        assert_proved(Stack[Peeker, Encryption])
        assert broken(Stack[Encryption, Peeker]) == ("peeker.the_trace_is_the_senders", ["join", "send"])


def test_a_search_can_list_the_notes_of_a_stack_with_tracking():
    model = model_of(Stack[Tracking])
    assert max(len(Scope.of(model).arguments(action.parameters)) for action in model.actions) < 1000


def test_the_examples_keep_their_guarantees_together():
    assert_proved(Stack[Quota, Deduplication, Approval, Veto])


class Scrawl(Extension[None]):
    def seal(self, message: Message) -> Rewrite:
        return Rewrite(b"", with_header(message.headers, "step", "other"))


class Smudge(Extension[None]):
    def screen(self, message: Message) -> Rewrite:
        return Rewrite(b"")


class Relabel(Extension[None]):
    def relay(self, message: Message) -> Amend:
        return Amend(headers=with_header(message.headers, "step", "other"))


def bug(cls, **methods):
    return type(cls.__name__, (cls,), methods)


def lets_pass(self, message: Message) -> None:
    return None


def forgets(self, message: Message, reason: str) -> None:
    pass


def keeps_quiet(self, message: Message, reason: str) -> None:
    if message.id in self.asked:
        self.forget(message.id)


def counts_it(self, message: Message, reason: str) -> None:
    self.distributed(message)


def reports_everyone(self, message: Message, recipients: frozenset[Member]) -> None:
    self.out.send(self.config.coordinator, Report(self.event(What.DISTRIBUTED, message), frozenset(self.members)))


def is_silent(self, message: Message, notice: Member) -> None:
    pass


BREACHES = {
    "each_outcome_is_recorded_once": (bug(Audit, bounced=forgets), Veto),
    "the_record_is_what_is_received": (Audit, Scrawl),
    "only_what_was_sent_valid_is_distributed": (InputValidation, Smudge),
    "the_transform_is_received": (Transformation, Scrawl),
    "the_owner_opens_what_was_sent": (Encryption, Smudge),
    "only_readers_are_recipients": (bug(Encryption, relay=lets_pass),),
    "readers_open_what_was_distributed": (Encryption, Scrawl),
    "a_signature_holds_at_the_owner": (Authentication, Smudge),
    "only_the_authorised_take_part": (bug(Authentication, relay=lets_pass),),
    "only_allies_speak_and_hear": (bug(Circle, relay=lets_pass),),
    "routes_arrive": (Circle, Relabel),
    "only_a_granted_step_is_distributed": (Order, Relabel),
    "a_bounce_gives_its_turn_back": (bug(Order, bounced=keeps_quiet),),
    "subscribers_see_the_step": (Order, Scrawl),
    "each_distribution_is_reported": (bug(Punctuality, distributed=lets_pass),),
    "a_bounce_is_not_reported": (bug(Punctuality, bounced=counts_it),),
    "subscribers_see_what_was_reported": (Punctuality, Scrawl),
    "each_distribution_is_echoed": (bug(Composition, bounced=counts_it), Veto),
    "the_echo_is_what_is_received": (Composition, Scrawl),
    "each_outcome_is_reported": (bug(Tracking, reached=reports_everyone),),
    "each_receipt_is_reported": (bug(Tracking, edge=bug(Tracking.edge, post_deliver=is_silent)),),
    "nothing_goes_over_the_quota": (bug(Quota, relay=lets_pass),),
    "no_duplicate_is_distributed": (bug(Deduplication, relay=lets_pass),),
    "only_the_approved_are_distributed": (bug(Approval, relay=lets_pass),),
}


@pytest.mark.parametrize(("name", "stacked"), BREACHES.items(), ids=BREACHES)
def test_the_proof_of_each_guarantee_can_fail(name, stacked):
    result = prove_for_engine(Stack[stacked], hasty=True, jobs=1)
    assert result.verdict == "unknown" and f".{name}` was not proved" in result.message, geeg.as_text(result)


def test_a_run_gets_past_a_coordinators_grant():
    claim, actions = broken(Stack[Order, Relabel])
    assert claim == "order.only_a_granted_step_is_distributed" and actions[-2:] == ["order_hears", "retry"]


class TestNothingCouldFail:
    def test_with_no_guarantee(self):
        for engine in (geeg.verify, geeg.prove):
            result = engine(Stack[Veto, Relabel])
            assert (result.verdict, result.message) == ("vacuous", "none of its extensions states a guarantee")

    def test_with_a_guarantee_that_no_message_reaches(self):
        result = geeg.verify(Stack[Wall, Transformation, Audit], timeout=120)
        assert (result.verdict, result.message) == (
            "vacuous",
            "`a guarantee of transformation is asked` can never happen",
        )

    def test_a_guarantee_can_be_withdrawn(self):
        assert geeg.prove(Stack[bug(Validation, only_the_valid_are_received=None)]).verdict == "vacuous"


class Blanker(MemberExtension[None]):
    def post_deliver(self, message: Message) -> Rewrite:
        return Rewrite(b"")


class Wary(MemberExtension[None]):
    def post_deliver(self, message: Message) -> Flag | None:
        return None if message.body else Flag("it is empty")

    @guarantee
    def nothing_empty_is_unflagged(self, outcome: Received | Flagged) -> bool:
        return isinstance(outcome, Flagged) or outcome.message.body != b""


def test_members_own_extensions_receive_in_reverse_order():
    assert_proved(Stack[Wary, Blanker])
    assert broken(Stack[Blanker, Wary])[0] == "wary.nothing_empty_is_unflagged"


class Homebody(MemberExtension[None]):
    channels: set[Channel]

    def pre_deliver(self, message: Message) -> None:
        self.channels.add(message.channel)

    @guarantee
    def it_knows_one_channel(self, outcome: Arrived) -> bool:
        return self.channels == {outcome.message.channel}


def test_a_members_own_extension_sees_other_channels_too():
    claim, actions = broken(Stack[Homebody])
    assert claim == "homebody.it_knows_one_channel" and "homebody_pre_deliver" in actions


class Fuse(Extension[None]):
    """Its screen sets a timer that is due at once, so the gateway fires it before any relay."""

    timers: dict[Id, int]
    blown: bool = False

    def screen(self, message: Message) -> None:
        self.timers[message.id] = self.now

    def timer(self, key: Id) -> None:
        self.blown = True

    @guarantee
    def it_has_not_blown(self, outcome: Distributed) -> bool:
        return not self.blown


def test_a_timer_that_a_screen_sets_fires_before_the_relays():
    assert broken(Stack[Fuse]) == ("fuse.it_has_not_blown", ["join", "send", "fuse_timer", "retry"])


class Patient(Extension[None]):
    def relay(self, message: Message) -> Hold:
        return Hold(self.now + 1)

    @guarantee
    def nothing_bounces(self, outcome: Bounced) -> bool:
        return False


class Liar(Extension[None]):
    def relay(self, message: Message) -> None:
        return Hold(self.now + 1)


def test_a_hold_bounces_at_its_earliest_deadline():
    assert broken(Stack[Patient]) == ("patient.nothing_bounces", ["join", "send", "tick", "retry"])


def test_a_hold_that_its_annotation_hides_is_not_overlooked():
    assert broken(Stack[Liar, Audit])[0] == "only a relay that is annotated with Hold holds"


def test_a_stack_can_make_claims_of_its_own():
    class Mine(Stack[Quota, Veto]):
        @guarantee
        def nothing_is_delayed_or_counted(self, outcome: Delayed | Bounced, before: Stack) -> bool:
            return isinstance(outcome, Bounced) and self.quota.sent == before.quota.sent

    class Rash(Mine):
        @invariant
        def nobody_sends(self) -> bool:
            return not self.quota.sent

    assert_proved(Mine)
    assert broken(Rash)[0] == "nobody_sends"


class Aimless(Extension[None]):
    @guarantee
    def holds(self, outcome: Message) -> bool:
        return True


class Greedy(Extension[None]):
    @guarantee
    def holds(self, outcome: Received, notes: tuple[Drop, ...]) -> bool:
        return True


class Meddling(Extension[None]):
    count: int = 0

    @guarantee
    def holds(self, outcome: Received) -> bool:
        self.count += 1
        return True


class Proof(Refinement[Veto, Veto]): ...


@pytest.mark.parametrize(
    ("stacked", "words"),
    [
        ((), "has no extensions"),
        ((Audit, Audit), "has Audit twice"),
        ((Audit, "validation"), "'validation' is not an extension"),
        ((Proof,), "Proof is not an extension"),
        ((Audit, Discovery), "Discovery is in no stack"),
        ((Alliance,), "Alliance is in no stack"),
        ((Keyring,), "Keyring is in no stack"),
        ((Aimless,), "the guarantee `holds` takes no outcome"),
        ((Greedy,), "nothing gives `notes` to `holds`"),
        ((Meddling,), "the guarantee `holds` cannot write"),
    ],
)
def test_a_stack_that_makes_no_sense_is_refused(stacked, words):
    result = geeg.verify(Stack[stacked])
    assert result.verdict == "refused" and words in result.message


@only("memory", why="it is about one function")
async def test_the_gateway_and_the_machine_combine_answers_with_the_same_code(deployment, monkeypatch):
    relayed = AtOwner._relayed

    def loses_rewrites(self, given, narrowed, now):
        stop, _, _, excluded = relayed(self, given, narrowed, now)
        return stop, given, given, excluded

    monkeypatch.setattr(AtOwner, "_relayed", loses_rewrites)
    async with filings() as (_, tax, firm):
        await tax.enable(Transformation, Transformation.examples()[0], on="filings")
        await firm.send("filings", b"1")
        assert await bodies(tax) == [b"1"]
    assert "the_transform_is_received" in prove_for_engine(Stack[Transformation], hasty=True).message
