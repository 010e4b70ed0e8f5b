"""Carries signals between the nodes of one process, in an order that the protocol's `Wire` allows."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple, TypeAlias

from geeg.core.protocol import Administrator, MemberNode
from geeg.core.protocol.network import Wire
from geeg.core.protocol.signals import Address, Signal
from geeg.core.runtime.hooks import Hooks
from geeg.spec.gateway import Channel
from geeg.spec.language import Held, Port
from geeg.spec.language.node import classes_of, handlers_of
from geeg.spec.language.primitives import lend

Lane: TypeAlias = tuple[Address, Address, Channel | None]
Handle: TypeAlias = Callable[[Any, Address, Signal], None]
Routes: TypeAlias = dict[type, dict[type, Handle]]
"""A node class's handlers, by the class of the signal and then of its source."""


class Station(NamedTuple):
    node: Administrator | MemberNode
    routes: Routes
    observe: Callable[[Signal], None] | None
    """Is shown each signal that the node has handled."""


class Post:
    """Signals arrive in the order in which they were sent, except that a held lane waits while the others go on."""

    def __init__(self, hooks: Hooks) -> None:
        self._routes = {cls: _routes_of(cls, hooks) for cls in (Administrator, MemberNode)}
        self._stations: dict[Address, Station] = {}
        self._flying: deque[tuple[Address, Address, Signal]] = deque()
        self.held: dict[Lane, deque[Signal]] = {}
        self.desks: dict[Address, Callable[[Address, Any, Any], None]] = {}
        """Where there are extensions, what takes each signal first. It is given the node's own handler too."""
        self._chores: dict[Callable[[], None], None] = {}

    def attach(self, node: Administrator | MemberNode, observe: Callable[[Signal], None] | None = None) -> None:
        lend(node, "out", Port(self, node.me))
        self._stations[node.me] = Station(node, self._routes[type(node)], observe)

    def detach(self, address: Address) -> None:
        del self._stations[address]
        self.desks.pop(address, None)

    def send(self, source: Address, to: Address, signal: Signal, /) -> None:
        self._flying.append((source, to, signal))

    def later(self, chore: Callable[[], None]) -> None:
        """Have `run` do something once, when no signal is on its way."""
        self._chores[chore] = None

    def run(self) -> None:
        """Hand over signals, and those that they cause, until all that remain are held."""
        flying, held = self._flying, self.held
        while flying or self._chores:
            if not flying:
                del self._chores[chore := next(iter(self._chores))]
                chore()
                continue
            source, to, signal = flying.popleft()
            if held and (lane := (source, to, Wire.lane(signal))) in held:
                held[lane].append(signal)
                continue
            try:
                self._hand_over(source, to, signal)
            except Held:
                held[source, to, Wire.lane(signal)] = deque([signal])

    def retry(self, lane: Lane) -> None:
        """Offer a held lane's signals again, from its head."""
        source, to, _ = lane
        signals = self.held[lane]
        with suppress(Held):
            while signals:
                self._hand_over(source, to, signals[0])
                signals.popleft()
            del self.held[lane]

    def _hand_over(self, source: Address, to: Address, signal: Signal) -> None:
        node, routes, observe = self._stations[to]
        if self.desks and (desk := self.desks.get(to)):
            handles = routes.get(type(signal))
            desk(source, signal, handles and handles[type(source)])
        else:
            routes[type(signal)][type(source)](node, source, signal)
        if observe is not None:
            observe(signal)


def _routes_of(cls: type, hooks: Hooks) -> Routes:
    routes: Routes = {}
    for handler in handlers_of(cls):
        oracles = [getattr(hooks, parameter.name) for parameter in handler.action.parameters[2:]]
        handle = _asking(handler.action.function, oracles)
        for signal in classes_of(handler.message):
            routes.setdefault(signal, {}).update(dict.fromkeys(classes_of(handler.source), handle))
    return routes


def _asking(function: Callable[..., None], oracles: list[object]) -> Handle:
    return (lambda node, source, signal: function(node, source, signal, *oracles)) if oracles else function
