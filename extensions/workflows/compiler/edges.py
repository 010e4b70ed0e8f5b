"""How links cross the edge of a scope that may fault."""

from geeg.extensions.workflows.compiler.building import Builder
from geeg.extensions.workflows.compiler.termination import Point
from geeg.extensions.workflows.compiler.tree import Link, Node
from geeg.extensions.workflows.computations import control, scopes


class Edge:
    """Each method takes the link's place outside, and where to tell its flow, and gives its place inside."""

    def __init__(self, net: Builder, scope: Node) -> None:
        self._net, self._label, self._role = net, scope.label, scope.at
        self.gates: dict[str, Point] = {}
        """The scope marks these places as it begins."""
        self.verdicts: list[str] = []
        """It marks these as it ends."""

    def enter(self, link: Link, outside: str, told: str) -> str:
        """A fault does not wait for a link that has yet to enter. That is cut at once, and dropped when it comes."""
        net, label = self._net, f"{self._label}/{link.name}"
        inside, gate, owed = (net.place(label, what) for what in ("inside", "gate", "owed"))
        draft = net.add(f"{label} enters", [outside, gate], [[inside, told]], scopes.Relay(), self._role, beside=gate)
        net.add(f"{label} is late", [outside, owed], [[told]], control.Discard(), self._role, beside=gate)
        self.gates[gate] = Point(draft, [gate], [inside, owed], is_gate=True)
        return inside

    def leave(self, link: Link, outside: str, told: str) -> str:
        """A link that is cut waits to hear if the scope recovers. It stops the gates, whose links might wait for it."""
        net, label, role = self._net, f"{self._label}/{link.name}", self._role
        inside, verdict, passed, held = (net.place(label, what) for what in ("set", "verdict", "passed", "held"))
        net.late.add(inside)
        holding = [held, *(gate.arm(net) for gate in self.gates.values())]
        net.add(f"{label} leaves", [inside], [[outside, passed], holding], scopes.Relay(holds=True), role)
        net.add(f"{label} is released", [verdict, *holding], [[outside, told]], scopes.Release(), role)
        net.add(f"{label} has left", [verdict, passed], [[told]], control.Discard(), role)
        self.verdicts.append(verdict)
        return inside
