"""Compiles a process to components, and to the Petri net that they make.

`resolving` finds what names mean, `races` finds the variables that must be shared, `patterns` gives each construct its
piece of net, and `entries` joins that to the world.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from geeg.extensions.workflows.activities import Exit, Scope, constructs_in
from geeg.extensions.workflows.compiler.building import Builder, Draft
from geeg.extensions.workflows.compiler.entries import Entries
from geeg.extensions.workflows.compiler.patterns import Around, Patterns
from geeg.extensions.workflows.compiler.resolving import Resolver
from geeg.extensions.workflows.compiler.termination import Ports
from geeg.extensions.workflows.plan import END, REPLY, Plan
from geeg.spec.nets import Net

START = "start"


@dataclass
class Compiled:
    plan: Plan
    functions: dict[str, Callable[..., Any]]
    drafts: list[Draft]
    starting: set[str]
    outside: set[str]
    signals: set[str]
    late: set[str]
    labels: set[str]
    """Of the activities."""
    starts: tuple[str, ...]

    @cached_property
    def net(self) -> Net:
        """One instance's, with a transition for each outcome of each component. It knows no data."""
        return self._net(self.drafts, self.outside)

    def skeletons(self) -> list[Net]:
        """The net without the places that branches only read: where no step is cut off, and where any can be."""
        left_out = self.outside | self.signals
        calm = [draft for draft in self.drafts if not draft.cuts_a_step]
        return [self._net(each, left_out) for each in [calm, self.drafts][: 1 + (len(calm) < len(self.drafts))]]

    def _net(self, drafts: list[Draft], left_out: Collection[str]) -> Net:
        transitions, silent = {}, []
        for draft in drafts:
            inputs, outcomes = [each.place for each in draft.inputs if each.place not in left_out], draft.outcomes
            if draft.name in self.starting:
                inputs, outcomes = [START], outcomes[:1]
            sides = (tuple(place for place in each if place not in left_out) for each in (*outcomes, *draft.supposed))
            distinct = list(dict.fromkeys(sides)) if inputs else []
            for index, outputs in enumerate(distinct):
                name = f"{draft.name}#{index}" if len(distinct) > 1 else draft.name
                transitions[name] = inputs, outputs
                silent += [name] * (draft.name not in self.labels)
        return Net(transitions, START, finals=[END], silent=silent, name=self.plan.name)


def compile_process(name: str, root: Scope) -> Compiled:
    process, net = Resolver(name, root), Builder([START, END])
    entries = Entries(net, process)
    last = entries.end()
    can_exit = any(
        isinstance(each, Exit) or (isinstance(each, Scope) and each.exit_on_standard_fault)
        for each in constructs_in(root)
    )
    first = Patterns(net, entries.inboxes, can_exit).activity(process.root, Ports(last, last), Around())
    ways_in = entries.start(first.live)
    drafts, components = zip(*net.finish(), strict=True)
    return Compiled(
        Plan(name, components, ways_in),
        process.coder.functions,
        list(drafts),
        entries.starting,
        net.outside | {REPLY},
        net.signals,
        net.late,
        {node.label for node in process.nodes},
        tuple(dict.fromkeys(each.event.operation for each in process.receivers if each.starts)),
    )
