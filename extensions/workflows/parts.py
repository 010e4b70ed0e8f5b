"""A deployment, worked out for one member: where each place is, and each component as its settings leave it."""

from bisect import insort
from collections import Counter
from collections.abc import Iterable
from itertools import groupby

from geeg.extensions import Member, name_of
from geeg.extensions.workflows.deployment import Deployment, Setting, check_component, keepers_of, require_among
from geeg.extensions.workflows.plan import CALL, COMPUTATIONS, Component, Compute
from geeg.extensions.workflows.spec import Arc, Transition, arcs_on, transition_with
from geeg.spec.language import refuse, require


class Form:
    """A component in one configuration."""

    def __init__(self, component: Component, rank: int) -> None:
        self.component, self.rank, self.is_call = component, rank, component.computation == CALL
        self.places = tuple(template.place for template in component.inputs)
        self.inputs, self.outputs = arcs_on(self.places), arcs_on(component.outputs)
        self.needs = list(Counter(self.places).items())[::-1]
        """How many tokens it takes from each place. The first is the likeliest to be missing."""
        self.groups = [(template, len(list(run))) for template, run in groupby(component.inputs)]
        outcomes = [tuple(self.outputs[index] for index in sorted(set(each))) for each in component.outcomes]
        self.transitions: dict[tuple[Arc, ...], Transition] = {
            arcs: transition_with(self.inputs, arcs) for arcs in outcomes or [self.outputs]
        }
        self.compute: Compute | None = None

    def prepared(self) -> Compute:
        """Not before it is needed, since a program may open its file before it registers its computations."""
        name, computation = self.component.name, self.component.computation
        if computation not in COMPUTATIONS:
            refuse(f"{name!r} has the computation {computation!r}, which is not registered there")
        try:
            self.compute = COMPUTATIONS[computation](self.component)
        except Exception as error:
            refuse(f"the computation of {name!r} cannot be prepared: {type(error).__name__}: {error}")
        return self.compute


class Part:
    """A component in all its configurations. Its `keeper` has its input places."""

    __slots__ = ("component", "form", "host", "keeper", "name", "own", "places", "rank")

    def __init__(self, component: Component, rank: int, host: Member, keeper: Member) -> None:
        self.component, self.name, self.rank, self.host, self.keeper = component, component.name, rank, host, keeper
        self.form = Form(component, rank)
        self.own: dict[str, Form] = {}
        """For the instances that have settings of their own."""
        self.places: set[str] = set()
        """Those that any of its forms has taken from."""

    def form_for(self, instances: Iterable[str]) -> Form:
        return next((self.own[each] for each in instances if each in self.own), self.form)


class Layout:
    def __init__(self, deployment: Deployment, me: Member) -> None:
        plan, hosts = deployment.plan, deployment.hosts
        self.me, self.members = me, {name_of(member): member for member in deployment.members}
        self.entrances = {entry.place for entry in plan.entries}
        self.homes = {place: hosts[position] for place, position in keepers_of(plan).items()}
        self.parts = {
            each.name: Part(each, rank, hosts[rank], self.homes[each.inputs[0].place])
            for rank, each in enumerate(plan.components)
        }
        self.takers: dict[str, list[Part]] = {place: [] for place, home in self.homes.items() if home is me}
        """For each place that is here, those that may take from it, the first rival first."""
        self.producers: dict[str, set[Member]] = {}
        for part in self.parts.values():
            self._enlist(part, part.form)
            for place in part.component.outputs:
                self.producers.setdefault(place, set()).add(part.host)

    def _enlist(self, part: Part, form: Form) -> None:
        part.places |= (new := set(form.places) - part.places)
        for place in new & self.takers.keys():
            insort(self.takers[place], part, key=lambda each: each.rank)

    def requester(self, instance: str) -> Member:
        """A request's id says who sent it. What names nobody is dropped where it is."""
        return self.members.get(instance.rpartition("/")[0], self.me)

    def part(self, name: str) -> Part:
        require_among(name, self.parts, "it has no component {}")
        return self.parts[name]

    def check(self, part: Part, form: Form) -> None:
        check_component(form.component)
        for place in form.places:
            require_among(place, self.homes, "no component takes from a place {}")
            require(self.homes[place] is part.keeper, f"{place!r} is at another member than {part.name!r}'s inputs")
        if part.host is self.me and not form.is_call:
            form.prepared()

    def adopt(self, part: Part, forms: dict[str, Form | None]) -> None:
        for instance, form in forms.items():
            if form is None:
                part.own.pop(instance, None)
                continue
            if instance:
                part.own[instance] = form
            else:
                part.form = form
            self._enlist(part, form)


def form_of(part: Part, *settings: Setting | None) -> Form:
    component = part.component
    for setting in filter(None, settings):
        component = setting.applied_to(component)
    return Form(component, part.rank)
