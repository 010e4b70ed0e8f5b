"""The protocol: what members, owners and the administrator do. It does no I/O, and these classes are what runs."""

from geeg.core.protocol.administrator import Administrator
from geeg.core.protocol.member import MemberNode
from geeg.core.protocol.network import Core

__all__ = ["Administrator", "Core", "MemberNode"]
