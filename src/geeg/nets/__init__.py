"""Petri nets and their analyses. A process that only serves messages imports `geeg.spec.nets` instead."""

from geeg.nets.checking import check_net
from geeg.nets.invariants import PlaceInvariant, TransitionInvariant, place_invariants, transition_invariants
from geeg.nets.place_sets import siphons, traps
from geeg.nets.proving import with_invariants
from geeg.nets.reductions import Rule, reduced
from geeg.nets.results import NetResult
from geeg.nets.shapes import classes
from geeg.spec.nets import Marking, Net, NetError, as_pnml, parse_pnml, read_nets, read_pnml, write_pnml
from geeg.spec.nets.machine import NetMachine, machine_of

__all__ = [
    "Marking", "Net", "NetError", "NetMachine", "NetResult", "PlaceInvariant", "Rule", "TransitionInvariant", "as_pnml",
    "check_net", "classes", "machine_of", "parse_pnml", "place_invariants", "read_nets", "read_pnml", "reduced",
    "siphons", "transition_invariants", "traps", "with_invariants", "write_pnml",
]  # fmt: skip
