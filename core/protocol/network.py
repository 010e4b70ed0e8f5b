"""The nodes together, with all that they need of whatever carries their signals."""

from geeg.core.protocol.administrator import Administrator
from geeg.core.protocol.member import MemberNode
from geeg.core.protocol.signals import Address, Signal
from geeg.spec.gateway import Channel, Member
from geeg.spec.language import Lanes, Network


class Wire(Lanes[Address, Signal, Channel | None]):
    """Loses nothing, and keeps order between two nodes on one channel. Holding a lane is only delay."""

    @staticmethod
    def lane(message: Signal) -> Channel | None:
        return message.channel


class Core(Network):
    administrator: Administrator
    members: dict[Member, MemberNode]
    wire: Wire
