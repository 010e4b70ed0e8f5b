"""The coordinator knows how far each case has come, and lets one message of a case through at a time."""

from dataclasses import dataclass

from geeg.extensions import Channel, MemberExtension, command, query
from geeg.extensions.order.notes import Abort, Ask, Closed, Deny, Done, Grant, Recall, Yield
from geeg.extensions.order.process import (
    Case,
    Event,
    Process,
    Stage,
    after,
    case_named,
    check_process,
    is_finished,
    next_labels,
    plan_of,
    start,
)
from geeg.extensions.order.queues import NOT_LISTED, Choice, Queue, choose, impatient, joined, without
from geeg.extensions.order.tickets import Ticket, case_on, channel_on, event_on
from geeg.spec.language import Port, handler, invariant, require


@dataclass(frozen=True, slots=True)
class Progress:
    version: int
    """Of the process under which the case began."""
    stage: Stage


@dataclass(frozen=True, slots=True)
class Turn:
    ask: Ask
    leads_to: Stage


class OrderCoordinator(MemberExtension[Process]):
    """Keeps each case's marking, and grants each message its turn."""

    out: Port[Channel, Grant | Deny | Recall | Closed]
    version: int = 0
    plans: dict[int, bytes]
    cases: dict[Case, Progress]
    turns: dict[Case, Turn]
    queues: dict[Case, Queue]
    timers: dict[Case, int]

    @classmethod
    def check(cls, config: Process) -> None:
        check_process(config)

    def configured(self) -> None:
        plan = plan_of(self.config)
        if self.plans.get(self.version) != plan:
            in_use = {progress.version for progress in self.cases.values()}
            self.plans = {version: older for version, older in self.plans.items() if version in in_use}
            self.version += 1
            self.plans[self.version] = plan
            for case in self.queues:
                self.timers[case] = self.now

    def timer(self, key: Case) -> None:
        self.serve(key, self.queue(key))

    def disabled(self) -> None:
        for channel in self.config.channels:
            self.out.send(channel, Closed())

    @handler
    def on_ask(self, source: Channel, note: Ask) -> None:
        if source == channel_on(note.ticket) and source in self.config.channels:
            self.serve(case_on(note.ticket), joined(self.queue(case_on(note.ticket)), note))
        else:
            self.out.send(source, Deny(note.ticket, NOT_LISTED))

    @handler
    def on_done(self, source: Channel, note: Done) -> None:
        case = case_on(note.ticket)
        if self.has_turn(source, note.ticket):
            has_ended = self.end_turn(case, self.turns[case].leads_to)
            self.serve(case, impatient(self.queue(case)) if has_ended else self.queue(case))

    @handler
    def on_abort(self, source: Channel, note: Abort) -> None:
        case = case_on(note.ticket)
        if source == channel_on(note.ticket):
            if self.has_turn(source, note.ticket):
                self.end_turn(case, self.cases[case].stage)
            self.serve(case, without(self.queue(case), note.ticket))

    @handler
    def on_yield(self, source: Channel, note: Yield) -> None:
        case = case_on(note.ticket)
        if self.has_turn(source, note.ticket):
            ask = self.turns[case].ask
            self.end_turn(case, self.cases[case].stage)
            self.serve(case, joined(self.queue(case), ask))

    @query
    def open_cases(self) -> frozenset[Case]:
        return frozenset(self.cases)

    @query
    def next_steps(self, case: str) -> frozenset[str]:
        progress = self.progress(case_named(case))
        return next_labels(self.plans[progress.version], progress.stage)

    @query
    def waiting(self, case: str) -> list[Event]:
        return [event_on(ask.ticket) for ask in self.queue(case_named(case))]

    @command
    def close(self, case: str) -> None:
        key = case_named(case)
        require(key in self.cases, "no such case is open")
        if key in self.turns:
            self.wait_for(self.turns, key)
        del self.cases[key]
        self.serve(key, impatient(self.queue(key)))

    def has_turn(self, source: Channel, ticket: Ticket) -> bool:
        turn = self.turns.get(case_on(ticket))
        return turn is not None and turn.ask.ticket == ticket and channel_on(ticket) == source

    def progress(self, case: Case) -> Progress:
        return self.cases[case] if case in self.cases else Progress(self.version, start(self.plans[self.version]))

    def queue(self, case: Case) -> Queue:
        return self.queues.get(case, ())

    def choice(self, progress: Progress, queue: Queue, is_free: bool) -> Choice:
        return choose(self.plans[progress.version], progress.stage, self.config.channels, queue, is_free)

    def serve(self, case: Case, queue: Queue) -> None:
        """This is the case's queue from now on, less what can be answered."""
        progress, channels = self.progress(case), self.config.channels
        choice = self.choice(progress, queue, case not in self.turns)
        if choice.rest:
            self.queues[case] = choice.rest
        else:
            self.queues.pop(case, None)
            self.timers.pop(case, None)
        if choice.denial is not None:
            self.out.send(channel_on(choice.denial.ticket), choice.denial)
        if choice.ask is not None and case not in self.turns:
            ticket = choice.ask.ticket
            stage = after(self.plans[progress.version], progress.stage, event_on(ticket))
            if stage is not None and case_on(ticket) == case and channel_on(ticket) in channels:
                self.cases[case], self.turns[case] = progress, Turn(choice.ask, stage)
                self.out.send(channel_on(ticket), Grant(ticket))
        if choice.is_contested and case in self.turns:
            ticket = self.turns[case].ask.ticket
            self.out.send(channel_on(ticket), Recall(ticket))
        elif choice.is_contested:  # The Abort that should bring on the next may wait behind another extension's hold.
            self.timers[case] = self.now + 1

    def end_turn(self, case: Case, stage: Stage) -> bool:
        """A case that is at its start, or at its end, needs no state. Says whether it is at its end."""
        del self.turns[case]
        version = self.cases[case].version
        is_at_end = is_finished(self.plans[version], stage)
        if is_at_end or stage == start(self.plans[version]):
            del self.cases[case]
        else:
            self.cases[case] = Progress(version, stage)
        return is_at_end

    @invariant
    def each_process_in_use_is_kept(self) -> bool:
        return self.version in self.plans and all(
            progress.version in self.plans and progress.version <= self.version for progress in self.cases.values()
        )

    @invariant
    def a_turn_is_in_an_open_case(self) -> bool:
        return self.turns.keys() <= self.cases.keys()
