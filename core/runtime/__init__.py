"""The runtime: hosts the protocol's nodes on asyncio, and gives applications their calls."""

from geeg.core.runtime.errors import Gone, Refusal
from geeg.core.runtime.extend.clock import ManualClock
from geeg.core.runtime.gateway import Gateway
from geeg.core.runtime.member import Member
from geeg.core.runtime.message import Bounce, Message
from geeg.core.runtime.store.backup import backup, restore

__all__ = ["Bounce", "Gateway", "Gone", "ManualClock", "Member", "Message", "Refusal", "backup", "restore"]
