"""What the components of a compiled process compute. Importing this registers them all."""

from geeg.extensions.workflows.computations import control, instances, messages, scopes

__all__ = ["control", "instances", "messages", "scopes"]
