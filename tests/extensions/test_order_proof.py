"""Order is proved, and seeded bugs in either part are caught."""

import pytest

import geeg
from geeg import handler, require
from geeg.extensions import Channel, Member, Message
from geeg.extensions.order import Order, OrderCoordinator, Process, Turns
from geeg.extensions.order.alone import Consulted, Observed
from geeg.extensions.order.notes import Ask, Deny, Done, Grant, Yield
from geeg.extensions.order.process import Case
from geeg.extensions.order.queues import NOT_LISTED
from geeg.extensions.order.tickets import Nonce, Ticket, case_on, id_on
from geeg.extensions.order.whole import Ordered, is_accepted
from geeg.proofs.order import OrderRefinesRuns, OrderServesWhatWaits
from geeg.proofs.order.runs import Matching, Reasons
from geeg.proofs.order.serving import Serves
from geeg.refine.lift import lift
from geeg.refine.smt.states import issues_any
from tests.extensions.unproved import unproved_steps


class Gullible(Order):
    @handler
    def on_grant(self, source: Member, note: Grant) -> None:
        if id_on(note.ticket) in self.asked:
            self.granted.add(id_on(note.ticket))


class Hasty(Order):
    def bounced(self, message: Message, reason: str) -> None:
        if message.id in self.asked:
            asked = self.forget(message.id)
            self.out.send(asked.config.coordinator, Done(asked.ticket))


class Careless(OrderCoordinator):
    def has_turn(self, source: Channel, ticket: Ticket) -> bool:
        return case_on(ticket) in self.turns


def with_parts(part_class, coordinator_class):
    class Faulty(Ordered):
        parts: dict[Channel, part_class]
        coordinator: coordinator_class

        def __init__(self, me: Member, process: Process, nonce: Nonce) -> None:
            require(is_accepted(process))
            self.strangers = frozenset()
            self.coordinator = coordinator_class(process, me, 0)
            self.parts = {channel: self.new_part(channel, Turns(me, nonce=nonce)) for channel in Channel}

        def new_part(self, channel: Channel, config: Turns):
            return part_class(config, self.coordinator.me, channel, 0)

    return Faulty


@pytest.mark.parametrize(("suite", "undecidable"), [(OrderRefinesRuns, 5), (OrderServesWhatWaits, 0)])
def test_order_is_proved(suite, undecidable):
    result = geeg.prove(suite, timeout=300, jobs=1)
    assert (result.verdict, result.undecidable) == ("proved", undecidable), result.message


BUGS = {
    "a stranger's grant is taken": (Gullible, OrderCoordinator, "forge_to_part"),
    "a bounce counts as a distribution": (Hasty, OrderCoordinator, "bounce"),
    "any Abort ends the turn": (Order, Careless, "reach_coordinator"),
}


@pytest.mark.parametrize(("part", "coordinator", "action"), BUGS.values(), ids=BUGS)
def test_a_seeded_bug_breaks_the_claim_in_a_real_run(part, coordinator, action):
    class Claim(Matching[with_parts(part, coordinator)]): ...

    result = geeg.test(Claim, runs=5000, seed=0)
    assert result.verdict == "violated", result.message
    assert action in [call.action for call in result.counterexample.run.calls]


def test_a_seeded_bug_fails_the_proof_and_verify_gives_its_run():
    class Proof(Reasons[with_parts(Hasty, OrderCoordinator)]): ...

    result = geeg.verify(Proof, timeout=300, jobs=1)
    assert result.verdict == "violated" and {each.value for each in result.matrix["bounce"].values()} != {"proved"}


def test_a_coordinator_that_forgets_what_yields_fails_the_proof_and_a_real_run():
    class Forgetful(Observed):
        @handler
        def on_yield(self, source: Channel, note: Yield) -> None:
            if self.has_turn(source, note.ticket):
                case = case_on(note.ticket)
                self.end_turn(case, self.cases[case].stage)
                self.serve(case, self.queue(case))

    class Faulty(Consulted):
        coordinator: Forgetful

        def new_coordinator(self, process: Process, me: Member):
            return Forgetful(process, me, 0)

    class Claim(Serves[Faulty]): ...

    assert "give_way" in unproved_steps(Claim)
    result = geeg.test(Claim, seed=0)
    assert result.verdict == "violated" and result.counterexample.run.calls[-1].action == "give_way"


def test_a_stray_note_or_a_lost_queue_fails_the_proof():
    class Rude(Observed):
        @handler
        def on_ask(self, source: Channel, note: Ask) -> None:
            if source in self.config.channels:
                self.out.send(source, Deny(note.ticket, NOT_LISTED))
            super().on_ask(source, note)

        def timer(self, key: Case) -> None:
            queue = self.queue(key)
            self.queues.clear()
            self.serve(key, queue)

    class Faulty(Consulted):
        coordinator: Rude

        def new_coordinator(self, process: Process, me: Member):
            return Rude(process, me, 0)

    class Claim(Serves[Faulty]): ...

    assert unproved_steps(Claim) == {"ask", "wake"}


def test_only_a_machine_that_draws_fresh_values_is_guessed_to_hold_issued_ones():
    assert issues_any(lift(Order)) and not issues_any(lift(Ordered))
