"""The protocol cannot deadlock, for any number of members, channels and messages.

With an empty wire nothing waits (`waits.py`). The first signal of each lane can arrive, unless it is a message that a
relay hook chooses to hold (`arrivals.py`).

`dismissals.py` and `safety.py` are why it holds. A mistake in them, or in the outline, can only make the proof fail.
"""

from typing import ClassVar

from geeg.core.protocol import Core
from geeg.proofs.deadlock.arrivals import Arrivals
from geeg.proofs.deadlock.dismissals import Dismissals
from geeg.proofs.deadlock.outline import OUTLINE
from geeg.proofs.deadlock.safety import Safety
from geeg.proofs.deadlock.starts import connect
from geeg.proofs.deadlock.survivors import SURVIVORS
from geeg.proofs.deadlock.waits import Waits
from geeg.spec.gateway import Content, Id, Message


class CoreCannotDeadlock(Waits, Arrivals, Dismissals, Safety, Core):
    """Every wait has its signal in flight, and only a hook can keep a signal from arriving."""

    _issued: ClassVar[set[Id]]
    outline = OUTLINE
    example_sizes = {Content: 1}
    also_checked_by = ("geeg.proofs.protocol::CoreRefinesChannels", "geeg.proofs.hooks::HooksAreHeeded")
    survivors = SURVIVORS

    def __init__(self, head_start: Message | None = None) -> None:
        """With None it starts as `Core` does. The other start, with a message to transfer, only shortens a search."""
        if head_start is not None:
            connect(self, head_start.sender, head_start.channel)
            self.members[head_start.sender].inbox.append(head_start)
            self._issued.add(head_start.id)
