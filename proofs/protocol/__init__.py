"""The protocol refines the channel level, for any number of members, channels and messages, whatever the hooks say.

`matching.py` and `answers.py` are the claim, in the words of `nodes.py`. The other files are why it holds, and a
mistake in them can only make the proof fail:

- `local_states.py`: how the nodes' own states agree;
- `in_flight.py`: what one signal in flight says about its two ends;
- `uniqueness.py`: a request and its reply are never in flight twice, or together;
- `order.py`: what never follows what on a lane.

Nothing here speaks of message ids. The channel level's own invariants do, and the views carry them to the wire.
"""

from geeg.core.protocol import Core
from geeg.proofs.protocol.answers import Answers
from geeg.proofs.protocol.in_flight import InFlight
from geeg.proofs.protocol.local_states import LocalStates
from geeg.proofs.protocol.order import Order
from geeg.proofs.protocol.uniqueness import Uniqueness
from geeg.spec.gateway import Channel, Member
from geeg.spec.language import invariant


class CoreRefinesChannels(Answers[Core], Order, Uniqueness, InFlight, LocalStates):
    """Every run of `Core` is a run of `Channels`."""

    also_checked_by = ("geeg.proofs.deadlock::CoreCannotDeadlock", "transfer.geeg-trace.json")
    survivors = {"Owner.evict: if self.owned[channel].phase is Phase.OPEN -> True": "It only saves a second Closed."}

    @invariant
    def an_evicted_member_has_one_evictor_and_no_link(self, owner: Member, channel: Channel, member: Member) -> bool:
        evictor = self.evictor.get((member, channel))
        is_known = self.evicts(owner, channel, member) == (evictor == owner)
        return is_known and (evictor is None or not self.links(owner, channel, member))
