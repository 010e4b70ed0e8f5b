"""Punctuality: deadlines for replies, sending windows and gaps, judged by one coordinator's clock."""

from geeg.extensions.punctuality.calls import coordinate
from geeg.extensions.punctuality.coordinator import Policy, PunctualityCoordinator
from geeg.extensions.punctuality.part import Punctuality, Watch
from geeg.extensions.punctuality.rules import Breach, Fault, Gap, Messages, Reply, Window

__all__ = [
    "Breach", "Fault", "Gap", "Messages", "Policy", "Punctuality", "PunctualityCoordinator", "Reply", "Watch", "Window",
    "coordinate",
]  # fmt: skip
