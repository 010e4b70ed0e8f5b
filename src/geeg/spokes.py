"""What the author of a spoke imports. See docs/spokes.md."""

from geeg.core.runtime.spokes.spoke import Spoke, Unsendable

__all__ = ["Spoke", "Unsendable"]
