"""Whom a message must reach. It is read off the exchanges and the bindings as they are at its distribution."""

from geeg.extensions import Extension, Headers, Member, Message, Only, Reject, command, query
from geeg.extensions.exchanges.own import Copy
from geeg.extensions.exchanges.terms import (
    DEFAULT,
    Binding,
    Exchange,
    Fault,
    Kind,
    address_of,
    fits,
    is_mandatory,
    is_reserved,
    matches,
    name_of_queue,
    predeclared,
    queue_named,
    reaches,
    rejected,
)
from geeg.spec.language import invariant, require


def is_free(name: str) -> bool:
    return name != DEFAULT and not is_reserved(name) and fits(name)


class Routing(Extension[None]):
    declared: dict[str, Exchange]
    declarer: dict[str, Member]
    consumers: set[Member]
    bound: set[Binding]
    copies: set[tuple[Member, Copy]]
    """The notes of the latest distribution."""

    def configured(self) -> None:
        for kind in Kind:
            self.declared.setdefault(predeclared(kind), Exchange(kind, None, False))

    def queues_for(self, exchange: str, key: str) -> set[Member]:
        if exchange == DEFAULT:
            return {queue for queue in self.consumers if queue == queue_named(key)}
        matched = {each for each in self.bound if matches(self.declared[each.source].kind, each.key, key)}
        hops = {(each.source, each.destination) for each in matched} | {
            (name, each.alternate)
            for name, each in self.declared.items()
            if each.alternate is not None and all(binding.source != name for binding in matched)
        }
        return {
            each.destination
            for each in matched
            if isinstance(each.destination, Member) and reaches(frozenset(hops), exchange, each.source)
        }

    def relay(self, message: Message) -> Only | Reject:
        exchange, key = address_of(message)
        if not fits(key):
            return rejected(Fault.KEY_TOO_LONG)
        if exchange != DEFAULT and exchange not in self.declared:
            return rejected(Fault.NO_SUCH_EXCHANGE)
        if exchange != DEFAULT and self.declared[exchange].internal:
            return rejected(Fault.INTERNAL)
        queues = self.queues_for(exchange, key)
        if not queues and is_mandatory(message):
            return rejected(Fault.UNROUTABLE)
        return Only(frozenset(queues))

    def distributed(self, message: Message) -> None:
        """The core gives no sender its own message, so a note must."""
        answer, sender = self.relay(message), message.sender
        self.copies.clear()
        if isinstance(answer, Only) and sender in answer.recipients:
            self.copies.add((sender, Copy(message.id, self.channel, message.body, message.headers)))

    def may_bind(self, caller: Member, source: str, destination: Member | str) -> bool:
        if isinstance(destination, Member):
            return caller in (self.owner, destination)
        return caller in (self.owner, self.declarer.get(source), self.declarer.get(destination))

    @command
    def declare_exchange(self, caller: Member, name: str, kind: Kind, alternate: str | None, internal: bool) -> None:
        exchange = Exchange(kind, alternate, internal)
        require(self.declared.get(name, exchange) == exchange)
        if name not in self.declared:
            require(is_free(name) and (alternate is None or (alternate != DEFAULT and fits(alternate))))
            self.declared[name], self.declarer[name] = exchange, caller

    @command
    def delete_exchange(self, caller: Member, name: str) -> None:
        require(is_free(name) and (name not in self.declared or caller in (self.owner, self.declarer.get(name))))
        if self.declared.pop(name, None):
            self.declarer.pop(name, None)
        self.forget(name)

    @command
    def declare_queue(self, caller: Member) -> None:
        require(caller in self.members and is_free(name_of_queue(caller)))
        self.consumers.add(caller)

    def left(self, member: Member) -> None:
        self.consumers.discard(member)
        self.forget(member)

    def forget(self, end: Member | str) -> None:
        self.bound = {each for each in self.bound if each.source != end and each.destination != end}

    @command
    def bind_queue(self, caller: Member, queue: Member, exchange: str, key: str, arguments: Headers) -> None:
        require(queue in self.consumers)
        self.bind(caller, Binding(exchange, key, queue, arguments))

    @command
    def unbind_queue(self, caller: Member, queue: Member, exchange: str, key: str, arguments: Headers) -> None:
        self.unbind(caller, Binding(exchange, key, queue, arguments))

    @command
    def bind_exchange(self, caller: Member, destination: str, source: str, key: str, arguments: Headers) -> None:
        require(destination in self.declared)
        self.bind(caller, Binding(source, key, destination, arguments))

    @command
    def unbind_exchange(self, caller: Member, destination: str, source: str, key: str, arguments: Headers) -> None:
        self.unbind(caller, Binding(source, key, destination, arguments))

    def bind(self, caller: Member, binding: Binding) -> None:
        require(binding.source in self.declared and fits(binding.key))
        require(self.may_bind(caller, binding.source, binding.destination))
        self.bound.add(binding)

    def unbind(self, caller: Member, binding: Binding) -> None:
        require(binding not in self.bound or self.may_bind(caller, binding.source, binding.destination))
        self.bound.discard(binding)

    @query
    def exchanges(self, caller: Member) -> dict[str, Exchange]:
        return dict(self.declared)

    @query
    def queues(self, caller: Member) -> frozenset[Member]:
        return frozenset(self.consumers)

    @query
    def bindings(self, caller: Member, exchange: str) -> frozenset[Binding]:
        return frozenset(each for each in self.bound if each.source == exchange or each.destination == exchange)

    @invariant
    def every_queue_is_subscribed(self) -> bool:
        """So the core gives one copy to each queue that `relay` names, unless it is the sender's."""
        return self.consumers <= self.members

    @invariant
    def both_ends_of_a_binding_exist(self) -> bool:
        return all(
            each.source in self.declared
            and (each.destination in (self.consumers if isinstance(each.destination, Member) else self.declared))
            for each in self.bound
        )
