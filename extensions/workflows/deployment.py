"""A plan with a member for each component, and the settings that change a component afterwards."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches

from geeg.extensions import Member
from geeg.extensions.workflows.plan import CALL, END, REPLY, Component, Plan, Template, pack, unpack
from geeg.spec.language import refuse, require


@dataclass(frozen=True, slots=True)
class Deployment:
    id: str
    """Tells it from an earlier one of the same name."""
    plan: Plan
    hosts: tuple[Member, ...]
    """For each component."""
    members: frozenset[Member]
    """The owner, the hosts and the clients. Any of them may send it a request."""


@dataclass(frozen=True, slots=True)
class Setting:
    """A configuration tuple. With no instance it is for all. What is None stays, and if all is, the change ends."""

    component: str
    instance: str = ""
    templates: tuple[Template, ...] | None = None
    computation: str | None = None
    parameters: bytes | None = None

    @property
    def is_reset(self) -> bool:
        return self == Setting(self.component, self.instance)

    def after(self, earlier: "Setting") -> "Setting":
        return replace(
            self,
            templates=earlier.templates if self.templates is None else self.templates,
            computation=earlier.computation if self.computation is None else self.computation,
            parameters=_merged(earlier.parameters, self.parameters),
        )

    def applied_to(self, component: Component) -> Component:
        whole = self.after(Setting("", "", component.inputs, component.computation, component.parameters))
        assert whole.templates is not None and whole.computation is not None and whole.parameters is not None
        return replace(component, inputs=whole.templates, computation=whole.computation, parameters=whole.parameters)


def _merged(old: bytes | None, new: bytes | None) -> bytes | None:
    """One dict updates another. Any other value replaces what was there."""
    if old is None or new is None:
        return old if new is None else new
    before, after = unpack(old), unpack(new)
    return pack(before | after) if isinstance(before, dict) and isinstance(after, dict) else new


def check_plan(plan: Plan) -> None:
    for kind, names in (
        ("component", [each.name for each in plan.components]),
        ("operation", [each.operation for each in plan.entries]),
    ):
        for name, count in Counter(names).items():
            require(count == 1, f"more than one {kind} is called {name!r}")
    require(plan.entries, "it has no entry, so nothing could start it")
    taken = {template.place for each in plan.components for template in each.inputs}
    require(not taken & {REPLY, END}, f"no component may take from {REPLY!r} or {END!r}")
    for entry in plan.entries:
        require(entry.place in taken, f"nothing takes from {entry.place!r}, where {entry.operation!r} arrives")
    for component in plan.components:
        check_component(component)
        for place in component.outputs:
            is_taken = place in taken or place in (REPLY, END)
            require(is_taken, f"nothing takes from {place!r}, an output of {component.name!r}")


def check_component(component: Component) -> None:
    name, positions = component.name, set(range(len(component.outputs)))
    require(component.inputs, f"{name!r} has no input")
    for outcome in component.outcomes:
        require(positions.issuperset(outcome), f"an outcome of {name!r} has an output that it lacks")
    if component.computation == CALL:
        require(len(component.inputs) == len(positions) == 1, f"{name!r} is a call, so it has one input and one output")
        callee_of(component)


def callee_of(component: Component) -> tuple[str, str]:
    match unpack(component.parameters):
        case {"partner": str(partner), "operation": str(operation)}:
            return partner, operation
    refuse(f"{component.name!r} is a call, so its parameters name a partner and an operation")


def hosts_of(plan: Plan, owner: str, placement: Mapping[str, str]) -> tuple[str, ...]:
    """A component's own name outranks its role. What the placement leaves out is at the owner."""
    known = {name for each in plan.components for name in (each.name, each.role)}
    for name in placement:
        require_among(name, known, "the placement has {}, which is no role or component")
    return tuple(placement.get(each.name, placement.get(each.role, owner)) for each in plan.components)


def require_among(name: str, known: Collection[str], reason: str) -> None:
    """The reason has `{}` for the name."""
    if name not in known:
        close = get_close_matches(str(name), sorted(known), n=3, cutoff=0.4)
        refuse(reason.format(repr(name)) + (f"; there is {', '.join(map(repr, close))}" if close else ""))


def keepers_of(plan: Plan) -> dict[str, int]:
    """For each place that is taken from, the position of the component whose host keeps it.

    That is the first of all the rivals that it connects, so that any of them takes its inputs in one local step.
    """
    takers: dict[str, dict[str, Component]] = {}
    for component in plan.components:
        for template in component.inputs:
            takers.setdefault(template.place, {})[component.name] = component
    keepers: dict[str, int] = {}
    for position, first in enumerate(plan.components):
        for component in (cluster := [first]):
            for template in component.inputs:
                if template.place not in keepers:
                    keepers[template.place] = position
                    cluster += takers[template.place].values()
    return keepers
