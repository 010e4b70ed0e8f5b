"""The parts and a coordinator as one machine. Only the proof runs it.

It allows more than a gateway does. Notes overtake each other, and a timer fires or a message bounces at any time.
"""

from typing import Annotated, Final, TypeAlias

from geeg.extensions import Channel, Headers, Id, Member, Message
from geeg.extensions.draws import draw_with
from geeg.extensions.order.coordinator import OrderCoordinator
from geeg.extensions.order.notes import Abort, Ask, Closed, Deny, Done, Grant, Recall, Yield
from geeg.extensions.order.part import Order, Turns
from geeg.extensions.order.process import Case, Process
from geeg.extensions.order.samples import DRAWS
from geeg.extensions.order.tickets import Nonce
from geeg.spec.language import Explore, Machine, Port, Unordered, action, opaque, require
from geeg.spec.language.declarations import Method
from geeg.spec.language.model import Model
from geeg.spec.language.primitives import lend

Up: TypeAlias = Ask | Done | Abort | Yield
Down: TypeAlias = Grant | Deny | Recall | Closed


@opaque
def is_accepted(process: Process) -> bool:
    """The gateway enables no other. The proof makes no use of that, but a search is spared many idle starts."""
    try:
        OrderCoordinator.check(process)
    except ValueError:
        return False
    return True


class Ordered(Machine):
    parts: dict[Channel, Order]
    coordinator: OrderCoordinator
    up: Unordered[Member | Channel, Up]
    down: Annotated[Unordered[Member | Channel, Down], Explore(0, 1)]
    strangers: Final[frozenset[Channel]]
    """No process lists these, and they send what they like."""
    seen: set[tuple[Id, Nonce]]

    def __init__(self, me: Member, process: Process, nonce: Nonce, strangers: frozenset[Channel]) -> None:
        require(is_accepted(process) and strangers.isdisjoint(process.channels))
        self.strangers = strangers
        self.coordinator = OrderCoordinator(process, me, 0)
        self.parts = {channel: self.new_part(channel, Turns(me, nonce=nonce)) for channel in Channel}

    def new_part(self, channel: Channel, config: Turns) -> Order:
        return Order(config, self.coordinator.me, channel, 0)

    def part(self, channel: Channel) -> Order:
        part = self.parts[channel]
        lend(part, "out", Port(self.up, channel))
        return part

    def centre(self) -> OrderCoordinator:
        coordinator = self.coordinator
        lend(coordinator, "out", Port(self.down, coordinator.me))
        return coordinator

    # At a channel's owner

    @action
    def offer(self, message: Message) -> None:
        """`relay` writes nothing, so this is only an occasion to ask it."""

    @action
    def hold(self, message: Message) -> None:
        """Any extension may be the one that holds it. Each enabling hears of that once, and has its own nonces."""
        part = self.part(message.channel)
        require(message.id not in part.on_hold and (message.id, part.config.nonce) not in self.seen)
        self.seen.add((message.id, part.config.nonce))
        part.on_hold[message.id] = message.sender
        part.held(message)

    @action
    def distribute(self, message: Message, final: Headers) -> None:
        part = self.part(message.channel)
        require(part.relay(message) is None)
        part.on_hold.pop(message.id, None)
        part.distributed(Message(message.id, message.sender, message.channel, message.body, final))

    @action
    def bounce(self, message: Message) -> None:
        part = self.part(message.channel)
        part.on_hold.pop(message.id, None)
        part.bounced(message, "")

    @action
    def ring(self, channel: Channel, id: Id) -> None:
        part = self.part(channel)
        part.timers.pop(id, None)
        part.timer(id)

    @action
    def configure_part(self, channel: Channel, config: Turns, now: int) -> None:
        self.parts[channel].config, self.parts[channel].now = config, now

    @action
    def enable_again(self, channel: Channel, config: Turns) -> None:
        self.part(channel).disabled()
        self.parts[channel] = self.new_part(channel, config)

    @action
    def reach_part(self, channel: Channel, note: Down) -> None:
        require(self.down.offers(self.coordinator.me, channel, note))
        self.down.take(self.coordinator.me, channel, note)
        self.tell_part(self.coordinator.me, channel, note)

    @action
    def forge_to_part(self, source: Member, channel: Channel, note: Down) -> None:
        """Any other member may be a stranger, or the coordinator of another process."""
        require(source != self.coordinator.me)
        self.tell_part(source, channel, note)

    @action
    def come_back(self, channel: Channel, to: Member, note: Up) -> None:
        require(to != self.coordinator.me and self.up.offers(channel, to, note))
        self.up.take(channel, to, note)
        self.part(channel).undelivered(to, note)

    def tell_part(self, source: Member, channel: Channel, note: Down) -> None:
        match note:
            case Grant():
                self.part(channel).on_grant(source, note)
            case Deny():
                self.part(channel).on_deny(source, note)
            case Recall():
                self.part(channel).on_recall(source, note)
            case Closed():
                self.part(channel).on_closed(source, note)

    # At the coordinator

    @action
    def reach_coordinator(self, source: Channel, note: Up) -> None:
        if source not in self.strangers:
            require(self.up.offers(source, self.coordinator.me, note))
            self.up.take(source, self.coordinator.me, note)
        match note:
            case Ask():
                self.centre().on_ask(source, note)
            case Done():
                self.centre().on_done(source, note)
            case Abort():
                self.centre().on_abort(source, note)
            case Yield():
                self.centre().on_yield(source, note)

    @action
    def configure(self, process: Process) -> None:
        require(self.strangers.isdisjoint(process.channels))
        self.coordinator.config = process
        self.coordinator.configured()

    @action
    def wake(self, case: Case) -> None:
        self.coordinator.timers.pop(case, None)
        self.centre().timer(case)

    @action
    def say_closed(self) -> None:
        """Its parts may hear this late, when it is on again."""
        self.centre().disabled()

    @action
    def close(self, name: str) -> None:
        """As a method, the command would be a step of its own, whose notes go nowhere."""
        OrderCoordinator.close(self.centre(), name)

    @classmethod
    def _compose(cls, model: Model, methods: list[Method]) -> None:
        super()._compose(model, methods)
        draw_with(DRAWS, model)
