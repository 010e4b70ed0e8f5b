"""What Order guarantees: in each case, the distributions are a run of the process."""

from dataclasses import dataclass

from geeg.extensions.order.process import Case, Event, Stage, after, is_finished, start
from geeg.extensions.order.tickets import Ticket, case_on
from geeg.spec.language import Machine, action, require


@dataclass(frozen=True)
class Run:
    plan: bytes
    stage: Stage


class Runs(Machine):
    """All channels as one, with no delay. `after` is opaque, so the process may be any."""

    plan: bytes
    cases: dict[Case, Run]

    def __init__(self, plan: bytes) -> None:
        self.plan = plan

    @action
    def configure(self, plan: bytes) -> None:
        """A case keeps the process under which it was opened."""
        self.plan = plan

    @action
    def open(self, case: Case) -> None:
        require(case not in self.cases, "the case is open already")
        self.cases[case] = Run(self.plan, start(self.plan))

    @action
    def distribute(self, case: Case, event: Event) -> None:
        require(case in self.cases, "the case is not open")
        run = self.cases[case]
        stage = after(run.plan, run.stage, event)
        require(stage is not None, "the process does not allow this message next")
        assert stage is not None
        self.cases[case] = Run(run.plan, stage)

    @action
    def forget(self, case: Case) -> None:
        require(self.is_over(case), "the case is under way")
        del self.cases[case]

    @action
    def close(self, case: Case) -> None:
        """The coordinator's application gives a case up."""
        require(case in self.cases, "the case is not open")
        del self.cases[case]

    def is_over(self, case: Case) -> bool:
        """It has come to its end, or stands at its start."""
        run = self.cases.get(case)
        return run is not None and (run.stage == start(run.plan) or is_finished(run.plan, run.stage))


class Granting(Machine):
    """A case has one turn out at a time."""

    turns: dict[Case, Ticket]

    @action
    def grant(self, ticket: Ticket) -> None:
        require(case_on(ticket) not in self.turns, "another message has the turn")
        self.turns[case_on(ticket)] = ticket

    @action
    def give_back(self, ticket: Ticket) -> None:
        require(self.turns.get(case_on(ticket)) == ticket, "it does not have the turn")
        del self.turns[case_on(ticket)]
