"""Whatever it is told, the coordinator keeps each case's queue, and does all that `choose` makes of it and no more."""

from typing import TypeVar

from geeg.extensions import Channel
from geeg.extensions.order.alone import Consulted
from geeg.extensions.order.notes import Abort, Ask, Deny, Done, Grant, Patience, Recall, Yield
from geeg.extensions.order.process import Case, after, case_named, is_finished
from geeg.extensions.order.queues import NOT_LISTED, Queue
from geeg.extensions.order.samples import TWICE
from geeg.extensions.order.spec import Granting
from geeg.extensions.order.tickets import Ticket, case_on, channel_on, event_on
from geeg.extensions.order.whole import Down
from geeg.spec.language import Refinement, step, view

AnyConsulted = TypeVar("AnyConsulted", bound=Consulted)


class Serves(Refinement[Granting, AnyConsulted]):
    example_values = (TWICE,)

    @view
    def turns(self) -> dict[Case, Ticket]:
        return {case: turn.ask.ticket for case, turn in self.concrete.coordinator.turns.items()}

    @step(Consulted.ask)
    def ask(self, source: Channel, note: Ask) -> None:
        before, case = self.before.coordinator, case_on(note.ticket)
        if source == channel_on(note.ticket) and source in before.config.channels:
            self.served(case, (*before.queue(case), note))
        else:
            self.unheeded(case, {(source, Deny(note.ticket, NOT_LISTED))})

    @step(Consulted.done)
    def done(self, source: Channel, note: Done) -> None:
        before, case = self.before.coordinator, case_on(note.ticket)
        if not self.is_holder(source, note.ticket):
            return self.unheeded(case, set())
        self.abstract.give_back(note.ticket)
        plan, stage = before.plans[before.cases[case].version], before.turns[case].leads_to
        self.served(case, self.outlived(case) if is_finished(plan, stage) else before.queue(case))

    @step(Consulted.abort)
    def abort(self, source: Channel, note: Abort) -> None:
        case = case_on(note.ticket)
        if source != channel_on(note.ticket):
            return self.unheeded(case, set())
        if self.is_holder(source, note.ticket):
            self.abstract.give_back(note.ticket)
        self.served(case, tuple(ask for ask in self.before.coordinator.queue(case) if ask.ticket != note.ticket))

    @step(Consulted.give_way)
    def give_way(self, source: Channel, note: Yield) -> None:
        before, case = self.before.coordinator, case_on(note.ticket)
        if not self.is_holder(source, note.ticket):
            return self.unheeded(case, set())
        self.abstract.give_back(note.ticket)
        self.served(case, (*before.queue(case), before.turns[case].ask))

    @step(Consulted.wake)
    def wake(self, case: Case) -> None:
        self.served(case, self.before.coordinator.queue(case))

    @step(Consulted.close)
    def close(self, name: str) -> None:
        self.served(case_named(name), self.outlived(case_named(name)), frozenset(self.before.coordinator.told))

    @step(Consulted.configure)
    def configure(self) -> None:
        self.leaves_all_but(None)

    def leaves_all_but(self, case: Case | None) -> None:
        kept, before = self.concrete.coordinator, self.before.coordinator
        assert all(kept.queue(other) == before.queue(other) for other in Case if other != case), "the others stay"

    def outlived(self, case: Case) -> Queue:
        return tuple(Ask(ask.ticket, Patience.OUTLIVED) for ask in self.before.coordinator.queue(case))

    def is_holder(self, source: Channel, ticket: Ticket) -> bool:
        return source == channel_on(ticket) and self.abstract.turns.get(case_on(ticket)) == ticket

    def unheeded(self, case: Case, due: set[tuple[Channel, Down]]) -> None:
        self.leaves_all_but(None)
        assert self.concrete.coordinator.told == due, "it is at most denied"

    def served(self, case: Case, queue: Queue, earlier: frozenset[tuple[Channel, Down]] = frozenset()) -> None:
        """`earlier` has the last step's notes, where the harness could not clear them."""
        kept, is_free = self.concrete.coordinator, case not in self.abstract.turns
        progress, channels = kept.progress(case), kept.config.channels
        plan = kept.plans[progress.version]
        assert kept.service is not None, "the case is served"
        assert (kept.service.progress, kept.service.is_free) == (progress, is_free), "as it stands now"
        assert kept.service.queue == queue, "all that wait are considered, in the order of asking"
        choice = kept.service.choice
        assert kept.queue(case) == choice.rest and (case in kept.queues) == bool(choice.rest), "just the rest wait"
        self.leaves_all_but(case)

        due = set(earlier)
        if choice.denial is not None:
            due.add((channel_on(choice.denial.ticket), choice.denial))
        if is_free and choice.ask is not None:
            ticket = choice.ask.ticket
            is_enabled = after(plan, progress.stage, event_on(ticket)) is not None
            if is_enabled and case_on(ticket) == case and channel_on(ticket) in channels:
                self.abstract.grant(ticket)
                due.add((channel_on(ticket), Grant(ticket)))
        holder, timer = self.abstract.turns.get(case), kept.timers.get(case)
        if choice.is_contested and holder is not None:
            due.add((channel_on(holder), Recall(holder)))
        assert kept.told == due, "it tells just what is due"

        if choice.is_contested and holder is None:
            assert timer == kept.now + 1, "what could be answered is looked at in the next moment"
        elif timer is not None:
            assert choice.rest and timer == self.before.coordinator.timers.get(case), "no other timer is set or left"
