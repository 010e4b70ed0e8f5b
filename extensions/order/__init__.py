"""For each case, the distributions over a set of channels are a run of a Petri net."""

from geeg.extensions.order.calls import coordinate
from geeg.extensions.order.coordinator import OrderCoordinator
from geeg.extensions.order.part import Order, Turns
from geeg.extensions.order.process import Process, Step

__all__ = ["Order", "OrderCoordinator", "Process", "Step", "Turns", "coordinate"]
