"""A special member stands for several: what an ally sends goes out in its name, and what it receives reaches each."""

from geeg.extensions.alliance.calls import Ally, Letter, Undelivered, found
from geeg.extensions.alliance.parts import Alliance, Charter, Circle, Secret

__all__ = ["Alliance", "Ally", "Charter", "Circle", "Letter", "Secret", "Undelivered", "found"]
