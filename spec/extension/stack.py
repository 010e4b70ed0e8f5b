"""A stack of extensions on one channel, as one machine whose claims are their guarantees."""

from dataclasses import dataclass
from functools import cache
from types import new_class
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Generic, TypeVarTuple

from annotated_types import Interval

from geeg.spec.extension.combining import AtOwner, Layers, Waiting, inward, outward, reached
from geeg.spec.extension.outcomes import Arrived, Bounced, Delayed, Distributed, Dropped, Flagged, Outcome, Received
from geeg.spec.extension.stacking import compose
from geeg.spec.extension.values import Amend, Drop, Headers, Hold, Message, Rewrite
from geeg.spec.gateway import Channel, Id, Member, Reject
from geeg.spec.gateway.hooks import NOBODY
from geeg.spec.language import Explore, Fresh, Machine, action, require
from geeg.spec.language.declarations import Method
from geeg.spec.language.model import Model

Extensions = TypeVarTuple("Extensions")


@dataclass(frozen=True)
class Carried:
    """A message as it reached the owner, and those whom its sender ruled out."""

    wire: Message
    excluded: frozenset[Member]


@dataclass(frozen=True)
class Paused:
    """A screen has set a timer that is due, and which fires before the message goes on."""

    carried: Carried
    message: Message
    refusal: Reject | None


class Stack(AtOwner, Machine, Generic[*Extensions]):
    """`Stack[A, B]` is a channel that has these extensions in this order. Each is a field, such as `validation`.

    Every subscriber has their edges, and each `MemberExtension` in the list.
    """

    channel: Channel
    members: set[Member]
    now: Annotated[int, Explore(0, 2)] = 0
    held: dict[Id, Waiting]
    carried: dict[Id, Carried]
    """For each message that is held."""
    paused: Paused | None = None

    _issued: ClassVar[set[Id]]
    _stacked: ClassVar[tuple[Any, ...]] = ()
    _plan: ClassVar[Any]
    _is_searched_first = True
    """A solver's counterexample takes long to find, and has made-up schemas and keys, so it seldom replays."""

    if not TYPE_CHECKING:

        @classmethod
        def __class_getitem__(cls, stacked):
            return _stack_of(cls, stacked if isinstance(stacked, tuple) else (stacked,))

    @classmethod
    def _compose(cls, model: Model, methods: list[Method]) -> None:
        compose(cls, model)

    # Steps. Each command, handler and timer of an extension is one too.

    @action
    def join(self, member: Member) -> None:
        """Whatever `admit` answers, since those who were there first are not asked."""
        require(self._is_idle() and member not in self.members)
        self.members.add(member)
        self._connect()
        for layer in self._layers():
            self._machine(layer)._join(member)
            self._ask(layer, "joined", member)

    @action
    def leave(self, member: Member) -> None:
        require(self._is_idle() and member in self.members and not self._waits(member))
        self.members.remove(member)
        self._connect()
        for layer in self._layers():
            self._machine(layer)._leave(member)
            self._ask(layer, "left", member)

    @action
    def tick(self, later_by: Annotated[int, Interval(ge=1)]) -> None:
        require(self.paused is None)
        self.now += later_by
        for layer in self._layers():
            self._machine(layer).now = self.now

    @action
    def send(self, id: Fresh[Id], sender: Member, body: bytes, headers: Headers, receiver: Member) -> Outcome | Reject:
        """One message, as far as it gets. `receiver` is the recipient whose copy the guarantees are asked about."""
        require(self._is_idle() and sender in self.members and not self._waits(sender))
        judge, listen = self._begin()
        sent = Message(id, sender, self.channel, body, headers)
        layers, ask = self._at(sender, self._plan.senders), self._asker(sender, "pre_deliver", listen)
        wire, excluded, refused = outward(layers, ask, sent, NOBODY)
        for layer, _ in self._plan.senders:
            getattr(self, layer)[sender]._issued.add(id)
        if refused is not None:
            return refused
        message, refusal = self.screened(wire)
        if isinstance(refusal, Drop):
            return judge(Dropped(sent, refusal.reason), sender)  # type: ignore[no-any-return]
        arrived: Arrived = judge(Arrived(sent, message), sender)
        if self._plan.pauses and not self._is_idle():
            self.paused = Paused(Carried(wire, excluded), message, refusal)
            return arrived
        return self._offer(Carried(wire, excluded), message, refusal, receiver, judge, listen)

    @action
    def retry(self, id: Id, receiver: Member) -> Outcome | None:
        """A message that is held is offered again."""
        require(self._has_none_due())
        if (paused := self.paused) is not None:
            self.paused = None
            carried, message, refusal = paused.carried, paused.message, paused.refusal
        elif id in self.held:
            carried, message, refusal = self.carried[id], self.held[id].message, None
        else:
            return None
        return self._offer(carried, message, refusal, receiver, *self._begin())

    def _offer(
        self, carried: Carried, arrived: Message, refusal: Reject | None, receiver: Member, judge: Any, listen: Any
    ) -> Outcome:
        sender = arrived.sender
        answer, distributed, sealed, excluded = self.decided(arrived, carried.excluded, refusal, self.now)
        if isinstance(answer, Hold):
            self.carried[arrived.id] = carried
            return judge(Delayed(arrived), sender)  # type: ignore[no-any-return]
        self.carried.pop(arrived.id, None)
        for layer in self._layers():
            self._machine(layer)._issued.add(arrived.id)
        if isinstance(answer, Reject):
            self._opened(carried.wire, sender, self._plan.returners, listen)
            return judge(Bounced(arrived, answer.reason), sender)  # type: ignore[no-any-return]
        recipients = reached(self.members, arrived, carried.excluded | excluded)
        outcome: Outcome = judge(Distributed(arrived, distributed, recipients), sender)
        if receiver in recipients:
            message, flags = self._opened(sealed, receiver, self._plan.receivers, listen)
            if flags:
                outcome = judge(Flagged(message, receiver, flags[0]), receiver)
            else:
                outcome = judge(Received(arrived, distributed, message, receiver), receiver)
        for other in recipients - {receiver} if self._plan.receivers else ():
            self._opened(sealed, other, self._plan.receivers, lambda layer, machine: None)
        return outcome

    def _opened(self, wire: Message, member: Member, layers: Any, listen: Any) -> tuple[Message, list[str]]:
        return inward(self._at(member, layers), self._asker(member, "post_deliver", listen), wire)

    def _asker(self, member: Member, hook: str, listen: Any) -> Any:
        def ask(layer: str, message: Message, notice: tuple[Any, ...]) -> Any:
            machine = getattr(self, layer)[member]
            self._plan.silence(machine)
            listen(layer, machine)
            return machine._ask(hook, message, *notice)

        return ask

    def _at(self, member: Member, layers: Any) -> Layers:
        return tuple((layer, self._notice(of, member)) for layer, of in layers)

    def _notice(self, layer: str | None, member: Member) -> tuple[Any, ...]:
        if layer is None:
            return ()
        machine = self._machine(layer)
        return (machine.notice(machine.config, self.channel, member),)

    def _waits(self, member: Member) -> bool:
        """A member's later messages, and its leaving, wait behind one that is held."""
        return any(waiting.message.sender == member for waiting in self.held.values())

    def _is_idle(self) -> bool:
        return self.paused is None and self._has_none_due()

    def _has_none_due(self) -> bool:
        return self._plan.has_none_due(self)  # type: ignore[no-any-return]

    def _connect(self) -> None:
        for layer in self._layers():
            self._plan.silence(self._machine(layer))

    def _begin(self) -> Any:
        self._connect()
        return self._plan.begin(self)

    # What `AtOwner` needs. A layer is the name of a field.

    def _layers(self) -> Any:
        return self._plan.layers

    def _having(self, hook: str) -> Any:
        return getattr(self._plan, hook)

    def _machine(self, layer: str) -> Any:
        return getattr(self, layer)

    def _ask(self, layer: str, hook: str, *arguments: Any) -> Any:
        return self._machine(layer)._ask(hook, *arguments)

    def _screen(self, layer: str, message: Message) -> Any:
        return self._ask(layer, "screen", message)

    def _tell(self, layer: str, hook: str, *arguments: Any, first: Any) -> None:
        first()
        self._ask(layer, hook, *arguments)

    def _changed(self, message: Message, change: Amend | Rewrite, is_seal: bool) -> Message:
        return message.after(change)

    def _overdue(self, layer: str) -> str:
        return getattr(self._plan.overdue, layer)  # type: ignore[no-any-return]

    # What holds in any stack

    def _agrees_with(self, layer: str) -> bool:
        machine = self._machine(layer)
        return bool(
            (machine.now, machine.channel) == (self.now, self.channel)
            and machine.members == self.members
            and all(id not in machine._issued or id in self._issued for id in Id)
            and machine.on_hold == {id: waiting.message.sender for id, waiting in self.held.items()}
        )

    def _knows_what_waits(self) -> bool:
        paused = self.paused
        return (
            self.carried.keys() == self.held.keys()
            and all(id == waiting.message.id and self._is_open(waiting.message) for id, waiting in self.held.items())
            and (paused is None or (self._is_open(paused.message) and paused.message.id not in self.held))
        )

    def _is_open(self, message: Message) -> bool:
        is_settled = any(message.id in self._machine(layer)._issued for layer in self._layers())
        is_ours = message.channel == self.channel and message.sender in self.members and message.id in self._issued
        return is_ours and not is_settled


@cache
def _stack_of(base: type, stacked: tuple[Any, ...]) -> type:
    name = f"Stack[{', '.join(str(getattr(each, '__name__', each)) for each in stacked)}]"
    body = {"__module__": __name__, "__qualname__": f"Stack.<locals>.{name}", "_stacked": stacked}
    return new_class(name, (base,), exec_body=lambda namespace: namespace.update(body | {"__parameters__": ()}))
