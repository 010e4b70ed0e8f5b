"""A reliable link, one way between two processes, over a wire that loses, repeats and reorders.

It does no I/O, and these classes are what runs. `geeg.proofs.link` proves them.
"""

from geeg.core.link.ends import Receiver, Sender
from geeg.core.link.signals import Ack, Data, End, Gap, Probe

__all__ = ["Ack", "Data", "End", "Gap", "Probe", "Receiver", "Sender"]
