"""The coordinator alone, to which any channel says anything. Only the proof runs it."""

from dataclasses import dataclass

from geeg.extensions import Channel, Member
from geeg.extensions.draws import draw_with
from geeg.extensions.order.coordinator import OrderCoordinator, Progress
from geeg.extensions.order.notes import Abort, Ask, Done, Yield
from geeg.extensions.order.process import Case, Process
from geeg.extensions.order.queues import Choice, Queue
from geeg.extensions.order.samples import DRAWS_ALONE
from geeg.extensions.order.whole import Down, is_accepted
from geeg.spec.language import Machine, Port, action, require
from geeg.spec.language.declarations import Method
from geeg.spec.language.model import Model
from geeg.spec.language.primitives import lend


@dataclass(frozen=True)
class Service:
    """What `choose` was given, and what came of it."""

    progress: Progress
    queue: Queue
    is_free: bool
    choice: Choice


class Observed(OrderCoordinator):
    """It keeps what it served and what it told in its latest step."""

    service: Service | None = None
    told: set[tuple[Channel, Down]]
    whim: Ask | None = None
    """It takes the place of the message that is chosen, so that a run can meet a wrong choice."""

    def send(self, source: Member, to: Channel, note: Down) -> None:
        self.told.add((to, note))

    def choice(self, progress: Progress, queue: Queue, is_free: bool) -> Choice:
        due = super().choice(progress, queue, is_free)
        choice = Choice(due.denial, self.whim or due.ask, due.rest, due.is_contested)
        self.service, self.whim = Service(progress, queue, is_free, choice), None
        return choice


class Consulted(Machine):
    coordinator: Observed

    def __init__(self, me: Member, process: Process) -> None:
        require(is_accepted(process))
        self.coordinator = self.new_coordinator(process, me)

    def new_coordinator(self, process: Process, me: Member) -> Observed:
        return Observed(process, me, 0)

    def clear(self) -> None:
        self.coordinator.told, self.coordinator.service = set(), None

    def centre(self) -> Observed:
        coordinator = self.coordinator
        lend(coordinator, "out", Port(coordinator, coordinator.me))
        return coordinator

    @action
    def ask(self, source: Channel, note: Ask) -> None:
        self.clear()
        self.centre().on_ask(source, note)

    @action
    def done(self, source: Channel, note: Done) -> None:
        self.clear()
        self.centre().on_done(source, note)

    @action
    def abort(self, source: Channel, note: Abort) -> None:
        self.clear()
        self.centre().on_abort(source, note)

    @action
    def give_way(self, source: Channel, note: Yield) -> None:
        self.clear()
        self.centre().on_yield(source, note)

    @action
    def wake(self, case: Case, whim: Ask | None) -> None:
        self.clear()
        self.coordinator.whim = whim
        self.coordinator.timers.pop(case, None)
        self.centre().timer(case)

    @action
    def close(self, name: str) -> None:
        """No write may come before the command's guards, so the last step's notes stay."""
        OrderCoordinator.close(self.centre(), name)

    @action
    def configure(self, process: Process) -> None:
        self.clear()
        self.coordinator.config = process
        self.coordinator.configured()

    @classmethod
    def _compose(cls, model: Model, methods: list[Method]) -> None:
        super()._compose(model, methods)
        draw_with(DRAWS_ALONE, model)
