"""What the gateway must do, seen globally: the gates level, and the channel level that refines it."""

from geeg.spec.gateway.channels import Channels
from geeg.spec.gateway.gates import Gates, Local
from geeg.spec.gateway.hooks import Admit, Amend, Hold, PostDeliver, PreDeliver, Relay
from geeg.spec.gateway.messages import EVICTED, Bounce, Channel, Content, Id, Item, Member, Message, Outgoing, Reject

__all__ = [
    "EVICTED", "Admit", "Amend", "Bounce", "Channel", "Channels", "Content", "Gates", "Hold", "Id", "Item", "Local",
    "Member", "Message", "Outgoing", "PostDeliver", "PreDeliver", "Reject", "Relay",
]  # fmt: skip
