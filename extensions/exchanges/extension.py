"""The extension. Its channel is like a virtual host, and a queue is the inbox of a subscriber."""

from geeg.extensions import Extension, Headers, Member, Message, Only, Reject, command, query
from geeg.extensions.exchanges.own import Copy
from geeg.extensions.exchanges.table import Fallback, Row, Rule, is_taken, touches
from geeg.extensions.exchanges.terms import (
    DEFAULT,
    MAX_BYTES,
    Binding,
    Exchange,
    Fault,
    Kind,
    address_of,
    fits,
    is_mandatory,
    is_reserved,
    name_of_queue,
    predeclared,
    queue_named,
    rejected,
)
from geeg.spec.language import Port, matching, require


def require_free_name(name: str) -> None:
    require(name != DEFAULT, "the empty name is the default exchange's")
    require(not is_reserved(name), "a name that begins with 'amq.' is reserved")
    require(fits(name), f"the name has more than {MAX_BYTES} bytes")


class Exchanges(Extension[None]):
    """Passes each message to just those queues that its exchange and its routing key lead to."""

    declared: dict[str, Exchange]
    declarer: dict[str, Member]
    consumers: set[Member]
    """The subscribers that are queues."""
    table: set[Row]
    out: Port[Member, Copy]

    def configured(self) -> None:
        for kind in Kind:
            self.declared.setdefault(predeclared(kind), Exchange(kind, None, False))

    def prepare_indexes(self) -> None:
        matching(self.table, is_taken, self.table, DEFAULT, "")
        matching(self.table, touches, DEFAULT)

    # Routing

    def relay(self, message: Message) -> Only | Reject:
        exchange, key = address_of(message)
        if not fits(key):
            return rejected(Fault.KEY_TOO_LONG)
        if exchange == DEFAULT:
            reached = {queue for queue in (queue_named(key),) if queue in self.consumers}
        elif exchange not in self.declared:
            return rejected(Fault.NO_SUCH_EXCHANGE)
        elif self.declared[exchange].internal:
            return rejected(Fault.INTERNAL)
        else:
            reached = {
                row.binding.destination
                for row in matching(self.table, is_taken, self.table, exchange, key)
                if isinstance(row, Rule) and isinstance(row.binding.destination, Member)
            }
        if not reached and is_mandatory(message):
            return rejected(Fault.UNROUTABLE)
        return Only(frozenset(reached))

    def distributed(self, message: Message) -> None:
        if message.sender in self.consumers:
            answer = self.relay(message)
            if isinstance(answer, Only) and message.sender in answer.recipients:
                self.out.send(message.sender, Copy(message.id, self.channel, message.body, message.headers))

    # Exchanges

    @command
    def declare_exchange(self, caller: Member, name: str, kind: Kind, alternate: str | None, internal: bool) -> None:
        exchange = Exchange(kind, alternate, internal)
        if name in self.declared:
            require(self.declared[name] == exchange, "the exchange is already declared in another way")
            return
        require_free_name(name)
        if alternate is not None:
            require(alternate != DEFAULT and fits(alternate), "no exchange can have that alternate")
            self.table.add(Fallback(name, alternate))
        self.declared[name], self.declarer[name] = exchange, caller

    @command
    def delete_exchange(self, caller: Member, name: str) -> None:
        require_free_name(name)
        if name not in self.declared:
            return
        require(self.governs(caller, name), "only its declarer or the channel's owner can delete an exchange")
        self.table -= matching(self.table, touches, name)
        self.declarer.pop(name, None)
        if (alternate := self.declared.pop(name).alternate) is not None:
            self.table.discard(Fallback(name, alternate))

    def governs(self, caller: Member, end: Member | str) -> bool:
        return caller == self.owner or caller == (end if isinstance(end, Member) else self.declarer.get(end))

    # Queues

    @command
    def declare_queue(self, caller: Member) -> None:
        require(caller in self.members, "the member is not subscribed to the channel")
        require_free_name(name_of_queue(caller))
        self.consumers.add(caller)

    def left(self, member: Member) -> None:
        if member in self.consumers:
            self.consumers.remove(member)
            self.table -= matching(self.table, touches, member)

    # Bindings

    @command
    def bind_queue(self, caller: Member, queue: Member, exchange: str, key: str, arguments: Headers) -> None:
        require(queue in self.consumers, "no queue has that name")
        self.bind(caller, Binding(exchange, key, queue, arguments))

    @command
    def unbind_queue(self, caller: Member, queue: Member, exchange: str, key: str, arguments: Headers) -> None:
        self.unbind(caller, Binding(exchange, key, queue, arguments))

    @command
    def bind_exchange(self, caller: Member, destination: str, source: str, key: str, arguments: Headers) -> None:
        self.require_bindable(destination)
        self.bind(caller, Binding(source, key, destination, arguments))

    @command
    def unbind_exchange(self, caller: Member, destination: str, source: str, key: str, arguments: Headers) -> None:
        self.unbind(caller, Binding(source, key, destination, arguments))

    def bind(self, caller: Member, binding: Binding) -> None:
        self.require_bindable(binding.source)
        require(fits(binding.key), f"the key has more than {MAX_BYTES} bytes")
        self.require_right(caller, binding)
        self.table.add(Rule(binding, self.declared[binding.source].kind))

    def unbind(self, caller: Member, binding: Binding) -> None:
        if binding.source in self.declared:
            rule = Rule(binding, self.declared[binding.source].kind)
            if rule in self.table:
                self.require_right(caller, binding)
                self.table.remove(rule)

    def require_bindable(self, exchange: str) -> None:
        require(
            exchange in self.declared,
            "the default exchange has no bindings" if exchange == DEFAULT else f"no exchange has the name {exchange!r}",
        )

    def require_right(self, caller: Member, binding: Binding) -> None:
        require(
            self.may_bind(caller, binding.source, binding.destination),
            "only a queue or the channel's owner can (un)bind it"
            if isinstance(binding.destination, Member)
            else "only the declarer of one of the exchanges or the channel's owner can (un)bind them",
        )

    def may_bind(self, caller: Member, source: str, destination: Member | str) -> bool:
        return self.governs(caller, destination) or (isinstance(destination, str) and self.governs(caller, source))

    # Looking

    @query
    def exchanges(self, caller: Member) -> dict[str, Exchange]:
        return dict(self.declared)

    @query
    def queues(self, caller: Member) -> frozenset[Member]:
        return frozenset(self.consumers)

    @query
    def bindings(self, caller: Member, exchange: str) -> frozenset[Binding]:
        """Those from it and those to it."""
        return frozenset(row.binding for row in matching(self.table, touches, exchange) if isinstance(row, Rule))
