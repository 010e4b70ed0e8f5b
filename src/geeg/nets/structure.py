"""All that follows from a net's shape, with no search of its states."""

from importlib import import_module
from time import monotonic
from typing import NamedTuple

from geeg.nets.effort import Found
from geeg.nets.invariants import PlaceInvariant, TransitionInvariant, place_invariants, transition_invariants
from geeg.nets.place_sets import Places, has_marked_trap, siphons, traps
from geeg.nets.reductions import Reduction, reduced
from geeg.nets.shapes import Classes, classes
from geeg.spec.nets import Net


class Structure(NamedTuple):
    classes: Classes
    place_invariants: Found[PlaceInvariant]
    transition_invariants: Found[TransitionInvariant]
    siphons: Found[Places]
    unguarded: tuple[Places, ...]
    """Those of the siphons that hold no marked trap. Only such a one can ever be empty."""
    traps: Found[Places]
    reduction: Reduction


def structure(net: Net, *, effort: float = 1, timeout: float | None = None) -> Structure:
    """Each analysis has its own limit of effort, and an equal share of the time that is left."""
    import_module("sympy")  # Loading it is no part of any share.
    started = monotonic()

    def share(analyses: int) -> float | None:
        return None if timeout is None else (timeout - (monotonic() - started)) / analyses

    reduction = reduced(net, effort=effort, timeout=share(5))
    drains = siphons(net, effort=effort, timeout=share(4))
    unguarded = tuple(siphon for siphon in drains.items if not has_marked_trap(net, siphon))
    holds = traps(net, effort=effort, timeout=share(3))
    for_places = place_invariants(net, effort=effort, timeout=share(2))
    for_transitions = transition_invariants(net, effort=effort, timeout=share(1))
    return Structure(classes(net), for_places, for_transitions, drains, unguarded, holds, reduction)
