"""How one branch's fault stops the others, at no cost until there is one.

Parallel branches run beside a token that says that all is calm. The first fault takes it, and sends a stop token to
each step that could be running. A step that has one passes a cut token on instead. When every branch has ended, one
token goes round and withdraws the stops. A fault lets a running handler finish, so its steps are sent their stop
tokens only if there is an exit.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from geeg.extensions.workflows.compiler.building import Builder, Draft, Shared
from geeg.extensions.workflows.computations import control, scopes
from geeg.extensions.workflows.computations.state import EXIT
from geeg.extensions.workflows.plan import Template


class Ports(NamedTuple):
    """Where control goes. A dead token jumps to the next place that has a link to settle or a join to satisfy."""

    live: str
    dead: str


@dataclass(eq=False)
class Point:
    """Somewhere that control can be cut off: it takes `inputs`, and gives `outputs`."""

    owner: Draft
    inputs: Sequence[str]
    outputs: Sequence[str]
    listening: dict[str, str] = field(default_factory=dict)
    shared: Sequence[Shared] = ()
    is_gate: bool = False
    stop: str = ""

    def arm(self, net: Builder) -> str:
        if not self.stop:
            self.stop, owner = net.place(self.owner.name, "stop", net.signals), self.owner
            step = scopes.Abort(len(self.inputs), self.listening)
            inputs, outcomes = [*self.inputs, self.stop], [[self.stop, *self.outputs]]
            name = f"{owner.name}/abort"
            abort = net.add(name, inputs, outcomes, step, owner.role, shared=self.shared, beside=owner.beside, rank=-1)
            abort.follows_faults, abort.cuts_a_step = True, not self.is_gate
        return self.stop


@dataclass(eq=False)
class Alarm:
    """For all that runs in parallel in one scope."""

    net: Builder
    label: str
    exits: bool = False
    """Whether its scope exits on a standard fault."""
    faults: dict[str, str] = field(default_factory=dict)
    """The place where a fault is signalled, by where its token goes next."""
    points: list[Point] = field(default_factory=list)
    spared: list[Point] = field(default_factory=list)
    """Those that only an exit stops."""

    def signal(self, then: str) -> str:
        if then not in self.faults:
            self.faults[then] = self.net.place(self.label, "fault")
        return self.faults[then]

    def wire(
        self, inputs: Sequence[str | Template], after: str, role: str | None, beside: str
    ) -> tuple[str, list[str]]:
        """Add the join of `inputs` after a fault. Gives the place for calm, and those that are marked by a fault."""
        net, label, first = self.net, self.label, len(self.net.drafts)
        calm, ringing, raised = (net.place(label, what, net.signals) for what in ("calm", "ringing", "raised"))
        stops = [point.arm(net) for point in self.points]
        onward = {raised: self._withdrawing(self.points, after)}
        if self.spared:
            halted, more = net.place(label, "halted", net.signals), [point.arm(net) for point in self.spared]
            onward[halted], step = self._withdrawing(self.spared, onward[raised]), scopes.Ring(len(more))
            net.add(f"{label}/halt", [Template(raised, (EXIT,))], [[halted, *more]], step, role, beside=beside, rank=-1)
        for signal, place in onward.items():
            net.add(f"{label}/terminated", [*inputs, signal], [[place]] * 2, control.Merge(), role, beside=beside)
        net.add(f"{label}/ring", [ringing], [[raised, *stops]], scopes.Ring(len(stops)), role, beside=beside)
        for then, fault in self.faults.items():
            net.add(f"{label}/raise", [fault, calm], [[then, ringing]], scopes.Raise(self.exits), role, beside=beside)
            for signal in onward:
                net.add(f"{label}/yield", [fault, signal], [[then, signal]], scopes.Yield(), role, beside=beside)
        for draft in net.drafts[first:]:
            draft.follows_faults = True
        return calm, [raised, *stops]

    def _withdrawing(self, points: list[Point], after: str) -> str:
        """The place from which one token takes back the stop of each, and goes on to `after`."""
        net = self.net
        for point in points:
            before, owner = net.place(point.owner.name, "withdraw"), point.owner
            net.add(f"{owner.name}/withdraw", [before, point.stop], [[after]], None, owner.role, beside=owner.beside)
            after = before
        return after
