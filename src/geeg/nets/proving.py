"""A net's place invariants as the claims of its machine."""

from collections.abc import Callable, Iterable

from geeg.nets.invariants import PlaceInvariant, place_invariants
from geeg.spec.language import invariant
from geeg.spec.nets import Net, NetError
from geeg.spec.nets.machine import NetMachine, machine_of


def with_invariants(net: Net, invariants: Iterable[PlaceInvariant] | None = None) -> type[NetMachine]:
    """The net's machine, with these claims as `place_invariant_1` and so on. A proof checks them like any others."""
    given = place_invariants(net).items if invariants is None else tuple(invariants)
    for place in {place for each in given for place in each.weights}.difference(net.places):
        raise NetError(f"an invariant names {place!r}, which is not a place of the net")
    claims = [_claim(f"place_invariant_{number}", each) for number, each in enumerate(given, 1)]
    machine = machine_of(net)
    return type(machine.__name__, (machine,), {claim.__name__: claim for claim in claims})


def _claim(name: str, equation: PlaceInvariant) -> Callable[[NetMachine], bool]:
    terms, total = tuple(equation.weights.items()), equation.total

    def holds(self: NetMachine) -> bool:
        return sum(weight * self.marking[place] for place, weight in terms) == total

    holds.__name__, holds.__doc__ = name, str(equation)
    return invariant(holds)
