"""Tracking: where a message is, and where it went from there, by its id."""

from geeg.extensions.tracking.calls import coordinate, where
from geeg.extensions.tracking.coordinator import Records, TrackingCoordinator
from geeg.extensions.tracking.parts import Reporting, Tracker, Tracking
from geeg.extensions.tracking.routes import Route, Transfer

__all__ = [
    "Records", "Reporting", "Route", "Tracker", "Tracking", "TrackingCoordinator", "Transfer", "coordinate", "where",
]  # fmt: skip
