"""Carries signals between the nodes of one process, in an order that the protocol's `Wire` allows."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from geeg.core.protocol import Administrator, MemberNode
from geeg.core.protocol.network import Wire
from geeg.core.protocol.signals import Address, Signal
from geeg.core.runtime.hooks import Hooks
from geeg.core.runtime.signals import Traffic
from geeg.core.runtime.store.durable import Durable
from geeg.core.runtime.store.memory import Store
from geeg.core.runtime.store.queues import Skipped
from geeg.spec.gateway import Channel
from geeg.spec.language import Held, Machine, Port
from geeg.spec.language.annotations import type_of
from geeg.spec.language.node import classes_of, handlers_of
from geeg.spec.language.primitives import lend

if TYPE_CHECKING:
    from geeg.core.runtime.recording.watching import Watcher
    from geeg.core.runtime.remote.border import Border

Lane: TypeAlias = tuple[Address, Address, Channel | None]
Handle: TypeAlias = Callable[[Any, Address, Signal], None]
Routes: TypeAlias = dict[type, dict[type, Handle]]
"""A node class's handlers, by the class of the signal and then of its source."""


class Holds(Machine):
    queues: dict[Lane, int]
    """The number of the queue in which each held lane's signals wait."""


RETRIED = 1000
"""The most signals of a held lane to read from a file for one group of steps."""

_TRAFFIC = type_of(Traffic)


class Station(NamedTuple):
    node: Administrator | MemberNode
    routes: Routes
    observe: Callable[[Signal], None] | None
    """Is shown each signal that the node has handled."""


class Post:
    """Signals arrive in the order in which they were sent, except that a held lane waits while the others go on."""

    def __init__(
        self,
        hooks: Hooks,
        store: Store,
        other: Callable[[Address, Address, Any], None],
        watcher: "Watcher | None" = None,
    ) -> None:
        """`other` takes the signals that are not the core's."""
        self._store, self._other, self._watcher = store, other, watcher
        self._save_soon = store.soon if isinstance(store, Durable) else None
        self.border: Border | None = None
        self._routes = {cls: _routes_of(cls, hooks, watcher) for cls in (Administrator, MemberNode)}
        self._stations: dict[Address, Station] = {}
        self._flying: deque[tuple[Address, Address, Any]] = deque()
        self._holds = store.machine(("post",), Holds)
        self.held = {lane: store.queue(number, _TRAFFIC) for lane, number in self._holds.queues.items()}
        self.desks: dict[Address, Callable[[Address, Any, Any], None]] = {}
        """Where there are extensions, what takes each signal first. It is given the node's own handler too."""
        self._chores: dict[Callable[[], None], None] = {}

    def attach(self, node: Administrator | MemberNode, observe: Callable[[Signal], None] | None = None) -> None:
        lend(node, "out", Port(self, node.me))
        if self._watcher:
            self._watcher.watch(node)
        self._stations[node.me] = Station(node, self._routes[type(node)], observe)

    def detach(self, address: Address) -> None:
        del self._stations[address]
        self.desks.pop(address, None)

    def send(self, source: Address, to: Address, signal: Traffic, /) -> None:
        self._flying.append((source, to, signal))

    def wrap(self, cls: type, wrapper: Callable[[Any], Traffic]) -> None:
        """Add to the signal that a node has just sent, if it is of this class."""
        source, to, signal = self._flying[-1]
        if type(signal) is cls:
            self._flying[-1] = source, to, wrapper(signal)

    def later(self, chore: Callable[[], None]) -> None:
        """Have `run` do something once, when no signal is on its way."""
        self._chores[chore] = None

    def run(self) -> None:
        """Hand over signals, and those that they cause, until all that remain are held."""
        flying, border = self._flying, self.border
        if self._save_soon:
            self._save_soon()
        while flying or self._chores:
            if not flying:
                del self._chores[chore := next(iter(self._chores))]
                chore()
                continue
            source, to, signal = flying.popleft()
            if border is None or (signal := border.route(source, to, signal)) is not None:
                self.arrive(source, to, signal)

    def arrive(self, source: Address, to: Address, signal: Signal) -> None:
        if self.held and (lane := (source, to, Wire.lane(signal))) in self.held:
            return self.held[lane].append(signal)
        try:
            self.hand_over(source, to, signal)
        except Held:
            self._holds.queues[lane := (source, to, Wire.lane(signal))] = number = next(self._store.numbers)
            self.held[lane] = self._store.queue(number, _TRAFFIC)
            self.held[lane].append(signal)

    def retry(self, lane: Lane) -> bool:
        """Offer a held lane's signals again, from its head. Gives whether some are left for the next group."""
        source, to, _ = lane
        signals = self.held[lane]
        with suppress(Held):
            for _ in range(min(len(signals), RETRIED) if self._store.is_durable else len(signals)):
                with suppress(Skipped):
                    self.hand_over(source, to, signals[0])
                    signals.popleft()
            if signals:
                return True
            del self.held[lane], self._holds.queues[lane]
        return False

    def hand_over(self, source: Address, to: Address, signal: Signal) -> None:
        node, routes, observe = self._stations[to]
        if (handles := routes.get(type(signal))) is None:
            return self._other(source, to, signal)
        if self.desks and (desk := self.desks.get(to)):
            desk(source, signal, handles[type(source)])
        else:
            handles[type(source)](node, source, signal)
        if observe is not None:
            observe(signal)


def _routes_of(cls: type, hooks: Hooks, watcher: "Watcher | None") -> Routes:
    routes: Routes = {}
    stand_ins = watcher.stand_ins(cls) if watcher else {}
    for handler in handlers_of(cls):
        oracles = [getattr(hooks, parameter.name) for parameter in handler.action.parameters[2:]]
        handle = _asking(stand_ins.get(handler.action.name, handler.action.function), oracles)
        for signal in classes_of(handler.message):
            routes.setdefault(signal, {}).update(dict.fromkeys(classes_of(handler.source), handle))
    return routes


def _asking(function: Callable[..., None], oracles: list[object]) -> Handle:
    return (lambda node, source, signal: function(node, source, signal, *oracles)) if oracles else function
