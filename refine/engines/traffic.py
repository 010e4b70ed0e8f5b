"""Listens to a network's links while a run is replayed, to say which step sent what and where it arrived."""

import inspect
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from enum import Enum
from typing import Any, NamedTuple, Self

from geeg.refine.engines.source import show
from geeg.refine.results import Flight, Traffic
from geeg.spec.language import Network, Oracle, Refinement, Sort
from geeg.spec.language.links import Link
from geeg.spec.language.model import Action
from geeg.spec.language.node import address_of, is_node
from geeg.spec.language.state import ABSENT, State, state_of
from geeg.spec.language.types import names_of


class _Packet(NamedTuple):
    """A packet as text, since a message from outside the language may have no hash, and may change."""

    source: str
    to: str
    message: str
    exactly: str


class Tap:
    def __init__(self, network: Network) -> None:
        self._network = network
        self._nodes: dict[Any, str] = {}
        for name, value in state_of(network).items():
            if is_node(value):
                self._nodes[address_of(value)] = name
            elif isinstance(value, dict) and all(is_node(node) for node in value.values()):
                self._nodes |= {me: brief(me) for me in sorted(value, key=lambda me: (len(show(me)), show(me)))}
        if len(set(self._nodes.values())) < len(self._nodes):
            self._nodes = {me: show(me) for me in self._nodes}
        self._events: list[tuple[str | None, str]] = []
        self._flights: list[Flight] = []
        self._waiting: dict[_Packet, deque[int]] = defaultdict(deque)
        """Which flights are the copies of each packet that have not arrived."""
        self._last: dict[_Packet, int] = {}
        """The step that last sent each, for a link that repeats."""
        for packet in sorted(self._in_flight().elements()):
            self._sent(packet, 0)

    @classmethod
    def on(cls, machine: State) -> Self | None:
        """A tap on a network, or on the one that a chain of refinements ends in."""
        while isinstance(machine, Refinement):
            machine = machine.concrete
        return cls(machine) if isinstance(machine, Network) else None

    def traffic(self) -> Traffic:
        nodes = [*self._nodes.values(), *(end for flight in self._flights for end in (flight.source, flight.to))]
        return Traffic(tuple(dict.fromkeys(nodes)), tuple(self._events), tuple(self._flights))

    @contextmanager
    def step(self, action: Action, arguments: tuple[Any, ...]) -> Iterator[None]:
        """Around a call."""
        number, sent = len(self._events) + 1, list[_Packet]()
        self._events.append(self._event(action, arguments, number))
        before = None if is_node(action.owner) else self._in_flight()
        try:
            with ExitStack() as stack:
                for link in self._links():
                    stack.enter_context(self._listening(link, sent))
                yield
        finally:
            for packet in sorted(sent, key=lambda packet: packet.to):  # A set's order must not show.
                self._sent(packet, number)
            for packet in sorted((before - self._in_flight()).elements()) if before else ():
                self._ended(packet, number, is_lost=True)

    @contextmanager
    def _listening(self, link: Link[Any, Any], sent: list[_Packet]) -> Iterator[None]:
        """Lends the link a `send` that takes notes. Comparing states would miss a packet that it already holds."""
        send, model, lent = link.send, link._model, link._model.lent

        def heard(*arguments: Any, **keywords: Any) -> None:
            send(*arguments, **keywords)
            given = inspect.signature(send).bind(*arguments, **keywords).arguments
            sent.append(self._packet(*given.values()))

        vars(link)["send"], model.lent = heard, lent | {"send"}
        try:
            yield
        finally:
            del vars(link)["send"]
            model.lent = lent

    def _event(self, action: Action, arguments: tuple[Any, ...], number: int) -> tuple[str | None, str]:
        if not is_node(action.owner):
            return None, f"{action.name}({_listed(arguments)})"
        address = getattr(action.owner, "_address", ABSENT)
        me, *rest = arguments if address is ABSENT else (address, *arguments)
        if action.draws is None:
            return self._name(me), f"{action.origin.__name__}({_listed(rest)})"
        self._ended(self._packet(rest[0], me, rest[1]), number, is_lost=False)
        return self._name(me), _listed(rest[1:]) or "None"

    def _sent(self, packet: _Packet, number: int) -> None:
        self._waiting[packet].append(len(self._flights))
        self._last[packet] = number
        self._flights.append(Flight(packet.source, packet.to, packet.message, number))

    def _ended(self, packet: _Packet, number: int, *, is_lost: bool) -> None:
        if not self._waiting[packet]:
            self._sent(packet, self._last.get(packet, 0))
        place = self._waiting[packet].popleft()
        self._flights[place] = self._flights[place]._replace(ended=number, is_lost=is_lost)

    def _packet(self, source: Any, to: Any, message: Any, *more: Any) -> _Packet:
        return _Packet(self._name(source), self._name(to), brief(message), show(message))

    def _name(self, address: Any) -> str:
        return self._nodes.get(address) or brief(address)

    def _links(self) -> list[Link[Any, Any]]:
        return [value for value in state_of(self._network).values() if isinstance(value, Link)]

    def _in_flight(self) -> Counter[_Packet]:
        return Counter(self._packet(p.source, p.to, p.message) for link in self._links() for p in link)


def brief(value: Any) -> str:
    """A value in few characters, for a drawing. It is not Python."""
    if isinstance(value, Sort):
        return value.value if isinstance(value.value, str) else f"{type(value).__name__}{value.value}"
    if isinstance(value, Enum):
        return value.name
    if isinstance(value, Oracle):
        return brief(value.answer)
    if (names := names_of(type(value))) is not None:
        parts = {name: getattr(value, name) for name in names}
        told = [f"{n}={part}" if type(part) is bool else brief(part) for n, part in parts.items() if _is_telling(part)]
        return type(value).__name__ + (f"({', '.join(told)})" if told else "")
    if isinstance(value, frozenset | set):
        return f"{{{', '.join(sorted(map(brief, value)))}}}"
    return show(value)


def _listed(values: Any) -> str:
    return ", ".join(brief(value) for value in values if not isinstance(value, Oracle) or value.answer is not None)


def _is_telling(part: Any) -> bool:
    return part is not None and part != frozenset()
